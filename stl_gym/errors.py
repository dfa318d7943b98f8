"""The errors that users see, and helpers that word them."""

import difflib
from collections.abc import Iterable
from importlib import import_module
from numbers import Integral
from types import ModuleType


class StlGymError(ValueError):
    """A mistake in the user's input. The message names the cause."""


class JobError(RuntimeError):
    """The input was sound, but the job could not finish."""


def nearest_hint(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one."""
    names = list(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    nearest = difflib.get_close_matches(str(name).lower()[:200], by_lower_case, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return f"Known: {', '.join(names[:24]) or 'none'}{', ...' if len(names) > 24 else ''}."


def require_known(kind: str, name: object, known: Iterable[str]) -> None:
    """Raise unless ``name`` is in ``known``. The message calls it a ``kind``, and suggests the nearest."""
    names = list(known)
    if not isinstance(name, str) or name not in names:
        raise StlGymError(f"Unknown {kind} {name!r}. {nearest_hint(name, names)}")


def require_whole(name: str, value: object, least: int = 1, most: int | None = None) -> None:
    """Raise unless ``value`` is an integer from ``least`` to ``most``. The message calls it ``name``."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or not least <= int(value) <= (most or int(value)):  # type: ignore[call-overload]
        allowed = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise StlGymError(f"{name} must be a whole number {allowed}, not {value!r}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import and return ``module``, or raise with the command that installs the ``extra`` which has it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        command = f'pip install ".[{extra}]"'
        raise StlGymError(f"This needs {error.name}, which is not installed. In your clone, run: {command}") from error
