import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from stl_gym import Suite, World
from stl_gym.cli import main

MY_AGENT = """
import numpy as np

class Still:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        print("chatter")
        return np.tile([-1.0, 0.0], (len(observation), 1)), None

instance = Still()

def factory():
    return Still()
"""


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder, and return its status and its JSON."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments):
        status = main([*map(str, arguments), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("name", ["run", "plan"])
def test_one_formula_is_driven_scored_and_drawn(name, command):
    status, result = command(
        name, "F[0,10] r2_1 & F[11,20] r4_3", "--start", "0.1,0.2,0", "--gif", "a.gif", "--figure", "a.svg"
    )
    assert status == 0 and result["agent"] == {"run": "stl2vec", "plan": "planner"}[name]
    assert result["states"][0] == [0.1, 0.2, 0] and np.shape(result["controls"]) == (20, 2)
    assert result["robustness"] == Suite([result["formula"]]).robustness(np.array(result["states"]))[0] > 0.45
    assert Image.open("a.gif").n_frames == 21


def test_run_falls_back_on_the_planner_unless_an_agent_is_named(command):
    formula = "F[0,8] (x < -3) & F r1"
    assert command("run", formula)[1]["agent"] == "planner"
    status, result = command("run", formula, "--agent", "stl2vec")
    assert (status, result["agent"], result["satisfied"]) == (1, "stl2vec", False)


@pytest.mark.parametrize("name", ["run", "plan"])
def test_an_unsatisfied_formula_exits_with_1(name, command):
    status, result = command(name, "F[0,2] r4")
    assert status == 1 and result["robustness"] < 0
    assert result["failure"].items() >= {"subformula": "F[0,2] r4", "step": 2, "place": result["states"][2][:2]}.items()


def test_a_path_through_a_forbidden_region_is_reported(command):
    status, result = command("plan", "F[1,1] (y > 4.29) & G !r2_2", "--start", "3.5,2.8,0", "--set", "hops=0")
    assert status == 1 and result["crossings"] == [{"region": "r2_2", "step": 0}]


def test_agents_of_one_name_are_all_kept_and_the_worst_episode_speaks_for_them(command):
    status, result = command("run", "F[0,20] r3_1", "--agent", "stl2vec", "--agent", "random", "--agent", "stl2vec")
    assert [episode["agent"] for episode in result["episodes"]] == ["stl2vec", "random", "stl2vec (2)"]
    assert (status, result["agent"], result["satisfied"]) == (1, "random", False)


HALL = """
dynamics = "single_integrator"
dt = 0.1
horizon = 30
radius = 0.2
controls = { vx = [-2, 2], vy = [-2, 2] }
regions = { goal = { box = [2, 3, -0.5, 0.5] } }
obstacles = { wall = { box = [-1, 4, 1, 2] } }
"""


@pytest.mark.parametrize("name", ["run", "plan"])
def test_check_gives_a_saved_table_the_same_robustness(name, command, tmp_path):
    (tmp_path / "hall.toml").write_text(HALL)
    formula = "F[0,2.5s] goal & G vx < 1.5"
    status, result = command(name, formula, "--world", "hall.toml", "--csv", "plan.csv")
    table = np.genfromtxt("plan.csv", delimiter=",", names=True)
    assert (status, table.dtype.names, table["time"][3]) == (0, ("time", "x", "y", "vx", "vy"), 0.3)
    assert table[["vx", "vy"]].tolist() == [tuple(row) for row in result["controls"] + result["controls"][-1:]]
    assert result["arrivals"] == {"goal": table["time"][table["x"] > 2][0]}
    checked = command("check", formula, "plan.csv", "--world", "hall.toml")[1]
    assert checked["robustness"] == pytest.approx(result["robustness"])


@pytest.mark.parametrize("name", ["run", "plan"])
def test_a_plan_is_as_short_as_its_margin_allows_and_exits_with_1_below_it(name, command, capsys):
    task = name, "F r2", "--start", "4,0,0", "--minimize", "length", "--margin"
    status, result = command(*task, 0.25)
    assert (status, result["agent"], result["meets_margin"]) == (0, "planner", True)
    assert result["length"] == pytest.approx(3.25, rel=0.05)
    assert main([*task, "1.5"]) == 1
    assert "below the margin of 1.5" in capsys.readouterr().out


def test_run_says_why_a_task_is_impossible(capsys):
    assert main(["run", "F[0,2] r4"]) == 1
    assert "The task is impossible" in capsys.readouterr().out


def test_a_built_in_world_is_written_and_its_copy_drawn(command):
    assert command("world", "warehouse", "--out", "mine.toml")[0] == 0
    assert World.load("mine.toml") == World.load("warehouse")
    assert command("world", "mine.toml", "--figure", "mine.png")[1]["dt"] == 0.5 and Image.open("mine.png").width > 800
    assert "exists already" in command("world", "doors", "--out", "mine.toml")[1]["error"]
    assert "a file already" in command("world", "mine.toml", "--out", "other.toml")[1]["error"]


def test_a_suite_is_planned(command):
    status, result = command("plan", "--specs", "paper194")
    assert (status, result["satisfied"]) == (0, 1) and result["mean_robustness"] >= 0.495 and result["seconds"] > 0


def test_a_users_world_and_suite_go_through_every_command(command, yard_file, tmp_path):
    (tmp_path / "tasks.txt").write_text("# mine\nF goal & G !rock\nF[5,10] pond\n")
    task = "--world", yard_file, "--specs", "tasks.txt"
    assert command("embed", *task, "--out", "vectors.safetensors", "--set", "trajectories=8")[1]["specs"] == 2
    assert command("similar", "F pond", "--encoding", "vectors.safetensors")[1]["similar"][0]["spec"] == "F[5,10] pond"
    status, trained = command(
        "train", *task, "--encoding", "vectors.safetensors", "--updates", 150, "--set", "starts=16"
    )
    assert status == 0 and trained["satisfied"] == 1 and trained["rollouts_per_second"] > 0
    evaluated = command("evaluate", trained["out"])[1]
    assert evaluated.items() <= trained.items() and {"worst_spec", "by_family"} <= set(evaluated)
    assert command("run", "F[5,10] pond", "--agent", trained["out"], "--gif", "pond.gif")[0] == 0
    assert "another world" in command("evaluate", "stl2vec", *task)[1]["error"]
    assert len(command("evaluate", trained["out"], "random", "--world", yard_file)[1]["agents"]) == 2
    assert "different suites" in command("evaluate", "stl2vec", trained["out"])[1]["error"]
    assert "exists already" in command("embed", *task, "--out", "vectors.safetensors")[1]["error"]


def test_external_agents_are_found_in_the_current_folder(command, tmp_path):
    (tmp_path / "my_agents.py").write_text(MY_AGENT)
    names = ["my_agents:Still", "my_agents:instance", "my_agents:factory", "stl2vec"]
    status, result = command("evaluate", *names, "--starts", 1)
    means = [summary["mean_robustness"] for summary in result["agents"]]
    assert status == 0 and means[0] == means[1] == means[2] < 0 < means[3]
    assert (
        len(command("run", "F r2", "--agent", names[0], "--agent", "stl2vec", "--figure", "a.png")[1]["episodes"]) == 2
    )
    assert "Did you mean 'Still'" in command("evaluate", "my_agents:Stil")[1]["error"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "F[5,2] r1"], "ends before it starts"),
        (["run", "F r5_1"], "Unknown region 'r5_1'"),
        (["run", "F r1", "--start", "here"], "--start takes numbers"),
        (["run", "F r1", "--gif", "a.png"], ".gif"),
        (["run", "F r1", "--starts", "2", "--csv", "a.csv"], "--csv holds one trajectory"),
        (["run", "F r1", "--agent", "random", "--margin", "0.1"], "Only the planner takes margin"),
        (["run"], "Missing argument"),
        (["plan"], "either a formula or --specs"),
        (["plan", "F r1", "--set", "seed=1"], "--set takes a setting"),
        (["plan", "F r1", "--world", "mars.toml"], "no world 'mars.toml'"),
        (["evaluate", "stl2vek"], "Did you mean 'stl2vec'"),
        (["evaluate", "nowhere:Agent"], "Cannot import"),
        (["evaluate", "stl2vec", "--starts", "0"], "starts must be"),
        (["train", "--resume"], "--out"),
        (["train", "--set", "embedding.rule=papr"], "Did you mean 'paper'"),
        (["trian"], "No such command"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(arguments, message, command):
    status, result = command(*arguments)
    assert status == 2 and message in result["error"]


def test_a_file_that_cannot_be_written_exits_with_3(command, tmp_path):
    (tmp_path / "taken").write_text("")
    status, result = command("plan", "F r1", "--gif", "taken/a.gif")
    assert status == 3 and "Cannot write" in result["error"]


def test_tables_show_formulas_as_written(capsys):
    assert (
        main(["similar", "F[0,20] r2_2"])
        == main(["evaluate", "stl2vec", "--starts", "2"])
        == main(["run", "F r2"])
        == 0
    )
    shown = capsys.readouterr().out
    assert "F[0,20] r2_1" in shown and "Mean robustness" in shown and "Satisfied by" in shown


def test_help_imports_nothing_heavy():
    code = "import sys; from stl_gym.cli import main; main(['--help'])"
    code += "; print({'torch', 'numba', 'rich', 'safetensors'} & set(sys.modules))"
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "reproduce" in shown and shown.endswith("set()\n")


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_an_interrupt_exits_with_130(tmp_path):
    arguments = [sys.executable, "-m", "stl_gym", "train", "--encoding", "random", "--out", tmp_path, "--json"]
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}  # a background shell ignores it
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **restore) as process:
        assert process.stderr.readline() == "Training...\n"
        process.send_signal(signal.SIGINT)
        shown, errors = process.communicate()
    assert (process.returncode, json.loads(shown)) == (130, {"error": "Interrupted."}) and "Traceback" not in errors
