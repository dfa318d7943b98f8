"""A pretrained model that writes in a small vocabulary of whole words.

No target passes through a tokenizer, which may drop symbols, and the output layer costs next to nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch

from stl_gym.errors import StlGymError, import_extra

END = "<end>"  # the first word; as an input, it stands for the start

_MOST_TOKENS = 512


class Network(torch.nn.Module, ABC):
    """The pretrained model learns through a LoRA adapter of the given ``rank``, or with rank 0 by itself."""

    def __init__(self, tokenizer: Any, model: Any, words: Sequence[str], rank: int) -> None:
        super().__init__()
        self.tokenizer, self.model, self.words, self.rank = tokenizer, model, [END, *words], rank
        self.base = ""  # the pretrained model's name or folder
        self.revision: str | None = None
        self.history: list[dict[str, Any]] = []  # what it was trained on
        model.get_input_embeddings().requires_grad_(False)

    def _add_adapter(self) -> None:
        if self.rank:
            peft = import_extra("peft", "language")
            is_gpt2 = any(type(module).__name__ == "Conv1D" for module in self.model.modules())
            shape = {"r": self.rank, "lora_alpha": 2 * self.rank, "fan_in_fan_out": is_gpt2}
            peft.inject_adapter_in_model(peft.LoraConfig(target_modules="all-linear", **shape), self.model)

    def tokens(self, sources: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        tokens = self.tokenizer(list(sources), padding=True, return_tensors="pt").to(self.model.device)
        if tokens.input_ids.shape[1] > _MOST_TOKENS:
            raise StlGymError(f"A command is longer than {_MOST_TOKENS} of the model's tokens, which is the limit.")
        return tokens.input_ids, tokens.attention_mask

    @abstractmethod
    def read(self, sources: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """The vectors ``(sources, tokens, width)`` that writing attends to, and their mask."""

    @abstractmethod
    def forward(self, vectors: torch.Tensor, mask: torch.Tensor, written: torch.Tensor, cache: Any = None) -> Any:
        """The logits after the ``written`` words, and a cache or None. Given that cache, only the last word is read."""

    def numbered(self, target: str) -> list[int]:
        """A target's words as outputs, with the end."""
        return [self.words.index(word) for word in [*target.split(), END]]

    def learned(self) -> dict[str, torch.nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
