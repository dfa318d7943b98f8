"""The ``stl-gym`` command: argument parsing and printing only.

Commands import their work when they run, so that ``--help`` stays quick.
"""

import io
import json
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import typer

from stl_gym.cli import checking, experiments, language, playing, suites, training, trajectories, worlds
from stl_gym.errors import JobError, StlGymError

app = typer.Typer(
    help="Control and reinforcement learning under Signal Temporal Logic.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _command in (
    training.train,
    training.evaluate,
    trajectories.run,
    trajectories.plan,
    playing.play,
    worlds.world,
    language.say,
    language.translate,
    suites.tasks,
    checking.check,
    suites.embed,
    suites.similar,
    experiments.sweep,
    experiments.reproduce,
    training.export,
    language.correct,
    language.finetune,
    language.study_language,
):
    app.command()(_command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. That is 1 only for a formula that is not satisfied."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    stdout, stderr = sys.stdout, sys.stderr  # Typer replaces both after a broken pipe
    try:
        if isinstance(stdout, io.TextIOWrapper):
            stdout.reconfigure(errors="backslashreplace")  # its encoding may lack a letter of a signal's name
        status = app(arguments, prog_name="stl-gym", standalone_mode=False) or 0
        if status == 130:
            raise KeyboardInterrupt
        if stdout:
            stdout.flush()  # a result that cannot be delivered is a failure
    except BaseException as error:
        message, status = _explain(error)
        details = traceback.format_exc() if os.environ.get("STL_GYM_TRACEBACK") else ""
        _write_last(stderr, f"{details}Error: {message}\n")
        _write_last(stdout, json.dumps({"error": message}) + "\n" if "--json" in arguments else "")
    return status


def _explain(error: BaseException) -> tuple[str, int]:
    """The message and the exit status."""
    # Typer and Rich turn a broken pipe into the exit status 1, and Typer turns any EOFError into an interrupt.
    if isinstance(error, SystemExit) and isinstance(error.__context__, BrokenPipeError):
        error = error.__context__
    elif isinstance(error, typer.Abort) and isinstance(error.__cause__, EOFError):
        error = error.__cause__
    if isinstance(error, KeyboardInterrupt | typer.Abort):
        return "Interrupted.", 130
    if isinstance(error, typer.TyperException):
        return f"{error.format_message()} See --help.", 2
    if isinstance(error, StlGymError):
        return str(error), 2
    if isinstance(error, MemoryError):
        return str(error) or "The machine ran out of memory.", 3
    if isinstance(error, JobError | OSError):
        return str(error) or type(error).__name__, 3
    origin = traceback.extract_tb(error.__traceback__)[-1]
    what = f"Unexpected {type(error).__name__} at {origin.filename}:{origin.lineno}: {error}"
    return f"{what} (STL_GYM_TRACEBACK=1 shows the traceback.)", 3


def _write_last(stream: TextIO | None, text: str) -> None:
    """If the stream is broken, drop what it holds. Python would try again as it exits, and change the status."""
    if stream is None:
        return
    try:
        stream.write(text)
        stream.flush()
    except (OSError, ValueError):
        with suppress(OSError, ValueError), Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
