"""Every interface on a small input and on one ten times as large. Ten times the work may cost ten times the time
and the memory.

Each job takes a size, does its set-up and warm-up, and returns a function that measures its seconds.
"""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

import stl_gym
from benchmarks.speed import forms
from benchmarks.speed.environments import single_stepper, vector_stepper
from benchmarks.speed.processes import STL_GYM, launch
from benchmarks.speed.report import Ratio, Seconds, Table, verdict
from benchmarks.speed.timing import seconds_a_call, settle, take_turns, timed
from benchmarks.speed.workloads import paper_suite, random_actions, random_formulas, trajectories, yard, yard_suite
from stl_gym.agents.sb3 import StlVecEnv
from stl_gym.language.training.curriculum import WORDING
from stl_gym.language.training.synthesis import REGIONS, Wording
from stl_gym.rendering import panel
from stl_gym.rendering.canvas import pygame, text_sprite
from stl_gym.workflows.play import screen
from stl_gym.workflows.play.attempts import Pilot, Task
from stl_gym.workflows.play.game import Game

MOST_GROWTH = 15  # "about ten times", with room for noise and for falling out of a cache
RESPONSE = "G (p > 1 -> F[0,20] q > 1)"
_seeds = count(1)


def warm(call):
    call()
    return partial(seconds_a_call, call)


@cache  # parsing 10,000 formulas takes seconds, and has a row of its own
def random_suite(size, seed=0):
    return stl_gym.Suite(random_formulas(size, stl_gym.World.load("paper"), seed))


def one_formula(form, size):
    suite = stl_gym.Suite(["F[0,15] G[0,5] r2_2 & (!r1 U[0,20] x > 6)"])
    return warm(forms.own(suite, trajectories(suite.world, 1, size))[form])


def first_call(size):
    world = stl_gym.World.load("paper")
    states = trajectories(world, size)

    def measure():
        texts = random_formulas(size, world, next(_seeds))  # new ones, so that nothing is remembered
        return timed(lambda: stl_gym.Suite(texts).gradient(states, np.arange(size), forms.BETA))[0]

    return measure


def own_trajectories(form, make_suite, each, size):
    suite = make_suite(size)
    return warm(forms.own(suite, trajectories(suite.world, len(suite), each))[form])


def shared_trajectories(size):
    suite = random_suite(size)
    return warm(forms.every(suite, trajectories(suite.world, 100))["NumPy"])


def whole_call(function, make_suite, size):
    return partial(seconds_a_call, partial(function, make_suite(size)))


def update(suite, starts):
    settings = {"encoding": "random", "updates": 5, "starts": starts, "validations": 1, "device": "cpu"}
    return lambda: stl_gym.train(suite, **settings).seconds["training"] / settings["updates"]


def episode(reward, horizon):
    env = gym.make("STL2D-v0", specs=yard_suite(horizon), encoding="one_hot", reward=reward)
    return warm(single_stepper(env, horizon))


def vector_episode(reward, copies):
    return warm(vector_stepper(gym.make_vec("STL2D-v0", copies, reward=reward), 21))


def vector_episode_of_random_formulas(size):
    return warm(vector_stepper(gym.make_vec("STL2D-v0", 4096, specs=random_suite(size), encoding="random"), 21))


def place(size):
    def measure():
        suite = random_suite(size, next(_seeds))
        return timed(lambda: gym.make("STL2D-v0", specs=suite).reset(seed=0))[0]

    return measure


def sb3_episode(copies):
    envs, actions = StlVecEnv(copies), random_actions(20, copies, 2)
    envs.reset()
    return warm(lambda: [envs.step(action) for action in actions])


def frames(horizon):
    env = gym.make("STL2D-v0", specs=yard_suite(horizon), encoding="one_hot", render_mode="rgb_array")
    actions = random_actions(horizon, 2)

    def call():
        env.reset(seed=0)
        for action in actions:
            env.step(action)
            env.render()

    return warm(call)


