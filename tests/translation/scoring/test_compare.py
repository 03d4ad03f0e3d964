import json

import pytest
import sacrebleu
from pydantic import ValidationError

from planted import one_run, system_of
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import Statistics
from taiyaku.config.stage import Job
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.stats.comparisons import Comparison
from taiyaku.stats.tables import read_table
from taiyaku.translation.scoring import compare, measure
from taiyaku.translation.scoring.compare import Contest, score_rows
from taiyaku.translation.scoring.measurement import SegmentScores, read_measurement
from taiyaku.translation.scoring.metrics.table import FAULTS, Scorer

PAIRS = synthetic_pairs("test")[:60]
ENGLISH, JAPANESE = [pair.first for pair in PAIRS], [pair.second for pair in PAIRS]


def right_on(count, references):
    """Translate the first segments perfectly, and answer the others with the wrong sentence."""
    return references[:count] + references[count - 1 : -1] if count else references[1:] + references[:1]


def segments(right, sources=JAPANESE, references=ENGLISH, documents=None):
    return [
        {
            "source": source,
            "reference": reference,
            "document": documents[index] if documents else None,
            "raw": hypothesis + "\nmore",
            "hypothesis": hypothesis,
            "truncated": index < 6,
        }
        for index, (source, reference, hypothesis) in enumerate(
            zip(sources, references, right_on(right, references), strict=True)
        )
    ]


@pytest.fixture
def measured(tmp_path_factory):
    def run(sets, **settings):
        translations, out = tmp_path_factory.mktemp("translations"), tmp_path_factory.mktemp("measured")
        for name, records in sets.items():
            (translations / name).mkdir()
            lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
            (translations / name / "segments.jsonl").write_text(lines, encoding="utf-8")
        measure.run(measure.StageSettings(**settings), Job(out, out, {"translations": [translations]}))
        return out

    return run


@pytest.fixture
def compared(tmp_path_factory):
    def run(folders, **statistics):
        out = tmp_path_factory.mktemp("compared")
        settings = compare.StageSettings(
            systems=list(map(system_of, folders)), statistics={"resamples": 500, **statistics}
        )
        compare.run(settings, Job(out, out, {"measured": list(folders.values())}))
        return read_table(out / "scores.tsv"), read_table(out / "comparisons.tsv")

    return run


def where(rows, **cells):
    return [row for row in rows if cells.items() <= row.items()]


def test_scores_have_the_fixed_columns_and_sacrebleus_values(measured, compared):
    folders = {
        system: measured({"news.ja-en": segments(right), "news.en-ja": segments(right, ENGLISH, JAPANESE)})
        for system, right in {"original.full": 5, "mix.full": 40}.items()
    }
    scores, comparisons = compared(folders)

    assert " ".join(scores[0]) == (
        "test_set direction system metric score ci_low ci_high versus delta delta_low delta_high"
        " p_value p_adjusted signature seeds seed_sd"
    )
    assert len(scores) == 2 * 2 * 10
    assert comparisons == []
    original, mix = where(scores, direction="en-ja", metric="bleu")
    expected = sacrebleu.corpus_bleu(right_on(40, JAPANESE), [JAPANESE], tokenize="ja-mecab").score
    assert float(mix["score"]) == pytest.approx(expected, abs=1e-9)
    assert float(mix["ci_low"]) < expected < float(mix["ci_high"])
    assert "tok:ja-mecab" in mix["signature"]
    assert mix["versus"] == "original.full"
    assert float(mix["delta"]) == float(mix["score"]) - float(original["score"]) > 0
    assert float(mix["p_value"]) == 1 / 501
    assert original["versus"] == original["delta"] == original["p_value"] == original["p_adjusted"] == ""
    assert {row["score"] for row in where(scores, metric="truncated")} == {"10.0"}


@pytest.mark.parametrize(
    ("systems", "expected"),
    [
        ("mix.full original.full baseline", {"mix.full": "baseline", "original.full": "baseline"}),
        (
            "mix.full mix.lora original.full original.lora",
            {"mix.full": "original.full", "mix.lora": "original.lora"},
        ),
        ("mix.full mix.lora en-ja.full en-ja.lora", {"en-ja.full": "mix.full", "en-ja.lora": "mix.lora"}),
        ("mix.full", {}),
        ("untuned.0-shot untuned.5-shot original.full", {"original.full": "untuned.5-shot"}),
        ("untuned.0-shot original.full mix.full", {"mix.full": "original.full"}),
    ],
)
def test_what_systems_are_tested_against(systems, expected):
    assert compare.choose_versus(list(map(system_of, systems.split()))) == expected


