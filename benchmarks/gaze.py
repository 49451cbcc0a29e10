"""The time to score one model on all of OSIE, with the five references and the intervals."""

from pathlib import Path

import numpy as np
import tyro
from measuring import report, seconds_for

from eva_gym import gaze


def main(root: Path) -> None:
    people, rng = gaze.read_osie(root), np.random.default_rng(0)
    paths = [gaze.Scanpath(image, "1", rng.uniform(-1, 1, (12, 2))) for image in people.images * 3]
    seconds = seconds_for(lambda: gaze.score(people, {"model": paths}))
    row = {"People's scanpaths": len(people.scanpaths), "The model's": len(paths)}
    report("gaze", [row | {"Seconds": seconds}])


if __name__ == "__main__":
    tyro.cli(main)
