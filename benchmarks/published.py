"""Figures that others published. Unless noted, they are from the EVA paper (arXiv 2603.27340)."""

from typing import NamedTuple


class Published(NamedTuple):
    accuracy: float  # in %
    gcs: float | None = None  # on Gaze-CIFAR-10


# Table 1, by the names of our rows in table1.py. The paper's EVA and its ablations train with the
# label-based error.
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

# Table 3: EVA's accuracy in % when its fixations are replaced at test time.
TABLE_3 = {"learned": 79.8, "random": 70.5, "shuffled": 71.3}

# Figure 5: accuracy in % on ImageNet-100.
FIGURE_5 = {
    "eva-mobile": 71.92,
    "eva": 65.86,
    "ram": 11.26,
    "mram": 12.88,
    "dram-mobile": 19.00,
    "saccader-mobile": 75.9,
    "resnet18": 80.36,
}

# RAM's test error in % in Mnih et al. (2014), as transcribed by re-implementers.
MNIH_ERRORS = {"mnist": 1.12, "cluttered": 4.04}
