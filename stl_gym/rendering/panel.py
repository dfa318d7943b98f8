"""The panel beside a frame in the interactive window: a line of input, the subformulas' states, and the keys."""

import math
from collections.abc import Sequence

from stl_gym.logic.monitor.results import Part, Status
from stl_gym.rendering import style
from stl_gym.rendering.canvas import disc, put, pygame, text_sprite
from stl_gym.rendering.frames import HEIGHT, WIDTH
from stl_gym.rendering.text import printable, score_text, width_of, wrap

WINDOW_SIZE = WIDTH + 480, HEIGHT
ROWS = 13  # of subformulas or offers, at a time

_PANEL = pygame.Rect(WIDTH, 0, WINDOW_SIZE[0] - WIDTH, HEIGHT)
BOX = pygame.Rect(_PANEL.left + 22, 58, _PANEL.width - 44, 36)
_ROW_HEIGHT, _INDENT, _DEEPEST = 25, 14, 10
_LIST = pygame.Rect(BOX.left, 186, BOX.width, ROWS * _ROW_HEIGHT)
_FILL = "#f3f5f8"
_MARKS = {"satisfied": ("✓", style.GOOD), "violated": ("✗", style.BAD), "undecided": ("?", style.MUTED)}


def draw_heading(surface: pygame.Surface, status: str, note: str, is_error: bool) -> None:
    """Clear the panel, and write the status above the box and the note below it."""
    surface.fill(_FILL, _PANEL)
    surface.fill(style.BORDER, (_PANEL.left, 0, 1, HEIGHT))
    _line(surface, status, 15, style.INK, BOX.left, 36, BOX.width)
    for row, line in enumerate(wrap(note, BOX.width, 12, 4)[0]):
        colour = style.BAD if is_error else style.INK
        put(surface, text_sprite(line, 12, colour), BOX.left, BOX.bottom + 12 + 15 * row, "midleft")


def draw_box(surface: pygame.Surface, text: str, cursor: int | None) -> None:
    """Draw the input line. ``cursor`` is an index into ``text``, or None when it is not being edited."""
    pygame.draw.rect(surface, style.PAPER, BOX, border_radius=5)
    edge, edge_width = (style.BORDER, 1) if cursor is None else (style.TRAIL, 2)
    pygame.draw.rect(surface, edge, BOX, edge_width, border_radius=5)
    inner, text = BOX.inflate(-20, -14), printable(text)
    if cursor is None:
        _line(surface, text, 14, style.INK, inner.left, inner.centery, inner.width)
        return
    ahead = round(width_of(text[:cursor], 14))
    left = inner.left - max(ahead + 4 - inner.width, 0)  # a long text slides, to keep the cursor in view
    surface.set_clip(inner)
    put(surface, text_sprite(text, 14, style.INK), left, inner.centery, "midleft")
    surface.fill(style.TRAIL, (left + ahead, inner.top + 2, 2, inner.height - 4))
    surface.set_clip(None)


def draw_parts(surface: pygame.Surface, parts: Sequence[Part], inner: Sequence[bool], first: int) -> None:
    """List the monitor's subformulas ``parts`` from row ``first`` on, each with its verdict and robustness.

    ``inner`` flags those under a temporal operator, whose hollow mark is about the current step only. A filled mark
    is final.
    """
    _start_list(surface, "Subformulas", "robustness", first, len(parts))
    for row, part in enumerate(parts[first : first + ROWS]):
        x, y = _LIST.left + 18 + _INDENT * min(part.depth, _DEEPEST), _middle_of(row)
        (sign, colour), is_inner = _MARKS[part.status.verdict], inner[first + row]
        if is_inner and colour == style.BAD:  # being outside a region for now is no failure
            colour = style.MUTED
        is_final = not is_inner and part.status.verdict != "undecided"
        put(surface, disc(17, colour if is_final else style.PAPER, colour), x, y)
        put(surface, text_sprite(sign, 11, style.PAPER if is_final else colour, True), x, y)
        words = text_sprite("now " * is_inner + _bounds(part.status), 12, colour)
        put(surface, words, _LIST.right - 10, y, "midright")
        room = _LIST.right - 14 - words.get_width() - (x + 15)
        _line(surface, str(part.subformula), 13, style.MUTED if is_inner else style.INK, x + 15, y, room)


def draw_offers(surface: pygame.Surface, offers: Sequence[str], marked: int | None) -> None:
    """List the suggestions ``offers``, scrolled to show and highlight the one at index ``marked``."""
    first = _first_offer(marked)
    _start_list(surface, "To pick from" if offers else "Nothing on offer has these words", "", first, len(offers))
    for row, offer in enumerate(offers[first : first + ROWS]):
        if first + row == marked:
            surface.fill(style.START.fill or _FILL, (_LIST.left, _LIST.top + row * _ROW_HEIGHT, _LIST.w, _ROW_HEIGHT))
        _line(surface, offer, 13, style.INK, _LIST.left + 10, _middle_of(row), _LIST.width - 14)


def offer_at(pixel: tuple[int, int], count: int, marked: int | None) -> int | None:
    """The index of the suggestion that `draw_offers` puts at ``pixel``, out of ``count``, or None."""
    index = _first_offer(marked) + (pixel[1] - _LIST.top) // _ROW_HEIGHT
    return index if _LIST.collidepoint(pixel) and index < count else None


def draw_keys(surface: pygame.Surface, keys: Sequence[tuple[str, str]]) -> None:
    """List ``keys``, which are pairs of a key and its effect, in two columns."""
    for number, (key, effect) in enumerate(keys):
        x, y = BOX.left + number % 2 * 200, _LIST.bottom + 28 + number // 2 * 24
        cap = pygame.Rect(x, y - 10, 54, 20)
        pygame.draw.rect(surface, style.PAPER, cap, border_radius=4)
        pygame.draw.rect(surface, style.BORDER, cap, 1, border_radius=4)
        put(surface, text_sprite(key, 11, style.INK), *cap.center)
        _line(surface, effect, 12, style.MUTED, cap.right + 7, y, _PANEL.right - cap.right - 7)


def _start_list(surface: pygame.Surface, title: str, column: str, first: int, count: int) -> None:
    if count > ROWS:
        title += f" ({first + 1} to {min(first + ROWS, count)} of {count:,}; scroll for more)"
    put(surface, text_sprite(title, 12, style.MUTED), _LIST.left, _LIST.top - 12, "midleft")
    put(surface, text_sprite(column, 12, style.MUTED), _LIST.right - 10, _LIST.top - 12, "midright")
    surface.fill(style.PAPER, _LIST)
    pygame.draw.rect(surface, style.BORDER, _LIST.inflate(2, 2), 1)


def _first_offer(marked: int | None) -> int:
    return max((marked or 0) + 1 - ROWS, 0)


def _middle_of(row: int) -> float:
    return _LIST.top + (row + 0.5) * _ROW_HEIGHT


def _line(surface: pygame.Surface, text: str, size: int, colour: str, x: float, y: float, width: float) -> None:
    for line in wrap(text, width, size, 1)[0]:
        put(surface, text_sprite(line, size, colour), x, y, "midleft")


def _bounds(status: Status) -> str:
    lower, upper = (score_text(bound).replace("inf", "∞") for bound in status[:2])
    if status.lower == status.upper:
        return lower
    if math.isinf(status.lower):
        return "open" if math.isinf(status.upper) else f"≤ {upper}"
    return f"≥ {lower}" if math.isinf(status.upper) else f"{lower} to {upper}"
