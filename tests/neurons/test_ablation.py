import copy
import math

import numpy as np
import pytest
import torch

from taiyaku.config.errors import UserError
from taiyaku.config.scoring import Statistics
from taiyaku.config.training import Lora
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.training.adapters import add_adapter
from taiyaku.neurons import ablate
from taiyaku.neurons.ablate import Sentences, random_like, switched_off
from taiyaku.neurons.ablation_effect import ablation_rows
from taiyaku.neurons.files import HELD_OUT, IDENTIFY, Losses, read_losses, write_neurons, write_sentences
from tiny import new_job, random_model, save_tokenizer

TEXTS = ["It rains.", "猫", "Der Hund schläft im Garten.", "a"]
MASK = np.random.default_rng(0).random((2, 44)) < 0.3
SETTINGS = Statistics(resamples=999)
# The matrix that reads the neurons, with a row for each.
READERS = {
    "llama": lambda model, layer: model.model.layers[layer].mlp.down_proj.weight.T,
    "gemma2": lambda model, layer: model.model.layers[layer].mlp.down_proj.weight.T,
    "gpt_neox": lambda model, layer: model.gpt_neox.layers[layer].mlp.dense_4h_to_h.weight.T,
    "gpt2": lambda model, layer: model.transformer.h[layer].mlp.c_proj.weight,
}


@pytest.fixture(scope="module")
def tokenizer(tiny_folder, tmp_path_factory):
    return Tokenizer(tiny_folder(tmp_path_factory.mktemp("model")))


@torch.no_grad()
def with_zeroed_weights(model, mask):
    model = copy.deepcopy(model)
    for layer, off in enumerate(torch.from_numpy(mask)):
        READERS[model.config.model_type](model, layer)[off] = 0
    return model


@torch.no_grad()
def library_losses(model, rows):
    """Sum each row's loss, as transformers computes it for that row alone."""
    tensors = [torch.tensor([row]) for row in rows]
    return [model(ids, labels=ids).loss.item() * (ids.shape[1] - 1) for ids in tensors]


@pytest.mark.parametrize("batch_size", [1, None])
@pytest.mark.parametrize("model_type", READERS)
def test_switching_off_is_zeroing_the_weights_that_read_the_neurons(
    tiny_model, tokenizer, model_type, batch_size
):
    model, rows = tiny_model(model_type), tokenizer.encode(TEXTS)
    sentences = Sentences(model, tokenizer, TEXTS)
    with switched_off(model, MASK):
        ablated = sentences.losses(batch_size)
    intact = sentences.losses(batch_size)
    assert sentences.tokens.tolist() == [len(text.encode()) for text in TEXTS]
    np.testing.assert_allclose(ablated, library_losses(with_zeroed_weights(model, MASK), rows), rtol=1e-5)
    np.testing.assert_allclose(intact, library_losses(model, rows), rtol=1e-5)
    assert not np.allclose(ablated, intact, rtol=1e-3)


def test_an_adapter_stays_in_effect(tiny_model, tokenizer):
    model = add_adapter(tiny_model("llama"), Lora(targets=["gate_proj", "down_proj"])).eval()
    for name, weights in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weights, std=0.3)
    with switched_off(model, MASK):
        ablated = Sentences(model, tokenizer, TEXTS).losses(None)
    merged = with_zeroed_weights(model.merge_and_unload(), MASK)
    np.testing.assert_allclose(ablated, library_losses(merged, tokenizer.encode(TEXTS)), rtol=1e-4)


def test_a_sentence_longer_than_the_context_is_the_sum_of_its_pieces(tiny_model, tokenizer):
    model = tiny_model("gpt2", context=5)
    sentences = Sentences(model, tokenizer, ["ab", "abcdefghi"])
    short, *long = library_losses(model, tokenizer.encode(["ab", "abcd", "efgh", "i"]))
    assert sentences.tokens.tolist() == [2, 9]
    np.testing.assert_allclose(sentences.losses(None), [short, sum(long)], rtol=1e-5)


def test_without_a_bos_the_first_token_is_given_and_a_lone_one_is_left_out(tmp_path):
    model, tokenizer = random_model("llama"), Tokenizer(save_tokenizer(tmp_path))
    sentences = Sentences(model, tokenizer, ["x", "xyz", "z"])
    assert sentences.tokens.tolist() == [2]
    np.testing.assert_allclose(
        sentences.losses(None), library_losses(model, tokenizer.encode(["xyz"])), rtol=1e-5
    )
    nothing = Sentences(model, tokenizer, ["x"])
    assert ablation_rows({"en": Losses(nothing.tokens, nothing.losses(None), {})}, [], SETTINGS) == []


