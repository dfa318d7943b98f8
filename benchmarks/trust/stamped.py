"""The judges of `differential` for traces with uneven time stamps, and for traces shorter than their windows."""

import itertools
import math
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np

import stl_gym
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import is_open_ended, rewrite
from tests import oracle
from tests.random_formulas import BOUNDED, OPERATORS, PAST, SIGNALS, RandomFormulas, columns

TICK = 0.1  # seconds; no binary fraction, so that sums of stamps round
_BY_SAMPLES = (f.Next, f.Previously)  # these count samples, however far apart


def close(one, other):
    return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-9)


def in_seconds(formula):
    def timed(part):
        ends = getattr(part, "interval", None)
        return replace(part, interval=tuple(f.Bound(round(end * TICK, 9), "s") for end in ends)) if ends else part

    return rewrite(formula, timed)


def _cases(count, seed, operators, fits=lambda formula: True, **options):
    """A formula in ticks, rising stamps in ticks that are long enough for it, and a sample for each."""
    operators = [kind for kind in operators if kind not in _BY_SAMPLES]
    sources = [RandomFormulas(2 * seed + k, operators, 6, whole=bool(k), regions=(), **options) for k in (0, 1)]
    for source in itertools.islice(itertools.cycle(sources), count):
        formula = next(filter(fits, iter(source.formula, None)))
        stamps, end = [0], oracle.samples_needed(formula) + source.random.choice([0, 0, 2, 9])
        while stamps[-1] < end or math.gcd(*stamps) != 1:
            stamps.append(stamps[-1] + source.random.choice([1, 1, 2, 3, 5]))
        yield formula, stamps, source.traces(len(stamps))


def _is_timeless(formula):
    """Whether no arithmetic looks back by a sample."""
    return not any(getattr(part, "name", None) == "prev" for part in formula.walk())


def _judged(formula, stamps, trace):
    formula = formula & f.Always(f.Truth(True), (0, 1))  # so that it is judged in time, whatever its own bounds
    return stl_gym.check(in_seconds(formula), {**columns(trace), "time": np.cumsum(np.diff([-7, *stamps]) * TICK)})


def uneven(count, seed):
    """The whole logic and its rules for the end: the tests' evaluator gets the trace with a row for each tick."""
    for formula, stamps, trace in _cases(count, seed, OPERATORS + PAST, _is_timeless, extended=True):
        held = columns(trace[np.searchsorted(stamps, np.arange(stamps[-1] + 1), "right") - 1])
        ours, expected = (
            _judged(formula, stamps, trace),
            (oracle.robustness(formula, held), oracle.verdict(formula, held)),
        )
        by_rows = stl_gym.check(formula, held)
        duties = [each and (each.is_open, each.subformula) for each in (ours.duty, by_rows.duty)]
        stretches = [(round(each.start / TICK), each.robustness) for each in ours.violations]
        if not close(ours.robustness, expected[0]) or ours.satisfied != expected[1]:
            yield f"{formula} on {stamps}, {trace.tolist()}: {ours.robustness} here, {expected} in the oracle"
        elif any(abs(each.robustness) != abs(ours.robustness) for each in ours.reasons):
            yield f"{formula} on {stamps}, {trace.tolist()}: the explanation is {ours.reasons}"
        elif stretches != [(x.first, x.robustness) for x in by_rows.violations]:
            yield f"{formula} on {stamps}, {trace.tolist()}: violated over {ours.violations}, not {by_rows.violations}"
        elif duties[0] != (duties[1] and (duties[1][0], in_seconds(duties[1][1]))):
            yield f"{formula} on {stamps}, {trace.tolist()}: the duty is {ours.duty}, not {by_rows.duty}"


def short(count, seed):
    """A verdict on a short trace must hold, with at least its margin, however the trace goes on."""
    source = RandomFormulas(seed, OPERATORS + PAST, whole=True, regions=(), extended=True)
    for _ in range(count):
        formula = next(each for each in iter(source.formula, None) if oracle.samples_needed(each) > 2)
        need = oracle.samples_needed(formula)
        start = source.traces(source.random.randrange(1, need))
        try:
            ours = stl_gym.check(formula, columns(start))
        except stl_gym.StlGymError:
            continue
        for spare in (0, 1, 2, need + 3) * ours.is_short:  # a trigger's windows are cut, and need no more
            whole = columns(np.vstack([start, source.traces(need - len(start) + spare)]))
            robustness, satisfied = oracle.robustness(formula, whole), oracle.verdict(formula, whole)
            if satisfied != ours.satisfied or abs(robustness) < abs(ours.robustness):
                yield f"{formula} on {start.tolist()}: {ours.robustness}, but {robustness} on {whole}"
                break


def textbook(formula, stamps, trace):
    """Dense-time robustness from its definition. Moment 2k is the time k, and 2k + 1 is any time before k + 1."""
    end = 2 * stamps[-1]

    @cache
    def value(part, now):
        first, last = getattr(part, "interval", None) or (0, end)
        window = range(now + 2 * first, min(now + 2 * last, end) + 1)
        past = range(max(now - 2 * last, 0), now - 2 * first + 1)
        match part:
            case f.Not(operand):
                return -value(operand, now)
            case f.Junction(operands):
                return (min if isinstance(part, f.And) else max)(value(each, now) for each in operands)
            case f.Implies(left, right):
                return max(-value(left, now), value(right, now))
            case f.Iff(left, right):
                return value(f.Implies(left, right) & f.Implies(right, left), now)
            case f.Eventually(operand) | f.Always(operand):
                return (min if isinstance(part, f.Always) else max)(value(operand, then) for then in window)
            case f.Once(operand):
                return max((value(operand, then) for then in past), default=-math.inf)
            case f.Historically(operand):
                return min((value(operand, then) for then in past), default=math.inf)
            case f.Until(left, right):
                return max(min(value(right, t), *(value(left, k) for k in range(now, t + 1))) for t in window)
        return oracle.robustness(part, columns(trace[np.searchsorted(stamps, now / 2, "right") - 1 :]))

    return value(formula, 0)


def _difference(formula):
    """RTAMT's signals go on after the last sample, which a past window inside an operator with no interval sees."""
    endless = (part for part in formula.walk() if is_open_ended(part))
    sees_it = any(isinstance(inner, f.Past) and inner.interval for part in endless for inner in part.walk())
    return "differs, and reads past the end" if sees_it else "differs otherwise"


def dense(count, seed):
    """RTAMT's dense-time monitor, and the definition, which says who is wrong. No window passes the end."""
    from benchmarks.trust import rtamt_peer
    from benchmarks.trust.differential import stays_inside

    operators, peer = [kind for kind in (*BOUNDED, f.Once, f.Historically) if kind is not f.ExclusiveUntil], Counter()
    for formula, stamps, trace in _cases(count, seed, operators, stays_inside, truths=0):
        ours, expected = _judged(formula, stamps, trace).robustness, textbook(formula, stamps, trace)
        try:
            theirs = rtamt_peer.robustness(stl_gym.Engine([formula], SIGNALS), trace, stamps)
        except Exception as error:
            peer[f"raises {type(error).__name__}"] += 1
        else:
            peer["agrees" if close(theirs, expected) else _difference(formula)] += 1
        if not close(ours, expected):
            yield f"{formula} on {stamps}, {trace.tolist()}: {ours} here, {expected} by the definition"
    print(f"RTAMT: {dict(peer)}")
