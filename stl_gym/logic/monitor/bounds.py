"""Interval semantics: bounds on the primitives of a trace that is only partly known.

The bounds are the robust satisfaction intervals of Deshmukh et al., "Robust online monitoring of signal temporal
logic" (2017). `TimeInvariant` first restates the primitives so that they mean the same from any step on, whatever
the trace's length. All but negation are monotone, so `Bounds` gets each side as one more graph.
"""

import math
from collections.abc import Iterable

import numpy as np

from stl_gym.limits import require_memory
from stl_gym.logic.backends.timelines import Timelines
from stl_gym.logic.monitor.circuit import UNBOUNDED, needed
from stl_gym.logic.semantics import primitives
from stl_gym.logic.semantics.primitives import (
    MAX,
    MIN,
    Affine,
    Extreme,
    Graph,
    Input,
    Pad,
    PastWindow,
    Since,
    Until,
    Window,
)

LOWER, UPPER = 0, 1
UNKNOWN = -math.inf, math.inf


def is_unbounded(primitive: object) -> bool:
    """Whether this is a window or an until that runs to the end of a trace of unknown length."""
    return isinstance(primitive, Window | Until) and primitive.last in (None, UNBOUNDED - 1)


def _is_previously(primitive: object) -> bool:
    """Whether this is ``prev`` of a condition. That of a number has no initial value."""
    return isinstance(primitive, primitives.Previous) and primitive.initial is not None


class TimeInvariant(Graph):
    """Its inputs are the primitives of ``source`` that each sample makes ``known``, then the ``masks``.

    A mask is an input that is +∞ within a range of steps and -∞ outside it. The first says that the step exists.
    Each outermost window gets one too: ``F[a,b] p`` becomes ``F (mask & p)``, so its width costs nothing.

    ``inner`` maps the source's primitives to these. ``connectives`` are those of the source above all temporal
    ones, operands first, and ``leaves`` maps what they connect to primitives that give the same at step 0.
    The root is the least of its ``conjuncts``, and ``bodies`` has the operand of each of these that is a G.
    """

    def __init__(self, source: Graph, root: int) -> None:
        super().__init__(length=UNBOUNDED)
        self.spans_read = source.spans([root])
        self._needed, self.known, ahead = needed(source, [root]), list[int](), set[int]()
        for number in self._needed:
            primitive = source.primitives[number]
            if isinstance(primitive, Window | Until | Pad) or ahead.intersection(primitive.operands):
                ahead.add(number)
            elif isinstance(primitive, primitives.Margin | PastWindow | Since) or _is_previously(primitive):
                self.known.append(number)
        # A past operator around a future one needs steps that would otherwise be summed up.
        self.looks_back = any(isinstance(source.primitives[number], PastWindow | Since) for number in ahead)
        self.masks: list[primitives.Span] = []
        self.inner = {number: self.add(Input(column)) for column, number in enumerate(self.known)}
        self.exists = self._mask(0, UNBOUNDED)
        self.paddings = self.exists, self.negated(self.exists)
        for number in self._needed:
            primitive = source.primitives[number]
            # An operand that is never read, as the left one of `since[0,0]`, may be any primitive at all.
            operands = tuple(self.inner.get(operand, self.exists) for operand in primitive.operands)
            match primitive:
                case _ if number in self.inner:
                    continue
                case Pad(value):
                    self.inner[number] = self._only_while(self.exists, operands[0], value)
                case Window(sign, _, None):
                    self.inner[number] = self._to_the_end(sign, self.exists, operands[0])
                case primitives.Constant(value) if math.isinf(value):
                    self.inner[number] = self.add(primitive)
                case _ if self.inner.keys() & primitive.operands:  # all else is an atom or its arithmetic
                    self.inner[number] = self.add(primitive._replace(operands=operands))  # type: ignore[arg-type]
        self._split(source, root)

    def flattened(self, number: int) -> tuple[int, ...]:
        """The distinct operands of an `Extreme`, with those of the same kind opened up."""
        found, kind = [number], getattr(self.primitives[number], "sign", None)
        opened = set()
        for each in found:
            if isinstance(primitive := self.primitives[each], Extreme) and primitive.sign == kind:
                opened.add(each)
                found += [operand for operand in dict.fromkeys(primitive.operands) if operand not in found]
        return tuple(each for each in found if each not in opened)

    def padding_of(self, window: Window, kind: int) -> set[int]:
        """The `paddings` that an `Extreme` of this kind joins to a window's operand."""
        operand = self.primitives[window.operands[0]]
        is_joined = isinstance(operand, Extreme) and operand.sign == kind
        return set(self.paddings) & set(operand.operands if is_joined else ())

    def _split(self, source: Graph, root: int) -> None:
        self.leaves: dict[int, int] = {}
        self.connectives: dict[int, primitives.Primitive] = {}
        outer = {root}
        for number in reversed(self._needed):
            if number not in outer:
                continue
            match self.primitives[self.inner[number]]:
                case Extreme() | Affine():
                    self.connectives[number] = source.primitives[number]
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
        self.connectives = dict(sorted(self.connectives.items()))
        conjuncts = {root}
        for number, connective in reversed(self.connectives.items()):
            if number in conjuncts and isinstance(connective, Extreme) and connective.sign == MIN:
                conjuncts = conjuncts - {number} | set(connective.operands)
        self.conjuncts = sorted(conjuncts)
        leaves = {number: self.primitives[self.leaves[number]] for number in self.conjuncts if number in self.leaves}
        self.bodies = {
            number: leaf.operands[0] for number, leaf in leaves.items() if isinstance(leaf, Window) and leaf.sign == MIN
        }

    def _mask(self, first: int, last: int) -> int:
        if (first, last) not in self.masks:
            self.masks.append((first, last))
        return self.add(Input(len(self.known) + self.masks.index((first, last))))

    def _only_while(self, mask: int, operand: int, otherwise: float) -> int:
        if otherwise < 0:
            return self.add(Extreme(MIN, (operand, mask)))
        return self.add(Extreme(MAX, (operand, self.add(Affine(-1.0, 0.0, (mask,))))))

    def _to_the_end(self, sign: int, mask: int, operand: int) -> int:
        return self.add(Window(sign, 0, None, (self._only_while(mask, operand, -sign * math.inf),)))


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

        for number in needed(source, roots):
            sides[number] = bound(number, LOWER), bound(number, UPPER)
        super().__init__(graph, {side: (0, length - 1) for pair in sides.values() for side in pair})
        # Where in `values` each primitive's two bounds begin.
        self.rows = {number: (self.origins[lower], self.origins[upper]) for number, (lower, upper) in sides.items()}

    def of(self, primitive: int, step: int) -> tuple[float, float]:
        """The lower and the upper bound on a primitive of the source at a step, after `run`."""
        lower, upper = self.rows[primitive]
        return self.values.item(lower + step), self.values.item(upper + step)


