"""Obstacles, limits, the radius and shapes that move. Shapely is the judge of all geometry."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import shapely
import torch
from PIL import Image

import stl_gym
from stl_gym import Box, Disc, OccupancyMap, Polygon, StlGymError, Suite, World
from stl_gym.planning.problems import Problems
from stl_gym.world.trajectory import Trajectories

YARD = World(
    "single_integrator",
    4,
    {"vx": (-8, 8), "vy": (-8, 8)},
    {"x": 1, "y": 1},
    {"goal": Box(8, 10, 0, 2), "pond": Disc(5, 6, 1), "cart": Box(0, 1, 8, 9, path=[(0, 0, 0), (2, 8, 0)])},
    {"slow": "vx < 3", "wet": "pond | cart"},
    dt=0.5,
    radius=0.25,
    limits={"x": (0, 10), "y": (0, 10)},
    obstacles={"wall": Box(4.99, 5.01, 0, 3)},
)
ROUND_THE_WALL = [(1, 1), (3, 4), (7, 4), (9, 1), (9, 1)]


def driven(formula, places, world=YARD):
    places = np.array(places, float)
    return Trajectories.score_one(Suite([formula], world), places, np.diff(places, axis=0) / world.dt / 8)


def random_polygon(generator):
    """A maze-like outline: the union of random triangles, without its holes."""
    triangles = shapely.union_all(shapely.polygons(generator.uniform(0, 10, (4, 3, 2))))
    return shapely.Polygon(shapely.get_parts(triangles)[0].exterior)


@pytest.mark.parametrize("seed", range(12))
def test_any_polygon_has_shapelys_inside_and_clearance(seed):
    generator = np.random.default_rng(seed)
    theirs, steps = random_polygon(generator), generator.uniform(-1, 11, (400, 1, 2))
    steps = steps + generator.normal(size=(400, 2, 2))
    ours, lines = Polygon(theirs.exterior.coords), shapely.linestrings(steps)
    plain = World("single_integrator", 1, YARD.controls, {"x": -5}, {"zone": ours})
    assert (Suite(["zone"], plain).judge(steps, 0).satisfied == shapely.contains_xy(theirs, *steps[:, 0].T)).all()
    clear = shapely.distance(lines, theirs) - 0.3
    assert (Suite(["G !zone"], replace(plain, radius=0.3)).scorer.judge(steps, 0).satisfied == (clear > 0)).all()
    scores = Suite(["x < 99"], replace(plain, regions={}, obstacles={"zone": ours}, radius=0.3)).scorer.judge(steps, 0)
    assert (scores.satisfied == (clear > 0)).all()
    np.testing.assert_allclose(scores.robustness[clear > 0], clear[clear > 0], atol=1e-9)


def test_a_moving_obstacle_is_met_between_the_samples():
    generator = np.random.default_rng(0)
    disc = Disc(0, 0, 0.5, path=[(0.1, 2, 2), (0.7, 8, 3), (0.8, 3, 7), (1.9, 6, 6)])
    world = replace(YARD, limits={}, obstacles={"trolley": disc})
    places, times = generator.uniform(1, 9, (200, 5, 2)), np.linspace(0, 2, 8001)
    dense = np.array([[np.interp(times, 0.5 * np.arange(5), column) for column in each.T] for each in places])
    expected = np.hypot(*(dense - disc.offset(times).T).swapaxes(0, 1)).min(axis=1) - 0.75
    np.testing.assert_allclose(Suite(["x < 99"], world).scorer.robustness(places, 0), expected, atol=5e-3)


def test_walls_and_limits_bind_without_being_named():
    assert driven("F goal", ROUND_THE_WALL).robustness == pytest.approx(0.75)
    jumped = driven("F goal", [(1, 1), (3, 1), (7, 1), (9, 1), (9, 1)])
    assert not jumped and "hits the obstacle 'wall' from step 1 to 2" in jumped.failure.describe()
    left = driven("F goal", [*ROUND_THE_WALL[:4], (11, 1)])
    assert not left and "leaves the limits of x, [0, 10], at step 4" in left.failure.describe()


def test_the_radius_grows_bans_and_not_goals():
    places = [(1, 1), (3, 4.9), (7, 4.9), (8.1, 1.9), (8.1, 1.9)]
    assert driven("F goal", places) and driven("G !wet", places, replace(YARD, radius=0))
    assert "It fails G !(pond | cart)" in driven("F goal & G !wet", places).failure.describe()


def test_formulas_name_controls_moving_regions_and_seconds():
    assert not driven("G slow", ROUND_THE_WALL) and driven("F[0,1.5s] (slow & goal)", ROUND_THE_WALL)
    assert not driven("F[0,1.4s] goal", ROUND_THE_WALL)
    waiting = [(1, 1), (2, 5), (4.5, 8.5), (4.5, 8.5), (4.5, 8.5)]
    assert driven("F[2,2] cart", waiting) and not driven("F[3,4] cart", waiting)


def test_the_gradient_covers_every_derived_signal():
    trolley = Disc(0, 0, 0.5, path=[(0, 2, 6), (1.3, 6, 2)])
    controls, limits = {"ax": (-3, 3), "ay": (-3, 3)}, {"vx": (-0.5, 0.5), "x": (0, 9)}
    world = replace(YARD, dynamics="double_integrator", controls=controls, limits=limits, predicates={})
    world = replace(world, obstacles={**YARD.obstacles, "trolley": trolley}, start={"x": 4, "y": 3.5})
    suite = Suite(["F cart & G (ax < 1) & G !pond"], world)
    problem = Problems(suite, np.zeros(1, int), world.middle_start[None])
    actions = np.random.default_rng(0).uniform(-1, 1, (1, 4, 2))
    shifts = 1e-6 * np.eye(8).reshape(8, 1, 4, 2)
    slopes = [(problem.smooth(actions + x, 0.3)[0] - problem.smooth(actions - x, 0.3)[0]) / 2e-6 for x in shifts]
    np.testing.assert_allclose(problem.smooth(actions, 0.3)[1].ravel(), np.ravel(slopes), atol=1e-6)
    states = torch.tensor(world.simulate(problem.starts, actions), requires_grad=True)
    suite.scorer.robustness(states, 0, 0.3, actions).sum().backward()
    np.testing.assert_allclose(states.grad, suite.scorer.gradient(states.detach().numpy(), 0, 0.3, None, actions)[1])


def test_an_episodes_reward_includes_walls_and_controls():
    for formula, places in [("F goal & G (vx < 8.5)", ROUND_THE_WALL), ("F goal", [(x, 1) for x in (1, 3, 7, 9, 9)])]:
        env = gym.make("STL2D-v0", specs=[formula], encoding="one_hot", world=YARD)
        env.reset(seed=0)
        rewards = [env.step(step / 4)[1] for step in np.diff(places, axis=0)]
        assert rewards[-1] == pytest.approx(driven(formula, places).robustness)


def test_built_in_vehicles_follow_dt():
    world = World("differential_drive", 2, {"v": (0, 2), "omega": (-np.pi, np.pi)})
    assert replace(world, dt=0.5).simulate([0, 0, 0], np.ones((2, 2)))[-1] == pytest.approx([1, 1, np.pi])


def test_starts_are_free():
    starts = replace(YARD, start={"x": (4, 6), "y": (0, 2)}).sample_starts(np.random.default_rng(0), 500)
    assert abs(starts[:, 0] - 5).min() > 0.26
    for start, message in [({"x": 5, "y": 1}, "inside the obstacle 'wall'"), ({"x": -1}, "outside its limits")]:
        with pytest.raises(StlGymError, match=message):
            replace(YARD, start=start)
    with pytest.raises(StlGymError, match=r"within the vehicle's radius of 0\.25 of the obstacle 'wall'"):
        stl_gym.plan("F goal", YARD, start=[4.9, 1])


@pytest.fixture
def floor_plan(tmp_path):
    pixels = np.full((20, 30), 254, np.uint8)
    pixels[:12, 10], pixels[15:, 20:] = 0, 205
    Image.fromarray(pixels).save(tmp_path / "floor.pgm")
    (tmp_path / "floor.yaml").write_text(
        "image: floor.pgm\nresolution: 5e-1\norigin: [-1, -2, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.1\n"
    )
    (tmp_path / "floor.toml").write_text(
        'dynamics = "single_integrator"\nhorizon = 1\ncontrols = { vx = [-1, 1], vy = [-1, 1] }\nmap = "floor.yaml"\n'
    )
    return tmp_path


def test_a_ros_map_blocks_all_that_is_not_free(floor_plan):
    world, steps = World.load(floor_plan / "floor.toml"), np.random.default_rng(0).uniform(-3, 15, (4000, 2, 2))
    free = shapely.box(-1, -2, 14, 8) - shapely.box(4, 2, 4.5, 8) - shapely.box(9, -2, 14, 0.5)
    scores, lines = Suite(["x < 99"], world).scorer.judge(steps, 0), shapely.linestrings(steps)
    is_free = shapely.contains_properly(free, lines)
    assert (scores.satisfied == is_free).all()
    np.testing.assert_allclose(scores.robustness[is_free], shapely.distance(lines, free.boundary)[is_free], atol=1e-7)


def test_a_stored_world_holds_its_map_and_all_else(floor_plan):
    world = World.load(floor_plan / "floor.toml")
    (floor_plan / "floor.pgm").unlink()
    assert [World.from_data(each.to_data(), "copy") for each in (world, YARD)] == [world, YARD]
    with pytest.raises(StlGymError, match=r"floor\.pgm is missing"):
        World.load(floor_plan / "floor.toml")


def test_a_maps_description_is_read_as_people_type_it(floor_plan):
    path = floor_plan / "floor.yaml"
    text, expected = path.read_text(), OccupancyMap.load(path)
    path.write_text(text.replace("negate: 0", "negate: '0'") + "mode: Trinary\n")
    assert OccupancyMap.load(path) == expected
    path.write_text(text.replace("negate", "\tnegate"))
    for source, message in [(path, "line 4: This is not valid YAML"), (path.with_suffix(".pgm"), "Give the YAML file")]:
        with pytest.raises(StlGymError, match=message):
            OccupancyMap.load(source)


def test_a_rotated_map_is_refused(floor_plan):
    (floor_plan / "floor.yaml").write_text((floor_plan / "floor.yaml").read_text().replace("-2, 0]", "-2, 0.4]"))
    with pytest.raises(StlGymError, match="rotated map"):
        World.load(floor_plan / "floor.toml")
