import copy
import itertools
import math
import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from random_formulas import BOXES, SIGNALS, RandomFormulas, columns

import stl_gym
from stl_gym import Box, Engine, Monitor, StlGymError, parse
from stl_gym.logic.monitor import buffered
from stl_gym.logic.monitor.online import SignalMonitor

REGIONS = {name: Box(*sides).inside() for name, sides in BOXES.items()}
VERDICTS = {True: "satisfied", False: "violated"}


def verdicts(formula, horizon=None, **signals):
    """A letter for the verdict after each state."""
    monitor = Monitor(formula, list(signals), horizon=horizon)
    return "".join(monitor.step(state).verdict[0] for state in zip(*signals.values(), strict=True))


@pytest.mark.parametrize("known_horizon", [True, False])
@pytest.mark.parametrize("whole", [True, False])
def test_the_bounds_hold_the_final_value_and_meet_it(known_horizon, whole, monkeypatch):
    monkeypatch.setattr(buffered, "_STEPS_SUMMED_AT_ONCE", 3)  # so that short traces are summed up too
    source = RandomFormulas(known_horizon + 2 * whole, whole=whole, widest=2, unbounded=0.5)
    for _ in range(60):
        formula = source.formula()
        trace = source.traces(oracle.samples_needed(formula) + source.random.randrange(16))
        monitor = SignalMonitor(formula, SIGNALS, REGIONS, len(trace) - 1 if known_horizon else None)
        statuses = [monitor.status, *map(monitor.step, trace)] + ([] if known_horizon else [monitor.finish()])
        final = pytest.approx(oracle.robustness(formula, columns(trace), boxes=BOXES))
        verdict = VERDICTS[oracle.verdict(formula, columns(trace), BOXES)]
        assert statuses[-1] == (final, final, verdict), formula
        for earlier, later in itertools.pairwise(statuses):
            assert earlier.lower <= later.lower <= later.upper <= earlier.upper, formula
            assert earlier.verdict in ("undecided", later.verdict), formula


@pytest.mark.parametrize(
    "text",
    [
        "G p > 0",
        "F p > 0",
        "F G[0,1] p > 0",
        "F[1,2] G[0,1] p > 0",
        "G (p > 0 -> X q > 0)",
        "G (p > 0 -> F q > 0)",
        "F (p > 0 & F[1,2] q > 0)",
        "F p > 0 <-> G q > 0",
        "!(p > 0 U q > 0)",
        "!(p > 0 Ux[1,2] q > 0)",
        "p > 0 W q > 0",
        "p > 0 R X q > 0",
    ],
)
@pytest.mark.parametrize("horizon", [3, None])
def test_a_verdict_comes_exactly_when_every_continuation_agrees(text, horizon):
    engine, states = Engine([text], ["p", "q"]), list(itertools.product([-1, 1], repeat=2))
    outcomes = {}
    for length in [4] if horizon else range(engine.samples_needed[0], 7):
        traces = list(itertools.product(states, repeat=length))
        for trace, satisfied in zip(traces, engine.judge(traces, 0).satisfied.tolist(), strict=True):
            for seen in range(1, min(length, 3) + 1):
                outcomes.setdefault(trace[:seen], set()).add(VERDICTS[satisfied])
    monitor = Monitor(text, ["p", "q"], horizon=horizon)
    for prefix, possible in outcomes.items():
        monitor.reset()
        assert [monitor.step(state) for state in prefix][-1].verdict == (
            possible.pop() if len(possible) == 1 else "undecided"
        ), prefix


def test_comparisons_decide_at_zero():
    assert verdicts("G p >= 1", 1, p=[1, 1]) == "us"
    assert verdicts("G p > 1", 1, p=[1, 1]) == "vv"
    assert Monitor("F p >= 1").step(1) == (0, math.inf, "satisfied")


def test_a_window_far_ahead_is_waited_for():
    assert verdicts("F[200,201] p > 0", p=[1] * 200 + [-1, -1]) == "u" * 201 + "v"
    assert verdicts("p > 0 U[200,300] p > 1", p=[2] * 201) == "u" * 200 + "s"


