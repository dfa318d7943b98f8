"""A world: a floor plan, a vehicle, where it starts, and for how long it drives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.errors import StlGymError, require_known, require_whole
from stl_gym.files import PathLike, exists
from stl_gym.frozen import FrozenDict
from stl_gym.limits import MAX_HORIZON
from stl_gym.logic.formula import Formula
from stl_gym.logic.syntax.parser import parse
from stl_gym.validation import Finite, NonNegative, validated
from stl_gym.world import world_file
from stl_gym.world.dynamics import VEHICLES, Dynamics
from stl_gym.world.floor import Floor
from stl_gym.world.observation import ObservationLayout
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
        predicates: further conditions on the state by name, which formulas use like regions.
        name: for messages.
        noise: the standard deviation of what each step of an episode adds to a state.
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
        require_whole("The horizon", self.horizon, most=MAX_HORIZON)
        object.__setattr__(self, "horizon", int(self.horizon))
        for name in self.dynamics.controls:
            if name not in self.controls and set(self.controls) <= set(self.dynamics.controls):
                raise StlGymError(f"The control {name!r} needs bounds, such as {name} = [-1, 1].")
        starts = {name: (value, value) if np.isscalar(value) else value for name, value in self.start.items()}
        mappings: dict[str, Mapping[str, Any]] = {
            "controls": _ranges("control", self.controls, self.dynamics.controls),
            "start": _ranges("state", starts, self.dynamics.states),
            "regions": self.regions,
            "noise": _deviations(self.noise, self.dynamics.states),
            "predicates": {name: parse(text) for name, text in self.predicates.items()},
        }
        for name, mapping in mappings.items():
            object.__setattr__(self, name, FrozenDict(mapping))
        _ = self.floor  # it checks the regions and the predicates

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
            return World.from_data(data, Path(source).stem)

    @staticmethod
    def from_data(data: Mapping[str, Any], name: str) -> "World":
        """The world that a TOML file's tables, or those of `to_data`, describe."""
        return World(**world_file.keywords_from(data), name=name)

    def to_data(self) -> dict[str, Any]:
        """The tables of a TOML file, as plain data."""
        return world_file.data_from(self.__getstate__())

    @cached_property
    def floor(self) -> Floor:
        """The regions and the predicates."""
        return Floor(self.regions, self.predicates, self.dynamics.states)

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

    def simulate(self, starts: ArrayLike, actions: ArrayLike) -> np.ndarray:
        """The states ``(..., steps + 1, states)`` under actions ``(..., steps, controls)``, with no noise."""
        return self.vehicle.simulate(starts, actions)

    def to_controls(self, actions: ArrayLike) -> np.ndarray:
        """Actions ``(..., controls)`` in the world's own units."""
        return self.vehicle.to_controls(actions)

    def has_map_of(self, other: "World") -> bool:
        """Whether the two differ at most in starts and noise. Programs number the regions, so their order counts."""
        is_alike = self.dynamics == other.dynamics and list(self.regions) == list(other.regions)
        return is_alike and replace(self, start=other.start, noise=other.noise) == other

    @cached_property
    def extent(self) -> tuple[float, float, float, float]:
        """The box (x from, x to, y from, y to) around the regions and the start."""
        points = np.concatenate([np.array([self.start["x"], self.start["y"]]).T, *self.floor.bounds])
        (left, bottom), (right, top) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        return left, right, bottom, top

    @property
    def middle_start(self) -> np.ndarray:
        """The state in the middle of the start area."""
        return np.mean(list(self.start.values()), axis=1)

    def sample_starts(self, generator: np.random.Generator, *batch: int) -> np.ndarray:
        """Random start states, of shape ``(*batch, states)``."""
        low, width = self._start_box
        return low + width * generator.random((*batch, len(low)))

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