def test_bfloat16_gives_about_the_same_losses(tiny_model, tokenizer):
    found = []
    for model in tiny_model("llama"), tiny_model("llama").bfloat16():
        with switched_off(model, MASK):
            found.append(Sentences(model, tokenizer, TEXTS).losses(None))
    np.testing.assert_allclose(*found, rtol=0.01)


def test_a_broken_model_is_refused(tiny_model, tokenizer):
    model = tiny_model("llama")
    model.model.norm.weight.data[0] = math.nan
    with pytest.raises(UserError, match="loss is not a number"):
        Sentences(model, tokenizer, TEXTS).losses(None)


def test_the_random_set_has_the_same_size_in_each_layer_and_is_seeded_by_language():
    mask = np.arange(1000) < np.array([[0], [7], [300], [1000]])
    drawn = random_like(mask, "de", [mask.shape[1]] * len(mask))
    assert drawn.sum(axis=1).tolist() == [0, 7, 300, 1000]
    assert (drawn & mask)[2].sum() == pytest.approx(90, abs=25)
    assert (drawn == random_like(mask, "de", [mask.shape[1]] * len(mask))).all()
    assert (drawn != random_like(mask, "ja", [mask.shape[1]] * len(mask))).any()


@torch.no_grad()
def save_two_letter_model(folder, tiny_folder, tiny_model):
    """Neuron 0 of layer 0 alone predicts that `a` follows `a`, and neuron 1 that `b` follows `b`."""
    tokenizer, model = Tokenizer(tiny_folder(folder)), tiny_model("llama")
    for name, weights in model.named_parameters():
        weights.fill_(1 if "norm" in name else 0)
    mlp = model.model.layers[0].mlp
    for neuron, (_, token) in enumerate(tokenizer.encode(["a", "b"])):
        model.model.embed_tokens.weight[token, neuron] = 1
        mlp.gate_proj.weight[neuron, neuron] = mlp.up_proj.weight[neuron, neuron] = 10
        mlp.down_proj.weight[2 + neuron, neuron] = 1
        model.lm_head.weight[token, 2 + neuron] = 10
    model.save_pretrained(folder)
    return folder


def test_a_model_built_to_need_one_neuron_for_each_language(tiny_folder, tiny_model, tmp_path):
    model = save_two_letter_model(tmp_path / "model", tiny_folder, tiny_model)
    numbers = np.arange(88).reshape(2, 44)
    neurons = {"en": numbers == 0, "de": numbers == 1, "ja": numbers < 0}
    write_neurons(tmp_path, neurons)
    lengths, losses = range(5, 25), {}
    for language, letter in {"en": "a", "de": "b"}.items():
        job = new_job(tmp_path / language, {"model": model, "neurons": tmp_path, "text": tmp_path})
        write_sentences(tmp_path, IDENTIFY, ["what chose the neurons is never read"])
        write_sentences(tmp_path, HELD_OUT, [letter * length for length in lengths] * 2)
        facts = ablate.run(ablate.StageSettings(sentences=30, precision="float32"), job)
        assert (facts["sentences"], facts["passes"]) == (20, 5)
        losses[language] = read_losses(job.out)

    # After the BOS, and wherever the neuron is off, all 258 tokens are equally likely. Elsewhere one is sure.
    intact = 258 ** (len(lengths) / sum(lengths))
    rows = ablation_rows(losses, ["en", "de"], SETTINGS)
    assert len(rows) == 2 * (1 + 2 * 3)
    for row in rows:
        hurt = row["switched_off"] == "specific" and row["neuron_language"] == row["language"]
        assert row["perplexity"] == pytest.approx(258 if hurt else intact, rel=1e-5)
        if hurt:
            assert row["ratio_low"] < row["ratio"] == pytest.approx(258 / intact, rel=1e-5)
            assert row["ratio"] < row["ratio_high"] < 258
            assert row["p_adjusted"] == pytest.approx(4 / 1000)
        elif row["switched_off"] != "none":
            assert [row[key] for key in ("ratio", "ratio_low", "ratio_high", "p_adjusted")] == [1, 1, 1, 1]

    job = new_job(tmp_path / "few", {"model": model, "neurons": tmp_path, "text": tmp_path})
    assert ablate.run(ablate.StageSettings(sentences=3, precision="float32"), job)["sentences"] == 3


def test_each_ratio_is_of_its_own_two_passes_and_weighs_tokens_not_sentences():
    tokens = np.array([1, 3] * 10)
    ablated = {("specific", "de"): tokens * np.array([6.0, 2] * 10), ("random", "de"): 1.5 * tokens}
    rows = ablation_rows({"de": Losses(tokens, 1.0 * tokens, ablated)}, ["de"], SETTINGS)
    found = {(row["switched_off"], row.get("versus")): math.log(row.get("ratio", 1)) for row in rows}
    assert found == pytest.approx(
        {("none", None): 0, ("specific", "none"): 2, ("random", "none"): 0.5, ("specific", "random"): 1.5}
    )
