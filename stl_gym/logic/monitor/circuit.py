"""Causal circuits: primitives that read only the present and the past, so each sample costs each of them the same."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from stl_gym.logic.semantics.primitives import (
    MAX,
    MIN,
    Affine,
    Constant,
    Extreme,
    Graph,
    Input,
    Margin,
    PastWindow,
    Previous,
    Primitive,
    Since,
    Span,
)

UNBOUNDED = 2**62  # the length that a trace of unknown length is lowered for


class Mask(NamedTuple):
    """+∞ from step ``first`` to step ``last``, and -∞ elsewhere. None is the trace's last step, once that is known."""

    first: int
    last: int | None
    operands: tuple[()] = ()


class Delay(NamedTuple):
    """The operand so many steps ago. Before the trace began, it was ``initial``."""

    steps: int
    initial: float
    operands: tuple[int]


class Trailing(NamedTuple):
    """The extreme of the operand over the latest ``width`` steps; None is all of them."""

    sign: int
    width: int | None
    operands: tuple[int]


class Latch(NamedTuple):
    """``max(right, min(left, the value before))``, which is an unbounded since. With the sign `MIN`, its dual."""

    sign: int
    operands: tuple[int, int]


class Circuit(Graph):
    """A graph of elementwise primitives and those above. Its methods fold infinite constants away."""

    def __init__(self, signals: Iterable[str]) -> None:
        super().__init__(tuple(signals), UNBOUNDED)
        self.true, self.false = self.add(Constant(math.inf)), self.add(Constant(-math.inf))
        self.exists = self.add(Mask(0, None))
        self.read: dict[int, Span] = {}  # the steps at which each margin must have a value
        self.after_start = self.onwards(1)

    def add(self, primitive: Any) -> int:
        return super().add(primitive)

    def copy_from(
        self, source: Graph, roots: Sequence[int], spans: Mapping[int, Span], inputs: Sequence[int] = ()
    ) -> list[int]:
        """Add primitives of another graph that do not look ahead, and return the streams of its ``roots``.

        ``spans`` are the steps at which they are read. Those among ``inputs`` are read from the columns instead.
        """
        copies = {number: self.add(Input(column)) for column, number in enumerate(inputs)}
        for number in (number for number in needed(source, roots) if number not in copies):
            primitive = source.primitives[number]
            operands = tuple(copies[operand] for operand in primitive.operands)
            copies[number] = copy = self._causal(primitive._replace(operands=operands))  # type: ignore[arg-type]
            if isinstance(primitive, Margin) and number in spans:
                self.atoms.setdefault(copy, source.atoms[number])
                firsts, lasts = zip(spans[number], self.read.get(copy, spans[number]), strict=True)
                self.read[copy] = min(firsts), min(max(lasts), UNBOUNDED)
        return [copies[root] for root in roots]

    def _causal(self, primitive: Primitive) -> int:
        match primitive:
            case PastWindow(sign, first, last, (operand,)):
                return self.trailing(sign, operand, first, last)
            case Since(first, last, (left, right)):
                then = self.since(MAX, left, right, None if last is None else last - first)
                return self.join(MIN, self.delayed(then, first, -math.inf), self.trailing(MIN, left, 0, first - 1))
        return self.add(primitive)

    def onwards(self, step: int) -> int:
        """True from this step on."""
        return self.add(Mask(step, UNBOUNDED)) if step > 0 else self.true

    def signed(self, sign: int, operand: int) -> int:
        """``sign`` times the operand."""
        if sign > 0:
            return operand
        match self.primitives[operand]:
            case Constant(value):
                return self.add(Constant(-value))
            case Affine(-1.0, 0.0, (inner,)):
                return inner
        return self.negated(operand)

    def join(self, sign: int, *operands: int) -> int:
        """The greatest or the least operand."""
        absorbing, neutral = (self.true, self.false)[::sign]
        kept = tuple(sorted(set(operands) - {neutral}))
        if absorbing in kept or not kept:
            return absorbing if kept else neutral
        return kept[0] if len(kept) == 1 else self.add(Extreme(sign, kept))

    def delayed(self, operand: int, steps: int, initial: float = math.inf) -> int:
        """The operand so many steps ago."""
        if not steps or self.primitives[operand] == Constant(initial):
            return operand
        return self.add(Previous(initial, (operand,)) if steps == 1 else Delay(steps, initial, (operand,)))

    def trailing(self, sign: int, operand: int, first: int, last: int | None) -> int:
        """The extreme of the operand from ``first`` to ``last`` steps ago; None is the start of the trace."""
        if last is not None and last < first:
            return self.false if sign == MAX else self.true
        if (sign, operand, last) == (MIN, self.after_start, None):
            operand = self.false
        if first != last and operand not in (self.true, self.false):
            operand = self.add(Trailing(sign, None if last is None else last - first + 1, (operand,)))
        return self.delayed(operand, first, -sign * math.inf)

    def since(self, sign: int, left: int, right: int, last: int | None) -> int:
        """The best, over k from 0 to ``last``, of ``right`` k steps ago and ``left`` after that. `MIN` is the dual."""
        if left == (self.true if sign == MAX else self.false):
            return self.trailing(sign, right, 0, last)
        unbounded = self.add(Latch(sign, (left, right)))
        return unbounded if last is None else self.join(-sign, unbounded, self.trailing(sign, right, 0, last))


def needed(graph: Graph, roots: Iterable[int]) -> list[int]:
    """The roots and all that they read at any step, operands first."""
    found = set(roots)
    for number in reversed(range(len(graph.primitives))):
        if number in found:
            found.update(graph.primitives[number].operands)
    return sorted(found)
