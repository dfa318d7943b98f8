import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from stl_gym import Box, StlGymError, StlReward, World, check

SWING = "F[0,10] G[0,5] speed > 0.5 & G speed < 7"


def speed(observation):
    return {"speed": observation[2], "unused": "anything"}


def play(env, action):
    observations, steps = [env.reset(seed=0)[0]], []
    while not (steps and steps[-1][2]):
        steps.append(env.step(action))
        observations.append(steps[-1][0])
    return np.array(observations), [step[1] for step in steps], steps[-1][4]


@pytest.mark.parametrize(("reward", "horizon"), [("terminal", None), ("dense", None), ("dense", 30)])
def test_the_return_is_the_robustness_of_the_observations(reward, horizon):
    env = StlReward(gym.make("Pendulum-v1"), SWING, speed, reward, horizon)
    for _ in range(2):
        observations, rewards, info = play(env, [1.0])
        expected = check(SWING, {"speed": observations[:, 2]})
        assert len(rewards) == (horizon or 200) and sum(rewards) == pytest.approx(expected.robustness)
        assert (info["robustness"], info["is_success"]) == (expected.robustness, expected.satisfied)
        assert any(rewards[:-1]) == (reward == "dense") and info["env_reward"] < 0
    with pytest.raises(StlGymError, match="reset"):
        env.step([0.0])


def test_it_pays_what_the_benchmark_pays():
    inner = gym.make("STL2D-v0", specs=["F[0,20] r2_2"], reward="dense")
    env = StlReward(inner, "F[0,20] r2_2", lambda seen: {"x": seen[0], "y": seen[1]}, "dense", horizon=20)
    assert play(env, [0, 0.1])[1] == pytest.approx(play(inner, [0, 0.1])[1], abs=1e-5)


def test_an_episode_that_ends_early_is_never_excused_in_silence():
    def cart(formula, **options):
        return StlReward(gym.make("CartPole-v1").unwrapped, formula, lambda seen: {"angle": seen[2]}, **options)

    observations, _, info = play(cart("G abs(angle) < 0.2"), 1)
    assert info["robustness"] == pytest.approx(0.2 - abs(observations[-1, 2])) and not info["is_success"]
    with pytest.raises(StlGymError, match=r"needs 101\. With a horizon"):
        play(cart("G[0,100] abs(angle) < 0.2"), 1)
    assert play(cart("G[0,100] abs(angle) < 0.2", hold=True, horizon=100), 1)[2] == info | {"ended_early": True}


@pytest.mark.parametrize("reward", ["terminal", "dense"])
@pytest.mark.parametrize(
    ("formula", "hold", "sign", "success", "undecided"),
    [
        ("G abs(x) < 1", False, 0, False, True),
        ("G[0,100] abs(x) < 1", False, 0, False, True),
        ("F G x > 0.05", False, 0, False, True),
        ("F x > 1", False, -1, False, True),
        ("G x < 0.05", False, -1, False, False),
        ("F[0,100] x > 0.05", False, 1, True, False),
        ("G[0,5] abs(x) < 1", False, 1, True, False),
        ("F right >= 1", False, 0, True, False),
        ("G abs(x) < 1", True, 1, True, False),
    ],
)
def test_an_early_end_is_a_success_only_if_decided_or_held(formula, hold, sign, success, undecided, reward):
    env = StlReward(
        gym.make("CartPole-v1"), formula, lambda seen: {"x": seen[0], "right": float(seen[0] > 0.05)}, reward, hold=hold
    )
    _, rewards, info = play(env, 1)
    assert len(rewards) == 8 and np.sign(info["robustness"]) == sign
    assert sum(rewards) == pytest.approx(info["robustness"])
    assert (info["is_success"], info["ended_early"], info["undecided"]) == (success, True, undecided)
    assert play(env, 1)[2] == play(copy.deepcopy(env), 1)[2] == info


@pytest.mark.filterwarnings("ignore::UserWarning")  # about Pendulum's own action space, and about wrapping at all
def test_it_passes_the_checker_and_can_be_made_again_or_copied():
    env = StlReward(gym.make("Pendulum-v1"), SWING, speed, "dense")
    check_env(env, skip_render_check=True)
    assert play(gym.make(env.spec), [1.0])[1] == play(env, [1.0])[1]
    env.reset(seed=1), env.step([1.0])
    assert copy.deepcopy(env).step([1.0])[1] == env.step([1.0])[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("F[0,201] speed > 0", speed), "202 samples needed, 201 given"),
        (("F sped > 0", speed), "lacks the signal 'sped'. Did you mean 'speed'"),
        (("F speed > 0", {"speed": 2}), "must be a function"),
        (("F speed > 0", speed, "sparse"), "Unknown reward"),
        (("F speed > 0 | true", speed), "infinite robustness"),
        (("F speed > 0", lambda _: {"speed": np.nan}), "no finite value at step 0"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(StlGymError, match=message):
        play(StlReward(gym.make("Pendulum-v1"), *arguments), [0.0])


@pytest.mark.parametrize("reward", ["terminal", "dense"])
@pytest.mark.parametrize(("action", "success"), [([1, 0], False), ([1, 1], True)])
def test_a_worlds_obstacles_bind(reward, action, success):
    crate = Box(1.2, 1.4, -0.5, 0.5, path=((0, 0, -1), (1, 0, 0)))
    world = World("single_integrator", 4, {"vx": (-1, 1), "vy": (-1, 1)}, obstacles={"crate": crate}, radius=0.1)
    inner = gym.make("STL2D-v0", specs=["F x > 3"], world=world, encoding="none", reward=reward)
    env = StlReward(inner, "F x > 3", lambda seen: {"x": seen[0], "y": seen[1]}, reward, 4, world=world)
    _, rewards, info = play(env, action)
    assert info["is_success"] == success and rewards == pytest.approx(play(inner, action)[1])
