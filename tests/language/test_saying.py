import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

import stl_gym
from stl_gym import Disc, StlGymError, World, parse
from stl_gym.cli import main
from stl_gym.language.translator import Reading
from stl_gym.rendering import style
from stl_gym.workflows.saying import obey

UNCLEAR = "go to r2 3"


def enters(trajectory, region):
    points = trajectory.states[:, :2]
    along = points[:-1] + np.linspace(0, 1, 200)[:, None, None] * np.diff(points, axis=0)
    states = np.pad(along.reshape(-1, 1, 2), [(0, 0), (0, 0), (0, trajectory.states.shape[1] - 2)])
    return (stl_gym.Suite([region], trajectory.world).robustness(states) > 0).any()


def test_say_drives_reads_back_and_draws(capsys):
    assert main(["say", "go to r2, then r4, and keep out of r3", "--json", "--figure", "drive.png"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["formula"] == "F (r2 & F r4) & G !r3"
    assert result["english"] == "Visit r2, then r4. Keep out of r3 at all times."
    assert stl_gym.Suite([result["formula"]]).robustness(np.array(result["states"]))[0] > 0
    pixels = np.array(Image.open("drive.png").convert("RGB"))
    for colour in (style.TRAIL, style.GOAL.fill, style.FORBIDDEN.fill):
        assert (pixels == ImageColor.getrgb(colour)).all(axis=2).sum() > 500


@pytest.mark.parametrize("obstacle", [stl_gym.Box(2.4, 2.6, -2, 2), Disc(2.5, 0, 0.4)])
@pytest.mark.parametrize("formula", ["F[0,4] goal & G !wall", "F[0,4] goal & (!wall Ux goal)"])
def test_keeping_out_covers_the_path_between_the_samples(obstacle, formula):
    regions = {"wall": obstacle, "goal": stl_gym.Box(4.5, 5.5, -0.5, 0.5)}
    world = World("single_integrator", 6, {"vx": (-3, 3), "vy": (-3, 3)}, regions=regions)
    said = obey(Reading.of(parse(formula)), world)
    assert said.obeyed
    assert not enters(said.trajectory, "wall")


def test_a_wall_that_can_only_be_jumped_is_not_obeyed():
    regions = {"wall": stl_gym.Box(2.4, 2.6, -99, 99), "goal": stl_gym.Box(4.5, 5.5, -0.5, 0.5)}
    world = World("single_integrator", 4, {"vx": (-3, 3), "vy": (-3, 3)}, regions=regions)
    assert stl_gym.plan("F goal & G !wall", world, rules="sampled").satisfied
    assert not obey(Reading.of(parse("F goal & G !wall")), world).obeyed


def test_an_endless_patrol_gets_a_period():
    said = stl_gym.say("patrol r2 and r3")
    assert said.asked.formula is parse("G F r2 & G F r3")
    assert said.formula is parse("G F[0,10] r2 & G F[0,10] r3")
    assert said.obeyed


def test_a_patrol_beside_what_is_no_pattern_gets_a_period_too():
    said = obey(Reading.of(parse("G F r2 & G F r3 & G x < 9.5")), World.load("paper"))
    assert said.formula is parse("G F[0,10] r2 & G F[0,10] r3 & G x < 9.5")
    assert said.obeyed


def test_a_trigger_is_not_put_off_until_its_duty_falls_after_the_end():
    said = obey(Reading.of(parse("F r2 & G (r2 -> F[0,8] r4)")), World.load("paper"))
    assert said.obeyed
    assert enters(said.trajectory, "r4")


def test_in_doubt_nothing_moves_until_a_reading_is_chosen():
    with pytest.raises(StlGymError, match=r"Nothing was driven. It may mean:\n  1\. "):
        stl_gym.say(UNCLEAR)
    with pytest.raises(StlGymError, match="Unknown region 'r9'"):
        stl_gym.say(UNCLEAR, choose=lambda translation: "F r9")
    assert not list(stl_gym.Corrections())
    assert stl_gym.say(UNCLEAR, choose=lambda translation: "F r2_3").formula is parse("F r2_3")
    assert stl_gym.say(UNCLEAR).formula is parse("F r2_3")


def test_at_a_terminal_say_asks_until_the_answer_is_usable(monkeypatch, capsys):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    best = stl_gym.translate(UNCLEAR).formula
    monkeypatch.setattr("sys.stdin", Terminal("F r9\n1\n"))
    assert main(["say", UNCLEAR]) == 0
    assert "Unknown region 'r9'" in capsys.readouterr().err
    assert list(stl_gym.Corrections()) == [(UNCLEAR, best)]


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "empty"), ("go to r7", "Unknown place"), ("tell me a story", "no command"), (UNCLEAR, "may mean r2_3")],
)
def test_say_stops_with_a_message(text, message, capsys):
    assert main(["say", text, "--json", "--gif", "drive.gif"]) == 2
    result = json.loads(capsys.readouterr().out)
    assert list(result) == ["error"] and message in result["error"]
    assert not Path("drive.gif").exists()


def test_translate_keeps_one_line_for_each_command(capsys):
    Path("in.txt").write_bytes(
        "\ufeff1) visit the shed before the pond\r\n\r\n# note\r\n sing a song \r\nmy usual\r\n".encode()
    )
    assert main(["correct", "my usual", "G (shed -> F pond)", "--names", "shed,pond"]) == 0
    capsys.readouterr()
    assert main(["translate", "--file", "in.txt", "--names", "shed, pond", "--notation", "prefix"]) == 2
    first, refused, last = capsys.readouterr().out.splitlines()
    assert (first, last) == ("& U ! pond shed F pond", "G i shed F pond")
    assert refused.startswith("# Line 4: That is no command")


def test_a_formula_that_is_no_ltl_stops_only_its_own_line(capsys):
    Path("in.txt").write_text("go far\ngo to r1\n")
    stl_gym.Corrections().add("go far", parse("F x > 5"))
    assert main(["translate", "--file", "in.txt", "--notation", "prefix"]) == 2
    refused, translated = capsys.readouterr().out.splitlines()
    assert (refused[:9], translated) == ("# Line 1:", "F r1")


def test_seconds_are_not_taken_for_steps_of_another_length():
    with pytest.raises(StlGymError, match=r"a step takes 0\.5 s"):
        stl_gym.say("reach the charger in 10 s", "warehouse")
