"""`taiyaku score` with several references, with every format, and with files that are mixed up."""

import json
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest
import sacrebleu
from typer.testing import CliRunner

import parallel_files as write
from parallel_files import json_lines
from sentences import ENGLISH, GERMAN, OTHER_GERMAN, OUTPUT, PAIRS, as_lines, paragraphs, without_line
from taiyaku.cli.main import user_commands
from taiyaku.cli.workflow import run_command
from taiyaku.config.datasets import MAX_TEST_SEGMENTS
from taiyaku.config.errors import UserError
from taiyaku.stats.tables import read_table

TRANSLATED = list(zip(ENGLISH, OUTPUT, strict=True))
PLAIN = {"s": as_lines(ENGLISH), "a": as_lines(GERMAN), "b": as_lines(OTHER_GERMAN), "o": as_lines(OUTPUT)}


@pytest.fixture
def score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(arguments, files=None, pair="en-de"):
        write.save(tmp_path, PLAIN | (files or {}))
        words = ["score", "--pair", pair, "--out", "out/t.tsv", "--resamples", "100", *arguments.split()]
        result = CliRunner().invoke(user_commands(), words, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        run.warnings, run.rows = result.stderr, read_table(Path("out/t.tsv"))
        return {row["metric"]: row["score"] and float(row["score"]) for row in run.rows}

    return run


def assert_as_sacrebleu(score, found, *references):
    for name, metric in (("bleu", sacrebleu.BLEU()), ("chrf", sacrebleu.CHRF())):
        assert found[name] == pytest.approx(metric.corpus_score(OUTPUT, references).score)
        assert any(row["signature"].startswith(str(metric.get_signature())) for row in score.rows)


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        ("--source s --reference a --reference b o", {}),
        (
            "--source s --reference r --num-refs 2 o",
            {"r": as_lines(map("\t".join, zip(GERMAN, OTHER_GERMAN, strict=True)))},
        ),
        ("--source s --reference [ab] o", {}),
        ("--source s --reference r.sgm o", {"r.sgm": write.sgm("refset", GERMAN, OTHER_GERMAN)}),
        (
            "--reference t.xml t.xml",
            {"t.xml": write.wmt_xml(ENGLISH, {"A": GERMAN, "B": OTHER_GERMAN}, {"x": OUTPUT})},
        ),
        ("--reference t.tmx --reference b o", {"t.tmx": write.tmx(PAIRS)}),
    ],
)
def test_several_references_score_as_in_sacrebleu(score, arguments, files):
    assert_as_sacrebleu(score, score(arguments, files), GERMAN, OTHER_GERMAN)


def test_a_blank_reference_is_a_missing_one(score):
    partial = ["", *OTHER_GERMAN[1:]]
    found = score("--source s --reference b --reference a o", {"b": as_lines(partial)})
    assert_as_sacrebleu(score, found, [None, *partial[1:]], GERMAN)
    assert "nrefs:var" in score.rows[0]["signature"]


