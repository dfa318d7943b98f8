"""Between a world's keywords and plain data: the TOML files that users write, and the same tables in stored runs."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from stl_gym.errors import StlGymError, require_known
from stl_gym.files import PathLike, read_text
from stl_gym.logic.syntax.parser import parse_expression
from stl_gym.validation import finite_numbers, require_keys, validated
from stl_gym.world.dynamics import VEHICLES, Dynamics, built_in
from stl_gym.world.occupancy import OccupancyMap
from stl_gym.world.shapes import Box, Disc, Polygon, Shape

PAIR = finite_numbers(2)
_TABLE = Annotated[dict[str, Any], Meta(description="a table of names")]
_NAMES = Annotated[tuple[str, ...], Meta(description="a list of names")]
_MAP = Annotated[dict[str, Any], Meta(description="the name of a YAML file")]
_SHAPES: dict[str, type[Shape]] = {"box": Box, "disc": Disc, "polygon": Polygon}
_OPTIONAL_TABLES = ("start", "regions", "predicates", "noise", "limits", "obstacles")


@contextmanager
def opened(path: PathLike) -> Iterator[dict[str, Any]]:
    """A file's tables. Any mistake that is found in them is reported with the file's name."""
    text = read_text(path)
    try:
        yield tomllib.loads(text)
    except (ValueError, RecursionError) as error:  # ours, TOML's, and Python's for a number of 4,300 digits
        raise StlGymError(f"{path}: {error}") from None


def keywords_from(data: Mapping[str, Any], folder: Path | None = None) -> dict[str, Any]:
    """The keywords of `World` for a file's tables. A map is given as data, or by its path from the ``folder``."""
    require_keys(data, ("dynamics", "horizon", "controls"), (*_OPTIONAL_TABLES, "dt", "radius", "map"))
    tables = {key: validated(data.get(key, {}), _TABLE, key) for key in ("controls", *_OPTIONAL_TABLES)}
    for kind in ("region", "obstacle"):
        tables[kind + "s"] = {name: _shape(kind, name, value) for name, value in tables[kind + "s"].items()}
    if isinstance(data.get("map"), str) and folder:
        tables["map"] = folder / data["map"]
    elif "map" in data:
        tables["map"] = OccupancyMap.from_data(validated(data["map"], _MAP, "map"))
    return {**data, **tables, "dynamics": _dynamics(data["dynamics"])}


def data_from(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `keywords_from`."""
    dynamics, dt = keywords["dynamics"], keywords["dt"]
    equations = {
        "next": {name: str(update) for name, update in zip(dynamics.states, dynamics.updates, strict=True)},
        "controls": list(dynamics.controls),
        "angles": list(dynamics.angles),
    }
    optional = {
        "noise": dict(keywords["noise"]),
        "dt": dt != 1 and dt,
        "radius": keywords["radius"],
        "limits": {name: list(ends) for name, ends in keywords["limits"].items()},
        "obstacles": {name: _shape_data(shape) for name, shape in keywords["obstacles"].items()},
        "map": keywords["map"] and keywords["map"].to_data(),
    }
    return {
        "dynamics": next((name for name in VEHICLES if built_in(name, dt) == dynamics), equations),
        "horizon": keywords["horizon"],
        **{key: {name: list(ends) for name, ends in keywords[key].items()} for key in ("controls", "start")},
        "regions": {name: _shape_data(shape) for name, shape in keywords["regions"].items()},
        "predicates": {name: str(predicate) for name, predicate in keywords["predicates"].items()},
        **{key: value for key, value in optional.items() if value},  # a world without them keeps its fingerprint
    }


def _shape_data(shape: Shape) -> dict[str, Any]:
    kind = next(kind for kind, known in _SHAPES.items() if isinstance(shape, known))
    return {kind: shape.numbers} | ({"path": [list(row) for row in shape.path]} if shape.path else {})


def _dynamics(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    require_keys(value, ("next", "controls"), ("angles",))
    updates = validated(value["next"], _TABLE, "next")
    controls, angles = (validated(value.get(key, []), _NAMES, f"The dynamics' {key}") for key in ("controls", "angles"))
    return Dynamics(tuple(updates), controls, tuple(map(parse_expression, updates.values())), angles)


def _shape(role: str, name: str, value: Any) -> Shape:
    try:
        if not (name and isinstance(value, dict) and len(value.keys() - {"path"}) == 1):
            raise StlGymError("Each has a name and one shape, as in goal = { box = [7, 8, 8, 9] }.")
        [kind], path = value.keys() - {"path"}, value.get("path", ())
        require_known("shape", kind, _SHAPES)
        numbers = value[kind]
        if kind != "polygon":
            return _SHAPES[kind](*validated(numbers, finite_numbers(4 if kind == "box" else 3), f"A {kind}"), path=path)
        corners = numbers if isinstance(numbers, list) else [numbers]
        return Polygon(tuple(validated(corner, PAIR, "A polygon's corner") for corner in corners), path=path)
    except StlGymError as error:
        raise StlGymError(f"{role.title()} {name!r}: {error}") from None
