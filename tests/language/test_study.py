"""The metrics, the data, and real training of small models of each kind."""

import shutil

import pytest
import torch
import transformers

from stl_gym import StlGymError, parse, study_language
from stl_gym.language.metrics import Scores, score
from stl_gym.language.model.decoding import decode
from stl_gym.language.model.loading import load_network, new_network, save_network
from stl_gym.language.training.fitting import Fitting, fit
from stl_gym.language.training.study_data import evaluation_sets, training_set

# Formulas repeat runs of three tokens, and T5's tokenizer has no piece for < ~ { }.
PAIRS = [("go there often", "& & & F a F a F a F a"), ("never", "~ a <-> { a }")]
WORDS = sorted({word for _, target in PAIRS for word in target.split()})
BART_SIZES = {"layers": 1, "attention_heads": 4, "ffn_dim": 64}


@pytest.fixture(scope="module")
def small_models(tmp_path_factory):
    """Folders with an untrained model of each architecture, over T5's tokenizer."""
    tokenizer = transformers.AutoTokenizer.from_pretrained("google/flan-t5-small")
    folder = tmp_path_factory.mktemp("models")
    shared = {"vocab_size": len(tokenizer), "eos_token_id": 1, "pad_token_id": 0, "bos_token_id": 1}
    bart = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in BART_SIZES.items()}
    torch.manual_seed(0)
    models = {
        "bart": transformers.BartForConditionalGeneration(transformers.BartConfig(d_model=32, **bart, **shared)),
        "t5": transformers.T5ForConditionalGeneration(
            transformers.T5Config(d_model=32, d_kv=8, d_ff=64, num_layers=1, decoder_start_token_id=0, **shared)
        ),
        "gpt2": transformers.GPT2LMHeadModel(transformers.GPT2Config(n_embd=32, n_layer=1, n_head=4, **shared)),
        "bert": transformers.BertModel(
            transformers.BertConfig(hidden_size=48, num_hidden_layers=1, intermediate_size=64, **shared)
        ),
    }
    models["bart"].generation_config.no_repeat_ngram_size = 3  # as bart-base has it
    for name, model in models.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return folder


def test_the_metrics():
    assert score(parse("F a & F b"), parse("F a & F c")) == Scores(0.25, 0.4, 0, 0)
    assert score(parse("F b & F a"), parse("F a & F b")) == Scores(1, 1, 0, 1)
    assert score(parse("F a"), parse("F a")) == Scores(1, 1, 1, 1)
    assert score(None, parse("F a")) == Scores(0, 0, 0, 0)


def test_the_test_sets_are_new_in_wording_and_in_structure():
    sets, training = evaluation_sets(0), training_set(500, 0)
    assert [len(cases) for cases in sets.values()] == [1000, 2750, 1500]
    assert {each.text for each in training}.isdisjoint(case.text for cases in sets.values() for case in cases)
    assert all(len(each.command.choices) == 1 for each in training)
    assert all(len(set(case.rules)) == len(case.rules) > 1 for case in sets["combinations"])
    assert all(len(set(case.rules)) == 1 < len(case.rules) for case in sets["compositions"])
    assert training_set(20, 0) == training[:20]


@pytest.mark.parametrize("name", ["bart", "t5", "gpt2", "bert"])
def test_each_kind_of_model_learns_to_repeat_tokens_and_to_write_any_symbol(name, small_models, tmp_path):
    network = new_network(str(small_models / name), WORDS, rank=0)
    fit(network, PAIRS, Fitting(epochs=150, learning_rate=1e-2))
    save_network(network, tmp_path / "saved")
    found = decode(load_network(tmp_path / "saved"), [source for source, _ in PAIRS], beams=2)
    assert [" ".join(candidates[0].words) for candidates in found] == [target for _, target in PAIRS]


def test_a_small_study_learns_to_translate(translator):
    scores = study_language(translator.network.base, "shorthand", sentences=1200, tested=20)["scores"]
    assert scores["in-domain"]["jaccard"] > 0.8  # the best constant answer scores 0.16
    assert scores["in-domain"]["same_meaning"] >= 0.7


def test_a_study_in_a_notation_learns_its_syntax(small_models):
    def scores(rate):
        bart = str(small_models / "bart")
        return study_language(bart, "prefix", sentences=200, tested=20, epochs=3, learning_rate=rate)["scores"]

    trained, untrained = scores(0.01), scores(1e-9)
    assert trained["in-domain"]["jaccard"] > untrained["in-domain"]["jaccard"] + 0.05
    assert list(trained) == ["in-domain", "combinations", "compositions"]


def test_an_adapter_refuses_another_base(small_models, tmp_path):
    save_network(new_network(str(small_models / "t5"), WORDS, rank=2), tmp_path / "saved")
    with pytest.raises(StlGymError, match="does not fit"):
        load_network(tmp_path / "saved", base=str(small_models / "gpt2"))
    with pytest.raises(StlGymError, match="no usable model"):
        load_network(tmp_path / "saved", base=str(tmp_path))


@pytest.mark.parametrize(("damaged", "message"), [("tokenizer", "files are missing"), ("model", "no usable model")])
def test_a_damaged_base_is_named(damaged, message, small_models, tmp_path):
    shutil.copytree(small_models / "bert", tmp_path / "base", ignore=shutil.ignore_patterns(f"{damaged}*"))
    (tmp_path / "base" / "model.safetensors").touch()
    with pytest.raises(StlGymError, match=message):
        new_network(str(tmp_path / "base"), WORDS, rank=2)
    with pytest.raises(StlGymError, match="no folder"):
        new_network(str(tmp_path / "bsae"), WORDS, rank=2)
