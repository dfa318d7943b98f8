"""The windows of temporal operators, whose ends count steps or seconds."""

import math
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

from stl_gym.errors import StlGymError, require_known

SECONDS = {"s": Fraction(1), "min": Fraction(60), "h": Fraction(3600)}
SECONDS |= {unit: Fraction(1, 1000**power) for power, unit in enumerate(("ms", "us", "ns"), start=1)}

# Both ends are included. Each is a bare int or float, or a `Bound`, and the last may be `math.inf`.
# After `semantics.time.in_steps` they are ints, or that infinity.
Interval = tuple[Any, Any]


@dataclass(frozen=True)
class Bound:
    """An interval's end with its ``unit``: "steps", or "s", to which "ns", "us", "ms", "min" and "h" are converted."""

    value: float
    unit: str

    def __post_init__(self) -> None:
        require_known("unit", self.unit, [*SECONDS, "steps"])
        value = _checked_number(self.value)
        if value == math.inf or (self.unit == "steps" and not isinstance(value, int)):
            raise StlGymError(f"A bound in {self.unit} must be a {'finite' if value == math.inf else 'whole'} number.")
        if self.unit != "steps":
            try:  # from the decimal digits, so that 9ms is the same float as 0.009s
                value = float(Fraction(repr(value)) * SECONDS[self.unit])
            except OverflowError:
                raise StlGymError(f"The bound {self.value:g}{self.unit} is too large.") from None
            object.__setattr__(self, "unit", "s")
        object.__setattr__(self, "value", value)

    def __str__(self) -> str:
        return repr(self.value).removesuffix(".0") + self.unit


def checked_interval(interval: object) -> Interval | None:
    """The one form of an interval. A bare end takes the other's unit, and ``[0,inf]`` is no interval at all."""
    if not (isinstance(interval, tuple | list) and len(interval) == 2):
        raise StlGymError(f"An interval is a pair (first, last), not {interval!r}.")
    first, last = (end.value if isinstance(end, Bound) else _checked_number(end) for end in interval)
    units = {end.unit for end in interval if isinstance(end, Bound) and (end.value or end is interval[1])}
    if len(units) > 1:
        raise StlGymError(f"The interval {interval_text(interval)} mixes steps and time. Give both ends one unit.")
    if last < first or first == math.inf:
        raise StlGymError(f"The interval {interval_text(interval)} ends before it starts.")
    if (first, last) == (0, math.inf):
        return None
    for unit in units:
        return Bound(first, unit) if first else 0, last if last == math.inf else Bound(last, unit)
    return first or 0, last


def interval_text(interval: Any) -> str:
    """An interval as it is written, such as ``[0,0.5s]``."""
    return "[{},{}]".format(*interval)


def _checked_number(value: Any) -> float:
    """A whole number as an int, and any other as a float."""
    if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or value != value:
        raise StlGymError(f"An interval's bound must be a number, 0 or more, not {value!r}.")
    return int(value) if isinstance(value, Integral) or float(value).is_integer() else float(value)  # type: ignore[call-overload]
