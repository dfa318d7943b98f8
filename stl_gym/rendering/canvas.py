"""Anti-aliased shapes and text for pygame, by supersampling. Nothing here needs a display."""

import os
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

from stl_gym.rendering import style
from stl_gym.rendering.style import Look
from stl_gym.rendering.text import font

# pygame prints a banner on standard output when imported, which would spoil a command's JSON.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

__all__ = ["arrow", "disc", "overlay_area", "paint_areas", "put", "pygame", "surface_on", "text_badge", "text_sprite"]

_SUPERSAMPLE = 3  # anti-aliasing: shapes are drawn this many times too large, then downsampled
_HATCH_SPACING = 8
_ARROWHEAD = np.array([[0, -13], [9.5, 10], [0, 5], [-9.5, 10]])


def surface_on(pixels: np.ndarray) -> pygame.Surface:
    """A surface that shares the memory of a ``(height, width, 3)`` array."""
    return pygame.image.frombuffer(pixels.data, (pixels.shape[1], pixels.shape[0]), "RGB")


def put(target: pygame.Surface, sprite: pygame.Surface, x: float, y: float, anchor: str = "center") -> int:
    """Blit ``sprite`` onto ``target`` with its `pygame.Rect` point ``anchor`` at (x, y). Returns its right edge."""
    place = sprite.get_rect(**{anchor: (round(x), round(y))})
    target.blit(sprite, place)
    return place.right


def paint_areas(
    target: pygame.Surface,
    areas: Sequence[tuple[np.ndarray, Look]],
    grid: Sequence[pygame.Rect] = (),
    walls: Sequence[np.ndarray] = (),
) -> None:
    """Fill ``target`` with the ``grid`` lines and the ``areas``: each a ``(corners, 2)`` pixel outline and its look.

    ``walls`` are further outlines, which cover the areas.
    """
    fine = pygame.Surface((target.get_width() * _SUPERSAMPLE, target.get_height() * _SUPERSAMPLE), depth=32)
    fine.fill(style.PAPER)
    for line in grid:
        fine.fill(style.GRID, [side * _SUPERSAMPLE for side in line])
    _paint(fine, areas)
    _paint(fine, [(outline, style.WALL) for outline in walls])
    target.blit(_downsample(fine), (0, 0))


def overlay_area(target: pygame.Surface, outline: np.ndarray, look: Look) -> None:
    """Draw one area, by its ``(corners, 2)`` pixel outline, over what ``target`` holds."""
    low, high = np.floor(outline.min(axis=0)) - 2, np.ceil(outline.max(axis=0)) + 2
    if box := pygame.Rect(*low, *(high - low)).clip(target.get_clip()):
        fine = _blank(box.width, box.height, look.edge)
        _paint(fine, [(outline - box.topleft, look)])
        target.blit(_downsample(fine), box)


def _paint(fine: pygame.Surface, areas: Sequence[tuple[np.ndarray, Look]]) -> None:
    shapes = [(_fine_corners(outline, look.edge_width), look) for outline, look in areas]
    for corners, look in shapes:
        if look.fill:
            pygame.draw.polygon(fine, look.fill, corners.tolist())
    for corners, look in shapes:
        if look.hatch:
            _hatch(fine, corners, look.hatch)
    for corners, look in shapes:
        _stroke(fine, corners, look.edge, look.edge_width * _SUPERSAMPLE)


def _fine_corners(outline: np.ndarray, edge_width: int) -> np.ndarray:
    """Upright and level sides are moved onto whole pixels, so that they stay crisp."""
    straight = (outline == np.roll(outline, 1, axis=0)) | (outline == np.roll(outline, -1, axis=0))
    crisp = np.round(outline) + edge_width % 2 / 2 if straight.all() else outline
    return crisp * _SUPERSAMPLE - 0.5


def _stroke(target: pygame.Surface, corners: np.ndarray, colour: str, width: float) -> None:
    """Outline with one strip a side. pygame's wide lines thin out on slopes and gape at corners."""
    ends = np.roll(corners, -1, axis=0)
    along = (ends - corners) / np.maximum(np.hypot(*(ends - corners).T), 1e-9)[:, None] * (width - 1) / 2
    across, first, last = along[:, ::-1] * [-1, 1], corners - along, ends + along
    strips = np.stack([first - across, last - across, last + across, first + across], axis=1)
    for strip in np.round(strips).tolist():
        pygame.draw.polygon(target, colour, strip)


