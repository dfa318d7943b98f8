"""The three scenarios of examples/scenarios, against the gradient solver of stlpy."""

import contextlib
import io
import operator
import warnings
from functools import partial, reduce
from pathlib import Path
from statistics import median

import numpy as np

import stl_gym
from benchmarks.speed.checks import require_same
from benchmarks.speed.report import Ratio, Seconds, Table, verdict
from benchmarks.speed.timing import timed
from stl_gym.logic import formula as f
from stl_gym.logic.syntax.expression import Number, Operation

with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):  # about solvers it lacks
    from stlpy.solvers import ScipyGradientSolver
    from stlpy.STL import LinearPredicate
    from stlpy.systems import NonlinearSystem

FOLDER = Path(__file__).parents[2] / "examples" / "scenarios"
SCENARIOS = ("reach_avoid", "narrow_passage", "door_puzzle")
TARGET, SEEDS = 2, range(10)


def translated(formula, world, sign=1):
    """The formula in stlpy's classes, which want negation pushed down to linear predicates."""
    again, horizon = partial(translated, world=world), world.horizon
    match formula:
        case f.Region(name):
            return again(world.conditions[name], sign=sign)
        case f.Not(operand):
            return again(operand, sign=-sign)
        case f.Junction(operands):
            join = operator.and_ if isinstance(formula, f.And) == (sign > 0) else operator.or_
            return reduce(join, [again(operand, sign=sign) for operand in operands])
        case f.Comparison(Operation("abs", (signal,)), "<=", Number(bound)):
            return again(f.Comparison(signal, "<=", bound) & f.Comparison(signal, ">=", -bound), sign=sign)
        case f.Comparison(signal, relation, Number(bound)):
            sign *= 1 if ">" in relation else -1
            return LinearPredicate([sign * (name == signal.name) for name in world.dynamics.states], sign * bound)
        case f.Eventually(operand):
            return again(operand).eventually(0, horizon)
        case f.Always(operand):
            return again(operand).always(0, horizon)
        case f.Until(left, right):
            return again(left).until(again(left & right), 0, horizon)


def solve_with_stlpy(suite):
    """The seconds, and the exact robustness of the best controls that it tried, whether or not it converged."""
    world, spec = suite.world, translated(suite[0], suite.world)
    start, limit = np.array(list(world.start.values()))[:, 0], world.controls["ax"][1]

    def step(x, u):  # the solver takes no bounds on controls, so the vehicle saturates
        return np.concatenate([x[:2] + x[2:], x[2:] + u.clip(-limit, limit)])

    # It fills its last output from an earlier state, so it gets one sample more than the formula reads.
    solver = ScipyGradientSolver(
        spec, NonlinearSystem(step, lambda x, u: x, 4, 2, 4), start, world.horizon + 2, verbose=False
    )
    tried, cost = [], solver.cost
    solver.cost = lambda controls: tried.append((float(cost(controls)[0]), controls.copy())) or tried[-1][0]
    seconds = timed(solver.Solve)[0]
    least, controls = min(tried, key=operator.itemgetter(0))
    actions = (controls.reshape(2, -1).T[: world.horizon] / limit).clip(-1, 1)
    robustness = suite.robustness(world.simulate(start, actions), 0)
    require_same("stlpy's robustness", robustness, -least)
    return seconds, robustness


def run(quick):
    rows = []
    for name in SCENARIOS[: 1 if quick else None]:
        suite = stl_gym.Suite.load(FOLDER / f"{name}.txt", FOLDER / f"{name}.toml")
        plan = partial(stl_gym.plan, suite[0], suite.world)
        plan(seed=len(SEEDS))
        runs = [timed(partial(plan, seed=seed)) for seed in SEEDS]
        ours, scores = median(seconds for seconds, _ in runs), [found.robustness for _, found in runs]
        theirs, peer_score = solve_with_stlpy(suite)
        met = theirs / ours >= TARGET and min(scores) >= peer_score - 1e-3
        cells = [Seconds(ours), f"{min(scores):.3f} to {max(scores):.3f}", Seconds(theirs), f"{peer_score:.3f}"]
        rows.append([name, *cells, Ratio(theirs / ours), verdict(f"{TARGET}× at no less robustness", met)])
    yield Table(
        "Planning in other worlds",
        ["Scenario", "stl-gym", "Robustness", "stlpy", "Robustness", "Ratio", "Target"],
        rows,
        "stl-gym has its default settings and ten seeds. stlpy's solver fixes its own seed.",
    )
