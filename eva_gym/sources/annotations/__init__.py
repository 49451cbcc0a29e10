"""Boxes as data sets publish them: YOLO, Pascal VOC, COCO, LabelMe and CSV."""
