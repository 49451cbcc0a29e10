"""Choose the version of a preset from an environment's properties."""

from enum import Enum

from eva_gym.envs.properties import Properties

SMALL_SIDE, SCENE_SIDE, SMALL_CANVAS = 96, 512, 48  # in pixels
MANY_IMAGES = 20_000


class Regime(Enum):
    """The kinds of images that the presets were tuned on."""

    SEARCH = "the search for a target"
    BOXED_SCENES = "large scenes with boxes"
    SCENES = "large scenes without boxes"
    PICTURES = f"picture files of any size, and arrays of more than {SMALL_SIDE} pixels"
    SMALL_CANVAS = f"a small object on a canvas of at most {SMALL_CANVAS} pixels"
    CLUTTERED_CANVAS = "a small object among clutter"
    EMPTY_CANVAS = "a small object on an empty canvas"
    MANY_GREY = f"{MANY_IMAGES:,} or more small grey images"
    MANY_COLOUR = f"{MANY_IMAGES:,} or more small colour images"
    SMALL_IMAGES = "small images"


def regime_of(env: Properties) -> Regime:
    """Return the first regime whose condition holds."""
    side, has_to_search = env.side or 0, not env.object_fills
    is_scene, has_many = has_to_search and side > SCENE_SIDE, env.images >= MANY_IMAGES
    conditions = {
        Regime.SEARCH: env.search,
        Regime.BOXED_SCENES: is_scene and env.boxes,
        Regime.SCENES: is_scene,
        Regime.PICTURES: env.from_files or side > SMALL_SIDE,
        Regime.SMALL_CANVAS: has_to_search and side <= SMALL_CANVAS,
        Regime.CLUTTERED_CANVAS: has_to_search and env.cluttered,
        Regime.EMPTY_CANVAS: has_to_search,
        Regime.MANY_GREY: has_many and not env.colour,
        Regime.MANY_COLOUR: has_many,
    }
    return next((regime for regime, holds in conditions.items() if holds), Regime.SMALL_IMAGES)
