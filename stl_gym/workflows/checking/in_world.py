"""What a world adds to a check: its regions, the vehicle's radius, and the obstacles and limits that always bind."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from stl_gym.logic.formula import Formula
from stl_gym.traces.trace import Trace
from stl_gym.workflows.checking.inputs import columns_read, empty_cell
from stl_gym.world.binding import Binding
from stl_gym.world.diagnosis import Failure
from stl_gym.world.scoring import as_written
from stl_gym.world.world import World


class Task(NamedTuple):
    """A formula with all that its world demands unsaid."""

    formula: Formula
    world: World | None
    regions: Mapping[str, Formula]
    binding: Binding | None  # None if the world adds nothing to the formula

    @staticmethod
    def of(formula: Formula, world: World | None, known: Collection[str] | None = None) -> "Task":
        """For a log with the columns ``known``. Limits on states that it lacks are left out."""
        if world is None:
            return Task(formula, None, {}, None)
        binding = Binding([formula], world, known)
        (whole,) = binding.formulas
        return Task(whole, world, binding.regions, binding if binding.states or whole is not formula else None)

    @property
    def columns(self) -> list[str]:
        """Those that a log needs."""
        return self.columns_behind(self.formula)

    def columns_behind(self, part: Formula) -> list[str]:
        """Those that a subformula reads, itself or through the signals that are derived from them."""
        read = columns_read(part, self.regions)
        if not (self.binding and set(read) & set(self.binding.derived)):
            return read
        return list(dict.fromkeys([*(x for x in read if x not in self.binding.derived), *self.binding.states]))

    def shown(self, part: Formula) -> Formula:
        """A subformula, with plain names for what the world added."""
        return as_written(part) if self.binding else part

    def with_derived(self, trace: Trace) -> Trace:
        """The trace of `columns`, and the derived signals."""
        if not (self.binding and self.binding.derived):
            return trace
        signals = trace.signals + self.binding.derived
        if not len(trace.states):
            return trace._replace(signals=signals, states=np.empty((0, len(signals))))
        for name in self.binding.states:
            for step in np.flatnonzero(np.isnan(trace.states[:, trace.signals.index(name)]))[:1]:
                raise empty_cell(trace, name, step)
        states = self.binding.extend(trace.states, trace.signals, _seconds(trace, self.binding.world))
        return trace._replace(signals=signals, states=states)

    def collision(self, trace: Trace) -> Failure | None:
        """The first time that a trace of `columns` hits an obstacle or leaves a limit."""
        if self.binding is None:
            return None
        return self.binding.collision(trace.states, trace.signals, _seconds(trace, self.binding.world))

    def notes(self, trace: Trace) -> list[str]:
        """What of the world was not judged."""
        lacking = [name for name in (self.world.limits if self.world else ()) if name not in trace.signals]
        return [f"The trace has no column {name!r}, so the world's limits on it are not judged." for name in lacking]


def _seconds(trace: Trace, world: World) -> np.ndarray:
    """Shapes move by the log's time since its first stamp, or else by the world's steps."""
    return trace.places if trace.timer else world.dt * trace.places
