"""The lowering's primitives on a trace with its own time stamps.

Time is counted in ticks so fine that every stamp and bound is a whole number of them, and a value holds until the
next sample. So the formula is lowered as for a trace with a step for each tick, but a signal is stored only where it
changes. The cost follows the number of samples, not of ticks.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.limits import require_memory
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import samples_needed
from stl_gym.logic.backends.timelines import Timelines
from stl_gym.logic.dense.piecewise import Piecewise, since, until
from stl_gym.logic.engine import not_finite
from stl_gym.logic.rules import Rules
from stl_gym.logic.semantics import primitives as p
from stl_gym.logic.semantics.lowering import End
from stl_gym.logic.semantics.primitives import MAX, Span
from stl_gym.logic.semantics.subformulas import SubformulaGraph

MOST_TICKS = 2**61
_ROWS_AT_ONCE = 2**18  # so that an atom's arithmetic takes little memory


class NextSample(NamedTuple):
    """The operand at the next sample's stamp."""

    operands: tuple[int]


class DenseGraph(SubformulaGraph):
    """One formula, with its bounds in ticks, for samples at the rising ``stamps``.

    If the trace `is_short` for its windows, the graph is that of a longer one, whose later atoms are unknown.
    Its last tick stands for all that may or may not follow the `needed` ones.
    """

    def __init__(
        self,
        formula: f.Formula,
        signals: Sequence[str],
        regions: Mapping[str, f.Formula],
        stamps: np.ndarray,
        rules: Rules,
    ) -> None:
        self.stamps, self.end, self.needed = stamps, int(stamps[-1]), samples_needed(formula, rules)
        bounds = (end for part in formula.walk() for end in getattr(part, "interval", None) or () if end < math.inf)
        if self.end + self.needed + max(bounds, default=0) > MOST_TICKS // formula.depth:
            raise StlGymError("The windows are too long to count in the smallest unit of time that is used.")
        super().__init__(formula, signals, regions, self.end + 1, rules.at_samples)
        self.read = self.spans([self.root.primitive])
        self.needed = max(self.needed, atoms_read(self, self.read)[1] + 1)
        self.is_short = self.needed > self.length
        if self.is_short:
            super().__init__(formula, signals, regions, self.needed + 1, rules.at_samples)
            self.read = self.spans([self.root.primitive])

    def row(self, tick: int) -> int:
        """The sample whose values hold at a tick."""
        return max(int(self.stamps.searchsorted(tick, "right")) - 1, 0)

    def sample_beside(self, tick: int, ahead: int) -> int:
        """The stamp of the next (1) or the previous (-1) sample. Past the end, each tick is a sample."""
        row = self.row(tick) + ahead
        return tick + ahead if tick > self.end or row == len(self.stamps) else int(self.stamps[max(row, 0)])

    def _meaning(self, formula: f.Formula, sign: int, end: End) -> int:
        number = super()._meaning(formula, sign, end)
        # These two step by a sample. A rise or a fall steps by a tick, and so is an instant.
        match formula, self.primitives[number]:
            case f.Next(), p.Window(operands=operands):
                return self.add(NextSample(operands))  # type: ignore[arg-type]
            case f.Previously(), p.PastWindow(sign=kind, operands=operands):
                return self.add(p.Previous(-kind * math.inf, operands))
        return number

    def _reads(self, primitive: p.Primitive, start: int, stop: int) -> list[tuple[int, Span]]:
        if not isinstance(primitive, NextSample | p.Previous):
            return super()._reads(primitive, start, stop)
        ahead = -1 if isinstance(primitive, p.Previous) else 1
        if (
            isinstance(primitive, p.Previous)
            and primitive.initial is not None
            and self.row(stop) == 0 <= self.end - stop
        ):
            return []
        return [(primitive.operands[0], (self.sample_beside(start, ahead), self.sample_beside(stop, ahead)))]


def atoms_read(graph: p.Graph, spans: Mapping[int, Span]) -> Span:
    """The first and the last step at which an atom is read."""
    atoms = [span for number, span in spans.items() if isinstance(graph.primitives[number], p.Margin)]
    return min((first for first, _ in atoms), default=0), max((last for _, last in atoms), default=0)


def atom_signals(
    graph: DenseGraph, spans: Mapping[int, Span], states: np.ndarray, place: Callable[[int], str]
) -> dict[int, Piecewise]:
    """Each atom's margin over its span, from the interpreter that evenly spaced traces use."""
    require_memory("Judging a trace of this length", 8 * len(states) * len(spans))
    atoms = {}
    for number, (start, stop) in spans.items():
        if isinstance(graph.primitives[number], p.Margin) and start <= graph.end:
            first, last = graph.row(start), graph.row(stop)
            values = np.empty(last - first + 1)
            for low in range(first, last + 1, _ROWS_AT_ONCE):
                high = min(low + _ROWS_AT_ONCE - 1, last)
                margins = Timelines(_by_rows(graph), {number: (low, high)})
                if fault := margins.run(states[None]):
                    raise not_finite(fault[0], place(fault[1]), list(graph.columns), states[fault[1]])
                values[low - first : high - first + 1] = margins.over(number, low, high)
            atoms[number] = Piecewise(graph.stamps[first : last + 1], values)
    return atoms


def _by_rows(graph: DenseGraph) -> p.Graph:
    """The same primitives with a step for each sample, which is right for the atoms and their arithmetic."""
    rows = p.Graph(list(graph.columns), len(graph.stamps))
    rows.primitives, rows.atoms = graph.primitives, graph.atoms
    return rows


