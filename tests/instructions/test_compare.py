"""Scoring and the tables, on answers that are written here so that every number can be worked out."""

import json
import math
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind
from sklearn.metrics import f1_score

from taiyaku.config.errors import UserError
from taiyaku.engine.runner import Request, run_stage
from taiyaku.instructions import metrics
from taiyaku.instructions.examples import read_examples
from taiyaku.instructions.records import ANSWERS, INSTANCES, write_records
from taiyaku.instructions.tasks import built_in_tasks
from taiyaku.stats.tables import read_table

LABELS = ["a", "b", "c"]
TOO_LONG = None


def stage_folder(folder, name, records, /, **facts):
    folder.mkdir(parents=True)
    write_records(folder / name, records)
    (folder / "record.json").write_text(json.dumps({"format_version": 1, "facts": facts}))
    return folder


def answer(output, labels):
    if output is TOO_LONG:
        return {"too_long": True}
    scores = [-float(label not in output) for label in labels]
    return {"too_long": False} | ({"scores": scores} if labels else {"raw": output, "truncated": False})


@pytest.fixture
def compare(tmp_path):
    def run(gold, outputs, labels=(), passages=None, not_found=(), **settings):
        """`gold` is by language, and `outputs` by `<language>.<instruction>[.<labels>]`, then by wording."""
        folders = []
        for language, answers in gold.items():
            instances = [
                {"id": i, "fields": {"passage": passages[i]} if passages else {}, "gold": [each]}
                for i, each in enumerate(answers)
            ]
            facts = {"name": language, "note": None, "dropped": {}, "warnings": []}
            folders.append(stage_folder(tmp_path / language, INSTANCES, instances, **facts))
        for name, wordings in outputs.items():
            records = [
                {"wording": number, "id": i, **answer(output, labels)}
                for number, wording in enumerate(wordings, start=1)
                for i, output in enumerate(wording)
            ]
            stage_folder(tmp_path / "answers" / f"t.{name}", ANSWERS, records, chat_template=False)
        settings |= {
            "models": ["m"],
            "sets": [
                {"task": "t", "language": code, "labels": labels, "not_found": not_found} for code in gold
            ],
            "conditions": [["t", *name.split(".")] for name in outputs],
        }
        inputs = {"instances": folders, "answers": [tmp_path / "answers"]}
        run_stage(Request("compare_instructions", settings, tmp_path / "out", inputs))
        run_stage(Request("instruction_tables", {}, tmp_path / "page", {"compared": [tmp_path / "out"]}))
        return {
            ".".join(filter(None, (row["language"], row["instruction"], row["labels"], row["metric"]))): row
            for row in read_table(tmp_path / "out/scores.tsv")
        }

    return run


def page(tmp_path):
    return " ".join((tmp_path / "page/table.md").read_text(encoding="utf-8").split())


def numbers(row, *columns):
    return pytest.approx([float(row[column]) for column in columns])


@given(st.lists(st.tuples(st.sampled_from(LABELS), st.sampled_from(LABELS)), min_size=1, max_size=30))
def test_macro_f1_equals_scikit_learns(pairs):
    gold, predicted = zip(*pairs, strict=True)
    measured = metrics.measure_labels(predicted, [{"gold": [each]} for each in gold], LABELS)["macro_f1"]
    (score,) = measured.formula(measured.statistics.sum(axis=0, keepdims=True))
    assert score == pytest.approx(100 * f1_score(gold, predicted, average="macro"))


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("\n Bremen .\nWeil", "Bremen"),
        ("東京。", "東京"),
        ("usw..", "usw."),
        ("Bremen\r\n", "Bremen"),
        (" ", ""),
    ],
)
def test_clean_up(raw, cleaned):
    assert metrics.clean(raw) == cleaned


