"""Random formulas on random traces, judged here and by others: python -m benchmarks.trust.differential

The tests' naive evaluator gets the whole logic, and also checks the verdict, the explanation and the monitor.
RTAMT and stlcg++ get the operators that they have, and no window that passes the end of the trace: each tool has
its own rule for those. RTAMT also gets responses, whose windows it cuts at the end as we do. The judge of paths
gets random maps, and samples each step finely. `stamped` has the judges of uneven and of short traces.
"""

import argparse
import itertools
import math
import sys
import time
from importlib import import_module

import stl_gym
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.explanation import Explanation
from stl_gym.logic.monitor.online import SignalMonitor
from tests import oracle, path_judge
from tests.random_formulas import BOXES, SIGNALS, RandomFormulas, columns
from tests.random_paths import RandomPaths

JUDGES = ("oracle", "paths", "rtamt", "responses", "stlcgpp", "uneven", "short", "dense")
CLEAR_MARGIN = 0.1  # more than any atom changes between two of the judge's points
REGIONS = {name: stl_gym.Box(*sides).inside() for name, sides in BOXES.items()}


def close(one, other):
    return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-9)


def cases(count, seed, fits=lambda formula: True, **options):
    """Engines of one formula, with a trace each. Every other case has whole numbers only, for ties and zeros."""
    sources = [RandomFormulas(2 * seed + whole, whole=bool(whole), **options) for whole in (0, 1)]
    for source in itertools.islice(itertools.cycle(sources), count):
        formula = next(filter(fits, iter(source.formula, None)))
        spare = source.random.choice([0, 1, 2, 3, 5, 8])
        yield stl_gym.Engine([formula], SIGNALS, REGIONS), source.traces(max(oracle.samples_needed(formula) + spare, 2))


def stays_inside(formula):
    endless = (part for part in formula.walk() if getattr(part, "interval", ()) is None)
    return all(oracle.samples_needed(part) == 1 for part in endless)


def against_the_oracle(engine, trace, known_horizon):
    """What disagrees, or None."""
    formula, (robustness, satisfied) = engine.formulas[0], engine.judge(trace, 0)
    expected = oracle.robustness(formula, columns(trace), boxes=BOXES), oracle.verdict(formula, columns(trace), BOXES)
    if not close(robustness, expected[0]) or satisfied != expected[1]:
        return f"the engine gives {robustness, satisfied}, the oracle {expected}"
    reasons = Explanation(engine, trace).reasons
    if reasons[0][2:] != (robustness, satisfied) or any(abs(each.robustness) != abs(robustness) for each in reasons):
        return f"the explanation is {reasons}, for {robustness}"
    atom, step, margin, _ = reasons[-1]
    if isinstance(atom, f.Comparison | f.Region):
        if not close(margin, oracle.robustness(atom, columns(trace[step:]), boxes=BOXES)):
            return f"the explanation ends in {reasons[-1]}"
    elif math.isfinite(margin):
        return f"the explanation stops at {reasons[-1]}"
    return against_the_monitor(engine, trace, known_horizon)


def against_the_monitor(engine, trace, known_horizon):
    (robustness, satisfied), horizon = engine.judge(trace, 0), len(trace) - 1 if known_horizon else None
    monitor = SignalMonitor(engine.formulas[0], SIGNALS, engine.regions, horizon, engine.scoring_rules)
    statuses = [monitor.status, *map(monitor.step, trace), *([] if known_horizon else [monitor.finish()])]
    if statuses[-1] != (robustness, robustness, "satisfied" if satisfied else "violated"):
        return f"the monitor ends in {statuses[-1]}, for {robustness}"
    for earlier, later in itertools.pairwise(statuses):
        narrows = earlier.lower <= later.lower <= later.upper <= earlier.upper
        if not narrows or earlier.verdict not in ("undecided", later.verdict):
            return f"the monitor goes from {earlier} to {later}"
    return None


def against_the_path_judge(formula, shapes, trace, known_horizon):
    regions = {name: shape.inside() for name, shape in shapes.items()}
    engine, named = stl_gym.Engine([formula], SIGNALS, regions, "strict"), dict(zip(SIGNALS, trace.T, strict=True))
    robustness, satisfied = engine.judge(trace, 0)
    if satisfied and not path_judge.accepts(formula, shapes, named):
        return f"satisfied at {robustness}, but the judge rejects it"
    if not satisfied and path_judge.accepts(formula, shapes, named, CLEAR_MARGIN):
        return f"refused at {robustness}, but the judge finds a clear margin"
    if robustness > stl_gym.Engine([formula], SIGNALS, regions).robustness(trace, 0) + 1e-9:
        return f"{robustness} is above the robustness of the samples"
    if Explanation(engine, trace).reasons[0][2:] != (robustness, satisfied):
        return f"the explanation differs from {robustness}"
    return against_the_monitor(engine, trace, known_horizon)


def responses(count, seed):
    """``G (trigger -> duty)`` on short traces, so that many windows pass the end."""
    bounded = (f.Not, f.And, f.Or, f.Implies, f.Eventually, f.Always, f.Until, f.ExclusiveUntil)
    source = RandomFormulas(seed, bounded, unbounded=0, truths=0)
    while count:
        trigger, duty = source.formula(source.random.choice([0, 0, 1])), source.formula(source.random.randint(1, 2))
        if oracle.samples_needed(duty) > 1:
            formula, count = f.Always(f.Implies(trigger, duty)), count - 1
            length = oracle.samples_needed(formula) + source.random.randint(0, 6)
            yield stl_gym.Engine([formula], SIGNALS, REGIONS), source.traces(length)


def disagreements(judge, count, seed):
    if judge in ("uneven", "short", "dense"):
        yield from getattr(import_module("benchmarks.trust.stamped"), judge)(count, seed)
        return
    if judge == "paths":
        source = RandomPaths(seed)
        for number, (formula, shapes, trace) in enumerate(source.case() for _ in range(count)):
            if fault := against_the_path_judge(formula, shapes, trace, known_horizon=number % 2):
                yield f"{formula} on {trace.tolist()} among {shapes}: {fault}"
        return
    if judge == "oracle":
        for number, (engine, trace) in enumerate(cases(count, seed)):
            if fault := against_the_oracle(engine, trace, known_horizon=number % 4 < 2):
                yield f"{engine.formulas[0]} on {trace.tolist()}: {fault}"
        return
    peer = import_module(f"benchmarks.trust.{'rtamt' if judge == 'responses' else judge}_peer")
    inside = cases(count, seed, stays_inside, operators=peer.OPERATORS, truths=0)
    for engine, trace in responses(count, seed) if judge == "responses" else inside:
        ours, theirs = engine.robustness(trace, 0), peer.robustness(engine, trace)
        if not close(ours, theirs):
            yield f"{engine.formulas[0]} on {trace.tolist()}: {ours} here, {theirs} in {judge}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000, help="for each judge")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--judges", nargs="+", choices=JUDGES, default=JUDGES)
    arguments, total = parser.parse_args(), 0
    for judge in arguments.judges:
        began = time.process_time()
        found = list(disagreements(judge, arguments.cases, arguments.seed))
        print(f"{judge}: {len(found)} of {arguments.cases:,} cases disagree ({time.process_time() - began:.0f} s)")
        for fault in sorted(found, key=len)[:3]:
            print(f"  {fault}")
        total += len(found)
    return int(total > 0)


if __name__ == "__main__":
    sys.exit(main())
