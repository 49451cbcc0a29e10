"""`train` on environments that users have made, wrapped or registered, and its callbacks."""

import json
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, VectorWrapper
from gymnasium.wrappers import vector as wrappers

import eva_agents
from eva_agents import Recipe, Stage
from eva_agents.cli import main
from eva_agents.training.rollout import play_batch
from eva_gym import DiscreteActions, evaluate
from support import QUICK, TINY, assert_same, metrics, noise, preset_run, tiny_eva, tiny_run

STAGED = replace(QUICK, stages=(Stage(glimpses=2, fixations="random"), Stage(epochs=1)))


def made(slots=8, seed=0, count=24, **keywords):
    return gym.make_vec("EvaImages-v0", slots, **noise(count, seed=seed), glimpses=3, **keywords)


def train(envs, run_dir="run", **changes):
    arguments = {"config": TINY, "recipe": QUICK, "progress": False, "precision": "float32"}
    return eva_agents.train("eva", envs, run_dir=run_dir, **arguments | changes)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_made_environment_trains_like_its_id_and_is_left_as_it_was(mode):
    envs = made(augment=True, autoreset_mode=mode)
    config = envs.core.config
    recipe = replace(STAGED, batch_size=100, augment=False)
    trained, by_id = train(envs, recipe=recipe), tiny_run("by-id", recipe=STAGED)
    assert trained.result["checksum"] == by_id.result["checksum"]
    assert (trained.result["val_accuracy"], trained.result["test_accuracy"]) == (None, None)
    assert envs.core.config == config
    assert "label" not in envs.reset()[1]


def test_stages_and_held_out_environments_go_through_wrappers():
    def inverted(envs):
        return wrappers.TransformObservation(envs, lambda seen: seen | {"fovea": 1 - seen["fovea"]})

    envs = wrappers.RecordEpisodeStatistics(inverted(made()))
    held_out = {"validation": inverted(made(seed=1)), "test": inverted(made(seed=2))}
    trained = train(envs, recipe=STAGED, **held_out)
    assert list(envs.length_queue) == [2] * 24 + [3] * 24
    accuracies = [evaluate(trained.agent, each).accuracy for each in held_out.values()]
    assert [trained.result["val_accuracy"], trained.result["test_accuracy"]] == accuracies
    assert trained.result["checksum"] != train(made(), "bare", recipe=STAGED).result["checksum"]
    with pytest.raises(ValueError, match=r"env\.wrappers was"):
        train(made(), recipe=STAGED, resume=True)


class PaidToGoRight(VectorWrapper):
    """Before the last step, which keeps its own reward."""

    def step(self, actions):
        seen, rewards, terminated, truncated, info = self.env.step(actions)
        return seen, rewards + ~terminated * seen["location"][:, 0], terminated, truncated, info


@pytest.mark.parametrize("signal", ["reward", "gain"])
def test_the_policy_learns_from_a_wrappers_reward_at_every_step(signal):
    recipe = Recipe(epochs=1, signal=signal, locator_lr=0.02, warmup_steps=1, policy_weight=1)
    config = replace(TINY, priority_side=0, cnn=False)
    agent = train(PaidToGoRight(made(32, count=640)), config=config, recipe=recipe).agent
    assert evaluate(agent, made(seed=1)).fixations[:, 1:, 0].min() > 0.4  # untrained, it is near 0
    assert metrics("run")[-1]["reward/train"] > metrics("run")[-1]["accuracy/train"] + 0.5


def test_a_slot_that_a_wrapper_truncates_is_inactive_and_unpaid():
    class Impatient(VectorWrapper):
        def step(self, actions):
            seen, rewards, terminated, _, info = self.env.step(actions)
            return seen, rewards * 0 + 1, terminated, np.array([True, False]), info

    episodes = play_batch(tiny_eva(glimpses=3)[0], Impatient(made(2)), 3, "sampled")
    assert_same(episodes.active.T, [[True, False, False], [True, True, True]])
    assert_same(episodes.rewards, episodes.active)


def test_an_entry_that_a_wrapper_adds_reaches_the_agent_in_training_and_evaluation():
    class Hinted(eva_agents.Eva):
        def encode(self, observation):
            return super().encode(observation | {"location": observation["hint"]})

    def hinted(envs):
        space = gym.spaces.Dict(
            {**envs.single_observation_space, "hint": gym.spaces.Box(-1, 1, (2,))}
        )
        wrapped = wrappers.TransformObservation(
            envs, lambda seen: seen | {"hint": -seen["location"]}
        )
        wrapped.single_observation_space = space
        return wrapped

    arguments = {"config": TINY, "recipe": QUICK, "validation": hinted(made()), "progress": False}
    assert eva_agents.train(Hinted, hinted(made()), **arguments).result["inference_flops"] > 0


