"""Boolean signals, equality, text and the rarer functions."""

import math

import numpy as np
import pytest
import torch

from stl_gym import Box, Dynamics, Engine, StlGymError, Suite, World, parse, plan
from stl_gym.logic.analysis.explanation import Explanation
from stl_gym.logic.analysis.structure import signals_read
from stl_gym.logic.backends.tensor_engine import FUNCTIONS, tensor_program
from stl_gym.logic.semantics.text import text_inputs
from stl_gym.logic.syntax.expression import evaluate


def test_a_boolean_signal_leaves_the_robustness_to_the_numbers():
    engine = Engine(["F[0,1] on", "G on", "G (on -> v < 2)", "G (on == false | v < 2)"], ["on", "v"])
    assert engine.robustness([[0, 9], [1, 7]]).tolist() == [math.inf, -math.inf, -5, -5]
    assert engine.gradient([[0, 9], [1, 7]], 2, beta=3.0)[1].tolist() == [[0, 0], [0, -1]]
    assert signals_read(parse("on & v > 0"), {}, booleans=["on", "off"]) == ["v", "on"]


def test_only_zeros_and_ones_are_boolean():
    with pytest.raises(StlGymError, match=r"must be 0 or 1. It is not at step 1, where v = 7"):
        Engine("G v", "v").judge([[1], [7]])
    with pytest.raises(StlGymError, match="is a signal, not a region"):
        Suite(["G theta"])


def test_equality_does_not_flatten_the_robustness():
    engine, trace = (
        Engine(["G (gear == 3 -> v >= 30)", "F gear == 5", "F gear == 3", "G gear != 3"], ["gear", "v"]),
        [[2, 10], [3, 20]],
    )
    assert engine.robustness(trace).tolist() == [-10, -2, math.inf, -math.inf]
    assert Explanation(engine, np.array(trace)).reasons[-1][1:] == (1, -10, False)
    single = torch.tensor([[trace]], dtype=torch.float32)
    assert tensor_program(engine, 2, None, single)(single, 7.0)[0].ravel().tolist() == pytest.approx(
        [-10, -2, math.inf, -math.inf], abs=1e-3
    )


def test_text():
    formula = parse("""G (mode == "AUTO" -> v < 2) & G 'say "no"' != mode""")
    assert parse(str(formula)) is formula
    columns = {"v": [5, 1], **text_inputs(formula, {"mode": ["IDLE", "AUTO"]})}
    assert sorted(columns) == sorted(signals_read(formula, {}))
    assert Engine(formula, list(columns)).robustness(np.column_stack(list(columns.values())), 0) == 1
    assert np.isnan(text_inputs(formula, {"mode": [None]})['mode == "AUTO"']).all()
    with pytest.raises(StlGymError, match="needs a column of text"):
        Engine(formula, ["mode", "v"])


@pytest.mark.parametrize("atom", ["1 / log(x)", "x^-1", "(x - 1)^0.3", "sqrt(x - 1)^0", "tanh(log(x))", "exp(x + 999)"])
def test_a_function_with_no_value_is_an_error(atom):
    engine, zero = Engine(f"{atom} > 0", "x"), torch.zeros(1, 1, 1, 1)
    with pytest.raises(StlGymError, match="no finite value"):
        engine.judge([[0]])
    assert not tensor_program(engine, 1, None, zero)(zero, None)[1]


@pytest.mark.parametrize("atom", ["x^0.3", "x^0", "x^2.5", "atan2(x, x)", "hypot(x, x)", "x^(x + 2)"])
def test_gradients_are_finite_at_zero(atom):
    engine, zero = Engine(f"{atom} > 5", "x"), torch.zeros(1, 1, 1, 1, requires_grad=True)
    assert engine.gradient([[0]])[1] == 0
    assert torch.autograd.grad(tensor_program(engine, 1, None, zero)(zero, None)[0].sum(), zero)[0] == 0


def drift(x, y, u, w):
    drag = np.exp(-np.hypot(x, 3)) + np.log(2 + y**2) / 9 + 2 ** -(x**2) / 9 + (1 + x * x) ** -1.5 / 9
    return x + np.tanh(u) - drag / 9, y + np.clip(w, -0.8, 0.8) + np.arctan2(x, 4) / 9


def test_traced_dynamics_take_the_functions():
    dynamics, point = Dynamics.trace(drift, "xy", "uw"), np.array([0.3, -1.2, 0.5, 0.9])
    tensors = evaluate(dynamics.updates, dict(zip("xyuw", torch.tensor(point), strict=True)), FUNCTIONS)
    assert [value.item() for value in tensors] == pytest.approx(drift(*point))


@pytest.mark.parametrize("solver", ["gradient", "ipopt"])
def test_the_planners_take_the_functions_and_the_past(solver):
    regions = {"key": Box(1, 2, 1, 2), "door": Box(3, 4, -1, 0)}
    world = World(Dynamics.trace(drift, "xy", "uw"), 12, {"u": (-1, 1), "w": (-1, 1)}, regions=regions)
    found = plan("F (door & once[0,5] key) & G (exp(x - prev(x)) < 3)", world=world, start=[0, 0], solver=solver)
    assert found.satisfied
