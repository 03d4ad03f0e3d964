import os
import re

import pytest
import yaml

from taiyaku.config.files import read_config
from taiyaku.config.training import Lora
from taiyaku.models.shapes import find_shape
from taiyaku.models.training.adapters import add_adapter
from taiyaku.plan.estimates import Estimates
from taiyaku.plan.gpu_fit import USABLE, Gpus, find_gpus, misfits
from taiyaku.plan.run import Run
from taiyaku.report.plan_text import plan_text
from tiny import random_model
from tiny_study import STUDY, changed, write_inputs
from workflows import ROOT, snakemake, taiyaku

PAPER = ROOT / "configs/paper-translation.yaml"
WORKSTATION = ROOT / "configs/workstation-7b.yaml"


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("TAIYAKU_DATA", raising=False)


@pytest.fixture
def crawl(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/crawl.tsv").write_text("Guten Tag\tДобрий день\n" * 1000)


@pytest.mark.parametrize(
    "path", [ROOT / "config.yaml", *sorted(ROOT.glob("configs/*.yaml"))], ids=lambda p: p.name
)
def test_every_shipped_config_is_valid_and_can_be_estimated(offline, crawl, path):
    assert all(row.memory or row.work.startswith("corpus") for row in Estimates(Run(read_config(path))).rows)


def test_the_papers_preset_is_planned_without_a_network(offline, tmp_path):
    printed = taiyaku("plan", "--configfile", PAPER, "--gpu-memory", "24", folder=tmp_path).stdout
    assert re.search(
        r"^- pretrain \*\*does not fit.*`resources.offload: true`.*, or with `", printed, re.MULTILINE
    )
    assert re.search(r"^\| pretrain +\| +5 \|", printed, re.MULTILINE)
    assert "aspec" in printed.split("## Missing files")[1].split("##")[0]
    assert "40% of its 989 TFLOPS" in printed.split("## Assumptions")[1]
    assert not (tmp_path / "results").exists()


def test_a_second_config_is_merged_over_the_first(offline, tmp_path):
    files = ROOT / "configs/small.yaml", ROOT / "docs/examples/pilot.yaml"
    printed = taiyaku("plan", "--configfile", *files, folder=tmp_path).stdout
    # Three formats, at three budgets, with three seeds.
    assert re.search(r"^\| pretrain +\| +27 \|", printed, re.MULTILINE)
    assert "write --configfile" in taiyaku("plan", files[0], folder=tmp_path).stderr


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
    assert 61e9 < pretraining().memory < 80e9 < pretraining(micro_batch={"pretrain": 2}).memory
    assert pretraining(devices=4, shard=True, activation_checkpointing=True).memory < 24e9


@pytest.mark.parametrize("architecture", ["gpt_neox", "llama", "gemma2", "gpt2", "phi3"])
def test_a_shape_counts_the_models_matrices(tmp_path, architecture):
    model = random_model(architecture, pad_token_id=0)
    model.config.save_pretrained(tmp_path)
    matrices = [each for name, each in model.named_parameters() if each.ndim > 1 and "wpe" not in name]
    assert find_shape(str(tmp_path)).parameters == sum(each.numel() for each in matrices)
    shape = find_shape(str(tmp_path))
    for targets in (None, ["all"], *([linear.name] for linear in shape.linears)):
        lora = Lora(rank=4, targets=targets)
        trained, _ = add_adapter(
            random_model(architecture, pad_token_id=0), lora
        ).get_nb_trainable_parameters()
        assert shape.adapter_parameters(lora) == trained


def with_keys(config, settings):
    """The config with these full keys set, as a user would write them."""
    config = yaml.safe_load(yaml.safe_dump(config))
    for key, value in settings.items():
        *path, last = key.split(".")
        place = config
        for part in path:
            place = place.setdefault(part, {})
        place[last] = [value] if last == "tunings" else value
    return config


def unfit(config, gpus):
    estimates = Estimates(Run(config))
    return {misfit.work.split()[0]: misfit for misfit in misfits(estimates.needs, estimates.resources, gpus)}


def test_a_tuning_must_fit_on_original_too_which_is_not_in_four_bits(offline, crawl):
    config = read_config(WORKSTATION)
    config["translation"]["model"] = "mistralai/Mistral-Nemo-Instruct-2407"
    config["translation"]["finetune"]["tunings"] = ["lora"]
    assert "finetune" in unfit(config, Gpus(2, 24e9))
    config["translation"]["formats"] = ["mix"]
    assert "finetune" not in unfit(config, Gpus(2, 24e9))


def test_the_workstations_preset_fits_it_and_follows_its_budget(offline, crawl):
    config = read_config(WORKSTATION)
    assert "All that was estimated fits" in plan_text([], [], Estimates(Run(config)), Gpus(2, 24e9))
    assert "cannot start with 1 GPUs visible" in plan_text([], [], Estimates(Run(config)), Gpus(1, 24e9))
    assert "Not checked, as no GPU" in plan_text([], [], Estimates(Run(config)), None)

    def tokens(settings):
        rows = Estimates(Run(with_keys(config, settings))).rows
        return next(row.tokens for row in rows if row.work == "1 × pretrain")

    assert tokens({}) < 1e5
    assert tokens({"translation.pretrain.epochs": 100_000}) == 1e8


@pytest.mark.parametrize("size", [12e9, 24e9, 48e9, 80e9])
def test_each_remedy_makes_its_job_fit_once_it_is_in_the_config(offline, crawl, size):
    full = {"translation.pretrain.method": "full", "translation.finetune.tunings": "full", "resources": {}}
    config, gpus = with_keys(read_config(WORKSTATION), full), Gpus(2, size)
    found = unfit(config, gpus)
    assert {"pretrain", "finetune"} <= found.keys()
    for work in ("pretrain", "finetune"):
        assert found[work].remedies
        for remedy in found[work].remedies:
            assert remedy.memory.gpu <= USABLE * size < found[work].memory
            assert work not in unfit(with_keys(config, remedy.settings), gpus)
            assert remedy.changes_results == any(key.startswith("translation") for key in remedy.settings)


def test_the_remedy_is_one_setting_where_one_is_enough_and_none_where_none_helps(offline, crawl):
    config = with_keys(read_config(WORKSTATION), {"resources.activation_checkpointing": False})
    assert "pretrain" not in unfit(config, Gpus(2, 24e9))  # since its passes are made to fit
    [remedy] = unfit(config, Gpus(2, 14e9))["pretrain"].remedies
    assert remedy.settings == {"resources.activation_checkpointing": True}
    assert unfit(config, Gpus(2, 4e9))["pretrain"].remedies == []


@pytest.mark.parametrize(
    ("visible", "order", "expected"),
    [
        ("GPU-b", "", Gpus(1, 48 << 30)),
        ("1", "PCI_BUS_ID", Gpus(1, 48 << 30)),
        ("1", "", Gpus(1, 24 << 30)),
        ("0,1", "", Gpus(2, 24 << 30)),
        ("MIG-c", "", None),
        ("", "", None),
    ],
)
def test_the_smallest_gpu_that_may_be_visible_counts(tmp_path, monkeypatch, visible, order, expected):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho '0, GPU-a1, 24576'\necho '1, GPU-b2, 49152'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setenv("CUDA_DEVICE_ORDER", order)
    assert find_gpus() == expected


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
    assert result.stderr == "Error: study.yaml, line 1: this is not UTF-8 text; save the file as UTF-8\n"
