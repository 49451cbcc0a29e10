"""The agents for large images on Imagenette, through `eva-gym compare`. Repeat it to go on."""

import contextlib
from pathlib import Path

import tyro
from measuring import RESULTS

from eva_agents import cli
from eva_agents.parts.options import BackboneName

ENV, EPOCHS = "EvaImageFolder-v0", 6
LINK = "imagenette"  # to the images, among the runs


def agents(backbone: BackboneName) -> list[str]:
    """EVA-Mobile comes first. Those that read every pixel cost more an epoch, and get fewer."""
    eva, dram, saccader = (f"{k}-mobile --encoder {backbone}" for k in ("eva", "dram", "saccader"))
    whole = "resnet18" if backbone == "resnet18" else f"mobilenetv3 --encoder {backbone}"
    costly = [f"{whole} --preset pretrained --epochs 2", f"{saccader} --epochs 2"]
    return [eva, f"{eva} --fixations random", dram, "eva --preset compact", "ram", "mram", *costly]


def main(
    root: Path, runs: Path, out: Path = RESULTS / "imagenette", backbone: BackboneName = "resnet18"
) -> None:
    """Train what is missing, and write the tables and plots.

    Args:
        root: Imagenette's folder, with train and val.
        runs: where to keep the run folders.
        out: where to keep the records, tables and plots.
        backbone: the pretrained network.
    """
    root, out = root.resolve(), out.resolve()
    runs.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(runs):  # so that no record depends on where the runs or the images are
        Path(LINK).unlink(missing_ok=True)
        Path(LINK).symlink_to(root)
        flags = f"--envs {ENV} --epochs {EPOCHS} --runs-dir .".split()
        flags.append(f"--flags=--root {LINK} --flip --start random")
        cli.main(["compare", *flags, "--out", str(out), "--agents", *agents(backbone)])


if __name__ == "__main__":
    tyro.cli(main)
