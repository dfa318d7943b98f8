"""Formulas as a graph of primitives: the definitions of `operators`, under the rules of a verdict.

Negation is pushed down to the atoms, so each primitive is something that must be above 0.
"""

import math
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import has_trigger, region_roles
from stl_gym.logic.rules import Rules
from stl_gym.logic.semantics import primitives as p
from stl_gym.logic.semantics.handovers import handovers
from stl_gym.logic.semantics.operators import define, define_past
from stl_gym.logic.semantics.paths import Paths
from stl_gym.logic.semantics.primitives import MAX, MIN, Extreme, Graph, Pad, Until, Window
from stl_gym.logic.syntax.expression import Expression, Number, Signal


class End(Enum):
    """How the steps past the end of the trace count. The nearest operator with no interval, or a trigger, says."""

    UNREACHED = auto()  # outside any such operator, the trace must be long enough
    FORGIVEN = auto()  # inside a G, they never count against it
    FAILED = auto()  # inside an F or an until's goal, they never count in favour
    FAILED_UNLESS_TRIGGERED = auto()  # the same on an until's left side, where a trigger may come at any step
    CUT = auto()  # under a trigger, each window stops at the end


class Lowering(Graph):
    """Formulas as primitives, under the given rules. ``regions`` gives each name the formula that says "inside"."""

    def __init__(self, signals: Sequence[str], regions: Mapping[str, f.Formula], length: int, rules: Rules) -> None:
        super().__init__(signals, length)
        self.rules, self._regions = rules, regions
        self.literals: dict[int, tuple[f.Formula, int]] = {}  # the primitive of each atom, with the atom's sign
        position = [name for name in "xy" if rules.whole_path and name in signals]
        self._paths = [Paths(self, self.literals, position, solid_edges) for solid_edges in (False, True)]
        self.paths = self._paths[0]  # of the latest formula
        self._lowered: dict[tuple[f.Formula, int, End, Paths, bool], int] = {}

    def add_formula(self, formula: f.Formula) -> int:
        """Add a formula's primitives, and return the number of the one that gives its robustness."""
        # Two walls that touch must leave no gap of width 0 for a path to slip through.
        _, forbidden, triggers = region_roles(formula) if self.rules.whole_path else [frozenset[str]()] * 3
        self.paths, self._root = self._paths[len(forbidden | triggers) > 1], formula
        return self._lower(formula, 1, End.UNREACHED)

    def _lower(self, formula: f.Formula, sign: int, end: End) -> int:
        """The primitive for ``sign`` times the robustness."""
        key = formula, sign, end, self.paths, formula is self._root
        if key not in self._lowered:
            may_be_triggered = self.rules.duties and end in (End.FORGIVEN, End.FAILED_UNLESS_TRIGGERED)
            end = End.CUT if may_be_triggered and has_trigger(formula, sign) else end
            self._lowered[key] = self._meaning(formula, sign, end)
            if formula is self._root and self.paths.columns:
                self._lowered[key] = self.extreme(MIN, [self._lowered[key], self._handovers(formula)])
        return self._lowered[key]

    def _handovers(self, formula: f.Formula) -> int | None:
        samples = Lowering(list(self.columns), self._regions, self.length, self.rules.at_samples)
        return handovers(samples, samples.add_formula(formula), self, self.paths)

    def _meaning(self, formula: f.Formula, sign: int, end: End) -> int:
        match formula:
            case f.Truth(value):
                return self.add(p.Constant(sign * (math.inf if value else -math.inf)))
            case f.Region(name) if name not in self._regions:
                return self._boolean(formula, Signal(name), sign)
            case f.TextComparison():
                return self._boolean(formula, formula.left, sign)
            case f.Comparison(left, "==" | "!=" as relation, right):
                equal = self.add(p.Arithmetic("equal", (self.add_expression(left - right),)))
                return self._atom(formula, sign, p.Margin(sign if relation == "==" else -sign, 0.0, False, (equal,)))
            case f.Region(name):
                known = len(self.primitives)
                inside = self._lower(self._regions[name], sign, end)
                self.atoms.update(dict.fromkeys(range(known, len(self.primitives)), formula))
                self.literals[inside] = formula, sign
                return inside
            case f.Comparison():
                return self._margin(formula, sign)
            case f.Past():
                return define_past(
                    formula,
                    lambda part, flip: self._lower(part, sign * flip, end),
                    lambda kind, operands: self.add(Extreme(kind * sign, tuple(operands))),
                    lambda kind, body, interval: self._past_window(kind * sign, self._lower(body, sign, end), interval),
                    lambda kept, taken, interval: self._since(kept, taken, interval, sign, end),
                )
        return define(
            formula,
            lambda part, flip: self._lower(part, sign * flip, end),
            lambda kind, operands: self.add(Extreme(kind * sign, tuple(operands))),
            lambda kind, body, interval: self._window(kind, body, interval, sign, end),
            lambda kept, taken, interval, flip: self._until(kept, taken, interval, sign * flip, end, flip),
        )

    def _margin(self, comparison: f.Comparison, sign: int) -> int:
        scale = float(sign if ">" in comparison.relation else -sign)
        match comparison.left, comparison.right:
            case left, Number(bound):
                operand, offset = self.add_expression(left), -scale * bound
            case left, right:
                sides = self.add_expression(left), self.add_expression(right)
                operand, offset = self.add(p.Arithmetic("-", sides)), 0.0
        holds_at_zero = ("=" in comparison.relation) == (sign > 0)
        return self._atom(comparison, sign, p.Margin(scale, offset, holds_at_zero, (operand,)))

    def _boolean(self, atom: f.Formula, signal: Expression, sign: int) -> int:
        value = self.add(p.Arithmetic("boolean", (self.add_expression(signal),)))
        return self._atom(atom, sign, p.Margin(sign, 0.0, False, (value,)))

    def _atom(self, atom: f.Formula, sign: int, margin: p.Margin) -> int:
        number = self.add(margin)
        self.atoms.setdefault(number, atom)
        self.literals.setdefault(number, (atom, sign))
        return number

    def _padded(self, operand: int, missing: float) -> int:
        return self.add(Pad(missing, (operand,))) if missing else operand

    def _window(self, kind: int, body: f.Formula, interval: f.Interval | None, sign: int, end: End) -> int:
        kind, (first, last) = kind * sign, interval or (0, None)
        if last is None and end is not End.CUT:
            end = End.FORGIVEN if kind == MIN else End.FAILED
        operand = self._lower(body, sign, end)
        missing = _missing(end, kind) if interval else 0
        padded = self._padded(operand, missing)
        if kind == MAX or first == last or (step := self.paths.along(operand)) is None:
            return self.add(Window(kind, first, last, (padded,)))
        samples = Window(MIN, first, first if missing >= 0 and self.paths.covers_ends(operand) else last, (padded,))
        return self.add(Extreme(MIN, (self.add(samples), self.paths.during(step, first, last))))

    def _until(
        self, kept: f.Formula, taken: list[f.Formula], interval: f.Interval | None, sign: int, end: End, flip: int
    ) -> int:
        """``sign`` times ``kept Ux (all of taken)``, with every operand negated if ``flip`` is -1."""
        first, last = interval or (0, self.length - 1)
        kept_end = end
        if interval is None and end is not End.CUT:
            kept_end, end = (End.FAILED_UNLESS_TRIGGERED, End.FAILED) if sign > 0 else (End.FORGIVEN, End.FORGIVEN)
        elif end is End.UNREACHED and self.rules.whole_path:  # the last step's path looks at the kept side's next step
            kept_end = End.FAILED_UNLESS_TRIGGERED

        def own(number: int) -> int:
            """A negation cannot pass through an until, so it stays as arithmetic on both sides of it."""
            return number if sign > 0 else self.negated(number)

        def until(left: int, right: int, last: int, missing: float) -> int:
            operands = self._padded(left, missing), self._padded(right, missing)
            return own(self.add(Until(first, last, operands)) if last else operands[1])

        missing = sign * _missing(end, sign)
        goal = self.extreme(MIN * sign, [self._lower(x, sign * flip, kept_end if x is kept else end) for x in taken])
        if last == 0:
            return until(goal, own(goal), 0, missing)
        left = self._lower(kept, sign * flip, kept_end)
        if sign > 0:
            way = self.paths.along(left) if kept in taken else self.paths.towards(left, goal)
            return until(self.extreme(MIN, [left, way]), goal, last, missing)
        # Negated, it is a release: the goal's negation is kept, up to and including a step where the left side fails.
        samples = until(own(left), own(goal), last, missing)
        if first == last or (step := self.paths.along(goal)) is None:
            return samples
        broken = self.add(Extreme(MIN, (own(left), own(step))))
        return self.add(Extreme(MIN, (samples, until(own(left), broken, last - bool(interval), -math.inf))))

    def _past_window(self, kind: int, operand: int, interval: f.Interval | None) -> int:
        first, last = _ago(interval)
        samples = self.add(p.PastWindow(kind, first, last, (operand,)))
        if kind == MAX or first == last or (step := self.paths.along(operand)) is None:
            return samples
        return self.extreme(MIN, [samples, self.add(p.PastWindow(MIN, first + 1, last, (step,)))])

    def _since(self, kept: f.Formula, taken: f.Formula, interval: f.Interval | None, sign: int, end: End) -> int:
        """The mirror image of `_until`, in which each step answers for the path that arrives at it."""
        first, last = _ago(interval)

        def own(number: int) -> int:
            return number if sign > 0 else self.negated(number)

        def arriving(step: int | None) -> int | None:
            return None if step is None else self.add(p.PastWindow(MIN, 1, 1, (step,)))

        left, goal = self._lower(kept, sign, end), self._lower(taken, sign, end)
        if sign > 0:
            way = arriving(self.paths.towards(left, goal, backwards=True))
            return self.add(p.Since(first, last, (self.extreme(MIN, [left, way]), goal)))
        samples = own(self.add(p.Since(first, last, (own(left), own(goal)))))
        if first == last or (step := arriving(self.paths.along(goal))) is None:
            return samples
        broken = self.extreme(MIN, [own(left), own(step)])
        return self.extreme(MIN, [samples, own(self.add(p.Since(first, last and last - 1, (own(left), broken))))])


def _ago(interval: f.Interval | None) -> tuple[int, int | None]:
    first, last = interval or (0, math.inf)
    return first, None if last == math.inf else int(last)


def _missing(end: End, kind: int) -> float:
    """What a step past the end counts for in a window of this kind, or 0 if there is no such step."""
    if end is End.CUT:
        return -kind * math.inf
    return {End.UNREACHED: 0, End.FORGIVEN: math.inf}.get(end, -math.inf)