@pytest.mark.parametrize(
    ("arguments", "files", "unit"),
    [
        (
            "--source s.sgm --reference r.sgm o.sgm",
            {
                "s.sgm": write.sgm("srcset", ENGLISH),
                "r.sgm": write.sgm("refset", GERMAN),
                "o.sgm": write.sgm("tstset", OUTPUT[3:] + OUTPUT[:3])
                .replace("d1", "d0")
                .replace("d2", "d1")
                .replace("d0", "d2"),
            },
            "document",
        ),
        (
            "--source s.xml --reference r.xml o.xml",
            {
                "s.xml": write.wmt_xml(ENGLISH),
                "r.xml": write.wmt_xml(ENGLISH, {"A": GERMAN}),
                "o.xml": write.wmt_xml(ENGLISH, {}, {"x": OUTPUT}),
            },
            "document",
        ),
        (
            "--source t.jsonl --reference t.jsonl o.jsonl",
            {
                "t.jsonl": write.wmt_json(ENGLISH, refA=GERMAN),
                "o.jsonl": json_lines(
                    {"doc_id": name, "hypothesis": "\n\n".join(part)}
                    for name, part in [("other", ["x"]), *write.by_document(OUTPUT)]
                ),
            },
            "document",
        ),
        (
            "--reference t.xlf o.xlf",
            {
                "t.xlf": write.xliff_12(PAIRS, more="<trans-unit><source>New</source></trans-unit>"),
                "o.xlf": write.xliff_12(
                    TRANSLATED, more="<trans-unit><source>New</source><target>Neu</target></trans-unit>"
                ),
            },
            "document",
        ),
        (
            "--reference t.po o.po",
            {"t.po": write.po(PAIRS), "o.po": write.po(TRANSLATED).replace("#: a.c:1", "#, fuzzy")},
            "segment",
        ),
        (
            "--reference t.xlsx t.xlsx",
            {"t.xlsx": write.xlsx(a=[("en", "de", "MT"), *zip(ENGLISH, GERMAN, OUTPUT, strict=True)])},
            "segment",
        ),
        (
            "--reference t.ods --columns x,y o.jsonl",
            {
                "t.ods": write.ods([("x", "y"), *PAIRS]),
                "o.jsonl": json_lines({"translation": line} for line in OUTPUT),
            },
            "segment",
        ),
        ("--reference t.zip o", {"t.zip": write.zipped({"t.en": PLAIN["s"], "t.de": PLAIN["a"]})}, "segment"),
        (
            "--source src --reference ref/* sys",
            {
                f"{folder}/{name}": as_lines(part)
                for folder, lines in {"src": ENGLISH, "ref": GERMAN, "sys": OUTPUT}.items()
                for name, part in write.by_document(lines)
            },
            "segment",
        ),
        (
            "--reference t.ods --system DeepL t.ods",
            {"t.ods": write.ods([("Source", "Target", "DeepL"), *zip(ENGLISH, GERMAN, OUTPUT, strict=True)])},
            "segment",
        ),
        (
            "--source s --reference a o.jsonl",
            {
                "o.jsonl": json_lines(
                    {"instruction": "Translate.", "input": a, "output": b, "prediction": c}
                    for a, b, c in zip(ENGLISH, GERMAN, OUTPUT, strict=True)
                )
            },
            "segment",
        ),
        (
            "--source s --reference t.tsv o",
            {
                "t.tsv": as_lines(
                    ["lp\tsource\ttarget", "en-fr\tYes.\tOui.", *(f"en-de\t{a}\t{b}" for a, b in PAIRS)]
                )
            },
            "segment",
        ),
        (
            "--source s --reference a o.jsonl",
            {
                "o.jsonl": json_lines(
                    {
                        "messages": [{"role": "user", "content": a}, {"role": "assistant", "content": b}],
                        "response": c,
                    }
                    for a, b, c in zip(ENGLISH, GERMAN, OUTPUT, strict=True)
                )
            },
            "segment",
        ),
        ("--source s --reference a o", {"o": PLAIN["o"].replace("\n", "\r")}, "segment"),
    ],
)
def test_every_format_scores_as_its_plain_text(score, arguments, files, unit):
    assert_as_sacrebleu(score, score(arguments, files), GERMAN)
    assert f"unit:{unit}" in score.rows[0]["signature"]


def test_what_a_test_set_leaves_out_is_said(score):
    files = {"t.po": write.po([*PAIRS, ("Nobody has done this one.", "")])}
    assert_as_sacrebleu(score, score("--reference t.po o", files), GERMAN)
    assert "left out of the test set: 1 untranslated" in score.warnings
    with pytest.raises(UserError, match="without a --source of its own"):
        score("--reference a o")


def test_each_system_in_a_file_of_wmt_is_scored(score):
    score(
        "--reference t.xml t.xml",
        {"t.xml": write.wmt_xml(ENGLISH, {"A": GERMAN}, {"x": OUTPUT, "human": GERMAN})},
    )
    assert {row["system"]: float(row["score"]) > 99 for row in score.rows if row["metric"] == "bleu"} == {
        "t.xml#x": False,
        "t.xml#human": True,
    }


