import copy
import os
import pickle
import subprocess
import sys
import time
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageColor

from stl_gym import StlGymError, Suite, World, parse
from stl_gym.rendering import style, window
from stl_gym.rendering.animation import save_gif
from stl_gym.rendering.canvas import pygame
from stl_gym.rendering.figures import new_figure, plot, save_figure
from stl_gym.rendering.frames import Outcome, Renderer
from stl_gym.rendering.scene import Scene
from stl_gym.rendering.text import fit_title, width_of
from stl_gym.rendering.view import View, axes_of, view_of
from stl_gym.world.shapes import Box, Disc, Polygon
from stl_gym.world.trajectory import Trajectory

PAPER = World.load("paper")
REACH = parse("F[0,20] r2_2")
AT_START = [[0.3, 0.3, 0.0]]


def drive(formula=REACH, world=PAPER, action=(-0.4, 0.06), seed=0):
    actions = np.tile(action, (world.horizon, 1))
    states = world.simulate(world.sample_starts(np.random.default_rng(seed)), actions)
    robustness, satisfied = Suite([formula], world).judge(states, np.array(0))
    return Trajectory(parse(formula), world, states, actions, float(robustness), bool(satisfied))


def plane(regions, horizon=10, start=(0, 0), speed=1):
    controls = {"vx": (-speed, speed), "vy": (-speed, speed)}
    ranges = {"x": (start[0], start[0]), "y": (start[1], start[1])}
    return World("single_integrator", horizon, controls, ranges, regions)


def where(frame, colour):
    return (frame == ImageColor.getrgb(colour)).all(axis=-1)


def around(renderer, frame, place, reach):
    column, row = renderer.to_pixels(place).round().astype(int)
    return frame[row - reach : row + reach + 1, column - reach : column + reach + 1]


def last_frame(trajectory):
    return Renderer(trajectory.world).frame(trajectory.formula, trajectory.states, Outcome.of(trajectory))


@pytest.fixture
def screen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(window, "FRAMES_PER_SECOND", 1000)
    yield lambda: pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    pygame.display.quit()


def test_the_vehicle_and_each_step_are_where_the_trace_says():
    renderer, states = Renderer(PAPER), drive().states[:12]
    frame = renderer.frame(REACH, states)
    assert frame.dtype == np.uint8 and frame.shape[0] % 16 == frame.shape[1] % 16 == 0
    assert where(around(renderer, frame, states[-1, :2], 1), style.INK).all()
    for state in states[:-1]:
        assert where(around(renderer, frame, state[:2], 1), style.TRAIL).all()
    assert where(around(renderer, frame, (7, 1), 3), style.PAPER).all()


@pytest.mark.parametrize(("theta", "ahead"), [(0, (0, 1)), (np.pi / 2, (1, 0)), (-3 * np.pi, (0, -1))])
def test_the_vehicle_points_along_theta_or_else_its_last_move(theta, ahead):
    place, ahead = np.array([6.0, 1.5]), np.array(ahead)
    traces = (PAPER, [[*place, theta]]), (plane(PAPER.regions), [place - ahead, place, place])
    for world, states in traces:
        renderer = Renderer(world)
        frame = renderer.frame(REACH, states)
        assert where(around(renderer, frame, place + 0.16 * ahead, 0), style.INK).all()
        assert not where(around(renderer, frame, place - 0.16 * ahead, 0), style.INK).any()


@pytest.mark.parametrize("distance", [20, 1e9, 1e300])
def test_a_vehicle_off_the_map_is_marked_at_the_edge(distance):
    renderer = Renderer(PAPER)
    frame = renderer.frame(REACH, [*AT_START, [distance, 4.5, 0]])
    assert where(around(renderer, frame, (9.3, 4.5), 5), style.INK).sum() > 20


def test_roles_differ_by_hatching_as_well_as_colour():
    renderer = Renderer(PAPER)
    frame = renderer.frame("F r1_1 & G !r3_1 & F r4_4 & (!r4_4 U r2_3)", AT_START)
    looks = {
        (3.5, 8.4): style.GOAL,
        (7.5, 4.4): style.FORBIDDEN,
        (8.5, 8.4): style.BOTH,
        (3.5, 3.4): style.PLAIN,
    }
    for place, look in looks.items():
        patch = around(renderer, frame, place, 8)
        assert where(patch, look.fill).any()
        assert where(patch, look.fill).all() == (look.hatch is None)


def test_the_verdict_shows_only_with_an_outcome():
    renderer = Renderer(PAPER)
    for outcome, good, bad in (
        (None, False, False),
        ((0.0, True), True, False),
        ((-np.inf, False), False, True),
    ):
        header = renderer.frame(REACH, AT_START, outcome and Outcome(*outcome))[:100]
        assert (where(header, style.GOOD).any(), where(header, style.BAD).any()) == (good, bad)


