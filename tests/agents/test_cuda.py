"""The GPU's path, against the processor's. Run with `pytest --cuda tests/agents/test_cuda.py`."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch

import eva_agents
from eva_agents.core.flops import flops_by_glimpse
from eva_gym import evaluate
from support import (
    CUE_SENSING,
    QUICK,
    UNSEEN,
    assert_same,
    noise,
    planted_cue,
    preset_run,
    tiny_run,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU, and --cuda")
KINDS = ["eva", "eva-label-error", "ram", "mram", "dram", "saccader", "resnet18", "mobilenetv3"]


def test_the_environment_sees_and_pays_as_with_numpy():
    keywords = noise() | {"glimpses": 3, "scales": 3, "augment": True, "overview": 4}
    arrays, tensors = (
        gym.make_vec("EvaImages-v0", 4, device=d, **keywords) for d in (None, "cuda")
    )
    assert_same(tensors.reset(seed=0), arrays.reset(seed=0), 1e-6)
    for actions in np.random.default_rng(0).uniform(-1.5, 1.5, (9, 4, 5)).astype(np.float32):
        result = tensors.step(torch.tensor(actions, device="cuda"))
        assert all(x.is_cuda for x in [*result[0].values(), *result[1:4]])
        assert_same(result[:4], arrays.step(actions)[:4], 1e-6)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("kind", [*KINDS, "vit", "detector"])
def test_a_run_from_the_gpu_answers_alike_on_the_processor(monkeypatch, kind, precision):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    trained = preset_run(kind, device="cuda", precision=precision).agent
    loaded = eva_agents.load("run")
    assert (trained.device.type, loaded.device.type) == ("cuda", "cpu")
    assert flops_by_glimpse(trained) == flops_by_glimpse(loaded)
    there, here = (evaluate(agent, "EvaImages-v0", **UNSEEN) for agent in (trained, loaded))
    assert_same(there.scores, here.scores, 1e-3)


def test_eva_learns_to_follow_a_planted_cue():
    config, recipe = eva_agents.preset("eva", "compact", env="EvaDigits-v0")
    recipe = replace(recipe, epochs=8, batch_size=64, augment=False, validate_every=8)
    how = {"config": config, "recipe": recipe, "validation": planted_cue(400, 1), **CUE_SENSING}
    run = tiny_run(device="cuda", precision="auto", **how, **planted_cue(2560, 0))
    assert run.result["val_accuracy"] > 0.9


@pytest.mark.parametrize(("first", "second"), [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_resumes_on_either_device(monkeypatch, first, second):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    recipe = replace(QUICK, fixations="grid")  # the devices draw different random numbers
    with pytest.raises(KeyboardInterrupt):
        tiny_run(recipe=recipe, device=first, callbacks=[interrupt])
    resumed = tiny_run(recipe=recipe, device=second, resume=True).agent
    unbroken = tiny_run("unbroken", recipe=recipe, device="cpu").agent
    assert_same(resumed.state_dict(), unbroken.state_dict(), 2e-3)
