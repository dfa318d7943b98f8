"""A* over stops and waits. A state is a place on the roadmap, a step, and what the formula still asks."""

import heapq
import math
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from stl_gym.planning.search.goals import Goals
from stl_gym.planning.search.margins import Ban
from stl_gym.planning.search.obligations import NEVER, Clause, Goal, Kind, Task, asks_no_more
from stl_gym.planning.search.pace import Pace
from stl_gym.planning.search.roadmap import Roadmap

_GREED = {0: 1.02, 120: 1.3, 200: 2.0, 320: 5.0}  # the heuristic's weight, from this many moves on
_MOST_PATCHES = 4  # of one goal, that are tried from one place


class Itinerary(NamedTuple):
    """Where to be at each step, and why."""

    places: np.ndarray  # (horizon + 1, 2)
    needs: np.ndarray  # (horizon + 1, columns): the conditions that it relies on
    bearings: np.ndarray  # (horizon + 1,): while a car turns round; otherwise NaN


class _Visit(NamedTuple):
    place: int
    step: int
    clause: Clause
    cost: float
    bearing: float | None
    before: "_Visit | None"
    move: np.ndarray  # the places since the visit before
    bearings: np.ndarray = np.empty(0)  # at its first places, if those turn a car round


class _Leg(NamedTuple):
    target: int
    bans: frozenset[Ban]
    not_before: int  # the step of arrival
    escort: int = 0  # the step until which to go along with a goal that moves


