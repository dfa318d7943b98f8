"""The fixed missions: a warehouse floor, five keys and doors, and the depot map of Nav2."""

import tomllib

from benchmarks.missions import duties
from benchmarks.missions.floors import vehicle_tables
from benchmarks.missions.judge import map_geometry
from benchmarks.missions.mission import Mission
from stl_gym.world.world import BUILT_IN

PICKS = ["pick1", "pick2", "pick3", "pick4"]
DEPOT_STOPS = {"stop1": (12, 13.5), "stop2": (28.5, 9), "stop3": (21, 1.5), "stop4": (19.5, 12)}
# It is in front of the first doorway after 7 s, as is a vehicle that goes straight there.
TROLLEY = {"disc": [0, 0, 0.4], "path": [[0, 9.2, 5.5], [20, 9.2, 15.5]]}


def _with_vehicle(scene, kind, speed=1.5, turn_rate=1.5):
    controls, limits = vehicle_tables(kind, speed, turn_rate, acceleration=1.0, steer=0.8)
    return scene | {"dynamics": kind, "controls": controls, "limits": scene.get("limits", {}) | limits}


def _built_in(name):
    return tomllib.loads(BUILT_IN[name].read_text())


def warehouse_scene(kind, dt=0.5):
    return _with_vehicle(_built_in("warehouse"), kind) | {"dt": dt, "horizon": round(100 / dt)}


def warehouse(kind, dt=0.5):
    """The feasible tasks."""
    scene = warehouse_scene(kind, dt)
    slow = duties.slow_in("zone", ["vx", "vy"] if kind.endswith("integrator") else ["v"], 0.5)
    if "v" in scene["controls"]:  # it cannot reverse
        slow = slow._replace(text="G (zone -> v <= 0.5)")
    return [
        Mission("pick2", scene, [duties.visit("pick2")]),
        Mission("pick4", scene, [duties.visit("pick4")]),
        Mission("tour", scene, [duties.in_order([*PICKS, "charger"])]),
        Mission("slow zone", scene, [duties.visit("pick3"), slow]),
        Mission("trolley", scene | {"obstacles": scene["obstacles"] | {"trolley": TROLLEY}}, [duties.visit("pick4")]),
    ]


def too_far(kind, dt=0.5):
    """24 m in 5 s."""
    return Mission("too far", warehouse_scene(kind, dt), [duties.visit("pick4", (0, round(5 / dt)))])


def doors(kind):
    pairs = [duties.key_before_door(f"key{index}", f"door{index}") for index in range(1, 6)]
    return Mission("doors", _with_vehicle(_built_in("doors"), kind, 0.75, 1), [duties.visit("goal"), *pairs])


def depot_scene(path, kind):
    left, bottom, right, top = map_geometry(str(path)).bounds
    scene = {
        "map": str(path),
        "dt": 0.5,
        "horizon": 300,
        "radius": 0.3,
        "start": {"x": 2, "y": 2},
        "limits": {"x": [left, right], "y": [bottom, top]},
        "regions": {name: {"box": [x - 0.5, x + 0.5, y - 0.5, y + 0.5]} for name, (x, y) in DEPOT_STOPS.items()},
    }
    return _with_vehicle(scene, kind)


def depot_tour(path, kind="differential_drive"):
    return Mission("depot tour", depot_scene(path, kind), [duties.in_order(list(DEPOT_STOPS))])
