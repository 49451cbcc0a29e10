"""Choose the agent that `eva` means on a user's folder, and settings that suit the pictures."""

from pathlib import Path
from typing import Any

from eva_agents.core.regimes import SMALL_SIDE
from eva_agents.glance.sizes import check_have_one_size, sensing_for, working_size
from eva_gym.registration import VARIANTS, reads_own_folder, without_module

GLANCE, DOWNSCALED = "eva-glance", "downscaled"
GLANCE_PRESETS = (None, "default", "quick")
# The options that training tunes on the validation split.
CHOSEN = {GLANCE: ("fovea", "glimpses"), DOWNSCALED: ("overview",)}


def for_pictures(
    kind: Any, preset: str | None, env: Any, keywords: dict[str, Any], may_glance: bool
) -> tuple[Any, dict[str, Any]]:
    """Return the kind of agent to train, and default keywords that the user's keywords override."""
    is_folder = isinstance(env, str) and without_module(env) in VARIANTS and reads_own_folder(env)
    if not is_folder or not (kind in CHOSEN or (kind == "eva" and preset in GLANCE_PRESETS)):
        return kind, {}
    root, given = keywords.get("root"), keywords.get("image_size")
    size = working_size(root and Path(root).expanduser(), given)
    if kind == "eva" and max(size) <= SMALL_SIDE:
        # Small images are glimpsed as CIFAR-10's are, by a small network that trains from scratch.
        sensing = {"image_size": max(size), "fovea": max(1, max(size) // 4), "scales": 2}
        return kind, {} if "fovea" in keywords else sensing
    if kind == "eva" and not may_glance:
        return kind, {}
    if given == "native" and root:
        check_have_one_size(Path(root).expanduser())
    kind = GLANCE if kind == "eva" else kind
    return kind, {"image_size": size, **sensing_for(size, looks=kind == GLANCE)}
