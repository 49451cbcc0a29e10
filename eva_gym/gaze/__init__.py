"""Compare an agent's scanpaths with human gaze: readers, metrics and scores, without torch."""

from eva_gym.gaze import search
from eva_gym.gaze.conditional import score_conditional
from eva_gym.gaze.csv_format import read_csv, read_model, write_csv
from eva_gym.gaze.data_sets import read_coco_search18, read_osie
from eva_gym.gaze.gaze_cifar10 import read_gaze_cifar10
from eva_gym.gaze.groups import score_groups, score_participants
from eva_gym.gaze.looking import guided, scanpaths_of
from eva_gym.gaze.metrics import auc, dtw, fixation_map, gcs, movement, nss, scanmatch
from eva_gym.gaze.own_recordings import read_own
from eva_gym.gaze.recordings import Frame, Recordings, Scanpath
from eva_gym.gaze.saliency import read_maps, winner_take_all
from eva_gym.gaze.scoring import Scores, score
from eva_gym.gaze.sequences import clusters, multimatch, sequence_score

__all__ = [
    "Frame",
    "Recordings",
    "Scanpath",
    "Scores",
    "auc",
    "clusters",
    "dtw",
    "fixation_map",
    "gcs",
    "guided",
    "movement",
    "multimatch",
    "nss",
    "read_coco_search18",
    "read_csv",
    "read_gaze_cifar10",
    "read_maps",
    "read_model",
    "read_osie",
    "read_own",
    "scanmatch",
    "scanpaths_of",
    "score",
    "score_conditional",
    "score_groups",
    "score_participants",
    "search",
    "sequence_score",
    "winner_take_all",
    "write_csv",
]
