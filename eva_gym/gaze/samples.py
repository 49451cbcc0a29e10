"""From raw samples of gaze to fixations."""

import numpy as np

SIDE, RADIUS = 224, 15  # Gaze-CIFAR-10's frame, and its dispersion threshold there


def fixations_of(samples: np.ndarray, radius: float = RADIUS) -> np.ndarray:
    """I-DT: the centres (n, 2) of runs of two or more samples, each near the run's mean so far."""
    runs: list[list] = []  # the sum of the samples, as a complex number, and their count
    for sample in (complex(x, y) for x, y in samples.tolist()):
        if runs and abs(sample - runs[-1][0] / runs[-1][1]) < radius:
            runs[-1] = [runs[-1][0] + sample, runs[-1][1] + 1]
        else:
            runs.append([sample, 1])
    centres = np.array([total / count for total, count in runs if count > 1], complex)
    return np.column_stack([centres.real, centres.imag])
