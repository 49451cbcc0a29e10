"""The agents that the EVA paper compares with."""
