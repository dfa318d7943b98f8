import copy
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from stl_gym import StlGymError, World
from stl_gym.envs.vector import StlVectorEnv


def actions(steps, copies):
    return np.random.default_rng(0).uniform(-1.2, 1.2, (steps, copies, 2)).astype(np.float32)


@pytest.mark.parametrize("reward", ["terminal", "dense"])
def test_it_equals_the_synchronous_loop_step_for_step(reward):
    world = replace(World.load("paper"), start={"x": (0.3, 0.3), "y": (0.4, 0.4)})
    keywords = {"num_envs": 70, "specs": ["F[0,10] r2 & G !r3"], "world": world, "encoding": "random", "reward": reward}
    native, loop = gym.make_vec("STL2D-v0", **keywords), gym.make_vec("STL2D-v0", vectorization_mode="sync", **keywords)
    assert isinstance(native, StlVectorEnv)
    assert native.metadata["autoreset_mode"] == loop.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
    assert native.observation_space == loop.observation_space and native.action_space == loop.action_space
    np.testing.assert_equal(native.reset(seed=0), loop.reset(seed=0))
    for action in actions(45, 70):
        np.testing.assert_equal(native.step(action), loop.step(action))


@pytest.mark.parametrize("name", ["small_suite", "yard_suite"])
def test_the_compiled_step_equals_simulating_and_observing_at_every_step(name, request):
    envs = gym.make_vec("STL2D-v0", num_envs=300, specs=request.getfixturevalue(name), encoding="none")
    world, chosen = envs.world, actions(envs.world.horizon, 300)
    steps = [envs.reset(seed=0), *(envs.step(action) for action in chosen)]
    plain = world.simulate(steps[0][-1]["state"], chosen.clip(-1, 1).swapaxes(0, 1))
    for t, (observations, *_, info) in enumerate(steps):
        np.testing.assert_allclose(info["state"], plain[:, t], atol=1e-12)
        np.testing.assert_allclose(observations, world.observation.observe(plain[:, t], t), atol=1e-6)


def test_each_copy_is_scored_on_its_own_formula_and_shows_its_vector(paper369):
    envs = gym.make_vec("STL2D-v0", num_envs=500)
    observations, info = envs.reset(seed=0)
    index = np.array([paper369.texts.index(text) for text in info["spec"]])
    steps = [envs.step(action) for action in actions(20, 500)]
    states = np.stack([info["state"], *(step[4]["state"] for step in steps)], axis=1)
    assert len(set(index)) > 200
    np.testing.assert_array_equal(observations[:, 5:], envs.encoding.vectors[index])
    np.testing.assert_array_equal(steps[-1][1], paper369.robustness(states, index))


def test_a_subset_holds_under_automatic_reset():
    envs, seen = gym.make_vec("STL2D-v0", num_envs=16, specs=["F[0,20] r1_1", "F[0,20] r2_2"]), set()
    envs.reset(seed=0)
    for action in actions(100, 16):
        seen.update(envs.step(action)[4]["spec"])
    assert seen == {"F[0,20] r1_1", "F[0,20] r2_2"}


def test_options_take_one_value_for_each_copy():
    envs, starts = gym.make_vec("STL2D-v0", num_envs=3), np.arange(9.0).reshape(3, 3)
    _, info = envs.reset(options={"spec": ["F r1", 1, "F r1"], "start": starts})
    assert info["spec"].tolist() == ["F r1", "F[0,20] r1_2", "F r1"] and np.array_equal(info["state"], starts)
    for options in ({"spec": [0, 1]}, {"start": starts[:2]}, {"spec": np.array([0, 1, 369])}):
        with pytest.raises(StlGymError):
            envs.reset(options=options)


def test_later_steps_do_not_change_what_the_caller_kept():
    envs = gym.make_vec("STL2D-v0", num_envs=4, reward="dense")
    kept, copies = [envs.reset(seed=0)], []
    for action in actions(45, 4):
        copies.append(copy.deepcopy(kept[-1]))
        kept.append(envs.step(action))
    np.testing.assert_equal(kept[:-1], copies)


def test_gymnasiums_episode_statistics_add_up():
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec("STL2D-v0", num_envs=4, reward="dense"))
    envs.reset(seed=0)
    info = [envs.step(action) for action in actions(41, 4)][-1][4]
    np.testing.assert_allclose(info["episode"]["r"], info["robustness"])
    assert info["episode"]["l"].tolist() == [20] * 4


def test_spawned_workers_find_the_environment():
    spawned = gym.make_vec("STL2D-v0", num_envs=2, vectorization_mode="async", vector_kwargs={"context": "spawn"})
    loop = gym.make_vec("STL2D-v0", num_envs=2, vectorization_mode="sync")
    np.testing.assert_equal(spawned.reset(seed=5), loop.reset(seed=5))
    spawned.close()


def test_each_copy_has_its_own_frame():
    envs = gym.make_vec("STL2D-v0", num_envs=2, render_mode="rgb_array")
    envs.reset(seed=0)
    first, second = envs.render()
    assert first.shape == second.shape and not np.array_equal(first, second)
