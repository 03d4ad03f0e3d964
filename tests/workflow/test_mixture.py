"""Three languages and four corpora, with replay and synthetic pairs, through the real workflow."""

import shutil
from statistics import fmean

import pytest

from taiyaku.config.files import merged
from taiyaku.config.stage import read_record
from taiyaku.data.corpus import Corpus
from taiyaku.stats.tables import grouped, read_table
from taiyaku.stats.verdicts import read_findings
from taiyaku.translation.scoring.findings import TranslationFindings
from tiny_study import MIXTURE, pair_lines, write_inputs, write_mixture
from workflows import planned, snakemake


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixture")
    write_inputs(folder)
    write_mixture(folder)
    with (folder / "crawl {1}.tsv").open("a") as crawl:
        # A pair of the first corpus, and one whose German side is a French sentence of the test set.
        crawl.write(pair_lines(60, 10, 3)[0].rpartition("\t")[0] + "\n")
        crawl.write("q q q\t" + pair_lines(12, 12, 3)[0].rpartition("\t")[2])
    snakemake(folder, MIXTURE)
    return folder


@pytest.fixture
def results(folder):
    return folder / "results/mixed/translation"


def test_duplicates_and_test_sentences_are_found_across_corpora_and_pairs(results):
    dropped = read_record(results / "filtered.crawl")["facts"]["dropped"]
    assert dropped["in_an_earlier_corpus"] == 1
    assert "q q q" not in {row.sides[0] for row in Corpus(results / "filtered.crawl").rows()}


def test_each_direction_is_scored_and_the_means_are_their_means(results):
    rows = [
        row
        for row in read_table(results / "scores.tsv")
        if (row["system"], row["metric"]) == ("tagged.full", "chrf")
    ]
    scores = {row["direction"]: float(row["score"]) for row in rows}
    assert scores.keys() == {"en-de", "de-en", "en-fr", "fr-en", "de-fr", "en-xx", "xx-en"}
    assert scores["en-xx"] == pytest.approx(fmean([scores["en-de"], scores["en-fr"]]))
    assert scores["xx-en"] == pytest.approx(fmean([scores["de-en"], scores["fr-en"]]))
    assert all(row["p_adjusted"] for row in rows)
    assert [row["direction"] for row in rows if "zero-shot" in row["signature"]] == ["de-fr"]


def test_systems_are_recommended_for_the_means_and_each_tuned_direction(results):
    findings = read_findings(results.parent / "findings/translation", TranslationFindings)
    assert list(findings.recommendations) == ["en-xx", "xx-en", "en-de", "de-en", "en-fr", "fr-en"]
    assert all(findings.recommendations.values())


def test_the_mixture_is_listed_as_asked_and_as_trained(results):
    rows = {row["corpus"]: row for row in read_table(results / "mixture.tsv")}
    assert [row["kind"] for row in rows.values()] == ["parallel", "parallel", "monolingual", "synthetic"]
    assert float(rows["web"]["trained_share"]) == pytest.approx(float(rows["web"]["share"]), abs=0.01)
    assert (
        sum(int(row["trained_tokens"]) for row in rows.values())
        == read_record(results / "pretrained/tagged")["facts"]["tokens_seen"]
    )
    repeats = f"repeats web: it is seen up to {float(rows['web']['passes']):.1f} times"
    assert repeats in (results / "table.md").read_text()
    assert repeats in (results.parent / "report.html").read_text()


def test_losses_are_measured_on_text_that_no_corpus_kept(results):
    found = grouped(read_table(results / "losses.tsv"), "model", "versus", "text", "language")
    texts = [("finetune.dev", "en"), ("finetune.dev", "de"), ("finetune.dev", "fr"), ("web", "en")]
    assert list(found) == [("tagged", "original", *text) for text in texts]
    held, kept = (
        {row.sides for row in Corpus(results / name).rows()}
        for name in ("split/held-out.web", "filtered.web")
    )
    assert (len(held), len(kept), held & kept) == (3, 27, set())


def test_synthetic_pairs_are_marked_in_counts_and_in_the_cards_of_models_that_saw_them(results):
    assert "read 20 synthetic pairs" in (results / "filter.md").read_text()
    cards = {name: (results / f"models/{name}.full/README.md").read_text() for name in ("tagged", "original")}
    assert "synthetic: translated into en by translator" in " ".join(cards["tagged"].split())
    assert "synthetic" not in cards["original"]
    assert "de-fr (zero-shot)" in cards["original"]


def test_a_new_corpus_is_the_only_one_to_be_imported_and_embedded(folder, tmp_path):
    moved = shutil.copytree(folder, tmp_path / "moved")
    assert planned(moved, MIXTURE) == {}
    (moved / "new.tsv").write_text("".join(pair_lines(30, 30)))
    jobs = planned(
        moved,
        merged(
            MIXTURE, {"translation": {"corpora": {"new": {"path": "new.tsv", "languages": ["de", "fr"]}}}}
        ),
    )
    assert (jobs["import_pairs"], jobs["embed"], "synthesise" in jobs) == (1, 1, False)


def test_the_methods_give_each_corpus_its_share_and_its_unit(results):
    methods = (results.parent / "methods.md").read_text()
    for part in (
        "web (20%)",
        "three (the rest)",
        "web.jsonl (30 texts)",
        "from each corpus",
        "by translator",
    ):
        assert part in methods
