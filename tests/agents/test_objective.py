import math
from dataclasses import replace

import gymnasium as gym
import pytest
import torch
from torch.distributions import Normal

from eva_agents import Episodes, Recipe, Step
from eva_agents.core.losses import loss_terms, returns
from eva_agents.parts.priority import GaussianMixture
from eva_agents.training.rollout import play_batch
from support import TINY, tiny_eva

PAPER = Recipe(step_weights="equal", signal="reward", label_smoothing=0, policy_weight=1)


def worked_example():
    """One image of class 0, believed at 1/2, 1/4 and 4/5, and rewarded."""
    steps = [
        Step(
            torch.tensor([[p, 1 - p]]).log(),
            None,
            torch.tensor([b]),
            {},
            None,
            {"own": torch.tensor(b)},
        )
        for p, b in [(0.5, 0.25), (0.25, 0.5), (0.8, 0.75)]
    ]
    log_probs, rewards = torch.tensor([[-1.0], [-3.0]]), torch.tensor([[0.0], [0.0], [1.0]])
    return Episodes([], steps, None, log_probs, rewards, rewards > -1, torch.tensor([0]))


def test_the_loss_follows_equations_16_to_18():
    terms = {name: term.item() for name, term in loss_terms(worked_example(), PAPER).items()}
    assert terms == pytest.approx(
        {
            "cross_entropy": math.log(2 * 4 * 1.25),
            "reinforce": 0.75 * 1 + 0.5 * 3,
            "baseline": (0.75**2 + 0.5**2) / 2,
            "own": 0.5,
        }
    )


@pytest.mark.parametrize(
    ("weights", "expected"),
    [("last", math.log(1.25)), ("rising", math.log(2 * 4**2 * 1.25**3) / 6)],
)
def test_step_weights(weights, expected):
    terms = loss_terms(worked_example(), replace(PAPER, step_weights=weights))
    assert terms["cross_entropy"].item() == pytest.approx(expected)


def test_a_fixation_is_credited_with_the_reward_and_the_discounted_gains_after_it():
    episodes = worked_example()
    logits = torch.stack([step.logits for step in episodes.steps])
    last = math.log(0.8 / 0.25)
    credited = returns(logits, episodes, Recipe(gamma=0.5, reward_weight=1))[:, 0].tolist()
    assert credited == pytest.approx([1 + math.log(0.25 / 0.5) + 0.5 * last, 1 + last])


def test_a_fixation_is_credited_with_every_reward_from_its_step_on():
    episodes = replace(worked_example(), rewards=torch.tensor([[0.5], [-2.0], [1.0]]))
    logits = torch.stack([step.logits for step in episodes.steps])
    assert returns(logits, episodes, PAPER)[:, 0].tolist() == [-0.5, -1]
    last = math.log(0.8 / 0.25)
    credited = returns(logits, episodes, Recipe(gamma=0.5, reward_weight=1))[:, 0].tolist()
    assert credited == pytest.approx([math.log(0.25 / 0.5) + 0.5 * last - 0.5, last - 1])


@pytest.mark.parametrize("baseline", ["learned", "batch"])
@pytest.mark.parametrize("signal", ["reward", "gain"])
@pytest.mark.parametrize("weights", ["rising", "equal", "last"])
def test_steps_after_an_episodes_end_count_for_nothing(weights, signal, baseline):
    recipe = Recipe(step_weights=weights, signal=signal, baseline=baseline)
    whole, rewards = worked_example(), torch.tensor([[0.0], [1.0], [0.0]])
    whole = replace(whole, steps=[replace(step, losses={}) for step in whole.steps])
    ended = replace(whole, rewards=rewards, active=torch.tensor([[True], [True], [False]]))
    short = Episodes(
        [], whole.steps[:2], None, whole.log_probs[:1], rewards[:2], whole.active[:2], whole.labels
    )
    torch.testing.assert_close(loss_terms(ended, recipe), loss_terms(short, recipe))


def agent_and_envs(priority_side):
    agent, keywords = tiny_eva(replace(TINY, priority_side=priority_side))
    envs = gym.make_vec("EvaImages-v0", 6, **keywords)
    envs.reset(seed=0)
    return agent, envs


def test_the_locator_gets_the_score_function_gradient(monkeypatch):
    agent, envs = agent_and_envs(priority_side=0)
    # Some samples lie outside the image, and their own density counts, not that of the edge.
    samples = torch.linspace(-1.5, 1.5, 36).view(3, 6, 2)
    remaining = iter(samples)
    monkeypatch.setattr(Normal, "rsample", lambda self: next(remaining))
    episodes = play_batch(agent, envs, 4, "sampled")
    assert len(episodes.log_probs) == 3
    loss = sum(loss_terms(episodes, PAPER).values())
    for step, sample in zip(episodes.steps, samples, strict=False):
        policy, advantage = step.fixation, (episodes.rewards[-1] - step.baseline)[:, None]
        (gradient,) = torch.autograd.grad(loss, policy.mean, retain_graph=True)
        torch.testing.assert_close(
            gradient, -advantage * (sample - policy.mean) / policy.variance / 6
        )


def test_the_entropy_of_each_chosen_fixation_is_rewarded():
    episodes = worked_example()
    even = GaussianMixture(torch.zeros(1, 4), torch.zeros(4, 2), torch.ones(1))
    episodes = replace(episodes, steps=[replace(step, fixation=even) for step in episodes.steps])
    terms = loss_terms(episodes, Recipe(policy_weight=0.5, ent_coef=0.1))
    assert terms["entropy"].item() == pytest.approx(-0.5 * 0.1 * 2 * math.log(4))


@pytest.mark.parametrize("priority_side", [0, 9])
def test_only_reinforce_trains_the_locator_and_only_its_own_loss_the_baseline(priority_side):
    agent, envs = agent_and_envs(priority_side)
    reached = {}
    for name, term in agent.loss_terms(play_batch(agent, envs, 4, "sampled"), Recipe()).items():
        agent.zero_grad()
        term.backward(retain_graph=True)
        moved = [n for n, w in agent.named_parameters() if w.grad is not None and w.grad.any()]
        reached[name] = {weight.split(".")[0] for weight in moved}
    assert [name for name, parts in reached.items() if "locator" in parts] == ["reinforce"]
    assert [name for name, parts in reached.items() if "baseline" in parts] == ["baseline"]
    assert reached["baseline"] == {"baseline"}
    assert reached["cross_entropy"] == {"encoder", "lower", "gate", "upper", "classifier"}


@pytest.mark.parametrize(("cost", "stops"), [(0.3, [True, False]), (1.2, [True, True])])
def test_the_head_is_taught_to_stop_where_going_on_is_not_worth_its_cost(cost, stops):
    """Its answers are right, wrong and right. It has stopped nowhere so far."""
    episodes, heads = worked_example(), torch.full((3, 1), -1.0, requires_grad=True)
    steps = [replace(step, stop=head) for step, head in zip(episodes.steps, heads, strict=True)]
    right = torch.tensor([[True], [False], [True]])
    loss_terms(replace(episodes, steps=steps, glimpse_cost=cost, right=right), PAPER)[
        "stop"
    ].backward()
    assert (heads.grad[:2, 0] < 0).tolist() == stops
