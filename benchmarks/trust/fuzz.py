"""Coverage-guided fuzzing of the readers: python -m benchmarks.trust.fuzz [TARGET ...] [--seconds 600]

Each input must give a result or a StlGymError, within 20 s and 2 GiB. Whatever is accepted is also put to use.
An input that fails is saved under runs/fuzz/. It needs: pip install atheris
"""

import argparse
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import atheris

TARGETS = ("formula", "syntax", "notation", "world", "trace", "requirements")


def fuzz(name, seconds, seed, scratch):
    # Numba reads the kernels' bytecode, so they are imported before the instrumentation starts.
    for kernels in ("logic.backends.robustness_kernels", "logic.dense.piecewise_kernels", "world.motion_kernels"):
        import_module(f"stl_gym.{kernels}")
    for known in [module for module in sys.modules if module.startswith("tomllib")]:
        del sys.modules[known]
    with atheris.instrument_imports(include=["stl_gym", "lark", "tomllib"]):
        targets = import_module("benchmarks.trust.fuzz_targets")
    corpus, words, target = scratch / "corpus", scratch / "words", getattr(targets, name)
    corpus.mkdir()
    for number, text in enumerate(targets.SEEDS[name]):
        (corpus / str(number)).write_bytes(text.encode())
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in targets.WORDS[name])
    words.write_text("".join(f'"{word}"\n' for word in escaped))

    def attempt(data):
        with suppress(targets.StlGymError):
            target(data, scratch / "input")

    for text in targets.SEEDS[name]:  # compiling and importing must not count as an input's time
        attempt(text.encode())
    Path("runs/fuzz").mkdir(parents=True, exist_ok=True)
    flags = {"max_total_time": seconds, "seed": seed + 1, "timeout": 20, "max_len": 2000, "dict": words}
    flags["artifact_prefix"] = f"runs/fuzz/{name}-"
    atheris.Setup([sys.argv[0], str(corpus), *(f"-{flag}={value}" for flag, value in flags.items())], attempt)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help=f"of {', '.join(TARGETS)}; by default all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scratch", type=Path, help=argparse.SUPPRESS)
    arguments, failures = parser.parse_args(), 0
    if arguments.scratch:
        return fuzz(arguments.targets[0], arguments.seconds, arguments.seed, arguments.scratch)
    for name in arguments.targets:  # libFuzzer ends its process, so each gets its own
        with tempfile.TemporaryDirectory() as scratch:
            options = [f"--seconds={arguments.seconds}", f"--seed={arguments.seed}", f"--scratch={scratch}"]
            command = [sys.executable, "-m", __spec__.name, name, *options]
            done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
        lines = done.stdout.splitlines()
        summary = next((line for line in lines if "\tDONE" in line), "")
        print(f"{name}: " + ("\n".join(["FAILED", *lines[-40:]]) if done.returncode else f"no fault; {summary}"))
        failures += bool(done.returncode)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
