import math

import numpy as np
import pytest

from stl_gym import Engine, StlGymError, parse
from stl_gym.logic.analysis.equivalence import equivalent
from stl_gym.logic.analysis.explanation import Explanation
from stl_gym.logic.formula import Bound
from stl_gym.logic.semantics.time import in_steps


@pytest.mark.parametrize(
    ("text", "interval"),
    [
        ("[0,2.0]", (0, 2)),
        ("[0.5,1]", (0.5, 1)),
        ("[0s,9ms]", (0, Bound(0.009, "s"))),
        ("[100,500 ms]", (Bound(0.1, "s"), Bound(0.5, "s"))),
        ("[1.1min:1.1h]", (Bound(66, "s"), Bound(3960, "s"))),
        ("[1step,2steps]", (Bound(1, "steps"), Bound(2, "steps"))),
        ("[1us,inf]", (Bound(1e-6, "s"), math.inf)),
        ("[3,inf]", (3, math.inf)),
        ("[0,9\x1es]", (0, Bound(9, "s"))),
        ("[0,inf]", None),
    ],
)
def test_bounds_parse_and_print(text, interval):
    formula = parse(f"F{text} p")
    assert formula.interval == interval
    assert parse(str(formula)) is formula


@pytest.mark.parametrize("text", ["[1s,2steps]", "[2s,500ms]", "[inf,inf]", "[0,1.5steps]", "[0,2days]", "[0,1e308h]"])
def test_bad_bounds_are_refused(text):
    with pytest.raises(StlGymError, match="column"):
        parse(f"F{text} p")


def test_bounds_become_steps():
    assert in_steps(parse("G[0,0.3s] p U[1,2steps] F[1,2] q"), 0.1) is parse("G[0,3] p U[1,2] F[1,2] q")
    assert in_steps(parse("F[0.5,1] G[2,inf] p"), 0.5, bare="time") is parse("F[1,2] G[4,inf] p")
    assert in_steps(parse("F[0.2s,1.2s] p"), 0.5, inward=True) is parse("F[1,2] p")
    assert Engine("F[0,1s] x > 0", "x", period=0.5).robustness([[1], [2], [3], [4]], 0) == 3


@pytest.mark.parametrize(
    ("text", "arguments", "reason"),
    [
        ("F[0,1.2s] p", [0.5], "1.2s of F.0,1.2s. is no whole number"),
        ("F[0,1s] p", [None], "is not known"),
        ("F[0,0.5] p", [0.5], "write 0.5s"),
        ("F[0.1s,0.2s] p", [0.5, "steps", True], "No sample"),
    ],
)
def test_bounds_that_are_no_steps(text, arguments, reason):
    with pytest.raises(StlGymError, match=reason):
        in_steps(parse(text), *arguments)


def test_a_window_that_opens_late_and_never_closes():
    engine = Engine(["F[2,inf] x > 0", "G[2,inf] x > 0", "x > -1 Ux[2,inf] x > 2"], "x")
    trace = np.array([[9.0], [0], [1], [3], [2]])
    assert engine.robustness(trace).tolist() == [3, 1, 1]
    assert engine.samples_needed.tolist() == [3, 3, 3]
    assert [reason.step for reason in Explanation(engine, trace).reasons] == [0, 3]
    assert equivalent("F[2,inf] p", "X X F p")
