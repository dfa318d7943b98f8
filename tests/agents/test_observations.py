"""`predict` refuses observations that are made for another agent, and no others."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import stl_gym
from stl_gym import Box, StlGymError, World

NEW = "F (r3 & F r1) & G !r2"


def drive(agent, env, **options):
    observation, state = env.reset(seed=0, options=options)[0], None
    for _ in range(20):
        action, state = agent.predict(observation, state)
        observation, *_, info = env.step(action)
    return info


def moved(by):
    world = World.load("paper")
    regions = {name: Box(*np.add(box.numbers, [by, by, 0, 0]).tolist()) for name, box in world.regions.items()}
    return replace(world, regions=regions)


@pytest.fixture(scope="module")
def own(small_suite):
    return stl_gym.train(small_suite, updates=1).agent


@pytest.mark.parametrize("spec", [None, NEW])
def test_ones_own_vectors_and_the_shipped_ones_are_told_apart(own, spec):
    for agent, env in [
        (own, gym.make("STL2D-v0")),
        (own, gym.make_vec("STL2D-v0", 3)),
        (stl_gym.agents.load("recurrent-ppo"), gym.make("STL2D-v0")),
        (stl_gym.agents.load("stl2vec"), gym.make("STL2D-v0", **own.env_kwargs)),
    ]:
        with pytest.raises(StlGymError, match=r"not those.*env_kwargs"):
            drive(agent, env, spec=spec)
        assert "robustness" in drive(agent, gym.make("STL2D-v0", **agent.env_kwargs), spec=spec)


def test_a_table_of_the_same_size_is_refused(small_suite):
    agent = stl_gym.train(small_suite, encoding="random", updates=1).agent
    with pytest.raises(StlGymError, match="stl2vec vectors are not those"):
        drive(agent, gym.make("STL2D-v0"))
    with pytest.raises(StlGymError, match="random vectors are not those"):
        drive(stl_gym.agents.load("stl2vec"), gym.make("STL2D-v0", encoding="random"))


def test_equal_or_blended_vectors_pass(small_suite):
    def borrowed(formula):
        return stl_gym.embeddings.load("stl2vec").encode([formula])[0]

    agent, env = stl_gym.agents.load("stl2vec"), gym.make("STL2D-v0", specs=["F r2_2 & G !r4"], encoding=borrowed)
    assert drive(agent, env)["robustness"] == drive(agent, gym.make("STL2D-v0"), spec="F r2_2 & G !r4")["robustness"]
    assert "robustness" in drive(stl_gym.train(small_suite, encoding=borrowed, updates=1).agent, env, spec=NEW)
    observations = gym.make_vec("STL2D-v0", 2).reset(seed=0)[0]
    assert agent.predict(observations.mean(axis=0))[0].shape == (2,)


def test_the_generalist_refuses_another_map_or_drives_it_well():
    agent, paper = stl_gym.agents.load("generalist"), World.load("paper")
    for world in (replace(paper, regions={"extra": Box(0, 1, 8, 9), **paper.regions}), moved(0.3), moved(2)):
        env = gym.make("STL2D-v0", specs=["F r4_4"], world=world, encoding="program")
        with pytest.raises(StlGymError, match=r"regions are not where.*env_kwargs"):
            drive(agent, env)
    assert drive(agent, gym.make("STL2D-v0", specs=[NEW], world=moved(0.09), encoding="program"))["is_success"]
    agent.checks_observations = False
    assert "robustness" in drive(agent, env)


def test_the_generalist_takes_noise_and_far_positions():
    starts = [[1, 1, 0], [1e4 / 3, -1e5 / 3, 1], [-1e9 / 7, 1e9 / 3, 2]]
    envs = gym.make_vec("STL2D-Hard-v0", 3, specs=[NEW])
    assert drive(stl_gym.agents.load("generalist"), envs, start=starts)["is_success"].tolist() == [True, False, False]
