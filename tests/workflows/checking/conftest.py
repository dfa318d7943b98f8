import json

import pytest

from stl_gym.cli import main


@pytest.fixture
def command(tmp_path, capsys):
    """Check a formula on a file with this text. Gives the exit status, and the JSON or the printed text."""

    def run(formula, text, *options, as_json=True):
        (tmp_path / "log.csv").write_text(text, "utf-8")
        status = main(["check", formula, str(tmp_path / "log.csv"), *options, *["--json"] * as_json])
        printed = capsys.readouterr().out
        return status, json.loads(printed) if as_json else printed

    return run
