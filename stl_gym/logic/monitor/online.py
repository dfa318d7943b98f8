"""Bounds on a trace's final robustness, while its states still arrive."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from stl_gym.errors import StlGymError, require_known, require_whole
from stl_gym.logic.backends.timelines import as_robustness
from stl_gym.logic.engine import Engine, not_finite
from stl_gym.logic.formula import And, Formula, operator_text
from stl_gym.logic.monitor.bounds import UNKNOWN
from stl_gym.logic.monitor.circuit import UNBOUNDED, Circuit
from stl_gym.logic.monitor.circuit_kernels import ALARMS, FAULT_STEP, SAME
from stl_gym.logic.monitor.program import Program
from stl_gym.logic.monitor.results import Part, Status, Violation, status_of
from stl_gym.logic.monitor.stamps import Stamps, as_times, units, with_units
from stl_gym.logic.monitor.states import StateReader, reader_for
from stl_gym.logic.monitor.watch import TimedWatch, Watch
from stl_gym.logic.rules import Rules
from stl_gym.logic.semantics.primitives import MIN
from stl_gym.logic.syntax.parser import parse

Formulas: TypeAlias = str | Formula | Iterable[str | Formula] | Mapping[str, str | Formula]


def named_formulas(given: Formulas) -> dict[str, Formula]:
    """One formula, several, or a mapping from names to them. One with no name is called by its text."""
    if isinstance(given, Mapping):
        formulas = {name: parse(formula) for name, formula in given.items()}
    else:
        several = given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
        formulas = {each if isinstance(each, str) else str(each): parse(each) for each in several}
    if not formulas:
        raise StlGymError("There are no formulas.")
    return formulas


class SignalMonitor:
    """Formulas over named signals. `stl_gym.Monitor` adds worlds, and describes the use.

    A subclass may give its own ``reader``, and name ``derived`` signals that it appends to the states in `take`.
    """

    def __init__(
        self,
        formula: Formulas,
        signals: Sequence[str] | None = None,
        regions: Mapping[str, Formula] | None = None,
        horizon: int | None = None,
        rules: str = Rules.SAMPLED,
        period: float | None = None,
        intervals: str | None = None,
        booleans: Collection[str] = (),
        reader: StateReader | None = None,
        derived: Sequence[str] = (),
    ) -> None:
        self.formulas, self.horizon, self.rules = named_formulas(formula), horizon, Rules.named(rules)
        formulas = tuple(self.formulas.values())
        self.formula = formulas[0] if len(formulas) == 1 else And(formulas)
        if horizon is not None:
            require_whole("The horizon", horizon, least=0, most=UNBOUNDED // 4)
        signals = [signals] if isinstance(signals, str) else signals
        self._reader = reader or reader_for(formulas, regions or {}, signals, booleans if signals is None else signals)
        self.signals, self._derived, inputs = self._reader.signals, derived, (*self._reader.inputs, *derived)
        circuit = Circuit(inputs)
        marked = {name: with_units(each, intervals) for name, each in self.formulas.items()}
        self._stamps, self._watches = Stamps(marked.values(), period, intervals), dict[str, Watch]()
        for name, each in marked.items():
            if period is not None or "s" not in (bounds := units(each)):
                engine = Engine([each], inputs, regions, self.rules, period)
                self._watches[name] = Watch(engine, circuit, horizon)
                continue
            if len(bounds) > 1 or horizon is not None:
                other = operator_text(bounds[None if None in bounds else "steps"]) if len(bounds) > 1 else "the horizon"
                raise StlGymError(
                    f"{operator_text(bounds['s'])} counts time, but {other} counts steps. For both, give the "
                    "`period` of evenly spaced samples."
                )
            self._watches[name] = TimedWatch(each, inputs, regions, self.rules, circuit, self._stamps)
        self._compile(circuit)
        self._bind()
        self.reset()

    def reset(self) -> Status:
        """Begin a new trace, and return the status before any state."""
        self.samples, self._has_ended = 0, False
        # So many samples need the circuit alone.
        self._quick = 0 if self._needs_take() else UNBOUNDED if self.horizon is None else self.horizon
        self._program.reset()
        self._stamps.reset()
        for follower in self._followers.values():
            follower.reset()
        return self._conclude([], [])

    def step(self, state: Any, time: Any = None) -> Status:
        """Take the next state, starting with that of step 0, and return the new status.

        The state is a mapping by name, or ``(signals,)`` in order. Its ``time`` is in seconds, or a date or a
        duration. If this raises, the monitor stays as it was.
        """
        row = self._reader.read(state)
        if self.samples >= self._quick:
            return self.take(row, None if time is None else np.array([self._stamps.checked(time)]))
        if time is not None:
            time = self._stamps.checked(time)
        if (outcome := self._advance()) != SAME:
            if outcome >= 0:
                raise self._undefined(outcome, row)
            self.status = status_of(self._cells[self._lower], self._cells[self._upper])
        self.samples += 1
        self._stamps.latest = time
        return self.status

    def feed(self, samples: Any, time: Any = None) -> Status:
        """Take many states, as `step` would one by one. If this raises, the monitor has taken none of them.

        Args:
            samples: a mapping or a data frame of columns, or an array ``(samples, signals)``.
            time: the stamps ``(samples,)``; or the name of their column, which by default is found by its name, as
                `check` finds it. ``""`` means none.
        """
        states, times = self._read_block(samples, time)
        if times is not None and times.shape != (len(states),):
            raise StlGymError(f"There are {len(states)} samples, but time stamps of the shape {times.shape}.")
        return self.take(states, times)

    def take(self, states: np.ndarray, times: np.ndarray | None = None) -> Status:
        """Step on what has been read already: ``(samples, inputs)`` as a `StateReader` gives them, and seconds."""
        if self._has_ended:
            raise StlGymError(f"The trace has ended at step {self.samples - 1}. Call reset() to begin another.")
        room = math.inf if self.horizon is None else self.horizon + 1 - self.samples
        if len(states) > room:
            raise StlGymError(f"The trace ends at step {self.horizon}, so {room} samples fit, not {len(states)}.")
        if not len(states):
            return self._conclude([], [])
        ticks = self._stamps.ticks(times)
        outcome, taps, log = self._program.run(states, tap=bool(self._followers))
        if outcome >= 0:
            raise self._undefined(outcome, states)
        self.samples += len(states)
        self._stamps.latest, self._stamps.tick = None if times is None else times.item(-1), ticks.item(-1)
        others = [
            Violation(name, *failure)
            for name, follower in self._followers.items()
            for failure in follower.take(taps[:, self._columns[name]], ticks)
        ]
        return self._end([log], others) if len(states) == room else self._conclude([log], others)

    def finish(self) -> Status:
        """End the trace here. Both bounds are then its exact robustness."""
        if self.horizon is not None and self.samples <= self.horizon:
            raise StlGymError(
                f"The trace cannot end after {self.samples} samples: the verdicts so far count on the horizon of "
                f"{self.horizon} steps. For a trace that may end early, give no horizon."
            )
        for watch in self._watches.values():
            watch.check_length(self.samples)
        return self._conclude([], []) if self._has_ended else self._end([], [])

    @property
    def statuses(self) -> dict[str, Status]:
        """The status of each formula, by its name. `status` is that of all together."""
        return {name: status_of(*self._bounds(watch, watch.root)) for name, watch in self._watches.items()}

    @property
    def violations(self) -> list[Violation]:
        """The violations that the latest `step`, `feed` or `finish` found, in the order of finding."""
        samples, logs, others = self._found
        if samples != self.samples:
            if not self._header[ALARMS]:
                return []
            logs, others = [self._program.log[: self._header[ALARMS]]], []
        found, last = list(others), self.samples - 1
        for alarm, step, value in (row for log in logs for row in log.tolist()):
            name, lag = self._alarms[int(alarm)]
            found.append(Violation(name, min(int(step) - lag, last), min(int(step), last), value))
        distinct: dict[tuple[str, float], Violation] = {}
        for each in sorted(found, key=lambda each: (each.found, each.at, each.robustness)):
            distinct.setdefault((each.name, each.at), each._replace(robustness=as_robustness(each.robustness)))
        return list(distinct.values())

    def parts(self, name: str | None = None) -> list[Part]:
        """The live state of each subformula, in reading order: of the formula with this name, or of each in turn."""
        if name is None:
            return [part for each in self._watches for part in self.parts(each)]
        require_known("formula", name, self._watches)
        watch, known = self._watches[name], self._program.tapped()[self._columns[name]]
        return watch.parts(partial(self._bounds, watch), known, self.samples, self._has_ended)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_advance", "_cells", "_header")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()

    def _needs_take(self) -> bool:
        """Whether each state must pass through `take`."""
        return bool(self._followers or self._derived)

    def _read_block(self, samples: Any, time: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """States ``(samples, signals)``, and their stamps in seconds."""
        return self._reader.block(samples), as_times(time)

    def _compile(self, circuit: Circuit) -> None:
        taps: list[int] = []
        self._columns, self._followers, self._atoms = {}, {}, circuit.atoms
        results, alarms, roots = set[int](), [], [(circuit.true, circuit.true)]
        for name, watch in self._watches.items():
            self._columns[name] = slice(len(taps), len(taps) + len(watch.streams))
            taps += watch.streams
            if watch.follower:
                self._followers[name] = watch.follower
            if watch.obligations:
                results.update(*watch.obligations.bounds.values())
                alarms += [(name, alarm) for alarm in watch.obligations.alarms if alarm.stream != circuit.true]
                roots.append(watch.obligations.bounds[watch.root])
        lower, upper = (circuit.join(MIN, *side) for side in zip(*roots, strict=True))
        self._program = Program(circuit, taps, results | {lower, upper}, [alarm.stream for _, alarm in alarms])
        self._alarms = [(name, alarm.lag) for name, alarm in alarms]
        self._lower, self._upper = self._program.cells[lower], self._program.cells[upper]

    def _bind(self) -> None:
        self._advance = self._program.stepper(self._reader.row)
        self._cells: Any = self._program.memory.data  # quicker to index than an array
        self._header = self._program.table.data

    def _bounds(self, watch: Watch, primitive: int) -> tuple[float, float]:
        if watch.follower:
            return watch.follower.of(primitive)
        assert watch.obligations
        lower, upper = (self._cells[self._program.cells[side]] for side in watch.obligations.bounds[primitive])
        return (lower, upper) if self.samples else UNKNOWN

    def _end(self, logs: list[np.ndarray], others: list[Violation]) -> Status:
        self._has_ended, self._quick = True, 0
        reach = max((watch.reach for watch in self._watches.values() if watch.obligations), default=0)
        logs.append(self._program.run(self._reader.row[:0], beyond=reach + 1)[2])
        others += [Violation(name, *each) for name, follower in self._followers.items() for each in follower.finish()]
        return self._conclude(logs, others)

    def _conclude(self, logs: list[np.ndarray], others: list[Violation]) -> Status:
        self._found = self.samples, logs, others
        lowers, uppers = zip(*(self._bounds(watch, watch.root) for watch in self._watches.values()), strict=True)
        self.status = status_of(min(lowers), min(uppers))
        return self.status

    def _undefined(self, instruction: int, states: np.ndarray) -> StlGymError:
        step, names = self._header[FAULT_STEP], self._reader.names
        values = states[step - self.samples, [self.signals.index(name) for name in names]]
        return not_finite(self._atoms[self._program.margins[instruction]], f"step {step}", names, values)
