"""The tables of docs/human-likeness.md, from the results of human_likeness.py."""

import csv
import json
from typing import Any

from measuring import RESULTS
from records import without_interval

from eva_gym.basics.tables import interval_text

Rows = list[dict[str, Any]]
SCANPATHS = {
    "human": "Other people",
    "density (gaze-supervised)": "A density model trained on gaze",
    "transformer (gaze-supervised)": "A transformer trained on gaze",
    "eva-photo": "`eva-photo`",
    "eva-photo, swapped": "`eva-photo`, swapped",
    "spectral residual": "Spectral residual saliency",
    "eva-cifar10": "`eva-cifar10`",
    "centre": "Always the centre",
}


def osie_scores() -> Rows:
    lines = (RESULTS / "osie/table.csv").read_text("utf-8").splitlines()
    scores = {
        row.pop("scanpaths"): {key: float(value) for key, value in row.items() if value}
        for row in csv.DictReader(lines)
    }
    return [
        {
            "Scanpaths": title,
            "GCS": interval_text((row["gcs"], row["gcs_low"], row["gcs_high"]), 3),
            "NSS": f"{row['nss']:.2f}",
            "AUC": f"{row['auc']:.3f}",
            "ScanMatch": f"{row['scanmatch']:.3f}",
            "DTW": row["dtw"],
        }
        for name, title in SCANPATHS.items()
        for row in [scores[name]]
    ]


def osie_parts() -> Rows:
    return [
        {
            "Agent": row["Agent"],
            "GCS": row["GCS"],
            "Mean saccade, pixels": without_interval(row["Saccade"]),
            "Imagenette accuracy, %": row["Imagenette, %"],
        }
        for row in json.loads((RESULTS / "osie/parts.json").read_bytes())["rows"]
    ]


TABLES = (osie_scores, osie_parts)
