import numpy as np
import pytest

from stl_gym import Box, Disc, Polygon, Suite, World
from stl_gym.world.trajectory import Trajectories

REGIONS = {
    "wall": Box(2.4, 2.401, -1, 1),
    "post": Disc(3.5, 0.1, 0.2),
    "wedge": Polygon(((0.2, 1), (0.8, 1), (0.5, -0.1))),
    "kerb": Box(1.2, 1.8, 0, 1),
    "near": Disc(1.5, 0.3, 0.29),
    "goal": Box(3.9, 4.5, -1, 1),
}
WORLD = World("single_integrator", 4, {"vx": (-1, 1), "vy": (-1, 1)}, regions=REGIONS)


def along_the_x_axis(formula):
    actions = np.tile([1.0, 0.0], (1, 1, 4, 1))
    return Trajectories.score(Suite([formula], WORLD), WORLD.simulate([0, 0], actions), actions).of(0)[0]


@pytest.mark.parametrize(
    ("formula", "crossed", "step", "x"),
    [
        ("F goal & G !(wedge | near)", "!wedge", 0, 0.5),
        ("!wall U goal", "!wall", 2, 2.4005),
        ("!post Ux goal", "!post", 3, 3.5),
        ("!post W goal", "!post", 3, 3.5),
    ],
)
def test_a_crossing_names_its_step_and_place(formula, crossed, step, x):
    failure = along_the_x_axis(formula).failure
    assert (str(failure.crossed), failure.step) == (crossed, step)
    assert failure.place == pytest.approx((x, 0), abs=1e-4)
    assert f"from step {step} to {step + 1}, the path violates {crossed} at ({x:.4g}, 0)" in failure.describe()


@pytest.mark.parametrize("formula", ["!post Ux x > 2.5", "G[0,2] !wall", "G !wall | F goal", "G !kerb", "G !near"])
def test_a_crossing_counts_only_while_a_region_is_forbidden(formula):
    assert along_the_x_axis(formula).failure is None


def test_a_failure_says_that_a_duty_is_open():
    failure = along_the_x_axis("G (goal -> F[0,2] near)").failure
    assert (failure.step, failure.place) == (4, (4, 0)) and "still open when the trace ended" in failure.describe()


@pytest.mark.parametrize(
    ("formula", "is_impossible"),
    [("G F post & G F goal", True), ("G (F goal & F !goal)", True), ("G F wedge & G F (x < 9)", False)],
)
def test_endless_patrols_that_contradict_each_other_are_explained(formula, is_impossible):
    assert ("G F[0,k]" in along_the_x_axis(formula).failure.describe()) == is_impossible


@pytest.mark.parametrize(
    ("formula", "subformula", "step"),
    [
        ("F goal & G[0,3] (x < 1.5) & F[0,1] (x > 1.2)", "G[0,3] (x < 1.5)", 3),
        ("F[0,2] goal", "F[0,2] goal", 2),
        ("G (y >= 0) & F[1,1] (x > 1)", "F[1,1] (x > 1)", 1),
        ("F goal & 1 > 2", "1 > 2", None),
    ],
)
def test_a_failure_names_the_worst_conjunct_and_its_step(formula, subformula, step):
    failure = along_the_x_axis(formula).failure
    assert (str(failure.subformula), failure.step) == (subformula, step)
