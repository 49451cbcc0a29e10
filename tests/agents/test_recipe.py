from dataclasses import replace

import pytest
import torch

from eva_agents import Recipe, Stage
from eva_agents.core.controls import spread_fixations
from support import QUICK, noise, tiny_eva, tiny_run


@pytest.mark.parametrize(
    ("epochs", "fixations", "glimpses"),
    [
        (6, "random", "112222223333"),
        (3, "random", "113333"),
        (3, "sampled", "112333"),
        (2, "sampled", "1233"),
    ],
)
def test_the_open_stage_takes_the_rest_and_then_all_shrink(epochs, fixations, glimpses):
    recipe = Recipe(epochs=epochs, stages=(Stage(1, 1), Stage(None, 2, fixations), Stage(2, 3)))
    stages = [recipe.stage_of(update, epoch_length=2) for update in range(2 * epochs)]
    assert "".join(str(stage.glimpses) for stage in stages) == glimpses


def test_the_rate_rises_holds_and_falls():
    recipe = Recipe(warmup_steps=2, decay_share=0.5)
    assert [recipe.rate_factor(step, 8) for step in range(8)] == [0.5, 1, 1, 1, 1, 0.75, 0.5, 0.25]


@pytest.mark.parametrize(
    "changes",
    [{"epochs": 0}, {"lr": float("nan")}, {"gamma": 2}, {"fixations": "centre"}],
    ids=str,
)
def test_a_senseless_recipe_is_refused(changes):
    with pytest.raises(ValueError, match=next(iter(changes))):
        Recipe(**changes)


def test_a_stage_may_end_inside_an_epoch():
    recipe = Recipe(epochs=2, stages=(Stage(None, 1), Stage(0.5, 2)))
    assert [recipe.stage_of(update, 4).glimpses for update in range(8)] == [1] * 6 + [2] * 2


def test_spread_fixations_are_a_grid_through_the_first_that_stays_in_reach():
    first = torch.tensor([[0.6, -0.1]])
    path = torch.cat(spread_fixations(first, 4, reach=(0.8, 0.4)))
    torch.testing.assert_close(path, torch.tensor([[-0.2, -0.1], [0.6, 0.3], [-0.2, 0.3]]))


def test_frozen_parameters_rest_for_their_stage_alone():
    def changed(*stages):
        agent, _ = tiny_eva(glimpses=3, **noise(24))
        before = {name: weight.clone() for name, weight in agent.named_parameters()}
        tiny_run(f"run{len(stages)}", agent, config=None, recipe=replace(QUICK, stages=stages))
        return {k.split(".")[0] for k, v in agent.named_parameters() if not v.equal(before[k])}

    resting = Stage(frozen=("encoder.*", "upper.*"))
    assert changed(resting, Stage(1)) - changed(resting) == {"encoder", "upper"}
