"""Let a person play an environment in a browser, and save files that `eva-gym gaze` reads."""
