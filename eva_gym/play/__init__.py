"""A person plays an environment in a browser, and leaves files that `eva-gym gaze` reads."""
