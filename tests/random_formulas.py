"""Seeded random formulas over the whole syntax, and traces to judge them on."""

import random
from collections.abc import Sequence

import numpy as np

from stl_gym.logic import formula as f
from stl_gym.logic.syntax.expression import Expression, Number, Signal, apply

SIGNALS = ("x", "y", "z")
BOXES = {"a": (-1.0, 2.0, -2.0, 1.0), "b": (0.0, 2.0, -1.0, 3.0)}
BOUNDED = (f.Not, f.And, f.Or, f.Implies, f.Iff, f.Next, f.Eventually, f.Always, f.Until, f.ExclusiveUntil)
OPERATORS = (*BOUNDED, f.WeakUntil, f.Release, f.StrongRelease)
PAST = (f.Once, f.Historically, f.Since, f.Previously, f.Rise, f.Fall)


class RandomFormulas:
    """``unbounded`` and ``truths`` are the shares of operators with no interval and of ``true`` or ``false``.

    With ``whole``, the arithmetic keeps whole numbers whole, so that ties are exact. With ``extended``, there are
    also equalities, ``prev`` of numbers, the rarer functions, and bounds on W and R.
    """

    def __init__(
        self,
        seed: int,
        operators: Sequence[type[f.Formula]] = OPERATORS,
        widest: int = 4,
        unbounded: float = 0.3,
        truths: float = 0.08,
        whole: bool = False,
        signals: Sequence[str] = SIGNALS,
        regions: Sequence[str] = tuple(BOXES),
        extended: bool = False,
    ) -> None:
        self.random = random.Random(seed)
        self.operators, self.widest, self.unbounded, self.truths = operators, widest, unbounded, truths
        self.whole, self.signals, self.regions = whole, signals, regions
        self.extended = extended

    def formula(self, depth: int = 3) -> f.Formula:
        if depth == 0 or self.random.random() < 0.1:
            return self.atom()
        kind = self.random.choice(self.operators)
        if issubclass(kind, f.Junction):
            return kind(tuple(self.formula(depth - 1) for _ in range(self.random.randint(2, 3))))
        operands = [self.formula(depth - 1) for _ in range(1 if issubclass(kind, f.Unary) else 2)]
        is_timed = issubclass(kind, f.TimedUnary | f.TimedBinary) and (
            self.extended or kind not in (f.WeakUntil, f.Release)
        )
        if is_timed and self.random.random() >= self.unbounded:
            first = self.random.choice([0, 0, 1, 2])
            return kind(*operands, (first, first + self.random.randint(0, self.widest)))
        return kind(*operands)

    def atom(self) -> f.Formula:
        if self.random.random() < self.truths:
            return f.Truth(self.random.random() < 0.5)
        if self.regions and self.random.random() < 0.2:
            return f.Region(self.random.choice(self.regions))
        sides = [self.expression(2), self.expression(1) if self.random.random() < 0.3 else self.number()]
        self.random.shuffle(sides)
        relations = ["<", "<=", ">", ">=", *(["==", "!="] if self.extended else [])]
        return f.Comparison(sides[0], self.random.choice(relations), sides[1])

    def number(self) -> Number:
        return Number(self.random.randint(-2, 2) if self.whole else round(self.random.uniform(-2, 2), 3))

    def expression(self, depth: int) -> Expression:
        """Arithmetic that is finite on every trace."""
        if depth == 0 or self.random.random() < 0.5:
            return Signal(self.random.choice(self.signals))
        names = ["+", "-", "*", "neg", "abs", "min", "max"]
        names += [] if self.whole else ["/", "sqrt", "sin", "cos", "tan"]
        if self.extended:
            names += [
                "prev",
                "clip",
                "square",
                *([] if self.whole else ["pow", "exp", "log", "tanh", "atan2", "hypot"]),
            ]
        name = self.random.choice(names)
        first = self.expression(depth - 1)
        second = self.number() if self.random.random() < 0.4 else self.expression(depth - 1)
        match name:
            case "/":
                return second / (first * first + 1)
            case "clip":
                return apply(name, first, -1, second)
            case "square":
                return apply("pow", first, 2)
            case "pow":
                return apply(name, first * first + 0.5, apply("sin", second))
            case "exp":
                return apply(name, -abs(first))
            case "sqrt" | "log":
                return apply(name, first * first + 0.5)
            case "tan":
                return apply(name, apply("sin", first))
            case "neg" | "abs" | "sin" | "cos" | "tanh" | "prev":
                return apply(name, first)
        return apply(name, *self.random.sample([first, second], 2))

    def traces(self, *shape: int) -> np.ndarray:
        """An array of shape ``(*shape, len(signals))``."""
        generator = np.random.default_rng(self.random.getrandbits(32))
        size = (*shape, len(self.signals))
        return generator.integers(-2, 3, size).astype(float) if self.whole else generator.normal(0, 1.5, size)


def columns(trace: np.ndarray, signals: Sequence[str] = SIGNALS) -> dict[str, list[float]]:
    """One trace in the form that the oracle takes."""
    return dict(zip(signals, trace.T.tolist(), strict=True))
