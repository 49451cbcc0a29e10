"""Stable-Baselines3's algorithms as agents, with tuned presets and our run folders."""
