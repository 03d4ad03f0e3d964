"""The filter and the splits, on rows of one language or of many."""

import json

import numpy as np
import pytest

from sentences import ENGLISH, FRENCH, GERMAN
from taiyaku.config.datasets import Split
from taiyaku.config.filtering import Band
from taiyaku.data.corpus import Corpus
from taiyaku.translation.corpus import find_seen, select_pairs, split, unite
from tiny import new_job, store_rows

THREE = ("en", "de", "fr")
ROWS = list(zip(ENGLISH, GERMAN, FRENCH, strict=True))


def sides(folder):
    return [row.sides for row in Corpus(folder).rows()]


def select(folder, languages, rows, inputs, band=None, **facts):
    job = new_job(folder, {"corpus": store_rows(folder / "corpus", languages, rows, **facts), **inputs})
    facts = select_pairs.run(select_pairs.StageSettings(languages=languages, band=band), job)
    return sides(job.out), facts["dropped"]


def test_the_band_judges_each_pair_of_a_row(tmp_path):
    rows = [ROWS[0], ROWS[1], (None, *ROWS[2][1:]), ROWS[3]]
    np.save(tmp_path / "similarity.npy", np.array([0.5, 0.5, 0.1, 0.6, 0.7, 0.2, 0.99], np.float32))
    kept, dropped = select(tmp_path, THREE, rows, {"similarities": tmp_path}, Band())
    assert kept == [ROWS[0], (ENGLISH[1], None, FRENCH[1]), rows[2]]
    assert dropped == {"below_band": 2, "above_band": 1, "held_out": 0}
    [above] = json.loads((tmp_path / "out/similarities.json").read_text())["samples"]["above"]
    assert (above["second"], above["languages"]) == (FRENCH[3], ["en", "fr"])


def test_a_pair_that_an_earlier_corpus_has_is_dropped_and_no_other(tmp_path):
    earlier = [
        store_rows(tmp_path / "de", ("en", "de"), [ROWS[0][:2], ROWS[1][:2], (ENGLISH[2], FRENCH[2])]),
        store_rows(tmp_path / "fr", ("en", "fr"), [ROWS[1][::2]]),
    ]
    kept, dropped = select(tmp_path, THREE, ROWS[:3], {"earlier": earlier})
    assert kept == [(ENGLISH[0], None, FRENCH[0]), ROWS[2]]
    assert dropped["in_an_earlier_corpus"] == 3


def test_a_sentence_of_another_pairs_test_set_takes_its_whole_row_out(tmp_path):
    test = store_rows(tmp_path / "test", ("fr", "ja"), [(FRENCH[1].upper(), "遅れた。")])
    kept, dropped = select(tmp_path, THREE, ROWS[:3], {"held-out": test})
    assert (kept, dropped["held_out"]) == ([ROWS[0], ROWS[2]], 2)


PAGES = [
    f"{ENGLISH[0]} {ENGLISH[1].lower()} {ENGLISH[2]}",
    f"{ENGLISH[3]}\nThank you\n{ENGLISH[4]}",
    f"{ENGLISH[5]} I thank you for it.",
]
TESTED = [(ENGLISH[1], GERMAN[1]), ("Thank you!", "Danke!"), ("Never seen in any of them.", "Nie.")]


@pytest.mark.parametrize("translated", [False, True])
def test_a_test_sentence_is_found_inside_a_document(tmp_path, translated):
    rows = [(page, "x") if translated else (page,) for page in PAGES]
    test = store_rows(tmp_path / "test", ("en", "de"), TESTED)
    kept, _ = select(tmp_path, THREE[: 1 + translated], rows, {"held-out": test}, translated=translated)
    assert kept == rows[2:]


def test_what_a_document_gave_away_counts_as_seen(tmp_path):
    corpus = store_rows(tmp_path / "web", ("en",), [(page,) for page in PAGES])
    job = new_job(
        tmp_path, {"sets": store_rows(tmp_path / "test", THREE[:2], TESTED), "corpus": corpus, "sft": []}
    )
    find_seen.run(find_seen.StageSettings(directions=["de-en", "en-fr"], sets=["news"]), job)
    assert json.loads((job.out / find_seen.SEEN).read_text()) == {"news.de-en": [0, 1]}


@pytest.mark.parametrize(("documents", "held"), [(5000, 200), (50, 5), (3, 0)])
def test_monolingual_text_gives_up_a_tenth_at_most(tmp_path, documents, held):
    corpus = store_rows(tmp_path / "web", ("en",), [(f"page {number}",) for number in range(documents)])
    settings = split.StageSettings(languages=("en",), split=Split(dev=200), part="dev")
    assert split.run(settings, new_job(tmp_path, {"corpus": corpus}))["kept"] == held


def test_sft_rows_are_split_off_without_their_sides_outside_the_band(tmp_path):
    np.save(tmp_path / "similarity.npy", np.array([0.1, 0.5, 0.1, 0.1], np.float32))
    inputs = {"corpus": store_rows(tmp_path / "corpus", THREE, ROWS[:2]), "similarities": tmp_path}
    settings = split.StageSettings(languages=THREE, split=Split(finetune=1), part="finetune", band=Band())
    split.run(settings, job := new_job(tmp_path, inputs))
    assert [row.sides for row in Corpus(job.out).rows(THREE)] == [(ENGLISH[0], None, FRENCH[0])]


def test_united_sets_keep_each_side_under_its_language(tmp_path):
    sets = [
        store_rows(tmp_path / "a", ("de", "en"), [ROWS[0][1::-1]]),
        store_rows(tmp_path / "b", ("en", "fr"), [ROWS[1][::2]]),
        store_rows(tmp_path / "c", ("en", "de"), [ROWS[0][:2]]),
    ]
    unite.run(unite.StageSettings(languages=THREE), job := new_job(tmp_path, {"sets": sets}))
    assert [pair.sides for pair in Corpus(job.out).direction("de", "en")] == [(GERMAN[0], ENGLISH[0])]
    assert [pair.sides for pair in Corpus(job.out).direction("en", "fr")] == [ROWS[1][::2]]
    assert Corpus(job.out).direction("de", "fr") == []


def test_a_line_of_a_held_out_document_leaves_the_pairs_but_takes_no_document_with_it(tmp_path):
    held = {"held-out": store_rows(tmp_path / "held", ("en",), [("\n".join(ENGLISH[:2]),)])}
    assert select(tmp_path / "pairs", THREE, ROWS[:3], held)[0] == [ROWS[2]]
    pages = [("\n".join(ENGLISH[1:3]),)]
    assert select(tmp_path / "pages", ("en",), pages, held)[0] == pages
