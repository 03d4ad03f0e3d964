import re

import pytest
import yaml

from taiyaku.config.files import read_config
from taiyaku.config.training import Lora
from taiyaku.models.lora import add_adapter
from taiyaku.models.shapes import find_shape
from taiyaku.pipeline.estimates import Estimates
from taiyaku.pipeline.run import Run
from tiny import random_model
from tiny_study import STUDY, changed, write_inputs
from workflows import ROOT, snakemake, taiyaku

PAPER = ROOT / "configs/paper-translation.yaml"


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("TAIYAKU_DATA", raising=False)


@pytest.mark.parametrize(
    "path", [ROOT / "config.yaml", *sorted(ROOT.glob("configs/*.yaml"))], ids=lambda p: p.name
)
def test_every_shipped_config_is_valid_and_can_be_estimated(offline, path):
    assert all(row.memory or row.work == "corpus" for row in Estimates(Run(read_config(path))).rows)


def test_the_papers_preset_is_planned_without_a_network(offline, tmp_path):
    printed = taiyaku("plan", "--configfile", PAPER, folder=tmp_path).stdout
    assert re.search(r"^\| pretrain +\| +5 \|", printed, re.MULTILINE)
    assert "aspec" in printed.split("## Missing files")[1].split("##")[0]
    assert "40% of its 989 TFLOPS" in printed.split("## Assumptions")[1]
    assert not (tmp_path / "results").exists()


def test_a_missing_manual_set_stops_a_real_run_before_any_job(offline, tmp_path):
    output = snakemake(tmp_path, read_config(PAPER), check=False)
    assert re.search(r"Missing data: .*aspec.*TAIYAKU_DATA.*leave that set out", output)
    assert not list(tmp_path.glob("results/*/logs"))


def test_the_papers_pretraining_is_estimated_as_worked_out_by_hand(offline):
    def pretraining(**resources):
        rows = Estimates(Run(read_config(PAPER) | {"resources": resources})).rows
        return next(row for row in rows if row.work == "5 × pretrain")

    # Five formats of 25.7M pairs of 87 tokens, at 6 * 3.8e9 operations each and 396e12 a second.
    assert pretraining().gpu_hours == pytest.approx(179, rel=0.01)
    assert pretraining().memory > 80e9
    assert pretraining(devices=4, shard=True, activation_checkpointing=True).memory < 24e9


@pytest.mark.parametrize("architecture", ["gpt_neox", "llama", "gemma2", "gpt2"])
def test_a_shape_counts_the_models_matrices(tmp_path, architecture):
    model = random_model(architecture)
    model.config.save_pretrained(tmp_path)
    matrices = [each for name, each in model.named_parameters() if each.ndim > 1 and "wpe" not in name]
    assert find_shape(str(tmp_path)).parameters == sum(each.numel() for each in matrices)
    if architecture == "llama":
        trained, _ = add_adapter(model, Lora(rank=4)).get_nb_trainable_parameters()
        assert find_shape(str(tmp_path)).adapter_parameters(4) == trained


def test_what_is_unknown_is_said_and_not_guessed(offline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path)
    estimates = Estimates(Run(changed(model="someone/unseen")))
    assert [row.work for row in estimates.rows] == ["corpus"]
    assert any("someone/unseen" in line for line in estimates.unknown)


def test_a_mistyped_model_folder_stops_the_run_before_any_job(tmp_path):
    write_inputs(tmp_path)
    output = snakemake(tmp_path, changed(model="checkpoints/my-model"), check=False)
    assert "translation.model: checkpoints/my-model is not a folder, and the hub does not give" in output
    assert not (tmp_path / "results/mine/logs").exists()


def test_run_finds_the_workflow_and_its_profiles_from_any_folder(tmp_path):
    write_inputs(tmp_path)
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(STUDY))
    target = "results/mine/translation/split/test"
    result = taiyaku("run", target, "--configfile", "study.yaml", "--profile", "workstation", folder=tmp_path)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / target / "record.json").exists()

    (tmp_path / "study.yaml").write_text("name: a  # 訳", encoding="cp932")
    result = taiyaku("run", "--configfile", "study.yaml", "--cores", "1", folder=tmp_path)
    assert result.stderr == "Error: study.yaml is not UTF-8 text; save it as UTF-8\n"
