"""A CUDA device beside the CPU: the engine's answers, and training at a large batch."""

from functools import partial

import numpy as np
import torch

from benchmarks.speed.checks import require_same
from benchmarks.speed.forms import BETA
from benchmarks.speed.report import Rate, Ratio, Table, verdict
from benchmarks.speed.timing import timed
from benchmarks.speed.workloads import paper_suite, trajectories
from stl_gym.agents.bptt.settings import BpttSettings
from stl_gym.agents.bptt.trainer import BpttTrainer
from stl_gym.embeddings.encoding import load_encoding

STARTS, TARGET = 128, 2e6


def run(quick):
    if not torch.cuda.is_available():
        yield Table("CUDA", [], [], "Unmeasured: torch finds no CUDA device here.")
        return
    check_engine("cuda")
    ours = rollouts_a_second("cuda", STARTS, 10 if quick else 100)
    cpu = rollouts_a_second("cpu", STARTS, 1 if quick else 10)
    target = verdict(f"{Rate(TARGET)} on an H100", ours >= TARGET)
    yield Table(
        f"Training rollouts a second on {torch.cuda.get_device_name()}",
        ["Specifications × starts an update", "CUDA", "CPU", "Ratio", "Target"],
        [[f"369 × {STARTS}", Rate(ours), Rate(cpu), Ratio(ours / cpu), target]],
        "The engine's exact and smooth values and its gradients on the device agree with the CPU's.",
    )


def check_engine(device):
    suite = paper_suite()
    states, index = trajectories(suite.world, len(suite), 8), np.arange(len(suite))[:, None]
    tensor = torch.tensor(states, device=device, requires_grad=True)
    require_same(f"Exact on {device}", suite.robustness(tensor.detach()).cpu(), suite.robustness(states))
    scores = suite.robustness(tensor, index, BETA)
    found = scores.detach().cpu(), torch.autograd.grad(scores.sum(), tensor)[0].cpu()
    require_same(f"Smooth on {device}", found, suite.gradient(states, index, BETA))


def rollouts_a_second(device, starts, updates):
    """The trainer is stepped here, to leave out the recording of its graph and to wait for the device's queue."""
    settings = BpttSettings(starts=starts, device=device)
    trainer = BpttTrainer(paper_suite(), load_encoding("stl2vec"), settings, seed=0)

    def train(count):
        for _ in range(count):
            trainer.update()
        if device == "cuda":
            torch.cuda.synchronize()

    train(2)
    return len(trainer.suite) * starts * updates / timed(partial(train, updates))[0]
