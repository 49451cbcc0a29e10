"""Wrappers that work on both single and vector environments."""
