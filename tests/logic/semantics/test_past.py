"""Past operators, equality and the rarer functions: against the oracle, and in every back end."""

import math
import sys

import numpy as np
import pytest
import torch

from stl_gym import Box, Engine, StlGymError, Suite, World, parse
from stl_gym.embeddings.program.vectors import NoProgramError, program_vectors
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.equivalence import equivalent
from stl_gym.logic.analysis.explanation import Explanation
from stl_gym.logic.backends.tensor_engine import tensor_program
from tests import oracle
from tests.random_formulas import OPERATORS, PAST, SIGNALS, RandomFormulas, columns

WALL = {"wall": parse("x > 2 & x < 3 & y > -9 & y < 9")}


def cases(seed, count, rules="sampled", **settings):
    source = RandomFormulas(seed, (*OPERATORS, *PAST, *PAST), regions=(), extended=True, **settings)
    for _ in range(count):
        late = source.random.randint(0, 6)
        formula = source.random.choice([f.Always, f.Eventually])(
            source.formula(), (late, late + source.random.randint(0, 9))
        )
        length = oracle.samples_needed(formula) + source.random.randint(0, 3)
        yield formula, Engine([formula], SIGNALS, rules=rules), source.traces(2, length)


@pytest.mark.parametrize("whole", [False, True])
def test_values_and_verdicts_are_the_oracles(whole):
    for formula, engine, traces in cases(1, 250, whole=whole):
        assert parse(str(formula)) is formula
        scores, smooth, named = engine.judge(traces, 0), engine.robustness(traces, 0, 2.0), columns(traces[1])
        assert scores.robustness[1] == pytest.approx(oracle.robustness(formula, named), abs=1e-9), formula
        assert scores.satisfied[1] == oracle.verdict(formula, named), formula
        assert smooth[1] == pytest.approx(oracle.robustness(formula, named, 2.0), abs=1e-9), formula


@pytest.mark.parametrize("beta", [None, 2.0])
def test_both_back_ends_give_the_same_gradients(beta):
    for formula, engine, traces in cases(2, 60):
        scores, gradient = engine.gradient(traces, 0, beta)
        tensor = torch.tensor(traces, requires_grad=True)
        unrolled = tensor_program(engine, traces.shape[1], None, tensor)(tensor[None], beta)[0][0]
        assert unrolled.detach().numpy() == pytest.approx(scores, abs=1e-9), formula
        if np.isfinite(scores).all():
            assert torch.autograd.grad(unrolled.sum(), tensor)[0].numpy() == pytest.approx(gradient, abs=1e-8), formula


@pytest.mark.parametrize("rules", ["sampled", "strict"])
def test_explanations_carry_the_robustness_down_to_an_atom(rules):
    for formula, engine, traces in cases(3, 120, rules):
        explanation, score = Explanation(engine, traces[0]), engine.robustness(traces[0], 0)
        assert [abs(reason.robustness) for reason in explanation.reasons] == pytest.approx(
            [abs(score)] * len(explanation.reasons)
        ), formula
        assert (
            math.isinf(score)
            or explanation.between is not None
            or not isinstance(explanation.reasons[-1].subformula, f.Unary | f.Binary)
        )
        assert explanation.timelines()
        assert score <= Engine([formula], SIGNALS).robustness(traces[0], 0) + 1e-9, formula
        assert explanation.duty is None or score <= 0


def test_examples():
    assert Engine("G (a > 0 -> once[0,1] b > 0)", "ab").robustness([[-1, 2], [1, -1]], 0) == 2
    assert Explanation(Engine("G x - prev(x) >= 0", "x"), np.array([[1.0], [2], [1]])).reasons[-1][1:] == (2, -1, False)
    edges = Engine(["prev x > 5", "once[1,inf] x > 0", "rise(x > 0)", "fall(x > 5)"], "x")
    assert edges.robustness([[2]]).tolist() == [math.inf, -math.inf, 2, 3]


@pytest.mark.parametrize(
    ("text", "jump_counts"),
    [
        ("F[2,2] historically !wall", True),
        ("F[2,2] !once[1,2] wall", True),
        ("F[2,2] historically[0,1] !wall", False),
        ("F[2,2] (!wall since x < 1)", True),
        ("F[2,2] (!wall since x > 3)", False),
        ("F[2,2] !(x > -5 since wall)", True),
        ("G prev !wall", True),
    ],
)
def test_the_path_counts_in_the_past(text, jump_counts):
    jump = [[0, 0], [4, 0], [5, 0]]
    assert Engine(text, "xy", WALL).judge(jump, 0)
    assert bool(Engine(text, "xy", WALL, "strict").judge(jump, 0)) != jump_counts


def test_a_duty_under_a_past_operator_can_be_open():
    engine = Engine("G (a > 0 -> historically[0,1] F[0,3] b > 0)", "ab")
    assert Explanation(engine, np.array([[-1.0, -1], [1, -1]])).duty.is_open
    assert not Explanation(engine, np.array([[-1.0, -1], [1, -1], [-1, -1], [-1, -1]])).duty.is_open


def test_what_cannot_look_back_says_so():
    world = World("single_integrator", 5, {"vx": (-1, 1), "vy": (-1, 1)}, regions={"a": Box(0, 1, 0, 1)})
    with pytest.raises(NoProgramError, match="the past"):
        program_vectors(Suite(["F once a"], world))
    with pytest.raises(StlGymError, match="look back"):
        equivalent("F once a", "F a")


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="RTAMT's parser needs typing.io, which Python 3.13 removed")
def test_rtamt_agrees():
    from benchmarks.trust.past import disagreements

    assert list(disagreements(150, seed=1)) == []
