"""Against what the real fairseq made of the same checkpoints; see tests/fairseq_models/make.py."""

import argparse
import math
import pickle
from pathlib import Path

import ctranslate2
import numpy as np
import pytest
import sentencepiece
import torch

from taiyaku.config.errors import UserError
from taiyaku.models.files.fairseq import convert, read_checkpoint
from taiyaku.translation.scoring.measurement import read_json_lines
from tiny_baseline import MODELS


def converted(checkpoint, direction, out):
    convert(checkpoint, *(MODELS / direction / f"dict.{code}.txt" for code in direction.split("-")), out)
    return ctranslate2.Translator(str(out), compute_type="float32")


@pytest.mark.parametrize(
    ("direction", "log_base"), [("en-ja", 2), ("ja-en", math.e)], ids=["fairseq 0.12", "fairseq 0.8"]
)
def test_a_converted_model_gives_its_outputs_the_probability_that_fairseq_did(tmp_path, direction, log_base):
    model = converted(MODELS / direction / "model.pt", direction, tmp_path)
    expected = read_json_lines(MODELS / direction / "outputs.jsonl")
    subwords = sentencepiece.SentencePieceProcessor(str(MODELS / f"spm.{direction[:2]}.nopretok.model"))
    results = model.score_batch(
        subwords.encode([each["source"] for each in expected], out_type=str),
        [each["pieces"].split() for each in expected],
    )
    assert [np.mean(result.log_probs) / math.log(log_base) for result in results] == pytest.approx(
        [each["score"] for each in expected], abs=1e-5
    )


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({}, {"encoder.layers.1.fc2.bias": None}, "lacks the weight encoder.layers.1.fc2.bias"),
        ({}, {"encoder.embed_positions.weight": torch.ones(1)}, "it has encoder.embed_positions.weight"),
        ({"encoder_layers": 1}, {}, "it has encoder.layers.1"),
        ({"activation_fn": "gelu"}, {}, "activation_fn is gelu"),
        ({}, {"encoder.embed_tokens.weight": torch.ones(9, 24)}, "dict.en.txt gives .* checkpoint has 9"),
    ],
)
def test_another_kind_of_model_is_refused(tmp_path, options, weights, message):
    own_options, own_weights = read_checkpoint(MODELS / "en-ja/model.pt")
    state = {name: tensor for name, tensor in (own_weights | weights).items() if tensor is not None}
    torch.save({"args": argparse.Namespace(**own_options | options), "model": state}, tmp_path / "model.pt")
    with pytest.raises(UserError, match=message):
        converted(tmp_path / "model.pt", "en-ja", tmp_path)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoints_pickle_calls_nothing(tmp_path):
    options, weights = read_checkpoint(MODELS / "en-ja/model.pt")
    checkpoint = {"cfg": {"model": options}, "model": weights, "extra_state": Touches(tmp_path / "touched")}
    torch.save(checkpoint, tmp_path / "model.pt")
    assert read_checkpoint(tmp_path / "model.pt")[1].keys() == weights.keys()
    (tmp_path / "plain.pt").write_bytes(pickle.dumps(Touches(tmp_path / "touched")))
    with pytest.raises(UserError, match=r"plain\.pt is not a fairseq checkpoint"):
        read_checkpoint(tmp_path / "plain.pt")
    assert not (tmp_path / "touched").exists()
