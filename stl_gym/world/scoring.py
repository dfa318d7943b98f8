"""Formulas in a world: an engine that works out the signals which a state does not hold."""

import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.errors import StlGymError
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import check_names, region_names, region_roles, rewrite, signals_read
from stl_gym.logic.engine import Engine, Scores
from stl_gym.logic.semantics.segments import relative_position
from stl_gym.logic.semantics.time import in_steps
from stl_gym.logic.syntax.expression import Signal
from stl_gym.logic.syntax.parser import ParseError, parse
from stl_gym.world.world import World

# Of the step that leads to a sample, less the vehicle's radius.
CLEARANCE = "obstacle clearance"
# Of the limits on other states than the position. Their units differ, so they count only where they are passed.
LIMIT_MARGIN = "limit margin"
NO_COLLISION = f.Always(f.Comparison(Signal(CLEARANCE), ">", 0))  # type: ignore[arg-type]
_NO_EXCESS = f.Always(f.Comparison(Signal(LIMIT_MARGIN), ">=", 0))  # type: ignore[arg-type]
WITHIN_LIMITS = 1e6
_GROWN = " with the vehicle's radius"
_SHOWN = {NO_COLLISION.operand: f.Region("clear_of_obstacles"), _NO_EXCESS.operand: f.Region("within_limits")}

PullBack = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | None]]  # to gradients by the states and the actions


def prepared(formula: str | f.Formula, world: World) -> f.Formula:
    """A user's formula with its names checked, and its bounds in the world's steps."""
    formula = parse(formula)
    try:
        check_names(formula, world.vehicle.inputs, world.conditions)
    except ParseError:
        for name in (name for name in region_names(formula) if name in world.obstacles):
            raise StlGymError(f"{name!r} is an obstacle. Those are always avoided, so a formula names none.") from None
        raise
    return in_steps(formula, world.dt, inward=True)


def with_world_rules(formula: f.Formula, world: World, limited: Collection[str] | None = None) -> f.Formula:
    """A formula with all that binds in a world unsaid: the vehicle's radius, the obstacles and the limits.

    ``limited`` are the states whose limits count; by default all that have any.
    """
    limited = world.limits if limited is None else limited
    parts = [with_radius(formula, world), *(within_limits(name, world) for name in "xy" if name in limited)]
    parts += [NO_COLLISION] * bool(world.floor.obstacles) + [_NO_EXCESS] * bool(set(limited) - {"x", "y"})
    return f.And(tuple(parts)) if len(parts) > 1 else parts[0]


def with_radius(formula: f.Formula, world: World) -> f.Formula:
    """A formula whose forbidden regions are grown by the vehicle's radius."""
    formula = world.floor.without_groups(formula)
    forbidden = region_roles(formula).forbidden & set(world.regions) if world.radius else frozenset()
    return _grown(formula, forbidden, 1) if forbidden else formula


def within_limits(state: str, world: World) -> f.Formula:
    """What the limits on one state demand."""
    low, high = world.limits[state]
    return f.Always(f.Comparison(Signal(state), ">=", low) & f.Comparison(Signal(state), "<=", high))  # type: ignore[arg-type]


def as_written(formula: f.Formula) -> f.Formula:
    """A part of the result of `with_world_rules`, to show: its regions and the world's rules have plain names."""
    return rewrite(
        formula, lambda x: f.Region(x.name.removesuffix(_GROWN)) if isinstance(x, f.Region) else _SHOWN.get(x, x)
    )


def conditions_for(formulas: Iterable[f.Formula], world: World) -> dict[str, f.Formula]:
    """The world's conditions, and those of the grown regions that formulas from `with_world_rules` name."""
    names = {name for formula in (formulas if world.radius else ()) for name in region_names(formula)}
    grown = (name.removesuffix(_GROWN) for name in names if name.endswith(_GROWN))
    near = {name + _GROWN: world.regions[name].within(world.radius, *world.floor.position_in(name)) for name in grown}
    return world.conditions | near if near else world.conditions


def _grown(formula: Any, names: frozenset[str], sign: int) -> f.Formula:
    """The regions of these names grow where the formula asks to be outside them."""
    match formula:
        case f.Region(name) if sign < 0 and name in names:
            return f.Region(name + _GROWN)
        case f.Not(operand):
            return ~_grown(operand, names, -sign)
        case f.Unary(operand):
            return replace(formula, operand=_grown(operand, names, sign))
        case f.Junction(operands):
            return type(formula)(tuple(_grown(operand, names, sign) for operand in operands))
        case f.Implies(left, right) if sign > 0:  # a trigger goes by the centre
            return f.Implies(left, _grown(right, names, sign))
        case f.Binary(left, right) if not isinstance(formula, f.Iff | f.Implies):
            return replace(formula, left=_grown(left, names, sign), right=_grown(right, names, sign))
    return formula


