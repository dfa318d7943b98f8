"""Gradients against finite differences, and at the points where they tend to blow up."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from random_formulas import BOXES, SIGNALS, RandomFormulas

from stl_gym import StlGymError
from stl_gym.logic.engine import Engine
from stl_gym.world.shapes import Box, Disc

REGIONS = {name: Box(*sides).inside() for name, sides in BOXES.items()}
exact_and_smooth = pytest.mark.parametrize("beta", [None, 3.0])


def assert_matches_differences(engine, trace, beta, step=1e-6):
    nudges = step * np.eye(trace.size).reshape(-1, *trace.shape)
    rise = engine.robustness(trace + nudges, 0, beta) - engine.robustness(trace - nudges, 0, beta)
    gradient = engine.gradient(trace, 0, beta)[1]
    assert_allclose(gradient.ravel(), rise / (2 * step), atol=1e-6, err_msg=str(engine.formulas[0]))


@exact_and_smooth
def test_random_formulas(beta):
    source, checked = RandomFormulas(0), 0
    while checked < 80:
        engine = Engine([source.formula()], SIGNALS, REGIONS)
        trace = source.traces(int(engine.samples_needed[0]) + 2)
        if np.isfinite(engine.robustness(trace, 0)):
            assert_matches_differences(engine, trace, beta)
            checked += 1


@exact_and_smooth
@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("F[0,30] G[2,14] x > y", 45),
        ("G F[0,17] x > 1", 40),
        ("F[0,260] x > 0", 261),
        ("G[0,5] F a", 20),
        ("G[0,20] (x > -3 U[10,24] y > 1)", 45),
        ("F (x > -1 W X y > 1) & G (z > -2 Ux y > 0)", 20),
    ],
)
def test_wide_windows(text, length, beta):
    assert_matches_differences(Engine([text], SIGNALS, REGIONS), RandomFormulas(1).traces(length), beta)


@exact_and_smooth
def test_weights_combine_the_formulas(beta):
    engine, traces = Engine(["F a", "G x > y", "F a"], SIGNALS, REGIONS), RandomFormulas(0).traces(4, 6)
    weights = np.random.default_rng(0).normal(size=(4, 3))
    parts = [weights[:, k, None, None] * engine.gradient(traces, k, beta)[1] for k in range(3)]
    assert_allclose(engine.gradient(traces, None, beta, weights)[1], sum(parts), atol=1e-12)


@exact_and_smooth
@pytest.mark.parametrize("index", [None, 1, torch.tensor([1, 0, 1])])
def test_tensors(index, beta):
    engine = Engine(["F[0,2] a | G x * y > 0", "z > -1 U[1,3] b"], SIGNALS, REGIONS)
    traces = torch.tensor(RandomFormulas(0).traces(3, 4), requires_grad=True)
    assert torch.autograd.gradcheck(lambda states: engine.robustness(states, index, beta), traces)
    assert_allclose(
        engine.robustness(traces, index, beta).detach(),
        engine.robustness(traces.numpy(force=True), index, beta),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_tensor_keeps_its_type(dtype):
    trace = torch.tensor([[1.0], [3.0], [2.0]], dtype=dtype, requires_grad=True)
    score = Engine(["F p > 1"], ["p"]).robustness(trace, 0)
    score.backward()
    assert (score.dtype, score.shape, score.item()) == (dtype, (), 2)
    assert trace.grad.tolist() == [[0], [1], [0]]


def test_a_method_that_gives_arrays_refuses_a_tensor_with_gradients():
    with pytest.raises(StlGymError, match="detach"):
        Engine(["p > 0"], ["p"]).judge(torch.ones(1, 1, requires_grad=True))


@exact_and_smooth
@pytest.mark.parametrize("text", ["F[0,29] p > 0", "G F[0,12] p > 0", "G (p > 0 U p >= 0)"])
def test_tied_steps_share_one_unit_of_gradient(text, beta):
    gradient = Engine([text], ["p"]).gradient(np.zeros((30, 1)), 0, beta)[1]
    assert gradient.sum() == pytest.approx(1)
    assert gradient.min() >= 0


@exact_and_smooth
@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("true", 0),
        ("false", 0),
        ("true | p > 0", 0),
        ("G (false & p > 0)", 0),
        ("F[0,15] G[0,14] (true | p > 0)", 0),
        ("G F X p > 0", 0),
        ("F G[0,12] (p > 0 -> F X false) & G F X p > 0", 0),
        ("true & p > 0", 1),
        ("true U p > 0", 1),
        ("false Ux p > 0", 1),
        ("G[0,15] F[0,14] (false | p > 0)", 1),
    ],
)
def test_infinite_operands_carry_no_gradient(text, total, beta):
    gradient = Engine([text], ["p"]).gradient(np.linspace(-1, 1, 30)[:, None], 0, beta)[1]
    assert np.abs(gradient).sum() == pytest.approx(total)


@pytest.mark.parametrize("text", ["F[0,5] G[0,3] p > 0", "G F[0,20] p < 0", "G (p > 0 U[0,4] p > 1)"])
def test_a_large_beta_does_not_overflow(text):
    engine, trace = Engine([text], ["p"]), 50 + np.random.default_rng(0).random((40, 1))
    smooth, gradient = engine.gradient(trace, 0, 1000.0)
    assert smooth == pytest.approx(engine.robustness(trace, 0), abs=0.01)
    assert abs(gradient.sum()) == pytest.approx(1)


@exact_and_smooth
def test_the_centre_of_a_disc(beta):
    engine = Engine(["disc"], ["x", "y"], {"disc": Disc(3.5, 5, 1.5).inside()})
    score, gradient = engine.gradient([[3.5, 5]], 0, beta)
    assert score == 1.5
    assert_array_equal(gradient, 0)


def test_smooth_robustness_does_not_decide_the_verdict():
    engine, trace = Engine(["F p > 0"], ["p"]), np.full((20, 1), -0.1)
    assert engine.robustness(trace, 0, beta=1.0) > 0
    assert engine.judge(trace, 0) == (-0.1, False)