class HeldSteps:
    """The inputs of ``graph`` at ``length`` steps from ``base`` on, and the `Bounds` that they give the ``roots``."""

    def __init__(self, graph: TimeInvariant, roots: Iterable[int], length: int) -> None:
        inputs = len(graph.known) + len(graph.masks)
        require_memory("Monitoring this formula", 16 * length * inputs)
        self.bounds, self.length, self.base = Bounds(graph, roots, length), length, 0
        self.rows = np.empty((length, 2 * inputs))
        self._masks, self._exists = graph.masks, 2 * len(graph.known)

    def restart(self, base: int, kept: np.ndarray, least: int, most: int) -> None:
        """Begin with the rows ``kept``, in a trace that will have from ``least`` to ``most`` samples."""
        self.base, self.rows[: len(kept)] = base, kept
        self.rows[len(kept) :, LOWER::2], self.rows[len(kept) :, UPPER::2] = UNKNOWN
        steps = base + np.arange(self.length)[:, None]
        firsts, lasts = np.array(self._masks).T
        surely = (firsts <= steps) & (steps <= lasts)
        maybe = surely.copy()
        surely[-1], maybe[-1] = False, steps[-1] <= lasts  # the last row stands for all later steps too
        surely[:-1, :1], maybe[:, :1] = steps[:-1] < max(least, base + len(kept)), steps < most
        masks = self.rows[:, self._exists :]
        masks[:, LOWER::2], masks[:, UPPER::2] = (np.where(on, math.inf, -math.inf) for on in (surely, maybe))

    def put(self, step: int, known: np.ndarray) -> None:
        """Fill in a step. A value of 0 is that of an atom with no value, and stays unknown."""
        row = self.rows[step - self.base]
        row[LOWER : self._exists : 2] = row[UPPER : self._exists : 2] = known
        row[self._exists] = math.inf
        if not known.all():
            row[: self._exists].reshape(-1, 2)[known == 0] = UNKNOWN

    def run(self) -> Bounds:
        """The bounds, whose steps count from ``base``."""
        self.bounds.run(self.rows[None])
        return self.bounds
