"""What a world adds to a check: its regions, the vehicle's radius, and the obstacles and limits that always bind."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stl_gym.logic.formula import Formula
from stl_gym.traces.trace import Trace
from stl_gym.workflows.checking.inputs import columns_read, empty_cell
from stl_gym.world.scoring import DerivedSignals, conditions_for, with_world_rules
from stl_gym.world.world import World


class Task(NamedTuple):
    """A formula with all that its world demands unsaid."""

    formula: Formula
    world: World | None
    regions: Mapping[str, Formula]
    derived: DerivedSignals | None  # what it reads that follows from the states

    @staticmethod
    def of(formula: Formula, world: World | None) -> "Task":
        if world is None:
            return Task(formula, None, {}, None)
        formula = with_world_rules(formula, world)
        regions = conditions_for([formula], world)
        derived = DerivedSignals(world, set(columns_read(formula, regions)) - set(world.dynamics.controls))
        return Task(formula, world, regions, derived if derived.names else None)

    @property
    def columns(self) -> list[str]:
        """Those that a log needs."""
        read = columns_read(self.formula, self.regions)
        if not (self.world and self.derived):
            return read
        return list(dict.fromkeys([*(x for x in read if x not in self.derived.names), "x", "y", *self.world.limits]))

    def with_derived(self, trace: Trace) -> Trace:
        """The trace of `columns`, and the derived signals. Shapes move by the log's time, or else the world's."""
        if not (self.world and self.derived and len(trace.states)):
            return trace
        names, clock = self.world.dynamics.states, trace.timer
        states = np.zeros((len(trace.states), len(names)))
        for name in ("x", "y", *self.world.limits):
            states[:, names.index(name)] = values = trace.states[:, trace.signals.index(name)]
            for step in np.flatnonzero(np.isnan(values))[:1]:
                raise empty_cell(trace, name, step)
        start = float(clock.origin * clock.scale) if clock and clock.source in ("stated", "assumed") else 0.0  # type: ignore[operator]
        derived = self.derived.extend(states, None, start + trace.places if clock else None)[0][:, len(names) :]
        return trace._replace(signals=trace.signals + self.derived.names, states=np.hstack([trace.states, derived]))
