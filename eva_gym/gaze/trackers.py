"""The column titles that eye trackers export for x, y, subject and our other names."""

from collections.abc import Mapping
from typing import NamedTuple


class Tracker(NamedTuple):
    """A tracker's column titles for each of our names, best first, in `plain_name`'s spelling."""

    name: str
    of_trials: Mapping[str, str]
    of_gaze: Mapping[str, str]  # These apply only if the tracker's own x and y are used.


EYELINK = Tracker(
    "EyeLink Data Viewer",
    {"subject": "recording_session_label data_file subject", "trial": "trial_index trial_label"},
    {
        "x": "current_fix_x",
        "y": "current_fix_y",
        "order": "current_fix_index",
        "duration": "current_fix_duration",
    },
)
TOBII = Tracker(
    "Tobii Pro Lab",
    {
        "subject": "participant_name participant",
        "image": "presented_media_name presented_stimulus_name",
        "trial": "recording_name",
        "time": "recording_timestamp",
        "left": "presented_media_position_x",
        "top": "presented_media_position_y",
        "width": "presented_media_width",
        "height": "presented_media_height",
    },
    {
        "x": "fixation_point_x",
        "y": "fixation_point_y",
        "fixation": "eye_movement_type_index",
        "valid": "eye_movement_type",
        "duration": "gaze_event_duration eye_movement_event_duration",
    },
)
GAZEPOINT = Tracker(
    "Gazepoint",
    {"subject": "subject", "image": "media_name", "trial": "media_id"},
    {"x": "fpogx", "y": "fpogy", "fixation": "fpogid", "valid": "fpogv", "duration": "fpogd"},
)
PUPIL = Tracker(
    "Pupil Player",
    {"subject": "subject", "trial": "trial", "time": "gaze_timestamp"},
    {
        "x": "norm_pos_x x_norm",
        "y": "norm_pos_y y_norm",
        "fixation": "fixation_id",
        "duration": "duration",
    },
)
TRACKERS = (EYELINK, TOBII, GAZEPOINT, PUPIL)
