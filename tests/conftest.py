import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings

import data_sets
from eva_gym.sources import cifar10
from eva_gym.sources.download import data_root

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ |= {"SDL_VIDEODRIVER": "dummy", "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
torch.set_num_threads(1)
USERS_DATA = data_root(None)


def pytest_addoption(parser):
    parser.addoption("--cuda", action="store_true", help="leave the GPU visible, for test_cuda.py")


def pytest_configure(config):
    if not config.getoption("--cuda"):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture(scope="session", autouse=True)
def noise_for_cifar(tmp_path_factory):
    """CIFAR-10's files and the others', of noise, in the default place: no test downloads."""
    root = tmp_path_factory.mktemp("data")
    folder = root / "cifar-10-batches-bin"
    folder.mkdir()
    records = np.random.default_rng(0).integers(0, 256, (cifar10.BATCH, cifar10.RECORD), np.uint8)
    records[:, 0] %= 10
    records.tofile(folder / "test_batch.bin")
    for number in range(1, 6):
        (folder / f"data_batch_{number}.bin").hardlink_to(folder / "test_batch.bin")
    data_sets.write_mnist(root)
    data_sets.write_folder(root / "EvaImageFolder-v0", count=40)
    data_sets.write_folder(root / "EvaImageNet100-v0", classes=data_sets.IMAGENET100, count=2)
    data_sets.write_coco(root / "EvaCOCO-v0")
    data_sets.write_gtsdb(root / "EvaSigns-v0")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVA_GYM_DATA", str(root))
        yield root


@pytest.fixture(scope="session")
def real_cifar():
    if not any(USERS_DATA.glob("cifar-10-batches-*")) and not any(USERS_DATA.glob("cifar*.tar.gz")):
        pytest.skip("CIFAR-10 is not in $EVA_GYM_DATA or the cache folder")
    return USERS_DATA


@pytest.fixture(scope="session")
def real_mnist():
    if not any(USERS_DATA.glob("MNIST/raw/*ubyte*")):
        pytest.skip("MNIST is not in $EVA_GYM_DATA or the cache folder")
    return USERS_DATA


@pytest.fixture(scope="session")
def shared_data():
    """Real photographs and gaze, in ../shared/data beside the checkout."""
    folder = Path(__file__).parents[2] / "shared/data"
    if not folder.is_dir():
        pytest.skip("there is no ../shared/data")
    return folder


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
