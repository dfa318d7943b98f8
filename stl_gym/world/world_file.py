"""Between a world's keywords and plain data: the TOML files that users write, and the same tables in stored runs."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

from msgspec import Meta

from stl_gym.errors import StlGymError, require_known
from stl_gym.files import PathLike, read_text
from stl_gym.logic.syntax.parser import parse_expression
from stl_gym.validation import finite_numbers, require_keys, validated
from stl_gym.world.dynamics import VEHICLES, Dynamics
from stl_gym.world.shapes import Box, Disc, Polygon, Shape

PAIR = finite_numbers(2)
_TABLE = Annotated[dict[str, Any], Meta(description="a table of names")]
_NAMES = Annotated[tuple[str, ...], Meta(description="a list of names")]
_SHAPES: dict[str, type[Shape]] = {"box": Box, "disc": Disc, "polygon": Polygon}
_OPTIONAL_TABLES = ("start", "regions", "predicates", "noise")


@contextmanager
def opened(path: PathLike) -> Iterator[dict[str, Any]]:
    """A file's tables. Any mistake that is found in them is reported with the file's name."""
    text = read_text(path)
    try:
        yield tomllib.loads(text)
    except (ValueError, RecursionError) as error:  # ours, TOML's, and Python's for a number of 4,300 digits
        raise StlGymError(f"{path}: {error}") from None


def keywords_from(data: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of `World` for a file's tables."""
    require_keys(data, ("dynamics", "horizon", "controls"), _OPTIONAL_TABLES)
    tables = {key: validated(data.get(key, {}), _TABLE, key) for key in ("controls", *_OPTIONAL_TABLES)}
    tables["regions"] = {name: _shape(name, value) for name, value in tables["regions"].items()}
    return {**data, **tables, "dynamics": _dynamics(data["dynamics"])}


def data_from(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `keywords_from`."""
    dynamics, kinds = keywords["dynamics"], {shape: kind for kind, shape in _SHAPES.items()}
    equations = {
        "next": {name: str(update) for name, update in zip(dynamics.states, dynamics.updates, strict=True)},
        "controls": list(dynamics.controls),
        "angles": list(dynamics.angles),
    }
    return {
        "dynamics": next((name for name, known in VEHICLES.items() if known == dynamics), equations),
        "horizon": keywords["horizon"],
        **{key: {name: list(ends) for name, ends in keywords[key].items()} for key in ("controls", "start")},
        "regions": {name: {kinds[type(shape)]: shape.numbers} for name, shape in keywords["regions"].items()},
        "predicates": {name: str(predicate) for name, predicate in keywords["predicates"].items()},
        **({"noise": dict(keywords["noise"])} if keywords["noise"] else {}),  # a quiet world keeps its fingerprint
    }


def _dynamics(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    require_keys(value, ("next", "controls"), ("angles",))
    updates = validated(value["next"], _TABLE, "next")
    controls, angles = (validated(value.get(key, []), _NAMES, f"The dynamics' {key}") for key in ("controls", "angles"))
    return Dynamics(tuple(updates), controls, tuple(map(parse_expression, updates.values())), angles)


def _shape(name: str, value: Any) -> Shape:
    try:
        if not (name and isinstance(value, dict) and len(value) == 1):
            raise StlGymError("A region has a name and one shape, as in goal = { box = [7, 8, 8, 9] }.")
        [(kind, numbers)] = value.items()
        require_known("shape", kind, _SHAPES)
        if kind != "polygon":
            return _SHAPES[kind](*validated(numbers, finite_numbers(4 if kind == "box" else 3), f"A {kind}"))
        corners = numbers if isinstance(numbers, list) else [numbers]
        return Polygon(tuple(validated(corner, PAIR, "A polygon's corner") for corner in corners))
    except StlGymError as error:
        raise StlGymError(f"Region {name!r}: {error}") from None