class Search:
    """One search, in which a condition holds if its margin is at least ``level``.

    Args:
        speed_limits: for some columns, the speed at which they hold wherever the vehicle is.
        haste: the cost of a step, where a length of one step at top speed costs 1.
        rounds: of pulling each leg taut.
    """

    def __init__(
        self, task: Task, goals: Goals, roadmap: Roadmap, pace: Pace, level: float, speed_limits: dict[int, float],
        haste: float, rounds: int,
    ) -> None:  # fmt: skip
        self._task, self._goals, self._roadmap, self._pace, self._level = task, goals, roadmap, pace, level
        self._margins, self._dt = roadmap.margins, roadmap.margins.world.dt
        self._speed_limits, self._haste, self._rounds = speed_limits, haste, rounds
        self._speed = pace.envelope.top_speed
        self._only_at_rest = list(self._margins.mixed.keys() - self._margins.held)
        self._holds = roadmap.at_places >= level
        self._patches, self._field, self._tour = (
            cache(self._find_patches),
            cache(self._find_field),
            cache(self._find_tour),
        )
        self._timed = cache(self._time_leg)

    def run(self, bearing: float | None, most_moves: int) -> Itinerary | None:
        """The cheapest itinerary that is found, for a vehicle that begins at this bearing."""
        start, order, greed = self._roadmap.places[:1], count(), _GREED[0]
        queue: list[tuple[float, int, float, float, _Visit, _Leg | None]] = []
        seen: dict[tuple[int, frozenset], list[_Visit]] = {}

        def push(visit: _Visit, leg: _Leg | None, cost: float, to_go: float) -> None:
            if to_go < math.inf:
                heapq.heappush(queue, (cost + greed * to_go, -next(order), cost, to_go, visit, leg))

        for clause in self._task.begin(self._runs(start, 0, False)[0][2]):
            push(_Visit(0, 0, clause, 0.0, bearing, None, start), None, 0.0, 0.0)
        for moves in range(most_moves):
            if moves in _GREED:
                greed = _GREED[moves]
                queue[:] = sorted((each[2] + greed * each[3], *each[1:]) for each in queue)
            while queue:
                *_, visit, leg = heapq.heappop(queue)
                if leg is not None:  # legs are worked out only when they come up
                    for after in self._drive(visit, leg):
                        push(after, None, after.cost, self._to_go(after.place, after.step, after.clause))
                    break
                rivals = seen.setdefault((visit.place, frozenset(each[:2] for each in visit.clause)), [])
                if any(_is_as_good(rival, visit) for rival in rivals):
                    continue
                rivals.append(visit)
                if self._can_rest(visit):
                    return self._itinerary(visit)
                for after in self._wait(visit):
                    push(after, None, after.cost, self._to_go(after.place, after.step, after.clause))
                for leg, length, goal in self._legs(visit):
                    arrival = max(visit.step + length / self._speed, leg.not_before)
                    cost = visit.cost + length / self._speed + self._haste * (arrival - visit.step)
                    push(visit, leg, cost, self._to_go(leg.target, arrival, visit.clause, goal))
                break
        return None

    def _legs(self, visit: _Visit) -> Iterator[tuple[_Leg, float, Goal]]:
        """Legs to the goals of the open obligations: past all that could do harm, and past only what must."""
        hard, soft, goals = set[int](), set[int](), dict[Goal, int]()
        for part, first, last in visit.clause:
            (left, right), is_until = part.operands, part.kind is Kind.UNTIL
            must, may = (left if is_until else right).kept
            is_certain = is_until or (not first and (last == self._task.horizon or left is not NEVER))
            hard, soft = hard | (must if is_certain else set()), soft | must | may
            if not is_until and must & self._goals.chased:
                yield from self._escorts(visit, must, first, last)
                continue
            wanted = right.goals if is_until or first else left.goals
            wanted = wanted + [frozenset([x]) for x in must & self._margins.moving if not is_until]
            goals |= {goal: min(first, goals.get(goal, first)) for goal in wanted}
        soft |= {self._margins.mixed[column] for column in soft & self._margins.mixed.keys()}
        moving, soft = (soft & self._margins.moving) - self._goals.chased, soft - self._goals.chased
        musts = frozenset(Ban(column) for column in hard - self._margins.moving)
        parked = frozenset(Ban(column) for column in moving)
        swept = frozenset(Ban(column, True) for column in moving)
        for goal, opening in sorted(goals.items(), key=lambda item: sorted(item[0])):
            for target, not_before in self._targets(visit, goal, musts):
                both = self._holds[visit.place] & self._holds[target]
                careful, longest = musts | {Ban(column) for column in soft - moving if both[column]}, math.inf
                for bans in dict.fromkeys([careful | swept, careful | parked, careful, musts]):
                    length = float(self._roadmap.tree(visit.place, bans, self._level)[0][target])
                    if length < 0.95 * longest:
                        # A leg that may set off a duty, or meet something, is tried after one that cannot.
                        longest, risk = length, 1 + 0.1 * (longest < math.inf)
                        yield _Leg(target, bans, not_before), length * risk, goal
                        if opening > visit.step + 1.5 * length / self._speed + 2:
                            yield _Leg(target, bans, opening), length * risk + 1e-6, goal

    def _escorts(self, visit: _Visit, goal: Goal, first: int, last: int) -> Iterator[tuple[_Leg, float, Goal]]:
        """Meet a goal that moves by the step ``first``, or be with it already, and stay with it until ``last``."""
        goals, bans = self._goals, self._goals.lasting
        distances, rows = (
            self._roadmap.tree(visit.place, bans, self._level)[0],
            np.flatnonzero(goals.steps >= visit.step),
        )
        is_met = self._margins.at(goals.places[rows], goals.steps[rows] * self._dt)[:, list(goal)].min(axis=1)
        rows = rows[(is_met >= self._level) & (distances[rows + 1] < math.inf)]
        for row in rows[np.argsort(abs(goals.steps[rows] - max(first - 1, visit.step)), kind="stable")[:3]].tolist():
            yield _Leg(row + 1, bans, int(goals.steps[row]), last), float(distances[row + 1]), goal

    def _targets(self, visit: _Visit, goal: Goal, bans: frozenset[Ban]) -> list[tuple[int, int]]:
        """The nearest place of each patch, or the first meetings with a goal that moves, each with its step."""
        distances, goals = self._roadmap.tree(visit.place, bans, self._level)[0], self._goals
        if goal & self._goals.chased or (goal & self._margins.moving) - self._margins.held:
            rows = np.flatnonzero(goals.steps >= 0)
            is_met = self._margins.at(goals.places[rows], goals.steps[rows] * self._dt)[:, list(goal)].min(axis=1)
            least = visit.step + distances[rows + 1] / self._speed
            rows = rows[(is_met >= self._level) & (least <= goals.steps[rows]) & (rows + 1 != visit.place)]
            rows = rows[np.argsort(goals.steps[rows], kind="stable")]
            return [(int(row) + 1, 0) for row in rows[[k for k in (0, 1, 2, 4, 7, 12, 20, 40) if k < len(rows)]]]
        nearest = [int(patch[distances[patch].argmin()]) for patch in self._patches(goal)]
        nearest = [place for place in dict.fromkeys(nearest) if place != visit.place and distances[place] < math.inf]
        return [(place, 0) for place in sorted(nearest, key=distances.__getitem__)[:_MOST_PATCHES]]

    def _drive(self, visit: _Visit, leg: _Leg) -> Iterator[_Visit]:
        places, length, first, last = self._timed(visit.place, leg.target, leg.bans)
        first, last = (first, last) if length else [visit.bearing or 0.0] * 2
        here, (turn, bearings) = self._roadmap.places[visit.place], self._turn(visit, first, leg.bans)
        delay = max(leg.not_before - visit.step - len(turn) - len(places), 0)
        move, bearings = np.vstack([np.tile(here, (delay, 1)), turn, places]), np.append([np.nan] * delay, bearings)
        must = [column for each in visit.clause for column in each.part.operands[not each.is_until].kept[0]]
        if columns := list(self._margins.moving.intersection(must) - self._goals.chased):
            move, order = np.vstack([here, move]), self._dodging(np.vstack([here, move]), visit.step, columns)
            bearings = np.r_[np.nan, bearings, [np.nan] * len(places)][order.round().astype(int)]
            move = np.column_stack([np.interp(order, np.arange(len(move)), column) for column in move.T])
        target = leg.target
        if leg.escort and len(move):
            row, route = self._goals.route(target - 1, leg.escort)
            target, move = row + 1, np.vstack([move, route[max(visit.step + len(move) - leg.not_before, 0) :]])
        if not len(move) or visit.step + len(move) > self._task.horizon:
            return
        clauses = [visit.clause]
        for begin, end, truths in self._runs(move, visit.step + 1, False):
            clauses = self._task.advance(clauses, begin, end, truths)
        cost = visit.cost + length / self._speed + self._haste * len(move)
        for clause in clauses:
            yield _Visit(target, visit.step + len(move), clause, cost, last, visit, move, bearings)

    def _turn(self, visit: _Visit, bearing: float, bans: frozenset[Ban]) -> tuple[np.ndarray, np.ndarray]:
        """The places and bearings of the first way to turn that there is room for, or else of the freest."""
        here, best = self._roadmap.places[visit.place], None
        for offsets, bearings in self._pace.turns(bearing if visit.bearing is None else visit.bearing, bearing):
            if not offsets.any():
                return here + offsets, bearings
            ends, still = (
                (here + offsets[:-1], here + offsets[1:]),
                [x for x in bans if x.column not in self._margins.moving],
            )
            room = min(self._margins.walls(*ends, self._level).min(), self._margins.along(*ends, still).min())
            best = (room, here + offsets, bearings) if best is None or room > best[0] else best
            if room >= 0.9 * self._level:
                break
        return best[1:]  # type: ignore[index]

    def _time_leg(self, source: int, target: int, bans: frozenset[Ban]) -> tuple[np.ndarray, float, float, float]:
        """Its places, its length, and its first and last bearing."""
        if source == target:
            return self._roadmap.places[[source]], 0.0, math.nan, math.nan
        before = self._roadmap.tree(source, bans, self._level)[1]
        corners = self._roadmap.way(before, target, bans, self._level, self._rounds)
        ways, places = np.diff(corners, axis=0), self._pace.along(corners, self._limits_at)
        return places, float(np.linalg.norm(ways, axis=1).sum()), math.atan2(*ways[0]), math.atan2(*ways[-1])

    def _limits_at(self, places: np.ndarray) -> np.ndarray:
        limits = np.full(len(places), np.inf)
        for column, speed in self._speed_limits.items():
            limits[(self._margins.at(places)[:, self._margins.mixed[column]] < self._level) & (limits > speed)] = speed
        return limits

    def _dodging(self, places: np.ndarray, step: int, columns: list[int]) -> np.ndarray:
        """The quickest order of these places, with halts and retreats, that keeps conditions which move; or none."""
        shifts = np.linspace(-self._pace.slack, self._pace.slack, 5)[:, None] * self._dt

        def is_free(points: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
            seconds = np.broadcast_to(steps * self._dt + shifts, (len(shifts), len(points))).ravel()
            margins = self._margins.at(np.tile(points, (len(shifts), 1)), seconds)[:, columns]
            return margins.reshape(len(shifts), len(points), -1).min(axis=(0, 2)) >= self._level

        if is_free(places, step + np.arange(len(places)))[1:].all():
            return np.arange(1, len(places))
        inertia = math.ceil(min(self._speed / self._pace.envelope.acceleration, 12))
        reached = [np.arange(len(places)) == 0]
        while not reached[-1][-1]:
            near = np.flatnonzero(np.convolve(reached[-1], [not inertia, 1, 1])[1:-1])
            if not len(near) or step + len(reached) > self._task.horizon:
                return np.arange(0)
            reached.append(np.zeros(len(places), bool))
            reached[-1][near] = is_free(places[near], step + len(reached) - 1)
        way = [len(places) - 1]
        for row in reached[-2:0:-1]:  # backwards, so that it waits early and then keeps going
            way.append(next(k for k in (way[-1] - 1, way[-1], way[-1] + 1) if 0 <= k < len(row) and row[k]))
        ramp = 2 * (inertia // 2) + 1  # the steps that it takes to halt
        padded = np.pad([0, *way[::-1]], (ramp // 2, ramp - 1), "edge")
        return np.convolve(padded, np.ones(ramp), "valid")[1:] / ramp

    def _wait(self, visit: _Visit) -> Iterator[_Visit]:
        """Until the formula asks something else."""
        for begin, end, truths in self._runs_at_rest(visit):
            clauses, following = self._task.next_change([visit.clause], begin, end, truths)
            if clauses != [visit.clause]:
                steps, here = following - 1 - visit.step, self._roadmap.places[visit.place]
                cost, move = visit.cost + self._haste * steps, np.tile(here, (steps, 1))
                others = (clause for clause in clauses if clause != visit.clause)
                yield from (_Visit(visit.place, following - 1, x, cost, visit.bearing, visit, move) for x in others)
                return

    def _can_rest(self, visit: _Visit) -> bool:
        visits = (x for each in visit.clause if each.is_until for x in each.part.visits - self._margins.moving)
        if not self._holds[visit.place, list(visits)].all():
            return False
        clauses = [visit.clause]
        for run in self._runs_at_rest(visit):
            clauses = self._task.advance(clauses, *run)
        return frozenset() in clauses

    def _runs_at_rest(self, visit: _Visit) -> list[tuple[int, int, int]]:
        steps, here = self._task.horizon - visit.step, self._roadmap.places[visit.place]
        runs = (
            self._runs(np.tile(here, (steps if self._margins.moving else 1, 1)), visit.step + 1, True) if steps else []
        )
        return [*runs[:-1], *((begin, self._task.horizon, truths) for begin, _, truths in runs[-1:])]

    def _runs(self, places: np.ndarray, step: int, is_at_rest: bool) -> list[tuple[int, int, int]]:
        """The first and last step of each stretch on which the same conditions hold, and those as bits."""
        holds = self._truths(places, step)
        holds[:, self._only_at_rest] &= is_at_rest
        firsts = [0, *(np.flatnonzero((holds[1:] != holds[:-1]).any(axis=1)) + 1).tolist()]
        bits = (int.from_bytes(row.tobytes(), "little") for row in np.packbits(holds[firsts], 1, "little"))
        return [(step + a, step + b - 1, x) for a, b, x in zip(firsts, [*firsts[1:], len(places)], bits, strict=True)]

    def _truths(self, places: np.ndarray, step: int) -> np.ndarray:
        return self._margins.at(places, (step + np.arange(len(places))) * self._dt) >= self._level * (1 - 1e-6)

    def _to_go(self, place: int, step: float, clause: Clause, met: Goal = frozenset()) -> float:
        """The heuristic: a tour of all that must be visited, and the time for which duties recur."""
        visits, waiting, recurring = set[int](), 0.0, 0.0
        for part, first, last in clause:
            right, own = part.operands[1], part.visits - self._margins.moving - met
            if part.kind is Kind.RELEASE and not first:
                recurring = max(recurring, last - step if right.can_wait and right.visits else 0)
                continue
            visits, waiting = visits | own, max(waiting, first - step)
            for column in own & (right.goals[0] if len(right.goals) == 1 else frozenset()):
                if step + self._field(column)[place] > (last if part.kind is Kind.UNTIL else first) + 1:
                    return math.inf
            if part.is_forgiven and part.interval and own:  # of a patrol's stops, the longest unseen comes first
                waiting += 0.2 * (step - last + part.interval[1])
        nearest = min((self._field(column)[place] for column in visits), default=0.0)
        tour = nearest + self._tour(frozenset(visits))
        if step + tour / 1.05 > self._task.horizon + 1:
            return math.inf
        return tour + self._haste * max(tour, waiting) + (1 + self._haste) * recurring + 0.01 * len(visits)

    def _find_tour(self, columns: frozenset[int]) -> float:
        """The length of a minimum spanning tree, in steps at top speed."""
        rest, total = sorted(columns), 0.0
        gaps = dict.fromkeys(rest[1:], math.inf)
        for _ in rest[1:]:
            gaps = {
                x: min(gap, self._field(rest[0])[self._holds[:, x]].min(initial=math.inf)) for x, gap in gaps.items()
            }
            rest[0] = min(gaps, key=gaps.__getitem__)
            total += gaps.pop(rest[0])
        return total

    def _find_field(self, column: int) -> np.ndarray:
        """Each place's distance from where a condition holds, in steps at top speed."""
        graph, sources = self._roadmap.graph(self._goals.lasting, self._level), np.flatnonzero(self._holds[:, column])
        return dijkstra(graph, indices=sources, min_only=True) / self._speed

    def _find_patches(self, goal: Goal) -> list[np.ndarray]:
        """Where bans move, the places that they never come to are patches too."""
        margins, places = self._margins, self._roadmap.places
        swept, still = (
            [Ban(column, True) for column in (margins.moving & margins.held) - self._goals.chased],
            list(goal - margins.moving),
        )
        inside = np.asarray(self._holds[:, still].all(axis=1))

        def holds(points: np.ndarray) -> np.ndarray:
            return np.all(margins.at(points)[:, still] >= self._level, axis=1)

        patches = self._roadmap.patches(inside, holds) if len(still) == len(goal) else []
        if swept:
            patches += self._roadmap.patches(inside & (margins.along(places, places, swept) >= self._level), holds)
        return patches

    def _itinerary(self, last: _Visit) -> Itinerary:
        steps = self._task.horizon + 1
        places, bearings = np.tile(self._roadmap.places[last.place], (steps, 1)), np.full(steps, np.nan)
        needs = np.zeros((steps, self._holds.shape[1]), bool)
        needs[last.step + 1 :, _watched(last.clause)] = True
        visit = last
        while visit.before:
            first = visit.before.step + 1
            places[first : visit.step + 1], bearings[first : first + len(visit.bearings)] = visit.move, visit.bearings
            needs[first : visit.step + 1, _watched(visit.before.clause)] = True
            visit = visit.before
        places[0] = self._roadmap.places[0]
        is_moving = np.asarray(np.diff(places, axis=0, prepend=np.nan).any(axis=1))
        needs[:, self._only_at_rest] &= (np.roll(is_moving, 1) & ~is_moving)[
            :, None
        ]  # once, on the first step of a halt
        return Itinerary(places, needs & self._truths(places, 0), bearings)


def _watched(clause: Clause) -> list[int]:
    return [column for each in clause for column in each.part.watched]


def _is_as_good(one: _Visit, other: _Visit) -> bool:
    return one.step <= other.step and one.cost <= other.cost + 1e-9 and asks_no_more(one.clause, other.clause)
