"""Find an agent by name, by folder, or in the user's own module."""

import inspect
import re
import sys
from importlib import import_module
from itertools import chain, count
from pathlib import Path
from typing import Any

from stl_gym.agents.reference import REFERENCE_AGENTS
from stl_gym.agents.run_folder import RunFolder
from stl_gym.errors import StlGymError, nearest_hint
from stl_gym.files import PathLike, exists

SHIPPED = Path(__file__).parent / "shipped"


def load(source: PathLike, policy: Any = None, seed: int = 0) -> Any:
    """A shipped agent, a reference agent (such as ``random`` or ``planner``) or a run folder's agent.

    ``policy`` is a fresh instance of the user's own module, for a run that trained one. ``seed`` is for the
    reference agents. A name wins over a folder of that name; write ``./name`` for the folder.
    """
    shipped = {folder.name: folder for folder in sorted(SHIPPED.glob("*/"))}
    if isinstance(source, str) and source in REFERENCE_AGENTS:
        return REFERENCE_AGENTS[source](seed)
    if not isinstance(source, str | Path) or (source not in shipped and not exists(source)):
        known = [*shipped, *REFERENCE_AGENTS]
        raise StlGymError(f"There is no agent or run folder {str(source)!r}. {nearest_hint(source, known)}")
    agent = RunFolder(shipped.get(source, source)).load_agent(policy)  # type: ignore[arg-type]
    agent.name = str(source)
    return agent


def resolve(source: Any, seed: int = 0) -> tuple[str, Any]:
    """A name and an agent, from what `load` takes, ``"module:attribute"``, an instance, a class or a factory."""
    if isinstance(source, str) and re.fullmatch(r"[\w.]+:[\w.]+", source) and not exists(source):
        return source, _instantiate(source, _import(source))
    if isinstance(source, str | Path):
        return str(source), load(source, seed=seed)
    own_name = getattr(source, "name", None)
    name = own_name if isinstance(own_name, str) else getattr(source, "__name__", type(source).__name__)
    return name, _instantiate(name, source)


def _import(reference: str) -> Any:
    module, attributes = reference.split(":")
    if str(Path.cwd()) not in sys.path:  # it stays, since the user's module may import its neighbours later
        sys.path.insert(0, str(Path.cwd()))
    try:
        found = import_module(module.removesuffix(".py") if exists(module) else module)
    except Exception as error:
        raise StlGymError(f"Cannot import the agent {reference}: {type(error).__name__}: {error}") from error
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            public = (name for name in dir(found) if not name.startswith("_"))
            raise StlGymError(f"{module} has no {attribute!r}. {nearest_hint(attribute, public)}")
        found = getattr(found, attribute)
    return found


def _instantiate(name: str, found: Any) -> Any:
    if inspect.isclass(found) or (callable(found) and not hasattr(found, "predict")):
        try:
            found = found()
        except Exception as error:
            raise StlGymError(f"Cannot make the agent {name}: {type(error).__name__}: {error}") from error
    if not callable(getattr(found, "predict", None)):
        raise StlGymError(f"{name} is no agent: it lacks predict(observation, state, episode_start, deterministic).")
    return found


def resolve_all(sources: Any, seed: int = 0) -> dict[str, Any]:
    """`resolve` one agent or a list of them. A name that is taken gets a number."""
    agents: dict[str, Any] = {}
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        name, agent = resolve(source, seed)
        agents[next(free for free in chain([name], (f"{name} ({n})" for n in count(2))) if free not in agents)] = agent
    if not agents:
        raise StlGymError("There are no agents.")
    return agents
