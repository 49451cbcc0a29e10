from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch

import eva_agents
from eva_agents import Recipe, Spec
from eva_agents.core.losses import loss_terms
from eva_agents.core.registry import BUILT_IN, class_of
from eva_agents.eva.presets import ABLATIONS
from eva_agents.parts.cells import Cells, cell_of
from eva_agents.training.learner import Learner
from eva_agents.training.rollout import play_batch
from eva_gym import evaluate
from support import (
    CUE_SENSING,
    ENV_IDS,
    ROOT,
    UNSEEN,
    assert_same,
    noise,
    planted_cue,
    preset_run,
    tiny_run,
)

RIVALS = ["ram", "mram", "dram", "saccader", "resnet18", "mobilenetv3", "vit"]


def built(kind, preset="default", device=None, **keywords):
    keywords = noise(height=32, width=32, classes=10) | class_of(kind).default_sensing | keywords
    envs = gym.make_vec("EvaImages-v0", 4, device=device, **keywords)
    return class_of(kind)(Spec.of(envs), eva_agents.preset(kind, preset).config), envs


def trained_parts(agent, loss):
    agent.zero_grad()
    loss.backward(retain_graph=True)
    weights = agent.named_parameters()
    return {name.split(".")[0] for name, w in weights if w.grad is not None and w.grad.any()}


@pytest.mark.parametrize(
    ("kind", "scales", "millions", "within"),
    [
        ("ram", 1, 0.65, 0.005),
        ("ram", 2, 0.68, 0.005),
        ("mram", 1, 1.18, 0.005),
        ("mram", 2, 1.21, 0.006),
        ("dram", 2, 2.25, 0.05),
        ("saccader", 2, 12.49, 0.05),
        ("resnet18", 2, 11.18, 0.005),
        ("mobilenetv3", 2, 4.21, 0.005),
        ("vit", 2, 4.37, 0.11),
    ],
)
def test_paper_presets_have_the_published_sizes(kind, scales, millions, within):
    with torch.device("meta" if kind != "dram" else "cpu"):
        agent, _ = built(kind, "paper", scales=scales)
    assert sum(w.numel() for w in agent.parameters()) / 1e6 == pytest.approx(millions, abs=within)


@pytest.mark.parametrize("kind", RIVALS)
def test_it_trains_loads_back_and_has_a_launcher(kind):
    trained = preset_run(kind, scales=1)
    agents = (trained.agent, eva_agents.load("run"))
    assert_same(*(vars(evaluate(a, "EvaImages-v0", traces=True, **UNSEEN)) for a in agents))
    assert f'["train", "{kind}"' in (ROOT / f"train/{kind}.py").read_text()


@pytest.mark.parametrize("kind", ["ram", "mram", "dram", "saccader"])
def test_it_learns_to_follow_a_planted_cue(kind):
    config, recipe = eva_agents.preset(kind, env="EvaDigits-v0")
    if kind == "saccader":  # 3 × 3 cells, none of which sees the whole image
        config = replace(config, channels=(8, 20, 20, 32))
    recipe = replace(recipe, epochs=5, batch_size=64, augment=False, validate_every=5)
    recipe = replace(recipe, muon_lr=0.01)
    data = {"validation": planted_cue(300, seed=1), **planted_cue(2560, seed=0), **CUE_SENSING}
    assert tiny_run(agent=kind, config=config, recipe=recipe, **data).result["val_accuracy"] > 0.85


@pytest.mark.parametrize(
    ("kind", "preset", "classifies", "moves"),
    [
        ("ram", "paper", {"what", "where", "lower", "classifier"}, {"locator"}),
        ("mram", "paper", {"what", "where", "lower", "upper", "classifier"}, {"locator"}),
        (
            "dram",
            "default",
            {"encoder", "lower", "classifier"},
            {"context", "encoder", "lower", "upper", "locator"},
        ),
        ("saccader", "default", {"cnn"}, {"attention"}),
    ],
)
def test_each_loss_reaches_the_published_parts(kind, preset, classifies, moves):
    agent, envs = built(kind, preset, glimpses=3)
    terms = loss_terms(play_batch(agent, envs, 3, "sampled"), Recipe())
    assert trained_parts(agent, terms["cross_entropy"]) == classifies
    assert trained_parts(agent, terms["reinforce"]) == moves


