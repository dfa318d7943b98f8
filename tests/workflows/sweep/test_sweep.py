import csv
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import psutil
import pytest
from dask_cluster import local_cluster
from distributed import Client

import stl_gym
from stl_gym.cli import main
from stl_gym.workflows.sweep import cluster
from stl_gym.workflows.sweep.cluster import pack, train_elsewhere, unpack
from stl_gym.workflows.sweep.grid import variants
from stl_gym.workflows.sweep.jobs import Job, claim
from stl_gym.workflows.sweep.local import run_locally

WORLD = """
dynamics = "single_integrator"
horizon = 3
controls = { vx = [-1, 1], vy = [-1, 1] }
regions = { goal = { box = [1, 2, 1, 2] } }
"""
TINY = {"updates": 4, "hidden": 4, "validations": 2}


@pytest.fixture
def task(tmp_path):
    (tmp_path / "world.toml").write_text(WORLD)
    (tmp_path / "specs.txt").write_text("F goal\n")
    return tmp_path / "specs.txt", tmp_path / "world.toml"


@pytest.fixture
def without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)


def test_local_workers_open_no_port_and_train_the_same_agent(task, tmp_path, without_dask):
    sockets = {}

    def look(stage, done, total):
        sockets.update(
            {each.pid: psutil.Process(each.pid).net_connections() for each in multiprocessing.active_children()}
        )
        sockets["sweep"] = [each for each in psutil.Process().net_connections() if each not in before]

    before = psutil.Process().net_connections()
    result = stl_gym.sweep(tmp_path / "out", *task, encodings="none", settings=TINY, seeds=1, progress=look)
    assert list(sockets.values()) == [[], []] and not multiprocessing.active_children()
    here = stl_gym.train(*task, encoding="none", **TINY)
    assert result.rows[0].runs[0].mean_robustness == here.evaluation.mean_robustness


def test_a_local_workers_death_costs_only_its_own_job_a_try(tmp_path):
    class Deadly:
        def __init__(self, name, deaths):
            self.tries, self.deaths = tmp_path / name, deaths

        def run(self):
            with self.tries.open("a") as file:
                file.write("x")
            return os._exit(1) if self.tries.stat().st_size <= self.deaths else None

    jobs = [Deadly("greedy", 99), Deadly("unlucky", 1), Deadly("sound", 0)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("stl_gym.workflows.sweep.local._MOST_DEATHS", 2)
        reasons = {job.tries.name: (job.tries.read_text(), reason) for job, reason in run_locally(jobs, 2)}
    assert reasons.pop("greedy") == ("xx", "2 workers in turn died on it. It may need more memory.")
    assert reasons == {"unlucky": ("xx", None), "sound": ("x", None)}


def test_a_script_without_a_main_guard_is_told(tmp_path):
    (tmp_path / "script.py").write_text("from stl_gym.workflows.sweep.local import *\nlist(run_locally([0], 1))")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, env=environment)
    assert "JobError: Cannot start the workers. A script must" in done.stderr


def test_of_several_designs_at_once_one_gets_the_folder(tmp_path):
    with ThreadPoolExecutor(8) as threads:
        claims = [threads.submit(claim, tmp_path / "out", "sweep", {"number": number}) for number in range(8)]
    refusals = [str(each.exception()) for each in claims if each.exception()]
    assert len(refusals) == 7 and all("other arguments" in refusal for refusal in refusals)


def test_a_packed_run_never_mixes_with_another_commands_run(tmp_path):
    unpack({"run.json": b"first"}, tmp_path)
    with pytest.raises(stl_gym.JobError, match="a different run"):
        unpack({"run.json": b"second", "log.csv": b""}, tmp_path)
    assert pack(tmp_path) == {"run.json": b"first"}


