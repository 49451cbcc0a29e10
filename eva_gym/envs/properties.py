"""What an environment declares about itself, so that an agent can choose suitable settings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Properties:
    """Facts about an environment. Its keyword `properties` declares some; the rest are measured."""

    side: int | None = None  # the images' longest side in pixels, if it is known
    colour: bool = True
    images: int = 0  # how many there are to train on
    object_fills: bool = True  # False if the object is small, and has to be found first
    cluttered: bool = False  # whether other things look like parts of the object
    boxes: bool = False  # whether there are boxes that are meant to be learned from
    search: bool = False  # whether the task is to find a target that the observation shows
    from_files: bool = False  # whether the images are picture files that a user brings
    discrete_actions: bool = False
    relative_moves: bool = False
