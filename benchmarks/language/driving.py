"""End to end: whether the motion satisfies the formula that the command's writer meant."""

import time
from pathlib import Path

import numpy as np

import stl_gym
from stl_gym.language.training.labelled import read_labelled
from stl_gym.language.translator import Translator
from stl_gym.progress import Progress
from stl_gym.world.diagnosis import find_crossings
from stl_gym.world.trajectory import Trajectories

COMMANDS = Path(__file__).with_name("drives.csv")  # model-written, apart from the synthetic wording


def measure(translator: Translator, seed: int, progress: Progress) -> dict:
    """Say and drive each command of drives.csv. Returns the share satisfied, the timing and the failures."""
    commands, failures, seconds = read_labelled(COMMANDS), [], []
    for number, (text, intended, *_) in enumerate(commands):
        progress("Driving", number, len(commands))
        options = {"translator": translator, "corrections": None}
        try:
            began = time.perf_counter()
            stl_gym.translate(text, **options)
            seconds.append(time.perf_counter() - began)
            said = stl_gym.say(text, seed=seed + number, **options)
        except stl_gym.StlGymError as error:
            failures.append({"text": text, "moved": False, "why": str(error)})
            continue
        judged = Trajectories.score_one(stl_gym.Suite([intended]), said.trajectory.states, said.trajectory.actions)
        if not judged.satisfied or find_crossings(judged):
            failures.append({"text": text, "moved": True, "why": f"drove {said.formula}, obeyed: {said.obeyed}"})
    timing = {"median": np.median(seconds[1:]), "longest": max(seconds[1:])}
    share = 1 - len(failures) / len(commands)
    return {"commands": len(commands), "satisfied": share, "seconds_to_translate": timing, "failures": failures}
