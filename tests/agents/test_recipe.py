import pytest

from eva_agents import Recipe, Stage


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
