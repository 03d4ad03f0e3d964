import gzip
import json

import pytest

from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.sets import catalogue
from taiyaku.neurons.language_text import draw, read_text, resolve_text


def read(data, language):
    return read_text(resolve_text(DataSet.model_validate(data), language))


def test_aligned_texts_hold_out_the_same_lines_whatever_their_samples():
    english, german = ([f"{language} {number}" for number in range(50)] for language in ("en", "de"))
    first, second = draw(english, None, 10, seed=3), draw(german, 5, 10, seed=3)
    assert [line.replace("en", "de") for line in first["held_out"]] == second["held_out"]
    assert sorted(first["identify"] + first["held_out"]) == sorted(english)
    assert (len(second["identify"]), len(second["held_out"])) == (5, 10)
    assert draw(english, None, 10, seed=4)["held_out"] != first["held_out"]


def test_a_repeat_of_a_held_out_sentence_identifies_nothing():
    parts = draw([f"sentence {number % 20}" for number in range(100)], None, 5, seed=0)
    assert parts["identify"]
    assert not set(parts["identify"]) & set(parts["held_out"])


def test_by_default_every_sentence_identifies_and_blank_lines_are_none():
    assert draw(["b", "", "a", " \u3000"], None, 0, seed=0) == {"identify": ["b", "a"], "held_out": []}


@pytest.mark.parametrize(
    ("lines", "sample", "held_out", "message"),
    [
        (["", " "], None, 0, "holds no sentence"),
        (["a", "b"], None, 2, "0 sentences left after 2 are held out"),
        (["a", "b", "c"], 3, 1, "2 sentences left after 1 are held out, and 3 are needed"),
    ],
)
def test_too_little_text_is_an_error(lines, sample, held_out, message):
    with pytest.raises(UserError, match=message):
        draw(lines, sample, held_out, seed=0)


def test_a_users_file_may_be_compressed_and_in_another_encoding(tmp_path):
    (path := tmp_path / "ja.txt.gz").write_bytes(gzip.compress("雨です。\r\n雪です。\r\n".encode("cp932")))
    assert read({"path": str(path), "encoding": "cp932"}, "ja") == ["雨です。", "雪です。"]


def test_the_papers_corpus_gives_only_its_positive_sentences(tmp_path, monkeypatch):
    monkeypatch.setenv("TAIYAKU_DATA", str(tmp_path))
    (tmp_path / "lang-neuron").mkdir()
    listed = {
        "concept": "de",
        "sentences": {"positive": ["Es regnet.", "Es schneit."], "negative": ["Rain."]},
    }
    (tmp_path / "lang-neuron/de.json").write_text(json.dumps(listed))
    (tmp_path / "lang-neuron/fr.json").write_text('{"error": "Not found"}')
    assert read("lang-neuron", "de") == ["Es regnet.", "Es schneit."]
    with pytest.raises(UserError, match=r"fr\.json is not the published file"):
        read("lang-neuron", "fr")


def test_the_demo_is_aligned_and_says_who_wrote_it():
    assert {len(set(read("demo", language))) for language in catalogue().texts["demo"].sentences} == {16}
    assert "Model-written" in catalogue().texts["demo"].credit


@pytest.mark.usefixtures("real_data")
def test_each_language_sample_is_in_its_language():
    from taiyaku.data.languages.identification import identify

    assert len(catalogue().texts["language-samples"].files) == 8
    for language in catalogue().texts["language-samples"].files:
        lines = read("language-samples", language)
        assert len(lines) == 1012
        assert identify([" ".join(lines[:20])])[0][0] == language
