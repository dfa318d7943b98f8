"""Train Stable-Baselines3's PPO on one formula. It needs: pip install ".[baselines]"."""

import gymnasium as gym
from stable_baselines3 import PPO

import stl_gym

if __name__ == "__main__":
    task = {"specs": ["F[0,20] r2_2"], "encoding": "none"}
    env = gym.make("STL2D-v0", reward="dense", **task)
    model = PPO("MlpPolicy", env, n_steps=400, batch_size=100, learning_rate=0.002, gamma=1.0, seed=0, device="cpu")
    model.learn(10_000)
    model.env_kwargs = task  # tells `evaluate` which environment the model expects
    result = stl_gym.evaluate(model)
    print(f"Mean robustness {result.mean_robustness:.2f}, {result.share_satisfied:.0%} satisfied")
