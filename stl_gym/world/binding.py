"""A world's rules on traces that come from elsewhere: columns by name, perhaps with times of their own."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from stl_gym.errors import StlGymError, nearest_hint
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import signals_read
from stl_gym.logic.monitor.states import StateReader, reader_for
from stl_gym.world.diagnosis import Failure, find_collision
from stl_gym.world.scoring import CLEARANCE, DerivedSignals, as_written, conditions_for, with_world_rules
from stl_gym.world.world import World


class Binding:
    """Formulas with all that a world demands unsaid. Controls are columns like any other.

    Args:
        formulas: as the user wrote them.
        world: whose obstacles, limits and radius bind.
        known: the trace's columns, if they are known. Limits on states that are not among them are left out.

    Attributes:
        formulas: from `with_world_rules`.
        regions: what their names mean.
        derived: the names of the signals that `extend` adds.
        states: the columns that `extend` and `collision` read.
    """

    def __init__(self, formulas: Iterable[f.Formula], world: World, known: Collection[str] | None = None) -> None:
        given, limited = list(formulas), [name for name in world.limits if known is None or name in known]
        self.world, self.formulas = world, [with_world_rules(each, world, limited) for each in given]
        self.regions = conditions_for(self.formulas, world)
        read = {name for each in self.formulas for name in signals_read(each, self.regions)}
        self._signals = DerivedSignals(world, read - set(world.dynamics.controls))
        self.derived = self._signals.names
        self._position = ["x", "y"] if self._signals.moving or CLEARANCE in read else []
        self.states = list(dict.fromkeys([*self._position, *limited]))
        self.moves = bool(self._signals.moving) or any(shape.path for shape in world.obstacles.values())
        self._allowed = np.zeros(len(world.dynamics.states)).clip(*world.state_limits.T)
        asked = {name for each in given for name in signals_read(each, self.regions)} | {"x", "y"}
        self._defaults = {
            name: value
            for name, value in zip(world.dynamics.states, self._allowed.tolist(), strict=True)
            if name in limited and name not in asked
        }

    def require_position(self, known: Collection[str]) -> None:
        """Raise if the world needs ``x`` and ``y``, and a trace with these columns lacks one."""
        for name in (name for name in self._position if name not in known):
            needs = "The world's obstacles" if self.world.floor.obstacles else "The formula's regions"
            raise StlGymError(f"{needs} need a column {name!r}. {nearest_hint(name, known)}")

    def reader(self, signals: Sequence[str] | None, booleans: Collection[str]) -> StateReader:
        """As `reader_for`. A mapping may leave out a state, other than the position, that only has limits."""
        if signals is not None:
            self.require_position(signals)
        plain = reader_for(self.formulas, self.regions, signals, booleans)
        order = [name for name in dict.fromkeys([*plain.signals, *self.states]) if name not in self.derived]
        return StateReader(order, [*plain.names, *self.states], signals is not None, plain.texts, self._defaults)

    def extend(self, traces: np.ndarray, signals: Sequence[str], seconds: np.ndarray, first: int = 0) -> np.ndarray:
        """Traces ``(..., samples, signals)`` at ``seconds``, with `derived` added. ``first`` is their first step."""
        if not self.derived:
            return traces
        states = self._states(traces, signals)
        if not np.isfinite(states).all():  # such a path would be near nothing
            *_, step, column = np.argwhere(~np.isfinite(states))[0]
            raise StlGymError(f"{self.world.dynamics.states[column]} has no finite value at step {first + step}.")
        return np.concatenate([traces, self._signals.extend(states, None, seconds)[0][..., states.shape[-1] :]], -1)

    def collision(
        self, trace: np.ndarray, signals: Sequence[str], seconds: np.ndarray, first: int = 0
    ) -> Failure | None:
        """`find_collision`, for one trace as `extend` takes it."""
        found = find_collision(self.world, self._states(trace, signals), seconds) if self.world.has_walls else None
        if found is None:
            return None
        place = found.place if {"x", "y"} <= set(self.states) else None
        return found._replace(step=first + (found.step or 0), place=place)

    @contextmanager
    def errors_as_written(self) -> Iterator[None]:
        """Errors that quote `formulas` show them as `as_written` does."""
        try:
            yield
        except StlGymError as error:
            parts = (part for each in self.formulas for part in each.walk())
            for atom in (part for part in parts if isinstance(part, f.Region | f.Comparison)):
                if (text := str(error).replace(str(atom), str(as_written(atom)))) != str(error):
                    error.args = (text,)
            raise

    def _states(self, traces: np.ndarray, signals: Sequence[str]) -> np.ndarray:
        """The world's states. Those that the traces lack are within their limits."""
        states = np.empty((*traces.shape[:-1], len(self._allowed)))
        states[...] = self._allowed
        for name in self.states:
            states[..., self.world.dynamics.states.index(name)] = traces[..., signals.index(name)]
        return states
