import hashlib
import os
import pickle
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from eva_gym.sources import cifar10
from support import assert_same

NAMES = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
PLANES = np.random.default_rng(0).integers(0, 256, (6, 10, 3, 32, 32), np.uint8)
LABELS = np.random.default_rng(1).integers(0, 10, (6, 10), np.uint8)


@pytest.fixture
def small(monkeypatch):
    """Files of ten images, and no network."""
    monkeypatch.setattr(cifar10, "BATCH", 10)
    monkeypatch.setattr(cifar10, "download", lambda *_: pytest.fail("tried to download"))


def python2_pickle(batch):
    """As the published files were written: 8-bit strings, and NumPy's old module name."""

    class Pickler(pickle._Pickler):
        dispatch = pickle._Pickler.dispatch | {
            bytes: lambda self, raw: self.write(b"T" + len(raw).to_bytes(4, "little") + raw)
        }

    with Path("pickled").open("wb") as file:
        Pickler(file, protocol=2).dump(batch)
    return Path("pickled").read_bytes().replace(b"numpy._core", b"numpy.core")


def write(version, archive=False):
    folder = Path("root", "cifar-10-batches-" + ("bin" if version == "binary" else "py"))
    folder.mkdir(parents=True)
    for name, planes, labels in zip(NAMES, PLANES.reshape(6, 10, -1), LABELS, strict=True):
        if version == "binary":
            np.column_stack([labels, planes]).tofile(folder / f"{name}.bin")
        else:
            batch = {b"data": planes.copy(), b"labels": labels.tolist()}
            (folder / name).write_bytes(python2_pickle(batch))
    if not archive:
        return folder
    with tarfile.open(path := Path("root", f"cifar-10-{version}.tar.gz"), "w:gz") as tar:
        tar.add(folder, folder.name)
    shutil.rmtree(folder)
    return path


@pytest.mark.parametrize("archive", [False, True])
@pytest.mark.parametrize("version", ["binary", "python"])
def test_every_copy_gives_the_same_splits_and_is_left_alone(small, version, archive):
    write(version, archive)
    before = sorted(Path("root").rglob("*"))
    images = PLANES.reshape(60, 3, 32, 32).transpose(0, 2, 3, 1)
    rows = {"train": (0, 45), "val": (45, 50), "train+val": (0, 50), "test": (50, 60)}
    for split, (first, last) in rows.items():
        source = cifar10.load(split, "root")
        assert_same(source.images, images[first:last])
        assert_same(source.labels, LABELS.ravel()[first:last])
    assert sorted(Path("root").rglob("*")) == before


def test_the_unpacked_folder_itself_serves_as_data_dir(small):
    assert_same(cifar10.load("test", write("binary")).labels, LABELS[5])


@pytest.mark.parametrize("archive", [False, True])
@pytest.mark.parametrize("version", ["binary", "python"])
@pytest.mark.parametrize("lost", [3, cifar10.RECORD])
def test_a_truncated_file_is_named(small, version, archive, lost):
    path = write(version, archive)
    path = path if archive else next(path.glob("data_batch_2*"))
    os.truncate(path, path.stat().st_size - lost)
    with pytest.raises(ValueError, match=f"{path.name} is truncated or damaged.*Delete it"):
        cifar10.load("train", "root")


def test_a_pickle_cannot_run_code(small):
    class Intruder:
        def __reduce__(self):
            return os.mkdir, ("intruded",)

    (write("python") / "test_batch").write_bytes(pickle.dumps(Intruder()))
    with pytest.raises(ValueError, match="refers to"):
        cifar10.load("test", "root")
    assert not Path("intruded").exists()


def test_with_no_copy_the_binary_archive_is_downloaded(small, monkeypatch):
    archive, asked = write("binary", archive=True), []

    def download(mirrors, md5, target):
        asked.append(mirrors)
        target.parent.mkdir()
        shutil.copy(archive, target)

    monkeypatch.setattr(cifar10, "download", download)
    for _ in range(2):
        assert_same(cifar10.load("test", "empty").labels, LABELS[5])
    assert len(asked) == 1 and cifar10.URL in asked[0]


def test_the_real_data_is_read_as_published(real_cifar):
    test, both = (cifar10.load(split, real_cifar) for split in ("test", "train+val"))
    assert np.bincount(both.labels).tolist() == [5000] * 10
    assert [test.classes[label] for label in test.labels[:4]] == ["cat", "ship", "ship", "airplane"]
    records = np.column_stack([test.labels, test.images.transpose(0, 3, 1, 2).reshape(10_000, -1)])
    assert hashlib.md5(records.astype(np.uint8).tobytes()).hexdigest().startswith("803d5f7f4d78")
