"""Wrappers that take a single or a vector environment alike."""
