"""Facts that follow from a formula's tree alone."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from stl_gym.errors import nearest_hint
from stl_gym.logic import formula as f
from stl_gym.logic.rules import Rules
from stl_gym.logic.syntax.expression import Signal
from stl_gym.logic.syntax.node import Node, walk
from stl_gym.logic.syntax.parser import error_at_name


def samples_needed(formula: f.Formula, rules: Rules = Rules.CLASSIC) -> int:
    """The length of the shortest trace on which the formula can be judged.

    Under the rule for duties, a trigger inside a G with no interval needs none for its windows, which are cut.
    """

    @cache
    def need(part: f.Formula, sign: int, may_cut: bool) -> int:
        if isinstance(part, f.Comparison) or (may_cut and has_trigger(part, sign)):
            return 1
        part = f.without_late_start(part)
        if is_open_ended(part):
            may_cut = rules.duties and isinstance(part, f.Always if sign > 0 else f.Eventually)
        needs = [
            max(need(child, sign * flip, may_cut) for flip in _flips(part, position))
            for position, child in enumerate(part.children)
        ]
        match part:
            case f.Next():
                return needs[0] + 1
            case f.Past():  # its last operand is read no later than the window opens
                ago = 1 if isinstance(part, f.Previously) else (getattr(part, "interval", None) or (0,))[0]
                return max(*needs[:-1], needs[-1] - ago, 1)
            case f.ExclusiveUntil(interval=(_, last)) | f.Release(interval=(_, last)):
                # The left side is not read on the last step.
                return max(needs[0] + last - 1 if last else 1, needs[1] + last)
            case f.TimedUnary(interval=(_, last)) | f.TimedBinary(interval=(_, last)):
                return max(needs) + last
        return max(needs, default=1)

    return need(formula, 1, False)


def _flips(part: Node, position: int) -> tuple[int, ...]:
    """The signs with which an operand counts."""
    if isinstance(part, f.Iff | f.Rise | f.Fall):
        return 1, -1
    return (-1,) if isinstance(part, f.Not) or (isinstance(part, f.Implies) and position == 0) else (1,)


def is_open_ended(part: Node) -> bool:
    """Whether this is a temporal operator that runs to the end of the trace."""
    interval = getattr(part, "interval", None if isinstance(part, f.StrongRelease) else (0, 0))
    return not isinstance(part, f.Past) and (interval is None or interval[1] == math.inf)


def has_trigger(formula: f.Formula, sign: int) -> bool:
    """Whether ``sign`` times the formula says "if this, then that". A mere choice between duties does not."""
    if isinstance(formula, f.Or if sign > 0 else f.And):
        return not _is_duty(formula, sign)
    return isinstance(formula, f.Iff) or (sign > 0 and isinstance(formula, f.Implies))


def _is_duty(formula: f.Formula, sign: int) -> bool:
    """``F[0,2] !a`` is none: as one choice of several, it says "if a lasts"."""
    if isinstance(formula, f.Junction):
        return all(_is_duty(operand, sign) for operand in formula.operands)
    if isinstance(formula, f.Eventually if sign > 0 else f.Always):
        return isinstance(formula.children[0], f.Comparison) or isinstance(formula.children[0], f.Not) == (sign < 0)
    return sign > 0 and isinstance(formula, f.Until | f.ExclusiveUntil | f.StrongRelease)


def may_be_infinite(formula: f.Formula) -> bool:
    """False if the operators are sure to keep finite margins finite.

    Infinities come from ``true`` and ``false``, and from steps past either end: ``G F X p`` never holds.
    """
    parts = list(formula.walk())
    if any(isinstance(part, f.Truth | f.Past) for part in parts):
        return True
    # Under a trigger, a window that starts past the end is empty.
    looks_ahead = (isinstance(part, f.Next) or (getattr(part, "interval", None) or (0,))[0] for part in parts)
    return sum(map(is_open_ended, parts)) > (0 if any(looks_ahead) else 1)


def check_names(
    formula: f.Formula, signals: Collection[str], regions: Collection[str], booleans: Collection[str] = ()
) -> None:
    """Raise if the formula uses a name that is unknown, or known as the other kind.

    ``booleans`` are the signals that may stand alone as conditions.
    """
    texts = {str(part): part.column for part in formula.walk() if isinstance(part, f.TextComparison)}
    for part in formula.walk():
        match part:
            case f.Region(name) if name in booleans:
                continue
            case Signal(name) if name in texts and name not in signals:
                reason, name = f"{name} needs a column of text, and these signals are numbers.", texts[name]
            case f.Region(name) if name in signals and name not in regions:
                reason = f"{name!r} is a signal, not a region. Compare it, as in {part} > 0."
            case f.Region(name) if name not in regions:
                reason = f"Unknown region {name!r}. {nearest_hint(name, [*regions, *booleans])}"
            case Signal(name) if name in regions and name not in signals:
                reason = f"{name!r} is a region, not a number."
            case Signal(name) if name not in signals:
                reason = f"Unknown signal {name!r}. {nearest_hint(name, signals)}"
            case _:
                continue
        raise error_at_name(formula, name, reason)


def signals_read(formula: f.Formula, regions: Mapping[str, f.Formula], booleans: Collection[str] = ()) -> list[str]:
    """The signals in the formula, in those of its regions that are known, and the ``booleans`` that it names."""
    names = [name for name in region_names(formula) if name in regions or name in booleans]
    insides = [regions[name] if name in regions else Signal(name) for name in names]
    return [part.name for part in walk([formula, *insides]) if isinstance(part, Signal)]


class RegionRoles(NamedTuple):
    """Regions' names by their role in a formula. A region may have several."""

    goals: frozenset[str]  # being inside can help the formula
    forbidden: frozenset[str]  # the formula asks to be outside
    triggers: frozenset[str]  # being inside is allowed, but sets off a duty or a rule


