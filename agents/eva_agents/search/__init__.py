"""eva-search, which finds a target in a photograph."""
