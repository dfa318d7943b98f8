"""Settings are frozen dataclasses. This module checks and changes them by name."""

import dataclasses
import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from stl_gym.errors import StlGymError, require_known, require_whole

SettingsType = TypeVar("SettingsType", bound="Settings")


@dataclasses.dataclass(frozen=True)
class Settings:
    """Checks each field against its type. Numbers must be above 0, except those that `zero_allowed` names."""

    zero_allowed = frozenset[str]()

    def __post_init__(self) -> None:
        hints = get_type_hints(type(self))
        for field in dataclasses.fields(self):
            name, value, kind = field.name, getattr(self, field.name), hints[field.name]
            if get_origin(kind) is Literal:
                require_known(name, value, get_args(kind))
            elif kind is int:
                require_whole(name, value, least=0 if name in self.zero_allowed else 1)
            elif kind is bool and not isinstance(value, bool):
                raise StlGymError(f"{name} must be true or false, not {value!r}.")
            elif kind is str and not isinstance(value, str):
                raise StlGymError(f"{name} must be text, not {value!r}.")
            elif kind is float:
                is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
                if not is_number or value < 0 or (value == 0 and name not in self.zero_allowed):
                    least = "0 or more" if name in self.zero_allowed else "above 0"
                    raise StlGymError(f"{name} must be a number {least}, not {value!r}.")
            if kind in (int, float):
                object.__setattr__(self, name, kind(value))


def changed(settings: SettingsType, changes: Mapping[str, Any]) -> SettingsType:
    for name in changes:
        require_known("setting", name, (field.name for field in dataclasses.fields(settings)))
    return dataclasses.replace(settings, **changes)
