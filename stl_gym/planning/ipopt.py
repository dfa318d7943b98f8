"""The paper's solver: IPOPT through CasADi, one problem at a time, on the same primitives and dynamics."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from stl_gym.errors import import_extra
from stl_gym.logic import lowering
from stl_gym.logic.expression import OPERATORS, evaluate
from stl_gym.logic.lowering import MAX, MIN, Graph
from stl_gym.planning.problems import Problems, Solution
from stl_gym.progress import Progress
from stl_gym.settings import Settings
from stl_gym.world.world import World


@dataclass(frozen=True)
class IpoptSolver(Settings):
    """Single shooting with exact Hessians, solved at ``beta_start`` and again, from there, at ``beta_end``."""

    iterations: int = 200  # IPOPT's limit for one solve
    beta_start: float = 2.0
    beta_end: float = 30.0
    retries: int = 3  # further guesses for a problem that is still unsatisfied

    zero_allowed = frozenset({"retries"})

    def solve(self, problems: Problems, generator: np.random.Generator, progress: Progress) -> Solution:
        world = problems.suite.world
        graph, roots = problems.suite.lower(world.horizon + 1)
        actions, statuses = problems.guesses(generator), [""] * len(problems)
        for row, index in enumerate(problems.index):
            if row == 0 or index != problems.index[row - 1]:
                program = self._build(world, graph, roots[index])
            problem, best = problems[row : row + 1], -math.inf
            for _ in range(1 + self.retries):
                found = problem.guesses(generator)
                for beta in (self.beta_start, self.beta_end):
                    found, status = _run(program, problem.starts[0], beta, found)
                    score = problem.robustness(found)[0]  # whatever IPOPT reports, only the exact score counts
                    if score > best:
                        actions[row], statuses[row], best = found[0], status, score
                if best > 0:
                    break
            progress("Planning", row + 1, len(problems))
        return Solution(actions, statuses)

    def _build(self, world: World, graph: Graph, root: int) -> Any:
        casadi = _casadi()
        actions = casadi.SX.sym("actions", len(world.controls), world.horizon)
        start, beta = casadi.SX.sym("start", len(world.start)), casadi.SX.sym("beta")
        states = [casadi.vertsplit(start)]
        for t in range(world.horizon):
            inputs = dict(zip(world.inputs, [*states[-1], *casadi.vertsplit(actions[:, t])], strict=True))
            states.append(evaluate(world.transition, inputs, _functions()))
        objective = -smooth_robustness(graph, root, states, beta)
        problem = {"x": casadi.vec(actions), "p": casadi.vertcat(start, beta), "f": objective}
        ipopt = {"print_level": 0, "sb": "yes", "max_iter": self.iterations, "tol": 1e-4}
        options = {"ipopt": ipopt, "print_time": False, "show_eval_warnings": False, "calc_lam_p": False}
        return casadi.nlpsol("plan", "ipopt", problem, options)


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
    return {
        **OPERATORS,
        **{name: getattr(casadi, name) for name in ("sin", "cos", "tan")},
        **{name: getattr(casadi, "f" + name) for name in ("abs", "min", "max")},
        "sqrt": lambda x: casadi.sqrt(x + 1e-12),  # finite derivatives at a disc's centre
    }


def smooth_robustness(graph: Graph, root: int, states: list[list[Any]], beta: Any) -> Any:
    """A root's smooth robustness as a CasADi expression of ``states[step][column]``."""
    casadi = _casadi()
    values: dict[tuple[int, int], Any] = {}

    def extreme(sign: int, operands: list[Any]) -> Any:
        # Infinities, from `true` and from padding, are plain floats. They are settled here, before CasADi.
        infinite = [value for value in operands if isinstance(value, float) and math.isinf(value)]
        finite = [value for value in operands if not (isinstance(value, float) and math.isinf(value))]
        if sign * math.inf in infinite or not finite:
            return sign * max(sign * value for value in infinite)
        if len(finite) == 1:
            return finite[0]
        return sign * casadi.logsumexp(sign * beta * casadi.vertcat(*finite)) / beta

    def at_step(primitive: lowering.Primitive, t: int) -> Any:
        match primitive:
            case lowering.Input(column):
                return states[t][column]
            case lowering.Constant(value):
                return value
            case lowering.Arithmetic(name, operands):
                return _functions()[name](*(casadi.SX(values[operand, t]) for operand in operands))
            case lowering.Affine() | lowering.Margin():
                return primitive.scale * values[primitive.operands[0], t] + primitive.offset
            case lowering.Extreme(sign, operands):
                return extreme(sign, [values[operand, t] for operand in operands])
            case lowering.Window(sign, first, last, (operand,)):
                steps = range(t + first, graph.length if last is None else t + last + 1)
                return extreme(sign, [values[operand, step] for step in steps])
            case lowering.Until(first, last, (left, right)):
                options, held = [], math.inf
                for step in range(t, t + last + 1):
                    held = held if step == t else extreme(MIN, [held, values[left, step - 1]])
                    options += [extreme(MIN, [held, values[right, step]])] if step >= t + first else []
                return extreme(MAX, options)
            case lowering.Pad(value, (operand,)):
                return values[operand, t] if t < graph.length else value

    for number, (start, stop) in graph.spans([root]).items():
        for t in range(start, stop + 1):
            values[number, t] = at_step(graph.primitives[number], t)
    return values[root, 0]
