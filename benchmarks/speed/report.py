"""Tables, and numbers that print with their unit but stay plain numbers in JSON."""

import os
import platform
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from stl_gym.workflows.tables import markdown_table

_PACKAGES = "stl-gym numpy numba torch gymnasium casadi stable-baselines3 stlcgpp stljax jax rtamt stlpy"
_PACKAGES += " sentil mstlo-python reelay"


def _rounded(value):
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.3g}"


class Seconds(float):
    def __str__(self):
        scale, unit = (1, "s") if self >= 1 else (1e3, "ms") if self >= 1e-3 else (1e6, "µs")
        return f"{_rounded(self * scale)} {unit}"


class Ratio(float):
    def __str__(self):
        return f"{_rounded(self)}×"


class Rate(float):
    def __str__(self):
        return f"{_rounded(self / 1e6)} million/s" if self >= 1e6 else f"{_rounded(self)}/s"


def verdict(target, met):
    return f"{target}: {'met' if met else '**missed**'}"


def against(ours, theirs, target):
    """The cells for the ratio of two times and for its target."""
    return [Ratio(theirs / ours), verdict(Ratio(target), theirs / ours >= target)]


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list]
    note: str = ""

    def markdown(self):
        body = markdown_table(self.columns, self.rows) if self.rows else ""
        return "\n\n".join(filter(None, [f"### {self.title}", body, self.note]))


def machine():
    processor, cores = platform.processor() or platform.machine(), os.cpu_count()
    with suppress(OSError, IndexError, AttributeError):  # Linux says more
        cores = len(os.sched_getaffinity(0))
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = [f"Python {platform.python_version()}"]
    for package in _PACKAGES.split():
        with suppress(PackageNotFoundError):
            versions.append(f"{package} {version(package)}")
    return {
        "Hardware": f"{processor}, {cores} cores, {memory:.0f} GiB, {platform.system()}",
        "Load average at the start": f"{os.getloadavg()[0]:.2f}",
        "Versions": ", ".join(versions),
    }
