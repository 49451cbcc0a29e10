import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import eva_agents
from eva_agents import Recipe, Stage
from eva_agents.api.start import preset_start
from eva_agents.core import hardware
from eva_agents.training.rollout import play_batch
from eva_gym import evaluate
from support import (
    CUE_SENSING,
    QUICK,
    ROOT,
    TINY,
    assert_same,
    metrics,
    noise,
    planted_cue,
    tiny_eva,
    tiny_run,
)


@pytest.mark.parametrize(
    ("signal", "priority_side", "fixations"),
    [
        ("reward", 0, "learned"),
        ("gain", 0, "learned"),
        ("gain", 9, "learned"),
        ("gain", 0, "random"),
    ],
)
def test_only_a_learned_policy_follows_a_planted_cue(signal, priority_side, fixations):
    accuracy = tiny_run(
        config=replace(TINY, cnn=False, priority_side=priority_side, sigma_min=0.2, sigma_max=0.4),
        recipe=Recipe(
            epochs=12,
            batch_size=64,
            signal=signal,
            fixations=fixations,
            augment=False,
            validate_every=12,
        ),
        validation=planted_cue(500, seed=1),
        **planted_cue(2560, seed=0),
        **CUE_SENSING,
    ).result["val_accuracy"]
    assert accuracy > 0.9 if fixations == "learned" else accuracy < 0.6


def test_the_same_seed_gives_the_same_run_whatever_the_global_state():
    first = tiny_run("first", seed=1)
    torch.rand(3)
    before = torch.get_rng_state()
    again, other = tiny_run("again", seed=1), tiny_run("other", seed=2)
    assert_same(again.agent.state_dict(), first.agent.state_dict())
    assert not other.agent.classifier.weight.equal(first.agent.classifier.weight)
    assert torch.get_rng_state().equal(before)


def test_stages_set_the_episodes_and_each_epoch_is_one_pass():
    calls = []

    class Spy(eva_agents.Eva):
        def step(self, observation, state):
            if self.training:
                calls.append(observation)
            return super().step(observation, state)

    stages = (Stage(glimpses=2, fixations="random"), Stage(epochs=1))
    recipe = replace(QUICK, augment=False, stages=stages, fixations="center")
    tiny_run(agent=Spy, recipe=recipe, start="center")
    times = [round(call["time"][0].item(), 2) for call in calls]
    assert times == [0.5, 1] * 3 + [0.33, 0.67, 1] * 3
    assert [bool(call["location"].any()) for call in calls] == [False, True] * 3 + [False] * 9
    for firsts in (calls[:6:2], calls[6::3]):
        assert len(torch.cat([call["fovea"] for call in firsts]).unique(dim=0)) == 24
    assert not any("label" in call for call in calls)


@pytest.mark.parametrize(("kind", "share"), [("eva", "25%"), ("saccader", "50%")])
def test_the_bar_counts_short_episodes_as_cheap_unless_they_read_all_pixels(kind, share, capsys):
    recipe = replace(QUICK, epochs=2, stages=(Stage(glimpses=1), Stage(epochs=1)))
    config = eva_agents.preset(kind)[0]
    tiny_run(agent=kind, config=config, recipe=recipe, progress=True)
    assert f"epoch 2/2  {share}" in capsys.readouterr().err


def test_tensorboard_has_what_the_docs_promise():
    trained = tiny_run(config=replace(TINY, error="label"))
    events = EventAccumulator("run").Reload()
    losses = "total cross_entropy auxiliary reinforce baseline gate_cost gate_l1 gate_entropy"
    assert set(events.Tags()["scalars"]) == {
        *("accuracy/train", "accuracy/val", "reward/train"),
        *(f"loss/{name}" for name in losses.split()),
        *(f"agent/{name}" for name in ("sigma", "gate", "gate_top_down", "gate_bottom_up")),
        *(f"accuracy_by_glimpse/0{glimpse}" for glimpse in (1, 2, 3)),
        *(f"cost/{name}" for name in ("images_per_second", "seconds", "tflop")),
    }
    assert [image.step for image in events.Images("scanpaths/val")] == [24, 48]
    assert b"recipe.epochs" in b"".join(events.PluginTagToContent("hparams").values())
    expected = evaluate(trained.agent, "EvaImages-v0", **noise(seed=1)).accuracy
    assert events.Scalars("accuracy/val")[-1].value == pytest.approx(expected)
    assert metrics("run")[-1]["accuracy/val"] == trained.result["val_accuracy"] == expected


@pytest.mark.parametrize("priority_side", [0, 9])
def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_checkpoint(priority_side):
    class Diverges(eva_agents.Eva):
        batches, good = 0, None

        def initial_state(self, observation):
            self.batches += self.training
            if self.batches == 4:
                Diverges.good = {name: value.clone() for name, value in self.state_dict().items()}
            state = super().initial_state(observation)
            return state | {"lower": state["lower"] * torch.nan} if self.batches == 5 else state

    with pytest.raises(FloatingPointError, match="loss is no longer finite in epoch 2"):
        tiny_run(agent=Diverges, config=replace(TINY, priority_side=priority_side))
    assert_same(eva_agents.load("run", Diverges).state_dict(), Diverges.good)


def test_an_instance_is_trained_in_place_with_its_own_sensing():
    agent, _ = tiny_eva(glimpses=2)
    before = agent.classifier.weight.clone()
    eva_agents.train(agent, "EvaImages-v0", recipe=QUICK, progress=False, **noise())
    assert not agent.classifier.weight.equal(before)
    assert eva_agents.load("runs/eva-EvaImages-v0-seed0").sensing["glimpses"] == 2