def test_a_direction_that_the_baseline_lacks_falls_back_to_original(measured, compared):
    both = measured({"news.ja-en": segments(9), "news.en-ja": segments(9, ENGLISH, JAPANESE)})
    scores, _ = compared(
        {"baseline": measured({"news.ja-en": segments(30)}), "original.full": both, "mix.full": both}
    )
    assert {(row["direction"], row["system"]): row["versus"] for row in where(scores, metric="chrf")} == {
        ("en-ja", "original.full"): "",
        ("en-ja", "mix.full"): "original.full",
        ("ja-en", "baseline"): "",
        ("ja-en", "original.full"): "baseline",
        ("ja-en", "mix.full"): "baseline",
    }
    assert {row["p_value"] for row in where(scores, versus="original.full")} == {"1.0"}


def test_a_baseline_from_files_is_tested_on_all_but_the_rate_that_it_lacks(measured, compared):
    given = measured({"news.ja-en": [segment | {"truncated": None} for segment in segments(30)]})
    scores, _ = compared({"baseline": given, "mix.full": measured({"news.ja-en": segments(9)})})
    assert [(row["system"], row["versus"]) for row in where(scores, metric="truncated")] == [("mix.full", "")]
    assert where(scores, system="mix.full", metric="bleu")[0]["versus"] == "baseline"


def test_rounding_in_comet_does_not_make_five_wins_significant():
    scorer = Scorer(JAPANESE, ENGLISH, "ja-en", ["comet"])
    scores = {"a": [0.5] * 60, "b": [0.9] * 5 + [0.5 + 1e-7] * 55}
    systems = {
        name: scorer.measure(ENGLISH, model_scores={"comet": SegmentScores("", each)})
        for name, each in scores.items()
    }
    rows = score_rows([Contest("news", "ja-en", one_run(systems), {"b": "a"})], Statistics()).scores
    (row,) = where(rows, system="b", metric="comet")
    assert (row["score"], row["p_value"]) == (pytest.approx(50 + 40 * 5 / 60), 2 / 2**5)


def test_a_models_scores_reach_the_measurement_from_the_flag_of_its_name(tmp_path):
    part = "news.ja-en"
    for folder in ("outputs", "comet"):
        (tmp_path / folder / part).mkdir(parents=True)
    (tmp_path / "outputs" / part / "segments.jsonl").write_text("\n".join(map(json.dumps, segments(9)[:2])))
    (tmp_path / "comet" / part / "scores.json").write_text('{"signature": "model:m", "scores": [0.25, 0.5]}')
    inputs = {"translations": [tmp_path / "outputs"], "comet": [tmp_path / "comet"]}
    measure.run(measure.StageSettings(metrics=["copy", "comet"]), Job(tmp_path, tmp_path, inputs))
    found = read_measurement(tmp_path / part)
    assert list(found.signatures) == ["comet", *(name for name in FAULTS if name != "unanswered")]
    assert (found.signatures["comet"], found.statistics["comet"]) == ("model:m", [[0.25, 1], [0.5, 1]])


def test_every_pair_is_tested_once_and_corrected_within_its_family(measured, compared):
    systems = [f"{name}.{tuning}" for name in ("original", "en-ja", "mix") for tuning in ("full", "lora")]
    folders = {
        system: measured({"news.ja-en": segments(4 * rank), "talks.ja-en": segments(7 * rank)})
        for rank, system in enumerate(systems)
    }
    scores, comparisons = compared(folders)

    listed = where(comparisons, test_set="news", metric="bleu")
    assert sorted((row["family"], row["system"], row["versus"]) for row in listed) == [
        ("formats:bleu:ja-en", "mix.full", "en-ja.full"),
        ("formats:bleu:ja-en", "mix.lora", "en-ja.lora"),
        ("tunings:bleu:ja-en", "en-ja.lora", "en-ja.full"),
        ("tunings:bleu:ja-en", "mix.lora", "mix.full"),
        ("tunings:bleu:ja-en", "original.lora", "original.full"),
    ]
    against_original = [row for row in where(scores, metric="bleu") if row["versus"]]
    for family, size in [(against_original, 8), (where(comparisons, family="tunings:chrf:ja-en"), 6)]:
        assert len(family) == size
        expected = Comparison(dict(enumerate(float(row["p_value"]) for row in family))).p_adjusted
        assert [float(row["p_adjusted"]) for row in family] == list(expected.values())


