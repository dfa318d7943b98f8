"""The compiled engine against the naive oracle."""

import numpy as np
import oracle
import pytest
from numba import config
from numpy.testing import assert_allclose, assert_array_equal
from random_formulas import BOXES, SIGNALS, RandomFormulas, columns

from stl_gym import parse
from stl_gym.compiled import threads
from stl_gym.logic.analysis.structure import samples_needed
from stl_gym.logic.backends import instructions
from stl_gym.logic.backends.tape import compile_formulas
from stl_gym.logic.engine import Engine
from stl_gym.logic.formula import Always
from stl_gym.world.shapes import Box

REGIONS = {name: Box(*sides).inside() for name, sides in BOXES.items()}


def assert_agrees(formulas, traces, beta=2.0):
    """Exact, smooth and verdicts, on every formula at once and on each trace's own."""
    engine = Engine(formulas, SIGNALS, REGIONS)

    def table(judge):
        return np.array([[judge(formula, columns(trace)) for formula in engine.formulas] for trace in traces])

    exact = table(lambda formula, trace: oracle.robustness(formula, trace, None, BOXES))
    smooth = table(lambda formula, trace: oracle.robustness(formula, trace, beta, BOXES))
    verdicts = table(lambda formula, trace: oracle.verdict(formula, trace, BOXES))
    repeated = np.repeat(traces[:, None], len(formulas), axis=1)
    for states, index in ((traces, None), (repeated, np.arange(len(formulas)))):
        assert_allclose(engine.robustness(states, index), exact, atol=1e-10)
        assert_allclose(engine.robustness(states, index, beta), smooth, atol=1e-10)
        assert_array_equal(engine.judge(states, index).satisfied, verdicts)
    return exact, verdicts


@pytest.mark.parametrize("seed", range(8))
def test_random_formulas(seed):
    source = RandomFormulas(seed)
    formulas = [source.formula() for _ in range(12)]
    assert_agrees(formulas, source.traces(2, max(map(oracle.samples_needed, formulas))))


@pytest.mark.parametrize("seed", range(4))
def test_ties_at_zero_are_decided_as_written(seed):
    source = RandomFormulas(seed, whole=True, widest=2)
    formulas = [source.formula(2) for _ in range(25)]
    exact, verdicts = assert_agrees(formulas, source.traces(4, 9))
    assert set(verdicts[exact == 0]) == {False, True}


def test_the_classic_rules_cut_no_window():
    source = RandomFormulas(3, unbounded=0.5)
    formulas = [Always(source.formula(2)) for _ in range(100)]
    engine = Engine(formulas, SIGNALS, REGIONS, "classic")
    trace = source.traces(int(engine.samples_needed.max()))
    expected = [oracle.robustness(each, columns(trace), None, BOXES, duties=False) for each in engine.formulas]
    assert_allclose(engine.robustness(trace), expected, atol=1e-10)
    assert (Engine(engine.formulas, SIGNALS, REGIONS).robustness(trace) != engine.robustness(trace)).any()


def test_traces_of_exactly_the_needed_length():
    source = RandomFormulas(0, unbounded=0.5, truths=0.15)
    for _ in range(120):
        formula = source.formula()
        assert samples_needed(formula) == oracle.samples_needed(formula)
        assert_agrees([formula], source.traces(1, samples_needed(formula)))


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("F[0,30] G[2,14] x > 0", 45),
        ("G[3,40] (F[0,8] x > 0 | G[1,20] a)", 61),
        ("G F[0,17] x > 1", 60),
        ("F G[5,25] x > -2", 70),
        ("F[0,300] x > 0", 301),
        ("G[0,3] F[2,290] x > 0", 294),
        ("G[0,9] F[0,256] x > 0", 266),
        ("G x > -4", 400),
        ("G[0,5] F x > 0", 30),
        ("x > -4 U[3,270] y > 3", 271),
        ("G[0,20] (x > -3 U[10,24] y > 1)", 45),
    ],
)
def test_wide_windows(text, length):
    graph, roots = Engine([text], SIGNALS, REGIONS).lower(length)
    assert instructions.SUFFIX in compile_formulas(graph, [roots], smooth=False).code["op"]
    assert_agrees([text], RandomFormulas(0).traces(2, length))


@pytest.mark.parametrize("outer", ["U", "Ux", "U[1,3]", "Ux[0,2]", "Ux[0,0]", "W", "R", "M"])
def test_nested_untils(outer):
    inner = [f"(x > 0 {until} X y >= 0)" for until in ("U", "Ux[2,3]", "U[0,0]", "W", "R", "M")]
    texts = [text for part in inner for text in (f"{part} {outer} z > 0", f"G !(z > 0 {outer} {part})")]
    assert_agrees(texts, RandomFormulas(1, whole=True).traces(3, 9))


def test_true_and_false():
    texts = ["true", "false", "true & x > 0", "false | x > 0", "true U x > 0", "G X false", "F G X true"]
    exact, _ = assert_agrees(texts, np.full((1, 3, 3), 2.0))
    assert exact.tolist() == [[np.inf, -np.inf, 2, 2, 2, -np.inf, np.inf]]


@pytest.mark.parametrize("beta", [None, 3.0])
def test_laws_hold_where_windows_pass_the_end(beta):
    source = RandomFormulas(2, widest=2, truths=0)
    for _ in range(20):
        p, q = source.formula(2), source.formula(2)
        pairs = [
            (f"G (({p}) & ({q}))", f"G ({p}) & G ({q})"),
            (f"!G ({p})", f"F !({p})"),
            (f"({p}) U ({q})", f"({p}) Ux (({p}) & ({q}))"),
        ]
        engine = Engine([text for pair in pairs for text in pair], SIGNALS, REGIONS)
        scores = engine.robustness(source.traces(3, 12), beta=beta)
        assert_allclose(scores[:, ::2], scores[:, 1::2], atol=1e-10)


@pytest.mark.parametrize("size", [1, 3, 5, 63, 64, 65, 131, 400])
@pytest.mark.parametrize("parts", [1, 3])
def test_batches_across_lanes_and_threads(size, parts, monkeypatch):
    monkeypatch.setattr(config, "NUMBA_NUM_THREADS", parts)
    monkeypatch.setattr(threads, "_LEAST_NANOSECONDS_A_PART", 1)
    texts = ["G[0,9] F[0,18] x > y", "G (x > -1 U[0,2] a)", "F[1,2] b"]
    engine, traces = Engine(texts, SIGNALS, REGIONS), RandomFormulas(size).traces(size, 28)
    index = np.random.default_rng(size).choice(3, size, p=[0.7, 0.2, 0.1])
    last = oracle.robustness(parse(texts[index[-1]]), columns(traces[-1]), None, BOXES)
    assert engine.robustness(traces, index)[-1] == pytest.approx(last)
    for beta in (None, 2.0):
        scores, gradient = engine.gradient(traces, index, beta)
        assert_allclose(engine.robustness(traces, beta=beta)[np.arange(size), index], scores, atol=1e-12)
        alone = [engine.gradient(trace, own, beta) for trace, own in zip(traces, index, strict=True)]
        assert_allclose(scores, [score for score, _ in alone], atol=1e-12)
        assert_allclose(gradient, [slope for _, slope in alone], atol=1e-12)
