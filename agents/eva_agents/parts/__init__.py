"""Layers that any glimpse agent can use."""
