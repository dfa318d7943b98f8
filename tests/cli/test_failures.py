"""The exit status 1 means "not satisfied", so no other failure may give it."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from stl_gym.agents.run_folder import RunFolder
from stl_gym.cli import main

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and POSIX limits")
CHECK = ["check", "G Δv > 0", "trace.csv"]


@pytest.fixture(autouse=True)
def beside_a_trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("trace.csv").write_text("Δv\n1\n2\n", encoding="utf-8")


def in_a_process(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **variables):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "PYTHONUNBUFFERED": "", **variables}
    command = [sys.executable, "-m", "stl_gym", *arguments]
    return subprocess.run(command, stdout=stdout, stderr=stderr, env=environment, text=True)


def test_a_letter_that_the_terminal_lacks_is_escaped():
    done = in_a_process(*CHECK, PYTHONIOENCODING="cp1252")
    assert (done.returncode, done.stderr) == (0, "") and "\\u0394v = 1" in done.stdout


@on_linux
def test_a_full_disk_under_the_output():
    with Path("/dev/full").open("w") as full:
        done = in_a_process(*CHECK, "--json", stdout=full)
        assert (done.returncode, done.stderr) == (3, "Error: [Errno 28] No space left on device\n")
        assert in_a_process("trian", "--json", stdout=full, stderr=full).returncode == 2


@on_linux
@pytest.mark.parametrize("arguments", [["--help"], CHECK])  # Typer meets the one, and Rich the other
def test_a_broken_pipe(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = in_a_process(*arguments, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (3, "Error: [Errno 32] Broken pipe\n")


@on_linux
def test_a_pdf_that_does_not_fit_on_the_disk(capsys):
    import resource

    assert main([*CHECK, "--plot", "warm.pdf"]) == 0  # so that no cache is written under the limit
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        status = main([*CHECK, "--plot", "plot.pdf"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, capsys.readouterr().err) == (3, "Error: Cannot write plot.pdf: File too large.\n")


@pytest.mark.parametrize("kind", ["ZeroDivisionError", "EOFError", "SystemExit", "BaseException"])
def test_a_crash_gives_one_message(kind, capsys, monkeypatch):
    Path(f"raises_{kind}.py").write_text(f"class Agent:\n    def predict(*_, **__):\n        raise {kind}(1)\n")
    command = ["run", "F r1", "--agent", f"raises_{kind}:Agent", "--json"]
    status, shown = main(command), capsys.readouterr()
    assert status in (2, 3) and kind in json.loads(shown.out)["error"] and "Traceback" not in shown.err
    monkeypatch.setenv("STL_GYM_TRACEBACK", "1")
    assert main(command) == status and "Traceback" in capsys.readouterr().err


@pytest.mark.parametrize(
    "arguments",
    [
        ["finetune", "--data", "missing"],
        ["embed", "--specs", "missing"],
        ["tasks", "--world", "missing"],
        ["export", "missing"],
        ["evaluate", "missing"],
    ],
)
def test_an_unwritable_out_is_found_before_all_else(arguments, capsys):
    assert main([*arguments, "--out", "trace.csv/result.onnx"]) == 3
    assert "Cannot write trace.csv/result.onnx" in capsys.readouterr().err


def test_two_runs_that_begin_in_one_second_get_a_folder_each(monkeypatch, capsys):
    from stl_gym.workflows.training import pipeline

    def rival_begins_meanwhile(*arguments):
        if not Path("runs").exists():
            rivals.enter_context(RunFolder("runs/bptt-now").claimed(resume=False))
        return settle(*arguments)

    settle = pipeline.settle
    monkeypatch.setattr(pipeline, "settle", rival_begins_meanwhile)
    monkeypatch.setattr(time, "strftime", lambda *_: "now")
    Path("specs.txt").write_text("F r1\n")
    with ExitStack() as rivals:
        assert main(["train", "--specs", "specs.txt", "--encoding", "none", "--updates", "1", "--json"]) == 0
    assert Path(json.loads(capsys.readouterr().out)["out"]) == Path("runs/bptt-now-2")
