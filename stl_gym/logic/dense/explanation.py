"""Why a trace with time stamps has its robustness. Steps are ticks here."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from stl_gym.logic import formula as f
from stl_gym.logic.analysis.explanation import Duty, Explanation, Reason
from stl_gym.logic.analysis.structure import has_trigger, samples_needed
from stl_gym.logic.analysis.violations import demands
from stl_gym.logic.backends.timelines import as_robustness
from stl_gym.logic.dense.evaluation import DenseGraph, Evaluation, NextSample, atom_signals, atoms_read
from stl_gym.logic.dense.piecewise import Piecewise
from stl_gym.logic.engine import NotFiniteError
from stl_gym.logic.semantics import primitives as p
from stl_gym.logic.semantics.subformulas import Occurrence, SubformulaGraph

Curve = tuple[f.Formula, Piecewise, int]  # a subformula, its signed robustness, and its last step


class SampledExplanation(Explanation):
    """An explanation by rows, with the members that `DenseExplanation` adds."""

    is_decided = True

    @property
    def graph(self) -> SubformulaGraph:
        return self._graph

    def signal(self, primitive: int, first: int, last: int) -> Piecewise | None:
        """A primitive's values over those of these steps at which it is read."""
        start, stop = self._read.spans.get(primitive, (0, -1))
        first, last = max(first, start), min(last, stop)
        return Piecewise(np.arange(first, last + 1), self._read.over(primitive, first, last)) if first <= last else None

    def curves(self, most: int | None) -> list[Curve]:
        """The timelines, with the sign of each value as its verdict."""
        tiny = np.finfo(float).tiny
        return [
            (
                part,
                Piecewise(first + np.arange(len(values)), values + (values == 0) * np.where(holds, tiny, -tiny)),
                first + len(values) - 1,
            )
            for part, first, values, holds in self.timelines(most)
        ]


class DenseExplanation(Explanation):
    """A graph's formula on the ``(samples, signals)`` states at its stamps.

    On a short trace, the robustness is the bound that decides the verdict; if neither does, `is_decided` is false.
    """

    def __init__(self, graph: DenseGraph, states: np.ndarray, place: Callable[[int], str]) -> None:
        self.graph = self._graph = graph
        self._states, self._place, root = states, place, graph.root.primitive
        self._atoms, self._unknown = atom_signals(graph, graph.read, states, place), -math.inf
        self._values, self.is_decided = Evaluation(graph, graph.read, self._atoms), True
        if graph.is_short and self._values.at(root, 0) < 0:
            self._unknown = math.inf
            self._values = Evaluation(graph, graph.read, self._atoms, math.inf)
            self.is_decided = self._values.at(root, 0) < 0
        self._read = self._values  # type: ignore[assignment]
        first, last = atoms_read(graph, graph.read)
        self.steps, self.between = (min(first, graph.end), min(last, graph.end)), None
        self.reasons, self._deciding = [], {}
        found: tuple[Occurrence, int] | None = graph.root, 0
        while found:
            use, tick = found
            value = use.sign * self._values.at(use.primitive, tick)
            self.reasons.append(Reason(use.formula, tick, as_robustness(value), value > 0))
            self._deciding[use.formula] = use
            found = self._deciding_operand(use, tick)

    def signal(self, primitive: int, first: int, last: int) -> Piecewise | None:
        """A primitive's values over those of these ticks at which it is read."""
        start, stop = self.graph.read.get(primitive, (0, -1))
        first, last = max(first, start), min(last, stop)
        return self._values.signal(primitive).within(first, last) if first <= last else None

    def curves(self, most: int | None) -> list[Curve]:
        """Each subformula wherever it has a value. Of more than ``most``, the reasons are kept first."""
        graph = self.graph
        uses = {entry.use.formula: entry.use for entry in graph.entries()} | self._deciding
        kept = list((self._deciding | uses).values())[:most]
        lasts = {use: graph.length - (1 if use.padded else samples_needed(use.formula, graph.rules)) for use in kept}
        wanted = {use.primitive: (0, min(last, graph.end)) for use, last in lasts.items() if last >= 0}
        try:
            spans = graph.spans(wanted)
            shown = Evaluation(graph, spans, atom_signals(graph, spans, self._states, self._place), self._unknown)
        except NotFiniteError:  # an atom has no value at a sample that the verdict does not need
            shown, wanted = self._values, graph.read
        curves = []
        for use in (use for use in uses.values() if use in lasts and use.primitive in wanted):
            first, last = wanted[use.primitive]
            if first <= graph.end:
                starts, values = shown.signal(use.primitive).within(first, min(last, graph.end))
                curves.append((use.formula, Piecewise(starts, use.sign * values), min(last, graph.end)))
        return curves

    @cached_property
    def duty(self) -> Duty | None:
        """The first duty that missed its deadline; or, if the trace fails by nothing else, the first that is open."""
        if self.reasons[0].satisfied:
            return None
        hopes = Evaluation(self.graph, self.graph.read, self._atoms, self._unknown, self._values)
        is_open = hopes.at(self.graph.root.primitive, 0) > 0
        return next(self._duties(self._values if is_open else hopes, is_open), None)

    def _duties(self, values: Evaluation, is_open: bool) -> Iterator[Duty]:
        for use, first, last in demands(self.graph.root, self.graph.end):
            looks_ahead = any(
                isinstance(part, f.Next | f.Eventually | f.Until | f.ExclusiveUntil) for part in use.formula.walk()
            )
            if looks_ahead and has_trigger(use.formula, use.sign):
                tick = values.signal(use.primitive).earliest(first, last, lambda value: value < 0)
                if values.at(use.primitive, tick) < 0:
                    yield Duty(use.formula, tick, is_open)

    def _deciding_operand(self, use: Occurrence, step: int) -> tuple[Occurrence, int] | None:
        has_no_previous = isinstance(use.formula, f.Previously) and self.graph.row(step) == 0 <= self.graph.end - step
        return None if has_no_previous else super()._deciding_operand(use, step)

    def _source(self, number: int, step: int) -> tuple[int, int]:
        signal, value = self._values.signal, self._values.at(number, step)

        def earliest(operand: int, first: int, last: int) -> tuple[int, int]:
            return operand, self._values.over(operand, first, last).earliest(
                first, last, lambda values: values == value
            )

        match primitive := self.graph.primitives[number]:
            case p.Window(_, first, last, (operand,)):
                return earliest(operand, step + first, self.graph.length - 1 if last is None else step + last)
            case p.Until(first, last, (left, right)):
                taken = signal(right).earliest(step + first, step + last, lambda values: values >= value)
                return (right, taken) if signal(right).at(taken) == value else earliest(left, step, taken - 1)
            case p.PastWindow(_, first, last, (operand,)):
                return earliest(operand, step - p.steps_ago(last, step), step - first)
            case p.Since(first, last, (left, right)):
                reach = step - p.steps_ago(last, step), step - first
                taken = -signal(right).mirrored(*reach).earliest(-reach[1], -reach[0], lambda values: values >= value)
                return (right, taken) if signal(right).at(taken) == value else earliest(left, taken + 1, step)
            case p.Previous(_, (operand,)):
                return operand, self.graph.sample_beside(step, -1)
        if isinstance(primitive, NextSample):
            return primitive.operands[0], self.graph.sample_beside(step, 1)
        return super()._source(number, step)
