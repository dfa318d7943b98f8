"""Why a trace has its robustness: exact robustness is one atom's margin at one step, and this finds the way to it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import has_trigger, samples_needed
from stl_gym.logic.backends.timelines import Timelines, as_robustness
from stl_gym.logic.engine import Engine, not_finite, one_verdict
from stl_gym.logic.formula import Formula
from stl_gym.logic.semantics.primitives import MIN, Extreme, Margin, Pad, PastWindow, Since, Until, Window, steps_ago
from stl_gym.logic.semantics.subformulas import Occurrence, SubformulaGraph

_POINTS_A_ZOOM, _ZOOMS = 257, 4  # of the search for a place on a step


class Reason(NamedTuple):
    """A subformula's robustness and verdict at the step where it decides the result."""

    subformula: Formula
    step: int
    robustness: float
    satisfied: bool

    def __bool__(self) -> bool:
        return self.satisfied


class Timeline(NamedTuple):
    """A subformula's robustness and verdicts, each ``(steps,)``, from the step ``first`` on."""

    subformula: Formula
    first: int  # the step of the first value
    robustness: np.ndarray
    satisfied: np.ndarray

    def __bool__(self) -> bool:
        return one_verdict(self.satisfied)


class Duty(NamedTuple):
    """A duty that a trigger set off, and that is not done."""

    subformula: Formula  # the trigger with its duty
    step: int  # of the trigger
    is_open: bool  # the trace ended before the deadline

    def describe(self, place: Callable[[int], str] = "step {}".format) -> str:
        """A sentence on what became of the duty. ``place`` words a step's number."""
        fate = "was still open when the trace ended" if self.is_open else "missed its deadline"
        return f"The duty from {place(self.step)} {fate}: {self.subformula}."


