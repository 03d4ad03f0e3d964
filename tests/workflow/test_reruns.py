"""A stage reruns exactly when its result would change."""

import json
import os
import re
import shutil

import pytest

from taiyaku.config.stage import read_record
from taiyaku.data.corpus import Corpus
from taiyaku.engine.store.entries import entries, has_work
from taiyaku.stats.tables import read_table
from tiny_study import ONE_SYSTEM, STUDY, changed, pair_lines
from workflows import ROOT, planned, snakemake, taiyaku

TABLE = {"translation_table": 1, "model_cards": 1, "report": 1}
SCORING = TABLE | {"compare": 1, "translation_findings": 1}
DECODING = SCORING | {"translate": 4, "measure": 4}
TUNING = DECODING | {"finetune": 4}
TWO_SYSTEMS = SCORING | {"finetune": 2, "translate": 2, "measure": 2}
PRETRAINING = TWO_SYSTEMS | {"pack": 1, "pretrain": 1}
WEIGHTS = "results/mine/translation/models/en-de.full/model.safetensors"


def reordered(value):
    return {key: reordered(value[key]) for key in reversed(value)} if isinstance(value, dict) else value


def begun(store):
    return {entry: recipe["stage"] for entry, recipe in entries(store) if has_work(entry)}


def new_work(folder, config, *arguments, **options):
    """Run for real, and return the stage of each entry that the store gained."""
    store = folder / "results/mine/store"
    before = begun(store)
    snakemake(folder, config, *(arguments or ["translation"]), **options)
    return sorted(stage for entry, stage in begun(store).items() if entry not in before)


def plan(folder):
    """By rule, the jobs to run, those from the store, and the undecided."""
    result = taiyaku("plan", "--configfile", "study.yaml", folder=folder)
    assert result.returncode == 0, result.stderr
    rows = re.findall(r"^\| (\w+) +\| +(\d*) \| +(\d*) \| +(\d*) \|$", result.stdout, re.MULTILINE)
    return {rule: tuple(int(count or 0) for count in counts) for rule, *counts in rows}


@pytest.fixture
def code(tmp_path, monkeypatch):
    """A copy of the project, whose modules a test may edit."""
    root = tmp_path / "project"
    for name in ("workflow", "rules", "profiles"):
        shutil.copytree(ROOT / name, root / name)
    shutil.copy(ROOT / "Snakefile", root)
    monkeypatch.setenv("PYTHONPATH", str(root / "workflow/scripts"))
    return root


def append(root, module, text):
    with (root / "workflow/scripts/taiyaku" / module).open("a") as file:
        file.write(text)


def test_nothing_reruns_for_what_changes_no_result(moved, code):
    for path in (moved / "crawl {1}.tsv", moved / "my model", *(moved / "my model").iterdir()):
        os.utime(path)
    append(code, "models/training/loop.py", '# A comment.\n"""And a docstring."""\n')
    resources = {"threads": 2, "micro_batch": {"pretrain": 1}, "devices": 2, "shard": True}
    config = reordered(STUDY | {"resources": resources | {"checkpoint_minutes": 1}, "retrain": True})
    assert planned(moved, config, "--cores", "7", root=code) == {}


@pytest.mark.parametrize(
    ("config", "jobs"),
    [
        (STUDY, {}),
        (
            changed(filter={"min": 0.1}),
            PRETRAINING | {"select_pairs": 1, "filter_page": 1, "overlap": 1},
        ),
        (changed(finetune={"epochs": 1}), TUNING),
        (changed(finetune={"lora": {"rank": 2}}), TWO_SYSTEMS),
        (changed(decode={"max_new_tokens": 3}), DECODING),
        (changed(formats=["original", "en-de", "en-de2mix"]), PRETRAINING),
        (changed(metrics=["chrf", "bleu"]), SCORING | {"measure": 4}),
        (STUDY | {"statistics": {"resamples": 500}}, SCORING),
    ],
    ids=["nothing", "band", "sft", "lora", "decoding", "format", "metric", "resamples"],
)
def test_a_setting_reruns_its_stage_and_what_follows_with_or_without_snakemakes_notes(moved, config, jobs):
    assert planned(moved, config) == jobs
    shutil.rmtree(moved / ".snakemake")
    assert planned(moved, config) == jobs


