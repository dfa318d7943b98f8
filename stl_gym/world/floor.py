"""The floor plan: the named places and conditions that formulas speak of, and the obstacles that they need not name."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.frozen import FrozenDict, read_only
from stl_gym.logic.analysis.structure import check_names, region_names, rewrite
from stl_gym.logic.engine import Engine
from stl_gym.logic.formula import Comparison, Formula, Implies, Junction, Not, Region
from stl_gym.logic.semantics.segments import relative_position
from stl_gym.logic.syntax.expression import Signal
from stl_gym.world.obstacles import Obstacles
from stl_gym.world.occupancy import OccupancyMap
from stl_gym.world.shapes import Shape


@dataclass(frozen=True)
class Floor:
    """It knows nothing of how a vehicle moves, so one vehicle can meet many floors.

    Attributes:
        regions: shapes by name.
        predicates: further conditions by name, which formulas use like regions.
        states: names that those conditions may read.
        controls: more of them.
        shapes: the obstacles by name.
        occupancy: further obstacles, as a grid.
    """

    regions: Mapping[str, Shape]
    predicates: Mapping[str, Formula]
    states: tuple[str, ...]
    controls: tuple[str, ...]
    shapes: Mapping[str, Shape]
    occupancy: OccupancyMap | None

    def __post_init__(self) -> None:
        for kind, shapes in (("region", self.regions), ("obstacle", self.shapes)):
            for name in (name for name, shape in shapes.items() if not isinstance(shape, Shape)):
                raise StlGymError(f"The {kind} {name!r} must be a Box, a Disc or a Polygon, not {shapes[name]!r}.")
        for name in self.shapes.keys() & {*self.regions, *self.predicates}:
            raise StlGymError(f"{name!r} names an obstacle, and also a region or a predicate. Rename one.")
        for name, predicate in self.predicates.items():
            check_names(predicate, self.states + self.controls, [*self.regions, *self.predicates])
            parts = [part for part in predicate.walk() if isinstance(part, Formula)]
            is_plain = all(isinstance(part, Comparison | Region | Junction | Not | Implies) for part in parts)
            if name in self.regions or not is_plain:
                raise StlGymError(
                    f"The predicate {name!r} needs a name of its own, and only comparisons, names, !, &, | and ->."
                )
        _ = self._groups

    @cached_property
    def conditions(self) -> dict[str, Formula]:
        """What each name of a region or predicate means, in comparisons alone."""
        insides = {name: shape.inside(*self.position_in(name)) for name, shape in self.regions.items()}
        meanings = {
            name: _substituted(self.without_groups(Region(name)), {**insides, **self.predicates})
            for name in self.predicates
        }
        return FrozenDict({**insides, **meanings})

    def position_in(self, region: str) -> tuple[Signal, Signal]:
        """The signals that a region's condition reads: for one that moves, the position less its offset."""
        x, y = relative_position(region) if self.regions[region].path else "xy"
        return Signal(x), Signal(y)

    def without_groups(self, formula: Formula) -> Formula:
        """A formula with each predicate that names others written out, so that it names its regions itself."""
        return _substituted(formula, self._groups) if self._groups else formula

    @cached_property
    def obstacles(self) -> Obstacles | None:
        """The obstacles, ready to measure paths against; or None if there are none."""
        return Obstacles(self.shapes, self.occupancy) if self.shapes or self.occupancy else None

    @cached_property
    def region_engine(self) -> Engine:
        """It scores a trace of one state on each region, which gives the margins. No region may move."""
        for name in (name for name, shape in self.regions.items() if shape.path):
            raise StlGymError(f"The program encoding takes no regions that move, such as {name!r}.")
        return Engine(list(map(Region, self.regions)) or ["true"], self.states, self.conditions)

    @cached_property
    def bounds(self) -> np.ndarray:
        """The lower and the upper corner of the box around each region at time 0, as ``(regions, 2, 2)``."""
        outlines = [shape.outline() + shape.offset(0) for shape in self.regions.values()]
        corners = [[outline.min(axis=0), outline.max(axis=0)] for outline in outlines]
        return read_only(np.reshape(corners, (-1, 2, 2)))

    @cached_property
    def corners(self) -> np.ndarray:
        """Points ``(points, 2)`` whose box holds every shape wherever it goes, and the map."""
        points = [np.reshape(self.occupancy.extent, (2, 2)).T] if self.occupancy else []
        for shape in (*self.regions.values(), *self.shapes.values()):
            outline, offsets = shape.outline(), np.array(shape.path or [(0, 0, 0)])[:, 1:]
            points.append(
                np.array([outline.min(axis=0) + offsets.min(axis=0), outline.max(axis=0) + offsets.max(axis=0)])
            )
        return read_only(np.concatenate([np.empty((0, 2)), *points]))

    @cached_property
    def region_width(self) -> float:
        """The width of a smallish region, which is the size of typical margins."""
        return float(np.quantile(np.ptp(self.bounds, axis=1).min(axis=1), 0.25)) if self.regions else 1.0

    @cached_property
    def _groups(self) -> dict[str, Formula]:
        named = {name: region_names(predicate) for name, predicate in self.predicates.items()}
        groups: dict[str, Formula] = {}
        try:
            for name in (name for name in TopologicalSorter(named).static_order() if named.get(name)):
                groups[name] = _substituted(self.predicates[name], groups)
        except CycleError as error:
            raise StlGymError(f"A predicate cannot depend on itself: {' names '.join(error.args[1][::-1])}.") from None
        return groups


def _substituted(formula: Formula, meanings: Mapping[str, Formula]) -> Formula:
    return rewrite(formula, lambda part: meanings.get(part.name, part) if isinstance(part, Region) else part)
