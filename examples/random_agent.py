"""Step the environment with random actions."""

import gymnasium as gym

env = gym.make("stl_gym:STL2D-v0")
env.action_space.seed(0)
for episode in range(3):
    observation, info = env.reset(seed=episode)
    terminated = False
    while not terminated:
        observation, reward, terminated, truncated, info = env.step(env.action_space.sample())
    print(f"{info['spec']}: robustness {info['robustness']:.2f}")
