"""Where and why a trajectory fails."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from stl_gym.logic import formula as f
from stl_gym.logic.analysis.explanation import Duty, Explanation
from stl_gym.logic.analysis.structure import conjuncts, signals_read
from stl_gym.logic.rules import Rules
from stl_gym.world.scoring import WorldEngine, as_written, with_radius, within_limits
from stl_gym.world.shapes import Disc, Shape
from stl_gym.world.world import World

_NOT_FOUND = "A plan was not found, though there may be one."
_PARTS = 2000  # of a step, to find where it enters an obstacle


class Failure(NamedTuple):
    subformula: f.Formula  # the conjunct that is violated most
    step: int | None  # the sample that decides its robustness; None if no state does
    place: tuple[float, float] | None
    crossed: f.Formula | None = None  # what the path from that step to the next violates, if that decides
    duty: Duty | None = None
    impossible: str | None = None  # why no trajectory could satisfy the formula, if that is known
    collision: str | None = None  # what the vehicle does, if it hits an obstacle or leaves a limit
    is_plan: bool = False

    @property
    def when(self) -> str:
        if self.step is None:
            return "at the end"
        return f"at step {self.step}" if self.crossed is None else f"from step {self.step} to {self.step + 1}"

    def describe(self) -> str:
        where = "" if self.place is None else "at ({:.4g}, {:.4g})".format(*np.round(self.place, 6) + 0.0)
        outlook = self.impossible or (_NOT_FOUND if self.is_plan else None)
        if self.collision:
            return " ".join(filter(None, [f"It {self.collision} {self.when}{where and ', '}{where}.", outlook]))
        if self.crossed is not None:
            where = f": {self.when}, the path violates {self.crossed} {where}"
        elif self.step is not None:
            where = f", decided {self.when}, {where}"
        notes = [self.duty and self.duty.describe(), outlook]
        return " ".join([f"It fails {self.subformula}{where}.", *filter(None, notes)])

    def summary(self) -> dict[str, Any]:
        return {
            "subformula": str(self.subformula),
            "step": self.step,
            "place": self.place,
            "between_samples": self.crossed is not None,
            "duty": duty_summary(self.duty),
            "collision": self.collision is not None,
            "impossible": self.impossible,
            "message": self.describe(),
        }


def duty_summary(duty: Duty | None) -> dict[str, Any] | None:
    return duty and {"subformula": str(duty.subformula), "step": duty.step, "open": duty.is_open}


def find_failure(
    formula: f.Formula, world: World, states: np.ndarray, rules: Rules, actions: np.ndarray | None = None
) -> Failure | None:
    """What fails on a trace of the world's states, or None if nothing does. A collision comes before all else."""
    if collision := find_collision(world, states):
        return collision
    engine = WorldEngine([with_radius(formula, world)], world, rules)
    formula, explanation = engine.formulas[0], Explanation(engine, engine.traces(states, actions)[0])
    reasons, between = explanation.reasons, explanation.between
    if reasons[0].satisfied:
        return None
    last, is_conjunct = reasons[-1], len(reasons) > 1 and reasons[1].subformula in conjuncts(formula)
    conjunct, duty = reasons[is_conjunct].subformula, explanation.duty
    is_atom = isinstance(last.subformula, f.Comparison | f.Region)
    step = last.step if between is not None or (is_atom and signals_read(last.subformula, engine.regions)) else None
    if duty and duty.subformula in set(conjunct.walk()):
        step = duty.step
    place = None if step is None else tuple((states[step] if between is None else between)[world.position].tolist())
    crossed, duty = (
        None if between is None else as_written(last.subformula),
        duty and duty._replace(subformula=as_written(duty.subformula)),
    )
    return Failure(as_written(conjunct), step, place, crossed, duty, _endless(formula, world))


def find_collision(world: World, states: np.ndarray, seconds: np.ndarray | None = None) -> Failure | None:
    """The first time that a trace ``(samples, states)`` leaves a limit or hits an obstacle, if it does."""
    found, places = [], states[:, world.position]
    for step, column in np.argwhere(states != states.clip(*world.state_limits.T))[:1].tolist():
        name, (low, high) = world.dynamics.states[column], world.state_limits[column]
        what = f"leaves the limits of {name}, [{low:g}, {high:g}],"
        found.append(Failure(within_limits(name, world), step, tuple(places[step].tolist()), collision=what))
    if obstacles := world.floor.obstacles:
        seconds = world.dt * np.arange(len(states)) if seconds is None else seconds
        contacts = obstacles.along(places, seconds)
        for arrival in np.flatnonzero(contacts.distances <= world.radius)[:1].tolist():
            step, owner = max(arrival - 1, 0), contacts.owners[arrival]
            place = places[step] + contacts.shares[arrival] * (places[arrival] - places[step])
            if arrival and contacts.distances[arrival] < 0:  # a step through a thin wall is nearest to free at an end
                points, times = (np.linspace(x[step], x[arrival], _PARTS + 1) for x in (places, seconds))
                parts = obstacles.along(points, times)
                entry = np.argmax(parts.distances <= max(parts.distances.min(), 0))
                place, owner = points[entry], parts.owners[entry]
            ban, what = ~f.Region(obstacles.names[owner] or "map"), f"hits {obstacles.describe(owner)}"
            found.append(Failure(f.Always(ban), step, tuple(place.tolist()), ban if arrival else None, collision=what))
    return min(found, key=lambda failure: failure.step or 0, default=None)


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
    """Whether a side of one separates two shapes that stand still."""
    if one.path or other.path:
        return False
    around = [Disc(s.x, s.y, 1.001 * s.radius) if isinstance(s, Disc) else s for s in (one, other)]
    first, second = (shape.outline() for shape in around)
    normals = np.concatenate([(np.roll(each, -1, axis=0) - each)[:, ::-1] * [1, -1] for each in (first, second)])
    spans = [outline @ normals.T for outline in (first, second)]
    return bool((np.maximum(*(x.min(axis=0) for x in spans)) >= np.minimum(*(x.max(axis=0) for x in spans))).any())
