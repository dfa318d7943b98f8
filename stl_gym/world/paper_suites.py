"""The specifications of Hashimoto, Hashimoto and Takai (arXiv 2109.04636)."""

from collections.abc import Callable, Iterable
from itertools import product

_PAIRS = list(product(range(1, 5), repeat=2))  # of regions, or of quadrants

_REACH = "F[0,20] {}"
_DWELL = "F[0,15] G[0,5] {}"
_SEQUENCE = "F[0,10] {} & F[11,20] {}"
_GUARDED = "F[0,20] r4_4 & (!r4_4 U[0,20] r2_3)"


def _singles(template: str) -> list[str]:
    return [template.format(f"r{i}_{j}") for i, j in _PAIRS]


def _pairs(template: str, regions: Iterable[tuple[int, int]]) -> list[str]:
    return [template.format(f"r{i}_{j}", f"r{k}_{m}") for i, k in regions for j, m in _PAIRS]


def _either(template: str) -> list[str]:
    return _pairs(f"{template} | {template}", [(i, k) for i, k in _PAIRS if i > k])


def _paper369() -> dict[str, list[str]]:
    return {
        "a": _singles(_REACH),
        "b": _either(_REACH),
        "c": _pairs(_SEQUENCE, [(i, k) for i, k in _PAIRS if k not in (1, i)]),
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
