"""Reading users' text files, and writing files so that a crash never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stl_gym.errors import JobError, StlGymError

PathLike = str | os.PathLike[str]


def exists(path: PathLike) -> bool:
    """Unlike `Path.exists`, this is False for text that is too long to be a path."""
    return os.path.exists(path)  # noqa: PTH110


def read_text(path: PathLike) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise StlGymError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise StlGymError(f"Cannot read {path}: {error.strerror}.") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make a file's folder, and report a failure to write the file, such as a full disk."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise JobError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a temporary path to write to, which takes the place of ``path`` once it is whole."""
    target = Path(path)
    partial = target.with_name(f".partial-{target.name}")
    with writing(target):
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def write_file(path: PathLike, content: str | bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def require_new_file(path: PathLike) -> None:
    if exists(path):
        raise StlGymError(f"{path} exists already. Choose another name.")


def require_unused_folder(path: PathLike) -> None:
    """Raise if results saved in this folder could overwrite something."""
    if Path(path).is_file() or any(not file.name.startswith(".") for file in Path(path).glob("*")):
        raise StlGymError(f"{path} is in use already. Choose a new or empty folder.")
