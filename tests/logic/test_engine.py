"""Known answers, shapes, and mistakes in the input."""

import pickle
import subprocess
import sys

import numpy as np
import oracle
import pytest
from numpy.testing import assert_array_equal

from stl_gym import StlGymError, parse
from stl_gym.logic.engine import Engine


def judge(text, **signals):
    return Engine([text], list(signals)).judge(np.array(list(signals.values()), float).T, 0)


@pytest.mark.parametrize(
    ("text", "signals", "expected"),
    [
        ("p > 0 U[0,2] q > 0", {"p": [1, 1, -5], "q": [-1, -1, 2]}, -1),
        ("p > 0 Ux[0,2] q > 0", {"p": [1, 1, -5], "q": [-1, -1, 2]}, 1),
        ("p > 0 U[2,3] q > 0", {"p": [-4, 1, 1, 1], "q": [-1, -1, 3, 3]}, -4),
        ("G[0,2] p > 0", {"p": [3, 2, 1]}, 1),
        ("F (p > 0 & F q > 0)", {"p": [-1, 2, -1], "q": [5, -1, 3]}, 2),
        ("G (p > 0 & F[0,1] q > 0)", {"p": [1, 1, -2], "q": [4, 4, 4]}, -2),
        ("G (p > 0 -> X q > 0)", {"p": [-1, -1, 7], "q": [-3, -3, -3]}, -7),
        ("F G[0,1] p > 0", {"p": [-1, -1, 5]}, -1),
        ("G F p > 0", {"p": [9, 9, -2]}, -2),
        ("F[2,2] p > 0", {"p": [9, 9, -1]}, -1),
        ("p - 10 >= 0", {"p": [12]}, 2),
        ("p >= 10", {"p": [12]}, 2),
        ("10 <= p", {"p": [12]}, 2),
        ("((p)) >= (10)", {"p": [12]}, 2),
        ("p - q + 1 > 0", {"p": [5], "q": [3]}, 3),
        ("p >= - 2", {"p": [1]}, 3),
        ("!F[0,1] G[0,1] p > 0", {"p": [1, 2, -3]}, -1),
    ],
)
def test_known_answers(text, signals, expected):
    assert judge(text, **signals) == (expected, expected > 0)
    assert oracle.robustness(parse(text), signals) == expected


@pytest.mark.parametrize(
    ("text", "holds"), [("G p >= 1", True), ("G p > 1", False), ("!G p > 1", True), ("!(p <= 1)", False)]
)
def test_comparisons_decide_at_zero(text, holds):
    assert judge(text, p=[1, 1]) == (0, holds)


def test_a_short_trace_names_the_length_needed():
    with pytest.raises(StlGymError, match="8 samples needed, 3 given"):
        judge("F[0,5] G[1,2] p > 0", p=[1, 1, 1])
    with pytest.raises(StlGymError, match="1 samples needed, 0 given"):
        judge("G p > 0", p=[])


def test_only_the_formulas_in_use_must_fit():
    engine, trace = Engine(["p > 0", "F[0,9] p > 0"], ["p"]), np.ones((2, 1))
    assert engine.robustness(trace, 0) == 1
    with pytest.raises(StlGymError, match="10 samples needed"):
        engine.robustness(trace)


@pytest.mark.parametrize(
    ("atom", "value"),
    [
        ("sqrt(p) > 0", -1),
        ("1 / p > 0", 0),
        ("1 / (1 / p) > 0", 0),
        ("p > 0", np.nan),
        ("p > 0", np.inf),
        ("min(p, 1) > 0", np.nan),
        ("max(1, p) > 0", np.nan),
    ],
)
def test_an_undefined_atom_is_named_with_its_step(atom, value):
    with pytest.raises(StlGymError) as caught:
        judge(f"true | F[1,3] {atom}", p=[1, 1, value, 1])
    assert f"{atom} has no finite value at step 2, where p = {value:g}" in str(caught.value)


