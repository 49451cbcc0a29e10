"""From one traced step to the graph of whole episodes."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from eva_agents.exporting.tracing import Traced

# A loop that ends early has recorded fewer steps. The last one is repeated, and fixations are NaN.
FILLING = """
fill () => () {{
    zero = Constant <value_int = 0> ()
    one = Constant <value_int = 1> ()
    nan = Constant <value_float = nan> ()
    column = Constant <value_ints = [-1, 1, 1]> ()
    steps_shape = Shape (fixations_steps)
    taken = Gather (steps_shape, zero)
    last = Sub (taken, one)
    numbers = Range (zero, glimpses, one)
    repeated = Min (numbers, last)
    is_late = Greater (numbers, last)
    is_late_column = Reshape (is_late, column)
    scores_filled = Gather (scores_steps, repeated)
    fixations_repeated = Gather (fixations_steps, repeated)
    fixations_filled = Where (is_late_column, nan, fixations_repeated)
    {evidence}
}}
"""


def episode_graph(traced: Traced, glimpses: int) -> onnx.GraphProto:
    """Return a graph from `pixels` to `NAME/all` (N, glimpses, width), for each recorded name.

    What depends on the carried values goes into a loop. The rest is computed once, before it.
    """
    graph = traced.model.graph
    described = {each.name: each for each in (*graph.input, *graph.output)}
    varying, before, inside = {f"{name}/now" for name in traced.carried}, [], []
    for node in graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
        if _reads_batch_size(node) and node.input[0].endswith("/now"):
            node.input[0] = "pixels"  # The first values need it too, before there is a loop.
        if varying.isdisjoint(node.input):
            before.append(node)
        else:
            inside.append(node)
            varying.update(filter(None, node.output))

    results = ["going_on", *(f"{name}/next" for name in traced.carried)]
    results += [f"{name}/step" for name in traced.recorded]
    body = helper.make_graph(
        [*inside, *(helper.make_node("Identity", [x], [f"{x}/out"]) for x in results)],
        "step",
        [
            helper.make_tensor_value_info("number", TensorProto.INT64, []),
            helper.make_tensor_value_info("went_on", TensorProto.BOOL, []),
            *(described[f"{name}/now"] for name in traced.carried),
        ],
        [helper.make_value_info(f"{name}/out", described[name].type) for name in results],
    )
    evidence = "evidence_filled = Gather (evidence_steps, repeated)" * (
        "evidence" in traced.recorded
    )
    nodes = [
        *before,
        helper.make_node("Constant", [], ["glimpses"], value_int=glimpses),
        helper.make_node(
            "Constant", [], ["begins"], value=onnx.numpy_helper.from_array(np.array(True))
        ),
        helper.make_node(
            "Loop",
            ["glimpses", "begins", *(f"{name}/first" for name in traced.carried)],
            [*(f"{x}/last" for x in traced.carried), *(f"{x}_steps" for x in traced.recorded)],
            body=body,
        ),
        *onnx.parser.parse_graph(FILLING.format(evidence=evidence)).node,
        *(
            helper.make_node("Transpose", [f"{x}_filled"], [f"{x}/all"], perm=[1, 0, 2])
            for x in traced.recorded
        ),
    ]
    outputs = [
        helper.make_tensor_value_info(f"{x}/all", TensorProto.FLOAT, None) for x in traced.recorded
    ]
    return helper.make_graph(nodes, "episode", [described["pixels"]], outputs, graph.initializer)


def for_all_images(episode: onnx.GraphProto, pixels: str) -> list[onnx.NodeProto]:
    """Return nodes that run the graph on the whole batch. They need its initializers."""
    outputs = (helper.make_node("Identity", [f"{x}/all"], [x]) for x in _recorded(episode))
    return [helper.make_node("Identity", [pixels], ["pixels"]), *episode.node, *outputs]


def for_each_image(episode: onnx.GraphProto, pixels: str) -> list[onnx.NodeProto]:
    """Return nodes that run a graph of one image on each of the `pixels` in turn."""
    names = _recorded(episode)
    return [
        helper.make_node("Constant", [], ["second_axis"], value_ints=[1]),
        helper.make_node("Unsqueeze", [pixels, "second_axis"], ["batches"]),
        helper.make_node(
            "Scan", ["batches"], [f"{x}/each" for x in names], body=episode, num_scan_inputs=1
        ),
        *(helper.make_node("Squeeze", [f"{x}/each", "second_axis"], [x]) for x in names),
    ]


def _reads_batch_size(node: onnx.NodeProto) -> bool:
    return node.op_type == "Shape" and any(x.name == "end" and x.i == 1 for x in node.attribute)


def _recorded(episode: onnx.GraphProto) -> list[str]:
    return [each.name.removesuffix("/all") for each in episode.output]
