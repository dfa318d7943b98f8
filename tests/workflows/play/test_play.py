import json
import math
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import ImageColor, ImageGrab

import stl_gym
from stl_gym.rendering import panel, style
from stl_gym.rendering.canvas import pygame
from stl_gym.workflows.play import screen
from stl_gym.workflows.play.attempts import Pilot, Task
from stl_gym.workflows.play.game import STEP_SECONDS, Game

FORMULA, OTHER, START = "F[0,10] r2_1 & F[11,20] r4_3", "F[0,20] r3_1", [0.3, 0.3, 0]


class Player:
    """Gives a game pygame's events, on a clock of its own, and draws it after each."""

    def __init__(self, formula=FORMULA, agent="stl2vec", world="paper", start=START):
        pilot, self.now = Pilot(stl_gym.World.load(world), agent, 0), 0.0
        self.game = Game(pilot, Task(formula), np.array(start, float), ["F[0,20] r1_1", OTHER], ThreadPoolExecutor(1))
        self.surface = pygame.Surface(panel.WINDOW_SIZE, depth=32)

    def send(self, kind, **details):
        self.game.handle(pygame.event.Event(kind, details), self.now)
        if self.game.pending:
            wait([self.game.pending])
            self.game.update(self.now)
        screen.draw(self.surface, self.game, self.now)

    def tap(self, *keys, mod=0):
        for key in keys:
            for kind in (pygame.KEYDOWN, pygame.KEYUP):
                self.send(kind, key=getattr(pygame, f"K_{key}"), mod=mod)

    def enter(self, text):
        self.tap("RETURN")
        self.send(pygame.TEXTINPUT, text=text)
        self.tap("RETURN")

    def click(self, pressed, released=None):
        self.send(pygame.MOUSEBUTTONDOWN, button=1, pos=pressed)
        self.send(pygame.MOUSEBUTTONUP, button=1, pos=released or pressed)

    def watch(self, steps):
        for _ in range(steps):
            self.now += STEP_SECONDS * 1.01
            self.game.update(self.now)

    @property
    def states(self):
        return np.array(self.game.episode.states)


def test_the_agent_drives_as_in_run_while_the_parts_are_decided():
    player, expected = Player(), stl_gym.run(FORMULA, "stl2vec", start=START)["stl2vec"][0]
    player.watch(10)
    verdicts = {str(part.subformula): part.status.verdict for part in player.game.episode.parts}
    assert (verdicts[FORMULA], verdicts["F[0,10] r2_1"]) == ("undecided", "satisfied")
    assert player.game.episode.inner == [False, False, True, False, True]
    player.watch(15)
    ((driver, trajectory),) = player.game.played
    assert (driver, trajectory.robustness) == ("stl2vec", expected.robustness)
    np.testing.assert_array_equal(trajectory.states, expected.states)


def test_pause_step_and_restart():
    player = Player()
    player.watch(2), player.tap("SPACE"), player.watch(3), player.tap("s")
    assert len(player.states) == 4
    player.tap("r"), player.watch(2)
    assert player.states.tolist() == [START]
    player.tap("SPACE"), player.watch(1), player.tap("n")
    assert len(player.states) == 1 and player.states[0, 0] != START[0]


def test_a_click_sets_the_start_and_a_drag_the_heading():
    player = Player()
    x, y = player.game.renderer.to_pixels([6, 2]).round().astype(int).tolist()
    player.click((x, y), (x + 40, y))
    np.testing.assert_allclose(player.states, [[6, 2, math.pi / 2]], atol=0.02)
    player.click((5, 5))
    np.testing.assert_allclose(player.states, [[6, 2, math.pi / 2]], atol=0.02)


def test_a_typed_or_picked_formula_takes_over_from_the_present_state():
    player = Player()
    player.watch(3)
    here = player.states[-1]
    player.enter("F[0,20] r2_2")
    assert str(player.game.episode.formula) == "F[0,20] r2_2" and player.states.tolist() == [here.tolist()]
    player.tap("RETURN"), player.send(pygame.TEXTINPUT, text="r3"), player.tap("DOWN", "RETURN")
    assert str(player.game.episode.formula) == OTHER
    player.click(panel.BOX.center), player.tap("TAB", "BACKSPACE"), player.send(pygame.TEXTINPUT, text="4")
    player.tap("RETURN")
    assert str(player.game.episode.formula) == "F[0,20] r3_4"
    player.click(panel.BOX.center), player.click((700, 225))
    assert str(player.game.episode.formula) == OTHER


@pytest.mark.parametrize(
    ("text", "message", "cursor"),
    [("F[0,5 r1", "expected ']'", 6), ("F r5_1", "Did you mean", 2), ("F[0,99] r1", "horizon is 20", 10)],
)
def test_a_bad_formula_is_explained_and_the_episode_goes_on(text, message, cursor):
    player = Player()
    player.watch(2), player.enter(text), player.watch(2)
    assert message in player.game.error and player.game.prompt.cursor == cursor
    player.tap("ESCAPE"), player.watch(1)
    assert str(player.game.episode.formula) == FORMULA and len(player.states) == 4


