"""Worlds as plain data: TOML files that users write, and the same tables inside stored runs."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stl_gym.errors import StlGymError, require_known
from stl_gym.files import PathLike, exists, read_text
from stl_gym.logic.parser import parse_expression
from stl_gym.world.dynamics import VEHICLES, Dynamics
from stl_gym.world.paper import WORLDS
from stl_gym.world.regions import Box, Disc, Polygon, Shape
from stl_gym.world.world import World

_SHAPES: dict[str, type[Shape]] = {"box": Box, "disc": Disc, "polygon": Polygon}


def load_world(source: PathLike) -> World:
    if isinstance(source, str) and source in WORLDS:
        return WORLDS[source]()
    if not isinstance(source, str | Path) or not exists(source):
        raise StlGymError(f"There is no world {str(source)!r}. Give 'paper', 'hard' or the path of a TOML file.")
    text = read_text(source)
    try:
        return world_from_data(tomllib.loads(text), Path(source).stem)
    except (ValueError, RecursionError) as error:  # ours, TOML's, and Python's for a number of 4,300 digits
        raise StlGymError(f"{source}: {error}") from None


def world_from_data(data: Mapping[str, Any], name: str) -> World:
    _check_keys(data, ("dynamics", "horizon", "controls"), optional=("start", "regions", "predicates", "noise"))
    return World(
        _dynamics(data["dynamics"]),
        data["horizon"],
        controls={key: _numbers(value, 2, key) for key, value in _table(data, "controls").items()},
        start={key: _start_range(value, key) for key, value in _table(data, "start").items()},
        regions={key: _shape(key, value) for key, value in _table(data, "regions").items()},
        predicates=_table(data, "predicates"),
        name=name,
        noise=_table(data, "noise"),
    )


def world_to_data(world: World) -> dict[str, Any]:
    dynamics, kinds = world.dynamics, {shape: kind for kind, shape in _SHAPES.items()}
    equations = {
        "next": {name: str(update) for name, update in zip(dynamics.states, dynamics.updates, strict=True)},
        "controls": list(dynamics.controls),
        "angles": list(dynamics.angles),
    }
    return {
        "dynamics": next((name for name, known in VEHICLES.items() if known == dynamics), equations),
        "horizon": world.horizon,
        "controls": {name: list(ends) for name, ends in world.controls.items()},
        "start": {name: list(ends) for name, ends in world.start.items()},
        "regions": {name: {kinds[type(shape)]: shape.numbers} for name, shape in world.regions.items()},
        "predicates": {name: str(predicate) for name, predicate in world.predicates.items()},
        **({"noise": dict(world.noise)} if world.noise else {}),  # a quiet world keeps its fingerprint
    }


def _check_keys(data: Mapping[str, Any], required: tuple[str, ...], optional: tuple[str, ...]) -> None:
    for key in data:
        require_known("key", key, required + optional)
    for key in required:
        if key not in data:
            raise StlGymError(f"The key {key!r} is missing.")


def _table(data: Mapping[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(data.get(key, {}), dict):
        raise StlGymError(f"{key} must be a table of names, not {data[key]!r}.")
    return data.get(key, {})


def _numbers(value: Any, count: int, what: str) -> Any:
    def is_number(item: Any) -> bool:
        return isinstance(item, int | float) and not isinstance(item, bool) and abs(item) < 1e100

    if not (isinstance(value, list) and len(value) == count and all(map(is_number, value))):
        raise StlGymError(f"{what} must be a list of {count} finite numbers, not {value!r}.")
    return tuple(map(float, value))


def _start_range(value: Any, name: str) -> Any:
    return _numbers([value, value] if type(value) in (int, float) else value, 2, name)


def _dynamics(value: Any) -> Dynamics:
    if not isinstance(value, dict):
        require_known("dynamics", value, VEHICLES)
        return VEHICLES[value]
    _check_keys(value, required=("next", "controls"), optional=("angles",))
    updates, controls, angles = _table(value, "next"), value["controls"], value.get("angles", [])
    for names in (controls, angles):
        if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
            raise StlGymError(f"The dynamics' controls and angles must be lists of names, not {names!r}.")
    return Dynamics(tuple(updates), tuple(controls), tuple(map(parse_expression, updates.values())), tuple(angles))


def _shape(name: str, value: Any) -> Shape:
    try:
        if not (name and isinstance(value, dict) and len(value) == 1):
            raise StlGymError("A region has a name and one shape, as in goal = { box = [7, 8, 8, 9] }.")
        [(kind, numbers)] = value.items()
        require_known("shape", kind, _SHAPES)
        if kind != "polygon":
            return Box(*_numbers(numbers, 4, "A box")) if kind == "box" else Disc(*_numbers(numbers, 3, "A disc"))
        corners = numbers if isinstance(numbers, list) else [numbers]
        return Polygon(tuple(_numbers(corner, 2, "A polygon's corner") for corner in corners))
    except StlGymError as error:
        raise StlGymError(f"Region {name!r}: {error}") from None
