"""Find the annotation files in a folder, read them, and match them with their pictures."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from eva_gym.sources import listing
from eva_gym.sources.annotations import coco, sidecars, table
from eva_gym.sources.annotations.annotated import Annotated, Annotations
from eva_gym.sources.annotations.split_lists import LISTS
from eva_gym.sources.annotations.yolo_names import YoloNames, may_hold_names, read_names
from eva_gym.sources.class_names import folded
from eva_gym.sources.faults import Faults
from eva_gym.sources.listing import folder_of, name_under, stem_of
from eva_gym.sources.names import FileNames, has_picture_suffix
from eva_gym.sources.picture_tables import PictureTable, names_no_picture, picture_meant
from eva_gym.sources.split_folders import split_of_path

NOT_INSTANCES = ("captions", "person_keypoints", "stuff", "panoptic")
STRUCTURE = (*listing.PICTURE_FOLDERS, *listing.ANNOTATION_FOLDERS)


@dataclass
class Finder:
    """A collector of `annotations`. A picture with two formats keeps the first one read."""

    root: Path
    pictures: Sequence[str]  # all pictures under the root
    faults: Faults
    labelled: Sequence[str] = ()  # the pictures that an ambiguous name is matched with first
    ignores_folders: bool = False  # as in `FileNames`
    annotations: Annotations = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)  # what was read, in words
    orphans: list[str] = field(default_factory=list)  # annotation files with no picture
    # Errors for the files that name no known picture.
    strangers: list[str] = field(default_factory=list)
    yolo_names: list[YoloNames] = field(default_factory=list)
    names_used: list[YoloNames] = field(default_factory=list)

    def read(self, path: Path, files: Sequence[str]) -> None:
        """Read the file or folder that the user named. `files` lists the files under the root."""
        if path.is_dir():
            self.search(path, sorted(listing.files(path, path)))
        elif not path.is_file():
            raise FileNotFoundError(
                f"There is no {path}. boxes must name a CSV or COCO JSON file, YOLO's file of "
                "names, or a folder of annotation files."
            )
        elif may_hold_names(path.name):
            self.yolo_names += filter(None, [read_names(path)])
            self._read_sidecars(self.root, files, ".txt", "YOLO", self._yolo)
        else:
            read = coco.read_coco if path.suffix.lower() == ".json" else table.read_table
            self._add_listed({path: read(path, self.faults)})

    def search(
        self, folder: Path, files: Sequence[str], tables: Sequence[PictureTable] = ()
    ) -> None:
        """Read every annotation file among `files`, which are paths under `folder`."""
        stems = {folded(stem_of(name)) for name in self.pictures}
        jsons = [f for f in files if f.lower().endswith(".json") and _stem(f) not in stems]
        # Skip the caption and keypoint files that COCO ships beside its instances.
        jsons = [file for file in jsons if not stem_of(file).startswith(NOT_INSTANCES)] or jsons
        listed = {}
        for path in filter(coco.is_coco, (folder / file for file in jsons)):
            with self.faults.caught("syntax"):
                listed[path] = coco.read_coco(path, self.faults)
        # Skip a file that names no picture here. Its split may not have been downloaded.
        for path, each in list(listed.items()):
            pools = self._pools(path)
            if each and not any(pool.candidates(name) for name, _ in each for pool in pools):
                self.strangers.append(names_no_picture(path, listed.pop(path)[0][0]))
        self._add_listed(listed)
        self._search_sidecars(folder, files)
        listed = {}
        for found in tables:
            with self.faults.caught("syntax"):
                listed[found.path] = table.read_found_table(found, self.faults)
        self._add_listed(listed)

    def _search_sidecars(self, folder: Path, files: Sequence[str]) -> None:
        self._read_sidecars(folder, files, ".xml", "Pascal VOC", sidecars.read_voc)
        self._read_sidecars(folder, files, ".json", "LabelMe", sidecars.read_labelme)
        candidates = [folder / file for file in files if may_hold_names(file)]
        if not candidates and folder != self.root:  # as for labels/, beside the root's data.yaml
            candidates = [path for path in self.root.iterdir() if may_hold_names(path.name)]
        for path in candidates:
            with self.faults.caught("syntax"):
                self.yolo_names += filter(None, [read_names(path)])
        self._read_sidecars(folder, files, ".txt", "YOLO", self._yolo)

    @cached_property
    def _all(self) -> FileNames:
        return FileNames(self.pictures, self.root, self.ignores_folders)

    def _add_listed(self, by_file: dict[Path, list[tuple[str, Annotated]]]) -> None:
        """Add annotation files of one format, each of which lists pictures by name."""
        found: Annotations = {}
        for path, listed in by_file.items():
            own, pools = Annotations(), self._pools(path)
            for written, annotated in listed:
                names = next((each for each in pools if each.candidates(written)), self._all)
                if not (annotated.boxes or names.candidates(written)):
                    continue
                with self.faults.caught("names"):
                    name = picture_meant(names, written, annotated.place)
                    if own.setdefault(name, annotated) is not annotated:
                        own[name].boxes += annotated.boxes
            for name, annotated in own.items():
                self._reconcile(name, found.setdefault(name, annotated), annotated)
            if own.keys() - self.annotations.keys():
                self.sources.append(name_under(self.root, path))
        self.annotations = found | self.annotations

    def _pools(self, path: Path) -> list[FileNames]:
        """Return the sets of pictures that a file's names may refer to, most likely first."""
        split = split_of_path(f"{name_under(self.root, path).removesuffix(path.suffix)}/")
        own = [name for name in self.pictures if split and split_of_path(name) == split]
        home = folder_of(name_under(self.root, path))
        home = folder_of(home) if home.rpartition("/")[2].lower() in STRUCTURE else home
        beside = [name for name in own or self.pictures if home and name.startswith(f"{home}/")]
        pools = (each for each in (beside, own, self.labelled) if each)
        return [*(FileNames(each, self.root, self.ignores_folders) for each in pools), self._all]

    def _reconcile(self, name: str, first: Annotated, second: Annotated) -> None:
        if first is second:
            return
        if len({frozenset((*b.corners, b.kind) for b in e.boxes) for e in (first, second)}) > 1:
            self.faults.add(
                "twice",
                f"{name} has other boxes in {first.place} than in {second.place}. Choose one "
                "file with --boxes, or delete the other.",
            )
        # A picture in two splits goes to the earlier, so a training picture is never scored.
        splits = [each.split for each in (first, second) if each.split]
        first.split = min(splits, key=list(LISTS).index, default=None)

    def _read_sidecars(
        self,
        folder: Path,
        files: Sequence[str],
        suffix: str,
        kind: str,
        read: Callable[[Path], Annotated | None],
    ) -> None:
        candidates = [f for f in files if f.lower().endswith(suffix) and not may_hold_names(f)]
        matched = _sidecars_of(self.pictures, candidates)
        used = set()
        for name, file in matched.items():
            with self.faults.caught("syntax"):
                if name not in self.annotations and (annotated := read(folder / file)):
                    self.annotations[name] = annotated
                    used.add(file)
        if used:
            self.sources.append(f"{len(used):,} {kind} files")
            folders, taken = set(map(folder_of, used)), set(matched.values())
            others = (f for f in candidates if f not in taken and _stem(f) not in LISTS)
            self.orphans += [
                f for f in others if folder_of(f) in folders and "readme" not in _stem(f)
            ]

    @cached_property
    def _yolo(self) -> Callable[[Path], Annotated]:
        @cache
        def nearest_names(folder: Path) -> YoloNames:
            def nearness(each: YoloNames) -> tuple[int, bool, bool]:
                assert each.path
                is_usual = each.path.stem in ("data", "dataset")
                return (
                    sum(map(folder.is_relative_to, each.path.parents)),
                    bool(each.settings),
                    is_usual,
                )

            best = max(self.yolo_names, key=nearness, default=YoloNames())
            for other in self.yolo_names:
                if nearness(other) == nearness(best) and other.names != best.names:
                    raise ValueError(
                        f"{best.path} and {other.path} name YOLO's classes differently. Choose one "
                        "with --boxes FILE."
                    )
            self.names_used += [] if best in self.names_used else [best]
            return best

        return lambda path: sidecars.read_yolo(path, nearest_names(path.parent))


def _sidecars_of(pictures: Sequence[str], files: Sequence[str]) -> dict[str, str]:
    """Match `images/train/a.jpg` with `labels/train/a.txt`, and failing that, by the name alone."""

    def key(file: str) -> tuple[str, ...]:
        folders = folded(folder_of(file)).split("/")
        return *(each for each in folders if each and each not in STRUCTURE), _stem(file)

    by_key, by_stem = {key(file): file for file in files}, defaultdict(list)
    for file in files:
        by_stem[_stem(file)].append(file)
    namesakes, matched = Counter(map(_stem, pictures)), {}
    for name in pictures if files else ():
        same = by_stem.get(_stem(name), [])
        if key(name) in by_key:
            matched[name] = by_key[key(name)]
        elif len(same) == 1 == namesakes[_stem(name)]:
            splits = {split_of_path(each) for each in (name, same[0])} - {None}
            matched |= {name: same[0]} if len(splits) < 2 else {}
    return matched


def _stem(file: str) -> str:
    """Return the normalised stem of the picture that a file describes: `a` for `a.jpg.txt`."""
    stem = stem_of(file)
    return folded(stem_of(stem) if has_picture_suffix(stem) else stem)
