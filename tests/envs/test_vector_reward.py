import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from stl_gym import StlGymError, StlReward, VectorStlReward, check

FORMULA = "F[0,10] x > 0.02 & G[0,12] abs(angle) < 0.2"


def signals(seen):
    return {"x": seen[..., 0], "angle": seen[..., 2]}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("reward", ["terminal", "dense"])
def test_it_pays_what_a_wrapper_on_each_environment_pays(mode, reward):
    def cart():
        return gym.make("CartPole-v1", max_episode_steps=16)

    each = SyncVectorEnv([lambda: StlReward(cart(), FORMULA, signals, reward)] * 4, autoreset_mode=mode)
    whole = VectorStlReward(SyncVectorEnv([cart] * 4, autoreset_mode=mode), FORMULA, signals, reward, horizon=16)
    each.reset(seed=0), whole.reset(seed=0)
    kinds = set()
    for actions in np.random.default_rng(0).integers(0, 2, (150, 4)):
        *expected, own = each.step(actions)
        *results, info = whole.step(actions)
        assert all(map(np.array_equal, results, expected))
        if (over := results[2]).any():
            own = own.get("final_info", own)
            for key in ("robustness", "_robustness", "is_success", "ended_early", "undecided"):
                assert np.array_equal(info[key], own[key]) and np.array_equal(
                    info.get("final_info", info)[key], own[key]
                )
            kinds |= set(info["ended_early"][over])
            if mode is AutoresetMode.DISABLED:
                each.reset(options={"reset_mask": over}), whole.reset(options={"reset_mask": over})
    assert kinds == {True, False}


@pytest.mark.parametrize(
    "options", [{"max_episode_steps": 30}, {"vectorization_mode": "sync", "max_episode_steps": 30}]
)
def test_the_horizon_is_the_environments_own(options):
    assert VectorStlReward(gym.make_vec("CartPole-v1", 2, **options), FORMULA, signals).horizon == 30


def test_the_return_is_the_robustness_with_bounds_in_time():
    envs = gym.make_vec("Pendulum-v1", 2)
    envs = VectorStlReward(envs, "F G[0,1s] up > 0", lambda seen: {"up": seen[:, 0]}, "dense", period=0.05)
    first = envs.reset(seed=0)[0]
    seen, rewards, *_ = zip(*(envs.step(np.ones((2, 1))) for _ in range(200)), strict=True)
    expected = [check("F G[0,20] up > 0", {"up": up}).robustness for up in np.array([first, *seen])[..., 0].T]
    assert np.sum(rewards, axis=0) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("read", "horizon", "message"),
    [
        (lambda seen: {"up": seen[:, 0]}, 2, "max_episode_steps=2"),
        (lambda seen: {"up": seen[0]}, None, r"must have the shape \(2,\)"),
        (lambda seen: {"Up": seen[:, 0]}, None, "Did you mean 'Up'"),
    ],
)
def test_misuse_is_refused(read, horizon, message):
    envs = VectorStlReward(gym.make_vec("Pendulum-v1", 2), "F up > 0", read, horizon=horizon)
    with pytest.raises(StlGymError, match="reset"):
        envs.step(np.ones((2, 1)))
    with pytest.raises(StlGymError, match=message):
        envs.reset(), envs.step(np.ones((2, 1))), envs.step(np.ones((2, 1)))
