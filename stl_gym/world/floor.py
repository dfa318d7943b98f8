"""The floor plan: the named places and conditions that formulas speak of."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.frozen import FrozenDict, read_only
from stl_gym.logic.analysis.structure import check_names
from stl_gym.logic.engine import Engine
from stl_gym.logic.formula import Comparison, Formula, Junction, Not, Region
from stl_gym.world.shapes import Shape


@dataclass(frozen=True)
class Floor:
    """It knows nothing of how a vehicle moves, so one vehicle can meet many floors.

    Attributes:
        regions: shapes by name.
        predicates: further conditions by name, which formulas use like regions.
        signals: the names that those conditions may read.
    """

    regions: Mapping[str, Shape]
    predicates: Mapping[str, Formula]
    signals: tuple[str, ...]

    def __post_init__(self) -> None:
        for name, shape in self.regions.items():
            if not isinstance(shape, Shape):
                raise StlGymError(f"The region {name!r} must be a Box, a Disc or a Polygon, not {shape!r}.")
        for name, predicate in self.predicates.items():
            check_names(predicate, self.signals, ())
            parts = [part for part in predicate.walk() if isinstance(part, Formula)]
            if name in self.regions or not all(isinstance(part, Comparison | Junction | Not) for part in parts):
                raise StlGymError(f"The predicate {name!r} needs a name of its own, and only comparisons, !, & and |.")

    @cached_property
    def conditions(self) -> dict[str, Formula]:
        """What each name of a region or predicate means."""
        return FrozenDict({**{name: shape.inside() for name, shape in self.regions.items()}, **self.predicates})

    @cached_property
    def region_engine(self) -> Engine:
        """It scores a trace of one state on each region, which gives the margins."""
        return Engine(list(map(Region, self.regions)) or ["true"], self.signals, self.conditions)

    @cached_property
    def bounds(self) -> np.ndarray:
        """The lower and the upper corner of the box around each region, as ``(regions, 2, 2)``."""
        outlines = [shape.outline() for shape in self.regions.values()]
        corners = [[outline.min(axis=0), outline.max(axis=0)] for outline in outlines]
        return read_only(np.reshape(corners, (-1, 2, 2)))

    @cached_property
    def region_width(self) -> float:
        """The width of a smallish region, which is the size of typical margins."""
        return float(np.quantile(np.ptp(self.bounds, axis=1).min(axis=1), 0.25)) if self.regions else 1.0
