"""A formula's primitives, restated so that they mean the same from any step on, whatever the trace's length.

What depends on the step's number becomes a *mask*: an input that is infinite, and above 0 within a range of steps.
The first mask says that the step exists. Each outermost window gets a mask too, and so runs to the end:
``F[a,b] p`` becomes ``F (mask & p)``. Its width then costs the monitor nothing.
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

UNBOUNDED = 2**62  # the length that a trace of unknown length is lowered for


def is_unbounded(primitive: object) -> bool:
    return isinstance(primitive, Window | Until) and primitive.last in (None, UNBOUNDED - 1)


class TimeInvariant(Graph):
    """Its inputs are the ``margins`` of ``source``, then the ``masks``.

    ``inner`` maps the source's primitives to these. ``connectives`` are those of the source above all temporal
    ones, operands first, and ``leaves`` maps what they connect to primitives that give the same at step 0.
    """

    def __init__(self, source: Graph, root: int) -> None:
        super().__init__(length=UNBOUNDED)
        self.spans_read = source.spans([root])
        self.margins = [number for number in self.spans_read if isinstance(source.primitives[number], Margin)]
        self.masks: list[Span] = []
        self.inner = {number: self.add(Input(column)) for column, number in enumerate(self.margins)}
        self._exists = self._mask(0, UNBOUNDED)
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
                case primitive if is_unbounded(primitive):
                    self.leaves[number] = self.inner[number]
                case Window(sign, first, int(last), (operand,)):
                    self.leaves[number] = self._to_the_end(sign, self._mask(first, last), operand)
                case Until(first, last, (left, right)):
                    taken = self._only_while(self._mask(first, last), right, -math.inf)
                    self.leaves[number] = self.add(Until(0, UNBOUNDED - 1, (left, taken)))
                case _:
                    self.leaves[number] = self.inner[number]
        self.connectives.reverse()

    def _mask(self, first: int, last: int) -> int:
        if (first, last) not in self.masks:
            self.masks.append((first, last))
        return self.add(Input(len(self.margins) + self.masks.index((first, last))))

    def _only_while(self, mask: int, operand: int, otherwise: float) -> int:
        if otherwise < 0:
            return self.add(Extreme(MIN, (operand, mask)))
        return self.add(Extreme(MAX, (operand, self.add(Affine(-1.0, 0.0, (mask,))))))

    def _to_the_end(self, sign: int, mask: int, operand: int) -> int:
        return self.add(Window(sign, 0, None, (self._only_while(mask, operand, -sign * math.inf),)))
