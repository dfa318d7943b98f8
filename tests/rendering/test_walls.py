"""Pictures of obstacles, maps, shapes that move and the vehicle's body."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageColor

from stl_gym import Box, Disc, OccupancyMap, Polygon, Suite, World, parse, plot, plot_world, save_gif
from stl_gym.rendering import style
from stl_gym.rendering.frames import Renderer
from stl_gym.rendering.scene import Scene
from stl_gym.rendering.view import view_of
from stl_gym.world.trajectory import Trajectories

YARD = World(
    "differential_drive",
    10,
    {"v": (0, 2), "omega": (-1, 1)},
    {"x": 1, "y": 1},
    {
        "bay": Polygon([(5, 5), (9, 5), (9, 9), (8, 9), (8, 6), (6, 6), (6, 9), (5, 9)]),
        "cart": Box(0, 2, 8, 9.5, path=[(0, 0, 0), (5, 0, -5)]),
    },
    {"wet": "bay"},
    dt=0.5,
    radius=0.6,
    limits={"x": (0, 10), "y": (0, 10)},
    obstacles={"wall": Box(5, 6, 0, 3), "trolley": Disc(3.5, 4, 0.5, path=[(0, 0, 0), (5, 0, 5)])},
)


def shows(renderer, frame, place, colour, reach=2):
    column, row = renderer.to_pixels(place).round().astype(int)
    patch = frame[row - reach : row + reach + 1, column - reach : column + reach + 1]
    return (patch == ImageColor.getrgb(colour)).all(axis=-1).any()


def crash():
    actions = np.tile([1.0, 0], (10, 1))
    return Trajectories.score_one(Suite(["F cart"], YARD), YARD.simulate([1, 1, 0], actions), actions)


def test_a_frame_shows_walls_limits_and_the_vehicles_size():
    renderer = Renderer(YARD)
    frame = renderer.frame("F cart", [[2, 2, 0]])
    assert shows(renderer, frame, (5.5, 1), style.WALL.fill) and shows(renderer, frame, (10.3, 5), style.OUTSIDE.fill)
    assert shows(renderer, frame, (2, 2.5), style.BODY.fill) and not shows(renderer, frame, (2, 2.7), style.BODY.fill)


@pytest.mark.parametrize("step", [0, 4, 10])
def test_shapes_that_move_are_where_they_are_at_that_time(step):
    renderer = Renderer(YARD)
    frame = renderer.frame("F cart", [[8, 1, 0]] * (step + 1))
    for other in (0, 4, 10):
        assert shows(renderer, frame, (3.5, 4 + other / 2), style.MOVING.fill) == (other == step)
        assert shows(renderer, frame, (1, 8.4 - other / 2), style.GOAL.fill) == (other == step)


def test_a_group_bans_its_regions_and_hatching_keeps_out_of_their_bays():
    renderer = Renderer(YARD)
    frame = renderer.frame("G !wet & G v < 1", [[1, 1, 0]])
    hatched = [shows(renderer, frame, (x, 7.5), style.FORBIDDEN.hatch, 8) for x in (5.5, 7, 8.5)]
    assert hatched == [True, False, True]
    labels = Scene(YARD, view_of(YARD), 40).drawing([parse("G !wet")]).labels
    assert next(label for label in labels if label.text == "bay").hatched


def test_a_wall_of_one_cell_shows_on_a_large_map_whose_unexplored_border_is_left_out():
    blocked = np.ones((4000, 4000), bool)
    blocked[:2000, :3000] = False
    blocked[:1000, 1501] = True
    grid = OccupancyMap(0.01, (-1, -2), blocked.shape, np.packbits(blocked).tobytes())
    world = World("single_integrator", 5, {"vx": (-1, 1), "vy": (-1, 1)}, map=grid)
    assert view_of(world).centre == pytest.approx([14, 8])
    renderer = Renderer(world)
    frame = renderer.frame("x > 0", [[0, 0]])
    assert [shows(renderer, frame, (14.015, y), style.WALL.fill) for y in (3, 13)] == [True, False]
    assert len(plot_world(world).images) == 1


def test_a_figure_marks_a_collision_in_seconds_and_times_the_routes():
    ax = plot(crash())
    assert "collides between 1.5 s and 2 s" in [text.get_text() for text in ax.get_legend().get_texts()]
    assert {"5 s", "trolley", "cart"} <= {text.get_text() for text in ax.texts}


def test_a_gif_keeps_the_walls_colour(tmp_path):
    save_gif(crash(), tmp_path / "crash.gif")
    with Image.open(tmp_path / "crash.gif") as gif:
        assert shows(Renderer(YARD), np.asarray(gif.convert("RGB")), (5.5, 2.5), style.WALL.fill)


def test_an_environment_draws_a_failure_that_a_control_causes():
    world = replace(YARD, horizon=1)
    env = gym.make("STL2D-v0", specs=["G v < 1"], encoding="none", world=world, render_mode="rgb_array")
    env.reset(seed=0)
    assert env.step(np.array([1, 0], np.float32))[1] == -1
    assert shows(Renderer(world), env.render(), (1, 1), style.BAD, 10)
