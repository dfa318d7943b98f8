import json

import pytest

from stl_gym import StlGymError, Suite, World
from stl_gym.world.shapes import Box, Disc, Polygon

EXAMPLE = """\
dynamics = "double_integrator"
horizon = 10
start = { x = [1, 1], y = [2, 2] }  # the others start at 0
controls = { ax = [-0.5, 0.5], ay = [-0.5, 0.5] }

[regions]
goal = { box = [7, 8, 8, 9] }
rock = { disc = [3.5, 5, 1.5] }
pond = { polygon = [[0, 6], [2, 6], [1, 8]] }
"""
EXPECTED = World(
    "double_integrator",
    10,
    controls={"ax": (-0.5, 0.5), "ay": (-0.5, 0.5)},
    start={"x": (1, 1), "y": (2, 2), "vx": (0, 0), "vy": (0, 0)},
    regions={"goal": Box(7, 8, 8, 9), "rock": Disc(3.5, 5, 1.5), "pond": Polygon(((0, 6), (2, 6), (1, 8)))},
)


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "yard.toml").write_bytes(text.encode(encoding))
        return World.load(tmp_path / "yard.toml")

    return load


def test_the_example(load):
    world = load(EXAMPLE)
    assert (world, world.name, world.extent) == (EXPECTED, "yard", (0, 8, 2, 9))


def test_as_windows_saves_it(load):
    assert load(EXAMPLE.replace("\n", "\r\n"), "utf-8-sig") == EXPECTED
    with pytest.raises(StlGymError, match="Save it again as UTF-8"):
        load(EXAMPLE, "utf-16")


def test_predicates_serve_as_regions(load):
    world = load(EXAMPLE + '[predicates]\nslow = "abs(vx) <= 1 & abs(vy) <= 1"')
    assert Suite(["slow"], world).robustness([[0, 0, 0.25, -0.5]], 0) == 0.5
    assert World.from_data(json.loads(json.dumps(world.to_data())), "stored") == world


def test_dynamics_as_equations(load):
    equations = '{ controls = ["ax", "ay"], next = { x = "x + ax", y = "y / 2 - ay" } }'
    world = load(EXAMPLE.replace('"double_integrator"', equations))
    assert world.simulate([1, 2], [[1, -1]]).tolist() == [[1, 2], [1.5, 1.5]]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("horizon = 10", "horizon = ", "line 2"),
        ("horizon = 10", "", "'horizon' is missing"),
        ("horizon = 10", "horizon = 0", "whole number from 1"),
        ("horizon = 10", "horizon = 2.5", "whole number from 1"),
        ("horizon = 10", "horizon = true", "whole number from 1"),
        ("horizon = 10", "horizon = 1000000000", "whole number from 1"),
        ("[regions]", "[region]", "Did you mean 'regions'"),
        ("double_integrator", "double integrator", "Did you mean 'double_integrator'"),
        ('"double_integrator"', "[1]", "Unknown dynamics"),
        ('"double_integrator"', '{ controls = ["ax"], next = { x = "x", y = "z" } }', "Unknown state or"),
        ("{ x = [1, 1], y = [2, 2] }", "[1, 2]", "start must be a table"),
        ("x = [1, 1]", "z = [1, 1]", "Unknown state 'z'"),
        ("x = [1, 1]", "x = [2, 1]", "from <= to"),
        ("x = [1, 1]", "x = [nan, 1]", "finite numbers"),
        ("x = [1, 1]", 'x = ["1", "1"]', "finite numbers"),
        (", ay = [-0.5, 0.5]", "", "'ay' needs bounds"),
        ("ay =", "az =", "Unknown control 'az'"),
        ("[7, 8, 8, 9]", "[8, 7, 8, 9]", "Region 'goal'.*x from, x to"),
        ("[7, 8, 8, 9]", "[7, 8, 8, inf]", "Region 'goal'.*4 finite numbers"),
        ("{ box = [7, 8, 8, 9] }", "[7, 8, 8, 9]", "Region 'goal'.*one shape"),
        ("disc", "disk", "Did you mean 'disc'"),
        ("1.5]", "0]", "radius above 0"),
        (", [1, 8]", "", "three or more"),
        ("[1, 8]", "[1, 6]", "has no area"),
        ("[regions]", 'predicates = { late = "F x > 0" }\n[regions]', "only comparisons"),
        ("[regions]", 'predicates = { goal = "x > 0" }\n[regions]', "name of its own"),
    ],
)
def test_mistakes_are_named(load, old, new, reason):
    with pytest.raises(StlGymError, match=rf"yard\.toml: .*{reason}"):
        load(EXAMPLE.replace(old, new))


@pytest.mark.parametrize("source", ["papre", "x" * 5000, None], ids=["typo", "long", "none"])
def test_a_world_that_does_not_exist(source):
    with pytest.raises(StlGymError, match="There is no world"):
        World.load(source)


def test_a_folder_is_no_world(tmp_path):
    with pytest.raises(StlGymError, match="Cannot read"):
        World.load(tmp_path)