class Deaf(VectorWrapper):
    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=seed)


@pytest.mark.parametrize(
    ("envs", "changes", "message"),
    [
        (lambda: gym.make("EvaImages-v0", **noise()), {}, "gym.make_vec"),
        (lambda: gym.make_vec("CartPole-v1", 2), {}, "not an eva-gym"),
        (lambda: DiscreteActions(made()), {}, "changed the actions"),
        (lambda: wrappers.FlattenObservation(made()), {}, "changed the observations"),
        (lambda: gym.make_vec("EvaMNIST-v0", 2, split="val"), {}, "held out"),
        (lambda: Deaf(made()), {}, "dropped the options"),
        (made, {"glimpses": 2}, "made already"),
        (made, {"validation": made(fovea=4)}, "differs from the training one in fovea"),
    ],
)
def test_an_environment_that_cannot_serve_is_refused_with_the_reason(envs, changes, message):
    with pytest.raises(ValueError, match=message):
        train(envs(), **changes)
    assert not Path("run").exists()


@pytest.fixture
def register():
    yield lambda entry: gym.register("Mine-v0", vector_entry_point=entry)
    del gym.registry["Mine-v0"]


def test_a_registered_id_has_its_namesakes_presets_and_splits(register, capsys):
    register(lambda num_envs, **k: PaidToGoRight(gym.make_vec("EvaMNIST-v0", num_envs, **k)))
    trained = eva_agents.train("ram", "Mine-v0", epochs=1, glimpses=2, run_dir="run")
    assert trained.agent.config == eva_agents.preset("ram", env="EvaMNIST-v0").config
    # Both get full batches of one size, since the size affects the scores' rounding.
    tested = evaluate(trained.agent, "EvaMNIST-v0", split="test", batch_size=10)
    paid = evaluate(trained.agent, "Mine-v0", batch_size=10)
    assert_same(vars(paid) | {"rewards": None}, vars(tested) | {"rewards": None})
    assert paid.rewards[:, 0].any() and not tested.rewards[:, 0].any()
    assert trained.result["test_accuracy"] == tested.accuracy
    main(["eval", "run", "--json"])
    assert json.loads(capsys.readouterr().out)["accuracy"] == tested.accuracy


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (lambda num_envs, **_: gym.make_vec("EvaMNIST-v0", num_envs), "ignored num_envs or split"),
        (lambda num_envs: gym.make_vec("EvaMNIST-v0", num_envs), "refused a keyword"),
    ],
)
def test_an_id_that_does_not_pass_its_keywords_on_is_refused(register, entry, message):
    register(entry)
    with pytest.raises(ValueError, match=message):
        train("Mine-v0")


@pytest.mark.parametrize("kind", ["eva", "a2c"])
def test_a_callback_sees_each_epoch_and_finishes_the_run(kind):
    seen = []
    callbacks = [lambda epoch, _: epoch < 2, lambda *both: seen.append(both)]
    result = preset_run(kind, epochs=4, callbacks=callbacks).result
    assert [(epoch, each["episodes"]) for epoch, each in seen] == [(1, 24), (2, 48)]
    logged = metrics("run")[2] | metrics("run")[3]
    assert seen[1][1] == pytest.approx(logged)
    assert (result["episodes"], result["stopped_after"]) == (48, 2)
    assert result["val_accuracy"] == logged["accuracy/val"]
    assert preset_run(kind, epochs=4, resume=True).result == result


def test_a_callbacks_exception_passes_through_after_the_checkpoint():
    with pytest.raises(ZeroDivisionError):
        train(made(), callbacks=[lambda epoch, _: 1 / 0])
    seen = []
    resumed = train(made(), resume=True, callbacks=[lambda epoch, _: seen.append(epoch)])
    assert seen == [2]
    assert resumed.result["checksum"] == train(made(), "whole").result["checksum"]


def test_only_the_last_validation_has_every_image_however_the_run_ends():
    recipe, held_out = replace(QUICK, epochs=3, val_images=1), noise(101, seed=1)
    for run, callbacks in (("whole", []), ("stopped", [lambda *_: False])):
        trained = tiny_run(run, recipe=recipe, validation=held_out, callbacks=callbacks)
        *early, last = (line["accuracy/val"] for line in metrics(run) if "accuracy/val" in line)
        assert {*early} <= {0, 1}
        assert 0 < last == evaluate(trained.agent, "EvaImages-v0", **held_out).accuracy
