"""Compare a model's visual search with people's: readers, baselines and standard scores."""

from eva_gym.gaze.search.experiment import Experiment, Searches
from eva_gym.gaze.search.models import references, searches_of, with_limited_eye
from eva_gym.gaze.search.reading import read_searches, read_visions, with_trials
from eva_gym.gaze.search.scoring import SearchScores, score_search

__all__ = [
    "Experiment",
    "SearchScores",
    "Searches",
    "read_searches",
    "read_visions",
    "references",
    "score_search",
    "searches_of",
    "with_limited_eye",
    "with_trials",
]
