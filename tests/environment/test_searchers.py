"""The reference searchers, and the results of a search."""

import gymnasium as gym
import numpy as np
import pytest

from eva_gym import IdealSearcher, RandomSearcher, evaluate, search_results

ID = "EvaSearch-v0"


def results_of(policy, **keywords):
    envs = gym.make_vec(ID, 500, split="test", **keywords)
    return search_results(evaluate(policy, envs), envs.unwrapped.task.source)


def test_the_ideal_searcher_reaches_the_known_optimum_from_observations_alone():
    rows = results_of(IdealSearcher())
    assert [row["ideal_saccades"] for row in rows] == [1, 1, 1, 1.5, 2.5, 4.5, 2.5, 4.5, 8.5]
    for row in rows:
        assert (row["found"], row["trials"]) == (1, 1000)
        assert row["saccades"] == pytest.approx(row["ideal_saccades"], rel=0.05)
        assert row["random_saccades"] > 1.15 * row["ideal_saccades"]


def test_it_says_that_the_target_is_absent_after_seeing_each_candidate_once():
    rows = results_of(IdealSearcher(absent=True), absent=0.5)
    assert {row["found"] for row in rows} == {1}
    absent = [(row["saccades"], row["ideal_saccades"]) for row in rows if row["target"] == "absent"]
    assert absent == [(count, count) for count in (0, 0, 0, 2, 4, 8, 4, 8, 16)]


def test_the_random_searcher_meets_the_target_at_the_rate_of_chance():
    (row,) = results_of(RandomSearcher(), items=16, condition="feature")
    assert row["found"] == pytest.approx(1 - (15 / 16) ** 16, abs=0.02)
    assert row["saccades"] == pytest.approx(np.sum((15 / 16) ** np.arange(16)), rel=0.02)


def test_giving_up_does_not_count_as_quick():
    class GivesUp:
        def predict(self, observation, state, episode_start, deterministic):
            return np.ones((len(observation["time"]), 3)), None

    assert {(row["found"], row["saccades"]) for row in results_of(GivesUp())} == {(0, 16)}


def test_a_searcher_plays_the_single_environment():
    env, searcher, state, ended = gym.make(ID, split="val"), IdealSearcher(), None, False
    seen, _ = env.reset(seed=0)
    while not ended:
        action, state = searcher.predict(seen, state)
        seen, paid, ended, *_ = env.step(action)
    assert paid == 1
