"""EVA (arXiv 2603.27340), one mechanism a file. Start with `agent.py`."""
