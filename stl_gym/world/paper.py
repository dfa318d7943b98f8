"""The world and the specifications of Hashimoto, Hashimoto and Takai (arXiv 2109.04636)."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from itertools import product

from stl_gym.world.dynamics import VEHICLES
from stl_gym.world.regions import Box, Shape
from stl_gym.world.world import World

_CORNERS = {1: (3.0, 7.0), 2: (3.0, 3.0), 3: (7.0, 3.0), 4: (7.0, 7.0)}  # the bottom left of each region
_QUADRANTS = {1: (0, 1), 2: (0, 0), 3: (1, 0), 4: (1, 1)}
_REGION_PAIRS = list(product(_CORNERS, repeat=2))

_REACH = "F[0,20] {}"
_DWELL = "F[0,15] G[0,5] {}"
_SEQUENCE = "F[0,10] {} & F[11,20] {}"
_GUARDED = "F[0,20] r4_4 & (!r4_4 U[0,20] r2_3)"


@cache
def paper_world() -> World:
    regions: dict[str, Shape] = {f"r{i}": Box(x, x + 2, y, y + 2) for i, (x, y) in _CORNERS.items()}
    for (i, (x, y)), (j, (right, up)) in product(_CORNERS.items(), _QUADRANTS.items()):
        regions[f"r{i}_{j}"] = Box(x + right, x + right + 1, y + up, y + up + 1)
    controls, start = {"v": (0.0, 1.5), "omega": (-1.0, 1.0)}, {"x": (0.0, 0.7), "y": (0.0, 0.7)}
    return World(VEHICLES["unicycle"], 20, controls, start, regions, name="paper")


@cache
def hard_world() -> World:
    """The paper's map, with starts anywhere and process noise."""
    anywhere = {"x": (0.0, 10.0), "y": (0.0, 10.0), "theta": (-math.pi, math.pi)}
    return replace(paper_world(), start=anywhere, noise={"x": 0.1, "y": 0.1, "theta": 0.1}, name="hard")


WORLDS = {"paper": paper_world, "hard": hard_world}


def _singles(template: str) -> list[str]:
    return [template.format(f"r{i}_{j}") for i, j in product(_CORNERS, _QUADRANTS)]


def _pairs(template: str, regions: Iterable[tuple[int, int]]) -> list[str]:
    return [template.format(f"r{i}_{j}", f"r{k}_{m}") for i, k in regions for j, m in product(_QUADRANTS, repeat=2)]


def _either(template: str) -> list[str]:
    return _pairs(f"{template} | {template}", [(i, k) for i, k in _REGION_PAIRS if i > k])


def _paper369() -> dict[str, list[str]]:
    return {
        "a": _singles(_REACH),
        "b": _either(_REACH),
        "c": _pairs(_SEQUENCE, [(i, k) for i, k in _REGION_PAIRS if k not in (1, i)]),
        "d": _singles(_DWELL),
        "e": _either(_DWELL),
        "f": [_GUARDED],
    }


def _paper194() -> dict[str, list[str]]:
    return {
        "a": _singles(_REACH),
        "b": _either(_REACH),
        "c": _pairs(_SEQUENCE, [(1, 3), (2, 1), (2, 3), (2, 4), (4, 3)]),
        "e": [f"{_DWELL} | {_DWELL}".format("r1_1", "r3_2")],
        "f": [_GUARDED],
    }


# Each gives its formulas by the families of the paper's Table I.
SUITES: dict[str, Callable[[], dict[str, list[str]]]] = {"paper369": _paper369, "paper194": _paper194}
