"""Where on the floor a task's goals are best met, and so how robust a plan could be."""

from collections.abc import Callable

import numpy as np

from stl_gym.logic.analysis.structure import region_roles
from stl_gym.planning.search.margins import Ban, Margins
from stl_gym.planning.search.obligations import NEVER, Goal, Kind, Part, Task

_LATTICE, _MOST_SUMMITS, _MOST_MEETINGS = 16, 8, 64
_COMPASS = np.stack([np.cos(_angles := np.linspace(0, 2 * np.pi, 16, endpoint=False)), np.sin(_angles)], axis=1)


class Goals:
    """The *summits* of each goal: the places where its conditions, the walls and the lasting bans leave most margin.

    Attributes:
        lasting: the bans that hold from the first step to the last.
        chased: the conditions that change with time, and are about being in a region.
        lattice: places all over the floor.
        places: the summits, ``(summits, 2)``.
        steps: for a summit of a goal that moves, when it is there; otherwise -1.
    """

    def __init__(self, task: Task, margins: Margins, start: np.ndarray) -> None:
        self._task, self._margins, self._start, world = task, margins, start, margins.world
        tops = [part for part in _conjuncts(task.root) if part.kind is Kind.RELEASE and part.operands[0] is NEVER]
        kept = (part.operands[1].kept[0] for part in tops if part.interval in (None, (0, task.horizon)))
        self.lasting = frozenset(Ban(column) for columns in kept for column in columns - margins.moving)
        self.chased = {column for column in margins.moving if region_roles(margins.formulas[column]).goals}
        corners = np.vstack([np.reshape(world.extent, (2, 2)).T, start])
        self.size = float(np.ptp(corners, axis=0).max()) or 1.0
        low, high = world.state_limits[world.position].T
        box = (
            np.maximum(corners.min(axis=0) - self.size / 8, low),
            np.minimum(corners.max(axis=0) + self.size / 8, high),
        )
        self.lattice = _lattice(*box, _LATTICE)
        found = (goal for part in task.parts for side in part.operands for goal in side.goals)
        self.all: list[Goal] = list(dict.fromkeys([*task.root.goals, *found]))
        self._masks = np.zeros((len(self.all), max(len(margins.formulas), 1)), bool)
        for mask, goal in zip(self._masks, self.all, strict=True):
            mask[[*goal, *(ban.column for ban in self.lasting)]] = True
        seeds = [row for number in range(len(self.all)) for row in self._seeds(number)]
        rows = np.reshape(seeds, (-1, 5))
        self._owners, self.steps = rows[:, 0].astype(int), rows[:, 1].astype(int)
        self.places, self._heights = self._climb(rows[:, 2:4], rows[:, 4])

    def best_margin(self, is_reached: Callable[[float], np.ndarray] | None = None, level: float = 0.0) -> float:
        """A bound on the robustness, with only the summits that can be reached at this level."""
        heights = self._heights if is_reached is None else np.where(is_reached(level), self._heights, -np.inf)
        best, at_start = np.full(self._masks.shape[1], -np.inf), self._margins.at(self._start[None])[0]
        for number, goal in enumerate(self.all):
            best[list(goal)] = np.maximum(best[list(goal)], heights[self._owners == number].max(initial=-np.inf))
        for column in self._margins.held:  # a ban's summits are anywhere
            best[column] = self.size if not region_roles(self._margins.formulas[column]).goals else best[column]
        return min(_bound(self._task.root, np.maximum(best, at_start), at_start), self.size / 4)

    def fringe(self, level: float) -> np.ndarray:
        """Places round each summit at which its goal has only just this margin."""
        rows = np.flatnonzero((self._heights > 1.15 * level) & (self.steps < 0) & (self._heights < self.size / 4))
        inner, outer = np.zeros((len(rows), len(_COMPASS), 1)), np.full((len(rows), len(_COMPASS), 1), self.size)
        outer *= (self._heights[rows] * 8 / self.size).clip(max=1)[:, None, None]
        for _ in range(9):
            middle = (inner + outer) / 2
            holds = self._height(self.places[rows, None] + middle * _COMPASS, rows)[..., None] > 1.01 * level
            inner, outer = np.where(holds, middle, inner), np.where(holds, outer, middle)
        return (self.places[rows, None] + inner * _COMPASS).reshape(-1, 2)

    def route(self, row: int, until: int) -> tuple[int, np.ndarray]:
        """From a summit that moves, the first later one at step ``until`` or after, and each step's place up to it."""
        last = row
        while self.steps[last] < until and last + 1 < len(self.steps) and self.steps[last + 1] > self.steps[last]:
            last += 1
        steps, rows = np.arange(self.steps[row], self.steps[last]) + 1, slice(row, last + 1)
        return last, np.column_stack([np.interp(steps, self.steps[rows], x) for x in self.places[rows].T])

    def _seeds(self, number: int) -> list[list[float]]:
        """Rows of the goal's number, a step, a place, and the first stride of the climb."""
        world, margins, goal = self._margins.world, self._margins, self.all[number]
        names = sorted(set().union(*(region_roles(margins.formulas[x]).goals for x in goal)) & set(world.regions))
        seeds, areas = [], []
        for name in names:
            shape, outline = world.regions[name], world.regions[name].outline()
            if shape.path:
                last = int(np.clip(shape.path[-1][0] / world.dt + 1, 1, world.horizon))
                steps = np.unique([*np.linspace(0, last, _MOST_MEETINGS).round(), world.horizon])
                places, stride = outline.mean(axis=0) + shape.offset(world.dt * steps), np.ptp(outline) / 8
                seeds += [[number, step, *place, stride] for step, place in zip(steps, places, strict=True)]
            else:
                areas.append(_lattice(outline.min(axis=0), outline.max(axis=0), 7))
        if not names and not goal <= margins.held:
            areas = np.array_split(self.lattice, 2)
        found = []
        for area in areas:
            heights = np.where(self._masks[number], margins.at(area), np.inf).min(axis=1)
            heights = np.minimum(heights, margins.walls(area, area, self.size))
            found.append((-heights.max(), [*area[heights.argmax()], np.ptp(area, axis=0).max() / 8]))
        times = np.linspace(0, world.horizon, 9).round() if goal & margins.moving else [-1]
        return seeds + [[number, step, *row] for _, row in sorted(found)[:_MOST_SUMMITS] for step in times]

    def _climb(self, places: np.ndarray, strides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A compass search from all seeds at once."""
        rows, moves = np.arange(len(places)), np.vstack([[0, 0], _COMPASS])
        for _ in range(16):
            tries = places[:, None] + strides[:, None, None] * moves
            heights = self._height(tries, rows)
            best = heights.argmax(axis=1)
            places, strides = tries[rows, best], strides * np.where(best, 1, 0.4)
        return places, heights.max(axis=1)

    def _height(self, places: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For places ``(rows, tries, 2)``, on the goals of these summits."""
        flat, tries = places.reshape(-1, 2), places.shape[1]
        margins = self._margins.at(flat, np.repeat(self.steps[rows].clip(0) * self._margins.world.dt, tries))
        heights = np.where(np.repeat(self._masks[self._owners[rows]], tries, axis=0), margins, np.inf).min(axis=1)
        return np.minimum(heights, self._margins.walls(flat, flat, self.size / 4)).reshape(places.shape[:2])


def _bound(part: Part, best: np.ndarray, now: np.ndarray) -> float:
    """The robustness if each condition had its ``best`` margin at every step but the present one."""
    if part.kind is Kind.CONDITION:
        return float(now[part.condition])
    if part.kind in (Kind.ALL, Kind.ANY):
        values = [_bound(each, best, now) for each in part.operands]
        return min(values, default=np.inf) if part.kind is Kind.ALL else max(values, default=-np.inf)
    (left, right), is_late = part.operands, bool(part.interval and part.interval[0])
    at_once, later = _bound(right, best, best if is_late else now), _bound(right, best, best)
    if part.kind is Kind.UNTIL:
        return max(-np.inf if is_late else at_once, min(_bound(left, best, now), later))
    return max(at_once, _bound(left, best, best) if is_late else -np.inf)


def _conjuncts(part: Part) -> list[Part]:
    return [x for each in part.operands for x in _conjuncts(each)] if part.kind is Kind.ALL else [part]


def _lattice(low: np.ndarray, high: np.ndarray, side: int) -> np.ndarray:
    shares = (np.arange(side) + 0.5) / side
    return low + (high - low) * np.stack(np.meshgrid(shares, shares), axis=-1).reshape(-1, 2)