def test_a_killed_workers_run_is_tried_again_and_gives_the_same_agent(task, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "4")  # as a large machine would have it

    def threads(scratch):
        import numba
        import torch
        from threadpoolctl import threadpool_info

        pools = (pool["num_threads"] for pool in threadpool_info())
        return {numba.config.NUMBA_NUM_THREADS, torch.get_num_threads(), *pools}

    with local_cluster(2) as local, Client(local, set_as_default=False) as client:
        monkeypatch.undo()
        nannies = list(local.workers.values())
        with ThreadPoolExecutor(1) as background:
            arguments = {"encodings": "none", "settings": TINY, "scheduler": local.scheduler_address}
            sweeping = background.submit(stl_gym.sweep, tmp_path / "out", *task, seeds=2, **arguments)
            while not (lost := client.processing()[nannies[0].worker_address]) and not sweeping.done():
                time.sleep(0.02)
            psutil.Process(nannies[0].pid).kill()
            result = sweeping.result(timeout=300)
        assert lost and not result.failures
        sent_to = [step for step in client.story(*lost) if step[1:3] != ("processing",) * 2 and step[2] == "processing"]
        assert len(sent_to) >= 2
        assert client.submit(cluster._on_worker, threads, workers=nannies[1].worker_address).result() == {1}

    there = result.rows[0].runs[1]
    here = stl_gym.train(*task, encoding="none", seed=1, **TINY)
    assert there.mean_robustness == here.evaluation.mean_robustness
    assert all((there.agent.weights[name] == matrix).all() for name, matrix in here.agent.weights.items())
    assert json.loads((there.folder / "evaluation.json").read_text())["agent"] == str(there.folder)


def test_a_run_that_kills_its_worker_spares_those_queued_behind_it(tmp_path, monkeypatch):
    def on_worker(work):
        if work.args[2].endswith("greedy"):
            time.sleep(0.3)  # until the others have joined its queue
            os._exit(1)
        return {}, None

    monkeypatch.setattr(cluster, "_on_worker", on_worker)
    jobs = [Job(tmp_path / name, {}) for name in ("greedy", "first", "second")]
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}), local_cluster(1) as local:
        reasons = {job.folder.name: reason for job, reason in cluster.run_on_cluster(jobs, local.scheduler_address)}
    assert "died on it" in reasons.pop("greedy") and reasons == {"first": None, "second": None}


