"""A world: a floor plan, a vehicle, where it starts, and for how long it drives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.errors import StlGymError, require_known, require_whole
from stl_gym.files import PathLike, exists
from stl_gym.frozen import FrozenDict, read_only
from stl_gym.limits import MAX_HORIZON
from stl_gym.logic.formula import Formula
from stl_gym.logic.syntax.parser import parse
from stl_gym.validation import Finite, NonNegative, Positive, validated
from stl_gym.world import world_file
from stl_gym.world.dynamics import VEHICLES, Dynamics, built_in
from stl_gym.world.floor import Floor
from stl_gym.world.observation import ObservationLayout
from stl_gym.world.occupancy import OccupancyMap
from stl_gym.world.shapes import Shape
from stl_gym.world.vehicle import Range, Vehicle

BUILT_IN = {file.stem: file for file in sorted(Path(__file__).with_name("built_in").glob("*.toml"))}


@dataclass(frozen=True)
class World:
    """Where and what an agent drives. It cannot be changed in place; `dataclasses.replace` makes a changed copy.

    Its parts are `floor`, `vehicle` and `observation`.

    Args:
        dynamics: a built-in vehicle's name, or a `Dynamics`.
        horizon: the steps in an episode.
        controls: the bounds ``(from, to)`` of each control.
        start: a number or a range for each state. Those left out start at 0.
        regions: a `Box`, a `Disc` or a `Polygon` by name.
        predicates: further conditions by name, which formulas use like regions. They may name each other and regions.
        name: for messages.
        noise: the standard deviation of what each step of an episode adds to a state.
        dt: the seconds that a step takes. A built-in vehicle's controls are rates per second.
        radius: of the vehicle. It is kept clear of obstacles and forbidden regions; goals go by its centre.
        limits: a range for any state. Leaving one is a collision.
        obstacles: shapes by name, which are always avoided.
        map: a ROS occupancy map, or the path of its YAML file. All that is not free is an obstacle.
    """

    dynamics: Dynamics
    horizon: int
    controls: Mapping[str, Range]
    start: Mapping[str, Range] = field(default_factory=dict)
    regions: Mapping[str, Shape] = field(default_factory=dict)
    predicates: Mapping[str, Formula] = field(default_factory=dict)
    name: str = field(default="custom", compare=False)
    noise: Mapping[str, float] = field(default_factory=dict)
    dt: float = 1.0
    radius: float = 0.0
    limits: Mapping[str, Range] = field(default_factory=dict)
    obstacles: Mapping[str, Shape] = field(default_factory=dict)
    map: OccupancyMap | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "dt", validated(self.dt, Positive, "dt"))
        object.__setattr__(self, "radius", validated(self.radius, NonNegative, "The radius"))
        if not isinstance(self.dynamics, Dynamics) or self.dynamics.vehicle:
            vehicle: Any = getattr(self.dynamics, "vehicle", self.dynamics)
            require_known("dynamics", vehicle, VEHICLES)
            object.__setattr__(self, "dynamics", built_in(vehicle, self.dt))
        if not isinstance(self.map, OccupancyMap | None):
            object.__setattr__(self, "map", OccupancyMap.load(self.map))
        require_whole("The horizon", self.horizon, most=MAX_HORIZON)
        object.__setattr__(self, "horizon", int(self.horizon))
        for name in self.dynamics.controls:
            if name not in self.controls and set(self.controls) <= set(self.dynamics.controls):
                raise StlGymError(f"The control {name!r} needs bounds, such as {name} = [-1, 1].")
        starts = {name: (value, value) if np.isscalar(value) else value for name, value in self.start.items()}
        mappings: dict[str, Mapping[str, Any]] = {
            "controls": _ranges("control", self.controls, self.dynamics.controls),
            "start": _ranges("state", starts, self.dynamics.states),
            "limits": {
                x: ends for x, ends in _ranges("state", self.limits, self.dynamics.states).items() if x in self.limits
            },
            "regions": self.regions,
            "obstacles": self.obstacles,
            "noise": _deviations(self.noise, self.dynamics.states),
            "predicates": {name: parse(text) for name, text in self.predicates.items()},
        }
        for name, mapping in mappings.items():
            object.__setattr__(self, name, FrozenDict(mapping))
        _ = self.floor  # it checks the regions and the predicates
        if self.has_walls:
            _ = self._free_starts

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached arrays, which would come back writable."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    @staticmethod
    def load(source: "PathLike | World") -> "World":
        """A built-in world by name, such as ``"paper"``, or the one in a TOML file. A world passes through."""
        if isinstance(source, World):
            return source
        if isinstance(source, str) and source in BUILT_IN:
            return _built_in(source)
        if not isinstance(source, str | Path) or not exists(source):
            names = ", ".join(map(repr, BUILT_IN))
            raise StlGymError(f"There is no world {str(source)!r}. Give {names} or the path of a TOML file.")
        with world_file.opened(source) as data:
            return World(**world_file.keywords_from(data, Path(source).parent), name=Path(source).stem)

    @staticmethod
    def from_data(data: Mapping[str, Any], name: str) -> "World":
        """The world that a TOML file's tables, or those of `to_data`, describe."""
        return World(**world_file.keywords_from(data), name=name)

    def to_data(self) -> dict[str, Any]:
        """The tables of a TOML file, as plain data."""
        return world_file.data_from(self.__getstate__())

    @cached_property
    def floor(self) -> Floor:
        """The regions, the predicates and the obstacles."""
        states, controls = self.dynamics.states, self.dynamics.controls
        return Floor(self.regions, self.predicates, states, controls, self.obstacles, self.map)

    @cached_property
    def vehicle(self) -> Vehicle:
        """The dynamics with their bounds and noise, and their simulation."""
        return Vehicle(self.dynamics, self.controls, self.noise)

    @cached_property
    def observation(self) -> ObservationLayout:
        """Where things are in an observation."""
        return ObservationLayout(self.vehicle, self.horizon)

    @property
    def conditions(self) -> dict[str, Formula]:
        """What each name of a region or predicate means."""
        return self.floor.conditions

    @property
    def position(self) -> list[int]:
        """The columns of ``x`` and ``y`` in a state."""
        return self.vehicle.position

    @property
    def has_walls(self) -> bool:
        """Whether there is anything to collide with: an obstacle, a map or a limit."""
        return bool(self.obstacles or self.map or self.limits)

    @cached_property
    def state_limits(self) -> np.ndarray:
        """``(states, 2)``, and infinite where `limits` has none."""
        return read_only(np.array([self.limits.get(name, (-np.inf, np.inf)) for name in self.dynamics.states]))

    def simulate(self, starts: ArrayLike, actions: ArrayLike) -> np.ndarray:
        """The states ``(..., steps + 1, states)`` under actions ``(..., steps, controls)``, with no noise."""
        return self.vehicle.simulate(starts, actions)

    def to_controls(self, actions: ArrayLike) -> np.ndarray:
        """Actions ``(..., controls)`` in the world's own units."""
        return self.vehicle.to_controls(actions)

    def has_map_of(self, other: "World") -> bool:
        """Whether the two differ at most in starts and noise. Programs number the regions, so their order counts."""
        names = (each.name for each in fields(self) if each.compare and each.name not in ("start", "noise"))
        return list(self.regions) == list(other.regions) and all(getattr(self, x) == getattr(other, x) for x in names)

    @cached_property
    def extent(self) -> tuple[float, float, float, float]:
        """The box (x from, x to, y from, y to) around the shapes, the map and the start; or else the limits."""
        points = np.concatenate([np.array([self.start["x"], self.start["y"]]).T, self.floor.corners])
        (left, bottom), (right, top) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        return *self.limits.get("x", (left, right)), *self.limits.get("y", (bottom, top))

    @property
    def middle_start(self) -> np.ndarray:
        """The state in the middle of the start area, or a free one near it."""
        middle = np.mean(list(self.start.values()), axis=1)
        if not self.has_walls or self._is_free(middle):
            return middle
        return self._free_starts[abs(self._free_starts - middle).sum(axis=1).argmin()].copy()

    def sample_starts(self, generator: np.random.Generator, *batch: int) -> np.ndarray:
        """Random start states, of shape ``(*batch, states)``. None is in a collision."""
        low, width = self._start_box
        starts = low + width * generator.random((*batch, len(low)))
        while self.has_walls and (taken := ~self._is_free(starts)).any():
            starts[taken] = low + width * generator.random((taken.sum(), len(low)))
        return starts

    def check_starts(self, starts: ArrayLike) -> np.ndarray:
        """`Vehicle.check_state`, which also refuses a state that is in a collision at time 0."""
        states = self.vehicle.check_state(starts)
        for state in states[~self._is_free(states)][:1] if self.has_walls else ():
            for name, value, (low, high) in zip(self.dynamics.states, state, self.state_limits, strict=True):
                if not low <= value <= high:
                    raise StlGymError(f"The start has {name} = {value:g}, outside its limits of [{low:g}, {high:g}].")
            obstacles: Any = self.floor.obstacles
            contact = obstacles.along(state[None, self.position], np.zeros(1))
            where = "inside" if contact.distances[0] <= 0 else f"within the vehicle's radius of {self.radius:g} of"
            x, y = state[self.position]
            raise StlGymError(f"The start ({x:g}, {y:g}) is {where} {obstacles.describe(contact.owners[0])}.")
        return states

    def _is_free(self, states: np.ndarray) -> np.ndarray:
        is_free = (states == states.clip(*self.state_limits.T)).all(axis=-1)
        if self.floor.obstacles:
            is_free &= (
                self.floor.obstacles.along(states[..., None, self.position], np.zeros(1))[0][..., 0] > self.radius
            )
        return np.asarray(is_free)

    @cached_property
    def _free_starts(self) -> np.ndarray:
        low, width = self._start_box
        probes = low + width * np.random.default_rng(0).random((1000 if width.any() else 1, len(low)))
        if not (is_free := self._is_free(probes)).any():
            self.check_starts([low + width / 2, *probes])
        return probes[is_free]

    @cached_property
    def _start_box(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.array(list(self.start.values())).T
        return low.copy(), high - low


WorldLike = PathLike | World


@cache
def _built_in(name: str) -> World:
    return World.load(BUILT_IN[name])


def _deviations(given: Mapping[str, Any], names: Sequence[str]) -> dict[str, float]:
    for name in given:
        require_known("state", name, names)
    sizes = {name: validated(given[name], NonNegative, f"The noise in {name}") for name in names if name in given}
    return {name: validated(size, Finite, f"The noise in {name}") for name, size in sizes.items() if size}


def _ranges(kind: str, given: Mapping[str, Any], names: Sequence[str]) -> dict[str, Range]:
    for name in given:
        require_known(kind, name, names)
    ranges = {name: validated(given.get(name, (0, 0)), world_file.PAIR, f"The range of {name}") for name in names}
    for name in (name for name, (low, high) in ranges.items() if low > high):
        raise StlGymError(f"The range of {name} must be [from, to] with from <= to, not {given[name]!r}.")
    return ranges
