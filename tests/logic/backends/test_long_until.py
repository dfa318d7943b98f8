"""A long smooth until has a kernel of its own, which must agree with the until written out."""

import numpy as np
import pytest

from stl_gym import Engine
from stl_gym.logic.backends import instructions, tape

FORMULAS = [
    "G (p > 0.5 -> (p > -1 U[0,30] q > 0.5))",
    "G (p > -2 Ux[4,9] q > 1)",
    "F (p > -3 U q > 2)",
    "G (p > 1 R[2,20] q > -1)",
    "G (p > -3 W q > 2)",
    "G (p > -3 since q > -2)",
    "F (p != 0 since[3,12] q > 1)",
    "G[0,9] (true Ux[0,20] q > 0)",
]


@pytest.mark.parametrize("beta", [0.1, 3.0, 500.0])
def test_the_kernel_is_the_until_written_out(monkeypatch, beta):
    traces, results = np.random.default_rng(0).normal(size=(3, 60, 2)), []
    for most in (0, 10**9):
        monkeypatch.setattr(tape, "_MOST_EXPANDED", most)
        results.append(Engine(FORMULAS, "pq").gradient(traces, beta=beta))
    for found, expected in zip(*results, strict=True):
        assert found == pytest.approx(expected, abs=1e-11)


def test_memory_does_not_grow_with_the_width():
    graph, roots = Engine("G (p > 0.5 -> (p > 0.1 U[0,1000] q > 0.5))", "pq").lower(20_000)
    assert tape.compile_formulas(graph, [roots], smooth=True).most_rows < 50 * 20_000


@pytest.mark.parametrize(
    "text", ["G (p > -5 Ux q > 1)", "F (p > -4 U q > 3)", "G (p > -5 since q > 2)", "G (p != 9 Ux q == 0)"]
)
def test_the_integral_is_the_sum(monkeypatch, text):
    traces = np.random.default_rng(1).normal(size=(2, 2500, 2))
    traces[0, 100, 1] = 0
    integrated = Engine(text, "pq").gradient(traces, beta=3.0)
    monkeypatch.setattr(instructions, "OPEN_UNTIL", instructions.SMOOTH_UNTIL)  # the kernels are compiled by now
    for found, expected in zip(integrated, Engine(text, "pq").gradient(traces, beta=3.0), strict=True):
        assert found == pytest.approx(expected, abs=1e-12)
