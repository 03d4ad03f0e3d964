"""Seeds, a sweep and a second study, each on top of the finished tiny study."""

import json
import shutil
from collections import Counter
from statistics import fmean, stdev

import pytest

from taiyaku.models.files.folder import base_of
from taiyaku.stats.tables import grouped, read_table
from tiny_study import STUDY, changed
from workflows import planned, snakemake, taiyaku

SWEEP = changed(seed=[0, 1], vary={"pretrain.max_tokens": [128, None]})
SHORT = "+pretrain.max_tokens-128"


def finished_work(store):
    """The stage of each entry, by the identity of its record's file."""
    records = store.glob("*/done/record.json")
    return {
        (path.stat().st_ino, path.stat().st_mtime_ns): json.loads(path.read_bytes())["stage"]
        for path in records
    }


def test_a_finished_study_grows_by_a_seed_and_a_value(moved):
    results = moved / "results/mine"
    folder, before = results / "translation", finished_work(results / "store")
    first = {
        row["system"]: row["score"]
        for row in read_table(folder / "scores.tsv")
        if row["metric"] == "chrf" and row["direction"] == "en-de"
    }
    snakemake(moved, SWEEP)

    added = Counter(stage for file, stage in finished_work(results / "store").items() if file not in before)
    assert (added["embed"], added["pretrain"], added["finetune"]) == (0, 3, 8)
    assert planned(moved, SWEEP) == {}

    systems = read_table(folder / "systems.tsv")
    assert [list(row.values()) for row in systems[:3]] == [
        ["original.full", "original", "full", ""],
        [f"en-de.full{SHORT}", "en-de", "full", "128"],
        ["en-de.full", "en-de", "full", "null"],
    ]
    assert list(systems[0]) == ["system", "format", "tuning", "pretrain.max_tokens"]
    place = ("test_set", "direction", "system", "metric")
    runs = grouped(read_table(folder / "seeds.tsv"), *place)
    # Random letters are no language, so off_target has no score.
    measured = [row for row in read_table(folder / "scores.tsv") if row["metric"] != "off_target"]
    for key, [row] in grouped(measured, *place).items():
        scores = [float(each["score"]) for each in runs[key]]
        assert ([each["seed"] for each in runs[key]], row["seeds"]) == (["0", "1"], "2")
        assert (float(row["score"]), float(row["seed_sd"])) == pytest.approx((fmean(scores), stdev(scores)))
    assert {name: runs["held", "en-de", name, "chrf"][0]["score"] for name in first} == first
    families = grouped(read_table(folder / "comparisons.tsv"), "family")
    assert [(row["system"], row["versus"]) for row in families["pretrain.max_tokens:chrf:en-de",]] == [
        (f"en-de.{tuning}", f"en-de.{tuning}{SHORT}") for tuning in ("full", "lora")
    ]

    weights = {path.read_bytes() for path in folder.glob("pretrained/*/model.safetensors")}
    assert len(weights) == 4
    adapter = folder / f"models/en-de.lora{SHORT}+seed-1"
    assert base_of(adapter) == folder / f"pretrained/en-de{SHORT}+seed-1"
    assert "Mean of 2 seeds" in (adapter / "README.md").read_text()
    page = (results / "report.html").read_text()
    # The tiny `original` never ends an output, which leaves the pilot one format.
    for text in ("Varying pretrain.max_tokens", "There is no ranking of the formats", "trained with 2 seeds"):
        assert text in page

    # Keeping one value and one seed gives their folders the plain names, which an adapter must follow.
    weights = (adapter / "adapter_model.safetensors").stat().st_ino
    snakemake(
        moved, changed(seed=1, pretrain={"max_tokens": 128}), "results/mine/translation/models/en-de.lora"
    )
    assert (folder / "models/en-de.lora/adapter_model.safetensors").stat().st_ino == weights
    assert base_of(folder / "models/en-de.lora") == folder / "pretrained/en-de"


def test_a_second_study_trains_nothing_and_stands_alone(moved, tmp_path):
    second = changed(STUDY | {"name": "second"}, decode={"beams": 2})
    first = finished_work(moved / "results/mine/store")
    snakemake(moved, second, "translation")
    made = Counter(
        stage for file, stage in finished_work(moved / "results/second/store").items() if file not in first
    )
    assert set(made) == {"translate"}

    shutil.rmtree(moved / "results/mine")
    assert planned(moved, second, "translation") == {}
    alone = shutil.move(moved / "results/second", tmp_path / "alone")
    shutil.rmtree(moved)
    result = taiyaku("translate", alone / "translation/models/en-de.lora", "--pair", "en-de", stdin="a b\n")
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 1), result.stderr