@pytest.mark.parametrize(
    ("name", "jobs"),
    [
        ("it's $clean.tsv", TUNING | {"import_pairs": 1, "sft_pairs": 2, "overlap": 1}),
        ("my model/notes.txt", TUNING | {"fetch_model": 1, "coverage": 1, "pack": 1, "pretrain": 1}),
    ],
)
def test_new_content_reruns_what_depends_on_it_even_with_an_older_time(moved, name, jobs):
    assert planned(moved, STUDY) == {}
    (moved / name).write_bytes(b"y" + (moved / name).read_bytes()[1:])
    os.utime(moved / name, (5, 5))
    assert planned(moved, STUDY) == jobs
    shutil.rmtree(moved / ".snakemake")
    assert planned(moved, STUDY) == jobs


@pytest.mark.parametrize(
    ("module", "jobs"),
    [
        ("report/markdown.py", TABLE | {"filter_page": 1}),
        ("report/whole_report.py", {"report": 1}),
        ("translation/scoring/metrics/ngrams.py", SCORING | {"measure": 4}),
        ("models/generation/decoder.py", DECODING),
        ("models/training/loss.py", TUNING | {"pretrain": 1}),
    ],
)
def test_an_edit_to_code_reruns_the_stages_that_use_it(moved, code, module, jobs):
    append(code, module, "EDITED = True\n")
    shutil.rmtree(moved / ".snakemake")
    assert planned(moved, STUDY, root=code) == jobs


def test_an_output_that_a_killed_job_left_is_never_taken_for_finished(moved):
    shutil.rmtree(moved / ".snakemake")
    (moved / "results/mine/translation/compared/.outcome.json").unlink()
    assert planned(moved, STUDY) == SCORING


def test_a_deleted_intermediate_reruns_nothing_and_hides_no_change(moved):
    shutil.rmtree(moved / ".snakemake")
    shutil.rmtree(moved / "results/mine/translation/packed")
    assert planned(moved, STUDY) == {}
    assert planned(moved, changed(pretrain={"block_size": 8})) == PRETRAINING
    shutil.rmtree(moved / "results/mine/translation/compared")
    assert planned(moved, STUDY | {"statistics": {"resamples": 500}}) == SCORING


def test_a_setting_changed_back_brings_its_model_back_and_only_then_can_the_other_be_freed(finished, moved):
    other = changed(ONE_SYSTEM, finetune={"epochs": 1})
    assert new_work(moved, other) == ["finetune", *["translate"] * 4]
    assert (moved / WEIGHTS).read_bytes() != (finished / WEIGHTS).read_bytes()

    planned(moved, changed(ONE_SYSTEM, decode={"max_new_tokens": 3}))
    assert [plan(moved)[rule] for rule in ("finetune", "translate")] == [(0, 1, 0), (1, 0, 0)]
    assert new_work(moved, ONE_SYSTEM) == []
    assert (moved / WEIGHTS).read_bytes() == (finished / WEIGHTS).read_bytes()

    listing = taiyaku("store", "list", moved / "results/mine").stdout
    unused = re.findall(r"(\w+) +unused$", listing, re.MULTILINE)
    # The other setting's model, and the three that ONE_SYSTEM leaves out.
    assert unused.count("finetune") == 4
    used = re.search(r"^(\w{8}) .*pretrain +in use +translation/pretrained/en-de$", listing, re.MULTILINE)[1]
    assert "is in use" in taiyaku("store", "free", moved / "results/mine", used, "--yes").stderr
    assert taiyaku("store", "free", moved / "results/mine", stdin="n\n").returncode == 1
    assert (
        f"Deleted {len(unused)} entries"
        in taiyaku("store", "free", moved / "results/mine", stdin="y\n").stdout
    )
    assert planned(moved, ONE_SYSTEM, "translation") == {}
    planned(moved, other)
    assert plan(moved)["finetune"] == (1, 0, 0)