def test_bfloat16_trains_close_to_float32():
    for precision in ("bfloat16", "float32"):
        tiny_run(precision, precision=precision)
    half, full = (metrics(name)[0]["loss/cross_entropy"] for name in ("bfloat16", "float32"))
    assert half != full
    assert half == pytest.approx(full, rel=0.05)


@pytest.mark.parametrize(("native", "expected"), [(True, "bfloat16"), (False, "float32")])
def test_precision_follows_the_processor(monkeypatch, native, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert hardware.choose_precision("auto", torch.device("cpu")) == expected


@pytest.mark.parametrize("fixations", ["sampled", "greedy", "grid", "random"])
def test_an_episode_and_its_gradient_read_nothing_back_from_the_device(monkeypatch, fixations):
    # Meta tensors have no values. The environment's one check, at the last step, is let through.
    monkeypatch.setattr(
        "eva_gym.envs.episode.Episode._checked", lambda self, actions, last: actions
    )
    agent, keywords = tiny_eva()
    envs = gym.make_vec("EvaImages-v0", 4, device="meta", augment=True, **keywords)
    episodes = play_batch(agent.to("meta"), envs, 4, fixations)
    sum(agent.loss_terms(episodes, Recipe()).values()).backward()
    assert agent.classifier.weight.grad.is_meta


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"device": "cuda:99"}, "Try 'cpu'"),
        ({"augment": True}, "Recipe.augment"),
        ({"split": "test"}, "held out"),
        ({"preset": "tiny"}, "'paper'"),
        ({"agent": "eve"}, "Unknown agent"),
        ({"validation": {"images": noise(24)["images"]}}, "own labels"),
    ],
)
def test_a_refused_run_leaves_no_folder(changes, message):
    with pytest.raises(ValueError, match=message):
        tiny_run(**changes)
    assert not Path("run").exists()


WORKER = """
import json, os, sys, weakref
from dataclasses import replace
sys.path.insert(0, {tests!r})
import eva_agents, pytest, support, torch
from eva_agents.training.distributed import process_group
from safetensors.torch import save_file

class Spy(eva_agents.Eva):
    def initial_state(self, observation):
        if self.training:
            if len(seen) == stop_at:
                raise KeyboardInterrupt
            seen.extend(observation["fovea"].sum(dim=(1, 2, 3)).tolist())
        return super().initial_state(observation)

with process_group(torch.device("cpu")):
    world = weakref.ref(torch.distributed.group.WORLD)
    for fixations in ("learned", "grid"):
        recipe = replace(support.QUICK, augment=False, fixations=fixations)
        settings = {{"agent": Spy, "recipe": recipe, "start": "center"}}
        seen, stop_at = [], 16  # in the second epoch
        with pytest.raises(KeyboardInterrupt):
            support.tiny_run(fixations + "-cut", **settings)
        seen, stop_at = [], None
        support.tiny_run(fixations + "-cut", resume=True, **settings)
        assert len(seen) == 12
        seen = []
        agent = support.tiny_run(fixations, **settings).agent
        weights = {{name: value.contiguous() for name, value in agent.state_dict().items()}}
        save_file(weights, fixations + os.environ["RANK"], {{"seen": json.dumps(seen)}})
assert world() is None, "The threads of a group that lives on can abort the process as it exits."
"""


def torchrun():
    Path("worker.py").write_text(WORKER.format(tests=str(ROOT / "tests")))
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*launcher, *loopback, "worker.py"], check=True, timeout=200)


def test_two_processes_have_disjoint_shards_equal_weights_one_writer_and_resume():
    from safetensors import safe_open
    from safetensors.torch import load_file

    torchrun()
    for run in ("learned", "grid"):
        first, second = (json.loads(safe_open(run + n, "pt").metadata()["seen"]) for n in "01")
        assert len(first) == len(second) == len({*first[:12], *second[:12]}) == 24
        assert_same(load_file(f"{run}0"), load_file(f"{run}1"))
        assert len(list(Path(run).glob("events*"))) == 1
        assert [line["episodes"] for line in metrics(run)] == [24, 24, 48, 48]
        assert_same(*(eva_agents.load(r, eva_agents.Eva).state_dict() for r in (f"{run}-cut", run)))
    # On the grid nothing is sampled, so one process must learn the same.
    recipe = replace(QUICK, augment=False, fixations="grid")
    alone = tiny_run("alone", recipe=recipe, start="center").agent
    torch.testing.assert_close(load_file("grid0"), alone.state_dict(), atol=1e-3, rtol=0)


def test_bfloat16_does_not_reach_the_environment():
    data, errors = noise(8, 30, 30), []

    class Watching(gym.vector.VectorWrapper):
        def reset(self, *, seed=None, options=None):
            seen, info = self.env.reset(seed=seed, options=options)
            true = np.array(self.unwrapped.core.episode.images).mean(axis=(1, 2, 3))
            errors.append(np.abs(255 * seen["overview"].mean(dim=(1, 2, 3)).numpy() - true).max())
            return seen, info

    envs = Watching(gym.make_vec("EvaImages-v0", 8, overview=16, glimpses=2, device="cpu", **data))
    eva_agents.train("dram", envs, epochs=1, precision="bfloat16", progress=False)
    assert len(errors) > 1 and max(errors) < 0.01


def test_a_made_environment_gets_the_presets_of_its_own_id():
    for name in ("EvaMNIST-v0", "EvaMNISTEasy-v0", "EvaApMNIST-v0"):
        made = gym.make_vec(name, 2)
        assert (
            preset_start("ppo", None, made, {}).recipe == eva_agents.preset("ppo", env=name).recipe
        )
