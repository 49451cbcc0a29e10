"""Derive picture labels from the classes of boxes, and number those classes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from unicodedata import normalize

import numpy as np

from eva_gym.sources.annotations.annotated import Annotations
from eva_gym.sources.annotations.placing import Placed
from eva_gym.sources.boxes import OTHER
from eva_gym.sources.class_names import NONE, ClassNames, folded
from eva_gym.sources.faults import Faults, counted, some_of
from eva_gym.sources.files import Labelled

ALIKE = 0.75  # Two spellings that are at least this similar may be a typo.


def rename(annotations: Annotations, names: ClassNames) -> None:
    """Merge the classes, and drop the boxes of those that are ignored."""
    kinds = {box.kind for each in annotations.values() for box in each.boxes}
    new = {kind: kind and names.renamed(normalize("NFC", kind).strip()) for kind in kinds}
    for each in annotations.values():
        kept = (box for box in each.boxes if new[box.kind] or not box.kind)
        each.boxes = [box._replace(kind=new[box.kind]) for box in kept]


def labels_of(boxes: Placed, mixed: str | None, faults: Faults) -> tuple[Labelled, str]:
    """Label each picture with the class of its boxes. Return the labels and a note."""
    labels, several = {}, {}
    for name, own in boxes.items():
        areas: dict[str, float] = defaultdict(float)
        for box in own:
            if not box.kind:
                raise ValueError(
                    f"{box.place}: the box has no class, and its picture has no label. Add a "
                    "column called class, or give --labels."
                )
            areas[box.kind] += box.area
        if len(areas) > 1:
            several[name] = " and ".join(sorted(areas))
        if len(areas) < 2 or mixed != "skip":
            labels[name] = max(sorted(areas), key=areas.__getitem__, default=NONE)
    if several and mixed is None:
        commonest = [f"{kinds}: {n:,}" for kinds, n in Counter(several.values()).most_common()]
        faults.add(
            "mixed",
            f"{len(several):,} of {counted(len(boxes))}, such as {next(iter(several))}, have "
            f"boxes of several classes ({some_of(commonest)}). Give --mixed largest to let the "
            "class with the largest area decide, or --mixed skip to leave those pictures out. Or "
            "change the classes, with --merge-classes OLD=NEW or --ignore-classes NAME.",
        )
    done = "Left out" if mixed == "skip" else "Labelled by the largest area"
    note = f"{done}, with boxes of several classes: {counted(len(several))}."
    return labels, note if several and mixed else ""


def numbered(
    boxes: Placed, labels: Labelled, classes: Sequence[str], with_crowds: bool
) -> dict[str, np.ndarray]:
    """Return each labelled picture's boxes (K, 5). A box without a class gets its picture's."""
    numbers = {folded(name): number for number, name in enumerate(classes)}
    numbers |= {name: number for number, name in enumerate(classes)}
    found = {}
    for name, label in labels.items():
        kept = [b for b in boxes.get(name, ()) if b.area and (with_crowds or b.is_object)]
        kinds = (box.kind or label for box in kept)
        positions = (numbers.get(kind, numbers.get(folded(kind), OTHER)) for kind in kinds)
        rows = [[*box.corners, at] for box, at in zip(kept, positions, strict=True)]
        found[name] = np.array(rows, float).reshape(-1, 5)
    return found


def check_spelling(boxes: Placed, labels: Labelled, names: ClassNames, faults: Faults) -> None:
    """Report box classes that match no picture class but seem to be another name for one."""
    sizes, classes = Counter(labels.values()), set(map(folded, labels.values()))
    seen_in: dict[str, Counter[str]] = defaultdict(Counter)  # each kind's pictures, by class
    places: dict[str, str] = {}
    for name, label in labels.items():
        objects = [box for box in boxes.get(name, [])[::-1] if box.is_object]
        for kind, place in {box.kind or label: box.place for box in objects}.items():
            seen_in[kind][label] += 1
            places.setdefault(kind, place)
    boxed = set(map(folded, seen_in)) & classes
    for kind in (k for k in seen_in if folded(k) not in classes and not names.mentions(k)):
        (label, count), *others = seen_in[kind].most_common()
        is_alike = SequenceMatcher(None, folded(kind), folded(label)).ratio() >= ALIKE
        stands_in = folded(label) not in boxed and 2 * count >= sizes[label]
        if not boxed or (not others and (is_alike or stands_in)):
            faults.add(
                "spelling",
                f"{places[kind]}: the class {kind!r} is no picture's class, and its boxes lie in "
                f"pictures of {label!r}. If it means that, give --merge-classes '{kind}={label}'. "
                f"If it is some other object, give --merge-classes '{kind}={kind}'.",
            )
