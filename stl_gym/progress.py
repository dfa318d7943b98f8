"""How long jobs report to whoever is watching."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # the stage's name, the steps done, and the steps in all


def silent(stage: str, done: int, total: int) -> None:
    """Report to nobody."""
