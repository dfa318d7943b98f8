"""A log's time column: which one it is, its unit, and its stamps as whole numbers, so that no sum of times rounds."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from stl_gym.errors import StlGymError, require_known

NO_TIME_HINT = 'If that column is not the time, name the right one with --time, or none with --time "".'
SECONDS = {"ns": Fraction(1, 10**9), "us": Fraction(1, 10**6), "ms": Fraction(1, 1000), "s": Fraction(1)}
SECONDS |= {"min": Fraction(60), "h": Fraction(3600), "d": Fraction(86400)}

_SPELLINGS = {
    "ns": "ns|nsecs?|nanos|nanosec(?:ond)?s?",
    "us": "[uµμ]s|[uµμ]secs?|micros|microsec(?:ond)?s?",
    "ms": "ms|msecs?|millis|millisec(?:ond)?s?",
    "s": "s|secs?|seconds?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "d": "days?",
}
UNKNOWN = "unknown unit"
_OTHER_UNITS = "(frame|tick|sample|cycle|count|week|month|year|yr)s?|std|[mdyj]|[pfcd]s"
_UNIT = rf"(?:\s*[(\[].*[)\]]|(?: in |[ _/.]| / )?(?i:{'|'.join(_SPELLINGS.values())}|utc))?"
_KINDS = "date|elapsed|sim|simulation|sample|wall|ros|unix|epoch|gps|utc|log|rel|relative|system|local"
# By preference. A capital T is more often a temperature. A unit may follow, as in `time (s)` or `t_ms`.
_TIME_NAMES = [
    re.compile(name)
    for name in (
        rf"(?i:(?:%|_+|{_KINDS})?[ _/-]?time[ _]?(?:stamp|step)?|elapsed){_UNIT}",
        rf"t(?!h$){_UNIT}",
        rf"(?i:(?:[\w/.]*[./_])?stamp|unix|zeit|zeitstempel|temps|tiempo){_UNIT}",
        r"(?i:secs?|seconds|millis|micros|nanos|milliseconds|microseconds|nanoseconds)",
        rf"(?i:(?:host|test|device|pc|can|logging|receive|recv|up)[ _]?time(?:stamp)?|sim_t|created_at){_UNIT}",
        rf"(?i:time[ _]?(?:boot|unix|elapsed|(?:since|from)[ _]?(?:start|boot))|seconds[ _]?elapsed){_UNIT}",
        rf"(?i:step){_UNIT}",
        rf"(?i:epoch|date|datum){_UNIT}",  # beside a step, these often repeat
    )
]
_EPOCHS = {"ns": 1e18, "us": 1e15, "ms": 1e12}  # September 2001, in each unit
_JITTER = 0.4  # of the usual step; a missing row makes it 1, and rounded times stay below
_LATEST = 2**61  # sums of a stamp and a bound must fit in 64 bits


def time_column(names: Collection[str], chosen: str | None) -> str | None:
    """The column chosen, or by default the one that is named like a time. An empty choice means none."""
    if chosen:
        require_known("column", chosen, names)
    if chosen is not None:
        return chosen or None
    return next((name for pattern in _TIME_NAMES for name in names if pattern.fullmatch(name)), None)


def time_like(names: Collection[str]) -> str | None:
    """A column that is not taken as the time, since it may hold durations, but that the user should hear of."""
    return next((name for name in names if re.search(r"(?i)time(?!out|r|s?_?to)|stamp|clock", name)), None)


def nanoseconds_column(names: Collection[str], time: str | None) -> str | None:
    """The column that ROS writes beside whole seconds, as in ``stamp.sec`` and ``stamp.nanosec``."""
    if stem := re.fullmatch(r"(.*)secs?", time or ""):
        return next((name for name in names if re.fullmatch(re.escape(stem[1]) + "(n|nano)secs?", name)), None)
    return None


def with_nanoseconds(seconds: np.ndarray, nanoseconds: np.ndarray | None = None) -> np.ndarray:
    """Stamps from ROS's two columns, as durations."""
    if nanoseconds is None or seconds.dtype.kind in "mM":
        return seconds
    if not ((abs(seconds) < 9e9) & (seconds % 1 == 0) & (nanoseconds >= 0) & (nanoseconds < 1e9)).all():
        raise StlGymError(f"The time needs whole seconds and their nanoseconds in every row. {NO_TIME_HINT}")
    return (seconds.astype(np.int64) * 10**9 + nanoseconds.astype(np.int64)).view("m8[ns]")