class DerivedSignals:
    """The signals that some formulas read beyond a world's states.

    These are controls, positions relative to regions that move, `CLEARANCE` and `LIMIT_MARGIN`. A control belongs
    to the sample that its step leaves, and the last sample keeps the last control.
    """

    def __init__(self, world: World, read: Iterable[str]) -> None:
        self._world, read = world, set(read)
        self.moving = [name for name in world.regions if read & set(relative_position(name))]
        self.controls = world.dynamics.controls if read & set(world.dynamics.controls) else ()
        self._measures = [name for name in (CLEARANCE, LIMIT_MARGIN) if name in read]
        self.names = (*self.controls, *(x for name in self.moving for x in relative_position(name)), *self._measures)

    def extend(
        self, states: np.ndarray, actions: np.ndarray | None, seconds: np.ndarray | None = None
    ) -> tuple[np.ndarray, PullBack]:
        """Traces ``(..., samples, states + names)``, and the function that takes a gradient by them back.

        Args:
            states: ``(..., samples, states)``.
            actions: ``(..., samples - 1, controls)`` in [-1, 1], if controls are read.
            seconds: each sample's time; by default the world's steps from 0.
        """
        world, samples = self._world, states.shape[-2]
        seconds = world.dt * np.arange(samples) if seconds is None else seconds
        places, columns = states[..., world.position], [states]
        if self.controls:
            if actions is None or np.shape(actions) != (*states.shape[:-2], samples - 1, len(self.controls)):
                raise StlGymError("A formula names a control, so give actions of shape (..., samples - 1, controls).")
            columns.append(world.to_controls(actions)[..., np.minimum(np.arange(samples), samples - 2), :])
        columns += [places - world.regions[name].offset(seconds) for name in self.moving]
        if CLEARANCE in self._measures and world.floor.obstacles:
            contacts = world.floor.obstacles.along(places, seconds)
            columns.append(contacts.distances[..., None] - world.radius)
        if LIMIT_MARGIN in self._measures:
            low, high = world.state_limits.T.copy()
            low[world.position], high[world.position] = -np.inf, np.inf
            excess = states - states.clip(low, high)
            total = abs(excess).sum(axis=-1, keepdims=True)
            columns.append(np.where(total > 0, -total, WITHIN_LIMITS))

        def pull_back(by_signals: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
            by_states, *parts = np.split(by_signals, np.cumsum([x.shape[-1] for x in columns])[:-1], axis=-1)
            by_states, by_actions = by_states.copy(), None
            if self.controls:
                by_controls = parts.pop(0) * np.ptp(list(world.controls.values()), axis=1) / 2
                by_actions = by_controls[..., :-1, :].copy()
                by_actions[..., -1, :] += by_controls[..., -1, :]
            if LIMIT_MARGIN in self._measures:
                by_states -= parts.pop() * np.sign(excess)
            if CLEARANCE in self._measures:
                whole = parts.pop() * contacts.normals
                earlier = whole[..., 1:, :] * (1 - contacts.shares[..., 1:, None])
                whole[..., 1:, :] -= earlier
                whole[..., :-1, :] += earlier
                parts.append(whole)
            by_states[..., world.position] += sum(parts)
            return by_states, by_actions

        return np.concatenate(columns, axis=-1), pull_back


class WorldEngine(Engine):
    """An `Engine` for traces of a world's states. Where a formula names a control, its methods also need ``actions``.

    Attributes:
        derived: the signals that it works out from the states and the actions.
    """

    def __init__(self, formulas: Iterable[f.Formula], world: World, rules: str) -> None:
        formulas = list(formulas)
        self.world, conditions = world, conditions_for(formulas, world)
        self.derived = DerivedSignals(world, (name for each in formulas for name in signals_read(each, conditions)))
        super().__init__(formulas, world.dynamics.states + self.derived.names, conditions, rules)

    def robustness(self, states: Any, index: Any = None, beta: float | None = None, actions: Any = None) -> Any:
        """As for `Engine`. ``actions`` has the shape ``(..., samples - 1, controls)``."""
        if self.derived.names and "torch" in sys.modules and isinstance(states, sys.modules["torch"].Tensor):
            from stl_gym.world.torch_signals import extend_tensor

            return super().robustness(extend_tensor(self.derived.extend, states, actions), index, beta)
        return super().robustness(self.traces(states, actions)[0] if self.derived.names else states, index, beta)

    def judge(self, states: Any, index: Any = None, actions: Any = None) -> Scores:
        """As for `Engine`."""
        return super().judge(self.traces(states, actions)[0] if self.derived.names else states, index)

    def gradient(
        self, states: Any, index: Any = None, beta: float | None = None, weights: Any = None, actions: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """As for `Engine`."""
        if not self.derived.names:
            return super().gradient(states, index, beta, weights)
        return self.gradients(states, index, beta, weights, actions)[:2]

    def gradients(
        self, states: Any, index: Any = None, beta: float | None = None, weights: Any = None, actions: Any = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The robustness, its gradient by the states, and its own by the actions or None if no control is named."""
        traces, pull_back = self.traces(states, actions)
        scores, by_signals = super().gradient(traces, index, beta, weights)
        return scores, *pull_back(by_signals)

    def traces(self, states: Any, actions: Any = None) -> tuple[np.ndarray, PullBack]:
        """`DerivedSignals.extend`. Traces that have all of `signals` already pass through."""
        states = as_numbers(states, "States")
        if not self.derived.names or states.ndim < 2 or states.shape[-1] != len(self.world.dynamics.states):
            return states, lambda by_signals: (by_signals, None)
        return self.derived.extend(states, actions)
