import pytest

from eva_agents import Recipe, Stage


@pytest.mark.parametrize(
    ("epochs", "glimpses"), [(6, [1, 2, 2, 2, 3, 3]), (3, [1, 3, 3]), (2, [1, 3]), (1, [1])]
)
def test_the_open_stage_takes_the_rest_and_the_last_give_way(epochs, glimpses):
    recipe = Recipe(epochs=epochs, stages=(Stage(1, 1), Stage(None, 2), Stage(2, 3)))
    assert [recipe.stage_of(epoch).glimpses for epoch in range(epochs)] == glimpses


def test_the_rate_rises_holds_and_falls():
    recipe = Recipe(warmup_steps=2, decay_share=0.5)
    assert [recipe.rate_factor(step, 8) for step in range(8)] == [0.5, 1, 1, 1, 1, 0.75, 0.5, 0.25]


@pytest.mark.parametrize(
    "changes",
    [{"epochs": 0}, {"adam_rate": float("nan")}, {"discount": 2}, {"fixations": "centre"}],
    ids=str,
)
def test_a_senseless_recipe_is_refused(changes):
    with pytest.raises(ValueError, match=next(iter(changes))):
        Recipe(**changes)
