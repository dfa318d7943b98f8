import os

import pytest

import stl_gym

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")

YARD = """
dynamics = "double_integrator"
horizon = 10
start = { x = [0.8, 1.2], y = [2, 2] }
controls = { ax = [-0.5, 0.5], ay = [-0.5, 0.5] }

[regions]
goal = { box = [7, 8, 8, 9] }
rock = { disc = [3.5, 5, 1.5] }
pond = { polygon = [[0, 6], [2, 6], [1, 8]] }
"""


@pytest.fixture(scope="session")
def paper369():
    return stl_gym.Suite.load("paper369")


@pytest.fixture(scope="session")
def small_suite():
    return stl_gym.Suite(["F[0,20] r2_2", "F[0,15] G[0,5] r3_1", "F[0,10] r2_4 & F[11,20] r1_3"])


@pytest.fixture(scope="session")
def yard_file(tmp_path_factory):
    """A user's own world."""
    path = tmp_path_factory.mktemp("worlds") / "yard.toml"
    path.write_text(YARD)
    return path


@pytest.fixture(scope="session")
def yard_suite(yard_file):
    return stl_gym.Suite(["F goal & G !rock", "F[5,10] pond"], yard_file)
