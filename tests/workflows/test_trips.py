import numpy as np

from stl_gym import Box, Suite, World
from stl_gym.workflows.trips import Trip
from stl_gym.world.trajectory import Trajectories

HALL = World(
    "single_integrator",
    4,
    {"vx": (-4, 4), "vy": (-4, 4)},
    regions={"far": Box(9, 10, 0, 1), "cart": Box(8, 9, -1, 1, path=[(0, 0, 0), (2, -6, 0)]), "near": Box(1, 3, -1, 1)},
    predicates={"ends": "far | near"},
    dt=0.5,
    radius=0.25,
    obstacles={"wall": Box(0.5, 1, 1, 2)},
)


def trip(speeds):
    actions = np.column_stack([speeds, np.zeros(4)]) / 4
    return Trip.of(Trajectories.score_one(Suite(["F ends & F cart"], HALL), HALL.simulate([0, 0], actions), actions))


def test_a_trip_has_its_length_rest_clearance_and_arrivals_in_order():
    figures = trip([4, 3.5, 0, 0])
    assert figures[:3] == (3.75, 1, 0.75)
    assert list(figures.arrivals.items()) == [("near", 0.5), ("cart", 1.5), ("far", None)]


def test_rest_is_from_the_start_or_never():
    assert [trip(speeds).rest_time for speeds in ([0, 0, 0, 0], [4, 0, 0, 1])] == [0, None]
