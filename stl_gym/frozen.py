"""Containers for what is loaded once and shared, where a change in place would reach every other user."""

from typing import Any, NoReturn, TypeVar

import numpy as np

from stl_gym.errors import StlGymError

Key = TypeVar("Key")
Value = TypeVar("Value")


class FrozenDict(dict[Key, Value]):
    """Unlike `types.MappingProxyType`, it can be pickled and written as JSON. ``|`` and `copy` give plain dicts."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise StlGymError(
            "This mapping is shared, so it cannot be changed in place. Make a changed copy, "
            'as in dataclasses.replace(world, regions=world.regions | {"rock": Disc(5, 5, 1)}).'
        )

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


def read_only(array: np.ndarray) -> np.ndarray:
    """Make ``array`` itself unwritable, and return it."""
    array.flags.writeable = False
    return array
