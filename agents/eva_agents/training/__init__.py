"""The one training loop. `api/job.py` sets it up, and `trainer.py` runs it."""