def gif(folder, horizon):
    suite = yard_suite(horizon)
    trajectory = stl_gym.plan(suite[0], suite.world, iterations=20, retries=0)
    return partial(seconds_a_call, partial(stl_gym.save_gif, trajectory, folder / "drive.gif"))


def figure(folder, starts):
    drives = stl_gym.run("F[0,20] r2_2", "stl2vec", starts=starts)["stl2vec"]
    return warm(lambda: stl_gym.plot(drives, Figure().subplots()).figure.savefig(folder / "drives.png"))


def evaluation(starts):
    return warm(partial(stl_gym.evaluate, stl_gym.agents.load("stl2vec"), starts=starts))


def evaluate_command(starts):
    return lambda: launch([*STL_GYM, "evaluate", "stl2vec", "--starts", str(starts), "--json"]).seconds


def program_episode(horizon):
    return warm(
        vector_stepper(gym.make_vec("STL2D-v0", 256, specs=yard_suite(horizon), encoding="program"), horizon + 1)
    )


def generalist_evaluation(starts):
    suite = stl_gym.Suite.load("tasks-train").subset(range(0, 1000, 5))
    return warm(partial(stl_gym.evaluate, stl_gym.agents.load("generalist"), suite, starts=starts))


def checked_file(folder, rows):
    path, values = folder / f"{rows}.csv", np.random.default_rng(0).normal(size=(rows, 2))
    np.savetxt(path, values, "%.4f", ",", header="p,q", comments="")
    return warm(partial(stl_gym.check, RESPONSE, path))


def monitored(steps):
    monitor, states = stl_gym.Monitor(RESPONSE, ["p", "q"]), np.random.default_rng(0).normal(size=(steps, 2))
    return warm(lambda: [monitor.reset(), *map(monitor.step, states)])


def translations(size):
    commands = islice(Wording(*WORDING).examples("command", 1, 5), size)
    return warm(partial(stl_gym.Translator.load().translate_all, [each.text for each in commands], REGIONS.names))


def said(horizon):
    world = yard(horizon)
    first, second, banned = list(world.regions)[:3]
    return warm(
        partial(stl_gym.say, f"go to {first}, then {second}, and keep out of {banned}", world, corrections=None)
    )


def played(horizon):
    suite, surface = yard_suite(horizon), pygame.Surface(panel.WINDOW_SIZE, depth=32)
    start = suite.world.sample_starts(np.random.default_rng(0))
    game = Game(Pilot(suite.world, None, 0), Task(str(suite[0])), start, [], ThreadPoolExecutor(1))

    def call():
        text_sprite.cache_clear()  # a short episode would find all its text drawn already
        game.episode.restart()
        for _ in range(horizon):
            game.episode.follow()
            screen.draw(surface, game, 0.0)

    return warm(call)


def swept(folder, runs):
    def measure():
        options = {"encodings": "one_hot", "settings": {"updates": 20}, "seeds": runs, "workers": 0}
        return timed(lambda: stl_gym.sweep(folder / f"sweep{next(_seeds)}", paper_suite(8), **options))[0]

    return measure


