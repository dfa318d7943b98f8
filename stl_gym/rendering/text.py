"""Measuring, wrapping and wording text, in the typeface that frames and figures share."""

import re
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageFont

_LONGEST_LINE = 400  # characters; more than any line holds, so that a huge text is never measured whole
# Break after a connective if possible, else between words, else anywhere.
_BREAKS = (r"(?<=[&|] )|(?<=-> )", r"(?<= )", r"(?<=.)")


@cache
def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    """Matplotlib's DejaVu Sans at ``size`` pixels, found without the cost of importing Matplotlib."""
    package = find_spec("matplotlib")
    folder = Path(package.origin or "").parent if package else Path()
    # Where a distribution has unbundled the file, Pillow finds its name among the system's fonts.
    file = folder / "mpl-data/fonts/ttf" / ("DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf")
    return ImageFont.truetype(str(file), size, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=4096)
def width_of(text: str, size: int, bold: bool = False) -> float:
    """The width in pixels of one line of ``text``, in type of ``size`` pixels."""
    return font(size, bold).getlength(text)


def printable(text: str) -> str:
    """``text`` with a space for each character that cannot be printed."""
    return "".join(character if character.isprintable() else " " for character in text)


def shorten(text: str, most: int) -> str:
    """``text`` made `printable`, and cut with an ellipsis to ``most`` characters."""
    return printable(text if len(text) <= most else text[: most - 1] + "…")


def fit_title(text: str, width: float) -> tuple[list[str], int]:
    """The lines and the type size that fit ``text`` in ``width`` pixels. A long one shrinks, then is cut."""
    for most_lines, size in ((1, 18), (2, 15), (3, 12)):
        lines, is_whole = wrap(text, width, size, most_lines)
        if is_whole:
            break
    return lines, size


def wrap(text: str, width: float, size: int, most_lines: int) -> tuple[list[str], bool]:
    """Break ``text``, in type of ``size`` pixels, into at most ``most_lines`` lines of ``width`` pixels.

    Returns the lines, and whether they hold all of it. If not, the last ends in an ellipsis.
    """
    lines, rest = list[str](), shorten(text, most_lines * _LONGEST_LINE)
    while rest and len(lines) < most_lines:
        line = _first_line(rest[:_LONGEST_LINE], width - size, size)  # leaves room for the ellipsis
        lines.append(line.rstrip())
        rest = rest[len(line) :]
    return ([*lines[:-1], lines[-1] + " …"] if rest else lines), not rest


def _first_line(text: str, width: float, size: int) -> str:
    for pattern in _BREAKS:
        line, used = "", 0.0
        for piece in re.split(pattern, text):
            used += width_of(piece, size)
            if used > width:
                break
            line += piece
        if line == text or width_of(line, size) > width / 2:
            break
    return line or text[0]


def seconds_text(seconds: float) -> str:
    """A time with its unit."""
    return f"{seconds:.6g} s"


def score_text(robustness: float) -> str:
    """``robustness`` with three decimals, or with two significant digits if it is tiny or huge."""
    usual = robustness == 0 or 0.001 <= abs(robustness) < 10_000
    return format(robustness + 0.0, ".3f" if usual else ".2g").replace("-", "−")
