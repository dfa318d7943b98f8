"""Set up a virtual environment in .venv with the tested versions, then train or test. It needs only Python.

python quickstart.py train [OPTIONS]    runs `stl-gym train`
python quickstart.py test [OPTIONS]     runs the tests
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {"train": (".", ["stl_gym", "train"]), "test": (".[test]", ["pytest"])}


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in TASKS:
        print(__doc__, file=sys.stderr)
        return 2
    if sys.version_info < (3, 11):  # noqa: UP036 (this file runs before pip can say so)
        print("stl-gym needs Python 3.11 or later.", file=sys.stderr)
        return 2
    package, module = TASKS[arguments[0]]
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    print("Installing into .venv. The first time, this takes a few minutes.", file=sys.stderr)
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt", "--editable", package]
    if status := subprocess.call(install, cwd=ROOT, stdout=sys.stderr):
        print("The install failed. README.md lists the platforms and Python versions, under Limits.", file=sys.stderr)
        return status
    return subprocess.call([PYTHON, "-m", *module, *arguments[1:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
