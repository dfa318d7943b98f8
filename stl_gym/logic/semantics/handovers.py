"""The path between two steps that different parts of a formula restrict, as in ``G[0,3] !wall & G[4,9] !wall``.

A step that jumps a forbidden place is charged to one of its ends: the condition counts as false there. The formula
is judged twice more, charging every jump to its start and then to its end. If it fails both ways, then it restricts
the position at both ends of a jump.
"""

from typing import NamedTuple

from stl_gym.logic.semantics.paths import Paths
from stl_gym.logic.semantics.primitives import MAX, MIN, Extreme, Graph, PastWindow, Since, Until, Window


class _Demands(NamedTuple):
    """Of the conditions under a primitive that a step could jump."""

    uses: int = 0  # one that moves with time counts twice
    is_late: bool = False  # one may begin after step 0
    is_timed: bool = False  # one is under a temporal operator


def handovers(samples: Graph, root: int, graph: Graph, paths: Paths) -> int | None:
    """The primitive that fails if a jump is restricted at both ends; or None if the operators see to that alone.

    Args:
        samples: the formula's primitives with no paths, under ``root``.
        graph: where ``paths`` adds its primitives, and where the result goes.
    """
    order, copies, demands = samples.spans([root]), dict[int, int](), dict[int, _Demands]()
    for number in order:
        primitive = samples.primitives[number]
        copies[number] = graph.add(primitive._replace(operands=tuple(copies.get(x, 0) for x in primitive.operands)))  # type: ignore[arg-type]
        below = [demands.get(operand, _Demands()) for operand in primitive.operands]
        if paths.is_about_position(copies[number]):
            demands[number] = _Demands(paths.can_be_jumped(copies[number]))
        elif below:
            demands[number] = _joined(primitive, below, is_repeated=order[number][1] > 0)
    if (found := demands.get(root, _Demands())).uses < 2 or not found.is_late:
        return None

    def charged(to_start: bool) -> int:
        numbers = dict(copies)
        for number in (number for number in order if demands.get(number, _Demands()).uses or number == root):
            primitive = samples.primitives[number]
            if paths.is_about_position(copies[number]):
                numbers[number] = paths.unless_jumped(copies[number], to_start)
            else:
                operands = tuple(numbers.get(x, 0) for x in primitive.operands)
                numbers[number] = graph.add(primitive._replace(operands=operands))  # type: ignore[arg-type]
        return numbers[root]

    return graph.add(Extreme(MAX, (charged(True), charged(False))))


def _joined(primitive: object, below: list[_Demands], is_repeated: bool) -> _Demands:
    if not isinstance(primitive, Window | Until | PastWindow | Since):
        counts, lates, timeds = zip(*below, strict=True)
        return _Demands(min(sum(counts), 2), any(lates), any(timeds))
    is_point = primitive.first == primitive.last
    is_kept = [not is_point and primitive.sign == MIN] if isinstance(primitive, Window | PastWindow) else [True, False]
    count, is_late = 0, False
    for demands, kept in zip(below, is_kept, strict=True):
        if kept or is_point or demands.is_timed:  # a plain goal counts only at a sample
            count += demands.uses * (1 + (kept and demands.is_timed))
            is_late |= demands.uses > 0 and (demands.is_late or is_repeated or primitive.first > 0)
    return _Demands(min(count, 2), is_late, count > 0)
