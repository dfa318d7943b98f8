"""Why a trace has its robustness: exact robustness is one atom's margin at one step, and this finds the way to it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stl_gym.logic import lowering
from stl_gym.logic.analysis import samples_needed
from stl_gym.logic.arrays import as_numbers
from stl_gym.logic.engine import Engine, not_finite
from stl_gym.logic.formula import Formula
from stl_gym.logic.outline import Outline, Use
from stl_gym.logic.timelines import Timelines, plain


class Reason(NamedTuple):
    subformula: Formula
    step: int
    robustness: float
    satisfied: bool


class Timeline(NamedTuple):
    subformula: Formula
    first: int  # the step of the first value
    robustness: np.ndarray
    satisfied: np.ndarray


class Explanation:
    """An engine's first formula on one trace of shape ``(samples, signals)``.

    ``reasons`` leads from the formula at step 0, through the operand that decides each subformula, to an atom.
    If it stops short of one, the end of the trace decides. ``steps`` are the first and the last that are read.
    """

    def __init__(self, engine: Engine, states: np.ndarray, place: Callable[[int], str] = "step {}".format) -> None:
        engine.check_length(len(states))
        self._traces = as_numbers(states, "States")[None]
        self._graph = graph = Outline(engine.formulas[0], engine.signals, engine.regions, len(states))
        self._read = Timelines(graph, graph.spans([graph.root.primitive]))
        if fault := self._read.run(self._traces):
            raise not_finite(fault[0], place(fault[1]), engine.signals, states[fault[1]])
        atoms = [span for number, span in self._read.spans.items() if type(graph.primitives[number]) is lowering.Margin]
        self.steps = min((first for first, _ in atoms), default=0), max((last for _, last in atoms), default=0)
        self.reasons: list[Reason] = []
        self._deciding: dict[Formula, Use] = {}
        found: tuple[Use, int] | None = graph.root, 0
        while found:
            use, step = found
            value = use.sign * self._read.at(use.primitive, step)
            self.reasons.append(Reason(use.formula, step, plain(value), value > 0))
            self._deciding[use.formula] = use
            found = self._deciding_operand(use, step)

    def timelines(self, most: int | None = None) -> list[Timeline]:
        """Each subformula at every step where it has a value. Of more than ``most``, the reasons are kept first."""
        graph, length = self._graph, self._graph.length
        uses = {entry.use.formula: entry.use for entry in graph.entries()} | self._deciding
        kept = list((self._deciding | uses).values())[:most]
        lasts = {use: length - (1 if use.padded else samples_needed(use.formula)) for use in kept}
        shown = Timelines(graph, {use.primitive: (0, last) for use, last in lasts.items() if last >= 0})
        if shown.run(self._traces):  # an atom has no value at a step that the verdict does not need
            shown = self._read
        timelines = []
        for use in uses.values():
            if use in lasts and use.primitive in shown.spans:
                first, last = shown.spans[use.primitive]
                values = use.sign * shown.over(use.primitive, first, last)
                timelines.append(Timeline(use.formula, first, plain(values), values > 0))
        return timelines

    def _deciding_operand(self, use: Use, step: int) -> tuple[Use, int] | None:
        operands = {operand.primitive: operand for operand in reversed(use.operands)}
        number = use.primitive
        while operands and number not in operands:
            if isinstance(self._graph.primitives[number], lowering.Pad) and step >= self._graph.length:
                return None
            number, step = self._source(number, step)
        return (operands[number], step) if operands else None

    def _source(self, number: int, step: int) -> tuple[int, int]:
        """The operand and the step whose value a primitive takes: the earliest, if several tie."""
        read, primitive = self._read, self._graph.primitives[number]
        value = read.at(number, step)

        def earliest(operand: int, first: int, last: int) -> tuple[int, int]:
            return operand, first + int((read.over(operand, first, last) == value).argmax())

        match primitive:
            case lowering.Extreme(_, operands):
                return next(operand for operand in operands if read.at(operand, step) == value), step
            case lowering.Window(_, first, last, (operand,)):
                return earliest(operand, step + first, self._graph.length - 1 if last is None else step + last)
            case lowering.Until(first, last, (left, right)):
                # The first step at which the right side is good enough. If it is better, the left side held it down.
                taken = step + first + int((read.over(right, step + first, step + last) >= value).argmax())
                return (right, taken) if read.at(right, taken) == value else earliest(left, step, taken - 1)
        return next(iter(primitive.operands)), step
