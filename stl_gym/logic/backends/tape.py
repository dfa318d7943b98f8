"""Turn primitives into instructions, choosing for each window the cheapest way to compute it."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from stl_gym.limits import require_memory
from stl_gym.logic.backends import instructions as op
from stl_gym.logic.formula import Formula
from stl_gym.logic.semantics import primitives
from stl_gym.logic.semantics.primitives import MAX, MIN, Graph
from stl_gym.logic.syntax.expression import Expression

_ARITHMETIC = {"+": op.ADD, "-": op.SUBTRACT, "*": op.MULTIPLY, "/": op.DIVIDE}
_ARITHMETIC |= {"abs": op.ABS, "sqrt": op.SQRT, "min": op.LESSER, "max": op.GREATER}
_ARITHMETIC |= {"pow": op.POWER, "exp": op.EXP, "log": op.LOG, "tanh": op.TANH, "atan2": op.ATAN2}
_ARITHMETIC |= {"equal": op.EQUAL, "boolean": op.BOOLEAN}
_MOST_EXPANDED = 4096  # steps times width of a smooth until; up to here it is written out, for SIMD across traces
_STEP_MINIMA = {"two_lines": op.TWO_LINES, "parabola": op.PARABOLA}


class Tape(NamedTuple):
    """One or more programs, each of which scores some formulas."""

    code: np.ndarray  # (instructions,) of INSTRUCTION
    operands: np.ndarray  # the rows that instructions with many operands list
    programs: np.ndarray  # (programs, 4): first instruction, the one past the last, value rows, all rows
    roots: np.ndarray  # (programs, formulas a program): the row of each result
    atoms: dict[int, tuple[Formula, int]]  # for each MARGIN instruction, its atom and its first step
    most_rows: int
    mean_rows: float


class ArithmeticTape(NamedTuple):
    """Expressions at one step. The caller puts the signals in the first rows, in their order."""

    code: np.ndarray
    outputs: np.ndarray  # the row of each expression
    rows: int


def compile_formulas(graph: Graph, programs: Sequence[Collection[int]], smooth: bool) -> Tape:
    """A tape with one program for each collection of roots in ``programs``. ``smooth`` is for use with a β."""
    writer = Writer(graph, smooth)
    headers, roots = [], []
    for program in programs:
        start = len(writer.code)
        roots.append(writer.write(program))
        # Beside the values lie as many rows for their gradients, then the weights of the smooth extremes.
        headers.append((start, len(writer.code), writer.rows, 2 * writer.rows + writer.weight_rows))
    table = np.array(headers, np.int64)
    return Tape(
        np.array(writer.code, op.INSTRUCTION),
        np.array(writer.operands, np.int64),
        table,
        np.array(roots, np.int64),
        writer.atoms,
        int(table[:, 3].max()),
        float(table[:, 3].mean()),
    )


def compile_expressions(expressions: Sequence[Expression], signals: Sequence[str]) -> ArithmeticTape:
    """A tape that computes the expressions at one step, from ``signals`` in this order."""
    graph = Graph(signals)
    writer = Writer(graph, smooth=False)
    outputs = writer.write([graph.add_expression(expression) for expression in expressions], len(signals))
    return ArithmeticTape(np.array(writer.code, op.INSTRUCTION), np.array(outputs, np.int64), writer.rows)


class Writer:
    """Gathers the instructions for a graph's primitives, and counts their rows."""

    def __init__(self, graph: Graph, smooth: bool) -> None:
        self.graph, self.smooth = graph, smooth
        self.code: list[tuple[float, ...]] = []
        self.operands: list[int] = []
        self.atoms: dict[int, tuple[Formula, int]] = {}
        self.sines: dict[tuple[int, int], int] = {}  # by their operand's row and count
        self.rows = self.weight_rows = 0

    def write(self, roots: Collection[int], given_inputs: int = 0) -> list[int]:
        """Append a program, and return the rows of its results."""
        self.rows, self.weight_rows, self.sines = given_inputs, 0, {}
        origins: dict[int, int] = {}  # where step 0 of each primitive would lie
        for number, (start, stop) in self.graph.spans(roots).items():
            primitive = self.graph.primitives[number]
            if given_inputs and isinstance(primitive, primitives.Input):
                origins[number] = primitive.column
                continue
            if isinstance(primitive, primitives.Margin):
                self.atoms[len(self.code)] = self.graph.atoms[number], start
            inputs = [origins.get(operand, 0) + start for operand in primitive.operands]
            origins[number] = self._primitive(primitive, inputs, start, stop - start + 1) - start
        return [origins[root] for root in roots]

    def _primitive(self, primitive: primitives.Primitive, inputs: list[int], start: int, count: int) -> int:
        remaining = self.graph.length - start
        match primitive:
            case primitives.Input(column):
                return self._emit(op.INPUT, count, start, column)
            case primitives.Constant(value):
                return self._emit(op.CONSTANT, count, a=value)
            case primitives.Arithmetic("sin" | "cos" as name):
                if (inputs[0], count) not in self.sines:
                    self.sines[inputs[0], count] = self._emit(op.SINE, count, inputs[0])
                    self.rows += count
                return self.sines[inputs[0], count] + count * (name == "cos")
            case primitives.Arithmetic(name) if name in _STEP_MINIMA:
                self.operands += inputs
                return self._emit(_STEP_MINIMA[name], count, len(self.operands) - len(inputs), len(inputs))
            case primitives.Arithmetic(name):
                return self._emit(_ARITHMETIC[name], count, inputs[0], inputs[-1])
            case primitives.Affine(scale, offset):
                return self._emit(op.AFFINE, count, inputs[0], a=scale, b=offset)
            case primitives.Margin(scale, offset, holds_at_zero):
                return self._emit(op.MARGIN, count, inputs[0], extra=holds_at_zero, a=scale, b=offset)
            case primitives.Extreme(sign):
                return self._extreme(sign, inputs, count)
            case primitives.Window(sign, first, last):
                if last is not None:
                    return self._window(sign, inputs[0] + first, last - first + 1, count)
                if count == 1:
                    return self._window(sign, inputs[0], remaining, count)
                return self._emit(op.SUFFIX, remaining, inputs[0], extra=remaining, a=sign)
            case primitives.Until(_, _, (_, right)):
                goal = self.graph.primitives[right]
                ends = isinstance(goal, primitives.Pad) and goal.value < 0
                return self._until(primitive, inputs, count, remaining if ends else math.inf)
            case primitives.PastWindow(sign, first, last):
                return self._past_window(sign, first, last, inputs[0], start, count)
            case primitives.Since():
                return self._since(primitive, inputs, start, count)
            case primitives.Pad(value):
                if count <= remaining:
                    return inputs[0]
                copy = self._emit(op.AFFINE, max(remaining, 0), inputs[0], a=1.0)
                self._emit(op.CONSTANT, count - max(remaining, 0), a=value)
                return copy
            case primitives.Previous(initial):
                if start:
                    return inputs[0] - 1
                code, value = (op.AFFINE, 1.0) if initial is None else (op.CONSTANT, initial)
                out = self._emit(code, 1, inputs[0] if initial is None else 0, a=value)
                self._emit(op.AFFINE, count - 1, inputs[0], a=1.0)
                return out

    def _emit(
        self, code: int, count: int, x: int = 0, y: int = 0, extra: int = 0, a: float = 0.0, b: float = 0.0
    ) -> int:
        out = self.rows
        self.rows += count
        self.code.append((code, out, count, x, y, extra, a, b))
        return out

    def _extreme(self, sign: int, inputs: Sequence[int], count: int) -> int:
        if len(inputs) == 1:
            return inputs[0]
        out = self._emit(op.EXTREME, count, len(self.operands), len(inputs), self.weight_rows, sign)
        self.operands += inputs
        if self.smooth:
            self.weight_rows += (len(inputs) + 1) * count
        require_memory("Scoring one trace of this length", 8 * (2 * self.rows + self.weight_rows))
        return out

    def _window(self, sign: int, row: int, width: int, count: int) -> int:
        if width <= 8 or (count < 8 and width <= 256) or width * count <= 160:
            return self._extreme(sign, range(row, row + width), count)
        # Cut into blocks as long as the window, each window is one block's tail and the next one's head,
        # so the time does not depend on the width (van Herk, 1992; Gil and Werman, 1993).
        tails = self._emit(op.SUFFIX, count + width - 1, row, extra=width, a=sign)
        if count == 1:
            return tails
        return self._extreme(sign, [tails, self._emit(op.PREFIX, count, row + width, extra=width, a=sign)], count)

    def _until(self, until: primitives.Until, sides: list[int], count: int, steps: float) -> int:
        """After ``steps`` rows, the right side is false."""
        (first, last, _), (left, right) = until, sides
        width = last - first + 1
        if count == 1:
            kept = self._emit(op.PREFIX, last + 1, left, extra=last + 1, a=MIN)
            return self._window(MAX, self._extreme(MIN, [kept + first, right + first], width), width, 1)
        if not self.smooth:
            # Linear time, but it relies on min distributing over max, which the smooth ones do not.
            unbounded = self._emit(op.UNTIL, count + width - 1, left + first, right + first)
            before = [self._window(MIN, left, first, count)] if first else []
            return self._extreme(MIN, [*before, unbounded, self._window(MAX, right + first, width, count)], count)
        if count * last <= _MOST_EXPANDED:
            return primitives.expand_until(until, lambda side, k: sides[side] + k, partial(self._extreme, count=count))
        if first == 0 and count <= steps <= width:
            return self._emit(op.OPEN_UNTIL, count, left, right, self._emit(op.CONSTANT, 5 * int(steps)), 0, steps - 1)
        room = self._emit(op.CONSTANT, 3 * (last + 1))
        return self._emit(op.SMOOTH_UNTIL, count, left, right, room, first, last)

    def _past_window(self, sign: int, first: int, last: int | None, row: int, start: int, count: int) -> int:
        """``row`` is the operand's at the step ``start``."""
        last = primitives.steps_ago(last, start + count - 1)
        if first > last:
            return self._emit(op.CONSTANT, count, a=-sign * math.inf)
        oldest = row - last
        if last > start:
            oldest = self._emit(op.CONSTANT, last - start, a=-sign * math.inf)
            self._emit(op.AFFINE, start + count - first, row - start, a=1.0)
        return self._window(sign, oldest, last - first + 1, count)

    def _since(self, since: primitives.Since, sides: list[int], start: int, count: int) -> int:
        """An until, on the steps in reverse."""
        stop = start + count - 1
        first, last = since.first, primitives.steps_ago(since.last, stop)
        if first > last:
            return self._emit(op.CONSTANT, count, a=-math.inf)

        def reverse(row: int, oldest: int, newest: int, earliest: int) -> int:
            """The steps from ``newest`` back to ``oldest``. Those before ``earliest`` are false."""
            known = max(oldest, earliest)
            out = self._emit(op.REVERSE, newest - known + 1, row - start + known)
            self._emit(op.CONSTANT, known - oldest + 1, a=-math.inf)
            return out

        right = reverse(sides[1], start - last, stop - first, 0) - first
        left = reverse(sides[0], start - last + 1, stop, 1) if last else right
        until = self._until(primitives.Until(first, last, since.operands), [left, right], count, stop + 1)
        return self._emit(op.REVERSE, count, until)
