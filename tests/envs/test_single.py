import copy
import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3

import stl_gym
from stl_gym import StlGymError, Suite
from stl_gym.world.trajectory import Trajectories

ACTIONS = np.random.default_rng(0).uniform(-0.6, 0.6, (20, 2)).astype(np.float32)


def play(env, actions=ACTIONS):
    return [env.step(action) for action in actions]


def in_another_process(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("keywords", [{}, {"reward": "dense", "encoding": "one_hot"}, {"encoding": "integer"}])
def test_both_checkers_pass_without_a_warning(keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make("STL2D-v0", **keywords).unwrapped)
        check_env_for_sb3(gym.make("STL2D-v0", **keywords))


def test_an_episode_follows_the_reference_card():
    env = gym.make("STL2D-v0")
    observation, info = env.reset(options={"spec": "F[0,20] r2_2", "start": [0.2, 0.5, 0]})
    vector = stl_gym.embeddings.load().encode(["F[0,20] r2_2"])[0]
    assert observation.dtype == np.float32 and env.spec.max_episode_steps is None
    np.testing.assert_array_equal(observation, np.float32([0.2, 0.5, 0, 1, 0, *vector]))
    states = [info["state"]]
    for t, (action, (observation, reward, terminated, truncated, info)) in enumerate(
        zip(ACTIONS, play(env), strict=True), 1
    ):
        (x, y, theta), speed = states[-1], 0.75 + 0.75 * float(action[0])
        states.append([x + speed * np.sin(theta), y + speed * np.cos(theta), theta + float(action[1])])
        x, y, theta = states[-1]
        np.testing.assert_allclose(info["state"], states[-1], atol=1e-12)
        np.testing.assert_allclose(observation, [x, y, np.sin(theta), np.cos(theta), t / 20, *vector], atol=1e-6)
        assert (terminated, truncated, info["spec"]) == (t == 20, False, "F[0,20] r2_2")
        assert t == 20 or (reward == 0 and set(info) == {"spec", "state"})
    best = max(min(x - 3, 4 - x, y - 3, 4 - y) for x, y, _ in states)
    assert reward == info["robustness"] == pytest.approx(best) and info["is_success"] is bool(best > 0)


def test_the_dense_reward_pays_each_change_in_the_potential():
    env = gym.make("STL2D-v0", reward="dense")
    for seed in range(10):
        _, info = env.reset(seed=seed)
        steps = play(env)
        states, suite = [info["state"], *(step[4]["state"] for step in steps)], Suite([info["spec"]])
        potentials = [suite.robustness(np.array(states[:t] + [states[t]] * (21 - t)))[0] for t in range(1, 21)]
        np.testing.assert_allclose(np.cumsum([step[1] for step in steps]), potentials, atol=1e-12)
        assert potentials[-1] == steps[-1][4]["robustness"]


def test_at_zero_the_comparison_decides_success():
    env = gym.make("STL2D-v0", specs=["x >= 0.5", "x > 0.5"], encoding="none")
    for spec, success in enumerate([True, False]):
        env.reset(options={"spec": spec, "start": [0.5, 0, 0]})
        info = play(env)[-1][4]
        assert (info["robustness"], info["is_success"]) == (0, success)


def test_actions_are_clipped():
    env = gym.make("STL2D-v0")
    env.reset(options={"start": [0, 0, 0]})
    assert env.step(np.array([np.inf, -7]))[4]["state"].tolist() == [0, 1.5, -1]


@pytest.mark.parametrize(
    ("action", "message"), [([np.nan, 0], "NaN"), ([0], "shape"), ([[0, 0]], "shape"), ("ab", "numbers")]
)
def test_a_bad_action_is_an_error_and_the_episode_goes_on(action, message):
    env, twin = gym.make("STL2D-v0").unwrapped, gym.make("STL2D-v0")
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(StlGymError, match=message):
        env.step(action)
    assert play(env)[-1][1] == play(twin)[-1][1]


def test_stepping_outside_an_episode_is_an_error():
    env = gym.make("STL2D-v0").unwrapped
    with pytest.raises(gym.error.ResetNeeded, match="not begun"):
        env.step(ACTIONS[0])
    env.reset()
    play(env)
    with pytest.raises(StlGymError, match="is over"):
        env.step(ACTIONS[0])


def test_a_seed_gives_the_same_episode_in_another_process_that_stays_light():
    code = """
import sys, gymnasium as gym
env = gym.make("stl_gym:STL2D-v0")
env.reset(options={"spec": "F r1 & G !r2"})
env.reset(seed=3)
print([env.step([0.5, 0.1]) for _ in range(20)][-1][4])
print(sorted({"torch", "casadi", "pygame", "transformers", "matplotlib"} & set(sys.modules)))
"""
    env = gym.make("STL2D-v0")
    env.reset(seed=3)
    assert in_another_process(code).splitlines() == [str(play(env, [[0.5, 0.1]] * 20)[-1][4]), "[]"]


def test_resets_draw_every_specification_and_options_last_one_episode():
    env = gym.make("STL2D-v0", specs=["F r1", "F r2", "F r3"])
    assert env.reset(seed=0, options={"spec": "F r4"})[1]["spec"] == "F r4"
    assert {env.reset()[1]["spec"] for _ in range(60)} == {"F r1", "F r2", "F r3"}


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_the_episode(clone):
    env = gym.make("STL2D-v0", reward="dense", render_mode="rgb_array")
    env.reset(seed=1)
    play(env, ACTIONS[:7])
    env.render()
    twin = clone(env)
    assert [step[1] for step in play(env, ACTIONS[7:])] == [step[1] for step in play(twin, ACTIONS[7:])]
    np.testing.assert_array_equal(env.reset()[0], twin.reset()[0])


def test_what_the_caller_keeps_or_changes_is_its_own():
    env, twin = gym.make("STL2D-v0"), gym.make("STL2D-v0")
    kept = [env.reset(seed=0), *play(env)]
    copies = copy.deepcopy(kept)
    env.reset(), play(env, -ACTIONS)
    np.testing.assert_equal(kept, copies)
    observation, info = twin.reset(seed=0)
    observation[:], info["state"][:] = 9, 9
    assert play(twin)[-1][1] == kept[-1][1]


def test_switch_restarts_the_clock_and_the_judged_trace():
    env = gym.make("STL2D-v0")
    env.reset(seed=0)
    here = play(env, ACTIONS[:5])[-1][4]["state"]
    observation, info = env.unwrapped.switch("G (y > 1)")
    assert observation[4] == 0 and info["spec"] == "G (y > 1)" and np.array_equal(info["state"], here)
    steps = play(env, [[-1, 0]] * 20)
    assert steps[-1][2] and steps[-1][1] == pytest.approx(here[1] - 1)


def test_another_world_and_a_function_as_the_encoding(yard_file):
    env = gym.make("STL2D-v0", world=yard_file, specs=["F goal"], encoding=lambda formula: [len(str(formula))])
    assert env.reset(options={"start": [1, 2, 0, 0], "spec": "G !rock"})[0].tolist() == [1, 2, 0, 0, 0, 7]
    assert [step[2] for step in play(env, ACTIONS[:10])] == [False] * 9 + [True]


@pytest.mark.parametrize(
    ("keywords", "options", "message"),
    [
        ({"reward": "sparse"}, {}, "Unknown reward"),
        ({"encoding": "onehot"}, {}, "Did you mean 'one_hot'"),
        ({"specs": ["F r1 | true"]}, {}, "infinite robustness"),
        ({"specs": ["F[0,21] r1"]}, {}, "horizon is 20"),
        ({"encoding": "one_hot"}, {"spec": "F r1"}, "stl-gym train"),
        ({"encoding": "integer"}, {"spec": "F r1"}, "stl-gym train"),
        ({}, {"spec": "true"}, "infinite robustness"),
        ({}, {"spec": 369}, "out of range"),
        ({}, {"spec": -1}, "whole number"),
        ({}, {"spec": "F r5_1"}, "Unknown region"),
        ({}, {"spce": 1}, "Did you mean 'spec'"),
        ({}, {"start": [0, np.nan, 0]}, "finite"),
    ],
)
def test_bad_input_is_refused(keywords, options, message):
    with pytest.raises(StlGymError, match=message):
        gym.make("STL2D-v0", **keywords).reset(options=options)


def test_a_world_with_no_embedding_says_what_to_run(yard_file):
    with pytest.raises(StlGymError, match="stl-gym embed --world"):
        gym.make("STL2D-v0", world=yard_file, specs=["F goal"])
    with pytest.raises(StlGymError, match="Give your own formulas"):
        gym.make("STL2D-v0", world=yard_file)


@pytest.mark.parametrize("mode", ["rgb_array", "human"])
def test_rendering_survives_closing_and_a_second_environment(mode):
    env, other = (gym.make("STL2D-v0", render_mode=mode) for _ in range(2))
    env.reset(seed=0), other.reset(seed=0)
    first = env.render()
    env.close(), env.close()
    assert (first is None) == (mode == "human")
    np.testing.assert_array_equal(env.render(), first)
    np.testing.assert_array_equal(other.render(), first)
    env.close(), other.close()


def test_a_recorded_episode_ends_on_its_own_last_state():
    from stl_gym.rendering.frames import Outcome, Renderer

    env = gym.make("STL2D-v0", render_mode="rgb_array_list")
    _, info = env.reset(seed=0)
    steps = play(env)
    frames, states = env.render(), np.array([info["state"], *(step[4]["state"] for step in steps)])
    end = Trajectories.score_one(env.unwrapped.suite.with_formulas([info["spec"]]), states, np.zeros((20, 2)))
    last = Renderer(env.unwrapped.world).frame(info["spec"], states, Outcome.of(end))
    assert len(frames) == 21
    np.testing.assert_array_equal(frames[-1], last)


def test_minaris_own_reset_option_is_passed_over():
    env = gym.make("STL2D-v0")
    assert (env.reset(seed=0, options={"minari_autoseed": False})[0] == env.reset(seed=0)[0]).all()
