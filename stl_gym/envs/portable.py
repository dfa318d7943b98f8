"""An environment as plain data, for tools such as Minari that store ``env.spec`` as JSON."""

import base64
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gymnasium.envs.registration import EnvSpec

from stl_gym.embeddings.encoding import NAMES, EncodingLike, load_encoding
from stl_gym.envs.episodes import KEYWORDS
from stl_gym.envs.single import StlEnv
from stl_gym.errors import require_known
from stl_gym.storage import reading
from stl_gym.world.suite import Suite, SuiteLike
from stl_gym.world.world import World, WorldLike

_FILE = "encoding.safetensors"


def portable_spec(
    specs: SuiteLike = "paper369", encoding: EncodingLike = "stl2vec", world: WorldLike | None = None, **others: Any
) -> EnvSpec:
    """What to give `gymnasium.make` in place of ``"STL2D-v0"`` and these keywords, such as an agent's ``env_kwargs``.

    The spec holds the formulas, the world and the vectors themselves, so its JSON opens on any machine.
    Of an encoding that is a function, it holds only the vectors of ``specs``.
    """
    for keyword in others:  # Gymnasium's own error would print every formula and vector
        require_known("keyword", keyword, KEYWORDS)
    suite = Suite.load(specs, world, others.pop("rules", None))
    keywords = {"suite": suite.to_data(), **others}
    if isinstance(encoding, str) and encoding in NAMES:
        keywords["encoding"] = encoding
    else:
        with TemporaryDirectory() as folder:
            load_encoding(encoding, suite).save(Path(folder, _FILE))
            keywords["saved_encoding"] = base64.b64encode(Path(folder, _FILE).read_bytes()).decode()
    name = "STL2D-Hard-v0" if suite.world == World.load("hard") else "STL2D-v0"
    return EnvSpec(name, f"{__name__}:{PortableEnv.__name__}", kwargs=keywords, disable_env_checker=True)


class PortableEnv(StlEnv):
    """`StlEnv` from the keywords of `portable_spec`. Users' data sets name this class, so it must not move."""

    def __init__(self, suite: dict[str, Any], saved_encoding: str | None = None, **keywords: Any) -> None:
        with reading("The environment's spec"):
            specs = Suite.from_data(suite)
            if saved_encoding is not None:
                with TemporaryDirectory() as folder:
                    Path(folder, _FILE).write_bytes(base64.b64decode(saved_encoding))
                    keywords["encoding"] = load_encoding(folder)
        super().__init__(specs, **keywords)