def test_frames_are_independent_of_each_other():
    renderer = Renderer(PAPER)
    first = renderer.frame(REACH, AT_START)
    kept = first.copy()
    first[:] = 0
    renderer.frame(REACH, drive().states, Outcome(1.0, True))
    assert np.array_equal(renderer.frame(REACH, AT_START), kept)


def test_backgrounds_are_cached_within_a_bound():
    renderer = Renderer(PAPER)
    for last in [*range(40), 39]:
        renderer.frame(f"F[0,{last}] r1", AT_START)
    assert renderer._background.cache_info().hits == 1 and renderer._background.cache_info().currsize < 40


@pytest.mark.parametrize(
    "world",
    [
        plane({}),
        plane({}, speed=0),
        plane({"wide": Box(0, 500, 0, 1)}, horizon=200),
        plane({"tall": Polygon(((0, 0), (1, 0), (0, 90))), "dot": Disc(3, 3, 1e-6)}),
        plane({"tiny": Disc(2e-9, 2e-9, 1e-9)}, speed=1e-10),
        plane({"huge": Box(1e30, 2e30, 1e30, 2e30)}, speed=1e29),
        plane({"far": Box(5e9, 5e9 + 9, 0, 9)}, start=(5e9, 0)),
    ],
)
def test_any_world_shows_its_vehicle(world, tmp_path):
    formula = " & ".join(["F x > 0", *(f"G !{name}" for name in world.regions)])
    trajectory, renderer = drive(formula, world, (0.1, 0.1)), Renderer(world)
    frame = last_frame(trajectory)
    assert frame.shape == last_frame(drive()).shape
    assert where(around(renderer, frame, trajectory.states[-1], 1), style.INK).all()
    for axis in axes_of(view_of(world).square()):
        assert len(set(axis.labels)) == len(axis.ticks) >= 3 and max(map(len, axis.labels)) <= 6
    save_figure(plot(trajectory), tmp_path / "map.svg")


@pytest.mark.parametrize(
    ("left", "right", "title", "labels"),
    [
        (-3, 9, "x", "−2 0 2 4 6 8"),
        (0, 0.5, "x", "0 0.1 0.2 0.3 0.4 0.5"),
        (5e9, 5e9 + 20, "x − 5000000000", "0 5 10 15 20"),
    ],
)
def test_ticks_are_round_and_short(left, right, title, labels):
    across, _ = axes_of(View(left, right, 0, 0.1))
    assert (across.title, across.labels) == (title, labels.split())


def test_a_field_does_not_colour_the_whole_map():
    world = plane({"field": Box(0, 10, 0, 10), "goal": Box(7, 8, 8, 9), "wall": Box(2.2, 4.4, 6.4, 11)})
    renderer = Renderer(world)
    frame = renderer.frame("F goal & G field", [[0, 0]])
    assert where(around(renderer, frame, (5, 3), 3), style.PAPER).all()
    assert where(around(renderer, frame, (7.5, 8.3), 3), style.GOAL.fill).all()


def test_nested_regions_all_get_labels_that_do_not_collide():
    rings = plane({f"ring{size}": Disc(5, 5, size) for size in (1, 2, 4)} | {"twin": Disc(5, 5, 2)})
    for world in PAPER, rings:
        labels = Scene(world, view_of(world), 47).drawing([]).labels
        assert {label.text for label in labels} == set(world.regions)
        for one, other in combinations(labels, 2):
            across, up = np.abs(one.centre - other.centre) * 47
            widths = sum(width_of(label.text, style.LABEL_SIZE) for label in (one, other))
            assert across > widths / 2 or up > style.LABEL_SIZE


@pytest.mark.parametrize("text", ["F a", " & ".join(["F[0,10] goal"] * 9), "a | " * 9000, "n" * 9000])
def test_titles_fit_and_lose_nothing_silently(text):
    lines, size = fit_title(text, 480)
    assert len(lines) <= 3 and all(width_of(line, size) <= 485 for line in lines)
    assert " ".join(lines) == text or lines[-1].endswith("…")


def test_bad_input_is_an_error(tmp_path):
    renderer = Renderer(PAPER)
    mistakes = [
        ("one row for each step", lambda: renderer.frame(REACH, AT_START[0])),
        ("one row for each step", lambda: renderer.frame(REACH, np.empty((0, 3)))),
        ("finite", lambda: renderer.frame(REACH, [[0, np.nan, 0]])),
        ("Unknown region 'r9'", lambda: renderer.frame("F r9", AT_START)),
        ("no trajectories", lambda: save_gif([], tmp_path / "a.gif")),
        ("must end in .gif", lambda: save_gif(drive(), tmp_path / "a.mp4")),
        ("must end in .png", lambda: save_figure(new_figure()[0], tmp_path / "a.jpg")),
        ("no trajectories", lambda: plot({})),
        ("Only a Trajectory", lambda: plot(np.zeros((21, 3)))),
        ("different worlds", lambda: plot([drive(), drive("F x > 0", plane({}))])),
    ]
    for message, mistake in mistakes:
        with pytest.raises(StlGymError, match=message):
            mistake()
    assert not list(tmp_path.iterdir())


