"""The ``stl-gym`` command: argument parsing and printing only.

Commands import their work when they run, so that ``--help`` stays quick.
"""

import sys
from collections.abc import Sequence

import typer

from stl_gym.cli import (
    checking,
    embedding,
    exporting,
    language,
    playing,
    study,
    sweeping,
    tasks,
    training,
    trajectories,
)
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
    language.say,
    language.translate,
    tasks.tasks,
    checking.check,
    embedding.embed,
    embedding.similar,
    sweeping.sweep,
    study.reproduce,
    exporting.export,
    language.correct,
    language.finetune,
    language.study_language,
):
    app.command()(_command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        status = app(arguments, prog_name="stl-gym", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _fail(f"{error.format_message()} See --help.", 2, arguments)
    except StlGymError as error:
        return _fail(str(error), 2, arguments)
    except (JobError, OSError, MemoryError) as error:
        return _fail(str(error) or "The machine ran out of memory.", 3, arguments)
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    return _fail("Interrupted.", 130, arguments) if status == 130 else status


def _fail(message: str, status: int, arguments: Sequence[str]) -> int:
    print(f"Error: {message}", file=sys.stderr)
    if "--json" in arguments:
        import json

        print(json.dumps({"error": message}))
    return status
