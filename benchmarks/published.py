"""Figures of the EVA paper (arXiv 2603.27340), by the names of our rows in table1.py."""

from typing import NamedTuple


class Published(NamedTuple):
    accuracy: float  # in %
    gcs: float | None = None  # on Gaze-CIFAR-10


# Table 1. Its EVA trains with the label-based error, and so do its ablations.
TABLE_1 = {
    "eva": Published(73.78, 0.065),
    "eva-label-error": Published(79.77, 0.064),
    "eva-no-cnn": Published(62.41, 0.057),
    "eva-cnn-only": Published(69.99, -0.023),
    "eva-no-gate": Published(78.96, 0.026),
    "eva-gate-only": Published(55.61, 0.051),
    "eva-no-variance": Published(75.14, 0.032),
    "eva-variance-only": Published(63.36, 0.053),
    "eva-mobile": Published(76.14, 0.080),
    "ram": Published(61.55, -0.016),
    "dram": Published(62.17, 0.044),
    "mram": Published(58.24, 0.057),
    "ram-one-scale": Published(62.27, -0.041),
    "dram-one-scale": Published(64.81, -0.021),
    "mram-one-scale": Published(64.18, 0.026),
    "saccader": Published(77.80, -0.001),
    "resnet18": Published(78.00),
    "mobilenetv3": Published(78.52),
    "vit": Published(68.21),
}
FLAGSHIP = TABLE_1["eva-label-error"]

PERTURBATIONS = ("learned", "centre", "corner", "random", "shuffled")
TABLE_3 = {
    agent: dict(zip(PERTURBATIONS, accuracies, strict=True))
    for agent, accuracies in {
        "eva": (79.8, 57.6, 19.6, 70.5, 71.3),
        "ram": (61.6, 45.1, 12.8, 43.5, 61.3),
        "dram": (62.2, 41.6, 11.6, 38.4, 61.9),
        "mram": (58.3, 44.1, 13.6, 48.7, 56.9),
    }.items()
}
