"""Formulas in stlcg++, whose until is `U`."""

from functools import reduce

import torch
from stlcgpp import formula as peer

from stl_gym.logic import formula as f
from stl_gym.logic.syntax.expression import evaluate

OPERATORS = (f.Not, f.And, f.Or, f.Implies, f.Iff, f.Next, f.Eventually, f.Always, f.Until)
FUNCTIONS = {
    **{name: getattr(torch, name) for name in ("abs", "sqrt", "sin", "cos", "tan")},
    "min": lambda *pair: torch.minimum(*map(torch.as_tensor, pair)),
    "max": lambda *pair: torch.maximum(*map(torch.as_tensor, pair)),
}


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
        case f.Iff(left, right):
            return peer.And(inner(f.Implies(left, right)), inner(f.Implies(right, left)))
        case f.Next(operand):
            return peer.Eventually(inner(operand), [1, 1])
        case f.Eventually(operand, interval):
            return peer.Eventually(inner(operand), interval and list(interval))
        case f.Always(operand, interval):
            return peer.Always(inner(operand), interval and list(interval))
        case f.Until(left, right, interval):
            return peer.Until(inner(left), inner(right), interval and list(interval))


def robustness(engine, trace):
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)  # stlcg++ makes its masks in the default type
    try:
        return translate(engine.formulas[0], engine).robustness(torch.tensor(trace)).item()
    finally:
        torch.set_default_dtype(before)
