"""The paper's way to train, in plain PyTorch: an LSTM stepped in Python, stlcg++, and Adam."""

import torch

from benchmarks.speed.checks import require_same
from benchmarks.speed.forms import BETA
from benchmarks.speed.peers import Stlcgpp

SPECIFICATIONS, STARTS = 8, 3  # an update


class PaperStack:
    def __init__(self, suite, vectors):
        torch.manual_seed(0)
        self.suite, self.vectors = suite, torch.tensor(vectors, dtype=torch.float32)
        self.scorers = [torch.vmap(scorer) for scorer in Stlcgpp().scorers(suite, BETA)]
        self.lstm = torch.nn.LSTM(3 + vectors.shape[1], 32, num_layers=2)
        self.head = torch.nn.Linear(32, 2)
        self.optimizer = torch.optim.Adam([*self.lstm.parameters(), *self.head.parameters()], 0.01, fused=True)
        self.rollouts_an_epoch = len(suite) * STARTS

    def epoch(self):
        for chosen in torch.randperm(len(self.suite)).split(SPECIFICATIONS):
            self.optimizer.zero_grad()
            (-self.score(self.roll_out(chosen)[0], chosen).mean()).backward()
            self.optimizer.step()

    def roll_out(self, chosen):
        """States and actions, each of shape ``(specifications, starts, steps, numbers)``."""
        state = (torch.rand(STARTS, 3) * torch.tensor([0.7, 0.7, 0])).repeat(len(chosen), 1)
        vectors = self.vectors[chosen].repeat_interleave(STARTS, 0)
        states, actions, memory = [state], [], None
        for _ in range(self.suite.world.horizon):
            output, memory = self.lstm(torch.cat([state, vectors], 1)[None], memory)
            actions.append(torch.tanh(self.head(output[0])))
            throttle, omega = actions[-1].unbind(1)
            v, theta = 0.75 * (throttle + 1), state[:, 2]
            state = state + torch.stack([v * theta.sin(), v * theta.cos(), omega], 1)
            states.append(state)
        return [torch.stack(steps, 1).unflatten(0, (len(chosen), STARTS)) for steps in (states, actions)]

    def score(self, states, chosen):
        return torch.stack([self.scorers[index](own) for index, own in zip(chosen.tolist(), states, strict=True)])

    def check(self):
        """Raise unless its vehicle, its robustness and their gradient are stl-gym's."""
        chosen = torch.linspace(0, len(self.suite) - 1, SPECIFICATIONS).long()
        states, actions = (tensor.detach() for tensor in self.roll_out(chosen))
        simulated = self.suite.world.simulate(states[:, :, 0].numpy(), actions.numpy())
        require_same("The paper's stack, states", states, simulated)
        expected = self.suite.gradient(states.numpy(), chosen.numpy()[:, None], BETA)
        scores = self.score(states.requires_grad_(), chosen)
        require_same("The paper's stack", (scores.detach(), torch.autograd.grad(scores.sum(), states)[0]), expected)
