"""Occupancy maps, in the format of ROS's map server."""

import base64
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from stl_gym.errors import StlGymError, require_known
from stl_gym.files import PathLike, exists, read_text
from stl_gym.frozen import read_only
from stl_gym.validation import Positive, finite_numbers, require_keys, validated

_MOST_PIXELS = 64_000_000
_SHARE = Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1")]
_SIZE = Annotated[tuple[Annotated[int, Meta(ge=1)], Annotated[int, Meta(ge=1)]], Meta(description="[rows, columns]")]
_REQUIRED = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh")


@dataclass(frozen=True)
class OccupancyMap:
    """A grid of square cells. All that is not free is an obstacle, and so is all outside the grid.

    Attributes:
        resolution: the side of a cell.
        origin: the position of the grid's lower left corner.
        size: its rows and columns.
        bits: `blocked`, eight cells to a byte.
    """

    resolution: float
    origin: tuple[float, float]
    size: tuple[int, int]
    bits: bytes = field(repr=False)

    @staticmethod
    def load(path: PathLike) -> "OccupancyMap":
        """The map that a YAML file and its image describe."""
        import yaml

        if Path(path).suffix.lower() in (".pgm", ".png", ".bmp"):
            raise StlGymError(f"{path} is a map's image. Give the YAML file that names it.")
        text = read_text(path)
        try:
            return _from_description(yaml.safe_load(text), Path(path).parent)
        except yaml.MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise StlGymError(f"{path}{line}: This is not valid YAML: {error.problem}.") from None
        except (
            ValueError,
            yaml.YAMLError,
            RecursionError,
        ) as error:  # ours, and Python's for a date such as 2020-13-01
            raise StlGymError(f"{path}: {error}") from None

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "OccupancyMap":
        """The reverse of `to_data`."""
        require_keys(data, ("resolution", "origin", "size", "cells"))
        size = validated(data["size"], _SIZE, "The map's size")
        _require_size(*size)
        try:
            bits = zlib.decompressobj().decompress(base64.b64decode(data["cells"]), _MOST_PIXELS)
        except (zlib.error, ValueError, TypeError):
            bits = b""
        if len(bits) != -(-size[0] * size[1] // 8):
            raise StlGymError("The map's cells are damaged.")
        origin = validated(data["origin"], finite_numbers(2), "The map's origin")
        return OccupancyMap(validated(data["resolution"], Positive, "The map's resolution"), origin, size, bits)

    def to_data(self) -> dict[str, Any]:
        """The map as plain data that needs no other file."""
        cells = base64.b64encode(zlib.compress(self.bits)).decode()
        return {"resolution": self.resolution, "origin": list(self.origin), "size": list(self.size), "cells": cells}

    @cached_property
    def blocked(self) -> np.ndarray:
        """Which cells ``(rows, columns)`` are obstacles. Row 0 has the least y."""
        cells = np.unpackbits(np.frombuffer(self.bits, np.uint8), count=self.size[0] * self.size[1])
        return read_only(cells.reshape(self.size).view(bool))

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The grid's box: x from, x to, y from, y to."""
        (left, bottom), (rows, columns) = self.origin, self.size
        return left, left + columns * self.resolution, bottom, bottom + rows * self.resolution

    def boxes(self) -> np.ndarray:
        """Boxes ``(boxes, 4)``, in the order of `extent`, that cover the blocked cells and all around the grid."""
        edges = np.diff(self.blocked, axis=1, prepend=False, append=False)
        rows, columns = (indices.reshape(-1, 2) for indices in np.nonzero(edges))
        runs = np.column_stack([columns, rows[:, 0]])
        runs = runs[np.lexsort(runs.T[::-1])]  # equal runs in adjacent rows become one box
        firsts = np.flatnonzero((np.diff(runs, axis=0, prepend=[[-1, -1, -1]]) != [0, 0, 1]).any(axis=1))
        merged = np.column_stack([runs[firsts], runs[firsts, 2] + np.diff(firsts, append=len(runs))])
        (height, width), far = self.size, 1e6 * max(self.size)
        around = [[-far, 0, -far, far], [width, far, -far, far], [0, width, -far, 0], [0, width, height, far]]
        return np.concatenate([merged, around]) * self.resolution + np.repeat(self.origin, 2)


def _require_size(rows: int, columns: int) -> None:
    if rows * columns > _MOST_PIXELS:
        raise StlGymError(f"The map has {rows * columns:,} cells; the limit is {_MOST_PIXELS:,}.")


def _from_description(data: Any, folder: Path) -> OccupancyMap:
    if not isinstance(data, dict):
        raise StlGymError(f"A map's YAML file has the keys {', '.join(_REQUIRED)}.")
    require_keys({key: data[key] for key in data if key in _REQUIRED}, _REQUIRED)  # the map server ignores other keys
    mode, negate = str(data.get("mode") or "trinary").lower(), data["negate"]
    require_known("mode", mode, ("trinary", "scale", "raw"))
    if negate not in (0, 1, "0", "1"):
        raise StlGymError(f"negate must be 0 or 1, not {negate!r}.")
    x, y, yaw = validated(_as_numbers(data["origin"]), finite_numbers(3), "origin")
    if yaw:
        raise StlGymError(f"The origin's yaw is {yaw:g}, and a rotated map is not supported. Save it with a yaw of 0.")
    free, occupied = (validated(_as_numbers(data[key]), _SHARE, key) for key in ("free_thresh", "occupied_thresh"))
    grey, is_opaque = _read_image(folder / str(data["image"]))
    occupancy = grey / 100 if mode == "raw" else grey / 255 if int(negate) else 1 - grey / 255
    blocked = ~((occupancy <= free) & (occupancy < occupied) & is_opaque)[::-1]
    resolution = validated(_as_numbers(data["resolution"]), Positive, "resolution")
    return OccupancyMap(resolution, (x, y), blocked.shape, np.packbits(blocked).tobytes())


def _as_numbers(value: Any) -> Any:
    """PyYAML reads 5e-2 as text, where the map server reads a number."""
    try:
        return np.array(value, float)
    except (TypeError, ValueError):
        return value


def _read_image(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's grey from 0 to 255, as the mean of its colours, and whether it is opaque."""
    from PIL import Image

    if not exists(path):
        raise StlGymError(f"The map's image {path} is missing.")
    try:
        with Image.open(path, formats=("PPM", "PNG", "BMP")) as image:
            _require_size(*image.size)
            if image.mode.startswith("I"):  # 16 bits
                return np.asarray(image) / 257, np.array(True)
            pixels = np.asarray(image.convert("RGBA"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise StlGymError(f"Cannot read the map's image {path} as PGM, PNG or BMP: {error}") from None
    return pixels[..., :3].mean(axis=2), pixels[..., 3] == 255
