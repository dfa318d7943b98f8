"""Frames of an episode, as arrays or in a window."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.errors import StlGymError
from stl_gym.logic.analysis.structure import check_names
from stl_gym.logic.formula import Formula
from stl_gym.logic.syntax.parser import parse
from stl_gym.rendering import style
from stl_gym.rendering.canvas import (
    arrow,
    disc,
    overlay_area,
    paint_areas,
    put,
    pygame,
    surface_on,
    text_badge,
    text_sprite,
)
from stl_gym.rendering.scene import Drawing, Label, Scene, failure_text
from stl_gym.rendering.text import fit_title, score_text, seconds_text
from stl_gym.rendering.view import axes_of, positions, view_of
from stl_gym.rendering.window import Window
from stl_gym.world.diagnosis import Failure
from stl_gym.world.shapes import Box, Disc
from stl_gym.world.trajectory import Trajectory
from stl_gym.world.world import World

WIDTH, HEIGHT = 560, 656  # video codecs want multiples of 16
_MAP = pygame.Rect(48, 104, 488, 488)
_TITLE_Y, _STATUS_Y, _LEGEND_Y = 36, 80, 634
_CACHED_BACKGROUNDS = 32  # 1.5 MB each
_FARTHEST = 20_000  # pixels; pygame's lines overflow far beyond this
_EDGE_INSET = 15
_SMALLEST_BODY, _ARROW_REACH = 2, 14  # radii in pixels
# pygame's smooth lines are one pixel wide, so the trail is several side by side.
_LINE_OFFSETS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]]) - 0.5


class Outcome(NamedTuple):
    """The verdict that a finished episode's frame shows."""

    robustness: float
    satisfied: bool
    failure: Failure | None = None

    @staticmethod
    def of(trajectory: Trajectory) -> "Outcome":
        """The robustness, the verdict and the failure of a scored ``trajectory``."""
        return Outcome(trajectory.robustness, trajectory.satisfied, trajectory.failure)


