"""The stored formats: arrays in safetensors, descriptions in JSON, tables in CSV. None runs code."""

import csv
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from stl_gym.errors import StlGymError
from stl_gym.files import PathLike, exists, read_text, replacing, write_file

FORMAT = 1  # raised by any change to what is stored already; a new kind of agent or a new key needs none


class MisfitError(StlGymError):
    """A stored file is sound, but what the caller gave to load it into does not fit it."""


def to_json(data: Any, indent: int | None = None) -> str:
    """Strict JSON: a number that is not finite becomes null."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return plain(value.tolist())
        if isinstance(value, Mapping):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(plain(data), indent=indent)


def save_description(path: PathLike, kind: str, description: Mapping[str, Any]) -> None:
    """Write ``description`` to ``path`` as JSON, marked with the format and the ``kind`` of thing that it holds."""
    write_file(path, to_json({"format": FORMAT, "holds": kind, **description}, indent=1) + "\n")


def load_description(path: PathLike, kind: str) -> dict[str, Any]:
    """The JSON object at ``path``. Raises if it is damaged, of a newer format or of another ``kind``."""
    text = read_text(path)
    with reading(path):
        description = json.loads(text)
    return _checked(path, kind, description)


def save_arrays(path: PathLike, kind: str, arrays: Mapping[str, np.ndarray], description: Mapping[str, Any]) -> None:
    """Write named ``arrays`` to ``path`` as safetensors, with ``kind`` and ``description`` in the metadata."""
    header = to_json({"format": FORMAT, "holds": kind, **description})
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_file(path, safetensors.numpy.save(contiguous, {"stl-gym": header}))


def load_arrays(path: PathLike, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and the description that `save_arrays` wrote to ``path``, checked as by `load_description`."""
    if not exists(path):
        raise StlGymError(f"{path} is missing.")
    with reading(path), safetensors.safe_open(path, "numpy") as stored:
        description = json.loads((stored.metadata() or {}).get("stl-gym", "{}"))
        arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118 (not a dict)
    return arrays, _checked(path, kind, description)


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Report whatever goes wrong in making sense of a stored file as damage to that file."""
    try:
        yield
    except MisfitError:
        raise
    except KeyError as error:
        raise StlGymError(f"{path} is damaged: it lacks {error}.") from None
    except (safetensors.SafetensorError, ValueError, TypeError, AttributeError, OSError, RuntimeError) as error:
        raise StlGymError(f"{path} is truncated or damaged: {error}") from None


def _checked(path: PathLike, kind: str, description: Any) -> dict[str, Any]:
    if not isinstance(description, dict) or not isinstance(description.get("format"), int):
        raise StlGymError(f"{path} was not saved by stl-gym.")
    if description["format"] > FORMAT:
        raise StlGymError(
            f"{path} has format {description['format']}, which is newer than this stl-gym reads ({FORMAT}). "
            "Update your clone and install it again."
        )
    if description.get("holds") != kind:
        raise StlGymError(f"{path} holds a saved {description.get('holds')}, not the {kind} that is wanted.")
    return description


def group(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    """``arrays`` with ``prefix`` and a dot before each name, so that several sets can share a file."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def ungroup(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    """The inverse of `group`: the ``arrays`` under ``prefix``, by their own names."""
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def save_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula of its own gets an apostrophe in front."""

    def cell(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([map(cell, row) for row in [header, *rows]])
