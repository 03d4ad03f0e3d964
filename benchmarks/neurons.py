"""Label scoring and neuron counts beside one prompt at a time, which is how the papers' code runs them.

The peer is spared the logits that nobody reads, which would be most of so small a model's work.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from benchmarks import flops
from benchmarks.harness import Comparison, Setup, named_pairs, require_close, timed
from benchmarks.samples import save_tiny, spread
from taiyaku.config.base import fill
from taiyaku.config.datasets import DataSet
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.instructions.sources import read_rows, resolve
from taiyaku.instructions.tasks import label_values, read_text_file
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.files.loading import load_for_inference, load_model
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.files.weights import Model
from taiyaku.models.generation.chat import PromptEncoder
from taiyaku.models.generation.label_scores import first_tokens, label_scores
from taiyaku.neurons.count import count_text
from taiyaku.plan.commands import ROOT

MODEL = "EleutherAI/pythia-70m"
REVIEWS = 96
SENTENCES = 192
LABELS = {"positive": "good", "negative": "bad"}


def _our_scores(model: Model, encoder: PromptEncoder, prompts: Sequence[str]) -> list[list[float]]:
    return label_scores(model, first_tokens(encoder, prompts, list(LABELS.values())))


@torch.inference_mode()
def _scores_one_at_a_time(model: Model, tokenizer: Any, prompts: Sequence[str]) -> list[list[float]]:
    labels = [tokenizer.encode(word, add_special_tokens=False)[0] for word in LABELS.values()]
    results = (model(**tokenizer(prompt, return_tensors="pt"), logits_to_keep=1) for prompt in prompts)
    return [result.logits[0, -1].log_softmax(dim=-1)[labels].tolist() for result in results]


def _our_shares(model: Model, tokenizer: Tokenizer, sentences: Sequence[str]) -> np.ndarray:
    counts = count_text(model, tokenizer, sentences, None)
    return counts.active / counts.tokens


@torch.inference_mode()
def _shares_one_at_a_time(model: Model, tokenizer: Any, sentences: Sequence[str]) -> np.ndarray:
    """Return the share of tokens on which each neuron is active: [layers, width]."""
    layers, tokens = model.base_model.layers, 0
    active = torch.zeros(len(layers), model.config.intermediate_size)

    def count(layer: int, _module: object, _inputs: object, neurons: torch.Tensor) -> None:
        active[layer] += (neurons[0] > 0).sum(dim=0)

    hooks = [layer.mlp.act.register_forward_hook(partial(count, n)) for n, layer in enumerate(layers)]
    for sentence in sentences:
        tokens += model.base_model(**tokenizer(sentence, return_tensors="pt")).last_hidden_state.shape[1]
    for hook in hooks:
        hook.remove()
    return active.numpy() / tokens


def _review_prompts(reviews: Sequence[str]) -> list[str]:
    texts = read_text_file(ROOT / "workflow/scripts/taiyaku/instructions/texts/rc.yaml")
    return [fill(texts.prompts["en"].wordings[0], label_values(LABELS) | {"text": text}) for text in reviews]


def _inputs(setup: Setup) -> tuple[Path, list[str], list[str]]:
    """Return the model's folder, the reviews and the sentences."""
    if setup.tiny:
        sentences = [pair.first for pair in synthetic_pairs("dev")[:4]]
        return save_tiny(setup.folder, "gpt_neox"), sentences, sentences
    source = resolve(DataSet(name="prdect-id"), "id", ["text", "label"], list(LABELS))
    reviews = [str(row["text"]) for _, row in read_rows(source, ["text", "label"], print)]
    english = [pair.first for pair in named_pairs("wmt22")]
    return locate_model(MODEL)[0], spread(reviews, REVIEWS), spread(english, SENTENCES)


def comparisons(setup: Setup) -> Iterator[Comparison]:
    folder, reviews, sentences = _inputs(setup)
    model, prompts = load_model(folder, torch.float32).eval(), _review_prompts(reviews)
    encoder, tokenizer = PromptEncoder(folder, False), transformers.AutoTokenizer.from_pretrained(folder)
    packed = load_for_inference(folder, "float32")
    _our_scores(packed, encoder, prompts[:2])
    yield Comparison(
        work=f"two labels after each of {len(prompts)} reviews",
        ours=partial(timed, partial(_our_scores, packed, encoder, prompts)),
        peers={
            "label scoring, one prompt at a time": partial(
                timed, partial(_scores_one_at_a_time, model, tokenizer, prompts)
            )
        },
        # Pythia's logits are in the thousands, where float32 has three decimals.
        check=partial(require_close, "log-probabilities", tolerance=2e-2),
        flops=lambda _: flops.decoding(model.config, encoder.encode(prompts), [1] * len(prompts), 1),
    )
    yield Comparison(
        work=f"every neuron on {len(sentences)} sentences",
        ours=partial(timed, partial(_our_shares, packed, encoder.tokenizer, sentences)),
        peers={
            "neuron counts, one sentence at a time": partial(
                timed, partial(_shares_one_at_a_time, model, tokenizer, sentences)
            )
        },
        # The peer's own shares are up to 0.003 from those in float64.
        check=partial(require_close, "shares of active tokens", tolerance=1e-2 if setup.tiny else 5e-3),
        flops=lambda _: flops.forward(model.config, list(map(len, encoder.tokenizer.encode(sentences)))),
    )
