"""No finished file is trusted unseen, and the results hold only what the config makes."""

import os
import re
import shutil

import pytest

from fake_gpus import fake_gpus
from taiyaku.config.errors import UserError
from taiyaku.config.stage import read_record
from taiyaku.engine.store.entries import entries
from taiyaku.engine.store.upkeep import choose, list_entries
from tiny_study import STUDY, changed
from workflows import planned, snakemake, taiyaku

RESULTS = "results/mine/translation"
WEIGHTS = f"{RESULTS}/pretrained/en-de/model.safetensors"


def with_links(finished, tmp_path):
    """As in the run itself, an output and its entry are one file."""
    assert os.spawnlp(os.P_WAIT, "cp", "cp", "-a", finished, tmp_path / "linked") == 0
    return tmp_path / "linked"


def cut(path):
    path.chmod(0o644)
    os.truncate(path, path.stat().st_size // 5)


def test_cheap_files_are_made_again_and_a_lost_link_comes_back(finished, tmp_path):
    folder = with_links(finished, tmp_path)
    before = dict(entries(folder / "results/mine/store"))
    tokens, segments = "packed/en-de/train/tokens.bin", "outputs/en-de.full/held.en-de/segments.jsonl"
    cut(folder / RESULTS / tokens)
    cut(folder / RESULTS / segments)
    (folder / RESULTS / "models/original.full/model.safetensors").unlink()
    scores = folder / RESULTS / "scores.tsv"
    scores.write_text(re.sub(r"(chrf\t)[\d.]+", r"\g<1>99.9", scores.read_text(), count=1))
    os.utime(scores, (5, 5))

    output = snakemake(folder, STUDY)
    assert output.count("will be restored") == 4
    for name in (
        tokens,
        segments,
        "models/original.full/model.safetensors",
        "scores.tsv",
        "cards/en-de.full.md",
    ):
        assert (folder / RESULTS / name).read_bytes() == (finished / RESULTS / name).read_bytes(), name
    for model in ("pretrained/en-de", "models/original.full"):
        assert read_record(folder / RESULTS / model) == read_record(finished / RESULTS / model)
    assert dict(entries(folder / "results/mine/store")) == before


def test_broken_weights_stop_the_run_with_the_file_and_the_command_that_trains_again(finished, tmp_path):
    folder = with_links(finished, tmp_path)
    cut(folder / WEIGHTS)
    output = snakemake(folder, STUDY, "--forcerun", "pretrain", check=False)
    assert re.search(rf"{WEIGHTS} was cut short.*run `taiyaku run .* --config retrain=true`", output)
    assert (folder / "results/mine/report.html").exists()
    snakemake(folder, STUDY, f"{RESULTS}/pretrained/en-de", "--config", "retrain=true")
    assert (folder / WEIGHTS).read_bytes() == (finished / WEIGHTS).read_bytes()


def test_a_dropped_format_leaves_the_results_and_is_freed_whole(moved):
    results = moved / "results/mine"
    own = shutil.copytree(moved / RESULTS / "models/en-de.full", moved / RESULTS / "models/en-de.mine")
    snakemake(moved, changed(formats=["original"]))
    left = [path for path in (moved / RESULTS).glob("*/en-de*") if path != own]
    assert (left, own.exists()) == ([], True)

    listed = list_entries(results / "store")
    unused = [entry for entry in listed if entry.state == "unused"]
    assert {"pretrain", "finetune", "translate", "pack"} <= {entry.recipe["stage"] for entry in unused}
    [base] = (entry for entry in unused if entry.recipe["stage"] == "pretrain")
    with pytest.raises(UserError, match=r"is needed by .* free them together"):
        choose(listed, [base.folder.name])
    planned(moved, STUDY)
    plan = taiyaku("plan", "--configfile", "study.yaml", folder=moved).stdout
    assert re.search(r"\| finetune +\| +\| +2 \|", plan), plan

    assert taiyaku("store", "free", results, "--yes").returncode == 0
    assert {entry.state for entry in list_entries(results / "store")} == {"in use"}
    assert planned(moved, changed(formats=["original"])) == {}


def test_after_a_failed_rerun_no_table_looks_current_and_an_adapter_keeps_its_base(moved):
    results = moved / "results/mine"
    report, base = (results / "report.html").read_bytes(), read_record(moved / RESULTS / "pretrained/en-de")
    output = snakemake(moved, changed(pretrain={"learning_rate": 1e30}), check=False)
    assert "lower learning_rate" in output
    for name in (
        "report.html",
        "report",
        "translation/table.md",
        "translation/scores.tsv",
        "translation/cards",
    ):
        assert not (results / name).exists(), name
    assert (moved / re.search(r"the last one is (.*)", output)[1]).read_bytes() == report
    assert (moved / RESULTS / "filter.md").exists()

    assert taiyaku("store", "free", results, "--yes").returncode == 0
    assert read_record(results / "store" / base["key"] / "done") == base


def test_a_gpu_does_not_take_a_cpus_result_for_its_own(moved, tmp_path, monkeypatch):
    for name, value in fake_gpus(tmp_path / "gpus", count=1, capability=(9, 0)).items():
        monkeypatch.setenv(name, value)
    assert "`precision: auto` was float32" in snakemake(moved, STUDY, check=False)
    float32 = {"precision": "float32"}
    planned(moved, changed(pretrain=float32, finetune=float32, decode=float32))
    plan = taiyaku("plan", "--configfile", "study.yaml", folder=moved).stdout
    assert re.search(r"\| finetune +\| +\| +4 \|", plan), plan
