"""Open the window, and run a game in it."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from numpy.typing import ArrayLike

from stl_gym.agents.driving import suite_for, wanted_keywords
from stl_gym.agents.loading import resolve
from stl_gym.errors import StlGymError
from stl_gym.logic.formula import Eventually, Formula, Region
from stl_gym.rendering.canvas import pygame
from stl_gym.rendering.panel import WINDOW_SIZE
from stl_gym.rendering.window import open_screen
from stl_gym.seeds import stream
from stl_gym.workflows.play import screen
from stl_gym.workflows.play.attempts import Pilot, Task
from stl_gym.workflows.play.episode import Played
from stl_gym.workflows.play.game import Game
from stl_gym.workflows.play.prompt import interleave_families
from stl_gym.world.suite import Suite, SuiteLike
from stl_gym.world.world import World, WorldLike

_FRAMES_PER_SECOND = 50
_KEY_REPEAT = 400, 35  # milliseconds until a held key repeats in the prompt, and between repeats
_EXAMPLES = ("F[0,10] r2 & F[11,20] r4 & G !r3", "F (r3 & F (r1 & F r4)) & G !r2", "(!r4 U r1) & F G r4")


def play(
    formula: str | Formula | None = None,
    agent: Any = None,
    world: WorldLike | None = None,
    *,
    specs: SuiteLike | None = None,
    start: ArrayLike | None = None,
    seed: int = 0,
    rules: str | None = None,
) -> list[Played]:
    """Open a window in which an agent, or the user, drives formulas. Returns the episodes that ran to their end.

    ``agent`` and ``rules`` are as for `run`, and ``specs`` are the formulas on offer. ``formula`` may be English,
    given the ``language`` extra.
    """
    world, formulas = _offers(agent, specs, world, seed)
    if formula is None and not formulas:
        raise StlGymError(f"The world {world.name} has no regions to offer formulas for. Give a formula to begin with.")
    origin = Suite(["true"], world).draw_starts(stream(seed, "evaluation"), 1, start)[0, 0]
    task, executor = Task(str(formulas[0] if formula is None else formula)), ThreadPoolExecutor(1)
    try:
        _require_display()
        game = Game(Pilot(world, agent, seed, rules), task, origin, formulas, executor)
        _run(game, open_screen(WINDOW_SIZE))
    finally:
        pygame.display.quit()
        executor.shutdown(cancel_futures=True)
    return game.played


def _offers(agent: Any, specs: SuiteLike | None, world: WorldLike | None, seed: int) -> tuple[World, list[str]]:
    name, loaded = ("", None) if agent is None else resolve(agent, seed)
    wanted = wanted_keywords(name, loaded)
    if specs is not None or "specs" in wanted:
        suite = suite_for(name, loaded, specs, world)
        return suite.world, interleave_families(suite)
    world = World.load(wanted.get("world", "paper") if world is None else world)
    if world.has_map_of(World.load("paper")):
        return world, [*_EXAMPLES, *interleave_families(Suite.load("paper369"))]
    return world, [str(Eventually(Region(region))) for region in world.conditions]


def _require_display() -> None:
    """With no screen, SDL quietly opens a window that nobody could see or close."""
    with suppress(pygame.error):
        pygame.display.init()
        if pygame.display.get_driver() not in ("dummy", "offscreen"):
            return
    raise StlGymError("play needs a screen, and none was found. Use `stl-gym run FORMULA --gif FILE` instead.")


def _run(game: Game, surface: pygame.Surface) -> None:
    clock, caption, was_moving, was_typing = pygame.time.Clock(), "", False, False
    game.stepped_at = time.monotonic()
    while game.is_open:
        events, now = pygame.event.get(), time.monotonic()
        for event in events:
            game.handle(event, now)
        game.update(now)
        if was_typing != (was_typing := game.prompt is not None):
            pygame.key.set_repeat(*(_KEY_REPEAT if was_typing else ()))
        is_moving, new_caption = screen.is_moving(game, now), screen.caption(game)
        if events or is_moving or was_moving or new_caption != caption:  # a still picture costs nothing
            screen.draw(surface, game, now)
            pygame.display.flip()
        if new_caption != caption:
            pygame.display.set_caption(new_caption)
        caption, was_moving = new_caption, is_moving
        clock.tick(_FRAMES_PER_SECOND)
