"""The picture of a game: the environment's own frame, and the panel beside it."""

import numpy as np

from stl_gym.rendering import panel, style
from stl_gym.rendering.canvas import disc, put, pygame, surface_on
from stl_gym.rendering.frames import Outcome
from stl_gym.rendering.text import score_text, shorten
from stl_gym.workflows.play.game import Game

_SYNTAX = (
    "F is eventually, G always, U until and X next, each with an optional window of steps, as in F[0,10]. "
    "Combine with !, &, |, ->. With the language extra, English works too."
)
_PROMPT_KEYS = [("Enter", "drive it from here"), ("Esc", "go back"), ("↑ ↓", "pick"), ("Tab", "edit the pick")]
_KEYS = [
    *[("Enter", "another formula"), ("Click", "start here; drag to aim")],
    *[("Space", "pause"), ("N", "a new random start")],
    *[("S", "one step"), ("A", "let the agent drive")],
    *[("R", "restart"), ("Q", "quit")],
    ("Shift", "drive gently"),
]


def is_moving(game: Game, now: float) -> bool:
    """Whether the picture changes with time alone."""
    return len(game.episode.states) > 1 and now < game.stepped_at + game.step_seconds


def status(game: Game) -> str:
    """The panel's heading: who drives, or the scores."""
    episode, agent = game.episode, shorten(game.episode.attempt.agent, 40)
    if game.pending:
        return "Thinking…"
    if game.prompt:
        return "Type a formula, or pick one"
    if episode.result is not None and game.is_manual:
        own, theirs = (score_text(each.trajectory.robustness) for each in (episode.result, episode.attempt))
        return f"You scored {own}; {agent} scores {theirs}"
    if episode.result is not None:
        return f"{agent} scored {score_text(episode.result.trajectory.robustness)}. Your turn: use the arrows"
    if game.is_manual:
        return "You drive: each arrow key is one step"
    return f"Paused: {agent}" if game.is_paused else f"{agent} drives"


def caption(game: Game) -> str:
    """The window's title: the step and the `status`."""
    return f"stl-gym: step {len(game.episode.states) - 1}/{game.world.horizon}. {status(game)}"


def _note(game: Game) -> tuple[str, bool]:
    """What stands under the box, and whether it is an error."""
    prompt, reading = game.prompt, game.episode.attempt.reading
    if prompt and prompt.marked is not None and prompt.task and prompt.task.meaning is not None:
        return f"{list(prompt.offers)[prompt.marked]} As a formula: {prompt.task.meaning}", False  # its row may cut it
    if game.error:
        return game.error, True
    if not prompt and game.episode.result is not None and (failure := game.episode.result.trajectory.failure):
        return failure.describe(), True
    return _SYNTAX if prompt else reading and f"Read as: {reading}", False


def draw(surface: pygame.Surface, game: Game, now: float) -> None:
    """Draw ``game`` at the time ``now`` on a ``surface`` of `panel.WINDOW_SIZE`."""
    episode, prompt, states, outcome = game.episode, game.prompt, np.array(game.episode.states), None
    seconds = None
    if is_moving(game, now):  # the vehicle glides to its newest sample
        share = (now - game.stepped_at) / game.step_seconds
        states[-1] = states[-2] + (states[-1] - states[-2]) * share
        seconds = (len(states) - 2 + share) * game.world.dt
    elif episode.result is not None:
        outcome = Outcome.of(episode.result.trajectory)
    surface.blit(surface_on(game.renderer.frame(episode.formula, states, outcome, seconds)), (0, 0))
    if game.drag:
        pygame.draw.aaline(surface, style.INK, game.drag, game.pointer)
        put(surface, disc(14, style.INK), *game.drag)

    panel.draw_heading(surface, status(game), *_note(game))
    if prompt:
        panel.draw_box(surface, prompt.text, prompt.cursor)
        panel.draw_offers(surface, list(prompt.offers), prompt.marked)
    else:
        panel.draw_box(surface, episode.attempt.task.text, None)
        panel.draw_parts(surface, episode.parts, episode.inner, game.scroll)
    panel.draw_keys(surface, _PROMPT_KEYS if prompt else [*_KEYS, ("Arrows", game.steering.legend)])
