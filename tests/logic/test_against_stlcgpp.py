"""The engine against stlcg++, on the part of the logic that both have."""

from functools import reduce

import pytest
import torch
from numpy.testing import assert_allclose
from random_formulas import BOXES, SIGNALS, RandomFormulas

from stl_gym import Suite
from stl_gym.logic import formula as f
from stl_gym.logic.engine import Engine
from stl_gym.logic.expression import evaluate
from stl_gym.world.regions import Box

peer = pytest.importorskip("stlcgpp.formula")

FUNCTIONS = {
    **{name: getattr(torch, name) for name in ("abs", "sqrt", "sin", "cos", "tan")},
    "min": lambda *pair: torch.minimum(*map(torch.as_tensor, pair)),
    "max": lambda *pair: torch.maximum(*map(torch.as_tensor, pair)),
}


@pytest.fixture(autouse=True)
def double_precision():
    """stlcg++ makes its masks in the default type."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(before)


def translate(formula, engine):
    def inner(part):
        return translate(part, engine)

    match formula:
        case f.Region(name):
            return inner(engine.regions[name])
        case f.Comparison(left, relation, right):
            gap = left - right if ">" in relation else right - left

            def margin(trace):
                return evaluate([gap], dict(zip(engine.signals, trace.T, strict=True)), FUNCTIONS)[0]

            return peer.GreaterThan(peer.Predicate("margin", margin), 0.0)
        case f.Not(operand):
            return peer.Negation(inner(operand))
        case f.Junction(operands):
            return reduce(peer.And if isinstance(formula, f.And) else peer.Or, map(inner, operands))
        case f.Implies(left, right):
            return peer.Or(inner(~left), inner(right))
        case f.Eventually(operand, interval):
            return peer.Eventually(inner(operand), list(interval))
        case f.Always(operand, interval):
            return peer.Always(inner(operand), list(interval))
        case f.Until(left, right, interval):
            return peer.Until(inner(left), inner(right), list(interval))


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
