"""The online monitor, with a world's regions, obstacles and limits."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from stl_gym.errors import StlGymError, nearest_hint
from stl_gym.logic.analysis.structure import region_names
from stl_gym.logic.formula import And, Formula
from stl_gym.logic.monitor.online import Formulas, SignalMonitor, named_formulas
from stl_gym.logic.monitor.results import Part, Status
from stl_gym.logic.monitor.stamps import as_seconds, as_times, units, with_units
from stl_gym.logic.monitor.states import reader_for
from stl_gym.logic.rules import Rules
from stl_gym.logic.semantics.segments import relative_position
from stl_gym.logic.semantics.time import in_steps
from stl_gym.traces.clock import UNKNOWN
from stl_gym.traces.frames import from_columns
from stl_gym.traces.trace import Reading, Wanted
from stl_gym.world.binding import Binding
from stl_gym.world.diagnosis import Failure
from stl_gym.world.scoring import as_written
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
    `violations` lists what the latest call found, also after the verdict is in. `collision` is the first time that
    the trace hits an obstacle of the world or leaves a limit, or None.

    Args:
        formula: one, a list, or a mapping from names to formulas. All must hold.
        signals: the order of the numbers in a state; by default that of the world's states, if there is a world,
            and then its controls if a formula names one. Limits on states that are not listed are not judged.
            A state may always be a mapping by name. Beside a ``world``, Boolean signals must be listed here.
        world: where the regions come from; the paper's by default. Its obstacles, limits and radius bind too.
            Its shapes move by the time since the first stamp, or else by the period or its ``dt``.
        horizon: the trace's last step. Without one, the trace ends when `finish` is called.
        rules: by default ``"strict"`` if there is a world, and otherwise ``"sampled"``.
        period: the seconds between evenly spaced samples. Without it, bounds in time need each sample's ``time``.
            It is by default the ``dt`` of the ``world`` given, unless bounds in time can be judged on stamps that
            the samples have. They cannot where the path counts, or beside a horizon or bounds in steps.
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
        judged_by, self._follows_stamps = rules_for(self.world, rules), False
        self._binding: Binding | None = None
        if self.world is None:
            super().__init__(named, signals, {}, horizon, judged_by, period, intervals, booleans)
            return
        if signals is None:
            read = set(reader_for(formulas, self.world.conditions, None, booleans).signals)
            read -= {name for region in self.world.regions for name in relative_position(region)}
            signals = next((x for x in (self.world.dynamics.states, self.world.vehicle.inputs) if read <= set(x)), None)
        bounds = {unit for each in formulas for unit in units(with_units(each, intervals))}
        if period is not None or world is None:
            by_dt = False
        elif "s" in bounds:
            by_dt = judged_by.whole_path or horizon is not None or len(bounds) > 1  # none of these works on stamps
            self._follows_stamps = not by_dt
        else:
            by_dt = None in bounds and intervals is None and self.world.dt != 1
        self.formulas, self.horizon, self.rules = named, horizon, judged_by
        self._settings = signals, booleans if signals is None else signals, period, intervals
        self._build(self.world, by_dt)

    def _build(self, world: World, by_dt: bool) -> None:
        """Compile the formulas with the world's rules: in its steps, or else with the period that was given."""
        named, (signals, booleans, period, intervals) = self.formulas, self._settings
        formulas = judged = list(named.values())
        if by_dt:
            judged = [in_steps(with_units(each, intervals), world.dt, inward=True) for each in formulas]
            period, intervals = world.dt, "rows"
        binding, self._period = Binding(judged, world, signals), period or world.dt
        reader, whole = binding.reader(signals, booleans), dict(zip(named, binding.formulas, strict=True))
        self._binding = binding if binding.states or binding.formulas != judged else None
        with binding.errors_as_written():
            super().__init__(
                whole, None, binding.regions, self.horizon, self.rules, period, intervals, (), reader, binding.derived
            )
        self.formulas, self.formula = named, formulas[0] if len(formulas) == 1 else And(tuple(formulas))

    def reset(self) -> Status:
        """Begin a new trace, and return the status before any state."""
        self.collision: Failure | None = None
        # The latest sample and its seconds.
        self._before: tuple[np.ndarray, np.ndarray] = np.empty((0, len(self._reader.inputs))), np.empty(0)
        return super().reset()

    def take(self, states: np.ndarray, times: np.ndarray | None = None) -> Status:
        """Step on what has been read already: ``(samples, inputs)`` as a `StateReader` gives them, and seconds."""
        is_first = self._follows_stamps and not self.samples and len(states)
        if self.world and is_first and (times is None) == self._stamps.are_needed:
            self._build(self.world, by_dt=times is None)
        binding, inputs = self._binding, self._reader.inputs
        if not (binding and binding.states and len(states)):
            return super().take(states, times)
        self._stamps.ticks(times)  # which checks them, and notes the first
        if binding.moves and self.samples and (times is None) != (self._stamps.latest is None):
            raise StlGymError("Shapes move in this world, so give the `time` of every sample or of none.")
        steps = self.samples + np.arange(len(states))
        seconds = times - self._stamps.origin if binding.moves and times is not None else self._period * steps
        # A sample's clearance is that of the step which leads to it.
        trace, seconds = np.concatenate([self._before[0], states]), np.concatenate([self._before[1], seconds])
        first = max(self.samples - 1, 0)
        status = super().take(binding.extend(trace, inputs, seconds, first)[-len(states) :], times)
        self._before = trace[-1:].copy(), seconds[-1:].copy()
        if status.verdict == "violated" and self.collision is None:
            self.collision = binding.collision(trace, inputs, seconds, first)
        return status

    def finish(self) -> Status:
        """End the trace here. Both bounds are then its exact robustness."""
        with self._binding.errors_as_written() if self._binding else nullcontext():
            return super().finish()

    def parts(self, name: str | None = None) -> list[Part]:
        """The live state of each subformula, in reading order: of the formula with this name, or of each in turn."""
        parts = super().parts(name)
        return [x._replace(subformula=as_written(x.subformula)) for x in parts] if self._binding else parts

    def _needs_take(self) -> bool:
        return bool(self._follows_stamps or (self._binding and self._binding.states)) or super()._needs_take()

    def _read_block(self, samples: Any, time: Any) -> tuple[np.ndarray, np.ndarray | None]:
        if not hasattr(samples, "keys"):
            return super()._read_block(samples, time)
        reader, is_named = self._reader, time is None or isinstance(time, str)
        texts = [text.column for text in reader.texts]

        def check(known: Sequence[str]) -> None:
            for name in (name for name in [*reader.names, *texts] if name not in (*known, *reader.defaults)):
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
        if (clock := log.clock) and clock.unit != "steps" and clock.source != UNKNOWN:
            is_dated = isinstance(clock.origin, np.datetime64)
            times = as_seconds(clock.origin) * (1 if is_dated else float(clock.scale)) + clock.ticks * float(clock.tick)
        return reader.named(columns, log.samples), times
