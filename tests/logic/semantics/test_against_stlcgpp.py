"""The engine against stlcg++, on the part of the logic that both have."""

import pytest
import torch
from numpy.testing import assert_allclose
from random_formulas import BOXES, SIGNALS, RandomFormulas

from benchmarks.trust.stlcgpp_peer import translate
from stl_gym import Suite
from stl_gym.logic import formula as f
from stl_gym.logic.engine import Engine
from stl_gym.world.shapes import Box


@pytest.fixture(autouse=True)
def double_precision():
    """stlcg++ makes its masks in the default type."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(before)


def assert_agrees(engine, index, trace, beta):
    options = {} if beta is None else {"approx_method": "logsumexp", "temperature": beta}
    tensor, formula = torch.tensor(trace, requires_grad=True), engine.formulas[index]
    expected = translate(formula, engine).robustness(tensor, **options)
    expected.backward()
    score, gradient = engine.gradient(trace, index, beta)
    assert_allclose(score, expected.item(), atol=1e-9, err_msg=str(formula))
    assert_allclose(gradient, tensor.grad, atol=1e-9, err_msg=str(formula))


@pytest.mark.parametrize("beta", [None, 5.0])
def test_the_papers_suite(beta):
    suite = Suite.load("paper369")
    for index, trace in enumerate(5 + 1.5 * RandomFormulas(0).traces(len(suite), 21)):
        assert_agrees(suite, index, trace, beta)


@pytest.mark.parametrize("beta", [None, 5.0])
def test_random_bounded_formulas(beta):
    operators = (f.Not, f.And, f.Or, f.Implies, f.Eventually, f.Always, f.Until)
    source = RandomFormulas(0, operators, unbounded=0, truths=0)
    regions = {name: Box(*sides).inside() for name, sides in BOXES.items()}
    engine = Engine([source.formula() for _ in range(80)], SIGNALS, regions)
    for index, needed in enumerate(engine.samples_needed):
        assert_agrees(engine, index, source.traces(needed), beta)
