"""What is left of a mission part-way through, as a mission of its own that the search can take."""

from dataclasses import replace
from typing import Any

import numpy as np

from stl_gym.logic import formula as f
from stl_gym.planning.search.obligations import ALWAYS, NEVER, Kind, Obligation, Part, Task
from stl_gym.world.scoring import as_written
from stl_gym.world.shapes import Shape
from stl_gym.world.world import World


def remaining_formula(task: Task, holds: np.ndarray) -> f.Formula:
    """What a task still asks after some samples. ``holds``, ``(samples, conditions)``, says what held at each.

    A sample that breaks the task is forgiven, so that the rest of the mission goes on.
    """
    clauses: list = []
    for step, row in enumerate(holds):
        truths = sum(1 << column for column in np.flatnonzero(row).tolist())
        for forgiven in (0, *(1 << column for column in range(len(row))), -1):
            if after := task.advance(clauses, step, step, truths | forgiven) if step else task.begin(truths | forgiven):
                break
        clauses = after

    def from_part(part: Part) -> f.Formula:
        if part.kind is Kind.CONDITION:
            return as_written(task.conditions[part.condition])
        if part.kind in (Kind.UNTIL, Kind.RELEASE):
            return timed(part, part.interval)
        match part.kind, list(map(from_part, part.operands)):
            case Kind.ANY, [f.Not(trigger), *duties] if duties:  # as a trigger, it is not a ban
                return f.Implies(trigger, _joined(f.Or, duties))
            case kind, operands:
                return _joined(f.And if kind is Kind.ALL else f.Or, operands)

    def timed(part: Part, interval: f.Interval | None) -> f.Formula:
        left, right = map(from_part, part.operands)
        if part.kind is Kind.UNTIL:
            is_plain = part.operands[0] is ALWAYS
            return f.Eventually(right, interval) if is_plain else f.ExclusiveUntil(left, right, interval)
        return f.Always(right, interval) if part.operands[0] is NEVER else f.Release(left, right, interval)

    def from_obligation(each: Obligation) -> f.Formula:
        return timed(each.part, each.part.interval and (max(each.first - len(holds), 0), each.last - len(holds)))

    return _joined(f.Or, [_joined(f.And, sorted(map(from_obligation, clause), key=str)) for clause in clauses])


def remaining_world(world: World, step: int, state: np.ndarray) -> World:
    """The world from this step on, with its clock at 0 and its start at ``state``."""
    seconds = step * world.dt

    def later(shape: Shape) -> Shape:
        ahead = ((time - seconds, x, y) for time, x, y in shape.path if time > seconds)
        return replace(shape, path=((0, *shape.offset(seconds)), *ahead)) if shape.path else shape  # type: ignore[arg-type]

    return replace(
        world,
        horizon=world.horizon - step,
        start=dict(zip(world.dynamics.states, state.tolist(), strict=True)),
        regions={name: later(shape) for name, shape in world.regions.items()},
        obstacles={name: later(shape) for name, shape in world.obstacles.items()},
    )


def _joined(junction: Any, operands: list[f.Formula]) -> f.Formula:
    if not operands:
        return f.Truth(junction is f.And)
    return junction(tuple(operands)) if operands[1:] else operands[0]
