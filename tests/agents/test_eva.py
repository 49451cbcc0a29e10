from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch

import eva_agents
from eva_agents.training.rollout import play_batch
from eva_gym import evaluate
from support import QUICK, TINY, UNSEEN, assert_same, tiny_eva, tiny_run


def test_a_step_follows_algorithm_1():
    agent, keywords = tiny_eva(replace(TINY, modulate=False, priority_side=0))
    envs = gym.make_vec("EvaImages-v0", 5, **keywords)
    state = play_batch(agent, envs, 4, "sampled").steps[1].state
    seen = {key: torch.tensor(value) for key, value in envs.reset(seed=1)[0].items()}
    step, sigma = agent.step(seen, state), state["next_sigma"]

    features, context = agent.encoder(seen)
    lower, _ = agent.lower(torch.cat([features, context], 1), (state["lower"], state["lower_cell"]))
    relayed, _ = agent.gate(torch.cat([lower, features], 1), sigma, state)
    upper, _ = agent.upper(relayed, (state["upper"], state["upper_cell"]))
    assert_same(step.logits, agent.classifier(upper))
    assert_same(step.fixation.mean, agent.locator.mean(lower).tanh())
    # This step's σ spreads the next fixation; this step's error sets the σ after it.
    assert_same(step.fixation.stddev, sigma[:, None].expand(5, 2))
    error = (step.logits.softmax(1) - state["probabilities"]).abs().sum(1) / 2
    torch.testing.assert_close(step.state["short_error"], (state["short_error"] + error) / 2)
    assert not step.state["next_sigma"].equal(sigma)


def test_the_papers_cnn_reads_the_fovea_alone_and_the_compact_one_both():
    for config, reads in ((replace(TINY, encoder="paper", channels=(9,) * 4), False), (TINY, True)):
        agent, keywords = tiny_eva(config)
        seen, _ = gym.make_vec("EvaImages-v0", 2, **keywords).reset(seed=0)
        seen = {key: torch.tensor(value) for key, value in seen.items()}
        before, after = agent.encoder(seen), agent.encoder(seen | {"periphery": seen["fovea"]})
        assert before[0].equal(after[0]) != reads
        assert not before[1].equal(after[1])


def test_the_presets_share_mechanisms_and_the_papers_has_its_size():
    spec = eva_agents.Spec.of(gym.make("EvaCIFAR10-v0", split="test"))
    assert (spec.glimpses, spec.retina.sides) == (12, [8, 16])
    sizes = {}
    for name in ("default", "long", "paper", "large"):
        config = eva_agents.preset("eva", name).config
        assert (config.cnn, config.variance_control, config.gate) == (True, True, True)
        assert config.error == "self"
        sizes[name] = sum(weight.numel() for weight in eva_agents.Eva(spec, config).parameters())
    assert sizes["paper"] == pytest.approx(2.97e6, rel=0.05)
    assert sizes["default"] < sizes["long"] < sizes["paper"] < sizes["large"]


@pytest.mark.parametrize("scales", [1, 3])
@pytest.mark.parametrize("off", ["cnn", "variance_control", "gate"])
def test_each_mechanism_switches_off_alone(off, scales):
    config = replace(TINY, **{off: False})
    agent = tiny_run(config=config, scales=scales, recipe=replace(QUICK, epochs=1)).agent
    traces = evaluate(agent, "EvaImages-v0", **UNSEEN, traces=True).traces
    present = {
        "cnn": any(isinstance(layer, torch.nn.Conv2d) for layer in agent.modules()),
        "variance_control": np.ptp(traces["sigma"]) > 0,
        "gate": "gate" in traces,
    }
    assert present == {name: name != off for name in present}


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize("error", ["self", "label"])
def test_changing_the_labels_changes_no_prediction_and_no_fixation(error, deterministic):
    agent, keywords = tiny_eva(replace(TINY, error=error))
    first, second = (
        evaluate(
            agent.train(),
            "EvaImages-v0",
            **keywords | {"labels": labels},
            reveal_label=True,
            deterministic=deterministic,
        )
        for labels in (keywords["labels"], (keywords["labels"] + 1) % 3)
    )
    assert_same((first.scores, first.fixations), (second.scores, second.fixations))


@pytest.mark.parametrize(("error", "leaks"), [("self", False), ("label", True)])
def test_only_the_label_error_lets_labels_reach_the_classifier_in_training(error, leaks):
    def logits(shift):
        agent, keywords = tiny_eva(replace(TINY, error=error))
        keywords["labels"] = (keywords["labels"] + shift) % 3
        envs = gym.make_vec("EvaImages-v0", 6, reveal_label=True, **keywords)
        envs.reset(seed=0)
        return play_batch(agent, envs, 4, "center").steps[-1].logits

    assert logits(0).equal(logits(1)) != leaks


@pytest.mark.parametrize(
    "changes",
    [{"sigma_min": 0}, {"lower": 0}, {"error": "oracle"}, {"channels": (4,)}, {"long_memory": 0.1}],
    ids=str,
)
def test_a_senseless_config_is_refused(changes):
    with pytest.raises(ValueError, match=next(iter(changes))):
        replace(TINY, **changes)


def test_the_skip_adds_the_auxiliary_logits_to_the_answer():
    steps = []
    for skip in (False, True):
        agent, _ = tiny_eva(replace(TINY, skip=skip))
        seen = agent.blank_observation(2)
        steps.append(agent.step(seen, agent.initial_state(seen)))
    plain, skipping = steps
    torch.testing.assert_close(skipping.logits, plain.logits + plain.state["auxiliary_logits"])