def test_a_pipe_is_read_like_a_file(score):
    expected = score("--source s --reference a o")["bleu"]
    command = (
        '"$0" -m taiyaku score --pair en-de --source <(cat s) --reference <(gzip -c a) --out t.tsv <(cat o)'
    )
    subprocess.run(["bash", "-c", command, sys.executable], check=True, capture_output=True)
    assert float(read_table(Path("t.tsv"))[0]["score"]) == expected


@pytest.mark.parametrize("decomposed", ["o", "a"])
def test_another_normalisation_keeps_its_score_and_is_named(score, decomposed):
    texts = {"o": OUTPUT, "a": GERMAN}
    texts[decomposed] = [unicodedata.normalize("NFD", line) for line in texts[decomposed]]
    found = score("--source s --reference a o", {name: as_lines(lines) for name, lines in texts.items()})
    assert found["bleu"] == pytest.approx(sacrebleu.corpus_bleu(texts["o"], [texts["a"]]).score)
    assert found["normalisation"] == pytest.approx(100 * 4 / 6)
    assert "Unicode normalisation" in score.warnings
    assert score("--source s --reference a o")["normalisation"] == 0
    assert not score.warnings


ENGLISH_300, GERMAN_300 = paragraphs(300)
LONG = {"s": as_lines(ENGLISH_300), "a": as_lines(GERMAN_300), "o": as_lines(GERMAN_300)}
SHIFTED = as_lines(without_line(GERMAN_300, 155))


@pytest.mark.parametrize(
    ("arguments", "files", "pair", "message", "check"),
    [
        (
            "--source s --reference a o",
            LONG | {"o": SHIFTED},
            "en-de",
            r"o is shifted against a from about line 15\d",
            "alignment",
        ),
        (
            "--source s --reference a o",
            LONG | {"a": SHIFTED},
            "en-de",
            r"a is shifted against s from about line 15\d",
            "alignment",
        ),
        ("--source a --reference s o", {}, "en-de", "--source and --reference are swapped", "languages"),
        (
            "--source s --reference a o",
            {},
            "de-en",
            "--pair is the wrong way round.*write --pair en-de",
            "languages",
        ),
        ("--source a --reference s a o", {}, "en-de", "--source and --reference are swapped", "languages"),
        (
            "--source a --reference s s",
            {},
            "en-de",
            "swap --source and --reference, or write --pair de-en",
            "languages",
        ),
        ("--source a --reference s s", {}, "de-et", "s looks like English, not Estonian", "languages"),
        ("--source a --reference s o", {}, "qaa-qab", "--source and --reference look swapped", "languages"),
        (
            "--source s --reference a o",
            {},
            "en-fr",
            r"a looks like German, not French \(fr\), so its code would be de",
            "languages",
        ),
        (
            "--source s --reference a --reference c o",
            {"c": PLAIN["s"]},
            "en-de",
            "c looks like English",
            "languages",
        ),
        ("--source s --reference a o", {}, "en-jp", "whose language is ja", "languages"),
    ],
)
def test_mixed_up_files_are_refused_by_their_cause_unless_trusted(
    score, arguments, files, pair, message, check
):
    with pytest.raises(UserError, match=message):
        score(arguments, files, pair)
    assert not Path("out").exists()
    assert "chrf" in score(f"{arguments} --trust {check}", files, pair)


def test_lines_in_another_order_cannot_be_told_from_a_bad_system_and_get_a_warning(score):
    assert score("--source s --reference a o", LONG | {"o": as_lines(sorted(GERMAN_300))})["chrf"] < 100
    assert "o does not follow a in length" in score.warnings


