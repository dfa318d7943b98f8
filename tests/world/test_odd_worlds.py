"""World files at the edges of what numbers can hold are refused like any other mistake."""

import pytest

from stl_gym import StlGymError, World

TEXT = 'horizon = 3\ncontrols = { u = [-1, 1] }\n[dynamics]\ncontrols = ["u"]\nnext = { x = "x + u", y = "y" }\n'


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace("x + u", "x + 1 / 0"), "1 / 0 has no finite value"),
        (TEXT.replace("x + u", "1 / sqrt(-1)"), r"sqrt\(-1\) has no finite value"),
        (TEXT + "[regions]\na = { polygon = [[0, 0], [1e-170, 0], [1, 1], [0, 1]] }", "different corners"),
        (TEXT.replace("3", "9" * 5000), "digits"),
        (TEXT.replace("3", "0x" + "f" * 5000), "digits"),
        ("horizon = " + "[" * 3000, "recursion"),
    ],
    ids=["division", "root", "polygon", "decimal", "hexadecimal", "brackets"],
)
def test_it_is_refused(text, message, tmp_path):
    (tmp_path / "odd.toml").write_text(text)
    with pytest.raises(StlGymError, match=message):
        World.load(tmp_path / "odd.toml").simulate([0, 0], [[1]])
