"""Record an expert's episodes as a Minari data set in ./datasets, and load it back.

It needs `pip install "minari[create,hdf5]"`.
"""

import os
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np

import stl_gym

NAME, EPISODES = "stl2d/expert-v0", 20
os.environ.setdefault("MINARI_DATASETS_PATH", str(Path.cwd() / "datasets"))

if NAME not in minari.list_local_datasets():
    agent = stl_gym.agents.load("stl2vec")
    # Minari stores the environment's keywords as JSON, and those of an agent are objects.
    env = minari.DataCollector(gym.make(stl_gym.portable_spec(**agent.env_kwargs)))
    for seed in range(EPISODES):
        (observation, info), state, terminated = env.reset(seed=seed), None, False
        while not terminated:
            action, state = agent.predict(observation, state)
            observation, reward, terminated, truncated, info = env.step(action)
    env.create_dataset(NAME, algorithm_name="BPTT", description="The shipped stl2vec agent on paper369.")
    env.close()

dataset = minari.load_dataset(NAME)
returns = [episode.rewards.sum() for episode in dataset]
print(f"{dataset.total_episodes} episodes, {dataset.total_steps} steps, mean robustness {np.mean(returns):.3f}")

# An episode's seed gives back its formula and its start, in the environment that the data set holds.
env, seed = dataset.recover_environment(), next(iter(dataset.storage.get_episode_metadata([0])))["seed"]
print("The first one drives", env.reset(seed=int(seed))[1]["spec"])
