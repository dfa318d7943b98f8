"""Pretrained models that write in a small vocabulary of whole words.

No target passes through a tokenizer, which may drop symbols, and the output layer is tiny.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from stl_gym.errors import StlGymError, import_extra

END = "<end>"  # word 0; as an input, it is the start token

WIDTH = 192  # of the pointer network's decoder

_LAYERS, _HEADS, _LONGEST, _MOST_TOKENS = 3, 6, 128, 512


class Network(nn.Module, ABC):
    """A Hugging Face ``tokenizer`` and ``model``, with an output layer over ``words``.

    The model is fine-tuned through LoRA (Hu et al., arXiv 2106.09685) of the given ``rank``, or in full if that is
    0.
    """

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
        """The padded token ids of ``sources`` and their attention mask, both ``(sources, tokens)``."""
        tokens = self.tokenizer(list(sources), padding=True, return_tensors="pt").to(self.model.device)
        if tokens.input_ids.shape[1] > _MOST_TOKENS:
            raise StlGymError(f"A command is longer than {_MOST_TOKENS} of the model's tokens, which is the limit.")
        return tokens.input_ids, tokens.attention_mask

    @abstractmethod
    def encode(self, sources: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """The vectors ``(sources, length, width)`` that the decoder attends to, and the ``(sources, tokens)`` mask."""

    @abstractmethod
    def forward(self, vectors: torch.Tensor, mask: torch.Tensor, written: torch.Tensor, cache: Any = None) -> Any:
        """The next-word logits ``(sources, steps, words)``, and a key-value cache or None.

        ``vectors`` and ``mask`` come from `encode`, and ``written`` holds the ``(sources, steps)`` word ids so far.
        Given a ``cache``, only the last step is computed.
        """

    def target_ids(self, target: str) -> list[int]:
        """The ids of the space-separated words of ``target``, followed by the end token's."""
        return [self.words.index(word) for word in [*target.split(), END]]

    def trainable(self) -> dict[str, nn.Parameter]:
        """The parameters that training changes and a file stores, by name."""
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}


class GenerativeNetwork(Network):
    """Over a sequence-to-sequence or causal model. Each word's embedding starts as the mean of its subwords'."""

    def __init__(self, tokenizer: Any, model: Any, words: Sequence[str], rank: int) -> None:
        super().__init__(tokenizer, model, words, rank)
        self.is_causal = not model.config.is_encoder_decoder
        tokenizer.padding_side = "left" if self.is_causal else "right"
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        head = self._replace_vocabulary()
        self._add_adapter()
        head.requires_grad_(True)

    @torch.no_grad()
    def _replace_vocabulary(self) -> nn.Linear:
        pieces = self.tokenizer([f" {word}" for word in self.words[1:]], add_special_tokens=False).input_ids
        end = self.tokenizer.eos_token_id
        start = end if self.is_causal else self.model.config.decoder_start_token_id
        embed, rows = self.model.get_input_embeddings(), self.model.get_output_embeddings().weight
        self.inputs = nn.Parameter(torch.stack([embed(torch.tensor(ids)).mean(0) for ids in [[start], *pieces]]))
        head = nn.Linear(rows.shape[1], len(self.words), bias=False)
        head.weight.copy_(torch.stack([rows[ids].mean(0) for ids in [[end], *pieces]]))
        self.model.set_output_embeddings(head)
        if hasattr(self.model, "final_logits_bias"):
            self.model.final_logits_bias = torch.zeros(1, len(self.words))
        return head

    def encode(self, sources: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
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


class PointerNetwork(Network):
    """Over a text encoder, with a small Transformer decoder that points at the source's places and numbers.

    As in pointer networks (Vinyals et al., arXiv 1506.03134), attention to the source scores the output: a
    placeholder or a number is represented by its own embedding plus the mean of its vectors in the source. So the
    decoder chooses a place by what the sentence says of it.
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

        self.narrow = nn.Sequential(nn.Linear(model.config.hidden_size, WIDTH), nn.LayerNorm(WIDTH))
        self.inputs = nn.Parameter(0.5 * torch.randn(len(self.words), WIDTH))
        self.positions = nn.Parameter(0.1 * torch.randn(_LONGEST, WIDTH))
        shape: dict[str, Any] = {"dim_feedforward": 2 * WIDTH, "dropout": 0.0, "batch_first": True, "norm_first": True}
        self.layers = nn.ModuleList(nn.TransformerDecoderLayer(WIDTH, _HEADS, **shape) for _ in range(_LAYERS))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, len(self.words))
        self.pointer = nn.Linear(WIDTH, WIDTH)

    def encode(self, sources: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """As `Network.encode`. After the tokens' vectors comes one for each word, 0 if the source lacks it."""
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
        causal_mask = nn.Transformer.generate_square_subsequent_mask(count, state.device)
        for layer in self.layers:
            state = layer(state, tokens, causal_mask, memory_key_padding_mask=mask == 0, tgt_is_causal=True)
        state = self.norm(state)
        return self.head(state) + self.pointer(state) @ mentioned.mT / WIDTH**0.5, None


@contextmanager
def seeded(seed: int, device: torch.device | str = "cpu") -> Iterator[None]:
    """Seed torch on the CPU and on ``device`` alone, and restore the caller's random state afterwards.

    By default `fork_rng` initialises every GPU, and `manual_seed` seeds them all.
    """
    gpus = [torch.device(device)] if torch.device(device).type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield
