"""A network over a text encoder, with a small decoder that points at the source's places and numbers."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from stl_gym.errors import import_extra
from stl_gym.language.model.network import Network

_WIDTH, _LAYERS, _HEADS, _LONGEST = 192, 3, 6, 128


class PointingNetwork(Network):
    """A word in capitals or digits is read and written as the mean of its vectors in the source, plus its own.

    So the decoder chooses a place by what the sentence says of it, and always knows how far it has come.
    """

    def __init__(self, tokenizer: Any, model: Any, words: Sequence[str], rank: int) -> None:
        super().__init__(tokenizer, model, words, rank)
        model.pooler = None
        self._add_adapter()
        letters = [word for word in self.words if word.isupper()]
        table = model.get_input_embeddings().weight
        pieces = tokenizer([f"place {letter}" for letter in letters], add_special_tokens=False).input_ids
        self.letters = nn.Parameter(torch.stack([table[ids].mean(0) for ids in pieces]))
        # An uncased tokenizer would take the placeholder A for the article.
        token, self._first_letter = import_extra("transformers", "language").AddedToken, len(tokenizer)
        tokenizer.add_tokens([token(letter, single_word=True, normalized=False) for letter in letters])
        ids = [tokenizer.convert_tokens_to_ids(word) if word.isupper() or word.isdigit() else -1 for word in self.words]
        self.register_buffer("word_ids", torch.tensor(ids), persistent=False)

        self.narrow = nn.Sequential(nn.Linear(model.config.hidden_size, _WIDTH), nn.LayerNorm(_WIDTH))
        self.inputs = nn.Parameter(0.5 * torch.randn(len(self.words), _WIDTH))
        self.positions = nn.Parameter(0.1 * torch.randn(_LONGEST, _WIDTH))
        shape: dict[str, Any] = {"dim_feedforward": 2 * _WIDTH, "dropout": 0.0, "batch_first": True, "norm_first": True}
        self.layers = nn.ModuleList(nn.TransformerDecoderLayer(_WIDTH, _HEADS, **shape) for _ in range(_LAYERS))
        self.norm, self.head = nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, len(self.words))
        self.pointer = nn.Linear(_WIDTH, _WIDTH)

    def read(self, sources: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """After the tokens' vectors comes one for each word, which is 0 if the source does not have it."""
        ids, mask = self.tokens(sources)
        is_letter = ids >= self._first_letter
        embedded = self.model.get_input_embeddings()(ids.masked_fill(is_letter, 0))
        embedded = embedded.index_put((is_letter,), self.letters[ids[is_letter] - self._first_letter])
        vectors = self.narrow(self.model(inputs_embeds=embedded, attention_mask=mask).last_hidden_state)
        mentions = (ids[:, None] == self.word_ids[:, None]).float()  # type: ignore[index]
        return torch.cat([vectors, nn.functional.normalize(mentions, p=1, dim=2) @ vectors], 1), mask

    def forward(self, vectors: torch.Tensor, mask: torch.Tensor, written: torch.Tensor, cache: Any = None) -> Any:
        tokens, mentioned = vectors.split([mask.shape[1], len(self.words)], 1)
        count = written.shape[1]
        state = self.inputs[written] + self.positions[:count] + mentioned.take_along_dim(written[..., None], 1)
        ahead = nn.Transformer.generate_square_subsequent_mask(count, state.device)
        for layer in self.layers:
            state = layer(state, tokens, ahead, memory_key_padding_mask=mask == 0, tgt_is_causal=True)
        state = self.norm(state)
        return self.head(state) + self.pointer(state) @ mentioned.mT / _WIDTH**0.5, None
