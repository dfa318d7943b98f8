"""What a formula's bounds mean on one trace: rows or time. Where both could be meant, that is a question."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.logic.analysis.structure import rewrite
from stl_gym.logic.formula import Bound, Formula, operator_text
from stl_gym.logic.semantics.time import in_steps
from stl_gym.traces.clock import NO_TIME_HINT, UNKNOWN, Clock, number_text, time_like
from stl_gym.traces.trace import Trace

INTERVALS = ("rows", "time")


class Timing(NamedTuple):
    given: Formula
    formula: Formula  # with whole numbers as bounds
    tick: Fraction | None  # the seconds that they count, or None for rows
    counts: str | None  # what the user's bounds count: one of `INTERVALS`, or None if there are none

    def originals(self) -> dict[Any, Any]:
        """Each subformula as the user wrote it."""
        found, pending = dict[Any, Any](), [(self.formula, self.given)]
        while pending:
            converted, original = pending.pop()
            if converted not in found and converted is not original and type(converted) is type(original):
                found[converted] = original
                pending += zip(converted.children, original.children, strict=False)  # type: ignore[arg-type]
        return found


def timing_of(formula: Formula, trace: Trace, intervals: str | None, dt: float | None = None) -> Timing:
    """The bounds in rows wherever that says the same, and otherwise in the longest tick that divides all times.

    In a world with the step ``dt``, a trace that has no other period is one of its runs, whose bare bounds count steps.
    """
    clock = trace.timer
    timed: list[Any] = [part for part in formula.walk() if any(_lengths(part))]
    if dt and timed and clock is None and (intervals == "time" or any(map(_is_in_seconds, timed))):
        return Timing(
            formula, in_steps(formula, dt, "time" if intervals == "time" else "steps", inward=True), None, "time"
        )
    is_run = bool(dt and clock and math.isclose(clock.period, dt, rel_tol=1e-6))
    if is_run and clock and not clock.is_even:  # steps of a third of a second are even but for their rounding
        is_run = np.allclose(np.diff(trace.places), float(clock.period), rtol=1e-5, atol=0)
    scales = {part: _scale(part, trace, clock, intervals, is_run) for part in timed}
    in_time = [part for part in timed if scales[part]]
    if clock is None or not in_time:
        return Timing(formula, _converted(formula, dict.fromkeys(timed, Fraction(1))), None, "rows" if timed else None)
    seconds = [length * scales[part] for part in in_time for length in _lengths(part)]
    _require_sure_unit(clock, max(seconds))
    if is_run and intervals != "time" and all(map(_is_in_seconds, in_time)):  # windows shrink as they do in a plan
        return Timing(formula, in_steps(formula, dt, inward=True), None, "time")
    tick = _divisor([clock.period if len(clock.ticks) == 1 else clock.tick, *seconds])
    is_by_rows = clock.is_even and tick == clock.period
    for part in (part for part in timed if not scales[part] and not is_by_rows):
        raise StlGymError(
            f"{operator_text(part)} counts rows, but {operator_text(in_time[0])} counts time, and here its bounds are "
            f"no whole numbers of rows. Give all bounds in time, or all in steps. {clock.describe()}"
        )
    converted = _converted(formula, {part: scales[part] / tick or Fraction(1) for part in timed})
    return Timing(formula, converted, None if is_by_rows else tick, "time")


def time_notes(formula: Formula, names: Collection[str]) -> Iterator[str]:
    """Where no time column was found, bare bounds count rows. That should not pass in silence if there may be one."""
    parts: list[Any] = [part for part in formula.walk() if any(_lengths(part))]
    bare = [part for part in parts if not any(isinstance(end, Bound) for end in part.interval)]
    if bare and (name := time_like(names)):
        yield f"{operator_text(bare[0])} counts rows. If the column {name!r} is the time, name it with --time."


def _is_in_seconds(part: Any) -> bool:
    return any(getattr(end, "unit", "") == "s" for end in part.interval)


def _lengths(part: Any) -> list[Fraction]:
    """The finite ends of an operator's interval, as the decimals that were typed."""
    values = (getattr(end, "value", end) for end in getattr(part, "interval", None) or ())
    return [Fraction(repr(value)) for value in values if value < math.inf]


