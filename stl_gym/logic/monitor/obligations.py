"""Bounds on a formula about the future, as a circuit that looks only at the past.

An *obligation* is a stream ``c`` with a primitive ``v``, and is worth ``min over t of max(c[t], v[t])``: wherever
``c`` is false, ``v`` is owed. Each operator hands its obligation down to its operands. So ``G[0,5] v`` owes ``v``
wherever ``c`` was false in the last 6 steps, and ``F[0,5] v`` is due 5 steps after ``c``. What reaches an atom is
*settled*, and the least settled value is the upper bound. The lower bound also counts all that is still *open*.

The future is never stored, so a step costs the same at any window. The bounds are those of `bounds`.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from stl_gym.logic.monitor.bounds import TimeInvariant, is_unbounded
from stl_gym.logic.monitor.circuit import Circuit, Mask
from stl_gym.logic.semantics.primitives import MAX, MIN, Affine, Extreme, Input, Until, Window

_MOST_OBLIGATIONS = 10_000  # a primitive that many paths lead to is owed once for each


class NotCausalError(Exception):
    """The formula offers a choice between several futures, which one stream of obligations cannot follow."""


class Alarm(NamedTuple):
    """A stream that is below 0 at each step that shows a violation, which lies ``lag`` steps back."""

    stream: int
    lag: int


class _Debt(NamedTuple):
    """``sign`` times a primitive is owed where ``excuse`` is false, for what happened ``lag`` steps before."""

    primitive: int
    sign: int
    excuse: int
    lag: int


class Obligations:
    """Adds one formula to a circuit. ``streams`` gives the circuit's number for each input of ``graph`` but the masks.

    ``bounds`` has the lower and the upper stream of each leaf and connective. Raises `NotCausalError`.
    """

    def __init__(self, circuit: Circuit, graph: TimeInvariant, streams: list[int], horizon: int | None) -> None:
        self._circuit, self._graph = circuit, graph
        self._inputs = [*streams, circuit.exists, *(circuit.add(Mask(*span)) for span in graph.masks[1:])]
        self._lasts = [*(None for _ in streams), horizon, *(last for _, last in graph.masks[1:])]
        self._streams: dict[int, int] = {}  # of the primitives that do not look ahead
        self._fixed: dict[int, tuple[int, int]] = {}  # a step after which a primitive is infinite, and its sign then
        self._analysed = 0
        self.bounds: dict[int, tuple[int, int]] = {}
        broken = {}
        for number, leaf in graph.leaves.items():
            self.bounds[number], broken[number] = self._leaf(leaf)
        for number, connective in graph.connectives.items():
            lowers, uppers = zip(*(self.bounds[operand] for operand in connective.operands), strict=True)
            if isinstance(connective, Extreme):
                self.bounds[number] = circuit.join(connective.sign, *lowers), circuit.join(connective.sign, *uppers)
            else:
                self.bounds[number] = circuit.signed(-1, uppers[0]), circuit.signed(-1, lowers[0])
        self.alarms: list[Alarm] = []
        for number in graph.conjuncts:
            self.alarms += broken[number] if number in graph.bodies else [self._first_failure(number)]

    def _first_failure(self, number: int) -> Alarm:
        circuit, upper = self._circuit, self.bounds[number][1]
        failed_before = circuit.add(Affine(-math.inf, 0.0, (circuit.delayed(upper, 1),)))
        return Alarm(circuit.join(MAX, upper, failed_before), 0)

    def _leaf(self, leaf: int) -> tuple[tuple[int, int], list[Alarm]]:
        """An F is followed as the G of its negation. An until may be followed either way."""
        primitive = self._graph.primitives[leaf]
        sign = -primitive.sign if isinstance(primitive, Window) else 1
        try:
            return self._follow(leaf, sign)
        except NotCausalError:
            if not isinstance(primitive, Until):
                raise
            return self._follow(leaf, -sign)

    def _follow(self, leaf: int, sign: int) -> tuple[tuple[int, int], list[Alarm]]:
        circuit = self._circuit
        self._settled: list[Alarm] = []
        self._doomed: list[int] = []  # open, but sure to fail
        self._open: list[int] = []
        debts = [_Debt(leaf, sign, circuit.after_start, 0)]
        for debt in debts:
            if len(debts) > _MOST_OBLIGATIONS:
                raise NotCausalError
            debts += self._hand_down(debt)
        settled = circuit.join(MIN, *(alarm.stream for alarm in self._settled), *self._doomed)
        upper = circuit.trailing(MIN, settled, 0, None)
        still_open = circuit.join(MAX, circuit.join(MIN, *self._open), circuit.signed(-1, circuit.exists))
        lower = circuit.join(MIN, upper, still_open)
        bounds = (lower, upper) if sign > 0 else (circuit.signed(-1, upper), circuit.signed(-1, lower))
        return bounds, self._settled

    def _hand_down(self, debt: _Debt) -> Iterator[_Debt]:
        self._analyse()
        circuit, (number, sign, excuse, lag) = self._circuit, debt
        if number in self._streams:
            self._settled.append(Alarm(circuit.join(MAX, excuse, self._stream(number, sign)), lag))
            return
        self._doom(excuse, number, sign, 1)
        debt = debt._replace(excuse=circuit.join(MAX, excuse, self._holds_ahead(number, sign, 1)))
        primitive = self._graph.primitives[number]
        last = None if is_unbounded(primitive) else getattr(primitive, "last", None)
        match primitive:
            case Affine(operands=(operand,)):
                yield debt._replace(primitive=operand, sign=-sign)
            case Extreme(kind, operands) if kind * sign == MIN:
                yield from (debt._replace(primitive=operand) for operand in operands)
            case Extreme(kind, operands):
                known = (self._stream(operand, sign) for operand in operands if operand in self._streams)
                ahead = [operand for operand in dict.fromkeys(operands) if operand not in self._streams]
                choice = ahead[0] if len(ahead) == 1 else self._one_step_later(kind, ahead)
                yield _Debt(choice, sign, circuit.join(MAX, debt.excuse, *known), lag)
            case Window(kind, first, _, (operand,)) if kind * sign == MIN or first == last:
                yield self._always(debt, operand, first, last)
            case Window(_, first, _, (operand,)):
                self._eventually(debt, operand, first, last)
            case Until(first, _, (left, right)) if sign > 0:
                if first:
                    yield self._always(debt, left, 0, first - 1)
                yield _Debt(left, sign, self._eventually(debt, right, first, last), 0)
            case Until(first, _, (left, right)):
                yield self._release(debt, left, right, first, last)
            case _:
                raise NotCausalError

    def _always(self, debt: _Debt, operand: int, first: int, last: int | None) -> _Debt:
        circuit = self._circuit
        waiting = circuit.trailing(MIN, debt.excuse, 0, _before(last))
        self._open.append(circuit.join(MAX, waiting, self._holds_ahead(operand, debt.sign)))
        lag = debt.lag + first if first == last else 0
        return _Debt(operand, debt.sign, circuit.trailing(MIN, debt.excuse, first, last), lag)

    def _eventually(self, debt: _Debt, goal: int, first: int, last: int | None) -> int:
        """Settle the deadlines. Returns a stream that is false while a window is open and its goal not yet met."""
        circuit, met = self._circuit, self._stream(goal, debt.sign)
        opened, width = circuit.delayed(debt.excuse, first), None if last is None else last - first
        unmet = self._unmet(opened, met, width)
        if last is None:
            just_ended = circuit.join(MAX, circuit.exists, circuit.signed(-1, circuit.delayed(circuit.exists, 1)))
            self._settled.append(Alarm(circuit.join(MAX, unmet, just_ended), 1))
        else:
            due = circuit.join(MAX, circuit.delayed(debt.excuse, last), circuit.trailing(MAX, met, 0, width))
            self._settled.append(Alarm(due, debt.lag + last))
        self._open += [unmet, circuit.trailing(MIN, debt.excuse, 0, first - 1)]
        self._doom(unmet, goal, debt.sign)
        return unmet

    def _release(self, debt: _Debt, left: int, right: int, first: int, last: int | None) -> _Debt:
        """The negation of an until: the right side must fail, up to and including a step where the left side does."""
        circuit, released = self._circuit, self._stream(left, -1)
        opened = circuit.join(MAX, circuit.delayed(debt.excuse, first), circuit.trailing(MAX, released, 1, first))
        earlier = circuit.delayed(self._unmet(opened, released, None if last is None else last - first), 1)
        self._open.append(circuit.join(MAX, self._unmet(debt.excuse, released, last), self._holds_ahead(right, -1)))
        return _Debt(right, -1, circuit.join(MIN, opened, earlier), 0)

    def _unmet(self, excuse: int, goal: int, width: int | None) -> int:
        """False where the excuse was false within the latest ``width`` steps, and the goal has been ever since."""
        circuit = self._circuit
        return circuit.since(MIN, goal, circuit.join(MAX, excuse, goal), _before(width))

    def _one_step_later(self, kind: int, operands: list[int]) -> int:
        """``X a | X b`` as ``X (a | b)``. Paths between samples have this form."""
        graph, sooner = self._graph, []
        for operand in operands:
            match graph.primitives[operand]:
                case Window(sign, first, int(last), (inner,)) if first:
                    sooner.append(graph.add(Window(sign, first - 1, last - 1, (inner,))))
                case _:
                    raise NotCausalError
        return graph.add(Window(kind, 1, 1, (graph.extreme(kind, sooner),)))

    def _stream(self, number: int, sign: int) -> int:
        if number not in self._streams:
            raise NotCausalError
        return self._circuit.signed(sign, self._streams[number])

    def _holds_ahead(self, number: int, sign: int, later: int = 0) -> int:
        """True once the end of the trace makes a primitive hold at all later steps; or with ``later=1``, now too."""
        step, value = self._fixed.get(number, (0, 0))
        return self._circuit.onwards(step + later) if value == sign else self._circuit.false

    def _doom(self, excuse: int, number: int, sign: int, later: int = 0) -> None:
        fails = self._holds_ahead(number, -sign, later)
        self._doomed.append(self._circuit.join(MAX, excuse, self._circuit.signed(-1, fails)))

    def _analyse(self) -> None:
        for number in range(self._analysed, len(self._graph.primitives)):
            primitive = self._graph.primitives[number]
            if isinstance(primitive, Input):
                self._streams[number] = self._inputs[primitive.column]
                if (last := self._lasts[primitive.column]) is not None:
                    self._fixed[number] = last, -1
                continue
            if fixed := _fixed_after(primitive, self._fixed):
                self._fixed[number] = fixed
            if all(operand in self._streams for operand in primitive.operands):
                operands = [self._streams[operand] for operand in primitive.operands]
                match primitive:
                    case Extreme(sign):
                        self._streams[number] = self._circuit.join(sign, *operands)
                    case Affine():
                        self._streams[number] = self._circuit.signed(-1, *operands)
                    case Window(_, 0, 0):
                        self._streams[number] = operands[0]
        self._analysed = len(self._graph.primitives)


def _before(last: int | None) -> int | None:
    return None if last is None else last - 1


def _fixed_after(primitive: object, fixed: Mapping[int, tuple[int, int]]) -> tuple[int, int] | None:
    """A step after which the masks alone make a primitive infinite, and its sign there."""
    match primitive:
        case Affine(operands=(operand,)) if operand in fixed:
            return fixed[operand][0], -fixed[operand][1]
        case Extreme(sign, operands):
            known = [fixed[operand] for operand in operands if operand in fixed]
            if deciding := [each for each in known if each[1] == sign]:
                return min(deciding)
            return max(known) if len(known) == len(operands) else None
        case Window(sign, first, last, (operand,)) if operand in fixed:
            step, value = fixed[operand]
            return step - (last if value == sign and last is not None else first), value
        case Until(first, _, (left, right)) if right in fixed:
            step, value = fixed[right]
            if value < 0 or not first:
                return step - first, value
            if left in fixed and fixed[left][1] > 0:
                return max(step - first, fixed[left][0]), value
    return None
