"""The front of an exported graph that takes pictures of any size. It resizes as Pillow does."""

import onnx

# Pillow resizes the rows and then the columns, and rounds to 8 bits after each.
RESIZE = 'Resize <mode = "cubic", cubic_coeff_a = -0.5, antialias = 1, exclude_outside = 1>'
RESIZING = """
resize () => (uint8[N, {height}, {width}, 3] resized) {{
    wanted = Constant <value = double[2] {{{height}, {width}}}> ()
    most = Constant <value = double[2] {{{most_down}, {most_across}}}> ()
    two = Constant <value = double {{2}}> ()
    black = Constant <value_float = 0.0> ()
    white = Constant <value_float = 255.0> ()
    none = Constant <value_ints = [0, 0]> ()
    second = Constant <value_ints = [1]> ()

    shape = Shape <start = 1, end = 3> (image)
    own = Cast <to = 11> (shape)
    zooms = Div (own, wanted)
    zoom = ReduceMax (zooms)
    filled = Div (own, zoom)
    spare = Sub (wanted, filled)
    halved = Div (spare, two)
    rounded = Round (halved)
    limited = Min (rounded, most)
    margins = Cast <to = 7> (limited)
    both = Mul (limited, two)
    remaining = Sub (wanted, both)
    inner = Cast <to = 7> (remaining)

    pixels = Cast <to = 1> (image)
    planes = Transpose <perm = [0, 3, 1, 2]> (pixels)
    leading = Shape <end = 2> (planes)
    with_rows = Shape <end = 3> (planes)
    columns = Gather (inner, second)
    narrow_size = Concat <axis = 0> (with_rows, columns)
    narrow = {resize} (planes, , , narrow_size)
    narrow_rounded = Round (narrow)
    narrow_clipped = Clip (narrow_rounded, black, white)
    small_size = Concat <axis = 0> (leading, inner)
    small = {resize} (narrow_clipped, , , small_size)
    small_rounded = Round (small)
    small_clipped = Clip (small_rounded, black, white)

    pads = Concat <axis = 0> (none, margins, none, margins)
    padded = Pad (small_clipped, pads)
    last = Transpose <perm = [0, 2, 3, 1]> (padded)
    resized = Cast <to = 2> (last)
}}
"""
UNLESS_IT_FITS = """
fit (uint8[N, H, W, 3] image) => (uint8[N, {height}, {width}, 3] fitted) {{
    needed = Constant <value_ints = [{height}, {width}]> ()
    given = Shape <start = 1, end = 3> (image)
    differences = Sub (given, needed)
    distance = ReduceL1 <keepdims = 0> (differences)
    differs = Cast <to = 9> (distance)
    fitted = If (differs) <
        then_branch = {resizing},
        else_branch = keep () => (uint8[N, H, W, 3] kept) {{ kept = Identity (image) }}
    >
}}
"""


def fitting_nodes(size: tuple[int, int], fit: str) -> list[onnx.NodeProto]:
    """Return the nodes from `image` to `fitted`, which has `size`. `fit` is pad or stretch."""
    down, across = ((side - 1) // 2 if fit == "pad" else 0 for side in size)  # the widest margins
    sides = {"height": size[0], "width": size[1]}
    resizing = RESIZING.format(**sides, most_down=down, most_across=across, resize=RESIZE)
    graph = onnx.parser.parse_graph(UNLESS_IT_FITS.format(**sides, resizing=resizing))
    graph = onnx.compose.add_prefix_graph(graph, "fit/", rename_inputs=False, rename_outputs=False)
    return list(graph.node)
