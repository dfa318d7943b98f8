"""Tables of results over seeds."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple


class Table(NamedTuple):
    """A titled table whose cells are text."""

    title: str
    header: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        """The header and the rows as Markdown, without the title."""
        return markdown_table(self.header, self.rows)


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A Markdown table of the cells as text. A cell that is None stays empty."""
    lines = [header, ["---"] * len(header), *rows]
    texts = (("" if cell is None else str(cell).replace("|", "\\|") for cell in line) for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in texts)


def spread(values: Sequence[float], form: str = ".3f") -> str:
    """The mean over seeds, with the range unless it is one value."""
    mean, least, most = (f"{value:{form}}" for value in (fmean(values), min(values), max(values)))
    return mean if least == most else f"{mean} ({least} to {most})"
