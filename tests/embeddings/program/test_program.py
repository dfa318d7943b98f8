import copy

import gymnasium as gym
import numpy as np
import pytest

import stl_gym
from stl_gym import StlGymError, Suite
from stl_gym.embeddings import program_layout as layout
from stl_gym.embeddings.program.vectors import Tracker, program_vectors
from stl_gym.tasks.templates import DEEPER, GOALS, RULES, Templates

AWAY, IN_R2 = (0, 0, 0), (4, 4, 0)
TIMES = slice(layout.OPENS, None)


def progress(formula, path):
    """Each leaf's row after the path."""
    suite = Suite([formula])
    vectors, tracker = program_vectors(suite), Tracker(suite.world, 1)
    tracker.record(np.array([path], float), 0)
    tracker.write(len(path) - 1, vectors)
    return vectors[0, layout.LEAVES_FROM :].reshape(layout.MOST_LEAVES, -1)


@pytest.mark.parametrize(
    ("formula", "path", "times"),
    [
        ("F[3,12] r2", [AWAY], [[3, 12, 12, 3, 12, 3]]),
        ("F[3,12] G[0,2] r2", [AWAY] * 3 + [IN_R2], [[1, 11, 9, 2, 9, 2]]),
        ("!r1 Ux[2,6] r2", [AWAY], [[1, 5, 1, 1, -1, -1], [2, 6, 6, 2, 6, 2]]),
        ("G[5,9] !r1", [AWAY] * 3, [[3, 7, 3, 7, 3, 7]]),
        ("G[2,15] F[0,5] r2", [AWAY] * 3 + [IN_R2, AWAY], [[1, 16, 5, 11, 5, 11]]),
        ("G[0,12] (r2 -> F[0,4] r3)", [AWAY], [[1, 12, 0, 0, 1, 12], [1, 16, 0, 0, 0, 0]]),
        ("G[0,12] (r2 -> F[0,4] r3)", [AWAY, IN_R2], [[1, 11, 0, 0, -1, -1], [1, 15, 4, 1, 4, 1]]),
        ("F[0,10] (r2 & F[3,6] r4)", [AWAY, IN_R2], [[2, 15, 15, 3, 6, 3], [1, 9, 0, 0, -1, -1]]),
    ],
)
def test_a_leaf_shows_its_window_its_deadline_and_its_finish(formula, path, times):
    rows = progress(formula, path)
    assert rows[rows[:, layout.LIVE] > 0, TIMES].tolist() == times


@pytest.mark.parametrize(
    ("formula", "live"),
    [("F r2 | F r3", 0), ("F r2 & F r3", 1), ("F[0,1] r3 | F r4", 1), ("F[0,1] r3 & F r4", 1), ("F r3 & true", 1)],
)
def test_what_is_decided_is_no_longer_live(formula, live):
    assert progress(formula, [AWAY, IN_R2])[:, layout.LIVE].sum() == live


def test_the_program_has_the_verdict_of_the_formula():
    world, generator = stl_gym.World.load("paper"), np.random.default_rng(0)
    templates = Templates(world, generator)
    drawn = [templates.task(kind, 2) for kind in (GOALS + RULES + DEEPER) * 10]
    others = ["r1 W r2", "r1 R !r2", "r1 M r2", "G (r1 <-> X r2)", "!(!r1 Ux[2,5] r2)", "G !(!r1 U[0,3] F[1,2] r2)"]
    suite = Suite([*drawn, *(~formula for formula in drawn), *others * 10])
    tracker, vectors = Tracker(world, 1), program_vectors(suite)
    paths = generator.uniform(2.5, 9.5, (len(suite), 7, 3)).repeat(3, axis=1)
    verdicts = suite.judge(paths, np.arange(len(suite))).satisfied
    for vector, path, verdict in zip(vectors, paths, verdicts, strict=True):
        tracker.record(path[None], 0)
        tracker.write(20, vector)
        assert (tracker._values[0, 0, :2] > 0).tolist() == [verdict, verdict]
    assert 0.2 < verdicts.mean() < 0.8


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("F x > 3", "x > 3 is not one"),
        (" & ".join(f"F[0,{i % 20}] r{i // 20 + 1}" for i in range(25)), "up to 64 nodes, 24 of them regions"),
        (" <-> ".join(["r1", "F r2"] * 15), "up to 64 nodes"),
    ],
)
def test_what_does_not_fit_is_refused(formula, message):
    with pytest.raises(StlGymError, match=message):
        gym.make("STL2D-v0", specs=[formula], encoding="program")


def test_both_environments_and_a_copy_show_the_same_progress():
    keywords = {"specs": ["F[0,10] (r2 & F[3,6] r4) & G !r3"], "encoding": "program"}
    env, envs, options = gym.make("STL2D-v0", **keywords), gym.make_vec("STL2D-v0", 3, **keywords), {"start": [4, 1, 0]}
    first = env.reset(options=options)[0]
    assert (envs.reset(options=options)[0] == first).all()
    for _ in range(4):
        twin = copy.deepcopy(env)
        observation = env.step([1, 0])[0]
        assert observation in env.observation_space
        assert (envs.step([[1, 0]] * 3)[0] == observation).all() and (twin.step([1, 0])[0] == observation).all()
    leaves = 5 + layout.LEAVES_FROM
    assert (first[5:leaves] == observation[5:leaves]).all() and (first[leaves:] != observation[leaves:]).any()
    assert (env.unwrapped.switch("F r1")[0][leaves:][TIMES][:6] == [1, 20, 20, 1, 20, 1]).all()