def unit_in(label: str) -> str | None:
    """The unit of time with which a column's name, or its cell in a row of units, ends. It may be `UNKNOWN`."""
    if re.search(r"(?i)(^|[(\[])(x ?)?\d[-\d.,/^e]{0,12} ?[^\W\d_]{1,12}[)\]]?$", label):  # a multiple, as in [10 ms]
        return UNKNOWN
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=time)(?=[mun]s$)", " ", label)
    words = re.sub(r"(?i)(?<=\w)(\.| (since|from|after) [^()\[\]]{1,40})(?=[)\]]$)", "", words)  # (ms since boot)
    ends = {unit: rf"(?i)(?<![^\W_])({spellings})[)\]\s]*$" for unit, spellings in _SPELLINGS.items()}
    other = UNKNOWN if re.search(rf"(?i)(^|[(\[])({_OTHER_UNITS})[)\]]?$", label) else None
    return next((unit for unit, end in ends.items() if re.search(end, words)), other)


def in_seconds(ticks: np.ndarray, tick: Fraction) -> np.ndarray:
    """Dividing last gives the float nearest to the decimal: 3 ticks of 0.1 s are 0.3."""
    return ticks * float(tick.numerator) / float(tick.denominator)


def number_text(value: Fraction | float) -> str:
    return f"{float(value):.12g}"


@dataclass(frozen=True, eq=False)
class Clock:
    """When each row was sampled: ``ticks[row] * tick`` seconds after the first."""

    name: str
    unit: str  # of the column's numbers: a key of `SECONDS`, or "steps" if it only counts rows
    source: str  # of the unit: "stated", "dates", "epoch", "assumed", `UNKNOWN`, or "two fields" as in 10:30
    ticks: np.ndarray  # rising whole numbers, from 0
    tick: Fraction
    origin: float | np.datetime64  # the first stamp, in the column's unit

    @cached_property
    def _spacing(self) -> tuple[int, int, int]:
        """The least, the median and the greatest step, in ticks."""
        steps = np.diff(self.ticks)
        if not len(steps):
            return 0, 0, 0
        least, greatest, middle = int(steps.min()), int(steps.max()), (len(steps) - 1) // 2
        if least < greatest:
            steps.partition(middle)
        return least, int(steps[middle]), greatest

    @property
    def period(self) -> Fraction:
        """The usual step, in seconds. One row has 0."""
        return self._spacing[1] * self.tick

    @property
    def is_even(self) -> bool:
        return self._spacing[0] == self._spacing[2]

    @property
    def scale(self) -> Fraction:
        """The seconds in one of the column's units."""
        return SECONDS.get(self.unit, Fraction(1))

    def since(self, row: int) -> "Clock":
        """The clock of the rows from this one on."""
        return replace(self, ticks=self.ticks[row:] - self.ticks[row], origin=self._stamp(self.seconds(row)))

    def seconds(self, row: int) -> Fraction:
        return int(self.ticks[row]) * self.tick

    def _stamp(self, seconds: Fraction | float) -> float | np.datetime64:
        if isinstance(self.origin, np.datetime64):
            return self.origin + np.timedelta64(round(seconds * 10**9), "ns")
        return self.origin + float(seconds / self.scale)

    def stamp(self, seconds: Fraction | float) -> str:
        """A time after the first row, as the column would show it. Stamps since 1970 are too long to read."""
        stamp = self._stamp(seconds)
        if isinstance(stamp, np.datetime64):
            return re.sub(r"\.?0*$", "", str(stamp.astype("M8[us]"))).replace("T", " ")
        if self.source == "epoch" or abs(stamp) >= 1e9:
            return f"+{number_text(seconds)} s"
        return f"{number_text(stamp)} {self.unit}".removesuffix(" steps")

    def describe(self) -> str:
        """A sentence that names the column, its unit and its period."""
        if self.unit == "steps":
            return f"The column {self.name!r} counts the steps."
        notes = {"assumed": " (assumed; --time-unit changes it)", "epoch": " since 1970"}
        notes["two fields"] = " (read as minutes and seconds; --time-unit min reads hours and minutes)"
        unit = "dates and times" if self.source == "dates" else self.unit + notes.get(self.source, "")
        unit = "an unknown unit, shown as s" if self.source == UNKNOWN else unit
        least, usual, greatest = (number_text(step * self.tick) for step in self._spacing)
        spacing = f"uneven, with a usual period of {usual} s and steps from {least} to {greatest} s"
        spacing = f"evenly spaced, with a period of {usual} s" if self.is_even else spacing
        return f"The time is {self.name!r}, in {unit}: {spacing if len(self.ticks) > 1 else 'one row'}."

    def irregularity(self, place: Callable[[int], str]) -> str | None:
        """The first step that is far from the usual one, as a sentence."""
        least, usual, greatest = self._spacing
        if max(usual - least, greatest - usual) <= _JITTER * usual:
            return None
        steps = np.diff(self.ticks)
        row = int((abs(steps - usual) > _JITTER * usual).argmax()) + 1
        fault = "has a gap" if steps[row - 1] > usual else "is uneven"
        change = f"{self.stamp(self.seconds(row))} follows {self.stamp(self.seconds(row - 1))}"
        return f"The time column {self.name!r} {fault} at {place(row)}: {change}."


