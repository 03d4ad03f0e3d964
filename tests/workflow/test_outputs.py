"""What a finished run hands over: its report, and models that need no Taiyaku."""

import json
import re

import pytest

from browser import check_report
from cards import card_translator
from taiyaku.report.translation.model_cards import score_table
from taiyaku.stats.tables import read_table
from taiyaku.translation.scoring.measurement import read_json_lines


def test_the_report_opens_and_starts_with_the_findings(finished):
    text = check_report(finished / "results/mine/report.html")
    for expected in ("Findings", "en-de.lora", "Overlap with training", "it's $clean.tsv"):
        assert expected in text


@pytest.mark.parametrize("system", ["original.full", "original.lora"])
def test_a_cards_code_gives_the_workflows_translations(finished, monkeypatch, system):
    results = finished / "results/mine/translation"
    translate = card_translator(results / "models" / system, monkeypatch)
    segments = read_json_lines(results / "outputs" / system / "held.de-en/segments.jsonl")
    assert any(each["hypothesis"] for each in segments)
    assert [translate(each["source"], "de-en", 4) for each in segments] == [
        each["hypothesis"] for each in segments
    ]


@pytest.mark.parametrize(("system", "pretrained"), [("original.full", False), ("en-de.lora", True)])
def test_a_card_names_the_data_that_its_model_saw_and_its_scores(finished, system, pretrained):
    results = finished / "results/mine/translation"
    card = (results / "models" / system / "README.md").read_text(encoding="utf-8")
    assert bool(re.search(r"\| Pre-training +\| crawl \{1\}\.tsv", card)) == pretrained
    assert re.search(r"\| SFT +\| it's \\\$clean\.tsv +\| unknown", card)
    for row in read_table(results / "scores.tsv"):
        if row["system"] == system and row["score"]:
            cells = [row["direction"], row["metric"], f"{float(row['score']):.1f}"]
            assert re.search(r" +\| +".join(map(re.escape, cells)), card)


def test_a_model_notes_the_precision_that_it_was_scored_in(finished):
    note = finished / "results/mine/translation/models/en-de.full/.decode.json"
    assert json.loads(note.read_bytes())["precision"] == "float32"


def test_a_card_leaves_out_a_rate_that_was_not_measured():
    row = {"test_set": "a", "direction": "en-ha", "metric": "off_target", "score": "", "ci_low": ""}
    row |= {"seeds": "1", "signature": ""}
    table = score_table([row, row | {"metric": "bleu", "score": "3.14"}])
    assert ("off_target" in table, "3.1 " in table) == (False, True)


def test_a_jobs_benchmark_counts_the_process_that_did_its_work(finished):
    (row,) = read_table(finished / "results/mine/benchmarks/pretrain/en-de.tsv")
    # The job's own process only waits, in some 15 MB.
    assert float(row["max_rss"]) > 200