def _hatch(target: pygame.Surface, corners: np.ndarray, colour: str) -> None:
    """Rule a shape with lines on which x + y is constant."""
    sums, spacing = corners.sum(axis=1), _HATCH_SPACING * _SUPERSAMPLE
    rises, runs = np.roll(sums, -1) - sums, np.roll(corners[:, 0], -1) - corners[:, 0]
    levels = np.arange(max(sums.min(), 0) // spacing + 1, min(sums.max(), sum(target.get_size())) / spacing) * spacing
    is_below = sums < levels[:, None]
    lines, sides = np.nonzero(is_below != np.roll(is_below, -1, axis=1))
    crossings = runs[sides] / rises[sides] * (levels[lines] - sums[sides]) + corners[sides, 0]
    # Along each line, the crossings lead in and out by turns.
    pairs = crossings[np.lexsort([crossings, lines])].reshape(-1, 2)
    for level, (one, other) in zip(levels[lines[::2]].tolist(), pairs.tolist(), strict=True):
        pygame.draw.line(target, colour, (one, level - one), (other, level - other), 5)


def _blank(width: int, height: int, rim: str) -> pygame.Surface:
    """A clear, oversized surface. Its hidden colour is the rim's, since shrinking mixes the two."""
    fine = pygame.Surface((width * _SUPERSAMPLE, height * _SUPERSAMPLE), pygame.SRCALPHA, 32)
    fine.fill(rim + "00")
    return fine


def _downsample(fine: pygame.Surface) -> pygame.Surface:
    """Average each block of pixels. pygame's `smoothscale` rounds down, which would grey the white."""
    # CMYK is Pillow's mode for four independent bytes, so their order does not matter.
    image = Image.frombuffer("CMYK", fine.get_size(), np.asarray(fine.get_buffer()), "raw", "CMYK", 0, 1)
    small = pygame.Surface((image.width // _SUPERSAMPLE, image.height // _SUPERSAMPLE), fine.get_flags(), fine)
    small.get_buffer().write(image.reduce(_SUPERSAMPLE).tobytes())
    return small


@lru_cache(maxsize=32)
def disc(diameter: int, colour: str, rim: str = style.PAPER, rim_width: int = 1) -> pygame.Surface:
    """A cached sprite of a filled circle with a rim. Sizes are pixels, and colours are ``#rrggbb``."""
    fine, radius = _blank(diameter, diameter, rim), diameter * _SUPERSAMPLE / 2
    pygame.draw.circle(fine, rim, (radius, radius), radius)
    pygame.draw.circle(fine, colour, (radius, radius), radius - rim_width * _SUPERSAMPLE)
    return _downsample(fine)


@lru_cache(maxsize=720)
def arrow(degrees: int, colour: str, scale: float = 1.0) -> pygame.Surface:
    """A cached 36 x 36 sprite of an arrowhead, turned ``degrees`` clockwise from straight up."""
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    fine = _blank(36, 36, style.PAPER)
    corners = (_ARROWHEAD @ [[cosine, sine], [-sine, cosine]] * scale + 18) * _SUPERSAMPLE
    pygame.draw.lines(fine, style.PAPER, True, corners.tolist(), 3 * _SUPERSAMPLE)
    pygame.draw.polygon(fine, colour, corners.tolist())
    return _downsample(fine)


@lru_cache(maxsize=1024)
def text_sprite(text: str, size: int, colour: str, bold: bool = False) -> pygame.Surface:
    """A cached sprite of one line of ``text``, in type of ``size`` pixels.

    Pillow draws it, because pygame's fonts become invalid when any library calls `pygame.quit`.
    """
    face = font(size, bold)
    image = Image.new("RGBA", (round(face.getlength(text)) + 2, sum(face.getmetrics())), colour + "00")
    ImageDraw.Draw(image).text((1, 0), text, colour, face)
    return pygame.image.frombuffer(image.tobytes(), image.size, "RGBA").copy()


def text_badge(text: str, colour: str) -> pygame.Surface:
    """A sprite of white ``text`` on a rounded rectangle of ``colour``."""
    words = text_sprite(text, 13, style.PAPER, True)
    fine = _blank(words.get_width() + 20, 24, colour)
    pygame.draw.rect(fine, colour, fine.get_rect(), border_radius=12 * _SUPERSAMPLE)
    badge = _downsample(fine)
    put(badge, words, badge.get_width() / 2, 12)
    return badge