@pytest.mark.parametrize(
    ("text", "constant"),
    [
        ("G[0,100000] F[0,7] p > 0 | F[300,310] q > 1", True),
        ("G (p > 1 -> F q > 2)", True),
        ("G (p > 1 -> (q > -2 U[0,3] G p > -3))", True),
        ("F G p > -1 <-> !(q > -3 U (p > 2 W q > 2))", True),
        ("G (p > 2 -> F[0,90] (q > 0 & G q > -3 & F p > 0))", False),
    ],
)
def test_a_long_trace_is_judged_exactly_from_a_buffer_that_does_not_grow(text, constant):
    engine, monitor = Engine([text.replace("100000", "600")], ["p", "q"]), Monitor(text, ["p", "q"])
    trace, size = np.random.default_rng(0).standard_normal((608, 2)), len(pickle.dumps(monitor))
    status = [monitor.step(state) for state in trace][-1]
    assert (len(pickle.dumps(monitor)) < 1.2 * size) == constant
    assert (status if "100000" in text else monitor.finish()).upper == engine.robustness(trace, 0)


def test_large_formulas_are_ordinary_input():
    assert verdicts(" & ".join(f"p > {bound}" for bound in range(1000)), p=[1000]) == "s"
    tangle = "p > 0"
    for level in range(30):
        tangle = f"F p > {level / 10} <-> ({tangle})"
    trace = np.random.default_rng(0).standard_normal((70, 1))
    monitor = Monitor(f"G ({tangle})", horizon=69)
    assert [monitor.step(state) for state in trace][-1].lower == Engine([monitor.formula], ["p"]).robustness(trace, 0)
    assert verdicts("!F " * 48 + "p > 0", 1, p=[1, 1])[-1] == "s"


def test_each_subformula_has_a_live_state():
    monitor = Monitor("F[0,10] r2 & G !r3", horizon=20)
    for state in ([0, 0, 0], [4, 4, 0], {"x": 6, "y": 4}):
        monitor.step(state)
    assert [(str(part.subformula), part.depth, part.step, *part.status) for part in monitor.parts()] == [
        ("F[0,10] r2 & G !r3", 0, 0, -math.inf, 1, "undecided"),
        ("F[0,10] r2", 1, 0, 1, math.inf, "satisfied"),
        ("r2", 2, 2, -1, -1, "violated"),
        ("G !r3", 1, 0, -math.inf, 1, "undecided"),
        ("!r3", 2, 2, 1, 1, "satisfied"),
        ("r3", 3, 2, -1, -1, "violated"),
    ]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda monitor: pickle.loads(pickle.dumps(monitor))])
def test_a_copy_goes_its_own_way_and_reset_forgets(clone):
    monitor = Monitor("G p > 0")
    monitor.step(3)
    twin = clone(monitor)
    assert (twin.step(-1).upper, monitor.step(5).upper) == (-1, 3)
    assert twin.reset() == (-math.inf, math.inf, "undecided") and twin.step(7).upper == 7


def test_an_undefined_atom_is_an_error_only_where_it_is_read():
    monitor = Monitor("X sqrt(p) > 1")
    monitor.step(-1)
    with pytest.raises(StlGymError, match=r"sqrt\(p\) > 1 has no finite value at step 1"):
        monitor.step(-1)
    assert monitor.step(9) == monitor.step(math.nan) == (2, 2, "satisfied")


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: Monitor("F[0,5] p > 0", horizon=4), "6 samples needed, 5 given"),
        (lambda: Monitor("F[0,5] p > 0").finish(), "6 samples needed, 0 given"),
        (lambda: Monitor("G p > 0", horizon=5).finish(), "count on the horizon"),
        (lambda: verdicts("G p > 0", 1, p=[1, 1, 1]), "has ended at step 1"),
        (lambda: Monitor("p > q").step([1, 2]), "give their order"),
        (lambda: Monitor("speed > 0").step({"sped": 1}), "lacks the signal 'speed'. Did you mean 'sped'"),
        (lambda: Monitor("F r1").step([1, 2]), "each of x, y, theta"),
        (lambda: Monitor("F r1", ["x"]), "needs the signal 'y'"),
        (lambda: Monitor("F r9"), "Unknown region"),
        (lambda: Monitor("G F[0,1000000000000] p > 0"), "past the limit"),
        (lambda: Monitor(parse("p > 0"), horizon=1.5), "whole number"),
    ],
)
def test_misuse_is_refused(misuse, message):
    with pytest.raises(stl_gym.StlGymError, match=message):
        misuse()


