"""Bounds on a formula about the future, as a circuit that looks only at the past.

An *obligation* is a stream ``c`` with a primitive ``v``, and is worth ``min over t of max(c[t], v[t])``: wherever
``c`` is false, ``v`` is owed. Each operator hands its obligation down to its operands. So ``G[0,5] v`` owes ``v``
wherever ``c`` was false in the last 6 steps, and ``F[0,5] v`` is due 5 steps after ``c``. What reaches an atom is
*settled*, and the least settled value is the upper bound. The lower bound also counts all that is still *open*.

The future is never stored, so a step costs the same at any window. The bounds are those of `bounds`.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from stl_gym.logic.monitor.bounds import TimeInvariant, is_unbounded
from stl_gym.logic.monitor.circuit import Circuit
from stl_gym.logic.monitor.streams import NotCausalError, Streams
from stl_gym.logic.semantics.primitives import MAX, MIN, Affine, Extreme, Until, Window

_MOST_OBLIGATIONS = 10_000  # a primitive that many paths lead to is owed once for each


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
        self._streams = Streams(circuit, graph, streams, horizon)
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
        upper = self.bounds[number][1]
        return Alarm(self._unless_failed(self._circuit.delayed(upper, 1), upper), 0)

    def _unless_failed(self, other: int, stream: int) -> int:
        """The stream, or +∞ where the other is below 0."""
        return self._circuit.join(MAX, stream, self._circuit.add(Affine(-math.inf, 0.0, (other,))))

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
        self._doomed: list[int] = []  # count for the upper bound, but raise no alarm of their own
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
        circuit, (number, sign, excuse, lag) = self._circuit, debt
        if number in self._streams:
            self._settled.append(Alarm(circuit.join(MAX, excuse, self._streams.of(number, sign)), lag))
            return
        self._doom(excuse, self._streams.holds_ahead(number, -sign, 0))
        debt = debt._replace(excuse=circuit.join(MAX, excuse, self._streams.holds_ahead(number, sign, 0)))
        primitive = self._graph.primitives[number]
        last = None if is_unbounded(primitive) else getattr(primitive, "last", None)
        match primitive:
            case Affine(operands=(operand,)):
                yield debt._replace(primitive=operand, sign=-sign)
            case Extreme(kind, operands) if kind * sign == MIN:
                yield from (debt._replace(primitive=operand) for operand in operands)
            case Extreme():
                operands = self._graph.flattened(number)
                known = (self._streams.of(operand, sign) for operand in operands if operand in self._streams)
                ahead = [operand for operand in operands if operand not in self._streams]
                debt = _Debt(ahead[0], sign, circuit.join(MAX, debt.excuse, *known), lag)
                yield from [debt] if len(ahead) == 1 else self._choose(debt, ahead)
            case Window(kind, first, _, (operand,)) if kind * sign == MIN or first == last:
                yield self._always(debt, operand, first, last)
            case Window(_, first, _, (operand,)) if operand in self._streams:
                self._eventually(debt, operand, first, last)
            case Window(_, first, _, (operand,)):
                self._settle(debt, operand, first, last)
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
        self._open.append(circuit.join(MAX, waiting, self._streams.holds_ahead(operand, debt.sign)))
        lag = debt.lag + first if first == last else 0
        return _Debt(operand, debt.sign, circuit.trailing(MIN, debt.excuse, first, last), lag)

    def _eventually(self, debt: _Debt, goal: int, first: int, last: int | None) -> int:
        """Settle the deadlines. Returns a stream that is false while a window is open and its goal not yet met."""
        unmet, due = self._wait(debt.excuse, self._streams.of(goal, debt.sign), first, last)
        self._settled.append(Alarm(due, 1 if last is None else debt.lag + last))
        self._doom(unmet, self._streams.holds_ahead(goal, -debt.sign))
        return unmet

    def _wait(self, excuse: int, met: int, first: int, last: int | None) -> tuple[int, int]:
        """Streams that are false while a window is open with its goal unmet, and as it closes so."""
        circuit, width = self._circuit, None if last is None else last - first
        unmet = self._unmet(circuit.delayed(excuse, first), met, width)
        self._open += [unmet, circuit.trailing(MIN, excuse, 0, first - 1)]
        if last is None:
            return unmet, circuit.join(MAX, unmet, self._ended(1))
        return unmet, circuit.join(MAX, circuit.delayed(excuse, last), circuit.trailing(MAX, met, 0, width))

    def _release(self, debt: _Debt, left: int, right: int, first: int, last: int | None) -> _Debt:
        """The negation of an until: the right side must fail, up to and including a step where the left side does."""
        circuit, released = self._circuit, self._streams.of(left, -1)
        opened = circuit.join(MAX, circuit.delayed(debt.excuse, first), circuit.trailing(MAX, released, 1, first))
        earlier = circuit.delayed(self._unmet(opened, released, None if last is None else last - first), 1)
        self._open.append(
            circuit.join(MAX, self._unmet(debt.excuse, released, last), self._streams.holds_ahead(right, -1))
        )
        return _Debt(right, -1, circuit.join(MIN, opened, earlier), 0)

    def _unmet(self, excuse: int, goal: int, width: int | None) -> int:
        """False where the excuse was false within the latest ``width`` steps, and the goal has been ever since."""
        circuit = self._circuit
        return circuit.since(MIN, goal, circuit.join(MAX, excuse, goal), _before(width))

    def _choose(self, debt: _Debt, options: list[int]) -> Iterator[_Debt]:
        """A choice between several windows."""
        graph, kind = self._graph, debt.sign * MAX
        windows = [each for each in map(graph.primitives.__getitem__, options) if isinstance(each, Window)]
        spans = [(window.first, window.last) for window in windows if window.last is not None]
        if len(spans) < len(options):
            raise NotCausalError
        if wait := min(spans)[0]:  # `X a | X b` is `X (a | b)`. Paths between samples have this form
            sooner = [x._replace(first=a - wait, last=b - wait) for x, (a, b) in zip(windows, spans, strict=True)]
            later = graph.add(Window(kind, wait, wait, (graph.extreme(kind, map(graph.add, sooner)),)))
            yield debt._replace(primitive=later)
            return
        if any(window.sign != kind and window.first != window.last for window in windows):
            raise NotCausalError
        # Wherever a window opens or closes, what is still unmet passes on to the goals that count next.
        circuit, excuse, begun = self._circuit, debt.excuse, 0
        for start, stop in pairwise(sorted({edge for first, last in spans for edge in (first, last + 1)})):
            goals = (x.operands[0] for x, (a, b) in zip(windows, spans, strict=True) if a <= start <= b)
            met = circuit.join(MAX, *(self._streams.of(goal, debt.sign) for goal in goals))
            excuse, begun = self._wait(excuse, met, start - begun, stop - 1 - begun)[1], stop - 1
        self._settled.append(Alarm(excuse, debt.lag + begun))

    def _settle(self, debt: _Debt, goal: int, first: int, last: int | None) -> None:
        """``F[first,last] (guard & G[0,stay] kept)``: a run of ``kept`` must begin by the deadline.

        Then one is under way at the deadline, unless one is complete; and it must go on until one is.
        """
        circuit, sign = self._circuit, debt.sign
        guard, window = self._guarded_window(goal, sign)
        kept, stay = self._streams.of(window.operands[0], sign), window.last and window.last - window.first
        first, last = first + window.first, None if last is None else last + window.first
        guard = circuit.delayed(guard, window.first)
        is_cut_short = self._streams.holds_ahead(window.operands[0], -sign) != circuit.false  # by the horizon
        if is_cut_short or (last is None and stay is None):
            raise NotCausalError
        if stay is None:
            complete, late = circuit.false, circuit.trailing(MIN, debt.excuse, last or 0, None)
            excused = circuit.delayed(debt.excuse, last or 0)
            self._open.append(circuit.trailing(MIN, debt.excuse, 0, None))
        else:
            complete = circuit.join(MIN, circuit.delayed(guard, stay), circuit.trailing(MIN, kept, 0, stay))
            unmet = self._wait(debt.excuse, complete, first + stay, None if last is None else last + stay)[0]
            if last is None:
                return self._settled.append(Alarm(circuit.join(MAX, unmet, self._ended(stay + 1)), stay + 1))
            soonest = max(first + stay, last)  # from here on, a run that completes excuses the rest
            excused = circuit.delayed(debt.excuse, last)
            excused = circuit.join(MAX, excused, circuit.trailing(MAX, complete, 0, last - first - stay))
            rest = self._unmet(circuit.delayed(excused, soonest - last), complete, last + stay - soonest + 1)
            late = circuit.join(MIN, rest, circuit.trailing(MIN, excused, 0, soonest - last - 1))
        assert last is not None
        running = circuit.since(MAX, kept, circuit.join(MIN, guard, kept), last - first)
        missed = circuit.join(MAX, excused, running)
        self._doomed.append(broken := circuit.join(MAX, late, kept))
        self._settled += [Alarm(missed, debt.lag + last), Alarm(self._unless_failed(missed, broken), 0)]
        return None

    def _guarded_window(self, goal: int, sign: int) -> tuple[int, Window]:
        """The stream of the guard, and the G, of which ``sign`` times the goal is the conjunction."""
        graph, primitive = self._graph, self._graph.primitives[goal]
        if isinstance(primitive, Window) and (primitive.sign * sign == MIN or primitive.first == primitive.last):
            return self._circuit.true, primitive
        ahead = [operand for operand in primitive.operands if operand not in self._streams]
        if not isinstance(primitive, Extreme) or len(ahead) > 1:
            raise NotCausalError
        (guard, window), beside = self._guarded_window(ahead[0], sign), set(primitive.operands) - set(ahead)
        # Any other choice is a real one, and any other guard would be read too late.
        if (primitive.sign * sign == MAX and not beside <= graph.padding_of(window, primitive.sign)) or (
            window.first and not beside <= set(graph.paddings)
        ):
            raise NotCausalError
        return self._circuit.join(primitive.sign * sign, guard, *(self._streams.of(x, sign) for x in beside)), window

    def _ended(self, ago: int) -> int:
        """False only so many steps after the last sample."""
        circuit = self._circuit
        before = circuit.signed(-1, circuit.delayed(circuit.exists, ago))
        return circuit.join(MAX, circuit.delayed(circuit.exists, ago - 1), before)

    def _doom(self, excuse: int, fails: int) -> None:
        self._doomed.append(self._circuit.join(MAX, excuse, self._circuit.signed(-1, fails)))


def _before(last: int | None) -> int | None:
    return None if last is None else last - 1
