"""Random formulas of the kinds that tasks are made of. Nothing here knows whether one is feasible."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import region_names, region_roles, rewrite, samples_needed
from stl_gym.planning.planner import plan_suite
from stl_gym.world.suite import Suite
from stl_gym.world.world import World

GOALS = ("reach", "dwell", "until", "sequence", "patrol", "either")
RULES = ("avoid", "response")
DEEPER = ("long_sequence", "sequence_dwell", "until_sequence", "patrol_either", "either_both", "response_dwell")
_SHARE_OPEN_ENDED = 0.12  # of operators, where no window is needed


def reachable_regions(world: World) -> list[str]:
    """The regions' names. Among walls, only of those that the planner reaches from the middle of the start area."""
    if not world.has_walls:
        return list(world.regions)
    goals = Suite([f.Eventually(f.Region(name)) for name in world.regions], world)
    return list(compress(world.regions, plan_suite(goals, start=world.middle_start, device="cpu").satisfied[:, 0]))


class Templates:
    """Each kind is a method. Every window fits the horizon, and only `reachable_regions` are named."""

    def __init__(self, world: World, generator: np.random.Generator) -> None:
        if not world.regions:
            raise StlGymError(f"Tasks are about regions, and the world {world.name} has none.")
        self.horizon, self.generator, self.names = world.horizon, generator, reachable_regions(world)
        if not self.names:
            raise StlGymError(f"Tasks are about regions, and no way was found to any in the world {world.name}.")
        bounds = world.floor.bounds[[name in self.names for name in world.regions]]
        # Large regions come up more often, since small ones are seldom in the way.
        sizes = np.sqrt(np.diff(bounds, axis=1).prod(axis=2)[:, 0])
        self._odds = (odds := np.minimum(sizes, 2 * np.median(sizes)) ** 1.5).cumsum() / odds.sum()
        self._centres, self._width = bounds.mean(axis=1), world.floor.region_width
        self._visited: list[str] = []

    def task(self, kind: str, most_parts: int = 3) -> f.Formula:
        """One part of this kind, joined with up to ``most_parts - 1`` goals and rules. One at least is a goal."""
        count = min(1 + self._whole(0, 2 * most_parts - 1) // 2 + self._chance(0.3), most_parts)
        kinds = [kind, *(self._pick(GOALS + RULES) for _ in range(count - 1))]
        is_rule = [name.startswith(RULES) for name in kinds]
        if all(is_rule):
            kinds[1:2], is_rule[1:2] = [self._pick(GOALS)], [False]
        self._visited, parts = [], []
        for _, name in sorted(zip(is_rule, kinds, strict=True)):
            parts.append(getattr(self, name)())
            self._visited += sorted(region_roles(parts[-1]).goals)
        return f.And(tuple(parts)) if len(parts) > 1 else parts[0]

    def variation(self, formula: f.Formula) -> f.Formula:
        """The same shape, with some windows moved a little and some regions exchanged, mostly for near ones."""
        named = sorted(region_names(formula))
        others = {f.Region(name): self._near(name) for name in named if self._chance(0.5)}
        exchanged, shift = rewrite(formula, lambda part: others.get(part, part)), max(self.horizon // 10, 1)  # type: ignore[call-overload]

        def move(part: f.Formula) -> f.Formula:
            if isinstance(part, f.TimedUnary | f.TimedBinary) and part.interval and self._chance(0.5):
                first, last = sorted(max(end + self._whole(-shift, shift), 0) if end else 0 for end in part.interval)
                return replace(part, interval=(first, last))
            return part

        moved = rewrite(exchanged, move)
        return moved if samples_needed(moved) <= self.horizon + 1 else exchanged

    def reach(self) -> f.Formula:
        return f.Eventually(self._region(), self._window())

    def dwell(self) -> f.Formula:
        stay = self._short()
        if self._chance(0.2):
            first = self._whole(0, self.horizon - stay)
            return f.Always(self._region(), (first, first + stay))
        return f.Eventually(f.Always(self._region(), (0, stay)), self._window(stay))

    def until(self) -> f.Formula:
        kind = f.ExclusiveUntil if self._chance(0.25) else f.Until
        return kind(~self._region(), self._region(), self._window())

    def sequence(self) -> f.Formula:
        return self._chain(2, self._region())

    def patrol(self) -> f.Formula:
        return self._recurring(self._region())

    def either(self) -> f.Formula:
        first = self._pick(GOALS[:-1])
        second = first if self._chance(0.4) else self._pick(GOALS[:-1])
        return getattr(self, first)() | getattr(self, second)()

    def avoid(self) -> f.Formula:
        return f.Always(~self._region(), self._window())

    def response(self) -> f.Formula:
        return self._recurring(self._region(), lambda duty: f.Implies(self._trigger(), duty))

    def long_sequence(self) -> f.Formula:
        return self._chain(3, self._region())

    def sequence_dwell(self) -> f.Formula:
        stay = self._short()
        return self._chain(2, f.Always(self._region(), (0, stay)), stay)

    def until_sequence(self) -> f.Formula:
        later = self._whole(1, max(self.horizon // 2, 1))
        return f.Until(~self._region(), self._region() & f.Eventually(self._region(), (0, later)), self._window(later))

    def patrol_either(self) -> f.Formula:
        return self._recurring(self._region() | self._region())

    def either_both(self) -> f.Formula:
        return (self.reach() & self.dwell()) | (self.reach() & self.reach())

    def response_dwell(self) -> f.Formula:
        stay = self._short()
        return self._recurring(f.Always(self._region(), (0, stay)), lambda duty: f.Implies(self._trigger(), duty), stay)

    def _chain(self, stages: int, last: f.Formula, used: int = 0) -> f.Formula:
        """``F (a & F (... last))``, where ``last`` looks ``used`` steps ahead."""
        open_ended = self._chance(0.25)
        for stage in range(stages, 0, -1):
            room = self.horizon - used
            end = self._whole(room // 6, 3 * room // (2 * stage))
            window = (0 if self._chance(0.6) else self._whole(0, end), end) if stage > 1 else self._window(used)
            last = f.Eventually(last, None if open_ended else window)
            if stage > 1:
                last, used = self._region() & last, used + end
        return last

    def _recurring(self, goal: f.Formula, wrap: Callable[[f.Formula], f.Formula] = lambda x: x, used: int = 0) -> Any:
        within = min(self._whole(1, max(3 * self.horizon // 5, 1)), self.horizon - used)
        return f.Always(wrap(f.Eventually(goal, (0, within))), self._window(used + within))

    def _window(self, used: int = 0) -> f.Interval | None:
        """A window for an operand that looks ``used`` steps ahead."""
        if self._chance(_SHARE_OPEN_ENDED):
            return None
        room = self.horizon - used
        first, last = sorted([self._whole(0, room), self._whole(0, room)])
        return 0 if self._chance(0.35) else first, room if self._chance(0.2) else last

    def _short(self) -> int:
        return self._whole(1, max(3 * self.horizon // 10, 1))

    def _region(self) -> f.Formula:
        return f.Region(self.names[int(self._odds[:-1].searchsorted(self.generator.random()))])

    def _near(self, name: str) -> f.Formula:
        distances = np.linalg.norm(self._centres - self._centres[self.names.index(name)], axis=1) + self._width
        return f.Region(self.names[(distances**2 * self.generator.exponential(size=len(distances))).argmin()])

    def _trigger(self) -> f.Formula:
        """Often a goal, so that the response is not met by keeping away."""
        return f.Region(self._pick(self._visited)) if self._visited and self._chance(0.6) else self._region()

    def _pick(self, names: Sequence[str]) -> str:
        return names[self._whole(0, len(names) - 1)]

    def _whole(self, least: int, most: int) -> int:
        return least + int(self.generator.random() * (most - least + 1))

    def _chance(self, share: float) -> bool:
        return self.generator.random() < share
