"""The paper's solver: IPOPT through CasADi, one problem at a time, on the same primitives and dynamics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from stl_gym.errors import StlGymError, import_extra
from stl_gym.logic import formula as f
from stl_gym.logic.backends.unrolling import Unrolled
from stl_gym.logic.engine import NotFiniteError
from stl_gym.logic.semantics import primitives
from stl_gym.logic.semantics.primitives import Graph
from stl_gym.logic.semantics.step_minima import STEP_MINIMA
from stl_gym.logic.syntax.expression import OPERATORS
from stl_gym.planning.problems import Problems, Solution
from stl_gym.progress import Progress
from stl_gym.settings import Settings
from stl_gym.validation import Whole
from stl_gym.world.scoring import DerivedSignals, within_limits
from stl_gym.world.suite import Suite
from stl_gym.world.world import World


@dataclass(frozen=True)
class IpoptSolver(Settings):
    """Single shooting with exact Hessians, solved at ``beta_start`` and again, from there, at ``beta_end``."""

    iterations: int = 200  # IPOPT's limit for one solve
    beta_start: float = 2.0
    beta_end: float = 30.0
    retries: Whole = 3  # further guesses for a problem that is still unsatisfied

    def solve(self, problems: Problems, generator: np.random.Generator, progress: Progress) -> Solution:
        scorer = _with_walls_as_bans(problems.suite).scorer
        world, (graph, roots) = scorer.world, scorer.lower(scorer.world.horizon + 1)
        actions, statuses = problems.guesses(generator), [""] * len(problems)
        total = len(problems) * (1 + self.retries)
        for row, index in enumerate(problems.index):
            if row == 0 or index != problems.index[row - 1]:
                program = self._build(world, scorer.derived, graph, roots[index])
            problem, best = problems[row : row + 1], -math.inf
            for attempt in range(1 + self.retries):
                progress("Planning with IPOPT", row * (1 + self.retries) + attempt, total)
                is_given = problems.given is not None and not attempt
                found = np.array([problems.given]) if is_given else problem.guesses(generator)
                for beta in (self.beta_start, self.beta_end)[is_given:]:
                    found, status = _run(program, problem.starts[0], beta / problems.suite.margin_scale, found)
                    score = _exact_score(problem, found)  # whatever IPOPT reports, only this counts
                    if score >= best:
                        actions[row], statuses[row], best = found[0], status, score
                if best > 0:
                    break
        progress("Planning with IPOPT", total, total)
        return Solution(actions, statuses)

    def _build(self, world: World, derived: DerivedSignals, graph: Graph, root: int) -> Any:
        casadi = _casadi()
        actions = casadi.SX.sym("actions", len(world.controls), world.horizon)
        start, beta = casadi.SX.sym("start", len(world.start)), casadi.SX.sym("beta")
        states = world.vehicle.unroll(
            casadi.vertsplit(start), lambda t, _: casadi.vertsplit(actions[:, t]), world.horizon, _functions()
        )
        (low, high), traces = np.array(list(world.controls.values())).T, []
        for t, state in enumerate(states):
            controls = casadi.vertsplit((high + low) / 2 + (high - low) / 2 * actions[:, min(t, world.horizon - 1)])
            offsets = (world.regions[name].offset(t * world.dt) for name in derived.moving)
            relative = [
                state[column] - x for offset in offsets for column, x in zip(world.position, offset, strict=True)
            ]
            traces.append([*state, *controls[: len(derived.controls)], *relative])
        objective = -smooth_robustness(graph, root, traces, beta)
        problem = {"x": casadi.vec(actions), "p": casadi.vertcat(start, beta), "f": objective}
        ipopt = {"print_level": 0, "sb": "yes", "max_iter": self.iterations, "tol": 1e-4}
        options = {"ipopt": ipopt, "print_time": False, "show_eval_warnings": False, "calc_lam_p": False}
        return casadi.nlpsol("plan", "ipopt", problem, options)


def _with_walls_as_bans(suite: Suite) -> Suite:
    """IPOPT needs every obstacle and limit written out in the formula."""
    world = suite.world
    if world.map:
        raise StlGymError("IPOPT cannot plan on an occupancy map. Use the default solver.")
    if not world.has_walls:
        return suite
    walls = [*(f.Always(~f.Region(name)) for name in world.obstacles), *(within_limits(x, world) for x in world.limits)]
    opened = replace(world, regions={**world.regions, **world.obstacles}, obstacles={}, limits={})
    return Suite([f.And((formula, *walls)) for formula in suite], opened, rules=suite.rules)


def _exact_score(problem: Problems, actions: np.ndarray) -> float:
    try:
        return problem.robustness(actions)[0]
    except NotFiniteError:
        return -math.inf


def _run(program: Any, start: np.ndarray, beta: float, guess: np.ndarray) -> tuple[np.ndarray, str]:
    try:
        found = np.array(program(x0=guess.ravel(), p=[*start, beta], lbx=-1, ubx=1)["x"]).reshape(guess.shape)
    except RuntimeError:
        return guess, "Solver_Error"
    return (np.clip(found, -1, 1) if np.isfinite(found).all() else guess), program.stats()["return_status"]


def _casadi() -> Any:
    return import_extra("casadi", "ipopt")


@cache
def _functions() -> dict[str, Any]:
    casadi = _casadi()
    functions = {
        **OPERATORS,
        **{name: getattr(casadi, name) for name in ("sin", "cos", "tan", "exp", "log", "tanh", "atan2")},
        **{name: getattr(casadi, "f" + name) for name in ("abs", "min", "max")},
        "sqrt": lambda x: casadi.sqrt(x + 1e-12),  # finite derivatives at a disc's centre
        "hypot": lambda x, y: casadi.sqrt(x * x + y * y + 1e-12),
        "pow": casadi.power,
        "clip": lambda x, low, high: casadi.fmin(casadi.fmax(x, low), high),
        "equal": lambda x: -casadi.fabs(x),  # without the leap at 0, which no solver could follow
    }
    return functions | {name: partial(minimum, functions) for name, minimum in STEP_MINIMA.items()}


def smooth_robustness(graph: Graph, root: int, states: Sequence[Sequence[Any]], beta: Any) -> Any:
    """A root's smooth robustness as a CasADi expression of ``states[step][column]``."""
    casadi, unrolled = _casadi(), Unrolled(graph, [root], len(states[0]))
    trace, values = [value for state in states for value in state], list[Any]()
    for scalar in unrolled.scalars:
        operands = [values[operand] for operand in scalar.operands]
        match scalar:
            case primitives.Input(position):
                values.append(trace[position])
            case primitives.Constant(value):
                values.append(casadi.SX(value))
            case primitives.Arithmetic(name):
                values.append(_functions()[name](*operands))
            case primitives.Affine(scale, offset) | primitives.Margin(scale, offset):
                values.append(scale * operands[0] + offset)
            case primitives.Extreme(sign):
                values.append(sign * casadi.logsumexp(sign * beta * casadi.vertcat(*operands)) / beta)
    return values[unrolled.results[0]]