@pytest.mark.parametrize(("protocol", "message"), [("tcp", "the dashboard's"), ("tls", "TLS")])
def test_a_port_that_is_no_scheduler_is_an_error(protocol, message, task, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(stl_gym.JobError, match=message):
        address = f"{protocol}://127.0.0.1:{silent.getsockname()[1]}"
        stl_gym.sweep(tmp_path / "out", *task, encodings="none", scheduler=address)


def test_a_finished_run_counts_only_with_the_defaults_and_its_results(task, tmp_path):
    def sweep():
        return stl_gym.sweep(tmp_path / "out", *task, encodings="none", settings=TINY, seeds=2, workers=0)

    first, second = (run.folder for run in sweep().rows[0].runs.values())
    (first / "rollouts.gif").unlink()
    assert sweep().skipped == 2
    (second / "checkpoint.safetensors").unlink()
    with pytest.raises(stl_gym.StlGymError, match="delete that run's folder"):
        sweep()
    record = json.loads((first / "run.json").read_text())
    record["settings"]["momentum"] = 0.5  # as a version with another default would have left it
    (first / "run.json").write_text(json.dumps(record))
    with pytest.raises(stl_gym.StlGymError, match="differ: momentum"):
        sweep()


def test_a_failed_run_stops_no_other_and_a_repeat_skips_the_finished(task, tmp_path, capsys, without_dask):
    out = tmp_path / "out"
    command = ["sweep", "--out", out, "--specs", task[0], "--world", task[1], "--encoding", "none", "--workers", 0]
    command = [*map(str, command), "--seeds", "1", "--set", "updates=4", "--set", "learning-rate=1e39,0.01"]
    assert main([*command, "--json"]) == 3
    first = json.loads(capsys.readouterr().out)
    assert [run["learning_rate"] for run in first["runs"]] == [0.01] and "1 of 2 runs failed" in first["error"]
    assert [row[:2] for row in first["table"]["rows"]] == [
        ["bptt none learning_rate=1e+39", "0 of 1"],
        ["bptt none learning_rate=0.01", "1 of 1"],
    ]
    (saved,) = csv.DictReader((out / "sweep.csv").read_text().splitlines())
    assert float(saved["mean_robustness"]) == first["runs"][0]["mean_robustness"]
    assert (out / "sweep.png").stat().st_size > 10_000

    def changed_at():
        return {file: file.stat().st_mtime_ns for file in out.glob("runs/*0.01*/*")}

    before = changed_at()
    assert main([*command[:-1], "learning_rate=1e-2,0.02"]) == 0
    assert "1 of these runs had finished earlier" in capsys.readouterr().out and before == changed_at() != {}
    task[0].write_text("F G goal\n")
    assert main(command) == 2 and "differ: specs" in capsys.readouterr().err


def test_a_worker_carries_on_from_the_files_it_is_sent(task, tmp_path):
    def stop(stage, done, total):
        if (stage, done) == ("Training", 2):
            raise KeyboardInterrupt

    arguments = {"specs": stl_gym.Suite.load(*task), "encoding": "none", **TINY}
    with pytest.raises(KeyboardInterrupt):
        stl_gym.train(out=tmp_path / "run", progress=stop, **arguments)
    begun = pack(tmp_path / "run")
    packed, reason = train_elsewhere(arguments, begun, "home", tmp_path)
    assert reason is None and packed["log.csv"].startswith(begun["log.csv"]) and packed["log.csv"] != begun["log.csv"]


@pytest.mark.parametrize("name", ["../run.json", "/run.json", "tensorboard/../../a.json", "..\\a.json", "agent.py"])
def test_a_packed_run_holds_only_a_runs_files(name, tmp_path):
    with pytest.raises(stl_gym.JobError, match="no file of a run"):
        unpack({"run.json": b"{}", name: b""}, tmp_path / "out" / "run")
    assert not list(tmp_path.iterdir())


def test_a_setting_applies_where_it_exists_and_names_stay_apart():
    grid = variants(["bptt", "ppo"], ["stl2vec", "none"], {"gamma": [0.9, 1], "embedding.size": 4})
    assert [variant.name for variant in grid] == [
        *("bptt-stl2vec-embedding.size=4", "bptt-none"),
        *("ppo-stl2vec-embedding.size=4-gamma=0.9", "ppo-stl2vec-embedding.size=4-gamma=1"),
        *("ppo-none-gamma=0.9", "ppo-none-gamma=1"),
    ]
    assert grid[0].arguments["embedding"] == {"size": 4}
    names = {variant.name for variant in variants("bptt", ["../a/b", "../a_b", "x" * 500], {})}
    assert len(names) == 3 and all("/" not in name and len(name) < 120 for name in names)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algos": "bppt"}, "Did you mean 'bptt'"),
        ({"algos": ["bptt", "generalist"]}, "different suites"),
        ({"encodings": ["one_hot", "program"]}, "bptt-program-seed0: bptt needs a vector"),
        ({"encodings": []}, "no value for encodings"),
        ({"settings": {"hiden": 8}}, "Did you mean 'hidden'"),
        ({"settings": {"hidden": [8, -1]}}, "hidden must be a whole number"),
        ({"seeds": 0}, "seeds must be"),
        ({"workers": None, "scheduler": "127.0.0.1:1"}, r'pip install "\.\[sweep\]"'),
        ({"workers": 2, "scheduler": "127.0.0.1:1"}, "either"),
        ({"workers": None, "scheduler": "localhost"}, "looks like"),
        ({"workers": None, "scheduler": "127.0.0.1:87860"}, "looks like"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(arguments, message, tmp_path, without_dask):
    with pytest.raises(stl_gym.StlGymError, match=message):
        stl_gym.sweep(tmp_path / "out", **{"workers": 0, **arguments})
    assert not list(tmp_path.iterdir())


def test_a_folder_in_other_use_is_left_alone(task, tmp_path):
    with pytest.raises(stl_gym.StlGymError, match="in use already"):
        stl_gym.sweep(tmp_path, *task, encodings="none")
    assert set(tmp_path.iterdir()) == set(task)
