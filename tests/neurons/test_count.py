import numpy as np
import pytest

from taiyaku.config.datasets import DataSet
from taiyaku.config.neurons import Lape
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.files.loading import load_for_inference
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.neurons import count
from taiyaku.neurons.activations import count_active
from taiyaku.neurons.count import count_text
from taiyaku.neurons.identify import select_neurons
from taiyaku.neurons.instruction_effect import language_shares
from taiyaku.neurons.language_text import draw, read_text, resolve_text

SENTENCES = ["Hi.", "A much longer sentence than that.", "雨です。", "No."]


@pytest.fixture(scope="module")
def short_gpt2(tiny_folder, tmp_path_factory):
    folder = tiny_folder(tmp_path_factory.mktemp("gpt2"), "gpt2", context=40)
    return load_for_inference(folder, "float32"), Tokenizer(folder)


def test_only_real_tokens_count_so_an_ever_active_neuron_has_probability_one(tiny_model, short_gpt2):
    model = tiny_model("gpt2")
    model.transformer.h[1].mlp.c_fc.bias.data[5] = 1000
    counts = count_text(model, short_gpt2[1], SENTENCES, batch_size=4)
    assert counts.tokens == sum(1 + len(sentence.encode()) for sentence in SENTENCES)
    assert counts.probabilities[1, 5] == 1


def test_streaming_in_any_portions_gives_the_same_counts(short_gpt2, monkeypatch):
    whole = count_text(*short_gpt2, SENTENCES, batch_size=None)
    monkeypatch.setattr(count, "_SENTENCES_AT_ONCE", 3)
    streamed = count_text(*short_gpt2, SENTENCES, batch_size=1)
    np.testing.assert_array_equal(streamed.active, whole.active)
    assert streamed.tokens == whole.tokens


def test_a_line_longer_than_the_context_is_read_in_pieces_and_not_cut(short_gpt2):
    model, tokenizer = short_gpt2
    line = "0123456789" * 9
    counts = count_text(model, tokenizer, [line], batch_size=None)
    pieces = tokenizer.encode([line[:39], line[39:78], line[78:]])
    np.testing.assert_array_equal(counts.active, count_active(model, pieces, 1))
    assert counts.tokens == 93


@pytest.mark.usefixtures("real_data")
def test_with_real_weights_a_languages_neurons_fire_most_on_its_held_out_text():
    folder, _ = locate_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    model, tokenizer = load_for_inference(folder, "float32"), Tokenizer(folder)
    rates = {"identify": {}, "held_out": {}}
    for language in ("en", "de", "id", "ja"):
        lines = read_text(resolve_text(DataSet(name="language-samples"), language))
        for part, sentences in draw(lines, sample=10, held_out=5, seed=0).items():
            rates[part][language] = count_text(model, tokenizer, sentences, None).probabilities

    neurons = select_neurons(rates["identify"], Lape()).neurons
    shares = {text: language_shares(held_out, neurons) for text, held_out in rates["held_out"].items()}
    for owner in neurons:
        elsewhere = max(shares[text][owner] for text in shares if text != owner)
        # Not a ratio: related languages share neurons, and a gate is above 0 quite often on any text.
        assert shares[owner][owner] > elsewhere + 0.15, (owner, shares)