def _scale(part: Any, trace: Trace, clock: Clock | None, intervals: str | None, is_run: bool) -> Fraction:
    """The seconds that each unit of an operator's bounds counts, or 0 for rows."""
    units, text = {end.unit for end in part.interval if isinstance(end, Bound)}, operator_text(part)
    is_fraction = any(length.denominator > 1 for length in _lengths(part))
    if units == {"steps"}:
        return Fraction(0)
    if is_fraction and not units and intervals == "rows":
        raise StlGymError(f"{text} has a fraction, which cannot count rows. Add a unit, as in {_with_unit(part, 's')}.")
    if units or is_fraction or intervals == "time":
        if clock is None:
            raise StlGymError(f"{text} counts time, but the trace has no time column. Name it with --time COLUMN.")
        if not units and intervals is None and clock.scale != 1:
            raise StlGymError(
                f"{text} has no unit, and the time column {clock.name!r} is in {clock.unit}. Write "
                f"{_with_unit(part, 's')} for seconds, or give --intervals time for the column's unit."
            )
        return Fraction(1) if units else clock.scale
    gap = trace.clock and trace.clock.irregularity(trace.place)
    if clock and intervals is None and not is_run and not (clock.is_even and clock.period in (0, clock.scale)):
        raise StlGymError(
            f"{text} could count time or rows, and here they differ. {clock.describe()} {f'{gap} ' if gap else ''}"
            f"Write {_with_unit(part, 's')} or {_with_unit(part, 'steps')}, or give --intervals time or rows."
        )
    if gap:
        raise StlGymError(
            f"{gap} {text} counts rows, so a lost sample would change its meaning. Write "
            f"{_with_unit(part, 'steps')} to count rows all the same, or give it a unit of time. {NO_TIME_HINT}"
        )
    return Fraction(0)


def _with_unit(part: Any, unit: str) -> str:
    first, last = part.interval
    return operator_text(part).split("[")[0] + (
        f"[{first}{unit},inf]" if last == math.inf else f"[{first},{last}{unit}]"
    )


def _require_sure_unit(clock: Clock, longest: Fraction) -> None:
    """Seconds are assumed where nothing names the unit, but not for numbers that look like another."""
    if clock.source == "two fields":
        raise StlGymError(
            f"The time column {clock.name!r} may have hours and minutes, or minutes and seconds. Name the unit of its "
            "last field with --time-unit min or --time-unit s."
        )
    if clock.source == UNKNOWN:
        raise StlGymError(
            f"The time column {clock.name!r} is not in a known unit. Convert it to seconds, give --time-unit if it is "
            "in s, ms, us, ns, min, h or d after all, or write the bounds in steps."
        )
    if clock.source != "assumed":
        return
    is_coarse = clock.tick.denominator == 1 and clock.period >= 10 and (longest < clock.period or clock.period >= 100)
    is_days = 36_526 < float(clock.origin) < 73_050 and any(word in clock.name.lower() for word in ("date", "stamp"))
    if is_coarse or is_days:
        guess = "days, as a spreadsheet counts dates" if is_days else "milliseconds or microseconds"
        raise StlGymError(
            f"The time column {clock.name!r} names no unit, and with steps of {number_text(clock.period)} it may count "
            f"{guess}. Give --time-unit s, ms, us, ns, min, h or d."
        )


def _divisor(lengths: list[Fraction]) -> Fraction:
    denominator = math.lcm(*(length.denominator for length in lengths))
    return Fraction(math.gcd(*(int(length * denominator) for length in lengths)), denominator)


def _converted(formula: Formula, scales: dict[Any, Fraction]) -> Formula:
    """The formula with each operator's bounds multiplied by its scale."""
    by_interval = {part.interval: scale for part, scale in scales.items()}

    def converted(part: Any) -> Formula:
        if not getattr(part, "interval", None):
            return part
        ends = [int(length * by_interval.get(part.interval, 0)) for length in _lengths(part)]
        return replace(part, interval=(*ends, math.inf)[:2])

    return rewrite(formula, converted)
