"""What is on screen, and how keys, clicks and time change it."""

import math
from concurrent.futures import Executor, Future

import numpy as np

from stl_gym.errors import JobError, StlGymError
from stl_gym.logic.syntax.parser import ParseError
from stl_gym.rendering import panel
from stl_gym.rendering.canvas import pygame
from stl_gym.rendering.frames import Renderer
from stl_gym.seeds import stream
from stl_gym.workflows.play.attempts import AmbiguousCommandError, Pilot, Task
from stl_gym.workflows.play.episode import Episode, Played
from stl_gym.workflows.play.prompt import Prompt
from stl_gym.workflows.play.steering import ARROWS, Steering

STEP_SECONDS = 0.3
_SHORTEST_DRAG = 12  # pixels
_ENTER = (pygame.K_RETURN, pygame.K_KP_ENTER)


class Game:
    """The window's state, beginning with ``task`` driven by ``pilot`` from the ``(states,)`` state ``start``.

    ``formulas`` are the prompt's suggestions. Agents run on the ``executor``, so that the window stays responsive.
    ``now`` is always in seconds.
    """

    def __init__(self, pilot: Pilot, task: Task, start: np.ndarray, formulas: list[str], executor: Executor) -> None:
        self._pilot, self._formulas, self._executor, self.world = pilot, formulas, executor, pilot.world
        self._random = stream(pilot.seed, "acting")
        self.renderer, self.steering = Renderer(self.world), Steering(self.world)
        self.step_seconds = min(STEP_SECONDS, self.world.dt)  # never slower than real time
        self.episode = self._prepare(task, start)
        self.played: list[Played] = []
        self.prompt: Prompt | None = None
        self.pending: Future[Episode] | None = None
        self.drag: tuple[int, int] | None = None  # where on the map the button went down
        self.pointer = 0, 0
        self.error, self.scroll, self.stepped_at = "", 0, -math.inf
        self.is_open, self.is_paused, self.is_manual = True, False, False

    def handle(self, event: pygame.event.Event, now: float) -> None:
        """Apply one keyboard, mouse or window ``event``."""
        self.pointer = getattr(event, "pos", self.pointer)
        if event.type == pygame.QUIT:
            self.is_open = False
        elif event.type == pygame.KEYDOWN and self.prompt:
            self._edit(self.prompt, event.key, bool(event.mod & pygame.KMOD_CTRL))
        elif event.type == pygame.TEXTINPUT and self.prompt:
            self.prompt.type(event.text)
        elif event.type == pygame.KEYDOWN:
            self._command(event.key, bool(event.mod & pygame.KMOD_SHIFT), now)
        elif event.type == pygame.KEYUP:
            self._steer(self.steering.release(event.key, now), now)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._click(event.pos)
        elif event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT and self.drag:
            self._place(self.drag, event.pos)
        elif event.type == pygame.MOUSEWHEEL and self.prompt:
            self.prompt.move_mark(-event.y)
        elif event.type == pygame.MOUSEWHEEL:
            self.scroll = max(min(self.scroll - event.y, len(self.episode.parts) - panel.ROWS), 0)

    def update(self, now: float) -> None:
        """Collect a finished request, and take the user's or the agent's step if one is due."""
        if self.pending and self.pending.done():
            self._finish_request(self.pending, now)
        self._steer(self.steering.action_due(now), now)
        if not self.is_paused and now >= self.stepped_at + self.step_seconds:
            self._follow(now)

    def _command(self, key: int, shift: bool, now: float) -> None:
        if key in ARROWS and not self.pending:
            if self.episode.is_over and not self.is_manual:
                self._restart(now)
            self.is_manual = True
            self.steering.press(key, shift, now)
        elif key in _ENTER:
            self._open_prompt()
        elif key == pygame.K_SPACE:
            self.is_paused = not self.is_paused
        elif key == pygame.K_s:
            self.is_paused = True
            self._follow(now)
        elif key == pygame.K_r:
            self._restart(now)
        elif key == pygame.K_a:
            self.is_manual = self.is_paused = False
            self._restart(now)
        elif key == pygame.K_n:
            self._request(self.episode.attempt.task, self.world.sample_starts(self._random))
        elif key == pygame.K_q:
            self.is_open = False

    def _edit(self, prompt: Prompt, key: int, control: bool) -> None:
        if key in _ENTER and prompt.task:
            self._request(prompt.task, self.episode.states[-1])
        elif key in (*_ENTER, pygame.K_ESCAPE):
            self.prompt, self.pending, self.error = None, None, ""
        else:
            prompt.press(key, control)

    def _click(self, pixel: tuple[int, int]) -> None:
        if self.renderer.to_place(pixel) is not None:
            self.drag, self.prompt = pixel, None
        elif not self.prompt and panel.BOX.collidepoint(pixel):
            self._open_prompt()
        elif self.prompt and (row := panel.offer_at(pixel, len(self.prompt.offers), self.prompt.marked)) is not None:
            self._request(list(self.prompt.offers.values())[row], self.episode.states[-1])

    def _place(self, pressed: tuple[int, int], released: tuple[int, int]) -> None:
        """Start where the button went down, heading the way it was dragged."""
        self.drag = None
        start, (right, down) = self.world.middle_start, np.subtract(released, pressed)
        start[self.world.position] = self.renderer.to_place(pressed)
        if self.world.vehicle.heading is not None and math.hypot(right, down) >= _SHORTEST_DRAG:
            start[self.world.vehicle.heading] = self.world.vehicle.bearing(math.atan2(right, -down))
        self._request(self.episode.attempt.task, start)

    def _open_prompt(self) -> None:
        self.prompt, self.error = Prompt([self.episode.attempt.task.text, *self._formulas]), ""
        self.steering.release_all()

    def _request(self, task: Task, start: np.ndarray) -> None:
        if self.pending:
            self.pending.cancel()
        self.pending, self.error = self._executor.submit(self._prepare, task, start), ""

    def _prepare(self, task: Task, start: np.ndarray) -> Episode:
        return Episode(self._pilot.attempt(task, start), self._random)

    def _finish_request(self, request: Future[Episode], now: float) -> None:
        """If the request failed, the episode before it stays."""
        self.pending = None
        try:
            self.episode = request.result()
        except (StlGymError, JobError) as error:
            self.error = error.reason if isinstance(error, ParseError) else str(error)
            if self.prompt and isinstance(error, ParseError) and error.text == self.prompt.text.strip():
                self.prompt.cursor = self.prompt.text.index(error.text) + error.position
            elif self.prompt and isinstance(error, AmbiguousCommandError):
                self.prompt.offer(error.readings)
                self.error += " Pick a reading, or use other words."
        else:
            self.prompt, self.scroll, self.stepped_at = None, 0, now
            self._formulas = [self.episode.attempt.task.text, *self._formulas]

    def _restart(self, now: float) -> None:
        self.episode.restart()
        self.error, self.stepped_at = "", now

    def _follow(self, now: float) -> None:
        if self._may_move() and not self.is_manual:
            self.episode.follow()
            self._stepped(now)

    def _steer(self, action: np.ndarray | None, now: float) -> None:
        if action is not None and self._may_move() and self.is_manual:
            try:
                self.episode.steer(action)
            except StlGymError as error:  # the step leads to where an atom has no value
                self.error = str(error)
            else:
                self.error = ""  # not at the agent's steps, or a refused start could not be read
                self._stepped(now)

    def _may_move(self) -> bool:
        return not (self.episode.is_over or self.prompt or self.pending or self.drag)

    def _stepped(self, now: float) -> None:
        self.stepped_at = now
        if self.episode.result is not None:
            self.played.append(self.episode.result)
