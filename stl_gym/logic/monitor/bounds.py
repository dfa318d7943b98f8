"""Bounds on primitives from bounds on their inputs. All but negation are monotone, so each side is one more graph."""

import math
from collections.abc import Iterable

from stl_gym.logic.backends.timelines import Timelines
from stl_gym.logic.monitor.time_invariant import is_unbounded
from stl_gym.logic.semantics.primitives import Affine, Graph, Input, Pad, Until, Window

LOWER, UPPER = 0, 1
UNKNOWN = -math.inf, math.inf


class Bounds(Timelines):
    """Runs on ``(1, length, 2 * inputs)``: each input's lower bound, then its upper one.

    A window knows nothing of the steps past the last. An unbounded operator stops at the last step, which must
    therefore be as little known as all the steps that follow it.
    """

    def __init__(self, source: Graph, roots: Iterable[int], length: int) -> None:
        graph = Graph(length=length)
        sides: dict[int, tuple[int, int]] = {}

        def bound(number: int, side: int) -> int:
            primitive = source.primitives[number]
            read = 1 - side if isinstance(primitive, Affine) else side
            operands = tuple(sides[operand][read] for operand in primitive.operands)
            match primitive:
                case Input(column):
                    return graph.add(Input(2 * column + side))
                case Until() if is_unbounded(primitive):
                    primitive, beyond = primitive._replace(last=length - 1), -math.inf
                    operands = tuple(graph.add(Pad(beyond, (operand,))) for operand in operands)
                case Until() | Window(last=int()):
                    operands = tuple(graph.add(Pad(UNKNOWN[side], (operand,))) for operand in operands)
            return graph.add(primitive._replace(operands=operands))  # type: ignore[arg-type]

        for number in source.spans(roots):
            sides[number] = bound(number, LOWER), bound(number, UPPER)
        super().__init__(graph, {side: (0, length - 1) for pair in sides.values() for side in pair})
        # Where in `values` each primitive's two bounds begin.
        self.rows = {number: (self.origins[lower], self.origins[upper]) for number, (lower, upper) in sides.items()}

    def of(self, primitive: int, step: int) -> tuple[float, float]:
        lower, upper = self.rows[primitive]
        return self.values.item(lower + step), self.values.item(upper + step)
