"""A pretrained model that writes in a small vocabulary of whole words.

Each word is one output, which starts as the mean of its pretrained pieces. So no target passes through a tokenizer,
which may drop symbols, and the output layer costs next to nothing.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from stl_gym.errors import JobError, StlGymError, import_extra, require_whole
from stl_gym.files import PathLike
from stl_gym.storage import load_arrays, reading, save_arrays

END = "<end>"  # the first word; as an input, it stands for the start


class Network(torch.nn.Module):
    """``base`` names a sequence-to-sequence or causal model, or its folder.

    A LoRA adapter of the given ``rank`` is what learns. With rank 0, the model itself does.
    """

    def __init__(self, base: str, words: Sequence[str], rank: int, seed: int = 0, revision: str | None = None) -> None:
        super().__init__()
        self.base, self.words, self.rank, self.revision = base, [END, *words], rank, revision
        self.history: list[dict[str, Any]] = []  # what it was trained on
        self.tokenizer, self.model = _load_base(base, revision)
        self.is_causal = not self.model.config.is_encoder_decoder
        self.tokenizer.padding_side = "left" if self.is_causal else "right"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.model.get_input_embeddings().requires_grad_(False)
        head = self._replace_vocabulary()
        if rank:
            peft = import_extra("peft", "language")
            is_gpt2 = any(type(module).__name__ == "Conv1D" for module in self.model.modules())
            config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=is_gpt2)
            with torch.random.fork_rng():
                torch.manual_seed(seed)
                peft.inject_adapter_in_model(config, self.model)
        head.requires_grad_(True)
        self.eval()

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

    def numbered(self, target: str) -> list[int]:
        """A target's words as outputs, with the end."""
        return [self.words.index(word) for word in [*target.split(), END]]

    def read(self, sources: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """The vectors ``(sources, tokens, width)`` that writing attends to, and their mask."""
        tokens = self.tokenizer(list(sources), padding=True, return_tensors="pt").to(self.inputs.device)
        ids, mask = tokens.input_ids, tokens.attention_mask
        if self.is_causal:
            return self.model.get_input_embeddings()(ids), mask
        return self.model.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state, mask

    def forward(self, vectors: torch.Tensor, mask: torch.Tensor, written: torch.Tensor, cache: Any = None) -> Any:
        """The logits after each of the ``written`` words, and a cache. Given that cache, only the last word is read."""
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

    def learned(self) -> dict[str, torch.nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def save(self, path: PathLike) -> None:
        arrays = {name: weight.detach().cpu().half().numpy() for name, weight in self.learned().items()}
        description = {name: getattr(self, name) for name in ("base", "revision", "rank", "history")}
        save_arrays(path, "translator", arrays, {**description, "words": self.words[1:]})

    @classmethod
    def load(cls, path: PathLike, base: str | None = None) -> Self:
        """``base`` is another name or a folder for the model that the file was trained over."""
        arrays, saved = load_arrays(path, "translator")
        with reading(path):
            origin = str(saved["base"]), saved["revision"]
            words, rank, history = list(saved["words"]), int(saved["rank"]), list(saved["history"])
            require_whole("The rank", rank, least=0, most=1024)
        source, revision = origin if base is None else (base, None)
        network = cls(source, words, rank, revision=revision)
        shapes = {name: tuple(weight.shape) for name, weight in network.learned().items()}
        if shapes != {name: array.shape for name, array in arrays.items()}:
            raise StlGymError(f"{path} was trained over {saved['base']}, and does not fit {source}.")
        network.load_state_dict({name: torch.tensor(np.float32(array)) for name, array in arrays.items()}, strict=False)
        network.base, network.revision, network.history = saved["base"], saved["revision"], history
        return network


def _load_base(base: str, revision: str | None) -> tuple[Any, Any]:
    transformers = import_extra("transformers", "language")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = {"revision": revision, "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(base, **source)
        if getattr(config, "dense_act_fn", None) == "gelu_new":
            config.dense_act_fn = "gelu_pytorch_tanh"  # the same function, in one pass
        kind = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
        model = kind.from_pretrained(base, config=config, use_safetensors=True, dtype=torch.float32, **source)
        return transformers.AutoTokenizer.from_pretrained(base, **source), model
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0]
        if Path(base).exists() or isinstance(error, ValueError):
            raise StlGymError(f"{base} is no usable model: {reason}") from None
        raise JobError(
            f"Cannot fetch the model {base}. Without a network, give its folder as the base. {reason}"
        ) from None
