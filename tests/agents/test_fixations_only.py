import shutil

import gymnasium as gym
import numpy as np
import pytest

import eva_agents
from eva_agents import FixationsOnly
from eva_gym import DiscreteActions, evaluate
from support import UNSEEN, assert_same, noise, preset_run, tiny_eva, tiny_run


class Wander:
    def __init__(self, space):
        self.space, self.seen = space, []
        space.seed(0)

    def predict(self, observation, state, episode_start, deterministic):
        self.seen.append(observation)
        return self.space.sample(), state


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("maker", [gym.make, lambda name, **k: gym.make_vec(name, 12, **k)])
def test_the_classifier_answers_as_it_would_on_the_same_path(maker, discrete):
    classifier, keywords = tiny_eva()
    env = FixationsOnly(maker("EvaImages-v0", **keywords), classifier)
    env = DiscreteActions(env) if discrete else env
    policy = Wander(env.action_space)
    wrapped = evaluate(policy, env)
    direct = evaluate(classifier, "EvaImages-v0", fixations=wrapped.fixations, **keywords)
    np.testing.assert_allclose(wrapped.scores, direct.scores, atol=1e-6)
    told = np.reshape(policy.seen[3], (-1, policy.seen[3].shape[-1]))[0]
    beliefs, location = direct.scores[0, 3], direct.fixations[0, 3]
    np.testing.assert_allclose(told[-10:], [*beliefs, beliefs.max(), *location, 0, 0, 0, 1], 1e-5)
    assert all(observation in env.observation_space for observation in policy.seen)
    assert classifier.classifier.weight.requires_grad


@pytest.mark.parametrize("kind", ["reinforce", "ppo", "sac", "recurrent-ppo"])
def test_a_run_keeps_the_classifier_unchanged_and_opens_without_its_folder(kind):
    classifier = tiny_run("classifier").agent
    trained = preset_run(kind, epochs=1, options={"classifier": "classifier"})
    shutil.rmtree("classifier")
    loaded = eva_agents.load("run")
    assert_same(loaded.classifier.agent.state_dict(), classifier.state_dict())
    assert_same(*(evaluate(a, "EvaImages-v0", **UNSEEN).scores for a in (loaded, trained.agent)))


def test_a_missing_or_unfitting_classifier_is_explained():
    with pytest.raises(ValueError, match="--classifier RUN"):
        preset_run("reinforce")
    with pytest.raises(ValueError, match="differ in glimpses"):
        FixationsOnly(gym.make("EvaImages-v0", **noise()), tiny_eva()[0])
