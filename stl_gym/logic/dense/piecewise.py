"""Piecewise-constant signals over whole ticks of time, and the temporal operations on them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stl_gym.logic.dense import piecewise_kernels as kernels
from stl_gym.logic.semantics.primitives import MAX, MIN


class Piecewise(NamedTuple):
    """``values[i]`` holds from the tick ``starts[i]`` to the next start. The first and last pieces have no end."""

    starts: np.ndarray
    values: np.ndarray

    @staticmethod
    def constant(value: float) -> "Piecewise":
        return Piecewise(np.zeros(1, np.int64), np.array([value], float))

    def _piece(self, tick: int | np.ndarray) -> np.ndarray:
        return np.maximum(self.starts.searchsorted(tick, "right") - 1, 0)

    def at(self, ticks: int | np.ndarray) -> np.ndarray:
        return self.values[self._piece(ticks)]

    def over(self, first: int, last: int) -> "Piecewise":
        """The pieces that meet these ticks. The first may start before ``first``."""
        pieces = slice(self._piece(first), self._piece(max(first, last)) + 1)
        return Piecewise(self.starts[pieces], self.values[pieces])

    def within(self, first: int, last: int) -> "Piecewise":
        """As `over`, but the first piece starts at ``first``."""
        starts, values = self.over(first, last)
        return Piecewise(starts if starts[0] == first else np.append(first, starts[1:]), values)

    def earliest(self, first: int, last: int, fits: Callable[[np.ndarray], np.ndarray]) -> int:
        """The first of these ticks whose value fits."""
        starts, values = self.over(first, last)
        piece = fits(values).argmax()
        return int(starts[piece]) if piece else first

    def then(self, tick: int, later: "Piecewise") -> "Piecewise":
        """This signal before a tick, and another from it on."""
        before = self.within(min(int(self.starts[0]), tick - 1), tick - 1)
        starts, values = map(np.concatenate, zip(before, later.over(tick, 2**62), strict=True))
        starts[len(before.starts)] = tick
        return Piecewise(starts, values)

    def signs(self) -> "Piecewise":
        """Only whether each value is above 0, which takes far fewer pieces."""
        holds = self.values > 0
        changes = np.flatnonzero(np.append(True, holds[1:] != holds[:-1]))
        return Piecewise(self.starts[changes], np.where(holds[changes], 1.0, -1.0))

    def shifted(self, ahead: int) -> "Piecewise":
        """At each tick, the value so many ticks ahead."""
        return Piecewise(self.starts - ahead, self.values) if ahead else self

    def mirrored(self, first: int, last: int) -> "Piecewise":
        """These ticks with time running backwards: the value at ``-t``."""
        starts, values = self.over(first, last)
        return Piecewise(np.append(-last, 1 - starts[:0:-1]), values[::-1].copy())

    def window(self, sign: int, first: int, last: int, start: int, stop: int) -> "Piecewise":
        """The extreme from ``first`` to ``last`` ticks ahead, at the ticks from ``start`` to ``stop``."""
        source = self.over(start + first, stop + last)
        pieces = len(source.values)
        return _written(2 * pieces, kernels.slide, sign, first, last, start, stop, *source, np.empty(pieces, np.int64))

    def combined(self, way: int, other: "Piecewise") -> "Piecewise":
        return _written(len(self.values) + len(other.values), kernels.combine, way, *self, *other)


def _written(most: int, loop: Callable[..., int], *arguments: object) -> Piecewise:
    starts, values = np.empty(most, np.int64), np.empty(most)  # pages that are never written take no memory
    count = loop(*arguments, starts, values)
    return Piecewise(starts[:count], values[:count])


def until(left: Piecewise, right: Piecewise, first: int, last: int, start: int, stop: int) -> Piecewise:
    """The best, over k from ``first`` to ``last``, of ``right`` k ticks ahead and ``left`` before that.

    A bounded until is the least of an unbounded one and two windows (Donzé, Ferrère and Maler).
    """
    reach = start + first, stop + last
    backwards = left.mirrored(*reach).combined(kernels.SINCE, right.mirrored(*reach))
    unbounded = backwards.mirrored(-reach[1], -reach[0]).shifted(first)
    result = unbounded.combined(MIN, right.window(MAX, first, last, start, stop))
    return result.combined(MIN, left.window(MIN, 0, first - 1, start, stop)) if first else result


def since(left: Piecewise, right: Piecewise, first: int, last: int, start: int, stop: int) -> Piecewise:
    """`until` backwards in time, with nothing to take before tick 0."""
    right = Piecewise.constant(-np.inf).then(0, right)
    mirrored = (side.mirrored(start - last, stop) for side in (left, right))
    return until(next(mirrored), next(mirrored), first, last, -stop, -start).mirrored(-stop, -start)
