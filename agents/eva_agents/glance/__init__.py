"""The agent for large pictures, which glances at all of a picture and then looks closer."""
