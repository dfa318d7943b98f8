"""A judge of paths that samples each step finely. It knows nothing of the lowering.

It gives two answers. The lenient one must be yes for all that is called satisfied. The harsh one demands a
clear margin of every atom, and reads each doubtful point against the path, so its yes must never be refused.
"""

import operator
from functools import cache, reduce

import numpy as np

from stl_gym import Box, Disc
from stl_gym.logic import formula as f
from stl_gym.logic.syntax.expression import Number, Signal
from tests.oracle import is_conditional

SHARES = np.linspace(0, 1, 401)
ARITHMETIC = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "neg": operator.neg},
    **{"abs": np.abs, "sqrt": np.sqrt, "min": np.minimum, "max": np.maximum, "sin": np.sin, "cos": np.cos},
}


def depth(shape, x, y):
    """Above 0 inside a shape."""
    if isinstance(shape, Disc):
        return shape.radius - np.hypot(x - shape.x, y - shape.y)
    if isinstance(shape, Box):
        return reduce(np.minimum, [x - shape.x_from, shape.x_to - x, y - shape.y_from, shape.y_to - y])
    corners = np.array(shape.corners, float)
    sides = list(zip(corners, np.roll(corners, -1, axis=0), strict=True))
    turn = np.sign(sum(a[0] * b[1] - a[1] * b[0] for a, b in sides))
    lefts = (((b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0])) / np.hypot(*(b - a)) for a, b in sides)
    return reduce(np.minimum, (turn * left for left in lefts))


def number(expression, state):
    if isinstance(expression, Number):
        return expression.value
    if isinstance(expression, Signal):
        return state[expression.name]
    return ARITHMETIC[expression.name](*(number(part, state) for part in expression.operands))


def accepts(formula, shapes, trace, margin=None):
    """Whether a trace, a mapping from names to columns, satisfies a formula. With a ``margin``, harshly."""
    harsh, last = margin is not None, len(trace["x"]) - 1

    def state_at(t):
        return {name: column[t] for name, column in trace.items()}

    def path_from(t):
        return state_at(t) | {name: (1 - SHARES) * trace[name][t] + SHARES * trace[name][t + 1] for name in "xy"}

    def now(part, want, state, end, later):
        """Whether a formula has the wanted truth in a state. ``later`` judges its temporal subformulas."""
        if end in ("forgiven", "kept") and is_conditional(part, 1 if want else -1):
            end = "cut"
        match part:
            case f.Region(name):
                gap = depth(shapes[name], state["x"], state["y"])
            case f.Comparison(left, relation, right):
                gap = (number(left, state) - number(right, state)) * (1 if ">" in relation else -1)
            case f.Not(operand):
                return now(operand, not want, state, end, later)
            case f.Implies(left, right):
                sides = now(left, not want, state, end, later), now(right, want, state, end, later)
                return sides[0] | sides[1] if want else sides[0] & sides[1]
            case f.Junction(operands):
                join = operator.and_ if isinstance(part, f.And) == want else operator.or_
                return reduce(join, (now(operand, want, state, end, later) for operand in operands))
            case _:
                return np.bool_(later(part, want, end))
        return np.asarray(gap if want else -gap) > (margin if harsh else -1e-7)

    @cache
    def at(part, want, t, end):
        return bool(now(part, want, state_at(t), end, lambda *use: temporal(*use, t)))

    def on_the_way(part, want, t, end, goal=None):
        """Whether the path from a step to the next keeps to a formula, or else is in the goal."""
        if t >= last:
            return True
        alternatives = [(part, end)] if goal is None else [(part, end), goal]
        is_triggered = not now(part, want, state_at(t), end, lambda *use: False)

        def later(*use):
            return temporal(*use, t + 1) or (not harsh and (is_triggered or goal is not None) and temporal(*use, t))

        return np.all(reduce(operator.or_, (now(each, want, path_from(t), own, later) for each, own in alternatives)))

    def needs_only_samples(part):
        return not any(isinstance(x, f.Region) or x in (Signal("x"), Signal("y")) for x in present(part))

    @cache
    def temporal(part, want, end, t):
        interval = (1, 1) if isinstance(part, f.Next) else part.interval
        is_eventual = isinstance(part, f.Always) != want
        if interval is None and end != "cut":
            end = "failed" if is_eventual else "forgiven"
        first, stop = interval or (0, last - t)
        steps = range(t + first, min(t + stop, last) + 1)
        beyond = t + stop > last and ((not is_eventual) if end == "cut" else end == "forgiven")
        lacking = t + stop > last and not beyond

        def kept(body, s, end):
            return needs_only_samples(body) or on_the_way(body, want, s, end)

        if isinstance(part, f.Unary):
            if is_eventual:
                return beyond or any(at(part.operand, want, s, end) for s in steps)
            every = all(at(part.operand, want, s, end) for s in steps)
            return not lacking and every and all(kept(part.operand, s, end) for s in steps[:-1])
        left, right, is_inclusive = part.left, part.right, isinstance(part, f.Until)
        if not want:
            right = left & right if is_inclusive else right
            for s in range(t, min(t + stop, last) + 1):
                if s in steps and not (at(right, False, s, end) and (s == steps[0] or kept(right, s - 1, end))):
                    return False
                if at(left, False, s, end):
                    return True
            return not lacking
        own = "kept" if end == "unreached" or (interval is None and end != "cut") else end
        for s in range(t, min(t + stop, last) + 1):
            holds = at(left, True, s, own)
            is_reached = s == t or kept(left, s - 1, own)
            is_left_behind = not (is_reached or is_inclusive) and (not holds if not harsh else at(left, False, s, own))
            is_entered = is_left_behind and on_the_way(left, True, s - 1, own, (right, end))
            if s in steps and at(right, True, s, end) and (is_reached or is_entered) and (holds or not is_inclusive):
                return True
            if not (holds and is_reached):
                return False
        return beyond

    return at(formula, True, 0, "unreached")


def present(part):
    """The parts of a formula that no temporal operator is above."""
    yield part
    if not isinstance(part, f.Next | f.TimedUnary | f.TimedBinary):
        for child in part.children:
            yield from present(child)
