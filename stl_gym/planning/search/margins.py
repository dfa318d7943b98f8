"""A task's conditions as margins over the floor: at places, and along straight edges."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import signals_read
from stl_gym.logic.engine import Engine
from stl_gym.logic.rules import Rules
from stl_gym.logic.semantics.segments import relative_position
from stl_gym.planning.search.obligations import Task
from stl_gym.world.obstacles import ConvexPieces
from stl_gym.world.scoring import conditions_for
from stl_gym.world.shapes import Shape
from stl_gym.world.world import World

# The search adds this to a formula where obstacles move, so that they are a condition like any other.
CLEAR_OF_MOVERS = f.Region("clear of obstacles that move")
_MOST_SWEPT_OBSTACLES, _MOST_SWEPT_REGIONS = 60, 16  # copies of each


class Ban(NamedTuple):
    """A condition to keep along a whole leg."""

    column: int
    is_swept: bool = False  # what moves counts wherever it ever is, and otherwise only where it ends


class Margins:
    """A column for each of a task's conditions, in which all atoms that read more than the position count as met.

    Attributes:
        mixed: for each condition with such an atom, a further column in which they count as failed.
        moving: the columns that change with time.
        held: the columns that some part of the task demands step after step.
    """

    def __init__(self, task: Task, world: World, rules: Rules) -> None:
        self.world, self._rules, self._end = world, rules, world.dt * world.horizon
        self._movers = task.conditions.index(CLEAR_OF_MOVERS) if CLEAR_OF_MOVERS in task.conditions else None
        self._exact = [f.Truth(True) if each is CLEAR_OF_MOVERS else each for each in task.conditions]
        self._meanings = conditions_for(self._exact, world)
        reads = [set(signals_read(each, self._meanings)) for each in self._exact]
        self._frames = [name for name in world.regions if any(x & set(relative_position(name)) for x in reads)]
        relative = [signal for name in self._frames for signal in relative_position(name)]
        self._signals, self._positions = (*world.vehicle.inputs, *relative), {"x", "y", *relative}
        mixed = [column for column, read in enumerate(reads) if read - self._positions]
        self.mixed = {column: len(reads) + k for k, column in enumerate(mixed)}
        self.formulas = [
            *(self._assume(x, True) for x in self._exact),
            *(self._assume(self._exact[x], False) for x in mixed),
        ]
        self.moving = {k for k, read in enumerate([*reads, *(reads[x] for x in mixed)]) if read & set(relative)}
        self.moving |= {self._movers} if self._movers is not None else set()
        sides = (part.operands[part.kind.name == "RELEASE"].kept for part in task.parts)
        self.held = frozenset[int]().union(*(columns for side in sides for columns in side))
        self._points = Engine(self.formulas or ["true"], self._signals, self._meanings)

    def at(self, places: np.ndarray, seconds: Any = 0.0) -> np.ndarray:
        """``(places, columns)``, for places ``(places, 2)``."""
        seconds = np.reshape(seconds, (-1, 1))
        margins = self._points.robustness(self._traces(places[:, None], seconds))
        if self._movers is not None:
            margins[:, self._movers] = self._clear_of_movers(places, places, seconds[:, 0])
        return margins

    def walls(self, starts: np.ndarray, ends: np.ndarray, cap: float, floor: float = -np.inf) -> np.ndarray:
        """Each edge's margin to the limits and to the obstacles that stand still, as far as it lies in the range."""
        world, (low, high) = self.world, self.world.state_limits[self.world.position].T
        margins = np.minimum(np.minimum(starts, ends) - low, high - np.maximum(starts, ends)).min(axis=-1).clip(max=cap)
        if world.floor.obstacles and (still := world.floor.obstacles.still):
            contacts = still.contacts(starts, ends, cap + world.radius, floor + world.radius)
            margins = np.minimum(margins, contacts.distances - world.radius)
        return margins

    def along(self, starts: np.ndarray, ends: np.ndarray, bans: Iterable[Ban]) -> np.ndarray:
        """Each edge's least margin under these bans."""
        margins, edges = np.full(len(starts), np.inf), np.stack([starts, ends], axis=1)
        for column, is_swept in bans:
            if column == self._movers:
                found = [self._mover_pieces[is_swept].contacts(starts, ends).distances - self.world.radius]
            else:
                frames = (self.world.regions[name] for name in self._frames if is_swept)
                times = {self._end, *(time for shape in frames for time in self._sweep(shape, _MOST_SWEPT_REGIONS))}
                found = [self._steps.robustness(self._traces(edges, time), column) for time in times]
            margins = np.min([margins, *found], axis=0)
        return margins

    def exact(self, inputs: np.ndarray, seconds: np.ndarray, index: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The conditions as they are written, on states and controls ``(traces, 1 or 2 samples, inputs)``.

        With an index, also the gradient ``(traces, inputs)`` by a shift of the whole trace. Without, it is empty.
        """
        engine = self._exact_engines[inputs.shape[1] > 1]
        traces = self._traces(inputs[..., self.world.position], seconds)
        traces[..., : inputs.shape[2]] = inputs
        if index is None:
            return engine.robustness(traces), np.empty(0)
        margins, gradient = engine.gradient(traces, index)
        by_inputs, relative = np.split(gradient.sum(axis=1), [inputs.shape[2]], axis=1)
        by_inputs[:, self.world.position] += relative.reshape(len(inputs), len(self._frames), 2).sum(axis=1)
        return margins, by_inputs

    @cached_property
    def _mover_pieces(self) -> list[ConvexPieces]:
        """Where the obstacles that move end, and all the floor that they sweep."""
        movers, sets = [shape for shape in self.world.obstacles.values() if shape.path], []
        for times in ([[self._end]] * len(movers), [self._sweep(shape, _MOST_SWEPT_OBSTACLES) for shape in movers]):
            placed = ((shape.pieces(), shape.offset(own)) for shape, own in zip(movers, times, strict=True))
            copies = [
                (corners + x, rounding) for pieces, offsets in placed for x in offsets for corners, rounding in pieces
            ]
            sets.append(ConvexPieces(copies, [0] * len(copies)))
        return sets

    def _sweep(self, shape: Shape, most: int) -> list[float]:
        """Times at which a shape's copies cover about all that it sweeps."""
        times = np.linspace(0, min(self._end, max(shape.path[-1][0], 0)), 2000)
        cells = np.round(shape.offset(times) / (np.ptp(shape.outline(), axis=0).min() / 3))
        times = np.sort(times[np.unique(cells @ [1, 1j], return_index=True)[1]])
        return [*times[:: len(times) // most + 1].tolist(), self._end]

    @cached_property
    def _steps(self) -> Engine:
        held = {*self.held, *(self.mixed[column] for column in self.held & self.mixed.keys())}
        return self._on_steps(self.formulas, held)

    @cached_property
    def _exact_engines(self) -> tuple[Engine, Engine]:
        if not self.mixed:
            return self._points, self._steps
        return Engine(self._exact, self._signals, self._meanings), self._on_steps(self._exact, self.held)

    def _on_steps(self, formulas: Sequence[f.Formula], held: Any) -> Engine:
        always = [f.Always(each) if column in held else f.Truth(True) for column, each in enumerate(formulas)]
        return Engine(always or ["true"], self._signals, self._meanings, self._rules)

    def _traces(self, places: np.ndarray, seconds: Any) -> np.ndarray:
        traces = np.zeros((*places.shape[:-1], len(self._signals)))
        traces[..., self.world.position] = places
        for k, name in enumerate(self._frames):
            first = len(self.world.vehicle.inputs) + 2 * k
            traces[..., first : first + 2] = places - self.world.regions[name].offset(seconds)
        return traces

    def _clear_of_movers(self, starts: np.ndarray, ends: np.ndarray, seconds: Any) -> np.ndarray:
        movers = [(shape.offset(seconds), pieces) for shape, pieces in self.world.floor.obstacles.moving]  # type: ignore[union-attr]
        return (
            np.min([pieces.contacts(starts - x, ends - x).distances for x, pieces in movers], axis=0)
            - self.world.radius
        )

    def _assume(self, formula: Any, value: bool) -> f.Formula:
        if set(signals_read(formula, self._meanings)) <= self._positions:
            return formula
        match formula:
            case f.Region(name):
                return self._assume(self._meanings[name], value)
            case f.Not(operand):
                return ~self._assume(operand, not value)
            case f.Junction(operands):
                return type(formula)(tuple(self._assume(operand, value) for operand in operands))
            case f.Implies(left, right):
                return self._assume(~left | right, value)
        return f.Truth(value)
