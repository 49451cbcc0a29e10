"""Play one unlabelled image without an environment, which would take a large share of the time.

Such an episode has no rewards to pay and no other slots to wait for.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from eva_agents.core.agent import Agent
from eva_agents.core.episodes import Step, Tensors
from eva_agents.core.playing import Seen, play
from eva_agents.core.policy import as_tensors, own_choice
from eva_gym import Rollouts
from eva_gym.basics.arrays import to_numpy
from eva_gym.envs.actions import NOT_FINITE
from eva_gym.envs.scene import Scene
from eva_gym.envs.sight import Sight
from eva_gym.envs.windows import WindowScene
from eva_gym.sources.views import Whole


def needs_environment(agent: Agent) -> bool:
    """Return whether the agent's episodes have something that `play_one` leaves out."""
    spec = agent.spec
    is_disturbed = bool(spec.saccade_noise) or spec.contrast != 1
    plays_as_usual = agent.acts_by_step and type(agent).play_episode is Agent.play_episode
    is_plain = plays_as_usual and agent.fixations == "learned"
    return is_disturbed or not is_plain or bool(spec.cues) or not spec.classes


@torch.inference_mode()
def play_one(agent: Agent, image: np.ndarray, seed: int) -> Rollouts:
    """Play a greedy episode from the centre of an image (H, W, C). Its label means nothing."""
    spec, device = agent.spec, agent.device
    layout, moves = spec.action_layout, spec.moves_in(spec.image_size)
    path, scores, evidence = [np.zeros((1, 2), np.float32)], list[np.ndarray](), list[np.ndarray]()
    sight = Sight(_scene(agent, image), path[0], spec, spec.image_size is None, {})

    def observe() -> Tensors:
        seen = sight.observe(path[-1], np.array([len(path)]), keep=False)
        return as_tensors(seen, single=False, copy=False, device=device)

    def look(step: Step, taken: Tensor) -> Seen | None:
        action = taken.cpu().numpy()
        if not np.isfinite(action).all():
            raise ValueError(NOT_FINITE)
        scores.append(layout.scores(action))
        if agent.traces_evidence:
            evidence.append(to_numpy(agent.trace(step.state)["evidence"]))
        if len(path) == spec.glimpses or (spec.stop and layout.stopping(action) > 0):
            return None
        path.append(moves.kept_inside(moves.aim(path[-1], layout.move(action))))
        sight.look(path[-1], None)
        return Seen(observe())

    if agent.training:
        agent.eval()
    agent.reseed(seed)
    with agent.next_randomness():
        play(agent, observe(), partial(own_choice, agent, True), look)
    zero, traces = np.zeros(1, int), {"evidence": np.stack(evidence, 1)} if evidence else {}
    size = image.shape[0], image.shape[1]
    return Rollouts(zero, zero, np.stack(path, 1), np.stack(scores, 1), size, spec.classes, traces)


def _scene(agent: Agent, image: np.ndarray) -> Scene:
    if agent.sees_windows or agent.image_size is None:
        return WindowScene(agent.spec.retina, [Whole(image)], image.shape[2], None)
    return Scene(agent.spec.retina, image[None])
