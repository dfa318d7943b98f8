"""Give Pendulum-v1 an STL reward, and compare two controllers by it."""

import gymnasium as gym
import numpy as np

import stl_gym

# Be upright within 7.5 s and stay so for 2.5 s, and never spin faster than 7.9 rad/s. A step is 0.05 s.
FORMULA = "F[0,150] G[0,50] abs(angle) < 0.3 & G abs(speed) < 7.9"


def signals(observation):
    cosine, sine, speed = observation
    return {"angle": np.arctan2(sine, cosine), "speed": speed}


def swing_up(angle, speed):
    """Pump in the energy of standing upright, then balance."""
    if abs(angle) < 0.4:
        return -10 * angle - 2 * speed
    lacking = 15 * (1 - np.cos(angle)) - speed**2 / 2
    return lacking * np.copysign(1, speed)


def do_nothing(angle, speed):
    return 0.0


env = stl_gym.StlReward(gym.make("Pendulum-v1"), FORMULA, signals, reward="dense")
for controller in (swing_up, do_nothing):
    (observation, info), done, total = env.reset(seed=0), False, 0.0
    while not done:
        torque = np.clip([controller(**signals(observation))], -2, 2)
        observation, reward, done, _, info = env.step(torque)
        total += reward
    print(
        f"{controller.__name__}: return {total:.3f}, robustness {info['robustness']:.3f}, success {info['is_success']}"
    )