def region_roles(formula: f.Formula) -> RegionRoles:
    """The names of the formula's regions, sorted by the roles that their polarity and context give them."""
    # Each use has a sign, and what negating a region there means: a ban, a trigger, or a place to leave some time.
    uses: dict[Node, set[tuple[int, str]]] = {formula: {(1, "ban")}}
    for part in reversed(list(formula.walk())):
        for position, child in enumerate(part.children):
            uses.setdefault(child, set()).update(x for use in uses[part] for x in _operand_uses(part, position, *use))

    def having(sign: int, *meanings: str) -> frozenset[str]:
        regions = (part for part in uses if isinstance(part, f.Region))
        return frozenset(part.name for part in regions if any((sign, each) in uses[part] for each in meanings))

    triggers = having(-1, "trigger", "premise")
    forbidden = having(-1, "ban") | (having(-1, "leave") - triggers)
    return RegionRoles(having(1, "ban", "trigger", "premise", "leave"), forbidden, triggers)


def _operand_uses(part: Node, position: int, sign: int, meaning: str) -> list[tuple[int, str]]:
    if meaning == "premise" or isinstance(part, f.Iff) or (isinstance(part, f.Implies) and position == 0 < sign):
        meaning = "premise"
    elif isinstance(part, f.Rise | f.Fall):
        meaning = "leave"
    elif isinstance(part, f.Or | f.Implies if sign > 0 else f.And):
        meaning = "trigger" if meaning == "ban" else meaning
    elif not isinstance(part, f.Not | f.Junction | f.Implies):
        meaning = (
            "leave" if isinstance(part, f.Eventually | f.Once if sign > 0 else f.Always | f.Historically) else "ban"
        )
    return [(sign * flip, meaning) for flip in _flips(part, position)]


def rewrite(formula: f.Formula, rule: Callable[[f.Formula], f.Formula]) -> f.Formula:
    """Apply a rule to every subformula, from the atoms up. The rule sees rewritten operands."""
    forms: dict[Node, f.Formula] = {}
    for part in formula.walk():
        match part:
            case f.Unary(operand):
                forms[part] = rule(replace(part, operand=forms[operand]))
            case f.Binary(left, right):
                forms[part] = rule(replace(part, left=forms[left], right=forms[right]))
            case f.Junction(operands):
                forms[part] = rule(type(part)(tuple(forms[operand] for operand in operands)))
            case f.Formula():
                forms[part] = rule(part)
    return forms[formula]


def conjuncts(formula: f.Formula) -> tuple[f.Formula, ...]:
    """The operands of a conjunction, or else the formula alone."""
    return formula.operands if isinstance(formula, f.And) else (formula,)


def region_names(formula: f.Formula) -> list[str]:
    """The names of the formula's regions, in order of first use."""
    return [part.name for part in formula.walk() if isinstance(part, f.Region)]


def replace_atoms(formula: f.Formula, atom: f.Formula) -> f.Formula:
    """The formula with ``atom`` in place of every region and comparison."""
    return rewrite(formula, lambda part: atom if isinstance(part, f.Region | f.Comparison) else part)


def canonical(formula: f.Formula) -> f.Formula:
    """One form for formulas that differ only in spelling, or in the order or repetition of operands."""
    return rewrite(formula, _normalise)


def _normalise(formula: f.Formula) -> f.Formula:
    match formula:
        case f.Comparison(left, "<" | "<=" as relation, right):
            return f.Comparison(right, relation.replace("<", ">"), left)
        case f.Not(f.Not(operand)):
            return operand
        case f.Next(operand):
            return f.Eventually(operand, (1, 1))
        case f.Previously(operand):
            return f.Historically(operand, (1, 1))
        case f.Iff(left, right):
            return f.Iff(*sorted([left, right], key=str))
        case f.Junction(operands):
            distinct = tuple(sorted(set(operands), key=str))
            return type(formula)(distinct) if len(distinct) > 1 else distinct[0]
    return formula
