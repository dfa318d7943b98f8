"""A network over a sequence-to-sequence or causal model. Each word starts as the mean of its pretrained pieces."""

from collections.abc import Sequence
from typing import Any

import torch

from stl_gym.language.model.network import Network


class GenerativeNetwork(Network):
    def __init__(self, tokenizer: Any, model: Any, words: Sequence[str], rank: int) -> None:
        super().__init__(tokenizer, model, words, rank)
        self.is_causal = not model.config.is_encoder_decoder
        tokenizer.padding_side = "left" if self.is_causal else "right"
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        head = self._replace_vocabulary()
        self._add_adapter()
        head.requires_grad_(True)

    @torch.no_grad()
    def _replace_vocabulary(self) -> torch.nn.Linear:
        pieces = self.tokenizer([f" {word}" for word in self.words[1:]], add_special_tokens=False).input_ids
        end = self.tokenizer.eos_token_id
        start = end if self.is_causal else self.model.config.decoder_start_token_id
        embed, rows = self.model.get_input_embeddings(), self.model.get_output_embeddings().weight
        self.inputs = torch.nn.Parameter(torch.stack([embed(torch.tensor(ids)).mean(0) for ids in [[start], *pieces]]))
        head = torch.nn.Linear(rows.shape[1], len(self.words), bias=False)
        head.weight.copy_(torch.stack([rows[ids].mean(0) for ids in [[end], *pieces]]))
        self.model.set_output_embeddings(head)
        if hasattr(self.model, "final_logits_bias"):
            self.model.final_logits_bias = torch.zeros(1, len(self.words))
        return head

    def read(self, sources: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        ids, mask = self.tokens(sources)
        if self.is_causal:
            return self.model.get_input_embeddings()(ids), mask
        return self.model.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state, mask

    def forward(self, vectors: torch.Tensor, mask: torch.Tensor, written: torch.Tensor, cache: Any = None) -> Any:
        inputs = self.inputs[written if cache is None else written[:, -1:]]
        count, shared = inputs.shape[1], {"cache": cache, "use_cache": not torch.is_grad_enabled()}
        if self.is_causal:
            mask = torch.cat([mask, torch.ones_like(written)], 1)
            inputs = torch.cat([vectors, inputs], 1) if cache is None else inputs
            positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -inputs.shape[1] :]
            output = self.model(inputs_embeds=inputs, attention_mask=mask, position_ids=positions, **shared)
        else:
            output = self.model(encoder_outputs=(vectors,), attention_mask=mask, decoder_inputs_embeds=inputs, **shared)
        return output.logits[:, -count:], output.cache
