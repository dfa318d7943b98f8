"""Stable-Baselines3's algorithms, driven one round of collecting and learning at a time."""

import math
from typing import Any

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.logger import Logger

from stl_gym.agents.base import PlannedEncoding
from stl_gym.agents.sb3.agent import Sb3Agent
from stl_gym.agents.sb3.policies import describe_policy
from stl_gym.agents.sb3.recurrent import GatheringBuffer
from stl_gym.agents.sb3.settings import PpoSettings, RecurrentPpoSettings, SacSettings, Sb3Settings
from stl_gym.agents.sb3.vec_env import StlVecEnv
from stl_gym.agents.torch_state import TorchTrainer, module_arrays, seeded_globals, single_precision
from stl_gym.embeddings.encoding import Encoding
from stl_gym.errors import JobError, StlGymError
from stl_gym.limits import require_memory
from stl_gym.seeds import stream
from stl_gym.world.suite import Suite


class Sb3Trainer(TorchTrainer):
    """PPO, recurrent PPO or SAC, by the class of the settings.

    SAC's replay buffer is not in the snapshot: a resumed run fills it anew.
    """

    settings: Sb3Settings

    def __init__(self, suite: Suite, encoding: Encoding, settings: Sb3Settings, seed: int) -> None:
        super().__init__(suite, encoding, settings, seed)
        self.env = StlVecEnv(settings.envs, specs=suite, encoding=encoding, reward=settings.reward)
        with seeded_globals(stream(seed, "weights")), single_precision():
            self.model = self._make_model()
        self.policy = self.model.policy
        self.model.set_logger(Logger(None, []))  # the default one makes a folder at each call of `learn`

    @staticmethod
    def check(suite: Suite, encoding: PlannedEncoding, settings: Sb3Settings, policy: Any) -> None:
        steps, lstm = settings.envs * suite.world.horizon, getattr(settings, "lstm_hidden", 0)
        if isinstance(settings, PpoSettings) and 1 in (settings.batch, steps % settings.batch):
            raise StlGymError("PPO cannot normalise the advantages of a batch of one step. Change batch or envs.")
        weights = 4 * settings.layers * settings.hidden**2 + 8 * lstm**2 + len(suite) * settings.table
        batch = settings.batch if isinstance(settings, SacSettings) else min(settings.batch, steps)
        activations = max(batch, settings.envs) * (settings.layers * settings.hidden + 8 * lstm + settings.table)
        kept = max(steps, getattr(settings, "replay", 0)) * (64 + 8 * lstm)
        require_memory("Training with these settings", 32 * weights + 32 * activations + 4 * kept)

    def update(self) -> None:
        generator, steps = stream(self.seed, "training", self.done), self.env.num_envs * self.suite.world.horizon
        self.env.seed(int(generator.integers(2**31)))
        try:
            with seeded_globals(generator), single_precision():
                self.model.learn(steps, log_interval=None)
        except (ValueError, torch.linalg.LinAlgError) as error:  # how torch's distributions and SOAP meet a NaN
            if isinstance(error, StlGymError):
                raise
            raise JobError(f"The loss is not a number at update {self.done + 1}. Try a lower learning_rate.") from error
        self.done += 1
        self.steps += steps

    def agent(self) -> Sb3Agent:
        return Sb3Agent(self.suite, self.encoding, self.settings, module_arrays(self.policy))

    def snapshot(self) -> dict[str, np.ndarray]:
        arrays = super().snapshot()
        if isinstance(self.settings, SacSettings):
            arrays["log_temperature"] = self.model.log_ent_coef.numpy(force=True).copy()
        return arrays

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        super().restore(snapshot)
        if isinstance(self.settings, SacSettings):
            self.model.log_ent_coef.data.copy_(torch.tensor(snapshot["log_temperature"]))

    def optimizers(self) -> dict[str, torch.optim.Optimizer]:
        model = self.model
        if isinstance(self.settings, SacSettings):
            return {"actor": model.actor.optimizer, "critic": model.critic.optimizer, "heat": model.ent_coef_optimizer}
        return {"optimizer": model.policy.optimizer}

    def _learning_rate(self, _: float) -> float:
        """The library's own measure of progress starts again at each call of `learn`."""
        return self.settings.learning_rate * (1 - self.settings.decay * self.done / self.updates)

    def _make_model(self) -> Any:
        settings, horizon = self.settings, self.suite.world.horizon
        policy_class, policy_keywords = describe_policy(self.suite, self.encoding, settings)
        keywords: dict[str, Any] = {
            "policy": policy_class,
            "policy_kwargs": policy_keywords,
            "env": self.env,
            "learning_rate": self._learning_rate,
            "batch_size": settings.batch,
            "gamma": settings.gamma,
            "device": "cpu",
        }
        if isinstance(settings, SacSettings):
            entropy = math.log(settings.target_std * math.sqrt(2 * math.pi * math.e))
            return SAC(
                **keywords,
                buffer_size=max(settings.replay, settings.envs * horizon),
                learning_starts=0,  # the untrained actor is random enough
                train_freq=horizon,
                gradient_steps=settings.gradient_steps,
                tau=settings.tau,
                target_entropy=len(self.suite.world.controls) * entropy,
                ent_coef=f"auto_{settings.initial_temperature}",
                replay_buffer_kwargs={"handle_timeout_termination": False},  # no episode is cut short
            )
        assert isinstance(settings, PpoSettings)
        keywords |= {
            "n_steps": horizon,
            "batch_size": min(settings.batch, settings.envs * horizon),
            "n_epochs": settings.epochs,
            "gae_lambda": settings.gae_lambda,
            "clip_range": settings.clip_range,
            "ent_coef": settings.entropy,
            "vf_coef": settings.value_weight,
        }
        if not isinstance(settings, RecurrentPpoSettings):
            return PPO(**keywords)
        model = RecurrentPPO(**keywords)
        model.rollout_buffer.__class__ = GatheringBuffer  # RecurrentPPO has no keyword for its buffer's class
        return model