def peak_bytes(measure):
    """The most that Python and NumPy hold at once, beyond what they held before. torch's own memory is not seen."""
    tracemalloc.start()
    measure()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def jobs(folder):
    """What is timed, what grows, its small size, its small size in a quick run (0 leaves it out), and the job."""
    for form in ("NumPy", "torch"):
        engine, own = f"Engine, {form}, with gradient", partial(own_trajectories, form)
        yield f"{engine}: one formula", "trajectories", 1000, 100, partial(one_formula, form)
        yield f"{engine}: 3 trajectories each", "random formulas", 1000, 20, partial(own, random_suite, 3)
        yield f"{engine}: yard, 64 trajectories each", "steps", 20, 10, partial(own, yard_suite, 64)
    yield "Engine, first call, with parsing and compiling", "random formulas", 1000, 20, first_call
    yield "Engine, exact: 100 trajectories on each", "random formulas", 1000, 20, shared_trajectories
    yield "`plan`", "of the paper's formulas", 36, 4, partial(whole_call, stl_gym.plan, paper_suite)
    yield "`plan`", "random formulas", 100, 0, partial(whole_call, stl_gym.plan, random_suite)
    yield "`plan`: yard", "steps", 20, 0, partial(whole_call, stl_gym.plan, yard_suite)
    yield "`embed`", "random formulas", 50, 2, partial(whole_call, stl_gym.embed, random_suite)
    yield "`train`, an update: paper369", "starts", 1, 0, lambda starts: update(paper_suite(), starts)
    yield "`train`, an update", "random formulas", 200, 10, lambda size: update(random_suite(size), 1)
    yield "`train`, an update: yard, 16 starts", "steps", 20, 0, lambda horizon: update(yard_suite(horizon), 16)
    yield "`gym.make`, placing new formulas", "random formulas", 100, 5, place
    for reward in ("terminal", "dense"):
        yield f"Single environment, an episode: yard, {reward} reward", "steps", 20, 10, partial(episode, reward)
        yield f"Vector environment, an episode: {reward} reward", "copies", 4096, 64, partial(vector_episode, reward)
    yield "Vector environment, an episode: 4,096 copies", "random formulas", 1000, 20, vector_episode_of_random_formulas
    yield "Stable-Baselines3 environment, an episode", "copies", 256, 16, sb3_episode
    yield "`render`, an episode: yard", "steps", 20, 3, frames
    yield "`save_gif`: yard", "steps", 20, 3, partial(gif, folder)
    yield "`plot`, saved as PNG", "trajectories", 30, 3, partial(figure, folder)
    yield "`evaluate`: paper369", "starts", 10, 1, evaluation
    yield "`evaluate`: the generalist on 200 tasks", "starts", 2, 0, generalist_evaluation
    yield "Vector environment, an episode: yard, program encoding", "steps", 20, 10, program_episode
    yield (
        "`generate_tasks`",
        "tasks",
        16,
        0,
        lambda size: partial(seconds_a_call, partial(stl_gym.generate_tasks, size)),
    )
    yield "`check`, from a file", "rows", 50_000, 100, partial(checked_file, folder)
    yield "`Monitor`", "steps", 1000, 10, monitored
    yield "`Translator.translate_all`", "commands", 20, 0, translations
    yield "`say`: yard", "steps", 20, 0, said
    yield "`play`, an episode on screen: yard", "steps", 20, 10, played
    yield "`sweep`, in this process", "runs", 1, 0, partial(swept, folder)
    yield "`stl-gym evaluate`, in a new process", "starts", 10, 0, evaluate_command


def run(quick):
    rows = []
    stl_gym.train(paper_suite(4), updates=1)  # loads the compiled code, for the jobs that are too long to warm
    with TemporaryDirectory() as folder:
        for work, unit, full_size, quick_size, job in jobs(Path(folder)):
            if size := quick_size if quick else full_size:
                measures = {"small": job(size), "large": job(10 * size)}
                settle()
                small, large = take_turns(measures, quick, rounds=3).values()
                less, more = map(peak_bytes, measures.values())
                growth = [Ratio(large / small), f"{more / 1e6:,.1f} MB", Ratio(more / less)]
                growth.append(verdict(f"{MOST_GROWTH}× at most", max(large / small, more / less) <= MOST_GROWTH))
                rows.append([work, f"{size:,} and {10 * size:,} {unit}", Seconds(small), Seconds(large), *growth])
    yield Table(
        "Ten times the work",
        ["Work", "Sizes", "Small", "Large", "Growth", "Memory, large", "Growth", "Target"],
        rows,
        "The yard is another world: a double integrator among discs and polygons, with 20 formulas whose windows "
        "follow the horizon. `plan` and `embed` have their default settings, which search more for a small suite.",
    )