class Evaluation:
    """The primitives' signals over their spans.

    Args:
        atoms: from `atom_signals`.
        unknown: the margin of every atom after the last sample. -inf gives a lower bound, and inf an upper one.
        actual: if given, this evaluation is above 0 wherever that one could still come to be if the trace went on.
    """

    def __init__(
        self,
        graph: DenseGraph,
        spans: Mapping[int, Span],
        atoms: Mapping[int, Piecewise],
        unknown: float = -math.inf,
        actual: "Evaluation | None" = None,
    ) -> None:
        self.spans, self._graph, self._atoms, self._unknown, self._actual = spans, graph, atoms, unknown, actual
        self._signals: dict[int, Piecewise] = {}

    def at(self, primitive: int, tick: int) -> float:
        return float(self.over(primitive, tick, tick).at(tick))

    def over(self, number: int, first: int, last: int) -> Piecewise:
        """A primitive's pieces over some ticks. A padded signal is a copy, so only this much of it is made."""
        is_pad = isinstance(self._graph.primitives[number], p.Pad)
        return self._compute(number, first, last) if is_pad else self.signal(number).over(first, last)

    def signal(self, number: int) -> Piecewise:
        if number not in self._signals:
            is_read = number in self.spans
            self._signals[number] = self._compute(number, *self.spans[number]) if is_read else Piecewise.constant(0)
        return self._signals[number]

    def _compute(self, number: int, start: int, stop: int) -> Piecewise:
        graph, signal, constant, hopes = self._graph, self.signal, Piecewise.constant, self._actual is not None
        match primitive := graph.primitives[number]:
            case p.Constant(value):
                return constant(value)
            case p.Margin():
                margin = self._atoms.get(number, constant(self._unknown))
                margin = margin.signs() if hopes else margin
                return margin.then(graph.end + 1, constant(self._unknown)) if stop > graph.end else margin
            case p.Affine() if self._actual:
                return self._actual.signal(number)
            case p.Affine(scale, offset, (operand,)):
                return Piecewise(signal(operand).starts, scale * signal(operand).values + offset)
            case p.Extreme(sign, operands):
                parts = (signal(operand).over(start, stop) for operand in operands)
                return reduce(lambda one, other: one.combined(sign, other), parts)
            case p.Pad(_, (operand,)) if graph.is_short:
                return self._open_ended(operand)
            case p.Pad(value, (operand,)):
                padding = constant(math.inf if hopes else value)
                read = signal(operand).over(start, stop)
                return read.then(graph.length, padding) if stop >= graph.length else read
            case p.Window(sign, first, None, (operand,)):
                rest = (self._open_ended(operand) if graph.is_short else signal(operand)).over(start, graph.length - 1)
                return (
                    constant(math.inf) if hopes and sign == MAX else rest.window(sign, first, graph.length, start, stop)
                )
            case p.Window(sign, first, int(last), (operand,)):
                inner, near_end = graph.primitives[operand], graph.end + 1 - last
                if not (isinstance(inner, p.Pad) and start < near_end <= stop):
                    return signal(operand).window(sign, first, last, start, stop)
                # Only the last windows reach the padding, so the rest of the operand need not be copied.
                tail = self.over(operand, near_end + first, stop + last).window(sign, first, last, near_end, stop)
                return signal(inner.operands[0]).window(sign, first, last, start, near_end - 1).then(near_end, tail)
            case p.Until(first, last, (left, right)):
                if hopes and last == graph.length - 1:
                    return until(
                        signal(left), signal(right).then(last + 1, constant(math.inf)), first, last + 1, start, stop
                    )
                return until(signal(left), signal(right), first, last, start, stop)
            case p.PastWindow(sign, first, last, (operand,)):
                padded = constant(-sign * math.inf).then(0, signal(operand))
                return padded.window(sign, -max(p.steps_ago(last, stop), first), -first, start, stop)
            case p.Since(first, last, (left, right)):
                return since(signal(left), signal(right), first, max(p.steps_ago(last, stop), first), start, stop)
            case p.Previous(initial, (operand,)):
                return self._beside(signal(operand), -1, initial)
        if isinstance(primitive, NextSample):
            return self._beside(signal(primitive.operands[0]), 1, None)
        raise TypeError(f"Cannot evaluate {type(primitive).__name__} on time stamps.")

    def _open_ended(self, number: int) -> Piecewise:
        """A signal that is unknown wherever a short trace, once it is long enough, may have ended."""
        unknown, primitive = self._unknown, self._graph.primitives[number]
        while not isinstance(primitive, p.Margin | p.Constant):  # under a negation, the other bound is needed
            unknown = -unknown if isinstance(primitive, p.Affine) else unknown
            primitive = self._graph.primitives[primitive.operands[0]]
        return self.signal(number).then(self._graph.needed, Piecewise.constant(unknown))

    def _beside(self, operand: Piecewise, ahead: int, initial: float | None) -> Piecewise:
        """The operand at the next or the previous sample."""
        stamps, end = self._graph.stamps, self._graph.end
        values = operand.at(np.append(stamps[1:], end + 1) if ahead > 0 else np.append(0, stamps[:-1]))
        if initial is not None:
            values[0] = initial
        return Piecewise(stamps, values).then(end + 1, operand.shifted(ahead))