@pytest.mark.parametrize(("clean_gold", "score"), [(True, 50), (False, 25)])
def test_answers_match_exactly_and_gold_is_cleaned_on_request(compare, clean_gold, score):
    gold = {"de": ["Ulm", " Bonn.", "Kiel", "."]}
    rows = compare(gold, {"de.en": [["Ulm.\nmehr", "Bonn", "kiel", ""]]}, clean_gold=clean_gold)
    assert float(rows["de.en.accuracy"]["score"]) == score


def test_a_gold_answer_of_several_lines_is_not_matched_by_its_first(compare):
    rows = compare({"de": ["Berlin\nHamburg", "\nBerlin.\n"]}, {"de.en": [["Berlin", "Berlin"]]})
    assert float(rows["de.en.accuracy"]["score"]) == 50


def test_faults_spare_gold_answers_and_quotes_and_count_over_all_instances(compare, tmp_path):
    english, refusal = "The house is on the other side of the river", "Das wird im Text nicht erwähnt"
    patterns = built_in_tasks()["mrc"].not_found
    rows = compare(
        {"de": [english, "x", "x", "x", "x"]},
        {"de.en": [[english, english, english, refusal, refusal]]},
        passages=["eins", f"Er sang: {english}.", "drei", "vier", refusal],
        not_found=patterns["en"] + patterns["de"],
    )
    assert [float(rows[f"de.en.{name}"]["score"]) for name in ("off_target", "not_found")] == [20, 20]
    assert [(row["id"], row["answer"]) for row in read_table(tmp_path / "out/not_found.tsv")] == [
        ("3", refusal)
    ]
    assert "| t | de | 5 | 1 [0, 4.9] |" in page(tmp_path)


def test_an_instance_too_long_under_one_wording_is_left_out_under_all(compare, tmp_path):
    outputs = {"de.en": [["x", "x", "y"]], "de.tgt": [["y", "x", "y"], [TOO_LONG, "x", "y"]]}
    rows = compare({"de": "xxx"}, outputs)
    assert {row["n"] for row in rows.values()} == {"2"}
    assert [float(rows[f"de.{name}.accuracy"]["score"]) for name in ("en", "tgt")] == [50, 50]
    assert "left out under all: 1 of 3 in t (de)" in page(tmp_path)


def test_a_mean_needs_every_language(compare, tmp_path):
    outputs = {name: ["xy"] for name in ("de.en", "de.tgt", "de.tgt-mt", "fr.en", "fr.tgt")}
    rows = compare({"de": "xx", "fr": "xx"}, outputs)
    assert "mean.tgt.accuracy" in rows
    assert not any(key.startswith(("mean.tgt-mt", "fr.tgt-mt")) for key in rows)
    assert "not run" in page(tmp_path)


@pytest.mark.parametrize(("languages", "mean"), [(["de"], None), (["de", "fr"], "100.0")])
def test_a_mean_leaves_out_english_and_never_repeats_one_language(compare, tmp_path, languages, mean):
    outputs = {"en.en": ["yy"]} | {f"{code}.en": ["xx"] for code in languages}
    rows = compare(dict.fromkeys(["en", *languages], "xx"), outputs)
    assert rows.get("mean.en.accuracy", {}).get("score") == mean
    assert ("| mean |" in page(tmp_path)) == bool(mean)
    assert "A mean leaves out English data" in page(tmp_path)


def test_a_language_in_which_nothing_fits_has_no_rows_and_leaves_no_mean(compare):
    rows = compare({"de": "x", "fr": "x"}, {"de.en": [[TOO_LONG]], "fr.en": ["x"]})
    assert {row["language"] for row in rows.values()} == {"fr"}


