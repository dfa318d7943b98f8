"""Settings are frozen dataclasses. This module checks and changes them by name."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from msgspec import Meta

from stl_gym.errors import require_known
from stl_gym.validation import Positive, validated

SettingsType = TypeVar("SettingsType", bound="Settings")

_PLAIN_TYPES: dict[Any, Any] = {
    int: Annotated[int, Meta(ge=1, description="a whole number of at least 1")],
    float: Positive,
    bool: Annotated[bool, Meta(description="true or false")],
    str: Annotated[str, Meta(description="text")],
}


@dataclasses.dataclass(frozen=True)
class Settings:
    """Checks each field against its type, and raises `StlGymError` for one that does not fit.

    A plain ``int`` or ``float`` must be above 0. For other ranges, use a type of `stl_gym.validation`, such as `Whole`.
    """

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            name, value, kind = field.name, getattr(self, field.name), _PLAIN_TYPES.get(field.type, field.type)
            if get_origin(kind) is Literal:
                require_known(name, value, get_args(kind))
            else:
                object.__setattr__(self, name, validated(value, kind, name))


def changed(settings: SettingsType, changes: Mapping[str, Any]) -> SettingsType:
    """A checked copy of ``settings``, with ``changes`` by field name. An unknown name raises."""
    for name in changes:
        require_known("setting", name, (field.name for field in dataclasses.fields(settings)))
    return dataclasses.replace(settings, **changes)
