"""Two small models that are trained on human gaze, as supervised baselines."""
