"""An agent as an ONNX graph: tracing it, assembling the graph, and running that."""
