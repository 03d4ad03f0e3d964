"""The real unbabel-comet, in its own environment, on a tiny checkpoint."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch

from taiyaku.config.errors import UserError
from taiyaku.config.stage import Job
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.corpus import Pair
from taiyaku.models.environment import python_of
from taiyaku.plan.commands import ROOT
from taiyaku.stats.tables import read_table
from taiyaku.translation.scoring import fetch_comet
from taiyaku.translation.scoring.comet import CometScorer
from taiyaku.translation.systems.segments import Translation, write_segments
from tiny_comet import save_comet
from workflows import taiyaku

PROJECT = ROOT / "envs/comet"
PAIRS = [Pair("line\nbreak", "改\u2028行"), Pair("long " * 200, "長い"), *synthetic_pairs("test")[:38]]
HYPOTHESES = ["", *(pair.second for pair in PAIRS[:0:-1])]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    samples = [
        {"src": pair.first, "mt": text, "ref": pair.second}
        for pair, text in zip(PAIRS, HYPOTHESES, strict=True)
    ]
    return save_comet(tmp_path_factory.mktemp("comet") / "model", samples)


@pytest.fixture(scope="module")
def expected(model):
    scores = json.loads((model / "expected.json").read_text())
    assert np.median(np.abs(np.diff(scores))) > 1e-3  # so that a wrong order shows
    return scores


def edited(model, folder, edit):
    shutil.copytree(model, folder)
    checkpoint = torch.load(folder / "checkpoints/model.ckpt")
    edit(checkpoint)
    torch.save(checkpoint, folder / "checkpoints/model.ckpt")
    return folder


def test_the_stage_stores_comets_own_scores_in_order_and_loads_the_model_once(
    model, expected, tmp_path, monkeypatch
):
    # The published checkpoints hold this, from an older transformers.
    old = {"encoder.model.embeddings.position_ids": torch.arange(66)[None]}
    folder = edited(model, tmp_path / "model", lambda checkpoint: checkpoint["state_dict"].update(old))
    (tmp_path / "fetched").mkdir()
    fetch_comet.run(fetch_comet.comet_source(str(folder), "key"), Job(tmp_path / "fetched", tmp_path))
    shutil.rmtree(folder)
    parts = {"all.en-ja": slice(None), "some.en-ja": slice(5, 9)}
    for name, rows in parts.items():
        (tmp_path / name).mkdir()
        write_segments(PAIRS[rows], [Translation("raw", x, False) for x in HYPOTHESES[rows]], tmp_path / name)
    for name, value in {"HF_HUB_OFFLINE": "1", "SLURM_NTASKS": "2", "SLURM_JOB_NAME": "job"}.items():
        monkeypatch.setenv(name, value)

    settings = json.dumps({"name": "tiny", "parts": {name: {} for name in parts}})
    result = taiyaku(
        *("stage", "comet", "--settings", settings, "--out", tmp_path / "out", "--store", tmp_path / "store"),
        *("--model", tmp_path / "fetched", "--environment", PROJECT),
        *("--each-translations", *(tmp_path / name for name in parts)),
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("added to the store") == 2
    assert result.stdout.count("Loading tiny") == 1
    for name, rows in parts.items():
        stored = json.loads((tmp_path / "out" / name / "scores.json").read_text())
        assert stored["scores"] == pytest.approx(expected[rows], abs=1e-5)


def test_the_score_command_tests_comets_mean(model, expected, tmp_path):
    changed = [*HYPOTHESES[:7], PAIRS[7].second * 3, *HYPOTHESES[8:]]
    texts = {"src": [p.first for p in PAIRS], "ref": [p.second for p in PAIRS], "a": HYPOTHESES, "b": changed}
    for name, lines in texts.items():
        (tmp_path / name).write_text("\n".join(lines[1:]) + "\n", encoding="utf-8")
    result = taiyaku(
        *("score", "--pair", "en-ja", "--source", tmp_path / "src", "--reference", tmp_path / "ref"),
        *("--out", tmp_path / "scores.tsv", "--metrics", "comet", "--comet-model", model),
        *(tmp_path / "a", tmp_path / "b"),
    )
    assert result.returncode == 0, result.stderr
    first, second = (row for row in read_table(tmp_path / "scores.tsv") if row["metric"] == "comet")
    assert float(first["score"]) == pytest.approx(100 * np.mean(expected[1:]), abs=1e-4)
    assert "|version:2.2.7|" in first["signature"]
    assert float(second["delta"]) != 0
    assert second["p_value"] == "1.0"  # as one segment differs


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_missing_weight_is_an_error(model, tmp_path):
    folder = edited(model, tmp_path / "model", lambda saved: saved["state_dict"].pop("estimator.ff.0.bias"))
    with pytest.raises(
        UserError, match=r"cannot use tiny: the checkpoint lacks 1 weights, such as estimator"
    ):
        CometScorer(python_of(PROJECT), folder, "tiny")


def test_a_checkpoints_pickle_calls_nothing(model, tmp_path):
    folder = edited(model, tmp_path / "model", lambda saved: saved.update(more=Touches(tmp_path / "touched")))
    with pytest.raises(UserError, match="holds objects other than weights"):
        CometScorer(python_of(PROJECT), folder, "tiny")
    assert not (tmp_path / "touched").exists()


def test_an_encoder_on_the_hub_gives_its_tokenizer_and_no_weights(model, tmp_path):
    shutil.copytree(model / "checkpoints", tmp_path / "checkpoints")
    (tmp_path / "hparams.yaml").write_text("pretrained_model: FacebookAI/xlm-roberta-base")
    assert {Path(name).name for name in fetch_comet.gather(str(tmp_path)) if name.startswith("encoder/")} == {
        *("config.json", "tokenizer.json", "tokenizer_config.json", "sentencepiece.bpe.model")
    }


def test_an_edit_to_the_encoders_folder_changes_the_settings(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    before = fetch_comet.comet_source(str(folder), "key")
    (folder / "encoder/config.json").write_text("{}")
    assert fetch_comet.comet_source(str(folder), "key") != before


def test_a_failed_build_says_why_and_is_not_taken_for_an_environment(tmp_path, monkeypatch):
    for name, value in {"TAIYAKU_CACHE": tmp_path, "UV_CACHE_DIR": tmp_path / "uv", "UV_OFFLINE": 1}.items():
        monkeypatch.setenv(name, str(value))
    for _ in range(2):
        with pytest.raises(UserError, match="could not build the comet environment, which needs the network"):
            python_of(PROJECT)


def test_both_environments_lock_the_same_torch():
    def torch_of(project):
        packages = tomllib.loads((project / "uv.lock").read_text())["package"]
        return {package["version"] for package in packages if package["name"] == "torch"}

    assert torch_of(PROJECT) == torch_of(ROOT)