def make_clock(name: str, stamps: np.ndarray, unit: str | None) -> Clock:
    """The clock of rising stamps: numbers in ``unit``, if that is known, or NumPy's dates or durations."""
    if stamps.dtype.kind in "mM":
        nanoseconds = stamps.view(np.int64)
        origin = stamps[0] if stamps.dtype.kind == "M" else nanoseconds[0] / 1e9
        ticks, tick = _whole(name, nanoseconds)
        return Clock(name, "s", "dates" if stamps.dtype.kind == "M" else "stated", ticks, tick / 10**9, origin)
    unit, source = ("s", UNKNOWN) if unit == UNKNOWN else (unit, "stated")
    if not unit and (re.search(r"(?i)step\b", name) or (name.lower() == "epoch" and stamps[0] < 1e9)):
        unit = "steps" if name.lower() in ("step", "epoch") or (stamps % 1 == 0).all() else None
    if not unit:
        unit = next((unit for unit, start in _EPOCHS.items() if start <= stamps[0] < 5 * start), "s")
        source = "epoch" if unit != "s" or 1e9 <= stamps[0] < 5e9 else "assumed"
    if unit == "d" and len(stamps) > 1 and np.diff(stamps).min() > 2e-8:  # a spreadsheet's dates are good to 1 ms
        ticks, tick = _whole(name, np.rint((stamps - stamps[0]) * 86_400_000.0))
        return Clock(name, unit, source, ticks, tick / 1000, float(stamps[0]))
    ticks, tick = _whole(name, stamps)
    return Clock(name, unit, source, ticks, tick * SECONDS.get(unit, 1), float(stamps[0]))


def _whole(name: str, stamps: np.ndarray) -> tuple[np.ndarray, Fraction]:
    """Rising numbers as whole multiples of one tick after the first, and that tick."""
    span, exponent = float(stamps[-1]) - float(stamps[0]), 0
    if not span < _LATEST:
        raise StlGymError(f"The time column {name!r} spans {span:g}, which is too long. {NO_TIME_HINT}")
    if stamps.dtype.kind == "f" and len(stamps) > 1:
        # Digits below a millionth of the shortest step, or that a float cannot hold, are rounding: 0.1 + 0.2 is 0.3.
        noise = float(np.spacing(max(abs(stamps[0]), abs(stamps[-1]))))
        offsets = np.subtract(stamps, stamps[0], dtype=float)
        shortest = float(np.diff(offsets).min())
        if not shortest > max(span / 2**52, 1e-30):
            raise StlGymError(f"The time column {name!r} has steps too short to tell apart. {NO_TIME_HINT}")
        exponent = max(math.floor(math.log10(shortest) + 0.01) - 6, math.ceil(math.log10(2 * noise)))
        exponent = min(exponent, math.floor(math.log10(shortest / 2)))
        offsets *= 10.0**-exponent
        ticks = np.rint(offsets, out=offsets).astype(np.int64)
    else:
        ticks = (stamps - stamps[0]).astype(np.int64, copy=False)
    step = int(ticks[min(1, len(ticks) - 1)]) or 1
    common = step if not (ticks % step).any() else int(np.gcd.reduce(ticks))
    ticks //= common
    return ticks, common * Fraction(10) ** exponent
