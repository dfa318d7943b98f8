"""Seeded random maps, formulas about them, and paths that take long steps through them."""

import random

import numpy as np

from stl_gym import Box, Disc, Polygon, parse
from stl_gym.logic import formula as f
from tests.oracle import samples_needed

SIGNALS = ("x", "y", "z")
COMPARISONS = (
    "x < {0}",
    "y >= {0}",
    "x + 0.5 * y > {0}",
    "z > {0} / 2",
    "x - z <= {0}",
    "abs(x - {0}) > 0.05",
    "max(abs(x), abs(y - {0})) < 2",
    "abs(x - {0}) + abs(y) > 0.5",
    "(x - {0}) * (x - {0}) + y * y > 0.3",
    "x * y < {0}",
    "sqrt(x * x + (y - {0}) * (y - {0})) < 2 + z / 4",
)


class RandomPaths:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def case(self):
        """A formula, its shapes by name, and a trace of shape ``(samples, 3)`` that is long enough for it."""
        shapes = {name: self.shape() for name in "abcde"}
        formula = self.rule() if self.random.random() < 0.7 else self.formula(3)
        return formula, shapes, self.trace(max(samples_needed(formula) + self.random.choice([0, 1, 2, 4]), 2))

    def trace(self, samples):
        generator = np.random.default_rng(self.random.getrandbits(32))
        steps = generator.normal(0, self.random.choice([0.4, 1, 2]), (samples, 3))
        steps[generator.random(samples) < 0.15] = 0
        return np.sin((generator.uniform(-3, 3, 3) + steps.cumsum(axis=0)) / 3) * 3

    def shape(self):
        uniform, size = self.random.uniform, self.random.choice([0.3, 1, 2.5])
        x, y, kind = uniform(-2, 2), uniform(-2, 2), self.random.randrange(4)
        if kind == 0:
            return Disc(x, y, size)
        if kind == 1:
            across, up = self.random.sample([0.005, 2 * size], 2)
            return Box(x - across, x + across, y - up, y + up)
        if kind == 2:
            return Box(x - size, x + size * uniform(0.2, 1), y - size * uniform(0.2, 1), y + size)
        count, flat, turn = self.random.randint(3, 7), self.random.choice([0.02, 1]), np.exp(1j * uniform(0, 6))
        angles = (np.arange(count) + [uniform(0, 0.7) for _ in range(count)]) * 2 * np.pi / count
        corners = complex(x, y) + 1.5 * size * turn * (np.cos(angles) + 1j * flat * np.sin(angles))
        return Polygon(tuple(zip(corners.real.tolist(), corners.imag.tolist(), strict=True)))

    def atom(self):
        if self.random.random() < 0.75:
            return f.Region(self.random.choice("abcde"))
        return parse(self.random.choice(COMPARISONS).format(f"({self.random.uniform(-2, 2):.3f})"))

    def condition(self, depth=2):
        """About the present alone, and true on much of the map."""
        kind = self.random.randrange(7) if depth else 0
        if kind < 3:
            return ~self.atom()
        if kind == 3:
            return f.Or(tuple(self.atom() for _ in range(self.random.randint(2, 5))))
        if kind == 4:
            return f.Implies(self.atom(), self.atom())
        return (f.And if kind == 5 else f.Or)((self.condition(depth - 1), self.condition(depth - 1)))

    def interval(self):
        """Its ends are even, so that no window begins where another ends."""
        first = self.random.choice([0, 0, 0, 2])
        return None if self.random.random() < 0.5 else (first, first + self.random.choice([2, 4]))

    def rule(self):
        kept, goal = self.condition(), self.condition(1) if self.random.random() < 0.5 else self.atom()
        duty = self.random.choice([f.Eventually(goal, self.interval()), f.Always(goal, self.interval()), f.Next(goal)])
        return self.random.choice(
            [
                f.Always(kept, self.interval()),
                f.Always(kept, self.interval()),
                f.Always(f.Implies(self.atom(), duty), self.interval()),
                f.Always((kept & duty) | self.condition(1)),
                f.Until(kept, goal, self.interval()),
                f.ExclusiveUntil(kept, goal, self.interval()),
                ~f.ExclusiveUntil(goal, ~kept, self.interval()),
                ~f.Eventually(~kept),
            ]
        )

    def formula(self, depth):
        if not depth:
            return self.condition(self.random.randrange(2))
        one, other = self.formula(depth - 1), self.formula(self.random.randrange(depth))
        kind = self.random.choice([f.Not, f.And, f.Or, f.Implies, f.Always, f.Eventually, f.Until, f.ExclusiveUntil])
        if issubclass(kind, f.Junction):
            return kind((one, other))
        operands = [one] if issubclass(kind, f.Unary) else [one, other]
        return kind(*operands, *([self.interval()] if issubclass(kind, f.TimedUnary | f.TimedBinary) else []))
