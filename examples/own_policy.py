"""Train your own torch policy through the differentiable closed loop.

`stl_gym.train(suite, policy=GruPolicy())` does the same, with checkpoints, logs and an agent at the end.
"""

import numpy as np
import torch

import stl_gym


class GruPolicy(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head = torch.nn.GRUCell(25, 32), torch.nn.Linear(32, 2)

    def forward(self, observation, state):  # the state is None on the first step
        state = self.cell(observation / 3, state)
        return self.head(state).tanh(), state


torch.manual_seed(0)
generator = np.random.default_rng(0)
suite = stl_gym.Suite(["F[0,20] r2_2", "F[0,15] G[0,5] r3_1"])
index = np.arange(len(suite)).repeat(8)
vectors = stl_gym.embeddings.load("stl2vec").encode(suite)[index]
policy = GruPolicy()
optimizer = torch.optim.Adam(policy.parameters())

for update in range(200):
    optimizer.param_groups[0]["lr"] = 0.01 * (1 - update / 200)
    states = stl_gym.rollout(policy, suite.world.sample_starts(generator, len(index)), vectors)
    optimizer.zero_grad()
    (-suite.robustness(states, index, beta=5.0).mean()).backward()
    optimizer.step()

states = stl_gym.rollout(policy, suite.world.sample_starts(generator, len(index)), vectors)
print(f"mean robustness {suite.robustness(states.detach(), index).mean():.3f}")
