"""The one training loop. `api.py` sets it up, and `trainer.py` runs it."""
