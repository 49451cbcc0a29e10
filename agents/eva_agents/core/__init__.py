"""The agent interface, the default loss, and the names of the built-in agents."""
