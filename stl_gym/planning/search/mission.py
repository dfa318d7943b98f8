"""One formula from one start: search at the best margin that the floor allows, then drive what is found."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import region_roles
from stl_gym.planning.costs import Aim
from stl_gym.planning.problems import Problems
from stl_gym.planning.search.driving import drive
from stl_gym.planning.search.goals import Goals
from stl_gym.planning.search.itinerary import Itinerary, Search
from stl_gym.planning.search.margins import CLEAR_OF_MOVERS, Margins
from stl_gym.planning.search.obligations import Task
from stl_gym.planning.search.pace import Envelope, Pace, Style
from stl_gym.planning.search.roadmap import Roadmap
from stl_gym.world.scoring import with_radius

_NEARLY = 0.97  # of the best margin
_LEAST = 0.04  # of the best margin: the lowest level that is searched
_MOST_MOVES, _MOVES_FOR_A_BETTER_MARGIN = 3000, 600


_EASY = Style(share=0.92, straying=0.3, sharpest=1)
_QUICK = Style(share=0.98, straying=1, sharpest=2)
_FLAT_OUT = Style(share=1, straying=30, sharpest=4)
_CAREFUL = Style(share=0.65, straying=0.1, sharpest=1)
_CRAWL = Style(share=0.4, straying=0.05, sharpest=1)


class _Tactics(NamedTuple):
    styles: tuple[Style, ...]  # in the order in which they are tried
    haste: float  # these two are as for `Search`
    rounds: int


_TACTICS = {
    None: _Tactics((_EASY, _QUICK, _CAREFUL, _FLAT_OUT, _CRAWL), 0.3, 1),
    "time": _Tactics((_FLAT_OUT, Style(0.995, 4, 4), _QUICK, _EASY, _CAREFUL, _CRAWL), 100, 3),
    "length": _Tactics((_EASY, _QUICK, _CAREFUL, _CRAWL, _FLAT_OUT), 0.001, 4),
    "effort": _Tactics((*(Style(0.8**k, 0.3, 1) for k in range(12, 0, -1)), _EASY, _QUICK, _FLAT_OUT), 0.3, 2),
}
_GOOD_ENOUGH = {_EASY: 0.9, _QUICK: 0.6}  # the share of the best margin at which no further style is tried


class Mission:
    """The search for one problem, whose roadmaps serve all its tries."""

    def __init__(self, problem: Problems, aim: Aim) -> None:
        suite, self._start = problem.suite, problem.starts[0]
        self._problem, self._aim, self._world = problem, aim, suite.world
        written = self._world.floor.without_groups(suite[problem.index[0]])
        formula = with_radius(written, self._world)
        if any(shape.path for shape in self._world.obstacles.values()):
            formula &= f.Always(CLEAR_OF_MOVERS)
        self._task = Task(formula, self._world.horizon, suite.rules.duties)
        self._margins = Margins(self._task, self._world, suite.rules)
        self._goals = Goals(self._task, self._margins, self._start[self._world.position])
        self._envelope = Envelope(self._world, self._start)
        _, forbidden, triggers = region_roles(written)
        self._banned = [x for name, x in self._world.regions.items() if name in forbidden | triggers and not x.path]
        self._roadmaps: list[Roadmap] = []
        self._best, place = self._goals.best_margin(), self._start[None, self._world.position]
        self._at_start = float(self._margins.walls(place, place, self._goals.size)[0])

    def plans(self) -> Iterator[tuple[np.ndarray, float]]:
        """Actions with their exact robustness, the most promising first. It ends once one is as good as aimed for."""
        if self._best <= 0:
            return
        if not self._aim.is_robustness:
            found = list(self._cheapest())
            yield from found
            if any(score >= self._aim.margin for _, score in found):
                return
            self._aim = Aim()  # the margin is out of reach, so come as near as can be
        yield from self._most_robust()

    def _most_robust(self) -> Iterator[tuple[np.ndarray, float]]:
        top, best = _NEARLY * self._reachable_margin(), -math.inf
        for style in _TACTICS[None].styles if top > 0 else ():
            ceiling = min(top, self._at_start)
            if found := self._highest(top, style, best):
                level, itinerary = found
                levels = self._levels(itinerary, level, min(level / _NEARLY, top))
                if levels.min() < levels.max():  # a slow zone allows less than the floor does
                    ceiling = level = min(0.9 * levels.min(), ceiling)
                actions, score = self._drive(itinerary, levels, 0.98 * level)
                best = max(best, score)
                yield actions, score
            if best >= _GOOD_ENOUGH.get(style, 1e-6) * ceiling:
                return

    def _cheapest(self) -> Iterator[tuple[np.ndarray, float]]:
        """Each style at the margin, and with a little to spare if that fails."""
        margin, styles, is_met = self._aim.margin, _TACTICS[self._aim.minimize].styles, False
        for style in styles if margin < self._best else ():
            for spare in (0.004, 0.05, 0.4):
                level = margin + spare * min(self._best - margin, self._world.floor.region_width)
                if not (itinerary := self._search(level, style, _MOVES_FOR_A_BETTER_MARGIN)):
                    break
                actions, score = self._drive(itinerary, self._levels(itinerary, level, level), margin + 1e-9)
                yield actions, score
                if is_met := is_met or score >= margin:
                    break
            if is_met and self._aim.minimize != "effort":  # slower saves on speed, but not always on steering
                return

    def _reachable_margin(self) -> float:
        """The best margin, with the narrowest gap on the way to each goal."""
        roadmap, low, high = self._roadmap(_NEARLY * self._best), 0.0, self._best
        summits = slice(1, 1 + len(self._goals.places))

        def is_reached(level: float) -> np.ndarray:
            return roadmap.tree(0, self._goals.lasting, level)[0][summits] < math.inf

        if self._goals.best_margin(is_reached, _NEARLY * high) >= _NEARLY * high:
            return high
        while high - low > 0.02 * high and high > 1e-4 * self._best:
            level = (low + high) / 2
            low, high = (level, high) if self._goals.best_margin(is_reached, level) >= level else (low, level)
        return low

    def _highest(self, top: float, style: Style, to_beat: float) -> tuple[float, Itinerary] | None:
        """By bisection, the highest level at which an itinerary is found."""
        if itinerary := self._search(top, style, _MOVES_FOR_A_BETTER_MARGIN):
            return top, itinerary
        low, high = max(_LEAST * top, 1.1 * to_beat), top
        if low >= top or not (
            itinerary := self._search(low, style, _MOST_MOVES if to_beat <= 0 else _MOVES_FOR_A_BETTER_MARGIN)
        ):
            return None
        while high - low > 0.07 * top:
            level = (low + 2 * high) / 3 if high == top else (low + high) / 2
            found = self._search(level, style, _MOVES_FOR_A_BETTER_MARGIN)
            low, high, itinerary = (level, high, found) if found else (low, level, itinerary)
        return low, itinerary

    def _search(self, level: float, style: Style, most_moves: int) -> Itinerary | None:
        room = max(level, 0.3 * min(self._best, self._world.floor.region_width)) if self._aim.is_robustness else level
        room = max(room, 0.05 * self._envelope.top_speed if self._envelope.top_speed < self._goals.size else 0)
        pace, (_, haste, rounds) = Pace(self._envelope, style, room, self._world.radius), _TACTICS[self._aim.minimize]
        limits = {column: speed for column, (speed, _) in self._slow_zones(level).items()}
        search = Search(self._task, self._goals, self._roadmap(level), pace, level, limits, haste, rounds)
        heading = self._world.vehicle.heading
        return search.run(None if heading is None else self._world.vehicle.bearing(self._start[heading]), most_moves)

    def _levels(self, itinerary: Itinerary, level: float, aimed: float) -> np.ndarray:
        """The margins to drive for, as `drive` takes them."""
        levels = np.full(len(self._margins.formulas) + 1, aimed)
        for column, (_, margin) in self._slow_zones(level).items():
            if (self._margins.at(itinerary.places)[:, self._margins.mixed[column]] < level * (1 - 1e-6)).any():
                levels[column] = margin
        return levels

    def _drive(self, itinerary: Itinerary, levels: np.ndarray, enough: float) -> tuple[np.ndarray, float]:
        return drive(self._problem, itinerary, self._margins, self._envelope, levels, min(enough, self._at_start))

    def _slow_zones(self, level: float) -> dict[int, tuple[float, float]]:
        """For each ban that low speed can keep, such as ``zone -> v < 1``: a speed, and the margin that it gives."""
        zones, envelope, roadmap = {}, self._envelope, self._roadmap(level)
        for column in self._margins.mixed.keys() & self._margins.held:
            worst = roadmap.places[roadmap.at_places[:, self._margins.mixed[column]].argmin()]
            probes = envelope.inputs[:: len(envelope.inputs) // 3000 + 1].copy()
            speeds, probes[:, self._world.position] = envelope.speeds[:: len(envelope.inputs) // 3000 + 1], worst
            margins = self._margins.exact(probes[:, None], np.zeros((1, 1)))[0][:, column]
            wanted = min(level, 0.6 * margins.max() * level / self._best) if self._aim.is_robustness else level
            too_fast = speeds[margins < wanted].min(initial=math.inf)
            speed = speeds[speeds < too_fast].max(initial=0)
            zones[column] = (0.95 * speed if speed and too_fast < math.inf else math.inf), wanted
        return zones

    def _roadmap(self, level: float) -> Roadmap:
        for roadmap in self._roadmaps:
            if 0.6 * roadmap.margin <= level <= roadmap.margin:
                return roadmap
        given = np.vstack([self._start[self._world.position], self._goals.places, self._goals.fringe(level)])
        self._roadmaps.append(Roadmap(self._margins, given, self._goals.lattice, self._banned, level))
        return self._roadmaps[-1]
