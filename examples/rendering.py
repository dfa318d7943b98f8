"""Frames from the environment, a GIF, and a figure that overlays two agents. It writes into the current folder."""

import gymnasium as gym
from PIL import Image

import stl_gym

FORMULA = "F[0,20] r4_4 & (!r4_4 U[0,20] r2_3)"

agent, state, terminated = stl_gym.agents.load("stl2vec"), None, False
env = gym.make("STL2D-v0", render_mode="rgb_array")  # "human" opens a window
observation, info = env.reset(seed=0, options={"spec": FORMULA})
while not terminated:
    action, state = agent.predict(observation, state)
    observation, reward, terminated, truncated, info = env.step(action)
Image.fromarray(env.render()).save("last_frame.png")

formulas = ["F[0,10] r1_3 & F[11,20] r3_2", FORMULA, "F[0,15] G[0,5] r3_4 | F[0,15] G[0,5] r1_1"]
stl_gym.save_gif([stl_gym.run(formula, agent)["stl2vec"][0] for formula in formulas], "episodes.gif")

drives = stl_gym.run(FORMULA, ["stl2vec", "replay"], starts=5)
stl_gym.plot(drives).figure.savefig("overlay.png", dpi=150, bbox_inches="tight")
print(f"robustness {reward:.3f}; wrote last_frame.png, episodes.gif and overlay.png")
