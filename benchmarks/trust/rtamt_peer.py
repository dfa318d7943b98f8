"""Formulas in RTAMT's offline monitors. The discrete-time one's until is `Ux`, and the dense-time one's is `U`."""

import warnings

import numpy as np

from stl_gym.logic import formula as f
from stl_gym.logic.syntax.expression import Number, Operation, evaluate

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # from its old ANTLR run time
    import rtamt

OPERATORS = (f.Not, f.And, f.Or, f.Implies, f.Iff, f.Next, f.Eventually, f.Always, f.Until, f.ExclusiveUntil)
_WORDS = {f.Not: "not", f.Next: "next", f.Eventually: "eventually", f.Always: "always", f.And: "and", f.Or: "or"}
_WORDS |= {f.Once: "once", f.Historically: "historically", f.Previously: "prev"}


def prepared(text, columns):
    """A call that gives the robustness at step 0 of a specification in RTAMT's syntax."""
    specification = rtamt.StlDiscreteTimeOfflineSpecification()
    for name in columns:
        specification.declare_var(name, "float")
    specification.spec = text
    specification.parse()
    dataset = {name: values.tolist() for name, values in columns.items()}
    dataset["time"] = list(range(len(next(iter(columns.values())))))
    return lambda: specification.evaluate(dataset)[0][1]


def dense_robustness(text, columns, stamps):
    """The robustness at time 0 of a specification in RTAMT's syntax, on samples at the stamps."""
    specification = rtamt.StlDenseTimeSpecification()
    for name in columns:
        specification.declare_var(name, "float")
    specification.spec = text
    specification.parse()
    signals = ([name, list(map(list, zip(stamps, values.tolist(), strict=True)))] for name, values in columns.items())
    return [value for time, value in specification.evaluate(*signals) if time <= 0][-1]


def robustness(engine, trace, stamps=None):
    """In discrete time, or with ``stamps`` in dense time."""
    signals, columns = dict(zip(engine.signals, trace.T, strict=True)), {}

    def spell(part):
        interval = getattr(part, "interval", None)
        window = "[{}:{}]".format(*interval) if interval else ""
        match part:
            case Number(value) if value >= 0:
                return repr(value)
            case Operation("abs" | "sqrt" as name, (operand,)):
                return f"{name}({spell(operand)})"
            case Operation("+" | "-" | "*" | "/" as name, (left, right)) | f.Comparison(left, name, right):
                return f"({spell(left)} {name} {spell(right)})"
            case f.Region(name):
                return spell(engine.regions[name])
            case f.Rise(operand) | f.Fall(operand):
                return f"{f.operator_text(part)}({spell(operand)})"
            case f.Since(left, right):
                return f"({spell(left)} since{window} {spell(right)})"
            case f.Unary(operand):
                return f"({_WORDS[type(part)]}{window} {spell(operand)})"
            case f.Junction(operands):
                return "(" + f" {_WORDS[type(part)]} ".join(map(spell, operands)) + ")"
            case f.Implies(left, right):
                return f"({spell(left)} implies {spell(right)})"
            case f.Iff(left, right):  # its own `iff` measures how far apart the two sides are
                return spell(f.Implies(left, right) & f.Implies(right, left))
            case f.ExclusiveUntil(left, right):
                return f"({spell(left)} until{window} {spell(right)})"
            case f.Until(left, right):
                return spell(f.ExclusiveUntil(left, left & right, interval))
        return columns.setdefault(part, f"v{len(columns)}")  # a signal, or arithmetic that NumPy does for it

    text = spell(engine.formulas[0])
    values = (np.broadcast_to(value, len(trace)) for value in evaluate(list(columns), signals))
    named = dict(zip(columns.values(), values, strict=True))
    return prepared(text, named)() if stamps is None else dense_robustness(text, named, stamps)