@pytest.mark.parametrize("sizes", [(400, 400), (100, 900)])
def test_the_mean_weighs_languages_alike_and_draws_them_independently(compare, sizes):
    gold = {"de": "x" * sizes[0], "fr": "x" * sizes[1]}
    row = compare(gold, {f"{code}.en": ["xy" * (len(each) // 2)] for code, each in gold.items()})[
        "mean.en.accuracy"
    ]
    standard_error = math.sqrt(sum(50**2 / size for size in sizes)) / 2
    assert float(row["ci_high"]) - float(row["ci_low"]) == pytest.approx(2 * 1.96 * standard_error, rel=0.06)
    assert int(row["n"]) == sum(sizes)


@pytest.mark.parametrize(("unit", "independent"), [("segment", 400), ("document", 40)])
def test_questions_on_one_passage_are_resampled_together(compare, unit, independent):
    passages = [f"passage {number // 10}" for number in range(400)]
    rows = compare(
        {"de": "x" * 400}, {"de.en": ["x" * 200 + "y" * 200]}, passages=passages, statistics={"unit": unit}
    )
    width = float(rows["de.en.accuracy"]["ci_high"]) - float(rows["de.en.accuracy"]["ci_low"])
    assert width == pytest.approx(2 * 1.96 * 50 / math.sqrt(independent), rel=0.15)


def test_instructions_are_tested_against_english_with_holm_over_the_languages(compare, tmp_path):
    outputs = {
        "de.en": ["x" * 10 + "y" * 30],
        "de.tgt": ["x" * 30 + "y" * 10],
        "fr.en": ["xy"],
        "fr.tgt": ["xy"],
    }
    rows = compare({"de": "x" * 40, "fr": "xx"}, outputs)
    won, tied = rows["de.tgt.accuracy"], rows["fr.tgt.accuracy"]
    assert (won["versus"], float(won["delta"]), float(tied["p_value"])) == ("en", 50, 1)
    assert float(won["p_adjusted"]) == 2 * float(won["p_value"]) < 0.001
    assert numbers(rows["mean.tgt.accuracy"], "score", "delta") == [62.5, 25]
    assert float(rows["de.tgt.same_output"]["score"]) == 50
    assert "| **75.0** [" in page(tmp_path)
    assert page(tmp_path).count("]* | <0.001 |") == 1
    assert "An instruction of t has one wording, so its tests compare texts" in page(tmp_path)
    assert " ".join(won) == (
        "model task language instruction labels metric score ci_low ci_high versus delta delta_low "
        "delta_high p_value p_adjusted n wordings wording_sd units"
    )


@pytest.mark.parametrize("counts", [(1, 2), (2, 1), (2, 3)])
@pytest.mark.parametrize("labels", [(), LABELS])
def test_instructions_with_unequal_numbers_of_wordings_are_compared(compare, counts, labels):
    suffix = ".en" if labels else ""
    outputs = {f"de.en{suffix}": ["bbba"] * counts[0], f"de.tgt{suffix}": ["aaaa"] * counts[1]}
    row = compare({"de": "aaaa"}, outputs, labels=labels)[f"de.tgt{suffix}.accuracy"]
    # Three instances differ, and all of them favour one side by luck one time in four.
    assert (float(row["delta"]), float(row["p_value"])) == (75, 0.25)


def test_wordings_are_averaged_and_a_lucky_one_shows(compare, tmp_path):
    gold, english, korean = "aabbcc", ["aabbca", "aabbaa"], ["aabbcc", "aaaaaa"]
    rows = compare({"ko": gold}, {"ko.en.en": english, "ko.tgt.en": korean}, labels=LABELS)
    each = [100 * f1_score(list(gold), list(wording), average="macro") for wording in korean]
    assert float(rows["ko.tgt.en.macro_f1"]["score"]) == pytest.approx(np.mean(each))
    assert numbers(rows["ko.tgt.en.macro_f1"], "wordings", "wording_sd") == [2, (100 - each[1]) / 2**0.5]
    assert float(rows["ko.tgt.en.same_output"]["score"]) == pytest.approx(100 * (5 + 4 + 3 + 4) / 24)
    assert f"| {each[1]:.1f} to 100.0 (2) | none |" in page(tmp_path)
    shares = [row for row in read_table(tmp_path / "out/label_shares.tsv") if row["instruction"] == "tgt"]
    assert [float(row["predicted"]) for row in shares] == pytest.approx([800 / 12, 200 / 12, 200 / 12])


def test_every_pair_of_instruction_and_labels_is_tested_once_and_ties_go_to_the_first_label(
    compare, tmp_path
):
    names = [
        f"ko.{instruction}.{labels}" for labels in ("en", "tgt") for instruction in ("en", "tgt", "tgt-mt")
    ]
    rows = compare({"ko": "bb"}, {name: [["bc", "bc"]] for name in names}, labels=LABELS)
    assert float(rows["ko.en.en.accuracy"]["score"]) == 100
    pairs = [
        frozenset(
            [(row["instruction"], row["labels"]), (row["versus"], row.get("versus_labels", row["labels"]))]
        )
        for row in [*rows.values(), *read_table(tmp_path / "out/comparisons.tsv")]
        if row["versus"] and (row["language"], row["metric"]) == ("ko", "macro_f1")
    ]
    assert len(pairs) == len(set(pairs)) == 15


def right(percent):
    return "x" * 10 * percent + "y" * 10 * (100 - percent)


@pytest.mark.parametrize(
    ("english", "german", "significant"),
    [([50], [60], True), ([50, 51], [50, 71], False), ([50, 51], [60, 61], True), ([50], [50, 70], False)],
)
def test_a_gain_of_ten_points_is_no_effect_of_language_if_one_wording_brings_it(
    compare, english, german, significant
):
    outputs = {"de.en": list(map(right, english)), "de.tgt": list(map(right, german))}
    row = compare({"de": "x" * 1000}, outputs, statistics={"resamples": 1000})["de.tgt.accuracy"]
    assert float(row["delta"]) == pytest.approx(10)
    assert (float(row["p_value"]) < 0.05, float(row["delta_low"]) > 0) == (significant, significant)
    assert -100 <= float(row["delta_low"]) < 10 < float(row["delta_high"]) <= 100
    # The score's own interval is that of these very wordings.
    assert float(row["ci_high"]) - float(row["ci_low"]) < 7


def test_an_unlucky_english_wording_does_not_average_out_over_the_languages(compare):
    codes = ["de", "es", "fr", "id", "ja", "ko", "zh"]
    outputs = {f"{code}.en": [right(60), right(40)] for code in codes}
    outputs |= {f"{code}.tgt": [right(70), right(69)] for code in codes}
    rows = compare(dict.fromkeys(codes, "x" * 1000), outputs, statistics={"resamples": 2000})
    mean, one = (float(rows[f"{code}.tgt.accuracy"]["p_value"]) for code in ("mean", "de"))
    assert mean == pytest.approx(one, abs=0.03)
    # Welch's t for the four scores, and a little more for skew.
    assert one == pytest.approx(ttest_ind([70, 69], [60, 40], equal_var=False).pvalue, abs=0.05)


@pytest.mark.parametrize("labels", [(), LABELS])
def test_examples_are_the_scored_instances_with_each_wordings_answer(compare, tmp_path, labels):
    suffix = ".en" if labels else ""
    outputs = {f"de.en{suffix}": ["abb"], f"de.tgt{suffix}": ["baa", ["a", TOO_LONG, "b"]]}
    compare({"de": "aab"}, outputs, labels=labels)
    for made, place in {"out": "compared", "de": "instances/t.de", "answers": "answers/m-1"}.items():
        shutil.copytree(tmp_path / made, tmp_path / "instructions" / place)
    (tmp_path / "instructions/answers/a-model-that-left").mkdir()
    (found,) = read_examples(tmp_path)
    assert found[:4] == ("m", "t", "de", "en" if labels else None)
    assert [(each.id, each.gold, each.answers) for each in found.examples] == [
        (0, ["a"], {"en": [("a", True)], "tgt": [("b", False), ("a", True)]}),
        (2, ["b"], {"en": [("b", True)], "tgt": [("a", False), ("b", True)]}),
    ]
    (tmp_path / f"instructions/answers/m-1/t.de.en{suffix}" / ANSWERS).write_text("")
    with pytest.raises(UserError, match="have changed since they were scored"):
        list(read_examples(tmp_path))
