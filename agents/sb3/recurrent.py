"""Faster forms of two parts of sb3-contrib's RecurrentPPO. They compute the same numbers as the originals."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.recurrent.buffers import RecurrentRolloutBuffer
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RecurrentRolloutBufferSamples, RNNStates


class FusedLstmPolicy(RecurrentActorCriticPolicy):
    """The original steps the LSTM in Python whenever an episode starts, which here is in every batch."""

    @staticmethod
    def _process_sequence(
        features: torch.Tensor, lstm_states: Any, episode_starts: torch.Tensor, lstm: torch.nn.LSTM
    ) -> Any:
        # The buffer cuts sequences where episodes start, so clearing the first state leaves no start to handle.
        starts = episode_starts.reshape(lstm_states[0].shape[1], -1).clone()
        kept = 1 - starts[:, :1]
        starts[:, 0] = 0
        cleared = lstm_states[0] * kept, lstm_states[1] * kept
        return RecurrentActorCriticPolicy._process_sequence(features, cleared, starts, lstm)


class GatheringBuffer(RecurrentRolloutBuffer):
    """The original pads each sequence of each array in Python. This gathers each array at once."""

    def _get_samples(  # type: ignore[override]
        self, batch_inds: np.ndarray, env_change: np.ndarray, env: Any = None
    ) -> RecurrentRolloutBufferSamples:
        cuts = np.logical_or(self.episode_starts[batch_inds], env_change[batch_inds]).ravel()
        cuts[0] = True
        firsts = np.flatnonzero(cuts)
        lengths = np.diff(firsts, append=len(cuts))
        offsets = np.arange(lengths.max())
        real = (offsets < lengths[:, None]).ravel()
        rows = batch_inds.take(firsts[:, None] + offsets, mode="clip").ravel()

        def padded(array: np.ndarray) -> torch.Tensor:
            gathered = array[rows]
            gathered[~real] = 0
            return self.to_torch(gathered, copy=False)

        def initial(*states: np.ndarray) -> tuple[torch.Tensor, ...]:
            return tuple(self.to_torch(state[batch_inds[firsts]].swapaxes(0, 1)).contiguous() for state in states)

        return RecurrentRolloutBufferSamples(
            observations=padded(self.observations),
            actions=padded(self.actions),
            old_values=padded(self.values).flatten(),
            old_log_prob=padded(self.log_probs).flatten(),
            advantages=padded(self.advantages).flatten(),
            returns=padded(self.returns).flatten(),
            lstm_states=RNNStates(
                initial(self.hidden_states_pi, self.cell_states_pi), initial(self.hidden_states_vf, self.cell_states_vf)
            ),
            episode_starts=padded(self.episode_starts).flatten(),
            mask=self.to_torch(real.astype(np.float32)),
        )
