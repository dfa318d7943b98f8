"""A formula's primitives, restated so that they mean the same from any step on, whatever the trace's length.

What depends on the step's number becomes a *clock*: an input that is infinite, and above 0 within a range of steps.
The first clock says that the step exists. Each outermost window gets a clock too, and so runs to the end:
``F[a,b] p`` becomes ``F (clock & p)``. Its width then costs the monitor nothing.
"""

import math

from stl_gym.logic.semantics.primitives import (
    MAX,
    MIN,
    Affine,
    Constant,
    Extreme,
    Graph,
    Input,
    Margin,
    Pad,
    Span,
    Until,
    Window,
)

ENDLESS = 2**62  # the length that a trace of unknown length is lowered for


def is_endless(primitive: object) -> bool:
    return isinstance(primitive, Window | Until) and primitive.last in (None, ENDLESS - 1)


class Clocked(Graph):
    """Its inputs are the ``margins`` of ``source``, then the ``clocks``.

    ``inner`` maps the source's primitives to these. ``connectives`` are those of the source above all temporal
    ones, operands first, and ``leaves`` maps what they connect to primitives that give the same at step 0.
    """

    def __init__(self, source: Graph, root: int) -> None:
        super().__init__(length=ENDLESS)
        self.spans_read = source.spans([root])
        self.margins = [number for number in self.spans_read if isinstance(source.primitives[number], Margin)]
        self.clocks: list[Span] = []
        self.inner = {number: self.add(Input(column)) for column, number in enumerate(self.margins)}
        self._exists = self._clock(0, ENDLESS)
        for number in self.spans_read:
            primitive = source.primitives[number]
            operands = tuple(self.inner[operand] for operand in primitive.operands if operand in self.inner)
            match primitive:
                case Pad(value):
                    self.inner[number] = self._only_while(self._exists, operands[0], value)
                case Window(sign, _, None):
                    self.inner[number] = self._to_the_end(sign, self._exists, operands[0])
                case Constant(value) if math.isinf(value):
                    self.inner[number] = self.add(primitive)
                case _ if operands:  # all else is an atom or its arithmetic
                    self.inner[number] = self.add(primitive._replace(operands=operands))  # type: ignore[arg-type]
        self._split(source, root)

    def _split(self, source: Graph, root: int) -> None:
        self.leaves: dict[int, int] = {}
        self.connectives: list[int] = []
        outer = {root}
        for number in reversed(self.spans_read):
            if number not in outer:
                continue
            match self.primitives[self.inner[number]]:
                case Extreme() | Affine():
                    self.connectives.append(number)
                    outer.update(source.primitives[number].operands)
                case primitive if is_endless(primitive):
                    self.leaves[number] = self.inner[number]
                case Window(sign, first, int(last), (operand,)):
                    self.leaves[number] = self._to_the_end(sign, self._clock(first, last), operand)
                case Until(first, last, (left, right)):
                    taken = self._only_while(self._clock(first, last), right, -math.inf)
                    self.leaves[number] = self.add(Until(0, ENDLESS - 1, (left, taken)))
                case _:
                    self.leaves[number] = self.inner[number]
        self.connectives.reverse()

    def _clock(self, first: int, last: int) -> int:
        if (first, last) not in self.clocks:
            self.clocks.append((first, last))
        return self.add(Input(len(self.margins) + self.clocks.index((first, last))))

    def _only_while(self, clock: int, operand: int, otherwise: float) -> int:
        if otherwise < 0:
            return self.add(Extreme(MIN, (operand, clock)))
        return self.add(Extreme(MAX, (operand, self.add(Affine(-1.0, 0.0, (clock,))))))

    def _to_the_end(self, sign: int, clock: int, operand: int) -> int:
        return self.add(Window(sign, 0, None, (self._only_while(clock, operand, -sign * math.inf),)))
