import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import stl_gym
from stl_gym import Box, JobError, StlGymError, Suite
from stl_gym.tasks.generation import anywhere, is_training, needs_motion, signatures
from stl_gym.tasks.templates import DEEPER, GOALS, RULES, Templates, reachable_regions

SCENARIOS = Path(__file__).parents[2] / "examples" / "scenarios"


@pytest.mark.parametrize("horizon", [1, 2, 3, 7, 20, 60])
def test_every_shape_fits_the_horizon(horizon):
    world = stl_gym.World(
        "single_integrator", horizon, {"vx": (-1, 1), "vy": (-1, 1)}, regions={"a": stl_gym.Disc(2, 2, 1)}
    )
    templates = Templates(world, np.random.default_rng(0))
    suite = Suite([templates.task(kind) for kind in (GOALS + RULES + DEEPER) * 20], world)
    assert suite.samples_needed.max() <= horizon + 1


def test_generated_tasks_are_feasible_need_motion_and_follow_the_seed(yard_file, tmp_path):
    suite = stl_gym.generate_tasks(8, yard_file, seed=1)
    assert suite.families == GOALS + RULES
    assert stl_gym.plan(suite, guesses=64, hops=0).satisfied.all()
    assert needs_motion(suite, np.array([1.0, 2, 0, 0])).all()
    assert suite.texts == stl_gym.generate_tasks(8, yard_file, seed=1).texts
    suite.save(tmp_path / "tasks.txt")
    again = Suite.load(tmp_path / "tasks.txt", yard_file)
    assert (again.formulas, again.families) == (suite.formulas, suite.families)


def test_a_world_with_no_feasible_tasks_is_refused():
    controls = {"vx": (-1, 1), "vy": (-1, 1)}
    with pytest.raises(StlGymError, match="has none"):
        stl_gym.generate_tasks(1, stl_gym.World("single_integrator", 2, controls))
    with pytest.raises(JobError, match="Only 0 different feasible tasks"):
        stl_gym.generate_tasks(
            1, stl_gym.World("single_integrator", 2, controls, regions={"far": stl_gym.Disc(50, 0, 1)})
        )


def test_no_task_names_a_region_that_is_blocked_or_sealed_off():
    regions = {"a": Box(0, 1, 2, 3), "b": Box(2, 3, 2, 3), "buried": Box(2.2, 2.8, 0.2, 0.8), "shut": Box(5, 6, 0, 3)}
    world = stl_gym.World(
        "single_integrator",
        10,
        {"vx": (-1, 1), "vy": (-1, 1)},
        start={"x": (1, 2.4), "y": (0.3, 0.7)},  # some of it is in the crate
        regions=regions,
        limits={"x": (0, 6), "y": (0, 3)},
        obstacles={"crate": Box(2, 3, 0, 1), "wall": Box(4, 4.2, -1, 4)},
    )
    suite = stl_gym.generate_tasks(2, world)
    assert reachable_regions(world) == ["a", "b"] and not re.search("buried|shut", " ".join(suite.texts))
    starts = world.check_starts(anywhere(world, np.random.default_rng(0), 200))
    assert np.ptp(starts, axis=0).min() > 2.5


def test_formulas_that_score_alike_share_a_signature():
    marks = signatures(Suite(["F r1 & G !r2", "!(F[0,20] r2 | G !r1)", "F r1 & G !r2_2", "F r3 & G !r2"]))
    assert marks[0] == marks[1] and len(set(marks)) == 3


@pytest.mark.parametrize(
    ("name", "size", "kinds"),
    [("tasks-train", 1000, GOALS + RULES), ("tasks-unseen", 1000, GOALS + RULES), ("tasks-deeper", 300, DEEPER)],
)
def test_the_published_suites_keep_to_their_side_of_the_split(name, size, kinds):
    suite = Suite.load(name)
    marks = signatures(suite)
    assert Counter(suite.families) == dict.fromkeys(kinds, size // len(kinds))
    assert len(set(marks)) == size and (is_training(marks) == (name == "tasks-train")).all()
    assert needs_motion(suite, np.array([0.35, 0.35, 0])).all()


@pytest.mark.parametrize(("name", "least"), [("reach_avoid", 0.035), ("narrow_passage", 0.225), ("door_puzzle", 0.3)])
def test_the_default_planner_solves_the_scenarios(name, least):
    assert stl_gym.plan(SCENARIOS / f"{name}.txt", SCENARIOS / f"{name}.toml").mean_robustness > least