class Explanation:
    """An engine's first formula on one trace of shape ``(samples, signals)``.

    ``reasons`` leads from the formula at step 0, through the operand that decides each subformula, to an atom.
    If it stops short of one, an end of the trace decides. ``steps`` are the first and the last that are read.
    If the path from the last reason's step to the next decides, ``between`` is the state on it that does.
    """

    def __init__(self, engine: Engine, states: np.ndarray, place: Callable[[int], str] = "step {}".format) -> None:
        engine.check_length(len(states))
        self._traces = as_numbers(states, "States")[None]
        graph = SubformulaGraph(engine.formulas[0], engine.signals, engine.regions, len(states), engine.scoring_rules)
        self._graph, self._read = graph, Timelines(graph, graph.spans([graph.root.primitive]))
        if fault := self._read.run(self._traces):
            raise not_finite(fault[0], place(fault[1]), engine.signals, states[fault[1]])
        atoms = [span for number, span in self._read.spans.items() if type(graph.primitives[number]) is Margin]
        self.steps = min((first for first, _ in atoms), default=0), max((last for _, last in atoms), default=0)
        self.reasons: list[Reason] = []
        self.between: np.ndarray | None = None
        self._deciding: dict[Formula, Occurrence] = {}
        found: tuple[Occurrence, int] | None = graph.root, 0
        while found:
            use, step = found
            value = use.sign * self._read.at(use.primitive, step)
            self.reasons.append(Reason(use.formula, step, as_robustness(value), value > 0))
            self._deciding[use.formula] = use
            found = self._deciding_operand(use, step)

    def timelines(self, most: int | None = None) -> list[Timeline]:
        """Each subformula at every step where it has a value. Of more than ``most``, the reasons are kept first."""
        graph, length = self._graph, self._graph.length
        uses = {entry.use.formula: entry.use for entry in graph.entries()} | self._deciding
        kept = list((self._deciding | uses).values())[:most]
        lasts = {use: length - (1 if use.padded else samples_needed(use.formula, graph.rules)) for use in kept}
        shown = Timelines(graph, {use.primitive: (0, last) for use, last in lasts.items() if last >= 0})
        if shown.run(self._traces):  # an atom has no value at a step that the verdict does not need
            shown = self._read
        timelines = []
        for use in uses.values():
            if use in lasts and use.primitive in shown.spans:
                first, last = shown.spans[use.primitive]
                values = use.sign * shown.over(use.primitive, first, last)
                timelines.append(Timeline(use.formula, first, as_robustness(values), values > 0))
        return timelines

    @cached_property
    def duty(self) -> Duty | None:
        """The first duty that missed its deadline; or, if the trace fails by nothing else, the first that is open."""
        root = self._graph.root
        if self.reasons[0].satisfied or self.between is not None:
            return None
        is_open = bool(self._can_hold[root.primitive][0])
        return next(self._unmet(root, 0, is_open), None)

    def _deciding_operand(self, use: Occurrence, step: int) -> tuple[Occurrence, int] | None:
        operands, paths = {operand.primitive: operand for operand in reversed(use.operands)}, self._graph.paths
        number, value = use.primitive, self._read.at(use.primitive, step)
        while operands and number not in operands:
            primitive = self._graph.primitives[number]
            if isinstance(primitive, Pad) and step >= self._graph.length:
                return None
            if isinstance(primitive, PastWindow | Since) and step < primitive.first:
                return None
            if isinstance(self._graph.primitives[number], Margin):  # a handover's samples, lower only by rounding
                number, step = next(iter(self._graph.primitives[use.primitive].operands)), 0
                continue
            if number in paths.clauses:
                clause, margin = paths.describe(paths.clauses[number])
                step = max(step - (number in paths.arrivals), 0)
                self.reasons.append(Reason(clause, step, as_robustness(value), value > 0))
                self.between = self._worst_between(margin, step)
                return None
            is_unexcused = value < 0 and number in paths.excusable
            number, step = (paths.excusable[number], step) if is_unexcused else self._source(number, step)
        return (operands[number], step) if operands else None

    def _source(self, number: int, step: int) -> tuple[int, int]:
        """The operand and the step whose value a primitive takes: the earliest, if several tie."""
        read, primitive = self._read, self._graph.primitives[number]
        value = read.at(number, step)

        def earliest(operand: int, first: int, last: int) -> tuple[int, int]:
            return operand, first + int((read.over(operand, first, last) == value).argmax())

        match primitive:
            case Extreme(_, operands):
                return next(operand for operand in operands if read.at(operand, step) == value), step
            case Window(_, first, last, (operand,)):
                return earliest(operand, step + first, self._graph.length - 1 if last is None else step + last)
            case Until(first, last, (left, right)):
                # The first step at which the right side is good enough. If it is better, the left side held it down.
                taken = step + first + int((read.over(right, step + first, step + last) >= value).argmax())
                return (right, taken) if read.at(right, taken) == value else earliest(left, step, taken - 1)
            case PastWindow(_, first, last, (operand,)):
                return earliest(operand, step - steps_ago(last, step), step - first)
            case Since(first, last, (left, right)):
                options = read.over(right, step - steps_ago(last, step), step - first)
                taken = step - first - int((options[::-1] >= value).argmax())
                return (right, taken) if read.at(right, taken) == value else earliest(left, taken + 1, step)
        return next(iter(primitive.operands)), step

    def _worst_between(self, margin: int, step: int) -> np.ndarray:
        """The state on the path from this step to the next at which a margin is least."""
        margins, moving = Timelines(self._graph, {margin: (0, _POINTS_A_ZOOM - 1)}), self._graph.paths.columns
        ends = self._traces[0, step : step + 2].copy()
        points = np.tile(ends[0], (_POINTS_A_ZOOM, 1))
        for _ in range(_ZOOMS):
            points[:, moving] = np.linspace(ends[0, moving], ends[1, moving], _POINTS_A_ZOOM)
            margins.run(points[None])
            values = margins.over(margin, 0, _POINTS_A_ZOOM - 1)
            least = np.flatnonzero(values <= values.min())
            middle = least[len(least) // 2]
            ends = points[[max(middle - 1, 0), min(middle + 1, _POINTS_A_ZOOM - 1)]]
        return points[middle]

    def _unmet(self, use: Occurrence, step: int, is_open: bool) -> Iterator[Duty]:
        """The duties under a failing use, through the operators that demand all of their operands."""
        formula, sign = use.formula, use.sign
        if has_trigger(formula, sign) and step < self._graph.length:
            if any(isinstance(part, f.Next | f.Eventually | f.Until | f.ExclusiveUntil) for part in formula.walk()):
                yield Duty(formula, step, is_open)
            return
        steps = range(step, step + 1)
        if isinstance(formula, f.Always if sign > 0 else f.Eventually):
            first, last = formula.interval or (0, self._graph.length)
            steps = range(step + first, min(step + last + 1, self._graph.length))
        elif not isinstance(formula, f.Not | (f.And if sign > 0 else f.Or)):
            return
        for operand in use.operands if steps else ():
            start = self._read.spans[operand.primitive][0]
            holds = self._holds(operand.primitive) if is_open else self._can_hold[operand.primitive]
            for failing in np.flatnonzero(~holds[steps.start - start : steps.stop - start])[:1].tolist():
                yield from self._unmet(operand, steps.start + failing, is_open)

    def _holds(self, number: int) -> np.ndarray:
        return self._read.over(number, *self._read.spans[number]) > 0

    @cached_property
    def _can_hold(self) -> dict[int, np.ndarray]:
        """At each step of each primitive's span, whether it holds or could still come to if the trace went on."""
        can_hold, spans, end = dict[int, np.ndarray](), self._read.spans, self._graph.length - 1

        def until_first(value: bool, number: int, steps: np.ndarray) -> np.ndarray:
            """For each step, the next at which `can_hold` has this value. Past its span, a primitive can hold."""
            start, stop = spans.get(number, (0, -1))
            found = start + np.flatnonzero(can_hold.get(number, np.empty(0, bool)) == value)
            return np.append(found, stop + 1 if value else np.inf)[found.searchsorted(steps)].clip(steps)

        def latest(value: bool, number: int, steps: np.ndarray) -> np.ndarray:
            """For each step, the last so far at which `can_hold` has this value, or -1."""
            found = spans.get(number, (0,))[0] + np.flatnonzero(can_hold.get(number, np.empty(0, bool)) == value)
            return np.append(-1, found)[found.searchsorted(steps, "right")]

        for number, (start, stop) in spans.items():
            steps, possible = np.arange(start, stop + 1), self._holds(number)
            match self._graph.primitives[number]:
                case Extreme(sign, operands):
                    rows = [can_hold[each][start - spans[each][0] :][: len(steps)] for each in operands]
                    possible = np.all(rows, axis=0) if sign == MIN else np.any(rows, axis=0)
                case Pad(_, (operand,)):
                    possible = until_first(True, operand, steps) == steps
                case Window(sign, first, last, (operand,)):
                    limit = end + 1 if last is None else steps + last
                    possible = (until_first(sign != MIN, operand, steps + first) <= limit) == (sign != MIN)
                case Until(first, last, (left, right)):
                    taken = until_first(True, right, steps + first)
                    possible = taken <= np.minimum(steps + last + (last == end), until_first(False, left, steps))
                case PastWindow(sign, first, last, (operand,)):
                    opens = (steps - steps_ago(last, stop)).clip(0)
                    possible = (latest(sign != MIN, operand, steps - min(first, stop + 1)) >= opens) == (sign != MIN)
                case Since(first, last, (left, right)):
                    opens = np.maximum((steps - steps_ago(last, stop)).clip(0), latest(False, left, steps))
                    possible = latest(True, right, steps - min(first, stop + 1)) >= opens
            can_hold[number] = possible
        return can_hold
