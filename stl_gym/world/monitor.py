"""The online monitor, with a world's regions."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from stl_gym.errors import StlGymError, nearest_hint
from stl_gym.logic.analysis.structure import region_names
from stl_gym.logic.formula import Formula
from stl_gym.logic.monitor.online import Formulas, SignalMonitor, named_formulas
from stl_gym.logic.monitor.stamps import as_seconds, as_times, units, with_units
from stl_gym.logic.monitor.states import reader_for
from stl_gym.logic.rules import Rules
from stl_gym.traces.frames import from_columns
from stl_gym.traces.trace import Reading, Wanted
from stl_gym.world.world import World, WorldLike

_PAPER_REGION = re.compile(r"r\d+(_\d+)?")  # also those that it lacks, so that a slip is no Boolean signal


def boolean_names(formulas: Iterable[Formula]) -> list[str]:
    """The names that stand alone and do not look like the paper's regions."""
    return [name for formula in formulas for name in region_names(formula) if not _PAPER_REGION.fullmatch(name)]


def world_for(formula: Formula, world: WorldLike | None, booleans: Collection[str] = ()) -> World | None:
    """The world given, or else the paper's if the formula names a region that is none of the ``booleans``."""
    if world is None and set(region_names(formula)) <= set(booleans):
        return None
    return World.load("paper" if world is None else world)


def rules_for(world: World | None, rules: str | None) -> Rules:
    """The rules given. By default the path counts if there is a world, since only then are x and y a position."""
    return Rules.named(rules or (Rules.SAMPLED if world is None else Rules.STRICT))


class Monitor(SignalMonitor):
    """Judges a trace while its states arrive: one at a time by `step`, or in blocks by `feed`.

    Both return bounds on the final robustness and a verdict, which never changes once it is not "undecided".
    `status` holds the latest result, `statuses` that of each formula, and `parts` gives each subformula's.
    `violations` lists what the latest call found, also after the verdict is in.

    Args:
        formula: one, a list, or a mapping from names to formulas. All must hold.
        signals: the order of the numbers in a state; by default that of the world's states, if there is a world.
            A state may always be a mapping by name. Beside a ``world``, Boolean signals must be listed here.
        world: where the regions come from; the paper's by default.
        horizon: the trace's last step. Without one, the trace ends when `finish` is called.
        rules: by default ``"strict"`` if there is a world, and otherwise ``"sampled"``.
        period: the seconds between evenly spaced samples. Without it, bounds in time need each sample's ``time``.
            Where the path counts, it is by default the ``dt`` of the ``world`` given.
        intervals: what a bound with no unit counts: ``"rows"``, or ``"time"`` in seconds. It must be given if there
            are such bounds, no period, and time stamps that are not 1 apart.
    """

    def __init__(
        self,
        formula: Formulas,
        signals: Sequence[str] | None = None,
        *,
        world: WorldLike | None = None,
        horizon: int | None = None,
        rules: str | None = None,
        period: float | None = None,
        intervals: str | None = None,
    ) -> None:
        named, signals = named_formulas(formula), [signals] if isinstance(signals, str) else signals
        formulas = list(named.values())
        booleans = signals if signals is not None else boolean_names(formulas) if world is None else ()
        self.world = next(filter(None, (world_for(each, world, booleans) for each in formulas)), None)
        regions, states = (self.world.conditions, self.world.dynamics.states) if self.world else ({}, ())
        if signals is None and states and set(reader_for(formulas, regions, None, booleans).signals) <= set(states):
            signals = states
        judged_by, is_timed = (
            rules_for(self.world, rules),
            any("s" in units(with_units(x, intervals)) for x in formulas),
        )
        if period is None and is_timed and world is not None and self.world and judged_by.whole_path:
            period = self.world.dt
        super().__init__(named, signals, regions, horizon, judged_by, period, intervals, booleans)

    def _read_block(self, samples: Any, time: Any) -> tuple[np.ndarray, np.ndarray | None]:
        if not hasattr(samples, "keys"):
            return super()._read_block(samples, time)
        reader, is_named = self._reader, time is None or isinstance(time, str)
        texts = [text.column for text in reader.texts]

        def check(known: Sequence[str]) -> None:
            for name in (name for name in [*reader.names, *texts] if name not in known):
                raise StlGymError(f"The samples lack the signal {name!r}. {nearest_hint(name, known)}")

        log = from_columns(samples, Wanted([*reader.names, *texts], texts), check, Reading(time if is_named else ""))
        columns: dict[str, Any] = {}
        for name, column in log.columns.items():
            if isinstance(column, StlGymError):
                raise column
            columns[name] = column.values
            if column.labels is not None:
                columns[name] = np.array([*column.labels, None])[np.nan_to_num(column.values, nan=-1).astype(int)]
        times = None if is_named else as_times(time)
        if (clock := log.clock) and clock.unit != "steps":
            is_dated = isinstance(clock.origin, np.datetime64)
            times = as_seconds(clock.origin) * (1 if is_dated else float(clock.scale)) + clock.ticks * float(clock.tick)
        return reader.named(columns, log.samples), times
