"""The circuit, against the general path and the engine."""

import itertools
import random

import numpy as np
import pytest
from random_formulas import BOXES, OPERATORS, PAST, SIGNALS, RandomFormulas

from stl_gym import Box, Engine, Monitor
from stl_gym.logic.monitor.online import SignalMonitor

REGIONS = {name: Box(*sides).inside() for name, sides in BOXES.items()}
DUTIES = [
    "F{} y > 0",
    "G{} y > 0",
    "y > -1 U{} z > 0",
    "y > -1 Ux{} z > 0",
    "!(y > -1 Ux{} z > 0)",
    "(G{} y > -1) Ux{} z > 0",
    "F{} y > 0 & G{} z > -1",
    "G{} (y > 0 -> F{} z > 0)",
    "F{} G{} y > -1",
    "F{} (z > 0 & G[0,2] y > -1)",
    "F[1,2] y > 0 | F[0,4] z > 1 | X x > 1",
    "F[3,5] y > 0 | F[1,1] z > 0",
]


def follow(monitor, trace):
    return [*map(monitor.step, trace), monitor.finish()]


@pytest.mark.parametrize("duty", DUTIES)
def test_a_duty_needs_no_buffer_and_has_the_bounds_that_one_gives(duty, cases=25):
    source = random.Random(duty)
    for case in range(cases):
        firsts = [source.choice([0, 0, 1, 3]) for _ in range(2)]
        windows = [f"[{first},{first + source.randrange(5)}]" for first in firsts]
        windows[case % 2] = "" if source.random() < 0.2 else windows[case % 2]
        text = source.choice(["G ({})", "G[1,4] ({})", "F !({})"]).format(f"x > 0 -> ({duty.format(*windows)})")
        rules = source.choice(["sampled", "classic"])
        engine = Engine([text], SIGNALS, rules=rules)
        trace = np.random.default_rng(case).normal(size=(engine.samples_needed[0] + source.randrange(20), 3))
        horizon = source.choice([None, len(trace) - 1])
        quick, general = (Monitor(x, SIGNALS, horizon=horizon, rules=rules) for x in (text, f"({text}) & true"))
        assert general._followers and not (quick._followers and "" not in windows), text
        assert follow(quick, trace) == follow(general, trace), (text, horizon, rules, case)
        assert quick.status.lower == engine.robustness(trace, 0)


@pytest.mark.parametrize("rules", ["sampled", "classic", "strict"])
def test_the_whole_logic_ends_in_the_engines_verdict_by_steps_and_by_blocks(rules, cases=80):
    for seed in range(cases):
        source = RandomFormulas(seed, (*OPERATORS, *PAST), widest=3, whole=seed % 2, truths=0.02, extended=True)
        engine = Engine([formula := source.formula(2 + seed % 3 // 2)], SIGNALS, REGIONS, rules)
        trace = source.traces(engine.samples_needed[0] + source.random.choice([0, 3, 9, 9, 9, 9, 9, 270]))
        monitor = SignalMonitor(formula, SIGNALS, REGIONS, len(trace) - 1 if seed % 5 < 2 else None, rules)
        statuses, found = [monitor.status], []
        for state in [*trace, None]:
            statuses.append(monitor.finish() if state is None else monitor.step(state))
            found += monitor.violations
        robustness, satisfied = engine.judge(trace, 0)
        assert statuses[-1] == (robustness, robustness, "satisfied" if satisfied else "violated"), formula
        assert all(a.lower <= b.lower <= b.upper <= a.upper for a, b in itertools.pairwise(statuses)), formula
        assert bool(found) != satisfied and all(each.robustness >= robustness for each in found), formula
        assert monitor.parts()[0].status == statuses[-1]

        monitor.reset()
        assert monitor.feed(trace[:2]) == statuses[len(trace[:2])]
        fed = monitor.violations
        assert monitor.feed(trace[2:]) == statuses[-2] if len(trace) > 2 else True
        fed += monitor.violations if len(trace) > 2 else []
        assert monitor.finish() == statuses[-1]
        assert {each.at for each in fed + monitor.violations} == {each.at for each in found}, formula


@pytest.mark.parametrize("width", [20, 255, 256, 1000, 200_000])
def test_a_block_reports_each_step_at_which_the_body_fails(width):
    p, q = np.random.default_rng(width).normal(size=(2, 3000 + width))
    q[q > 3] = 0 if width > 1000 else 4
    monitor, best = (
        Monitor(f"G (p > 1 -> F[0,{width}] q > 3)"),
        np.array([q[t : t + width + 1].max() for t in range(3000)]),
    )
    body = np.maximum(1 - p[:3000], best - 3)
    assert monitor.feed({"p": p, "q": q}).upper == body.min()
    assert [each[1:] for each in monitor.violations] == [(t, t + width, body[t]) for t in np.flatnonzero(body < 0)]
