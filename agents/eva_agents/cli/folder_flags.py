"""The flags that say how a folder of pictures is to be read."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class PictureFlags:
    bit_depth: int | None = None
    """The bits that 16-bit files fill. By default, as many as training's brightest needs."""
    pages: Literal["first"] | None = None
    """Read the first page of a TIFF stack or an animation. By default such files are refused."""


@dataclass(frozen=True, kw_only=True)
class FolderFlags(PictureFlags):
    root: Path | None = None
    """The folder of pictures. A trained run looks for its own by default."""
    splits: str | None = None
    """The split folders, as train=A,val=B,test=C, if names don't tell. none carves all three."""
    groups: str | None = None
    """Pictures that share a value in this column stay in one split; folders groups them by folder.
    By default copies and columns such as patient_id count. none says that all are independent."""
    labels_from: Literal["folders", "table", "boxes"] | None = None
    """Where the classes are, if the folder has more than one kind of label."""
    labels: Path | None = None
    """A CSV file of the pictures' names and classes, in place of class folders."""
    label_column: str | None = None
    """The column of that file which holds the classes, or several one-hot columns with commas."""
    merge_classes: tuple[str, ...] = ()
    """Rename or merge classes of pictures and boxes: exudate=lesion haemorrhage=lesion."""
    ignore_classes: tuple[str, ...] = ()
    """Leave out the boxes, and the pictures, of these classes."""
    boxes: Path | None = None
    """A CSV or COCO JSON file of boxes, or a folder of YOLO, Pascal VOC or LabelMe files."""
    box_units: Literal["pixels", "percent", "shares"] | None = None
    """The units of that file's boxes, measured from each picture's top left corner."""
    mixed: Literal["largest", "skip"] | None = None
    """If a picture has boxes of several classes: let the largest area decide, or leave it out."""
    unannotated: Literal["none", "skip"] | None = None
    """Give pictures that have no annotation the class none, or leave them out."""
    masks: Literal["skip", "keep"] | None = None
    """Leave out the files that look like segmentation masks, or treat them as pictures."""
    search18: Path | None = None
    """COCO-Search18's fixation files. Its images are then EvaCOCO-v0's test split."""
    data_dir: Path | None = None
    """Where data sets are kept; by default $EVA_GYM_DATA or the user's cache folder."""

    def folder_keywords(self) -> dict[str, Any]:
        """The flags that were given, as keywords of an environment."""
        values = {each.name: getattr(self, each.name) for each in fields(FolderFlags)}
        return {name: value for name, value in values.items() if value not in (None, ())}


@dataclass(frozen=True, kw_only=True)
class ResizingFlags(FolderFlags):
    image_size: tuple[int, int] | int | Literal["native"] | None = None
    """The side, or height and width, to which pictures are resized; native keeps their pixels."""
    fit: Literal["pad", "stretch", "crop"] | None = None
    """How they get that shape. By default they get black margins, and lose nothing."""