class Renderer:
    """Draws episodes in one ``world``, and caches the background of each formula."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._view = view_of(world).square()
        self._scale = _MAP.width / self._view.size[0]
        self._scene = Scene(world, self._view, self._scale)
        self._background = lru_cache(maxsize=_CACHED_BACKGROUNDS)(self._draw_background)
        self._window = Window()

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy of an environment gets caches and a share of the window of its own.
        return Renderer, (self.world,)

    def frame(
        self, formula: str | Formula, states: ArrayLike, outcome: Outcome | None = None, seconds: float | None = None
    ) -> np.ndarray:
        """Draw ``formula`` and the ``(t + 1, states)`` trace so far, with the verdict if ``outcome`` is given.

        Shapes that move are drawn at the time ``seconds``, by default that of the last state.
        Returns a new uint8 array of shape ``(HEIGHT, WIDTH, 3)``.
        """
        trace = self.world.vehicle.check_state(states)
        if trace.ndim != 2 or not len(trace):
            raise StlGymError(f"A trace has one row for each step so far, not the shape {trace.shape}.")
        background, drawing = self._background(parse(formula))
        surface = background.copy()
        self._draw_status(surface, len(trace) - 1, outcome)
        surface.set_clip(_MAP)
        self._draw_movers(surface, drawing, (len(trace) - 1) * self.world.dt if seconds is None else seconds)
        places = positions(self.world, trace)
        points = self.to_pixels(places)
        self._draw_trail(surface, points)
        if outcome and outcome.failure and outcome.failure.place:
            self._draw_failure(surface, outcome.failure)
        if _MAP.collidepoint(*points[-1]):
            self._draw_vehicle(surface, points[-1], self._heading(trace, places))
        else:
            self._draw_pointer(surface, points[-1], places[-1])
        pixels = np.empty((HEIGHT, WIDTH, 3), np.uint8)
        surface_on(pixels).blit(surface, (0, 0))
        return pixels

    def show(self, formula: str | Formula, states: ArrayLike, outcome: Outcome | None = None) -> None:
        """Put the `frame` of these arguments in a window, waiting as needed to keep to `FRAMES_PER_SECOND`."""
        self._window.show(self.frame(formula, states, outcome))

    def close(self) -> None:
        """Release the window and the cache. The next frame makes them again."""
        self._window.close()
        self._background.cache_clear()

    def to_pixels(self, places: ArrayLike) -> np.ndarray:
        """The (column, row) in a frame of each ``(..., 2)`` place. Distant ones keep only their direction."""
        offsets, limit = np.asarray(places) - self._view.centre, _FARTHEST / self._scale
        offsets = offsets / np.maximum(np.abs(offsets).max(axis=-1, keepdims=True), limit)
        return offsets * [_FARTHEST, -_FARTHEST] + _MAP.center

    def to_place(self, pixel: tuple[int, int]) -> np.ndarray | None:
        """The place at a frame's (column, row), or None if that is not on the map."""
        offset = np.subtract(pixel, _MAP.center) * [1, -1] / self._scale
        return self._view.centre + offset if _MAP.collidepoint(pixel) else None

    def _heading(self, trace: np.ndarray, places: np.ndarray) -> float | None:
        """Radians clockwise from +y; None for a vehicle with no heading that has not moved yet."""
        if self.world.vehicle.heading is not None:
            return self.world.vehicle.bearing(trace[-1, self.world.vehicle.heading])
        moves = np.diff(places, axis=0)
        moves = moves[moves.any(axis=1)]
        return math.atan2(*moves[-1]) if len(moves) else None

    def _draw_movers(self, surface: pygame.Surface, drawing: Drawing, seconds: float) -> None:
        for mover in drawing.movers:
            overlay_area(surface, self.to_pixels(mover.at(seconds)), mover.look)
        for label in drawing.labels:
            if shape := label.follows:
                self._draw_label(surface, label._replace(centre=label.centre + shape.offset(seconds) - shape.offset(0)))

    def _draw_trail(self, surface: pygame.Surface, points: np.ndarray) -> None:
        if len(points) < 2:
            return
        for offset in _LINE_OFFSETS:
            pygame.draw.aalines(surface, style.TRAIL, False, (points + offset).tolist())
        # With a rim, the close dots of a long episode would wipe out the line.
        dot = disc(10, style.TRAIL) if self.world.horizon <= 50 else disc(4, style.TRAIL, style.TRAIL)
        corners = np.round(points[:-1] - dot.get_width() / 2).tolist()
        surface.blits([(dot, corner) for corner in corners], False)

    def _draw_vehicle(self, surface: pygame.Surface, point: np.ndarray, heading: float | None) -> None:
        radius = min(self.world.radius * self._scale, _FARTHEST)
        if radius >= _SMALLEST_BODY:
            overlay_area(surface, Disc(point[0], point[1], radius).outline(), style.BODY)
        if not _SMALLEST_BODY <= radius < _ARROW_REACH:
            sprite = disc(18, style.INK, rim_width=2) if heading is None else arrow(_degrees(heading), style.INK)
            put(surface, sprite, *point)
        elif heading is not None:  # the usual arrow would hide the body, so a small one goes ahead of it
            ahead = point + (radius + 5) * np.array([math.sin(heading), -math.cos(heading)])
            put(surface, arrow(_degrees(heading), style.INK, 0.45), *ahead)

    def _draw_pointer(self, surface: pygame.Surface, point: np.ndarray, place: np.ndarray) -> None:
        """A mark at the map's edge that points at a vehicle beyond it, and says where that is."""
        inner = _MAP.inflate(-2 * _EDGE_INSET, -2 * _EDGE_INSET)
        x, y = np.clip(point, inner.topleft, inner.bottomright)
        put(surface, disc(28, style.PAPER, style.INK, 2), x, y)
        put(surface, arrow(_degrees(math.atan2(point[0] - x, y - point[1])), style.INK, 0.6), x, y)
        text = "off the map at ({:.4g}, {:.4g})".format(*place).replace("-", "−")
        words = text_sprite(text, style.LABEL_SIZE, style.INK)
        side, anchor = (-18, "midright") if x > _MAP.centerx else (18, "midleft")
        surface.fill(style.PAPER, words.get_rect(**{anchor: (round(x + side), round(y))}))
        put(surface, words, x + side, y, anchor)

    def _draw_failure(self, surface: pygame.Surface, failure: Failure) -> None:
        x, y = self.to_pixels(np.array(failure.place))
        put(surface, disc(24, style.BAD, rim_width=2), x, y)
        put(surface, text_sprite("✗", 13, style.PAPER, True), x, y)
        words = text_sprite(failure_text(failure, self.world), style.LABEL_SIZE, style.BAD, True)
        spot = words.get_rect(midtop=(round(x), round(y) + 15)).clamp(_MAP)
        surface.fill(style.PAPER, spot)
        surface.blit(words, spot)

    def _draw_status(self, surface: pygame.Surface, step: int, outcome: Outcome | None) -> None:
        horizon, dt = self.world.horizon, self.world.dt
        clock = f"step {step}/{horizon}" + (f", {seconds_text(step * dt)}" if dt != 1 else "")
        put(surface, text_sprite(clock, 13, style.MUTED), _MAP.left, _STATUS_Y, "midleft")
        progress = round(_MAP.width * min(step / horizon, 1))
        surface.fill(style.TRAIL, (_MAP.left, _MAP.top - 7, progress, 3))
        if outcome is not None:
            robustness, satisfied, _ = outcome
            badge = text_badge("✓ satisfied", style.GOOD) if satisfied else text_badge("✗ not satisfied", style.BAD)
            put(surface, badge, _MAP.right, _STATUS_Y, "midright")
            score = text_sprite(f"robustness {score_text(robustness)}", 13, style.INK)
            put(surface, score, _MAP.right - badge.get_width() - 8, _STATUS_Y, "midright")

    def _draw_background(self, formula: Formula) -> tuple[pygame.Surface, Drawing]:
        """All that stays the same through an episode, and the drawing, which also holds what moves."""
        check_names(formula, self.world.vehicle.inputs, self.world.conditions)
        # Not on the array itself: plain pygame's smooth lines crash on a surface of 24 bits.
        surface = pygame.Surface((WIDTH, HEIGHT), depth=32)
        surface.fill(style.PAPER)
        drawing = self._scene.drawing([formula])
        areas = [(self.to_pixels(outline) - _MAP.topleft, look) for outline, look in drawing.areas]
        floor, walls = surface.subsurface(_MAP), [self.to_pixels(x) - _MAP.topleft for x in drawing.walls.outlines]
        paint_areas(floor, areas, self._draw_ticks(surface), walls)
        if image := drawing.walls.image(_MAP.width):
            floor.blit(pygame.image.frombuffer(image.tobytes(), image.size, "RGBA"), (0, 0))
        for mover in drawing.movers:
            if len(route := self.to_pixels(mover.route[1]) - _MAP.topleft) > 1:
                pygame.draw.aalines(floor, style.BORDER, False, route.tolist())
        pygame.draw.rect(surface, style.BORDER, _MAP.inflate(2, 2), 1)
        surface.fill(style.GRID, (_MAP.left, _MAP.top - 7, _MAP.width, 3))
        across, up = (text_sprite(axis.title, 12, style.MUTED) for axis in axes_of(self._view))
        put(surface, across, _MAP.right - 5, _MAP.bottom - 3, "bottomright")
        put(surface, up, _MAP.left + 5, _MAP.top + 2, "topleft")
        for label in drawing.labels:
            if not label.follows:
                self._draw_label(surface, label)
        lines, size = fit_title(str(formula), _MAP.width)
        for row, line in enumerate(lines):
            y = _TITLE_Y + (row - (len(lines) - 1) / 2) * (size + 5)
            put(surface, text_sprite(line, size, style.INK), _MAP.left, y, "midleft")
        _draw_legend(surface, drawing.legend)
        return surface, drawing

    def _draw_ticks(self, surface: pygame.Surface) -> list[pygame.Rect]:
        """Number the axes, and return the lines of the grid in the map's own pixels."""
        (across, up), (left, _, bottom, _), grid = axes_of(self._view), self._view, []
        for tick, text in zip(across.ticks, across.labels, strict=True):
            x = round(self.to_pixels([tick, bottom])[0])
            put(surface, text_sprite(text, style.LABEL_SIZE, style.MUTED), x, _MAP.bottom + 7, "midtop")
            surface.fill(style.BORDER, (x, _MAP.bottom, 1, 5))
            grid.append(pygame.Rect(x - _MAP.left, 0, 1, _MAP.height))
        for tick, text in zip(up.ticks, up.labels, strict=True):
            y = round(self.to_pixels([left, tick])[1])
            put(surface, text_sprite(text, style.LABEL_SIZE, style.MUTED), _MAP.left - 6, y, "midright")
            surface.fill(style.BORDER, (_MAP.left - 5, y, 5, 1))
            grid.append(pygame.Rect(0, y - _MAP.top, _MAP.width, 1))
        return grid

    def _draw_label(self, surface: pygame.Surface, label: Label) -> None:
        words = text_sprite(label.text, style.LABEL_SIZE, label.colour, label.bold)
        words = pygame.transform.rotate(words, 90) if label.turned else words
        x, y = self.to_pixels(label.centre)
        if label.hatched:
            surface.fill(label.ground, words.get_rect(center=(round(x), round(y))))
        put(surface, words, x, y)


def _draw_legend(surface: pygame.Surface, looks: list[style.Look], y: int = _LEGEND_Y) -> None:
    names = [text_sprite(look.meaning, style.LABEL_SIZE, style.MUTED) for look in looks]
    used = sum(20 + name.get_width() for name in names)
    if used + 4 * len(looks) > WIDTH - _MAP.left and set(looks) & set(style.SOLID_LOOKS) and y == _LEGEND_Y:
        _draw_legend(surface, looks[: len(looks) // 2], y - 8)
        return _draw_legend(surface, looks[len(looks) // 2 :], y + 10)
    gap = min(16, (WIDTH - _MAP.left - used) // len(looks))
    x = _MAP.left
    for look, name in zip(looks, names, strict=True):
        paint_areas(surface.subsurface((x, y - 8, 16, 16)), [(Box(1, 14, 1, 14).outline(), look)])
        x = put(surface, name, x + 20, y, "midleft") + gap


def _degrees(radians: float) -> int:
    return round(math.degrees(radians % math.tau)) % 360