def test_an_undefined_atom_names_its_trace():
    traces = np.ones((70, 3, 1))
    traces[67, 1] = np.nan
    with pytest.raises(StlGymError, match="step 1 of trace 67"):
        Engine(["G p > 0"], ["p"]).robustness(traces)


def test_values_that_are_not_read_may_be_missing():
    assert judge("X p > 0", p=[np.nan, 2, np.nan], q=[np.nan] * 3) == (2, True)


def test_an_atom_is_read_at_every_step_from_its_first_use_to_its_last():
    with pytest.raises(StlGymError, match="no finite value at step 1"):
        judge("p > 0 & F[2,2] p > 0", p=[1, np.nan, 1])


def test_no_state_is_carried_over():
    engine = Engine(["F G[0,1] p > 0"], ["p"])
    first = engine.robustness([[1], [2], [3]])
    for length in range(2, 40):  # more lengths than the engine keeps programs for
        assert engine.robustness(np.full((length, 1), -length)) == -length
    assert first == engine.robustness([[1], [2], [3]]) == 2


def test_shapes_and_types():
    engine, traces = Engine(["G p > 0", "F p > 0"], ["p"]), np.random.default_rng(0).random((2, 5, 4, 1))
    both = np.concatenate([traces.min(axis=2), traces.max(axis=2)], axis=-1)
    assert_array_equal(engine.robustness(traces), both)
    assert_array_equal(engine.robustness(np.asfortranarray(traces)[:, ::-1]), both[:, ::-1])
    assert_array_equal(engine.robustness(np.broadcast_to(traces, traces.shape), 1), both[..., 1])
    assert_array_equal(engine.robustness(traces, [[0], [1]]), [both[0, :, 0], both[1, :, 1]])
    assert_array_equal(pickle.loads(pickle.dumps(engine)).robustness(traces), both)
    assert engine.robustness(traces.astype(np.float32)).dtype == np.float32
    assert engine.robustness(np.empty((0, 4, 1))).shape == (0, 2)
    assert engine.gradient(np.empty((0, 4, 1)), [])[1].shape == (0, 4, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"states": np.ones(3)}, r"shape \(\.\.\., samples, 1\)"),
        ({"states": np.ones((3, 2))}, "columns p"),
        ({"states": [[1], [2, 3]]}, "array of numbers"),
        ({"index": 2}, "index 2 is out of range"),
        ({"index": [0, -1, 0]}, "index -1 is out of range"),
        ({"index": 0.5}, "whole numbers"),
        ({"index": [0, 1]}, r"index has shape \(2,\)"),
        ({"beta": 0}, "positive number"),
        ({"beta": np.nan}, "positive number"),
        ({"beta": "10"}, "positive number"),
        ({"weights": np.ones(5)}, r"weights have shape \(5,\)"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(StlGymError, match=message):
        Engine(["G p > 0", "F p > 0"], ["p"]).gradient(**{"states": np.ones((3, 4, 1)), **arguments})


def test_scoring_does_not_import_torch():
    script = (
        "import sys, numpy, stl_gym\n"
        "print(stl_gym.Suite(['F x > 1']).gradient(numpy.zeros((3, 3)), 0)[0], 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["-1.0", "False"]


def test_float32_traces_give_what_their_doubles_give():
    engine = Engine(["F[1,3] p > 0 & (q > 0 U[0,2] p > 1)", "p > 0"], ["p", "q"])
    singles, index = np.random.default_rng(0).normal(size=(50, 8, 2)).astype(np.float32), np.arange(50) % 2
    scores, gradient = engine.gradient(singles, index, 5.0)
    assert_array_equal(scores, engine.gradient(singles.astype(float), index, 5.0)[0])
    assert_array_equal(gradient, engine.gradient(singles.astype(float), index, 5.0)[1])
    assert not gradient[:, 4:].any()  # no formula reads these steps
