"""Faults of similar tools that cross several layers."""

import csv
import pickle
import shutil
from pathlib import Path

import pytest

import stl_gym
from stl_gym import StlGymError
from stl_gym.limits import MAX_SUITE_SIZE
from stl_gym.storage import save_table


@pytest.mark.parametrize("drive", [stl_gym.evaluate, lambda agent: stl_gym.run("F[0,20] r2_2", agent)])
def test_another_embedding_is_an_error_and_not_a_poor_score(drive):
    shipped = stl_gym.agents.load("stl2vec")

    class Misconfigured:
        predict, check, env_kwargs = shipped.predict, shipped.check, shipped.env_kwargs | {"encoding": "random"}

    with pytest.raises(StlGymError, match="not those that the agent"):
        drive(Misconfigured())


@pytest.mark.parametrize("name", ["run.json", "agent.safetensors", "encoding.safetensors"])
def test_a_pickle_in_a_run_folder_is_never_run(name, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    folder = shutil.copytree(Path(__file__).with_name("stored") / "format1", tmp_path / "run")
    (folder / name).write_bytes(pickle.dumps(Marker()))
    with pytest.raises(StlGymError, match=name):
        stl_gym.agents.load(folder)
    assert not (tmp_path / "ran").exists()


def test_users_text_in_a_table_is_no_spreadsheet_formula(tmp_path):
    save_table(tmp_path / "table.csv", ["spec", "robustness"], [["-x > 0", -1.5], ['=1+1,"', 2]])
    rows = list(csv.reader((tmp_path / "table.csv").read_text().splitlines()))
    assert rows[1:] == [["'-x > 0", "-1.5"], ["'=1+1,\"", "2"]]


def test_a_suite_past_the_limit_is_refused_before_it_is_parsed(tmp_path):
    (tmp_path / "huge.txt").write_text("(\n" * (MAX_SUITE_SIZE + 1))
    with pytest.raises(StlGymError, match="the limit is 100,000"):
        stl_gym.Suite.load(tmp_path / "huge.txt")