def test_english_is_driven_but_an_unsure_reading_only_once_it_is_picked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    player = Player(agent=None)
    player.enter("go to r2")
    assert player.game.episode.formula == stl_gym.parse("F r2")
    player.enter("robot 7, go to r3"), player.tap("RETURN"), player.watch(2)
    assert "Nothing was driven" in player.game.error and len(player.states) == 1
    player.tap("DOWN")
    picked = player.game.prompt.task.meaning
    player.tap("RETURN")
    assert player.game.episode.formula == picked and not list(tmp_path.iterdir())


def test_the_user_takes_over_and_is_scored():
    player = Player()
    player.watch(2), player.tap("UP", "RIGHT"), player.tap("UP", mod=pygame.KMOD_LSHIFT), player.watch(5)
    assert len(player.states) == 6
    for key in (pygame.K_UP, pygame.K_LEFT):
        player.send(pygame.KEYDOWN, key=key, mod=0)
    player.watch(40)
    ((driver, trajectory),) = player.game.played
    assert driver == "stl2vec, then you" and "You scored" in screen.status(player.game)
    np.testing.assert_allclose(trajectory.controls[2:7], [[1.5, 0], [0, 1], [0.5, 0], [1.5, -1], [1.5, -1]], atol=1e-9)
    assert trajectory.robustness == stl_gym.Suite([FORMULA]).robustness(trajectory.states)[0]
    player.tap("a"), player.watch(20)
    assert player.game.played[1].driver == "stl2vec"


def test_another_world_is_driven_by_the_planner_and_along_its_axes(yard_file):
    player = Player("F goal & G !rock", None, yard_file, [1, 2, 0, 0])
    player.watch(10), player.tap("RIGHT", "DOWN")
    assert (player.game.played[0].driver, player.game.played[0].trajectory.satisfied) == ("planner", True)
    assert player.states[:, 2:].tolist() == [[0, 0], [0.5, 0], [0.5, -0.5]]


def test_walls_refuse_a_start_and_the_user_can_drive_on_after_a_collision():
    cart, wall = stl_gym.Box(0, 1, 3, 4, path=[(0, 0, 0), (2, 4, 0)]), stl_gym.Box(2, 4, -1, 1)
    keywords = {"regions": {"cart": cart}, "obstacles": {"wall": wall}, "dt": 0.5, "radius": 0.2}
    world = stl_gym.World("differential_drive", 5, {"v": (0, 2), "omega": (-1, 1)}, **keywords)
    player = Player("G (v < 3 & !cart)", "random", world, [0, 0, 0])
    player.click(tuple(player.game.renderer.to_pixels([3, 0]).astype(int)))
    assert "inside the obstacle 'wall'" in player.game.error
    player.tap("SPACE", "r", "UP", "UP", "UP")
    assert player.game.episode.parts[0].status.verdict == "violated"
    player.tap("UP", "RIGHT")
    trajectory = player.game.played[0].trajectory
    assert trajectory.states[-1] == pytest.approx([4, 0, -0.5]) and trajectory.failure.collision
    assert player.game.episode.parts[0].status.lower == pytest.approx(trajectory.robustness)


def test_with_no_screen_it_says_so(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with pytest.raises(stl_gym.StlGymError, match="needs a screen"):
        stl_gym.play()


def started(stack, command, **options):
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options))
    stack.callback(process.terminate)
    return process


@pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")
def test_a_real_window_answers_real_keys():
    def xdotool(*arguments):
        return subprocess.run(["xdotool", *map(str, arguments)], env=env, capture_output=True, text=True).stdout.strip()

    def window():
        return xdotool("search", "--pid", game.pid)

    def until(words):
        deadline = time.monotonic() + 60
        while words not in (caption := xdotool("getwindowname", window())):
            assert game.poll() is None and time.monotonic() < deadline, caption
            time.sleep(0.05)

    with ExitStack() as stack:
        size = "{}x{}x24".format(*panel.WINDOW_SIZE)
        server = started(stack, ["Xvfb", "-displayfd", "1", "-screen", "0", size, "-nolisten", "tcp", "-noreset"])
        env = {**os.environ, "DISPLAY": f":{server.stdout.readline().strip()}", "SDL_VIDEODRIVER": "x11"}
        game = started(stack, [sys.executable, "-m", "stl_gym", "play", "--agent", "stl2vec", "--json"], env=env)
        until("step")
        xdotool("windowfocus", "--sync", window(), "key", "space", "r", "s")
        until("step 1/20. Paused")
        xdotool("key", "Return", "type", "F r2 & G !r3")
        xdotool("key", "Return")
        until("step 0/20. Paused")
        xdotool("key", "s")
        until("step 1/20. Paused")
        xdotool("mousemove", 266, 570, "click", 1)  # below r2, facing it
        until("step 0/20. Paused")
        xdotool("key", "Up", "Up", "Up", *["Down"] * 17)
        until("You scored")
        picture = np.array(ImageGrab.grab(xdisplay=env["DISPLAY"]))
        xdotool("key", "q")
        (episode,) = json.loads(game.communicate(timeout=60)[0])["episodes"]

    assert (game.returncode, episode["formula"], episode["driver"]) == (0, "F r2 & G !r3", "you")
    assert episode["satisfied"] and episode["controls"] == [[1.5, 0]] * 3 + [[0, 0]] * 17
    assert (picture[:, panel.BOX.left :] == ImageColor.getrgb(style.GOOD)).all(axis=2).sum() > 300  # the filled marks
