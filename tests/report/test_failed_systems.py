"""A system that rests on a failed training is scored, named, and tested against nothing."""

import numpy as np
import pytest

from planted import finished_run, measurements, study, write_translation
from report_blocks import blocks, prose, tables, texts
from taiyaku.report import findings_section, score_section
from taiyaku.report.neurons import section as neuron_section
from taiyaku.report.translation.table import render
from taiyaku.stats.tables import read_table

FORMATS = ["original", "monolingual", "de-fr", "mix"]
SCORES = {"original.full": 20, "monolingual.full": 10, "de-fr.full": 50, "mix.full": 30}
CONFIG = study(formats=FORMATS)


def finish(results, failed):
    random = np.random.default_rng(0)
    parts = {f"{name}.de-fr": measurements(random, SCORES, 200, True) for name in ("news", "finetune.dev")}
    trainings = {name: ([3.0, 30.0], systems) for name, systems in failed.items()}
    write_translation(results, parts, trainings=trainings | {"models/mix.full": ([3.0, 1.0], ["mix.full"])})
    return [read_table(results / f"translation/{name}.tsv") for name in ("scores", "comparisons")]


def test_no_star_claim_or_recommendation_rests_on_a_failed_training(tmp_path):
    failed = {"pretrained/monolingual": ["monolingual.full"], "models/de-fr.full": ["de-fr.full"]}
    scores, comparisons = finish(tmp_path, failed)
    assert [(row["system"], row["versus"]) for row in scores + comparisons if row["p_value"]] == [
        ("mix.full", "original.full")
    ]
    assert scores[3]["p_adjusted"] == scores[3]["p_value"]

    corpus = {"label": "c", "synthetic": False, "read": 9, "kept": 9, "dropped": {}}
    systems = {system.name: system for system in CONFIG.translation.systems}
    page = " ".join(render(scores, systems, FORMATS, {"filtered": corpus}, {}).split())
    assert "| 20.0 | 10.0 (failed) | 50.0 (failed) | <ins>**30.0**</ins>* |" in page
    assert "The training of pretrained/monolingual failed" in page

    found = blocks(findings_section, tmp_path, CONFIG)
    assert {row[1] for row in texts(tables(found)["findings.summary"])} == {"not tested"}
    assert [row[0] for row in texts(tables(found)["recommendation.de-fr"])] == ["mix.full", "original.full"]
    assert "The training of models/de-fr.full failed" in prose(found)
    assert [row[0] for row in texts(tables(blocks(score_section, tmp_path, CONFIG))["gains"])] == ["mix"]
    assert neuron_section._failed_models(finished_run(tmp_path, CONFIG)) == {
        *("monolingual", "monolingual.full", "de-fr.full")
    }


def test_nothing_is_starred_for_beating_a_failed_control(tmp_path):
    scores, comparisons = finish(tmp_path, {"models/original.full": ["original.full"]})
    assert not any(row["versus"] for row in scores)
    assert len(comparisons) == 3


@pytest.mark.parametrize("section", [findings_section, score_section])
def test_if_the_small_model_failed_the_report_says_so_and_recommends_nothing(tmp_path, section):
    finish(tmp_path, {"small_model": list(SCORES), "models/de-fr.full": ["de-fr.full"]})
    found = tables(everything := blocks(section, tmp_path, CONFIG))
    assert list(found) in (["findings.summary"], ["scores.bleu.de-fr"])
    text = prose(everything) + " ".join(note for table in found.values() for note in table.notes)
    assert "The training of small_model failed" in text
    assert "models/de-fr.full" not in text
