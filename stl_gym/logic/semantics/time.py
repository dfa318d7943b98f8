"""From bounds in seconds to bounds in steps, for traces that are evenly spaced."""

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

from stl_gym.errors import StlGymError, require_known
from stl_gym.logic.analysis.structure import rewrite
from stl_gym.logic.formula import Bound, Formula, operator_text

_ROUNDING = 1e-12  # relative; 0.3 / 0.1 is not quite 3


def in_steps(formula: Formula, period: float | None, bare: str = "steps", inward: bool = False) -> Formula:
    """The formula with every bound as a whole number of steps. An end of ``inf`` stays.

    Args:
        formula: any formula.
        period: the seconds from one sample to the next, or None if no clock is known.
        bare: what a bound with no unit counts: "steps", or "time" in the unit of ``period``.
        inward: shrink a window to the samples that lie inside it. Otherwise a bound that is no whole number of
            periods raises. A window with no sample inside always does.
    """
    require_known("meaning of a bare bound", bare, ("steps", "time"))
    if period is not None and not (isinstance(period, Real) and 0 < period < math.inf):
        raise StlGymError(f"The period must be a positive number of seconds, not {period!r}.")

    def steps(end: Any, operator: str, rounded: Callable[[float], int]) -> Any:
        value, is_time = (end.value, end.unit == "s") if isinstance(end, Bound) else (end, bare == "time")
        if value in (0, math.inf) or (isinstance(value, int) and not is_time):
            return value or 0
        bound = f"The bound {end} of {operator}"
        if not is_time:
            raise StlGymError(f"{bound} counts steps, so it must be a whole number. For seconds, write {end}s.")
        if period is None:
            raise StlGymError(f"{bound} is a time, but the time between samples is not known. Give it, or count steps.")
        if (count := value / period) == math.inf:
            raise StlGymError(f"{bound} is too many periods of {period:g} s.")
        if math.isclose(count, round(count), rel_tol=_ROUNDING):
            return round(count)
        if not inward:
            raise StlGymError(f"{bound} is no whole number of periods of {period:g} s.")
        return rounded(count)

    def converted(part: Any) -> Formula:
        if not getattr(part, "interval", None):
            return part
        operator = operator_text(part)
        first, last = steps(part.interval[0], operator, math.ceil), steps(part.interval[1], operator, math.floor)
        if last < first:
            raise StlGymError(f"No sample lies in the window of {operator}, at a period of {period:g} s.")
        return replace(part, interval=(first, last))

    ends = (end for part in formula.walk() for end in getattr(part, "interval", None) or ())
    return formula if bare == "steps" and all(type(end) is int for end in ends) else rewrite(formula, converted)