def test_resamples_rise_until_a_large_family_can_be_significant(measured, compared):
    weak, strong = measured({"news.ja-en": segments(0)}), measured({"news.ja-en": segments(60)})
    scores, _ = compared({"baseline": weak, **{f"f{n}.t{n}": strong for n in range(8)}}, resamples=100)
    rows = where(scores, metric="bleu", versus="baseline")
    assert all(float(row["p_adjusted"]) < 0.05 and "|bs:160|" in row["signature"] for row in rows)


def test_documents_are_resampled_whole_unless_segments_are_asked_for(measured, compared):
    folders = {
        "mix.full": measured({"news.ja-en": segments(30, documents=[f"d{n // 6}" for n in range(60)])})
    }
    widths = {}
    for unit in ("document", "segment"):
        (row,) = where(compared(folders, unit=unit)[0], metric="bleu")
        assert f"unit:{unit}" in row["signature"]
        widths[unit] = float(row["ci_high"]) - float(row["ci_low"])
    assert widths["document"] > 1.5 * widths["segment"]


@pytest.mark.parametrize(
    "other",
    [segments(9)[:-1], segments(9)[::-1], segments(9, sources=ENGLISH), segments(9, references=JAPANESE)],
    ids=["shorter", "reordered", "sources", "references"],
)
def test_systems_that_saw_different_test_sets_are_refused(measured, compared, other):
    folders = {"a.full": measured({"news.ja-en": segments(9)}), "b.full": measured({"news.ja-en": other})}
    with pytest.raises(UserError, match=r"b\.full with a\.full on news ja-en: their sources, references"):
        compared(folders)


def test_systems_measured_with_different_tokenizers_are_refused(measured, compared):
    sets = {"news.ja-en": segments(9)}
    with pytest.raises(UserError, match="different metrics or tokenizers"):
        compared({"a.full": measured(sets), "b.full": measured(sets, bleu_tokenizer={"en": "char"})})


def test_a_tokenizer_applies_to_its_target_language_alone(measured, compared):
    sets = {"news.ja-en": segments(9), "news.en-ja": segments(9, ENGLISH, JAPANESE)}
    scores, _ = compared({"a.full": measured(sets, bleu_tokenizer={"ja": "char"})})
    assert [float(row["score"]) for row in where(scores, metric="bleu")] == pytest.approx(
        [
            sacrebleu.corpus_bleu(right_on(9, JAPANESE), [JAPANESE], tokenize="char").score,
            sacrebleu.corpus_bleu(right_on(9, ENGLISH), [ENGLISH], tokenize="13a").score,
        ]
    )


def test_off_target_is_left_empty_for_a_language_that_fasttext_lacks(measured, compared):
    folder = measured({"news.ja-zu": segments(9)})
    rows = where(compared({"a.full": folder, "b.full": folder})[0], metric="off_target")
    assert [(row["score"], row["p_value"]) for row in rows] == [("", ""), ("", "")]


def test_a_unicode_line_separator_stays_inside_its_segment(measured, compared):
    references = [text.replace(" ", "\u2028", 1) for text in ENGLISH]
    scores, _ = compared({"a.full": measured({"news.ja-en": segments(60, references=references)})})
    assert where(scores, metric="chrf")[0]["score"] == "100.0"


@pytest.mark.parametrize("sets", [{}, {"news.ja-en": []}])
def test_measuring_nothing_is_an_error(measured, sets):
    with pytest.raises(UserError, match="holds no"):
        measured(sets)


def test_a_system_that_is_listed_twice_is_refused():
    with pytest.raises(ValidationError, match="must be listed once"):
        compare.StageSettings(systems=[system_of("mix.full")] * 2)


def test_a_set_that_overlaps_the_training_data_is_also_scored_without_those_segments(measured, tmp_path):
    folder = measured(dict.fromkeys(("news.ja-en", "clean.ja-en", "leaked.ja-en"), segments(30)))
    seen = {"news.ja-en": list(range(20)), "clean.ja-en": [], "leaked.ja-en": list(range(60))}
    (tmp_path / "seen.json").write_text(json.dumps(seen))
    settings = compare.StageSettings(systems=[system_of("mix.full")], statistics={"resamples": 200})
    compare.run(settings, Job(tmp_path, tmp_path, {"measured": [folder], "seen": [tmp_path]}))
    rows = where(read_table(tmp_path / "scores.tsv"), metric="bleu")
    whole, unseen = (
        sacrebleu.corpus_bleu(right_on(30, ENGLISH)[first:], [ENGLISH[first:]]).score for first in (0, 20)
    )
    assert unseen < whole - 10
    assert {row["test_set"]: float(row["score"]) for row in rows} == pytest.approx(
        {"news": whole, "clean": whole, "leaked": whole, "news.unseen": unseen}
    )
