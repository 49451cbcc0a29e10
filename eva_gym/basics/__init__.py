"""What everything else builds on: arrays, checks, figures and tables."""
