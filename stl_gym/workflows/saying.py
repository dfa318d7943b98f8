"""From English to a formula, and on to motion."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.errors import StlGymError
from stl_gym.files import PathLike
from stl_gym.language.clauses import Command, all_of, any_of
from stl_gym.language.corrections import DEFAULT_FILE, Corrections
from stl_gym.language.horizon import fitted, with_duties_finished
from stl_gym.language.recognition import recognise
from stl_gym.language.translator import Reading, Translation, Translator
from stl_gym.logic import formula as f
from stl_gym.logic.analysis import check_names, conjuncts, region_roles
from stl_gym.logic.parser import parse
from stl_gym.workflows.running import run
from stl_gym.world.diagnosis import find_crossings
from stl_gym.world.regions import Disc, Polygon
from stl_gym.world.suite import Suite, WorldLike
from stl_gym.world.trajectory import Trajectories, Trajectory
from stl_gym.world.world import World

Chooser = Callable[[Translation], str | f.Formula]

_SIDES_AROUND_A_DISC = 12


@dataclass(frozen=True)
class Said:
    asked: Reading  # what the text was taken to mean
    driven: Reading  # the same, fitted to the horizon
    agent: str
    trajectory: Trajectory

    @property
    def formula(self) -> f.Formula:
        return self.driven.formula

    @property
    def obeyed(self) -> bool:
        """Whether the formula is satisfied, and the path keeps out of forbidden regions between the samples too."""
        return self.trajectory.satisfied and not find_crossings(self.trajectory)


def translate(
    text: str,
    names: Iterable[str] | None = None,
    *,
    translator: Translator | None = None,
    corrections: PathLike | None = DEFAULT_FILE,
) -> Translation:
    """The readings of a command over the places in ``names``, which are those of the paper's world by default."""
    if isinstance(names, str):
        raise StlGymError(f"names must be a list of names, not the text {names!r}.")
    names = World.load("paper").conditions if names is None else names
    return (translator or Translator.load()).translate(text, names, Corrections(corrections) if corrections else None)


def say(
    text: str,
    world: WorldLike | None = None,
    *,
    choose: Chooser | None = None,
    start: ArrayLike | None = None,
    seed: int = 0,
    translator: Translator | None = None,
    corrections: PathLike | None = DEFAULT_FILE,
) -> Said:
    """Translate a command and drive it.

    If the translator is in doubt, ``choose`` gives the formula, which is kept as a correction. Without ``choose``,
    the error lists the readings, and nothing moves.
    """
    world = World.load("paper" if world is None else world)
    translation = translate(text, world.conditions, translator=translator, corrections=corrections)
    asked = translation.readings[0]
    if translation.doubt:
        if choose is None:
            raise StlGymError(
                f"{translation.doubt} Nothing was driven. It may mean:\n{translation.listing()}\n"
                "Say it in other words, or give its formula with `stl-gym correct TEXT FORMULA`."
            )
        formula = parse(choose(translation))
        check_names(formula, world.dynamics.states, world.conditions)
        asked = next((each for each in translation.readings if each.formula is formula), None) or Reading.of(formula)
        if corrections:
            Corrections(corrections).add(text, formula, world.conditions)
    return obey(asked, world, start=start, seed=seed)


def obey(asked: Reading, world: World, *, start: ArrayLike | None = None, seed: int = 0) -> Said:
    """Drive the first version of a reading that can be done within the horizon, or else give the last attempt."""
    for driven, goal in _versions(asked, world.horizon):
        said = Said(asked, driven, *_drive(driven.formula, goal, world, start, seed))
        if said.obeyed:
            break
    return said


def _versions(asked: Reading, horizon: int) -> Iterator[tuple[Reading, f.Formula]]:
    """Each reading to try, with the formula to drive for it. What is no pattern stays as it is."""
    found = {} if asked.command else {part: recognise(part) for part in conjuncts(asked.formula)}
    rest = [part for part, command in found.items() if command is None]
    patterns = asked.command or Command(tuple(choice for each in found.values() if each for choice in each.choices))
    if not patterns.choices:
        yield asked, asked.formula
        return
    for command in fitted(patterns, horizon):
        driven = Reading(all_of([command.formula, *rest]), None if rest else command, asked.probability)
        yield (asked if command == patterns else driven), all_of([with_duties_finished(command).formula, *rest])


def _drive(
    formula: f.Formula, goal: f.Formula, world: World, start: ArrayLike | None, seed: int
) -> tuple[str, Trajectory]:
    """Drive the goal and judge by the formula. Each region that the path cuts through is guarded in the next try."""
    suite, guarded = Suite([formula], world), set[str]()
    while True:
        guards = [_guard(name, goal, world) for name in sorted(guarded)]
        ((agent, (attempt,)),) = run(all_of([goal, *guards]), world=world, start=start, seed=seed).items()
        trajectory = Trajectories.score_one(suite, attempt.states, attempt.actions)
        crossed = {crossing.region for crossing in find_crossings(trajectory)}
        if crossed <= guarded:
            return agent, trajectory
        # A way around one obstacle often cuts the next.
        guarded |= crossed | {name for name in region_roles(goal).forbidden if _is_banned(name, goal, world)}


def _is_banned(name: str, goal: f.Formula, world: World) -> bool:
    return name in world.regions and f.Always(~f.Region(name)) in conjuncts(goal)


def _guard(name: str, goal: f.Formula, world: World) -> f.Formula:
    """A step misses a convex region if both its ends are outside the same side."""
    shape, region = world.regions[name], f.Region(name)
    if isinstance(shape, Disc):
        angles = np.linspace(0, 2 * math.pi, _SIDES_AROUND_A_DISC, endpoint=False)
        reach = shape.radius / math.cos(math.pi / _SIDES_AROUND_A_DISC)
        shape = Polygon(tuple((shape.x + reach * math.cos(each), shape.y + reach * math.sin(each)) for each in angles))
    misses = [~side & f.Next(~side) for side in conjuncts(shape.inside())]
    # Where the region is allowed at times, a step with an end inside it is left to the formula.
    return f.Always(any_of(misses if _is_banned(name, goal, world) else [*misses, region, f.Next(region)]))
