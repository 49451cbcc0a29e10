"""An exported graph, run by ONNX Runtime. Nothing here imports torch."""

import json
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import onnx
import onnxruntime

from eva_gym import Rollouts
from eva_gym.sources.preparation import Preparation


class Exported:
    """A file that `export` wrote, opened so that `predict` can use it like an agent."""

    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        try:
            model = onnx.load_model_from_string(content)
            about = {each.key: each.value for each in model.metadata_props}
            self.classes = tuple(json.loads(about["classes"]))
            self.image_size = int(about["height"]), int(about["width"])
            depth = int(about["bit_depth"]) if about["bit_depth"] else None
            is_inferred, pages = about.get("depth_is_inferred") == "1", about.get("pages") or None
            self.preparation = Preparation(about["fit"], depth, is_inferred, pages)
            if any("evidence" in node.output for node in model.graph.node):
                model.graph.output.add(name="evidence")
            options = onnxruntime.SessionOptions()
            # By default it would also take the cores that this process has been told not to use.
            options.intra_op_num_threads = joblib.cpu_count()
            self._session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # Protobuf and ONNX Runtime each have errors of their own.
            raise ValueError(
                f"{path} is damaged, or not from this version of eva-gym. Export the run again."
            ) from error

    def rollouts(self, images: list[np.ndarray]) -> Rollouts:
        """Look at RGB images of the graph's size. The rollouts' labels mean nothing."""
        scores, fixations, *evidence = self._session.run(None, {"image": np.stack(images)})
        numbers = np.arange(len(images))
        traces: Any = {"evidence": evidence[0]} if evidence else {}
        return Rollouts(
            numbers, 0 * numbers, fixations, scores, self.image_size, self.classes, traces
        )
