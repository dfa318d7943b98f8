"""Reading users' text files, and writing files so that neither a crash nor a second process spoils one."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stl_gym.errors import JobError, StlGymError

PathLike = str | os.PathLike[str]

_PARTIAL_PREFIX = re.compile(r"\.partial-[0-9a-f]{8}-")


class InUseError(StlGymError):
    """The place for a result holds something else, or another process is writing there."""


def exists(path: PathLike) -> bool:
    """Unlike `Path.exists`, this is False for text that is too long to be a path."""
    return os.path.exists(path)  # noqa: PTH110


def read_text(path: PathLike) -> str:
    """The UTF-8 text at ``path``, without a byte order mark. Other encodings are refused, since a guess can be
    wrong.
    """
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise StlGymError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise StlGymError(f"Cannot read {path}: {error.strerror}.") from None


@contextmanager
def _reporting(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (StlGymError, JobError):
        raise
    except Exception as error:
        # A writer may fail again as it cleans up, as Matplotlib's PDF back end does on a full disk.
        cause: BaseException | None = error
        while cause and not isinstance(cause, OSError):
            cause = cause.__context__
        if not isinstance(cause, OSError):
            raise
        raise JobError(f"Cannot write {_PARTIAL_PREFIX.sub('', str(path))}: {cause.strerror or cause}.") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make a file's folder, and report a failure to write the file, such as a full disk."""
    with _reporting(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        yield


@contextmanager
def _partial(target: Path) -> Iterator[Path]:
    """A temporary name beside ``target`` that no other writer has."""
    partial = target.with_name(f".partial-{os.urandom(4).hex()}-{target.name}")
    try:
        yield partial
    finally:
        with suppress(OSError):
            partial.unlink()


def remove_partial_files(folder: Path) -> None:
    """Delete what killed writers left. The caller must hold the folder's lock."""
    for partial in folder.glob(".partial-*"):
        with suppress(OSError):
            partial.unlink()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a temporary path to write to, which takes the place of ``path`` once it is whole."""
    target = Path(path)
    with writing(target), _partial(target) as partial:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)


@contextmanager
def creating(path: PathLike) -> Iterator[Path]:
    """As `replacing`, but if ``path`` was made since `require_new_file`, both files are kept and this raises."""
    target = Path(path)
    with writing(target), _partial(target) as partial:
        yield partial
        try:
            target.touch(exist_ok=False)  # atomic, so only one of several processes gets the name
        except FileExistsError:
            spare = partial.replace(target.with_stem(f"{target.stem}-{os.urandom(4).hex()}"))
            raise JobError(f"Something else made {target} meanwhile, so the result is in {spare}.") from None
        partial.replace(target)


def write_file(path: PathLike, content: str | bytes) -> None:
    """Write ``content`` to ``path`` atomically. Text is written as UTF-8."""
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def locked(lock_file: Path, if_busy: str | None = None) -> Iterator[None]:
    """Wait for a lock, or else raise ``if_busy`` at once. It ends with the process, however that ends."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file)
    with writing(lock_file):
        try:
            lock.acquire(blocking=if_busy is None)
        except Timeout:
            raise InUseError(if_busy) from None
    try:
        yield
    finally:
        lock.release()


def require_writable(path: PathLike | None) -> None:
    """Raise before any work if a file could not be saved as ``path``, unless that is None. It leaves nothing behind."""
    if path is None:
        return
    with _reporting(path):
        if Path(path).is_dir():
            raise JobError(f"Cannot write {path}: It is a folder.")
        _try_writing(Path(path).absolute())


def _try_writing(target: Path) -> None:
    """Only a real write tells: permissions say nothing of a read-only mount or a full disk."""
    nearest = next(folder for folder in target.parents if os.path.lexists(folder))
    with _partial(nearest / target.name) as probe:
        probe.write_bytes(b"?")


def require_new_file(path: PathLike) -> None:
    """Raise if the file exists or could not be written. Save it with `creating`."""
    if os.path.lexists(path):
        raise InUseError(f"{path} exists already. Choose another name.")
    require_writable(path)


def require_unused_folder(path: PathLike, unless: Path | None = None) -> None:
    """Raise if results could not be saved in this folder, or could overwrite something.

    A folder that holds the file ``unless`` is the caller's own, so what else it holds does not matter.
    """
    with _reporting(path):
        is_used = Path(path).is_file() or any(not file.name.startswith(".") for file in Path(path).glob("*"))
        if unless and unless.exists():  # asked second, since another process may be writing it just now
            return
        if is_used:
            raise InUseError(f"{path} is in use already. Choose a new or empty folder.")
        _try_writing(Path(path).absolute() / "probe")
