import pytest

from stl_gym import StlGymError, World
from stl_gym.language.text.grounding import Places

PAPER = Places(World.load("paper").regions)
HOUSE = Places(["kitchen", "living_room", "red room", "FirstFloor", "landmark_1", "landmark_2", "café"])
TOWN = Places(["park", "exit", "bobs_house", "st_marys"])


@pytest.mark.parametrize(
    ("places", "text", "lifted", "names"),
    [
        (PAPER, "Go to region 2, then R4!", "go to A, then B", "r2 r4"),
        (PAPER, "Reg(2,3) or r2_3 or region 2.3 or region two", "A or A or A or B", "r2_3 r2"),
        (PAPER, "visit regions 1, 2 and 4 within 3 steps", "visit A, B and C within 3 steps", "r1 r2 r4"),
        (PAPER, "visit region 1 and 3 steps later zone 3", "visit A and 3 steps later B", "r1 r3"),
        (PAPER, "r2 -> r4 & !r3", "A then B and not C", "r2 r4 r3"),
        (PAPER, "enter r2 3 times", "enter A 3 times", "r2"),
        (
            PAPER,
            "enter r3 two or more times, r1 2 distinct times",
            "enter A 2 or more times, B 2 distinct times",
            "r3 r1",
        ),
        (PAPER, "visit regions 1 and 2 more than once", "visit A and B more than once", "r1 r2"),
        (PAPER, "visit regions 2-4", "visit regions 2 to 4", ""),
        (HOUSE, "from the Kitchen to the living room", "from A to B", "kitchen living_room"),
        (HOUSE, "the red area on floor 1, then the CAFÉ", "A on B, then C", "red_room FirstFloor café"),
        (HOUSE, "landmarks one and 2", "A and B", "landmark_1 landmark_2"),
        (Places("abc"), "make a visit to b a total of two times", "make a visit to A a total of 2 times", "b"),
        (Places("123"), "visit 2 by step 3 and 1 within 2 steps", "visit A by step 3 and B within 2 steps", "2 1"),
        (Places("abc"), "go to a while avoiding c", "go to A while avoiding B", "a c"),
        (Places("ab"), "visit b a finite number of times", "visit A a finite number of times", "b"),
        (PAPER, "r1 || r2 w/o r3, 3x", "A or B without C, 3 times", "r1 r2 r3"),
        (Places("123"), "visit 1 between steps 2 and 3", "visit A between steps 2 and 3", "1"),
        (Places(["GPSLab", "café", "rock"]), "the GPS lab, the cafe, no rocks", "A, B, no C", "GPSLab café rock"),
        (Places(["waiting_room", "room_a"]), "keep waiting in room A a bit", "keep waiting in A a bit", "room_a"),
        (Places(["room_a", "room_b"]), "go to A then B via a room", "go to A then B via a room", "room_a room_b"),
        (Places(["parking_area", "loading_zone"]), "parking, then loading", "A, then B", "parking_area loading_zone"),
        (HOUSE, "visit the red every 8 steps, 12x", "visit A every 8 steps, 20 times", "red_room"),
        (TOWN, "avoid the exit and park at all times", "avoid A and B at all times", "exit park"),
        (TOWN, "exit the park, then park at Bob's house", "exit A, then park at B", "park bobs_house"),
        (TOWN, "visit St. Mary's and park in any order", "visit A and B in any order", "st_marys park"),
    ],
)
def test_places_become_letters(places, text, lifted, names):
    sentence = places.lift(text)
    assert (sentence.text, sentence.doubt) == (lifted, None)
    assert [name.replace(" ", "_") for name in sentence.places.values()] == names.split()


@pytest.mark.parametrize(
    ("places", "text", "doubt"),
    [
        (PAPER, "go to (r1 and r2) or r3", "'(r1 and r2)'"),
        (PAPER, "visit r1-r3", "'r1-r3'"),
        (PAPER, "go to r2-3", "'r2-3'"),
        (PAPER, "go to the third region", "'third region'"),
        (PAPER, "go to r2 3", "may mean r2_3"),
        (PAPER, "go to r2, ❌ r3", "'❌'"),
        (HOUSE, "go to the red box", "'red box' may be another place"),
    ],
)
def test_what_the_placeholders_may_lose_is_doubted(places, text, doubt):
    assert doubt in places.lift(text).doubt


def test_large_numbers_get_stand_ins():
    sentence = PAPER.lift("r1 by step 7, r2 between steps twenty-five and 1000")
    assert sentence.text == "A by step 7, B between steps 20 and 30"
    assert sentence.numbers == {"7": 7, "20": 25, "30": 1000}
    assert PAPER.lift("r1 within 1,000 steps").numbers == {"20": 1000}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("go to r5", "Unknown place 'r5'"),
        ("visit regions 1 and 9", "Unknown place 'region 9'"),
        ("go to Reg(2,7)", "Unknown place"),
        ("r1 within 2.5 steps", "no whole number"),
        (" ?! ", "empty"),
        ("go " * 200, "longer than"),
        (" ".join(PAPER.names), "12 places at most"),
        (None, "must be text"),
    ],
)
def test_what_cannot_be_grounded_is_named(text, message):
    with pytest.raises(StlGymError, match=message):
        PAPER.lift(text)


def test_a_phrase_that_fits_two_names_is_refused():
    with pytest.raises(StlGymError, match="could be p1 or r1"):
        Places(["r1", "p1"]).lift("go to region 1")
    with pytest.raises(StlGymError, match="could be Dock or dock"):
        Places(["Dock", "dock"]).lift("go to the dock")
