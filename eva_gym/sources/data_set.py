"""A user's folder as a data set: its layout, decoded pictures, groups and splits."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from eva_gym.sources import groups, listing
from eva_gym.sources.cache import Decoded
from eva_gym.sources.content import fingerprint_of
from eva_gym.sources.download import Place
from eva_gym.sources.faults import Faults, counted, some_of
from eva_gym.sources.files import (
    Files,
    FileSource,
    ImageSize,
    NativeFiles,
    decoded_files,
    size_of,
)
from eva_gym.sources.layout import Layout
from eva_gym.sources.masks import masks_among
from eva_gym.sources.options import FolderOptions
from eva_gym.sources.pictures import UnreadablePicture, pillow_kept_quiet, upright_size
from eva_gym.sources.preparation import Preparation
from eva_gym.sources.splitting import Leaks, Splitting
from eva_gym.sources.trained_on import group_digest, name_digest
from eva_gym.sources.views import Size


class DataSet:
    """A folder's data set. Creating it decodes the pictures, and adds any problems to `faults`."""

    def __init__(
        self,
        root: Path,
        layout: Layout,
        options: FolderOptions,
        image_size: ImageSize,
        preparation: Preparation,
        data_dir: Place,
        faults: Faults,
    ) -> None:
        self.root, self.layout, self.faults, self.notes = root, layout, faults, list(layout.notes)
        self._options, self._run, self._data_dir = options, options.trained_on, data_dir
        self._size, self._is_served_whole = size_of(image_size), np.ndim(image_size) == 0
        for label in layout.empty_classes:
            faults.add("classes", f"the class {label} is empty")
        # Scale pictures as the run's training pictures were scaled. Format 2 did not store that.
        infer_depth = self._run is None or options.as_in_format_2
        size = self._size or self._size_to_fit()
        self.decoded: Decoded = decoded_files(
            root, list(layout.labels), size, preparation, data_dir, faults, infer_depth
        )
        bits = self.decoded.preparation.bit_depth
        if self.decoded.preparation.depth_is_inferred and bits not in (None, 16):
            self.notes.append(f"16-bit files are read as holding {bits} bits; see --bit-depth.")
        self.entries, masks = dict(self.decoded.entries), []
        if not options.as_in_format_2:
            masks = masks_among(layout.labels, self.entries, options.masks, faults)
        for name in masks:
            del self.entries[name]
        if masks:
            self.notes.append(
                f"Left out, as masks: {counted(len(masks), 'file')} ({some_of(masks)})."
            )
        self.labels = {name: layout.labels[name] for name in self.entries}

    def source(self, names: Sequence[str], note: str = "") -> Files:
        chosen = {name: self.labels[name] for name in names}
        arguments = self.root, chosen, self.layout.classes, self.decoded, note, self.layout.boxes
        if self._size and self._is_served_whole:
            return FileSource(*arguments)
        differ = len({tuple(entry["size"]) for entry in self.entries.values()}) > 1
        was_mixed = self._run is not None and self._run.image_size is None
        return NativeFiles(*arguments, mixed=(differ or was_mixed) and not self.decoded.pixels.size)

    @cached_property
    def is_the_runs_own(self) -> bool:
        """Whether this is the folder that `trained_on` was trained on, wherever it is now."""
        if self._run is None:
            return False
        if self._run.root == self.root.resolve() or self._run.is_most_of(self.entries):
            return True
        if not self._run.before_manifests:
            return False
        # JPEG pixels vary between decoders, so compare the files' fingerprint.
        names = self._carved_by_name().members("train")
        return fingerprint_of(self.source(names), None) in self._run.fingerprints.values()

    def check_is_known_or_new(self) -> None:
        """Refuse a folder that may be a converted copy of the run's own, if that one is gone."""
        run = self._run
        if not run or self.is_the_runs_own or (run.root and run.root.is_dir()):
            return
        names, own = run.in_training("names"), set(map(name_digest, self.labels))
        if len(names & own) > 0.5 * max(len(names), len(own)):
            raise ValueError(
                f"The pictures in {self.root} have the names of the run's own training pictures, "
                "but different content. If they are new pictures, give --split all. If they were "
                "converted, restore the originals."
            )

    @property
    def named_groups(self) -> list[groups.Tie]:
        """Each picture's named group, such as its patient."""
        return [tie for column in self.layout.ties.values() for tie in column]

    @cached_property
    def group_of(self) -> dict[str, int]:
        """Each picture's group number, which is shared by copies and by one patient's pictures."""
        return groups.connected(self.labels, self._ties)

    @cached_property
    def splitting(self) -> Splitting:
        if self.is_the_runs_own:
            return self._as_in_the_run()
        splitting = self._as_given()
        if self._options.fold is None:
            splitting.leave_out(splitting.leaks(self.group_of), self.faults)
        # Numbers in names may restart in each given split, so use them only to make new splits.
        by_path = groups.ties_by_path(self.labels) if self._options.groups in (None, "auto") else []
        self.group_of = groups.connected(self.labels, self._ties + by_path)
        if self._options.fold is not None:
            splitting = Splitting.as_fold(self.labels, self.group_of, *self._options.fold_numbers)
        splitting.carve(self.labels, self.group_of, self.faults)
        held_out = {k: part for k, part in splitting.part_of.items() if part in ("val", "test")}
        splitting.leave_out(self.met_in_training(held_out), self.faults)
        return splitting

    def leaks_kept(self) -> Leaks:
        """Return the copies that stay in two splits, as the user or a stored run requires."""
        if self._options.groups == "none":
            exact = groups.connected(self.labels, groups.exact_copies(self.entries))
            return self.splitting.leaks(exact)
        is_as_released = self._options.as_in_format_2 and self.is_the_runs_own
        return self.splitting.leaks(self.group_of) if is_as_released else {}

    def met_in_training(self, split_of: dict[str, str]) -> Leaks:
        """Return the given pictures that the run was trained on, or that are related to those."""
        if self._run is None or self._options.groups == "none":
            return {}
        entries = {name: self.entries[name] for name in split_of}
        met = dict.fromkeys(self._run.trained_among(entries), "a picture")
        if not self.is_the_runs_own:
            trained = self._run.in_training("groups")
            shared = (tie for tie in self.named_groups if group_digest(tie[1]) in trained)
            met |= {name: "of {} {}".format(*group) for name, group in shared}  # type: ignore[misc]
            met |= self._copies_in_the_runs_folder
        return {
            name: (split_of[name], met[name], "the run's training") for name in met.keys() & entries
        }

    @cached_property
    def _ties(self) -> list[groups.Tie]:
        if self._options.groups == "none" or not self.entries:
            return []
        return [
            *groups.copies(self.labels, self.entries, self.decoded.sketches),
            *self.named_groups,
        ]

    def _as_given(self) -> Splitting:
        return Splitting.as_given({name: self.layout.given[name] for name in self.labels})

    def _carved_by_name(self) -> Splitting:
        splitting = self._as_given()
        splitting.carve(self.labels, {}, Faults())
        return splitting

    def _as_in_the_run(self) -> Splitting:
        assert self._run
        if self._run.manifest is None:
            splitting = self._carved_by_name()
            test = splitting.members("test")
            now = test and fingerprint_of(self.source(test), None)
            if self._options.groups == "auto":
                splitting.leave_out(splitting.leaks(self.group_of), self.faults)
            # Renamed files have changed the split.
            if now != self._run.fingerprints.get("test", now):
                splitting.leave_out(self.met_in_training(dict.fromkeys(test, "test")), self.faults)
            return splitting
        splitting = self._as_given()
        known = self._run.manifest.parts_of(self.entries, by_name_alone=True)
        splitting.part_of |= known
        splitting.notes = ["The splits are those of the run."]
        names = set(self._run.manifest.names.tolist())
        if count := sum(name_digest(name) not in names for name in known):
            splitting.notes.append(f"The names of {counted(count)} have changed since.")
        if new := [name for name in self.labels if name not in known]:
            splitting.notes.append(
                f"New since the run: {counted(len(new))} ({some_of(new)}). These count as "
                "training pictures, unless the folder puts them in another split."
            )
        if any(splitting.part_of[name] != "train" for name in new):
            splitting.leave_out(splitting.leaks(self.group_of), self.faults)
        return splitting

    @cached_property
    def _copies_in_the_runs_folder(self) -> dict[str, str]:
        """Near copies of the run's training pictures. Finding them needs the run's own folder."""
        run = self._run
        if run is None or run.root is None or not run.root.is_dir():
            self.notes.append("The run's own folder is not here, so only exact copies were sought.")
            return {}
        names = run.in_training("names")
        files = sorted(listing.pictures(run.root, run.root))
        files = [name for name in files if run.before_manifests or name_digest(name) in names]
        theirs = decoded_files(
            run.root, files, self._size, run.preparation, self._data_dir, Faults(), False
        )
        # No picture's name starts with a slash, so it marks those of the run's folder.
        old = {f"/{name}": theirs.entries[name] for name in run.trained_among(theirs.entries)}
        both = [(old, theirs.sketches), (self.entries, self.decoded.sketches)]
        sketches = np.concatenate([s[[e["number"] for e in each.values()]] for each, s in both])
        entries = {k: e | {"number": n} for n, (k, e) in enumerate((old | self.entries).items())}
        group_of = groups.connected(
            entries, groups.copies(dict.fromkeys(entries, ""), entries, sketches)
        )
        originals = {group_of[name]: name[1:] for name in old}
        return {k: originals[group_of[k]] for k in self.entries if group_of[k] in originals}

    def _size_to_fit(self) -> Size | None:
        """Return the run's image size if these pictures must be fitted to it, as in `predict`."""
        size = self._run and self._run.image_size
        with pillow_kept_quiet(), suppress(UnreadablePicture):
            if size and any(upright_size(self.root / n) != size[::-1] for n in self.layout.labels):
                return size
        return None
