"""The colours and sizes of all pictures. Hues are Okabe and Ito's, which colour-blind readers tell apart."""

from typing import NamedTuple

FRAMES_PER_SECOND = 5

PAPER = "#ffffff"
INK = "#1d2733"
MUTED = "#66717f"
BORDER = "#b4bdc8"
GRID = "#edf0f3"
TRAIL = "#0072b2"
GOOD = "#00805e"
BAD = "#c04f00"

# Green and vermilion come last, because on a map they mean goal and forbidden.
SERIES_COLOURS = (TRAIL, "#e69f00", "#cc79a7", INK, "#56b4e9", "#009e73", "#d55e00")
# One more than the colours, so that pairs repeat only after 56 series.
SERIES_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")

LABEL_SIZE = 11  # in pixels of a frame, like all sizes here


class Look(NamedTuple):
    """How one kind of area is drawn, and what the legend calls it."""

    meaning: str
    fill: str | None
    edge: str
    edge_width: int
    text: str
    hatch: str | None = None


PLAIN = Look("other region", "#f3f5f8", BORDER, 1, MUTED)
START = Look("start", "#d9ebf7", "#7db7dc", 1, TRAIL)
GOAL = Look("goal", "#bfe8d9", GOOD, 2, "#005c43")
FORBIDDEN = Look("forbidden", "#fdeee3", BAD, 2, "#8f3a00", hatch="#eba878")
BOTH = GOAL._replace(meaning="goal and forbidden", hatch="#dd8a4e")
TRIGGER = Look("trigger", "#fdf3cf", "#b98600", 2, "#6f5100")  # being there has a consequence, as in a slow zone
GOAL_TRIGGER = TRIGGER._replace(meaning="goal and trigger", fill=GOAL.fill)
FIELD = GOAL._replace(meaning="field", fill=None)  # a goal that holds the whole map would drown it if filled
LOOKS = (START, GOAL, FORBIDDEN, BOTH, TRIGGER, GOAL_TRIGGER, FIELD, PLAIN)

WALL = Look("obstacle", "#7d8896", "#7d8896", 1, INK)
MOVING = Look("moving obstacle", "#c9a3bd", "#8c4a75", 1, "#70345b")
OUTSIDE = Look("out of bounds", "#d9dee5", "#d9dee5", 1, MUTED)
BODY = Look("vehicle", "#56b4e9", INK, 1, INK)
SOLID_LOOKS = (WALL, MOVING, OUTSIDE, BODY)


def series_style(index: int) -> tuple[str, str]:
    """The colour and the Matplotlib marker of the series at this position."""
    return SERIES_COLOURS[index % len(SERIES_COLOURS)], SERIES_MARKERS[index % len(SERIES_MARKERS)]
