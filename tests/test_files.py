import pytest

from stl_gym import JobError
from stl_gym.files import creating, replacing, require_unused_folder, require_writable, write_file


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    with replacing(tmp_path / "a") as first:
        first.write_text("first")
        write_file(tmp_path / "a", "second")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a": "first"}


def test_a_new_file_that_another_made_meanwhile_loses_neither(tmp_path):
    with pytest.raises(JobError, match=r"the result is in .*a-\w+\.txt"), creating(tmp_path / "a.txt") as partial:
        write_file(partial, "mine")
        write_file(tmp_path / "a.txt", "theirs")
    assert (tmp_path / "a.txt").read_text() == "theirs"
    assert sorted(file.read_text() for file in tmp_path.iterdir()) == ["mine", "theirs"]


@pytest.mark.parametrize("require", [require_writable, require_unused_folder])
def test_a_place_is_tried_without_leaving_a_trace(require, tmp_path):
    require(tmp_path / "new" / "deeper" / "a.gif")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    for place in (tmp_path / "file" / "a.gif", tmp_path / ("x" * 300)):
        with pytest.raises(JobError, match="Cannot write"):
            require(place)


def test_a_folder_is_no_place_for_a_file(tmp_path):
    with pytest.raises(JobError, match="is a folder"):
        require_writable(tmp_path)
