"""Primitives with time written out: one number each, for back ends that have no loops of their own."""

import math
from collections.abc import Sequence

from stl_gym.logic.semantics import primitives
from stl_gym.logic.semantics.primitives import Affine, Arithmetic, Constant, Extreme, Graph, Input, Margin

Scalar = Input | Constant | Arithmetic | Affine | Margin | Extreme


class Unrolled:
    """``scalars`` by number, operands first. An `Input` names a position in the flattened trace.

    Infinities, from ``true`` and from padding, are settled here: only a result can be an infinite `Constant`.
    """

    def __init__(self, graph: Graph, roots: Sequence[int], columns: int) -> None:
        self.scalars: list[Scalar] = []
        self._length, self._columns = graph.length, columns
        self._at: dict[tuple[int, int], int] = {}
        for number, (start, stop) in graph.spans(roots).items():
            for t in range(start, stop + 1):
                self._at[number, t] = self._step(graph.primitives[number], t)
        self.results = [self._at[root, 0] for root in roots]

    def _add(self, scalar: Scalar) -> int:
        self.scalars.append(scalar)
        return len(self.scalars) - 1

    def _infinity(self, number: int) -> float:
        """The scalar's value if it is infinite, and otherwise 0."""
        scalar = self.scalars[number]
        return scalar.value if isinstance(scalar, Constant) and math.isinf(scalar.value) else 0.0

    def _extreme(self, sign: int, operands: Sequence[int]) -> int:
        decisive = [operand for operand in operands if sign * self._infinity(operand) > 0]
        finite = [operand for operand in operands if not self._infinity(operand)]
        if decisive or len(finite) < 2:
            return (decisive or finite or operands)[0]
        return self._add(Extreme(sign, tuple(finite)))

    def _step(self, primitive: primitives.Primitive, t: int) -> int:
        at = self._at
        match primitive:
            case Input(column):
                return self._add(Input(t * self._columns + column))
            case Affine(scale, _, (operand,)) if self._infinity(at[operand, t]):
                return self._add(Constant(scale * self._infinity(at[operand, t])))
            case Extreme(sign, operands):
                return self._extreme(sign, [at[operand, t] for operand in operands])
            case primitives.Window(sign, first, last, (operand,)):
                steps = range(t + first, self._length if last is None else t + last + 1)
                return self._extreme(sign, [at[operand, step] for step in steps])
            case primitives.Until(operands=sides):
                return primitives.expand_until(primitive, lambda side, k: at[sides[side], t + k], self._extreme)
            case primitives.PastWindow(sign, first, last, (operand,)):
                if first > t:
                    return self._add(Constant(-sign * math.inf))
                steps = range(t - primitives.steps_ago(last, t), t - first + 1)
                return self._extreme(sign, [at[operand, step] for step in steps])
            case primitives.Since(first, last, sides):
                if first > t:
                    return self._add(Constant(-math.inf))
                mirrored = primitives.Until(first, primitives.steps_ago(last, t), sides)
                return primitives.expand_until(mirrored, lambda side, k: at[sides[side], t - k], self._extreme)
            case primitives.Pad(value, (operand,)):
                return at[operand, t] if t < self._length else self._add(Constant(value))
            case primitives.Previous(initial, (operand,)):
                return at[operand, max(t - 1, 0)] if t or initial is None else self._add(Constant(initial))
        return self._add(primitive._replace(operands=tuple(at[operand, t] for operand in primitive.operands)))  # type: ignore[arg-type]
