"""Two small models that are trained on people's gaze: what supervision buys."""
