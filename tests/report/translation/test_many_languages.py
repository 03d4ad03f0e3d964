"""Scores, verdicts and the page of studies with many languages, on planted measurements."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from planted import finished_run, measurements, study, write_findings, write_translation
from taiyaku.config.base import hub_sides
from taiyaku.report import findings_section, score_section
from taiyaku.report.blocks import Figure, Section, Table
from taiyaku.report.figures import figure_style
from taiyaku.report.whole_report import write_report
from taiyaku.stats.tables import read_table
from taiyaku.stats.verdicts import read_findings
from taiyaku.translation.scoring.findings import TranslationFindings

TWENTY = "en de fr es it nl pl cs ru uk ja ko zh ar hi tr fi sv el he"
FORMATS = ["original", "en-xx", "xx-en", "mix"]


def planted(results, languages, sizes, formats=FORMATS, seen=None, zero_shot=(), **keys):
    """A format gains 6 in its own direction, and `mix` 3, where systems are tuned."""
    config = study(languages=languages, formats=formats, baseline=None, untuned=None, **keys)
    random, parts = np.random.default_rng(0), {}
    tuned = [way for way in config.translation.directions if way not in zero_shot]
    for part, size in (sizes | {f"finetune.dev.{way}": 100 for way in tuned}).items():
        direction = part.rpartition(".")[2]
        gains = (
            {"en-xx" if direction.startswith("en-") else "xx-en": 6, "mix": 3}
            if direction in tuned
            else {"mix": -9}
        )
        measured = measurements(
            random, {f"{name}.full": 20 + gains.get(name, 0) for name in formats}, size, exact=True
        )
        parts[part] = {
            name: replace(each, anchors=list(map(str, range(size)))) for name, each in measured.items()
        }
    means = hub_sides(languages) if len(languages) > 2 else {}
    write_translation(results, parts, seen, means=means, zero_shot=zero_shot)
    write_findings(results, config, SimpleNamespace(means=means, tuned=tuned, tested={"all": tuned}))
    return finished_run(results, config)


def findings_of(run):
    return read_findings(run.results / "findings/translation", TranslationFindings)


def open_blocks(section):
    for block in section.blocks:
        if not getattr(block, "folded", False):
            yield from open_blocks(block) if isinstance(block, Section) else [block]


def test_twenty_languages_show_a_heat_map_first_and_each_direction_on_demand(tmp_path):
    languages = TWENTY.split()
    run = planted(
        tmp_path, languages, {f"news.{way}": 100 for ways in hub_sides(languages).values() for way in ways}
    )
    with figure_style():
        [_, found], [scores] = findings_section.sections(run), score_section.sections(run)
    shown = [block.name for block in open_blocks(scores) if isinstance(block, Table | Figure)]
    assert shown == ["gains.bleu", "scores.bleu.en-xx", "scores.bleu.xx-en"]
    assert len(list(open_blocks(found))) < 12
    tables = {block.name: block for block in scores.walk() if isinstance(block, Table)}
    assert "scores.bleu.he-en" in tables
    assert [[cell.text for cell in row[1:]] for row in tables["gains"].cells()[::20]] == [
        ["en-xx", "+6.0", "0.0", "+3.0"],
        ["xx-en", "0.0", "+6.0", "+3.0"],
    ]
    assert [each.verdict for each in findings_of(run).findings if each.checks] == ["supported", "supported"]
    (tmp_path / "report").mkdir()
    write_report("twenty", [found, scores], tmp_path / "report")


THREE = ["en", "de", "fr"]


def test_a_set_for_each_language_gives_means_over_all_sets_and_one_format_a_map_of_scores(tmp_path):
    sizes = {"german.en-de": 50, "german.de-en": 50, "french.en-fr": 50, "french.fr-en": 50}
    run = planted(tmp_path, THREE, sizes, formats=["mix"])
    means = [row for row in read_table(tmp_path / "translation/scores.tsv") if "xx" in row["direction"]]
    assert [(row["test_set"], float(row["score"])) for row in means] == [("all.sets", pytest.approx(23))] * 2
    with figure_style():
        assert score_section.sections(run)[0].blocks[0].name == "heat.bleu"


def test_a_mean_is_also_given_without_what_training_saw(tmp_path):
    sizes = {f"news.{way}": 50 for way in ("en-de", "en-fr", "de-en", "fr-en")}
    planted(tmp_path, THREE, sizes, seen={"news.en-de": list(range(25))}, filter={"decontaminate": False})
    rows = read_table(tmp_path / "translation/scores.tsv")
    scores = {
        (row["test_set"], row["direction"]): float(row["score"])
        for row in rows
        if row["system"] == "mix.full"
    }
    assert scores["news.unseen", "en-xx"] == pytest.approx(
        (scores["news.unseen", "en-de"] + scores["news", "en-fr"]) / 2
    )
    assert ("news.unseen", "xx-en") not in scores


def test_a_verdict_that_leaves_a_language_out_says_so(tmp_path):
    run = planted(tmp_path, THREE, {"german.en-de": 200, "french.en-fr": 15})
    [warning] = findings_of(run).warnings
    assert warning.startswith("The findings on en-xx leave out en-fr")


def test_a_zero_shot_direction_decides_no_claim(tmp_path):
    run = planted(tmp_path, ["en", "de"], {"news.en-de": 500, "news.de-en": 500}, zero_shot=["de-en"])
    found = findings_of(run)
    assert [each.verdict for each in found.findings if each.checks] == ["supported"]
    assert list(found.recommendations) == ["en-de"]
