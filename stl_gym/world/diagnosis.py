"""Where and why a trajectory fails."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from stl_gym.logic import formula as f
from stl_gym.logic.analysis.explanation import Duty, Explanation
from stl_gym.logic.analysis.structure import conjuncts, signals_read
from stl_gym.logic.engine import Engine
from stl_gym.logic.rules import Rules
from stl_gym.world.shapes import Disc, Shape
from stl_gym.world.world import World


class Failure(NamedTuple):
    subformula: f.Formula  # the conjunct that is violated most
    step: int | None  # the sample that decides its robustness; None if no state does
    place: tuple[float, float] | None
    crossed: f.Formula | None = None  # what the path from that step to the next violates, if that decides
    duty: Duty | None = None
    impossible: str | None = None  # why no trajectory could satisfy the formula, if that is known

    @property
    def when(self) -> str:
        if self.step is None:
            return "at the end"
        return f"at step {self.step}" if self.crossed is None else f"from step {self.step} to {self.step + 1}"

    def describe(self) -> str:
        where = "" if self.place is None else "at ({:.4g}, {:.4g})".format(*np.round(self.place, 6) + 0.0)
        if self.crossed is not None:
            where = f": {self.when}, the path violates {self.crossed} {where}"
        elif self.step is not None:
            where = f", decided {self.when}, {where}"
        notes = [self.duty and self.duty.describe(), self.impossible]
        return " ".join([f"It fails {self.subformula}{where}.", *filter(None, notes)])

    def summary(self) -> dict[str, Any]:
        return {
            "subformula": str(self.subformula),
            "step": self.step,
            "place": self.place,
            "between_samples": self.crossed is not None,
            "duty": duty_summary(self.duty),
            "message": self.describe(),
        }


def duty_summary(duty: Duty | None) -> dict[str, Any] | None:
    return duty and {"subformula": str(duty.subformula), "step": duty.step, "open": duty.is_open}


def find_failure(formula: f.Formula, world: World, states: np.ndarray, rules: Rules) -> Failure | None:
    """What fails on a trace of the world's states, or None if the formula is satisfied."""
    explanation = Explanation(Engine([formula], world.dynamics.states, world.conditions, rules), states)
    reasons, between = explanation.reasons, explanation.between
    if reasons[0].satisfied:
        return None
    last, is_conjunct = reasons[-1], len(reasons) > 1 and reasons[1].subformula in conjuncts(formula)
    conjunct, duty = reasons[is_conjunct].subformula, explanation.duty
    is_atom = isinstance(last.subformula, f.Comparison | f.Region)
    step = last.step if between is not None or (is_atom and signals_read(last.subformula, world.conditions)) else None
    if duty and duty.subformula in set(conjunct.walk()):
        step = duty.step
    place = None if step is None else tuple((states[step] if between is None else between)[world.position].tolist())
    return Failure(conjunct, step, place, None if between is None else last.subformula, duty, _endless(formula, world))


def _endless(formula: f.Formula, world: World) -> str | None:
    """``G F p`` means that p holds on the last step, so two of them can contradict each other."""
    always = (part.operand for part in conjuncts(formula) if isinstance(part, f.Always) and part.interval is None)
    recurring = (part for operand in always for part in conjuncts(operand) if isinstance(part, f.Eventually))
    for one, other in combinations([part.operand for part in recurring if part.interval is None], 2):
        shapes = [world.regions.get(part.name) if isinstance(part, f.Region) else None for part in (one, other)]
        if one is ~other or other is ~one or (shapes[0] and shapes[1] and _are_apart(shapes[0], shapes[1])):
            return (
                f"No finite trace can satisfy this: G F with no interval asks for both {one} and {other} on the last "
                f"step. For a patrol, give each a period of k steps: G F[0,k] {one} & G F[0,k] {other}."
            )
    return None


def _are_apart(one: Shape, other: Shape) -> bool:
    """Whether a side of one separates two convex shapes."""
    around = [Disc(s.x, s.y, 1.001 * s.radius) if isinstance(s, Disc) else s for s in (one, other)]
    first, second = (shape.outline() for shape in around)
    normals = np.concatenate([(np.roll(each, -1, axis=0) - each)[:, ::-1] * [1, -1] for each in (first, second)])
    spans = [outline @ normals.T for outline in (first, second)]
    return bool((np.maximum(*(x.min(axis=0) for x in spans)) >= np.minimum(*(x.max(axis=0) for x in spans))).any())
