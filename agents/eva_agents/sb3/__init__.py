"""Stable-Baselines3's algorithms, given a fair chance, in our run folders."""
