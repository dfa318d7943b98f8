import pickle
from dataclasses import replace

import numpy as np
import pytest

from stl_gym import StlGymError, Suite, World, parse
from stl_gym.world.shapes import Box
from stl_gym.world.trajectory import Trajectories


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", world=None):
        (tmp_path / "errands.txt").write_bytes(text.encode(encoding))
        return Suite.load(tmp_path / "errands.txt", world)

    return load


def test_a_suite_is_a_sequence_of_formulas():
    suite = Suite(["F[0,20] r1_1", parse("G r2 | r1"), "F[0,5] r3"])
    assert len(suite) == 3
    assert list(suite) == [parse("F[0,20] r1_1"), parse("G r2 | r1"), parse("F[0,5] r3")]
    assert suite.families == ("F _", "G _ | _", "F _")
    assert (suite.find("r1 or always r2"), suite.find("r1")) == (1, None)
    assert suite.subset([2, 0]).texts == ("F[0,5] r3", "F[0,20] r1_1")
    assert pickle.loads(pickle.dumps(suite)).formulas == suite.formulas


def test_a_named_suite_in_another_world():
    paper = World.load("paper")
    moved = replace(paper, regions={**paper.regions, "r1_1": Box(-1, 1, -1, 1)})
    assert Suite.load("paper369", moved).robustness(np.zeros((21, 3)), 0) == 1
    assert Suite.load("paper369").robustness(np.zeros((21, 3)), 0) == -8


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8")])
def test_a_suite_file(load, ending, encoding):
    suite = load(ending.join(["# errands", "◇[0,20] r1_1  # first", "", " \t", "\tG !r2"]), encoding)
    assert (suite.name, suite.texts) == ("errands", ("F[0,20] r1_1", "G !r2"))


def test_a_quoted_hash_starts_no_comment(load):
    world = replace(World.load("paper"), regions={"bay #2": Box(0, 1, 0, 1)})
    assert load("F `bay #2` # the `other` one", world=world).texts == ("F `bay #2`",)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("F r1\n\nF[3,1] r2", "line 3: The interval"),
        ("# first\nF r5_1", "line 2: Unknown region 'r5_1'"),
        ("# nothing\n", "has no formulas"),
    ],
)
def test_mistakes_in_a_file_name_the_line(load, text, reason):
    with pytest.raises(StlGymError, match=rf"errands\.txt.* {reason}"):
        load(text)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("paper396", "Did you mean 'paper369'"),
        ("F r1", "go in a list"),
        pytest.param("F r1 & " * 100 + "F r2", "go in a list", id="long"),
        ([], "no formulas"),
        ([3], "must be text"),
        (369, "list of formulas"),
        (None, "list of formulas"),
    ],
)
def test_what_is_no_suite(source, reason):
    with pytest.raises(StlGymError, match=reason):
        Suite.load(source)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("F[0,21] r1", "looks 21 steps ahead"),
        ("true", "infinite"),
        ("F (r1 & false)", "infinite"),
        ("G F X r1", "infinite"),
        ("F G F[1,2] r1", "infinite"),
        ("G (r1 U X r2)", "infinite"),
    ],
)
def test_formulas_that_cannot_be_driven(text, reason):
    drivable = ["F[0,20] r1", "true U r1", "G F r1", "G F[0,5] r1"]
    Suite(drivable).check_drivable()
    with pytest.raises(StlGymError, match=reason):
        Suite([*drivable, text]).check_drivable()


def test_trajectories_are_scored_on_their_own_formulas():
    suite, actions = Suite(["F y > 4", "G y < 4"]), np.zeros((2, 3, 20, 2))
    result = Trajectories.score(suite, suite.world.simulate([0, 0, 0], actions), actions)
    assert [(one.formula, one.robustness, one.satisfied) for one in result] == (
        [(suite[0], 11, True)] * 3 + [(suite[1], -11, False)] * 3
    )
    assert (result.mean_robustness, result.share_satisfied) == (0, 0.5)
