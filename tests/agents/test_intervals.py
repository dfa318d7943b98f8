"""How often the 95% intervals hold the true score, by simulation."""

import numpy as np
import pytest

import stl_gym
from stl_gym.agents.evaluation import mean_interval, share_interval

TRIALS = 600


def coverage(interval, samples, truth):
    low, high = np.array([interval(sample) for sample in samples]).T
    return np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize(("specs", "starts"), [(1, 3), (1, 30), (10, 2), (100, 3), (100, 1)])
@pytest.mark.parametrize("tail", ["normal", "exponential"])
def test_the_mean_is_covered(specs, starts, tail):
    generator = np.random.default_rng(0)
    means = generator.normal(0, 0.3 if starts == 1 else 5, (specs, 1))
    noise = (getattr(generator, tail)(1, size=(TRIALS, specs, starts)) - 1) * generator.uniform(0.5, 2, (specs, 1))
    assert 0.92 < coverage(mean_interval, means + noise, means.mean()) < 0.99


@pytest.mark.parametrize("starts", [1, 2, 3, 30])
@pytest.mark.parametrize("chances", [[0.5] * 40, [0.97] * 100, [0, 1, 1, 1, 0.9] * 20, [0.999] * 50, [0.2]])
def test_the_share_is_covered(chances, starts):
    samples = np.random.default_rng(0).random((TRIALS, len(chances), starts)) < np.array(chances)[:, None]
    assert coverage(share_interval, samples, np.mean(chances)) > 0.92


def test_a_share_has_about_the_binomial_interval_where_that_applies():
    assert share_interval(np.ones((100, 3), bool)) == pytest.approx((0.987, 1), abs=1e-3)
    assert share_interval(np.zeros((300, 1), bool)) == pytest.approx((0, 0.013), abs=1e-3)
    assert share_interval(np.arange(300)[None] < 270) == pytest.approx((0.861, 0.929), abs=2e-3)


def test_one_start_gives_a_width_and_one_episode_no_bound(small_suite):
    evaluation = stl_gym.evaluate("random", small_suite, starts=1)
    low, high = evaluation.intervals()["mean_robustness"]
    assert low < evaluation.mean_robustness < high
    intervals = stl_gym.evaluate("random", ["F r1"], starts=1).intervals()
    assert intervals == {"mean_robustness": [-np.inf, np.inf], "satisfied": [0, 1]}