def test_an_operand_that_is_never_read_does_no_harm():
    text = "X ((-z - y == 0 | x <= abs(clip(y, -1, y))) since[0,0] ((1 != x) W[0,3] (x > -2)))"
    trace = np.random.default_rng(0).standard_normal((6, 3))
    expected = Engine([text], SIGNALS, rules="strict").robustness(trace, 0)
    assert Monitor(text, SIGNALS, horizon=5, rules="strict").feed(trace).lower == expected


def test_extreme_shapes_are_followed_or_refused():
    monitor = Monitor("F G " * 49 + "speed > 0", "speed")
    for _ in range(150):
        monitor.step({"speed": np.ones(1)})
    assert monitor.finish() == (1, 1, "satisfied")
    with pytest.raises(StlGymError, match="a monitor's limit is 100,000"):
        Monitor("G (p > 0 -> F[0,5000000] (q > 0 & F p > 0))")


def test_several_formulas_each_report_new_violations_without_a_reset():
    formulas = {
        "cap": "G p < 5",
        "reply": "G (p > 0 -> F[0,2] q > 0)",
        "chain": "G (p > 0 -> F[0,1] (q > 0 & F[0,1] q > 0))",  # on the general path
        "goal": "F[0,1] q > 0",
        "any": "F q > 0",
    }
    monitor, found = Monitor(formulas, ["p", "q"]), []
    for state in zip([6, 0, 0, 7, 0, 0, 1], [-1, -1, -1, -1, -1, 1, -1], strict=True):
        status = monitor.step(state)
        found.append(sorted((each.name, each.at) for each in monitor.violations))
    assert found == [[("cap", 0)], [("chain", 0), ("goal", 1)], [("reply", 0)], [("cap", 3)], [("chain", 3)], [], []]
    assert status == (-math.inf, -2, "violated") and monitor.statuses["any"] == (1, math.inf, "satisfied")
    assert [str(part.subformula) for part in monitor.parts("cap")] == ["G (p < 5)", "p < 5"]
    monitor.finish()
    assert sorted(monitor.violations) == [("chain", 6, 6, -1), ("reply", 6, 6, -1)]
    assert list(Monitor(["G p > 0", parse("F p > 1")]).statuses) == ["G p > 0", "F (p > 1)"]


def test_a_block_comes_in_the_forms_that_check_takes():
    states = np.array([[0, 0, 0], [4, 4, 0], [8, 4, 0.0]])
    columns = {"x": states[:, 0], "y": states[:, 1].tolist(), "note": "anything"}
    expected = stl_gym.check("G !r3", states).robustness
    for samples in (states, states.tolist(), np.asfortranarray(states), columns, pd.DataFrame(columns)):
        assert Monitor("G !r3", horizon=2).feed(samples) == (expected, expected, "violated")


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([-5] * 600 + [math.nan], "no finite value at step 601"),
        ([-5] * 1000, "999 samples fit, not 1000"),
        ({"q": [1]}, "lack the signal 'p'"),
        ([[1, 2]], r"shape \(samples, 1\)"),
    ],
)
def test_a_bad_block_is_not_taken_at_all(samples, message):
    monitor = Monitor("G F[0,1] p - prev(p) > -9", horizon=999)
    monitor.step(3)
    with pytest.raises(StlGymError, match=message):
        monitor.feed(samples)
    assert (monitor.feed([]).upper, monitor.feed([2, 0]).upper, monitor.samples) == (math.inf, 8, 3)


def test_boolean_and_text_signals_equality_and_the_past():
    text = 'G (mode == "AUTO" & gear == 3 -> once[0,1] brake)'
    columns = {"mode": ["IDLE", "AUTO", "AUTO"], "gear": [3, 3, 3], "brake": [True, False, False]}
    rows = list(zip(*columns.values(), strict=True))
    by_name, in_order = Monitor(text), Monitor(text, list(columns))
    assert [by_name.step(dict(zip(columns, row, strict=True))).upper for row in rows] == [math.inf] * 2 + [-math.inf]
    assert [in_order.step(row).verdict[0] for row in rows] == list("uuv")
    for samples in (columns, pd.DataFrame(columns), rows):
        in_order.reset(), in_order.feed(samples)
        assert in_order.violations == [(text, 2, 2, -math.inf)]
    with pytest.raises(StlGymError, match="'mode' must be text"):
        by_name.step({"mode": 1, "gear": 3, "brake": True})
    with pytest.raises(StlGymError, match="must be 0 or 1"):
        by_name.step({"mode": "IDLE", "gear": 3, "brake": 0.5})
