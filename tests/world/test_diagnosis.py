import numpy as np
import pytest

from stl_gym import Box, Disc, Polygon, Suite, World
from stl_gym.world.diagnosis import find_crossings, find_failure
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
    ("formula", "expected"),
    [
        ("F goal & G !(wall | post | wedge | kerb | near)", [("wedge", 0), ("wall", 2), ("post", 3)]),
        ("!wall U goal", [("wall", 2)]),
        ("!post Ux goal", [("post", 3)]),
        ("!post W goal", [("post", 3)]),
        ("!post Ux x > 2.5", []),
        ("G[0,2] !wall", []),  # it is through by the time that the ban has ended
        ("G !wall | F goal", []),
        ("F wall | F goal", []),
    ],
)
def test_crossings_count_only_while_a_region_is_forbidden(formula, expected):
    trajectory = along_the_x_axis(formula)
    assert trajectory.satisfied and find_failure(trajectory) is None
    assert find_crossings(trajectory) == expected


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
    failure = find_failure(along_the_x_axis(formula))
    assert (str(failure.subformula), failure.step) == (subformula, step)