def test_a_system_that_copies_or_shouts_its_source_is_scored_with_its_fault(score):
    assert score("--source s --reference a o", {"o": PLAIN["s"].upper()})["off_target"] == 100
    assert score("--source s --reference a s", pair="qaa-qab")["copy"] == 100
    assert (
        score("--source s --reference a o", {"o": as_lines(line[:30] for line in ENGLISH)}, "qaa-qab")["chrf"]
        < 30
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("o.jsonl", as_lines(map(json.dumps, OUTPUT)), "expected an object"),
        ("o", json.dumps(OUTPUT[2:], indent=1), "not valid JSON|expected an object"),
        ("o", as_lines(f"{n}\t{line}" for n, line in enumerate(OUTPUT)), "cannot tell which columns"),
        ("o.csv", as_lines(f'{n},"{line}"' for n, line in enumerate(OUTPUT)), "cannot tell which columns"),
        (
            "o.jsonl",
            json_lines({"source": a, "reference": b, "deepl": b} for a, b in PAIRS),
            "no column 'hypothesis'",
        ),
        (
            "o.jsonl",
            json_lines({"source": a, "de": b, "deepl": b} for a, b in PAIRS),
            "could be in 'de' or 'deepl'",
        ),
        ("o.jsonl", json_lines({"text": a, "result": b} for a, b in PAIRS), "could be in 'text' or 'result'"),
        ("o", as_lines(f"<p>{line}</p>" for line in OUTPUT), "is markup, with each line in <p>"),
        (
            "o.sgm",
            as_lines(f'<seg id="{9 - n}">{line}</seg>' for n, line in enumerate(OUTPUT)),
            "segment 8 follows segment 9",
        ),
        (
            "o.jsonl",
            json_lines({"instruction": "Translate.", "input": a, "output": b, "ours": b} for a, b in PAIRS),
            "could also be in 'ours'",
        ),
        (
            "o.jsonl",
            json_lines({"source": a, "target": b, "refined": b} for a, b in PAIRS),
            "could be in 'target' or 'refined'",
        ),
        ("o", "<html>\n" * 6, "is an HTML page"),
        ("o", "WEBVTT\n" * 6, "is WebVTT subtitles"),
        ("o.xml", write.wmt_xml(ENGLISH, {"A": GERMAN}), "holds no system's output"),
        ("o.tmx", write.tmx(TRANSLATED[::-1]), "is of another test set"),
        ("o", "a\n" * (MAX_TEST_SEGMENTS + 1), "over a test set's limit of 500,000 segments"),
    ],
    ids=lambda value: value[:20],
)
def test_markup_and_other_formats_are_never_scored_as_text(score, name, content, message):
    with pytest.raises(UserError, match=message):
        score(f"--source s --reference a {name}", {name: content})


@pytest.mark.parametrize(
    "words",
    [
        "score --source a --source=b o",
        "score --metrics bleu --metrics chrf o",
        "import --pair en-de --pair de-en a",
        "plan --configfile a --configfile b",
        "store free results --yes --yes",
    ],
)
def test_an_option_that_is_given_twice_is_an_error(words):
    with pytest.raises(UserError, match="is given 2 times"):
        CliRunner().invoke(user_commands(), words.split(), catch_exceptions=False)


@pytest.mark.parametrize("words", ["--configfile a --configfiles b", "-C a=1 --config b=2", "-c1 --cores=2"])
def test_so_is_one_for_snakemake(words):
    with pytest.raises(UserError, match="is given 2 times"):
        run_command(words.split())


@pytest.mark.parametrize(("official", "references"), [("A", "A"), ("B", "B"), ("all", "AB")])
def test_the_official_wmt22_scores_are_reproduced_for_one_reference_and_for_both(
    score, real_data, official, references
):
    (folder := Path("wmt")).symlink_to(real_data / "wmt22-de-en")
    systems = {path.name.split(".")[3]: str(path) for path in folder.glob("systems/*")}
    given = "".join(f" --reference wmt/generaltest2022.de-en.ref.{name}.en" for name in references)
    score(f"--source wmt/generaltest2022.de-en.src.de{given} {' '.join(systems.values())}", pair="de-en")
    ours = {(row["system"], f"{row['metric']}-{official}"): float(row["score"]) for row in score.rows}
    theirs = {
        (systems.get(row["system"]), row["metric"]): float(row["score"])
        for row in read_table(folder / "automatic-scores.tsv")
    }
    assert [ours[key] - theirs[key] for key in ours.keys() & theirs.keys()] == pytest.approx(
        [0] * 4, abs=1e-9
    )
