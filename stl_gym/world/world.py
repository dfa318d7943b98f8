"""A world: a vehicle, its bounds, its start, a horizon and a map."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.errors import StlGymError, require_known, require_whole
from stl_gym.frozen import FrozenDict, read_only
from stl_gym.limits import MAX_HORIZON
from stl_gym.logic.analysis import check_names
from stl_gym.logic.arrays import as_numbers, broadcast
from stl_gym.logic.engine import Engine
from stl_gym.logic.expression import Expression, Signal, apply, evaluate
from stl_gym.logic.formula import Comparison, Formula, Junction, Not, Region
from stl_gym.logic.parser import parse
from stl_gym.logic.tape import ArithmeticTape, compile_expressions
from stl_gym.world import motion_kernels
from stl_gym.world.dynamics import VEHICLES, Dynamics
from stl_gym.world.regions import Shape

Range = tuple[float, float]
_NOISE_CUT = 5.0  # standard deviations


@dataclass(frozen=True)
class World:
    """Where and what an agent drives.

    An *action* is a control scaled to [-1, 1]. States that ``start`` leaves out start at 0.
    ``predicates`` names further conditions on the state, which formulas use like regions. ``noise`` gives
    the standard deviation of what each step of an episode adds to a state; `simulate` and the solvers leave it out.

    A world cannot be changed in place; `dataclasses.replace` makes a changed copy.
    """

    dynamics: Dynamics
    horizon: int
    controls: Mapping[str, Range]
    start: Mapping[str, Range] = field(default_factory=dict)
    regions: Mapping[str, Shape] = field(default_factory=dict)
    predicates: Mapping[str, Formula] = field(default_factory=dict)
    name: str = field(default="custom", compare=False)
    noise: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.dynamics, Dynamics):
            require_known("dynamics", self.dynamics, VEHICLES)
            object.__setattr__(self, "dynamics", VEHICLES[self.dynamics])
        for name, shape in self.regions.items():
            if not isinstance(shape, Shape):
                raise StlGymError(f"The region {name!r} must be a Box, a Disc or a Polygon, not {shape!r}.")
        require_whole("The horizon", self.horizon, most=MAX_HORIZON)
        object.__setattr__(self, "horizon", int(self.horizon))
        for name in self.dynamics.controls:
            if name not in self.controls and set(self.controls) <= set(self.dynamics.controls):
                raise StlGymError(f"The control {name!r} needs bounds, such as {name} = [-1, 1].")
        mappings: dict[str, Mapping[str, Any]] = {
            "controls": _ranges("control", self.controls, self.dynamics.controls),
            "start": _ranges("state", self.start, self.dynamics.states),
            "regions": self.regions,
            "noise": _deviations(self.noise, self.dynamics.states),
            "predicates": {name: parse(text) for name, text in self.predicates.items()},
        }
        for name, mapping in mappings.items():
            object.__setattr__(self, name, FrozenDict(mapping))
        for name, predicate in self.predicates.items():
            check_names(predicate, self.dynamics.states, ())
            parts = [part for part in predicate.walk() if isinstance(part, Formula)]
            if name in self.regions or not all(isinstance(part, Comparison | Junction | Not) for part in parts):
                raise StlGymError(f"The predicate {name!r} needs a name of its own, and only comparisons, !, & and |.")

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached arrays, which would come back writable."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    @staticmethod
    def load(source: "str | os.PathLike[str] | World") -> "World":
        """The world ``"paper"`` or ``"hard"``, or the one in a TOML file. A world passes through."""
        from stl_gym.world.world_file import load_world

        return source if isinstance(source, World) else load_world(source)

    @cached_property
    def conditions(self) -> dict[str, Formula]:
        """What each name of a region or predicate means."""
        return FrozenDict({**{name: shape.inside() for name, shape in self.regions.items()}, **self.predicates})

    @cached_property
    def region_engine(self) -> Engine:
        """It scores a trace of one state on each region, which gives the margins."""
        return Engine(list(map(Region, self.regions)) or ["true"], self.dynamics.states, self.conditions)

    def has_map_of(self, other: "World") -> bool:
        """Whether the two differ at most in starts and noise. Programs number the regions, so their order counts."""
        is_alike = self.dynamics == other.dynamics and list(self.regions) == list(other.regions)
        return is_alike and replace(self, start=other.start, noise=other.noise) == other

    @property
    def position(self) -> list[int]:
        """The columns of ``x`` and ``y`` in a state."""
        return [self.dynamics.states.index(name) for name in "xy"]

    @property
    def heading(self) -> int | None:
        """The column of ``theta`` in a state, if the vehicle has one."""
        return self.dynamics.states.index("theta") if "theta" in self.dynamics.states else None

    @property
    def middle_start(self) -> np.ndarray:
        return np.mean(list(self.start.values()), axis=1)

    @cached_property
    def bounds(self) -> np.ndarray:
        """The lower and the upper corner of the box around each region, as ``(regions, 2, 2)``."""
        outlines = [shape.outline() for shape in self.regions.values()]
        corners = [[outline.min(axis=0), outline.max(axis=0)] for outline in outlines]
        return read_only(np.reshape(corners, (-1, 2, 2)))

    @cached_property
    def extent(self) -> tuple[float, float, float, float]:
        """The box (x from, x to, y from, y to) around the regions and the start."""
        start = np.array([self.start["x"], self.start["y"]]).T
        points = np.concatenate([start, *self.bounds])
        (left, bottom), (right, top) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        return left, right, bottom, top

    @cached_property
    def region_width(self) -> float:
        """The width of a smallish region. Margins are of this size, so optimisers divide β by it."""
        return float(np.quantile(np.ptp(self.bounds, axis=1).min(axis=1), 0.25)) if self.regions else 1.0

    @cached_property
    def _start_box(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.array(list(self.start.values())).T
        return low.copy(), high - low

    def sample_starts(self, generator: np.random.Generator, *batch: int) -> np.ndarray:
        """Start states of shape ``(*batch, states)``."""
        low, width = self._start_box
        return low + width * generator.random((*batch, len(low)))

    def check_state(self, state: ArrayLike) -> np.ndarray:
        """One state, or a batch of them, as an array."""
        names, array = self.dynamics.states, as_numbers(state, "A state")
        if array.shape[-1:] != (len(names),) or not np.isfinite(array).all():
            raise StlGymError(f"A state is {len(names)} finite numbers ({', '.join(names)}), not {state!r}.")
        return array

    def to_controls(self, actions: ArrayLike) -> np.ndarray:
        low, high = np.array(list(self.controls.values())).T
        return np.clip((high + low) / 2 + (high - low) / 2 * np.asarray(actions, float), low, high)

    @cached_property
    def rest_action(self) -> np.ndarray:
        """The action whose controls are nearest to 0."""
        low, high = np.array(list(self.controls.values())).T
        return read_only((-(high + low) / np.where(high > low, high - low, 1)).clip(-1, 1))

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The signals of `transition`: the states, then the actions under their controls' names."""
        return self.dynamics.states + self.dynamics.controls

    @cached_property
    def transition(self) -> tuple[Expression, ...]:
        """The next state, as arithmetic over `inputs`."""
        signals: dict[str, Expression] = {name: Signal(name) for name in self.dynamics.states}
        for name, (low, high) in self.controls.items():
            scaled = Signal(name) if high - low == 2 else (high - low) / 2 * Signal(name)
            signals[name] = scaled if high + low == 0 else scaled + (high + low) / 2
        values = evaluate(self.dynamics.updates, signals)
        return tuple(value + 0 * Signal("x") if isinstance(value, float) else value for value in values)

    def features(self, state: Sequence[Expression] | None = None) -> list[Expression]:
        """What an observation shows of a state: each angle becomes its sine and its cosine."""
        names, shown = self.dynamics.states, []
        for name, value in zip(names, state or map(Signal, names), strict=True):
            shown += [apply("sin", value), apply("cos", value)] if name in self.dynamics.angles else [value]
        return shown

    @cached_property
    def observed_size(self) -> int:
        """How many numbers an observation holds before the vector: the features, then the clock."""
        return len(self.features()) + 1

    def observe(self, states: np.ndarray, steps: Any) -> np.ndarray:
        """What an observation holds before the vector, for states ``(..., states)`` at these steps."""
        columns = dict(zip(self.dynamics.states, np.moveaxis(states, -1, 0), strict=True))
        shown = np.broadcast_arrays(*evaluate(self._own_features, columns), steps / self.horizon)
        return np.stack(shown, axis=-1, dtype=np.float32)

    @cached_property
    def _own_features(self) -> list[Expression]:
        return self.features()

    def state_from(self, features: np.ndarray) -> np.ndarray:
        """The reverse of `features`, along the last axis. Angles come back within [-π, π]."""
        columns = iter(np.moveaxis(np.asarray(features, float), -1, 0))
        is_angle = (name in self.dynamics.angles for name in self.dynamics.states)
        return np.stack(
            [np.arctan2(next(columns), next(columns)) if angle else next(columns) for angle in is_angle], -1
        )

    @cached_property
    def transition_tape(self) -> ArithmeticTape:
        return compile_expressions(self.transition, self.inputs)

    @cached_property
    def observed_transition_tape(self) -> ArithmeticTape:
        """From `inputs` and the numbers of `draw_noise` to the next state, then its features."""
        draws = {name: Signal(f"noise in {name}") for name in self.noise}
        state = [
            value + _NOISE_CUT * self.noise[name] * draws[name] if name in draws else value
            for name, value in zip(self.dynamics.states, self.transition, strict=True)
        ]
        inputs = [*self.inputs, *(draw.name for draw in draws.values())]
        return compile_expressions([*state, *self.features(state)], inputs)

    def draw_noise(self, generator: np.random.Generator, *batch: int) -> np.ndarray:
        """One step's noise, scaled like an action, and so cut off by the same clipping."""
        return generator.standard_normal((*batch, len(self.noise))) / _NOISE_CUT

    @cached_property
    def observation_tape(self) -> ArithmeticTape:
        """From a state to itself, then its features."""
        states = self.dynamics.states
        return compile_expressions([*map(Signal, states), *self.features()], states)

    def simulate(self, starts: ArrayLike, actions: ArrayLike) -> np.ndarray:
        """The states ``(..., steps + 1, states)`` that actions ``(..., steps, controls)`` lead through."""
        actions = as_numbers(actions, "Actions")
        states = np.empty(self._states_shape(actions))
        states[..., 0, :] = broadcast(self.check_state(starts), states[..., 0, :].shape, "The starts")
        code, outputs, rows = self.transition_tape
        motion_kernels.simulate(code, outputs, _flat(actions), _flat(states), np.empty(rows * motion_kernels.LANES))
        return states

    def pull_back(self, states: np.ndarray, actions: np.ndarray, by_states: np.ndarray) -> np.ndarray:
        """Turn a gradient by the states of `simulate` into the gradient by its actions."""
        states, actions, by_states = (as_numbers(array, "Arrays") for array in (states, actions, by_states))
        if not states.shape == by_states.shape == self._states_shape(actions):
            raise StlGymError(
                f"The states and their gradient must have shape {self._states_shape(actions)}, "
                f"not {states.shape} and {by_states.shape}."
            )
        by_actions, (code, outputs, rows) = np.empty(actions.shape), self.transition_tape
        work = np.empty(3 * rows * motion_kernels.LANES)
        motion_kernels.pull_back(
            code, outputs, rows, _flat(actions), _flat(states), _flat(by_states), _flat(by_actions), work
        )
        return by_actions

    def _states_shape(self, actions: np.ndarray) -> tuple[int, ...]:
        if actions.ndim < 2 or actions.shape[-1] != len(self.controls):
            raise StlGymError(f"Actions must have shape (..., steps, {len(self.controls)}), not {actions.shape}.")
        return *actions.shape[:-2], actions.shape[-2] + 1, len(self.dynamics.states)


def _flat(array: np.ndarray) -> np.ndarray:
    return array.reshape(math.prod(array.shape[:-2]), *array.shape[-2:])


def _deviations(given: Mapping[str, Any], names: Sequence[str]) -> dict[str, float]:
    for name, value in given.items():
        require_known("state", name, names)
        if not isinstance(value, int | float) or isinstance(value, bool) or not 0 <= value < 1e100:
            raise StlGymError(f"The noise in {name} must be a number, 0 or more, not {value!r}.")
    return {name: float(given[name]) for name in names if given.get(name)}


def _ranges(kind: str, given: Mapping[str, Any], names: Sequence[str]) -> dict[str, Range]:
    for name in given:
        require_known(kind, name, names)
    ranges = {name: as_numbers(given.get(name, (0, 0)), f"The range of {name}") for name in names}
    for name, ends in ranges.items():
        if ends.shape != (2,) or not np.isfinite(ends).all() or ends[0] > ends[1]:
            raise StlGymError(f"The range of {name} must be [from, to] with from <= to, not {given[name]!r}.")
    return {name: (float(low), float(high)) for name, (low, high) in ranges.items()}
