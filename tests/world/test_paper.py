"""The world and the suites of the paper."""

from collections import Counter
from itertools import product

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from random_formulas import columns

from stl_gym import Suite, World, parse
from stl_gym.logic.analysis.structure import canonical

CELLS = list(product(range(1, 5), repeat=2))
PAIRS = [(i, k, f"r{i}_{j}", f"r{k}_{m}") for (i, j), (k, m) in product(CELLS, CELLS)]
FAMILIES = {
    "a": [f"F[0,20] r{i}_{j}" for i, j in CELLS],
    "b": [f"F[0,20] {p} | F[0,20] {q}" for i, k, p, q in PAIRS if i > k],
    "c": [f"F[0,10] {p} & F[11,20] {q}" for i, k, p, q in PAIRS if k != 1 and k != i],
    "d": [f"F[0,15] G[0,5] r{i}_{j}" for i, j in CELLS],
    "e": [f"F[0,15] G[0,5] {p} | F[0,15] G[0,5] {q}" for i, k, p, q in PAIRS if i > k],
    "f": ["F[0,20] r4_4 & (!r4_4 U[0,20] r2_3)"],
}
BOXES = {"r1": (3, 5, 7, 9), "r2": (3, 5, 3, 5), "r3": (7, 9, 3, 5), "r4": (7, 9, 7, 9)}
for _name, (_left, _right, _bottom, _top) in list(BOXES.items()):
    BOXES[f"{_name}_1"] = (_left, _left + 1, _top - 1, _top)
    BOXES[f"{_name}_2"] = (_left, _left + 1, _bottom, _bottom + 1)
    BOXES[f"{_name}_3"] = (_right - 1, _right, _bottom, _bottom + 1)
    BOXES[f"{_name}_4"] = (_right - 1, _right, _top - 1, _top)


def labelled(families):
    return Counter((family, parse(text)) for family, texts in families.items() for text in texts)


def test_the_world():
    world = World.load("paper")
    assert world.horizon == 20
    assert world.controls == {"v": (0, 1.5), "omega": (-1, 1)}
    assert world.start == {"x": (0, 0.7), "y": (0, 0.7), "theta": (0, 0)}
    assert {name: tuple(shape.numbers) for name, shape in world.regions.items()} == BOXES


def test_the_vehicle_moves_from_its_old_heading():
    states = World.load("paper").simulate([0, 0, 0], [[1, 1], [0, -0.5], [-1, 0]])
    turned = [0.75 * np.sin(1), 1.5 + 0.75 * np.cos(1), 0.5]
    assert_allclose(states, [[0, 0, 0], [0, 1.5, 1], turned, turned], atol=1e-15)


def test_paper369():
    suite = Suite.load("paper369")
    assert Counter(zip(suite.families, suite, strict=True)) == labelled(FAMILIES)
    assert Counter(suite.families) == {"a": 16, "b": 96, "c": 144, "d": 16, "e": 96, "f": 1}
    assert len(set(map(canonical, suite))) == 369


def test_paper194():
    suite, everything = Suite.load("paper194"), Suite.load("paper369")
    chosen = {(1, 3), (2, 1), (2, 3), (2, 4), (4, 3)}
    families = {
        **{family: FAMILIES[family] for family in "abf"},
        "c": [f"F[0,10] {p} & F[11,20] {q}" for i, k, p, q in PAIRS if (i, k) in chosen],
        "e": ["F[0,15] G[0,5] r1_1 | F[0,15] G[0,5] r3_2"],
    }
    assert len(suite) == 194
    assert Counter(zip(suite.families, suite, strict=True)) == labelled(families)
    absent = {text for text in suite.texts if everything.find(text) is None}
    assert absent == {f"F[0,10] {p} & F[11,20] {q}" for i, k, p, q in PAIRS if (i, k) == (2, 1)}


@pytest.mark.parametrize("beta", [None, 10.0])
def test_the_suite_against_the_oracle(beta):
    suite, trace = Suite.load("paper369"), np.random.default_rng(0).uniform(2, 10, (21, 3))
    expected = [oracle.robustness(formula, columns(trace), beta, BOXES) for formula in suite]
    assert_allclose(suite.robustness(trace, beta=beta), expected, atol=1e-12)


def test_the_centre_and_the_edge_of_a_region():
    scores = Suite(["r1_1", "!r1_1"]).judge([[[3.5, 8.5, 0]], [[3, 8.5, 0]]])
    assert scores.robustness.tolist() == [[0.5, -0.5], [0, 0]]
    assert scores.satisfied.tolist() == [[True, False], [False, True]]
