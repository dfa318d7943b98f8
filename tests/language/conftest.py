import pytest

import stl_gym


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    """Corrections go to the current folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def translator():
    return stl_gym.Translator.load()
