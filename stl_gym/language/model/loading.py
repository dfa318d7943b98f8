"""Making a network over a pretrained model, and keeping what it learned in a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError

from stl_gym.errors import JobError, StlGymError, import_extra, require_whole
from stl_gym.files import PathLike
from stl_gym.language.model.network import GenerativeNetwork, Network, PointerNetwork, seeded
from stl_gym.storage import load_arrays, reading, save_arrays


def new_network(base: str, words: Sequence[str], rank: int, seed: int = 0, revision: str | None = None) -> Network:
    """An untrained `Network` that writes ``words``, with LoRA of ``rank`` and new weights drawn from ``seed``.

    ``base`` is the name or the folder of a sequence-to-sequence model, a causal model or a text encoder, and
    ``revision`` pins its version.
    """
    kind, tokenizer, model = _load_base(base, revision)
    with seeded(seed):
        network = kind(tokenizer, model, words, rank)
    network.base, network.revision = base, revision
    return network.float().eval()


def save_network(network: Network, path: PathLike) -> None:
    """Write the network's trainable weights to ``path`` in half precision. The base model is only named."""
    arrays = {name: weight.detach().cpu().half().numpy() for name, weight in network.trainable().items()}
    description = {name: getattr(network, name) for name in ("base", "revision", "rank", "history")}
    save_arrays(path, "translator", arrays, {**description, "words": network.words[1:]})


def load_network(path: PathLike, base: str | None = None) -> Network:
    """The network saved at ``path``. ``base`` is another name or a folder for the model that it was trained over."""
    arrays, saved = load_arrays(path, "translator")
    with reading(path):
        origin = str(saved["base"]), saved["revision"]
        words, rank, history = list(saved["words"]), int(saved["rank"]), list(saved["history"])
        require_whole("The rank", rank, least=0, most=1024)
    source, revision = origin if base is None else (base, None)
    network = new_network(source, words, rank, revision=revision)
    shapes = {name: tuple(weight.shape) for name, weight in network.trainable().items()}
    if shapes != {name: array.shape for name, array in arrays.items()}:
        raise StlGymError(f"{path} was trained over {saved['base']}, and does not fit {source}.")
    network.load_state_dict({name: torch.tensor(np.float32(array)) for name, array in arrays.items()}, strict=False)
    (network.base, network.revision), network.history = origin, history
    return network


def _load_base(base: str, revision: str | None) -> tuple[type[Network], Any, Any]:
    if Path(base).is_absolute() and not Path(base).is_dir():
        raise StlGymError(f"There is no folder {base}.")
    transformers = import_extra("transformers", "language")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = {"revision": revision, "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(base, **source)
        if getattr(config, "dense_act_fn", None) == "gelu_new":
            config.dense_act_fn = "gelu_pytorch_tanh"  # the same function, in one pass
        kind: type[Network] = GenerativeNetwork
        if config.is_encoder_decoder:
            loader = transformers.AutoModelForSeq2SeqLM
        elif type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING:
            kind, loader = PointerNetwork, transformers.AutoModel
        else:
            loader = transformers.AutoModelForCausalLM
        model = loader.from_pretrained(base, config=config, use_safetensors=True, dtype=torch.float32, **source)
        tokenizer = transformers.AutoTokenizer.from_pretrained(base, **source)
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).splitlines()[0]
        if Path(base).exists() or isinstance(error, ValueError):
            raise StlGymError(f"{base} is no usable model: {reason}") from None
        raise JobError(
            f"Cannot fetch the model {base}. Without a network, give its folder as the base. {reason}"
        ) from None
    if 2 * len(tokenizer) < config.vocab_size:  # transformers makes up an empty one
        raise StlGymError(f"{base} is no usable model: its tokenizer's files are missing.")
    return kind, tokenizer, model
