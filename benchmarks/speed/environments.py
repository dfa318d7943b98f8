"""Steps a second with resets included, against Gymnasium's own classic environments."""

import gymnasium as gym

import stl_gym  # noqa: F401 (it registers STL2D-v0)
from benchmarks.speed.report import Rate, Table, against
from benchmarks.speed.timing import race

COPIES = 4096


def _draw_actions(env, steps):
    env.action_space.seed(0)
    return [env.action_space.sample() for _ in range(steps)]


def single_stepper(env, steps):
    """A call that takes this many steps, with actions drawn beforehand."""
    actions = _draw_actions(env, steps)
    env.reset(seed=0)

    def call():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return call


def vector_stepper(envs, steps):
    """The same for a vector environment, which resets itself."""
    actions = _draw_actions(envs, steps)
    envs.reset(seed=0)

    def call():
        for action in actions:
            envs.step(action)

    return call


def run(quick):
    def vector(name):
        return vector_stepper(gym.make_vec(name, COPIES, vectorization_mode="vector_entry_point"), 210)

    # Both counts of steps are whole episodes. A vector environment spends a step on each reset.
    works = [
        ("`gym.make`", "Pendulum-v1", 4000, lambda name: single_stepper(gym.make(name), 4000)),
        (f"`gym.make_vec`, {COPIES:,} copies", "CartPole-v1", 210 * COPIES, vector),
    ]
    rows = []
    for work, peer, steps, prepare in works:
        calls = {name: prepare(name) for name in ("STL2D-v0", peer)}
        for call in calls.values():
            call()
        ours, theirs = race(calls, quick).values()
        rows.append([work, Rate(steps / ours), peer, Rate(steps / theirs), *against(ours, theirs, 2)])
    yield Table(
        "Environment steps a second",
        ["Interface", "STL2D-v0", "Peer", "Peer's steps", "Ratio", "Target"],
        rows,
        "Resets are included, and actions are drawn beforehand. Both vector environments are native ones, and both "
        "count the step that resets a copy. The tasks differ, so there are no answers to compare.",
    )
