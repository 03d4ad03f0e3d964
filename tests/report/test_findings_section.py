import shutil
from dataclasses import replace

import numpy as np
import pytest

from planted import measurements, study, write_translation
from report_blocks import blocks, prose, tables, texts
from taiyaku.config.scoring import Statistics
from taiyaku.instructions.findings import large_enough
from taiyaku.instructions.metrics import rate
from taiyaku.instructions.records import Condition
from taiyaku.instructions.score_rows import SCORE_COLUMNS, Contest, score_rows
from taiyaku.report import findings_section, score_section
from taiyaku.report.blocks import Figure
from taiyaku.report.instructions.scores import instruction_tables
from taiyaku.stats.tables import read_table, write_table


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The dev set favours mix, and the test sets de-fr. Training saw half of `web`, and all of `wiki`."""
    results, random = tmp_path_factory.mktemp("results"), np.random.default_rng(0)

    def part(baseline, original, own, mix, segments=300):
        scores = {
            "baseline": baseline,
            "untuned.0-shot": 8,
            "original.full": original,
            "de-fr.full": own,
            "mix.full": mix,
        }
        return measurements(
            random, {name: score for name, score in scores.items() if score}, segments, exact=True
        )

    seen, unseen = part(30, 20, 90, 90), part(30, 20, 40, 20)
    web = {
        name: replace(
            each,
            documents=[None] * 600,
            statistics={"bleu": np.vstack([each.statistics["bleu"], unseen[name].statistics["bleu"]])},
        )
        for name, each in seen.items()
    }
    news = part(30, 20, 30, 36)
    parts = {
        "news": news,
        "again": news,
        "web": web,
        "wiki": part(9, 9, 99, 99),
        "finetune.dev": part(0, 20, 60, 60.5),
    }
    seen = {"web.de-fr": list(range(300)), "wiki.de-fr": list(range(300))}
    write_translation(results, {f"{name}.de-fr": each for name, each in parts.items()}, seen, synthetic=True)
    sets = {
        name: {"path": f"{name}.tsv", "decontaminate": name == "news"}
        for name in ("news", "again", "web", "wiki")
    }
    return results, study(formats=["original", "de-fr", "mix"], test_sets=sets)


def test_no_segment_counts_twice_or_after_training_saw_it(finished):
    found = blocks(findings_section, *finished)
    matched = tables(found)["findings"].cells()[0]
    assert [row[1] for row in texts(tables(found)["findings.summary"])] == [
        "not tested",
        "supported",
        "supported",
    ]
    assert (matched[1].text, matched[2].text) == ("supported", "BLEU, de to fr: de-fr − baseline > −1")
    assert matched[3].value == pytest.approx((0 + 10) / 2)
    assert texts(tables(found)["findings.baseline"])[1:] == [
        ["de-fr", "original.full", "0", "0", "2"],
        ["de-fr", "de-fr.full", "1", "1", "0"],
        ["de-fr", "mix.full", "1", "0", "1"],
    ]
    for words in (
        "saw part of: web.unseen",
        "wiki.de-fr, since training",
        "same text as again",
        "is synthetic",
    ):
        assert words in prose(found)


def test_the_recommendation_ignores_the_test_sets(finished):
    found = blocks(findings_section, *finished)
    assert (
        "From de to fr: mix.full. In these runs it has the highest BLEU on the dev set, 60.5, and averages"
        " 28.0 on the test sets. It cannot be told apart from de-fr.full."
    ) in prose(found)
    assert [row[:4] for row in texts(tables(found)["recommendation.de-fr"])] == [
        ["mix.full", "recommended", "60.50", "28.00"],
        ["de-fr.full", "not told apart", "60.00", "35.00"],
        ["original.full", "worse", "20.00", "20.00"],
        ["untuned.0-shot", "worse", "8.00", "8.00"],
    ]


def test_the_heat_map_counts_the_sets_that_the_findings_count(finished):
    found = blocks(score_section, *finished)
    (figure,) = [block.figure for block in found if isinstance(block, Figure)]
    gains = [(10 + 20) / 2, (16 + 0) / 2]
    assert figure.axes[0].images[0].get_array().ravel().tolist() == pytest.approx(gains)
    assert [row[1].value for row in tables(found)["gains"].cells()] == pytest.approx(gains)
    assert list(tables(found)) == ["gains", "scores.bleu.de-fr", "opponents.bleu.de-fr"]


def test_a_config_that_only_has_a_presets_name_gets_no_published_numbers(finished):
    results, config = finished
    assert not any(
        "published" in name
        for name in tables(
            blocks(score_section, results, config.model_copy(update={"name": "paper-translation"}))
        )
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"filter": {"decontaminate": False}},
        {"finetune": {"train": ["a.tsv"], "dev": "b.tsv", "tunings": ["full"], "decontaminate": False}},
    ],
)
def test_seen_segments_are_left_out_whichever_key_let_training_see_them(finished, keys):
    results, config = finished
    sets = {name: f"{name}.tsv" for name in config.translation.test_sets}
    other = study(formats=["original", "de-fr", "mix"], test_sets=sets, **keys)
    assert prose(blocks(findings_section, results, other)) == prose(blocks(findings_section, *finished))


def test_a_format_called_baseline_is_not_taken_for_the_baseline(tmp_path):
    random, scores = np.random.default_rng(0), {"baseline": 40, "original.full": 20, "baseline.full": 20}
    write_translation(
        tmp_path, {f"news.{way}": measurements(random, scores, 300, True) for way in ("de-fr", "fr-de")}
    )
    documents = [{"templates": text, "share": 0.5} for text in ("{de} {fr}", "{fr} {de}")]
    config = study(formats=["original", {"name": "baseline", "documents": documents}])
    rows = tables(blocks(findings_section, tmp_path, config))["findings"].cells()
    [mixed] = (row for row in rows if "mixed format" in row[0].text)
    assert mixed[3].value == pytest.approx(0, abs=1e-6)


def test_a_system_that_copies_its_source_is_shown_up(finished, tmp_path):
    results = shutil.copytree(finished[0], tmp_path / "results")
    rows = read_table(results / "translation/scores.tsv")
    [row] = (row for row in rows if (row["test_set"], row["system"]) == ("news", "mix.full"))
    rates = [
        row | {"metric": "copy", "score": "100"},
        row | {"metric": "off_target", "score": "", "signature": "lang:fr|note:it has no score"},
    ]
    write_table(results / "translation/scores.tsv", list(row), rows + rates)
    assert "they reach: copy 100%" in prose(blocks(findings_section, results, finished[1]))
    found = blocks(score_section, results, finished[1])
    assert texts(tables(found)["faults"]) == [["mix.full", "de-fr", "copy", "100%"]]
    assert "off_target on news de-fr for mix.full: it has no score." in prose(found)


def test_the_instruction_tables_show_the_spread_and_take_no_one_language_for_a_mean():
    def rates(*scores):
        return [rate(np.arange(100) < score) for score in scores]

    def contest(language, **metrics):
        keys = [Condition("qa", language, instruction) for instruction in ("en", "tgt")]
        return Contest({(key, name): each for key in keys for name, each in metrics.items()}, [None] * 100)

    contests = {
        "de": contest("de", accuracy=rates(40, 60), off_target=rates(5, 5)),
        "ha": contest("ha", accuracy=rates(9)),
    }
    rows = score_rows("m", ["de", "ha"], contests, Statistics(resamples=200))[0]
    scores = [{key: "" if row.get(key) is None else str(row[key]) for key in SCORE_COLUMNS} for row in rows]
    found = instruction_tables(scores, [])
    assert texts(found["wordings"]) == [["qa", "", "de", name, "14.14 (2)"] for name in ("en", "tgt")]
    assert "off_target" not in found
    assert texts(found["off_target_by_language"]) == [["qa", "de", name, "5.00"] for name in ("en", "tgt")]


@pytest.mark.parametrize(("passages", "counts"), [(8, False), (20, True)])
def test_questions_on_too_few_passages_do_not_count_however_many_they_are(passages, counts):
    measured = {(Condition("qa", "de", "en"), "accuracy"): [rate(np.arange(160) % 3 == 0)]}
    contest = Contest(measured, [str(number % passages) for number in range(160)])
    [row] = score_rows("m", ["de"], {"de": contest}, Statistics(resamples=200))[0]
    assert (row["n"], large_enough(row)) == (160, counts)
