"""The flags that control how a folder of pictures is read."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class PictureFlags:
    bit_depth: int | None = None
    """The number of bits that 16-bit files really use, such as 12.
    By default it is inferred from the brightest training picture.
    """
    pages: Literal["first"] | None = None
    """Read the first page of a TIFF stack or an animation. By default such files are refused."""


@dataclass(frozen=True, kw_only=True)
class FolderFlags(PictureFlags):
    root: Path | None = None
    """The folder of pictures. A trained run uses its training folder by default."""
    splits: str | None = None
    """Which folders hold the splits, as train=A,val=B,test=C, if their names do not say.
    Pass none to ignore any split folders and split the pictures automatically.
    """
    groups: str | None = None
    """Keep pictures that share a value in this column in the same split.
    Pass folders to group by folder, or none if all pictures are independent.
    By default, copies and columns such as patient_id form the groups.
    """
    labels_from: Literal["folders", "table", "boxes"] | None = None
    """Where to read the classes from, if the folder has more than one kind of label."""
    labels: Path | None = None
    """A CSV file of picture names and classes, to use instead of class folders."""
    label_column: str | None = None
    """The --labels column that holds the classes, or one-hot columns separated by commas."""
    merge_classes: tuple[str, ...] = ()
    """Rename or merge classes of pictures and boxes, as in exudate=lesion haemorrhage=lesion."""
    ignore_classes: tuple[str, ...] = ()
    """Leave out the boxes, and the pictures, of these classes."""
    boxes: Path | None = None
    """A CSV or COCO JSON file of boxes, or a folder of YOLO, Pascal VOC or LabelMe files."""
    box_units: Literal["pixels", "percent", "shares"] | None = None
    """The units of the box coordinates, which start at each picture's top left corner.
    shares means fractions of the picture, from 0 to 1.
    """
    mixed: Literal["largest", "skip"] | None = None
    """What to do with a picture that has boxes of several classes.
    largest labels it with the class that covers the most area, and skip leaves it out.
    """
    unannotated: Literal["none", "skip"] | None = None
    """What to do with pictures that have no annotation: give them the class none, or skip them."""
    masks: Literal["skip", "keep"] | None = None
    """Whether to skip files that look like segmentation masks, or keep them as pictures."""
    search18: Path | None = None
    """COCO-Search18's fixation file, or a folder of them.
    Its images then become the test split of EvaCOCO-v0.
    """
    data_dir: Path | None = None
    """Where data sets are stored. The default is $EVA_GYM_DATA, or your cache folder."""

    def folder_keywords(self) -> dict[str, Any]:
        """Return the flags that were given, as environment keywords."""
        values = {each.name: getattr(self, each.name) for each in fields(FolderFlags)}
        return {name: value for name, value in values.items() if value not in (None, ())}


@dataclass(frozen=True, kw_only=True)
class ResizingFlags(FolderFlags):
    image_size: tuple[int, int] | int | Literal["native"] | None = None
    """The size to resize pictures to, in pixels: one side, or a height and a width.
    native keeps their original size. By default it is chosen from the pictures.
    """
    fit: Literal["pad", "stretch", "crop"] | None = None
    """How to fit pictures to that shape. The default, pad, adds black margins."""
