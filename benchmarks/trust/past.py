"""Random formulas with past operators, judged here and by RTAMT: python -m benchmarks.trust.past

RTAMT gives an equality that holds a robustness of 0, so equalities are left to the tests' naive evaluator.
"""

import argparse
import sys

import stl_gym
from benchmarks.trust import rtamt_peer
from benchmarks.trust.differential import REGIONS, close, stays_inside
from stl_gym.logic import formula as f
from tests import oracle
from tests.random_formulas import PAST, SIGNALS, RandomFormulas


def fits(formula):
    parts = list(formula.walk())
    if any(getattr(part, "relation", "") in ("==", "!=") for part in parts):
        return False
    return any(isinstance(part, f.Past) for part in parts) and stays_inside(formula)


def disagreements(count, seed):
    """Each formula is judged at a random step, so that it has a past."""
    operators = (*rtamt_peer.OPERATORS, *PAST, *PAST)
    sources = [RandomFormulas(2 * seed + whole, operators, truths=0, whole=whole, extended=True) for whole in (0, 1)]
    for number in range(count):
        source = sources[number % 2]
        step = source.random.randint(0, 12)
        formula = f.Eventually(next(filter(fits, iter(source.formula, None))), (step, step))
        trace = source.traces(oracle.samples_needed(formula) + source.random.randint(1, 4))
        engine = stl_gym.Engine([formula], SIGNALS, REGIONS)
        ours, theirs = engine.robustness(trace, 0), rtamt_peer.robustness(engine, trace)
        if not close(ours, theirs):
            yield f"{formula} on {trace.tolist()}: {ours} here, {theirs} in RTAMT"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    found = sorted(disagreements(arguments.cases, arguments.seed), key=len)
    print(f"{len(found)} of {arguments.cases:,} cases disagree", *found[:3], sep="\n  ")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
