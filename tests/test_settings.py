import numpy as np
import pytest

from stl_gym import StlGymError
from stl_gym.agents.algorithms import default_settings
from stl_gym.settings import changed


def test_numbers_become_pythons_own():
    settings = changed(default_settings("bptt"), {"batch": np.int64(0), "warmup": 1, "beta_end": np.float64(2)})
    assert repr((settings.batch, settings.warmup, settings.beta_end)) == "(0, 1.0, 2.0)"


@pytest.mark.parametrize(
    ("algo", "name", "value", "message"),
    [
        *(("bptt", "hidden", value, "hidden must be a whole number of at least 1") for value in (0, 2.0, True, "3")),
        *(("bptt", "learning_rate", value, "a number above 0") for value in (0, np.nan, np.inf, True, None)),
        ("bptt", "batch", -1, "at least 0, not -1"),
        ("bptt", "momentum", 1, "below 1"),
        ("bptt", "memory", 1, "true or false"),
        ("bptt", "optimizer", "sope", "Did you mean 'soap'"),
        ("generalist", "failures", 1.5, "from 0 to 1"),
        ("sac", "gamma", 1.1, "at most 1"),
    ],
)
def test_a_bad_setting_is_named(algo, name, value, message):
    with pytest.raises(StlGymError, match=message):
        changed(default_settings(algo), {name: value})