def test_adopted_work_is_not_done_again_and_says_so(moved, code):
    append(code, "models/training/loss.py", "EDITED = True\n")
    before = read_record(moved / "results/mine/translation/pretrained/en-de")
    assert plan(moved)["pretrain"] == (1, 0, 0)
    assert "4 of finetune, 1 of pretrain" in taiyaku("store", "adopt", moved / "results/mine").stdout
    assert "Deleted 0 entries" in taiyaku("store", "free", moved / "results/mine", "--yes").stdout
    assert new_work(moved, STUDY, root=code) == []
    after = read_record(moved / "results/mine/translation/pretrained/en-de")
    assert [earlier["code"] for earlier in after["adopted_from"]] == [before["code"]] != [after["code"]]
    assert read_record(moved / "results/mine/store" / before["key"] / "done") == before


def test_a_new_test_set_is_decoded_and_nothing_else_loads_a_model(moved):
    (moved / "new.tsv").write_text("".join(pair_lines(3, 2)))
    config = changed(ONE_SYSTEM, test_sets={"new": "new.tsv"})
    planned(moved, config)
    assert [plan(moved)[rule] for rule in ("pretrain", "translate")] == [(0, 0, 1), (0, 0, 1)]
    assert new_work(moved, config) == ["translate", "translate"]


def test_the_untuned_model_joins_the_comparison_without_any_training(moved):
    config = changed(ONE_SYSTEM, untuned={"shots": 0})
    assert new_work(moved, config, "all") == ["translate"] * 4
    rows = read_table(moved / "results/mine/translation/scores.tsv")
    assert {(row["test_set"], row["system"], row["versus"]) for row in rows if row["versus"]} == {
        ("held", "en-de.full", "untuned.0-shot")
    }


@pytest.mark.parametrize(("seen", "data"), [("filtered", "corpus"), ("sft/full/train", "SFT data")])
def test_a_new_test_set_that_overlaps_the_training_data_stops_the_run_before_training(
    moved, code, seen, data
):
    for stage in ("select_pairs", "sft_pairs"):
        append(code, f"translation/corpus/{stage}.py", "UPGRADED = True\n")
    pair = next(Corpus(moved / "results/mine/translation" / seen).pairs(("en", "de")))
    (moved / "new.tsv").write_text("".join([f"{pair.first.upper()}\tanother\n", *pair_lines(3, 2)]))
    config = changed(ONE_SYSTEM, test_sets={"new": "new.tsv"})
    before = begun(moved / "results/mine/store")
    output = snakemake(moved, config, "--keep-going", check=False, root=code)
    assert re.search(rf"\(new-tsv-\w+\) overlaps the {data} .*`decontaminate: false`.*retrain=true", output)
    assert begun(moved / "results/mine/store") == before

    if data == "corpus":
        kept = changed(ONE_SYSTEM, test_sets={"new": {"path": "new.tsv", "decontaminate": False}})
        assert new_work(moved, kept, root=code) == ["translate", "translate"]
        rows = read_table(moved / "results/mine/translation/scores.tsv")
        assert {row["test_set"] for row in rows} == {"held", "new", "new.unseen"}
        seen = json.loads((moved / "results/mine/translation/seen/seen.json").read_bytes())
        assert seen == {"new.en-de": [0], "new.de-en": [0]}
        assert "1 of the 4 segments of new.de-en" in (moved / "results/mine/translation/table.md").read_text()
    else:
        target = "results/mine/translation/models/en-de.full"
        assert new_work(moved, config, target, "--config", "retrain=true", root=code) == ["finetune"]


def test_no_held_out_sentence_is_left_in_the_corpus(finished):
    def sentences(name):
        pairs = Corpus(finished / "results/mine/translation" / name).pairs(("en", "de"))
        return {side for pair in pairs for side in (pair.first, pair.second)}

    assert (len(sentences("split/test")), len(sentences("split/dev"))) == (20, 10)
    assert len(sentences("filtered")) > 100
    assert sentences("filtered").isdisjoint(sentences("split/test") | sentences("split/dev"))


@pytest.mark.parametrize(
    ("change", "jobs"),
    [
        ({}, {"translation_table": 1, "report": 1}),
        ({"decode": {"max_new_tokens": 5}}, DECODING),
        ({"pretrain": {"block_size": 8}}, PRETRAINING),
    ],
)
def test_checking_the_tokenizer_again_hides_no_other_change(moved, change, jobs):
    assert planned(moved, changed(max_unknown=0.5, **change)) == jobs | {"coverage": 1}