def test_rendering_is_silent_light_and_needs_no_display():
    script = """
import sys
import stl_gym.rendering.style
assert not {"pygame", "matplotlib"} & set(sys.modules)
from stl_gym import World
from stl_gym.rendering.frames import Outcome, Renderer
renderer = Renderer(World.load("paper"))
renderer.frame("F r1", [[0, 0, 0]])
import os, pygame
assert not pygame.display.get_init()
os.environ["SDL_VIDEODRIVER"] = "dummy"
renderer.show("F r1", [[0, 0, 0]])
assert not (pygame.get_init() or pygame.mixer.get_init() or pygame.joystick.get_init())
assert not {"torch", "matplotlib"} & set(sys.modules)
"""
    bare = {key: value for key, value in os.environ.items() if not key.startswith(("DISPLAY", "SDL", "PYGAME"))}
    result = subprocess.run([sys.executable, "-c", script], env=bare, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


def test_two_renderers_share_the_window_and_close_safely(screen):
    one, other = Renderer(PAPER), Renderer(PAPER)
    expected = one.frame(REACH, AT_START)
    one.show("F r1", AT_START)
    other.show(REACH, AT_START)
    one.close()
    one.close()
    assert np.array_equal(screen(), expected)
    pygame.quit()  # as other environments do when they close
    other.show(REACH, AT_START)
    assert np.array_equal(screen(), expected)
    for twin in one, copy.deepcopy(other), pickle.loads(pickle.dumps(other)):
        assert np.array_equal(twin.frame(REACH, AT_START), expected)
    other.close()
    assert not pygame.display.get_init()


def test_a_window_that_the_user_closes_stays_closed(screen):
    renderer = Renderer(PAPER)
    renderer.show(REACH, AT_START)
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    for _ in range(2):
        renderer.show(REACH, AT_START)
        assert not pygame.display.get_init()


def test_the_window_keeps_its_pace(screen, monkeypatch):
    monkeypatch.setattr(window, "FRAMES_PER_SECOND", 20)
    renderer, began = Renderer(PAPER), time.monotonic()
    for _ in range(3):
        renderer.show(REACH, AT_START)
    assert time.monotonic() - began >= 0.1
    renderer.close()


def test_a_long_episodes_gif_skips_frames_and_ends_on_the_last_state(tmp_path, monkeypatch):
    monkeypatch.setattr("stl_gym.rendering.animation._MOST_STEPS_SHOWN", 10)
    long = drive("F goal", plane({"goal": Disc(4, 4, 1)}, horizon=4000), (0.001, 0.001))
    save_gif(long, tmp_path / "long.gif")
    with Image.open(tmp_path / "long.gif") as gif:
        assert gif.n_frames == 11
        gif.seek(10)
        assert np.abs(np.asarray(gif.convert("RGB"), int) - last_frame(long)).mean() < 0.3


def test_a_gif_plays_each_state_and_pauses_on_each_verdict(tmp_path):
    first, second = drive(), drive("F goal", plane({"goal": Disc(4, 4, 1)}), (0.4, 0.4))
    save_gif([first, second], tmp_path / "run.gif")
    assert (tmp_path / "run.gif").stat().st_size < 120_000
    with Image.open(tmp_path / "run.gif") as gif:
        assert (gif.n_frames, gif.info["loop"], gif.info["duration"]) == (21 + 11, 0, 200)
        for index, trajectory in (20, first), (31, second):
            gif.seek(index)
            error = np.abs(np.asarray(gif.convert("RGB"), int) - last_frame(trajectory))
            assert gif.info["duration"] > 1000
            assert error.mean() < 0.3 and error.max() < 64


def test_plot_gives_each_label_a_look_and_its_mean():
    several = [replace(drive(seed=seed), robustness=score) for seed, score in enumerate([0.1, 0.4])]
    _, ax = new_figure()
    assert plot({"ours": several, "theirs": drive(action=(-0.5, 0))}, ax) is ax
    trails = [line for line in ax.lines if len(line.get_xdata()) == 21]
    assert np.array_equal(trails[1].get_xydata(), several[1].states[:, :2])
    assert [(line.get_color(), line.get_marker()) for line in trails] == list(map(style.series_style, (0, 0, 1)))
    assert "ours\nmean robustness 0.250" in ax.get_legend().get_texts()[0].get_text()


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?xml")])
def test_figures_keep_users_text_literal_in_each_format(suffix, magic, tmp_path):
    name = r"_é $\oops{$"  # an error if read as mathematics
    ax = plot({name: drive(f"F `{name}`", plane({name: Box(1, 9, 1, 9)}))})
    save_figure(ax.figure, tmp_path / f"map.{suffix}")
    assert (tmp_path / f"map.{suffix}").read_bytes().startswith(magic)
    assert name in ax.get_title() and ax.texts[0].get_text() == name
    assert ax.get_legend().get_texts()[0].get_text().startswith(name)
