import json

import pytest
from markdown_it import MarkdownIt

from planted import system_of
from taiyaku.config.stage import FORMAT_VERSION, RECORD, Job
from taiyaku.report.markdown import escape, table
from taiyaku.report.translation import table as translation_table
from taiyaku.stats.tables import write_table
from taiyaku.translation.scoring.compare import SCORE_COLUMNS

CORPUS = {"label": "crawl.tsv", "synthetic": False, "read": 6000, "kept": 5700, "dropped": {"too_low": 300}}


def row(system, score, versus=None, delta=None, p_adjusted=None, **cells):
    place = {"test_set": "news", "direction": "en-ja", "metric": "bleu", "signature": "nrefs:1|tok:char"}
    test = {"versus": versus, "delta": delta, "p_value": versus and 0.0001, "p_adjusted": p_adjusted}
    return place | test | {"system": system, "score": score, "seeds": 1} | cells


@pytest.fixture
def page(tmp_path):
    def recorded(name, facts):
        (tmp_path / name).mkdir()
        (tmp_path / name / RECORD).write_text(json.dumps({"format_version": FORMAT_VERSION, "facts": facts}))
        return tmp_path / name

    def run(rows, **corpus):
        write_table(tmp_path / "scores.tsv", SCORE_COLUMNS, rows)
        write_table(tmp_path / "comparisons.tsv", SCORE_COLUMNS, [])
        formats = {"en-ja": {"tokens_seen": 1200}, "mix": {"tokens_seen": 2_400_000}}
        inputs = {
            "scores": [tmp_path / "scores.tsv"],
            "comparisons": [tmp_path / "comparisons.tsv"],
            "corpus": [recorded("corpus", CORPUS | corpus)],
            "pretrained": [recorded(name, facts) for name, facts in formats.items()],
        }
        systems = [system_of(name) for each in rows for name in (each["system"], each["versus"]) if name]
        settings = translation_table.StageSettings(
            systems=systems, formats=["original", *formats], corpora=["filtered"], pretrained=list(formats)
        )
        translation_table.run(settings, Job(tmp_path, tmp_path, inputs))
        return (tmp_path / "table.md").read_text(encoding="utf-8")

    return run


def cells(page, heading):
    section = page.split(f"## {heading}")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("| ") and "---" not in line]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]


def prose(page):
    return " ".join(page.split())


def test_marks_follow_the_paper(page):
    text = page(
        [
            row("original.full", 10.0),
            row("original.lora", 9.0),
            row("en-ja.full", 20.04, "original.full", 10.04, 0.001),
            row("en-ja.lora", 2.0, "original.lora", -7.0, 0.001),
            row("mix.full", 11.0, "original.full", 1.0, 0.05),
            row("mix.lora", 9.0, "original.lora", 0.0, 1.0),
        ]
    )
    assert cells(text, "BLEU, en to ja") == [
        ["Test set", "Tuning", "original", "en-ja", "mix"],
        ["news", "full", "10.0", "<ins>**20.0**</ins>*", "<ins>11.0</ins>"],
        ["news", "lora", "**9.0**", "2.0", "**9.0**"],
    ]
    assert "<ins><strong>20.0</strong></ins>*</td>" in MarkdownIt().enable("table").render(text)
    assert cells(text, "Continued pre-training")[1:] == [["en-ja", "1,200"], ["mix", "2,400,000"]]
    assert "compared with original under the same tuning" in prose(text)
    assert "not the luck of the training seed" in prose(text)
    assert "synthetic" not in text
    assert "Faulty" not in text
    assert "baseline" not in text


def test_the_baseline_gets_a_column_where_it_ran_and_missing_systems_stay_blank(page):
    text = page(
        [
            row("baseline", 30.0),
            row("mix.full", 20.0, "baseline", -10.0, 0.001),
            row("mix.full", 7.0, direction="ja-en"),
        ]
    )
    assert cells(text, "BLEU, en to ja")[1:] == [["news", "full", "**30.0**", "", "", "20.0"]]
    assert cells(text, "BLEU, ja to en")[1:] == [["news", "full", "", "", "**7.0**"]]
    assert "compared with the baseline" in prose(text)


def test_a_table_says_which_of_its_rows_have_no_baseline(page):
    both = [row("baseline", 30.0), row("mix.full", 20.0, "baseline", -10.0, 0.001)]
    alone = [row("original.full", 1.0), row("mix.full", 9.0, "original.full", 8.0, 0.001)]
    text = page([*both, *(each | {"test_set": "talks"} for each in alone), alone[0] | {"direction": "ja-en"}])
    forward, backward = prose(text).split("## BLEU")[1:]
    assert "No baseline for talks. The marks there compare with original.full." in forward
    assert "No baseline for news." in backward


def test_untuned_systems_get_columns_and_are_no_tuning(page):
    rows = [
        row("untuned.0-shot", 1.0),
        row("untuned.5-shot", 9.0),
        row("mix.full", 5.0),
        row("mix.lora", 12.0),
    ]
    assert cells(page(rows), "BLEU, en to ja") == [
        ["Test set", "Tuning", "untuned.0-shot", "untuned.5-shot", "original", "en-ja", "mix"],
        ["news", "full", "1.0", "**9.0**", "", "", "5.0"],
        ["news", "lora", "1.0", "9.0", "", "", "**12.0**"],
    ]


def test_each_bleu_heading_names_its_own_tokenizer(page):
    text = page([row("mix.full", 1.0), row("mix.full", 2.0, direction="ja-en", signature="tok:13a|bs:100")])
    assert "## BLEU, en to ja (tokenizer char)\n" in text
    assert "## BLEU, ja to en (tokenizer 13a)\n" in text


def test_a_synthetic_corpus_is_called_so_with_the_planted_pairs_caught(page):
    planted = {"planted": {"misaligned": 120, "copied": 110}, "planted_kept": {"misaligned": 20}}
    text = prose(page([row("mix.full", 1.0)], synthetic=True, warnings=["few pairs"], **planted))
    assert text.index("The corpus is synthetic") < text.index("BLEU")
    assert "read 6,000 pairs and kept 5,700" in text
    assert "300 too low" in text
    assert "100 of 120 misaligned, 110 of 110 copied" in text
    assert "Warning: few pairs" in text


def test_only_notable_rates_are_listed(page):
    text = page(
        [
            row("mix.full", 1.0),
            row("mix.full", 80.0, metric="copy"),
            row("mix.full", 12.0, metric="copy", test_set="talks"),
            row("mix.full", 1.0, metric="empty"),
            row("mix.full", None, metric="off_target") | {"signature": "lang:ja|note:it has no score"},
            row("original.full", 4.9, metric="truncated"),
        ]
    )
    assert cells(text, "Faulty outputs")[1:] == [["mix.full", "en-ja", "copy", "80%"]]
    assert "on news en-ja for mix.full: it has no score." in text


def test_a_users_text_stays_text():
    text = "<b>a</b> | *b* _c_ [d](e) `f` &amp; g_h\\"
    html = MarkdownIt().enable("table").render(table(["x"], [[escape(text)]], 1))
    assert "<td>&lt;b&gt;a&lt;/b&gt; | *b* _c_ [d](e) `f` &amp;amp; g_h\\</td>" in html


def test_columns_line_up_beside_wide_characters():
    assert table(["name", "n"], [["日本語", "1"]], 1).splitlines() == [
        "| name   |   n |",
        "| ------ | --: |",
        "| 日本語 |   1 |",
    ]
