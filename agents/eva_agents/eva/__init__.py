"""EVA (arXiv 2603.27340), with one mechanism in each file. Start with `agent.py`."""
