"""Readers of bounding boxes in the YOLO, Pascal VOC, COCO, LabelMe and CSV formats."""