@pytest.mark.parametrize("kind", ["ram", "dram", "saccader", "vit"])
def test_an_episode_reads_nothing_back_from_the_device(monkeypatch, kind):
    monkeypatch.setattr(
        "eva_gym.envs.episode.Episode._checked", lambda self, actions, last: actions
    )
    agent, envs = built(kind, device="meta", glimpses=2)
    sum(loss_terms(play_batch(agent.to("meta"), envs, 2, "sampled"), Recipe()).values()).backward()
    parts = {name.split(".")[0] for name, w in agent.named_parameters() if w.grad is not None}
    assert parts >= ({"cnn", "attention"} if kind == "saccader" else {"classifier"})


def test_saccaders_phases_train_the_cnn_and_then_the_attention_alone():
    agent, envs = built("saccader", glimpses=3)
    for phase, parts in (("cnn", {"cnn"}), ("order", {"attention"})):
        agent.phase, before = phase, agent.cnn.maps[1].running_mean.clone()
        loss = sum(agent.loss_terms(play_batch(agent, envs, 3, "greedy"), Recipe()).values())
        assert trained_parts(agent, loss) == parts
        assert agent.cnn.maps[1].running_mean.equal(before) == (phase == "order")


def test_saccader_goes_through_its_phases_in_a_single_epoch(monkeypatch):
    phases, update = [], Learner.update

    def watched(learner, *arguments):
        phases.append(learner.agent.phase)
        return update(learner, *arguments)

    monkeypatch.setattr(Learner, "update", watched)
    preset_run("saccader", epochs=1)
    assert list(dict.fromkeys(phases)) == ["cnn", "order", None]


def test_saccader_never_returns_and_answers_with_the_mean_of_the_visited_cells():
    agent, envs = built("saccader")
    steps = play_batch(agent, envs, 12, "sampled").steps
    visits, scores = steps[-1].state["visits"], steps[-1].state["scores"]
    assert (visits.shape, visits.max()) == ((4, 64), 1)
    torch.testing.assert_close(steps[-1].logits, scores[visits > 0].view(4, 12, 10).mean(dim=1))


def test_cells_are_a_categorical_distribution_over_their_centres():
    cells = Cells(torch.tensor([[0.1, 0.6, 0.3, 0]]).log())
    assert cells.mode.tolist() == [[0.5, -0.5]]
    assert cells.log_prob(torch.tensor([[-0.5, 0.5]])).exp() == pytest.approx(0.3)
    torch.manual_seed(0)
    counts = cell_of(cells.sample((5000,))[:, 0], 4)[:, 0].bincount()
    np.testing.assert_allclose(counts / 5000, [0.1, 0.6, 0.3], atol=0.03)


def test_each_ablation_differs_and_every_task_has_every_preset():
    switches = [
        (config.cnn, config.gate, config.variance_control, config.error)
        for config, _ in (eva_agents.preset(kind, "paper") for kind in ["eva", *ABLATIONS])
    ]
    assert len(set(switches)) == 8
    assert all(
        eva_agents.preset(kind, env=env).recipe.epochs for kind in BUILT_IN for env in ENV_IDS
    )


@pytest.mark.parametrize("kind", ["ram", "mram", "dram"])
def test_it_scatters_by_its_sigma_and_remembers_its_glimpses(kind):
    agent, envs = built(kind, "narrow")
    episodes = play_batch(agent, envs, 2, "sampled")
    first, second = episodes.steps
    assert second.fixation.stddev.unique().tolist() == [0.375]
    for name in {"lower", "lower_cell"} | ({"upper", "upper_cell"} if kind == "mram" else set()):
        forgetful = first.state | {name: torch.zeros_like(first.state[name])}
        assert not agent.step(episodes.observations[1], forgetful).logits.allclose(second.logits)


def test_saccader_is_taught_to_visit_the_most_telling_cell_first():
    agent, envs = built("saccader", glimpses=2)
    agent.phase = "order"
    episodes = play_batch(agent, envs, 2, "greedy")
    first = episodes.steps[0]
    first.fixation.logits.retain_grad()
    agent.loss_terms(episodes, Recipe())["order"].backward()
    for scores, visits, gradient in zip(
        first.state["scores"], first.state["visits"], first.fixation.logits.grad, strict=True
    ):
        telling = scores[:, scores.mean(dim=0).argmax()].masked_fill(visits > 0, -torch.inf)
        assert gradient.argmin() == telling.argmax()


@pytest.mark.parametrize("kind", ["eva", *RIVALS])
def test_the_narrow_preset_is_a_small_part_of_the_published_network(kind):
    narrow, paper = (
        sum(weight.numel() for weight in built(kind, preset)[0].parameters())
        for preset in ("narrow", "paper")
    )
    share = {"mobilenetv3": 0.36, "ram": 0.15, "mram": 0.11}.get(kind, 1 / 16)
    assert narrow / paper == pytest.approx(share, abs=0.02)
