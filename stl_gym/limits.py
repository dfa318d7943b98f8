"""Limits on input, set well above real use, so that an absurd job is refused before it starts."""

from stl_gym.errors import StlGymError

MAX_FORMULA_CHARACTERS = 100_000
MAX_NESTING = 100
MAX_HORIZON = 10_000
MAX_SUITE_SIZE = 100_000
MAX_MEMORY_BYTES = 8 * 2**30


def require_memory(job: str, size_in_bytes: float) -> None:
    """Raise if ``size_in_bytes`` is past `MAX_MEMORY_BYTES`. ``job`` is the subject of the message."""
    if size_in_bytes > MAX_MEMORY_BYTES:
        raise StlGymError(
            f"{job} would need {size_in_bytes / 2**30:,.1f} GiB, past the limit of "
            f"{MAX_MEMORY_BYTES // 2**30} GiB. Split it into smaller parts."
        )
