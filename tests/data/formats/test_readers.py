import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from taiyaku.config.errors import UserError

PAIRS = [
    ("Good morning.", "おはようございます。"),
    ('"Trust me," he said.', "「信用して」と彼は言った。"),
    ("It costs 1,200 yen; cheap {price}.", "１２００円です。"),
    ("NA", "null"),
    ("007", "1.50"),
    ("# not a comment", " 前後に空白\u3000"),
]
ROWS = [["en", "ja"], *map(list, PAIRS)]
RECORDS = [{"en": en, "ja": ja} for en, ja in PAIRS]


def tabbed(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def spreadsheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def parquet(records):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), buffer)
    return buffer.getvalue()


def tmx(*units, declared="UTF-8"):
    body = "".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in unit.items())
        + "</tu>\n"
        for unit in units
    )
    doctype = '<!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    return f'<?xml version="1.0" encoding="{declared}"?>{doctype}\n<tmx><header/><body>\n{body}</body></tmx>'


SAME_PAIRS = {
    "bare.tsv": tabbed(PAIRS),
    "bare.txt": tabbed(PAIRS).rstrip("\n"),
    "tabs.csv": tabbed(PAIRS),
    "windows.TSV": "\ufeff" + tabbed(ROWS).replace("\n", "\r\n"),
    "gaps.tsv": "\n" + tabbed(ROWS).replace("\n", "\n\t\n \n"),
    "reordered.tsv": tabbed([["ID", " Japanese", "ENGLISH ", "note"], *(["1", b, a] for a, b in PAIRS)]),
    "native.tsv": tabbed([["英語", "日本語"], *PAIRS]),
    "regions.tsv": tabbed([["en-US", "jpn_Jpan", "en_id"], *([*pair, "7"] for pair in PAIRS)]),
    "roles.tsv": tabbed([["Target", "Source"], *(pair[::-1] for pair in PAIRS)]),
    "provenance.tsv": tabbed([["source", "text_en", "text_ja"], *(["web", *pair] for pair in PAIRS)]),
    "excel.tsv": 'The "big" corpus\n' + spreadsheet(ROWS, delimiter="\t"),
    "quoted.tsv": spreadsheet(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "header.csv": spreadsheet(ROWS),
    "bare.csv": spreadsheet(PAIRS),
    "declared.csv": "sep=;\r\n" + spreadsheet(PAIRS, delimiter=";"),
    "semicolons.csv": spreadsheet([["My corpus", ""], ["", ""], *ROWS], delimiter=";"),
    "bare-semicolons.csv": spreadsheet(PAIRS, delimiter=";"),
    "padded.csv": spreadsheet([[*row, "", ""] for row in PAIRS]),
    "spaced.csv": "en, ja\n" + spreadsheet(PAIRS, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "packed.csv.gz": gzip.compress(spreadsheet(ROWS).encode()),
    "lines.jsonl": "\ufeff" + json_lines(RECORDS).replace("\n", "\r\n\r\n"),
    "lines.txt": json_lines(RECORDS),
    "mixed-case.jsonl": json_lines([*RECORDS[:3], *({"JA": ja, "EN": en, "n": 1} for en, ja in PAIRS[3:])]),
    "nested.jsonl": json_lines({"id": 1, "translation": record} for record in RECORDS),
    "list.json": json.dumps(RECORDS, indent=2),
    "dialogues.json": json.dumps(
        [
            {
                "id": "a",
                "conversation": [{"en_speaker": "A", "en_sentence": a, "ja_sentence": b} for a, b in PAIRS],
            }
        ]
    ),
    "flat.parquet": parquet([{"score": 0.5, "JA": ja, "EN": en} for en, ja in PAIRS]),
    "nested.parquet.gz": gzip.compress(parquet([{"translation": record} for record in RECORDS])),
    "memory.tmx": tmx(*({"JA-JP": ja, "de": "x", "en-US": en} for en, ja in PAIRS)),
    "memory.tmx.gz": gzip.compress(tmx(*RECORDS, declared="UTF-16").encode("utf-16")),
}


@pytest.mark.parametrize("name", SAME_PAIRS)
def test_every_form_gives_the_same_pairs(read, saved, name):
    assert read(saved(name, SAME_PAIRS[name])) == PAIRS


@pytest.mark.parametrize("name", ["header.csv", "bare.tsv", "nested.jsonl", "memory.tmx"])
def test_cp932_is_read_when_named(read, saved, name):
    path = saved(name, SAME_PAIRS[name], "cp932")
    assert read(path, encoding="cp932") == PAIRS
    with pytest.raises(UserError, match="`encoding`"):
        read(path)


@pytest.mark.parametrize(
    "pairs",
    [
        [('"Hello', "「こんにちは"), ("and", "そして"), ('goodbye"', "さようなら」")],
        [('"Hello', "「こんにちは"), ("goodbye", 'さようなら"')],
        [('"Hello', 'こんにちは"'), ("Yes.", "はい。")],
        [('"Never closed', "閉じない"), ("Yes.", "はい。")],
        [('"Hello, world."', "こんにちは"), ("Yes.", '"はい"')],
        [('"Say ""hi"""', "言え"), ('A 5" nail', "釘")],
        [("English", "英語"), ("a\rb\u2028c\x85d\0", "\\t\\n")],
        [
            ("Hello.", "こんにちは。"),
            ("English, Japanese", "英語、日本語"),
            ("English, Japanese, Thai", "など"),
        ],
    ],
)
def test_a_segment_between_tabs_is_text(read, saved, pairs):
    assert read(saved("raw.tsv", tabbed(pairs))) == pairs


@pytest.mark.parametrize(
    ("content", "first_sides"),
    [
        ('"Two\r\nlines"\tあ\r\nNo.\tい\r\n', ["Two\nlines", "No."]),
        ('id\ten\tja\n1\t"Two\nlines"\tあ\n', ["Two\nlines"]),
        ('"A\ttab"\tあ\nNo.\tい\n', ["A\ttab", "No."]),
        ('"a, b"\tあ\n"c, d"\tい\ne\tう\n"f, g"\tえ\n', ["a, b", "c, d", "e", "f, g"]),
        ('"a"\t"あ"\n"b"\t"い"\n"c"\t"う"\n', ["a", "b", "c"]),
    ],
)
def test_clear_spreadsheet_quoting_is_undone(read, saved, content, first_sides):
    assert [first for first, _ in read(saved("sheet.tsv", content))] == first_sides


def test_a_word_that_spells_a_language_code_is_no_header(read, saved):
    assert read(saved("hin.txt", "Hi.\tनमस्ते।\n"), languages=("en", "hi")) == [("Hi.", "नमस्ते।")]


@pytest.mark.parametrize(
    "content", ["Corpus\n" + tabbed(PAIRS), "Corpus\t\n\t\n" + tabbed(PAIRS), "Made\t2024\n" + tabbed(ROWS)]
)
def test_skipping_what_might_be_data_gives_a_warning(read, saved, content):
    warnings = []
    assert read(saved("titled.tsv", content), warn=warnings.append) == PAIRS
    assert ["skipped" in warning for warning in warnings] == [True]


@pytest.mark.parametrize("columns", [[4, 3], {"ja": 3, "en": 4}, ["Left", "right"], ["left", 3]])
def test_columns_choose_the_sides(read, saved, columns):
    header = [] if columns in ([4, 3], {"ja": 3, "en": 4}) else [["site", "score", "right", "left"]]
    path = saved("crawl.txt", tabbed([*header, *(["a.jp", "0.7", ja, en] for en, ja in PAIRS)]))
    assert read(path, columns=columns) == PAIRS


def test_numbered_columns_pass_over_a_header_of_languages(read, saved):
    assert read(saved("pairs.tsv", tabbed(ROWS)), columns=[1, 2]) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "1\tHello\tやあ\n", r"line 1: cannot tell which columns .*`columns`"),
        ("a.tsv", "en\tde\nHello\tHallo\n", r"line 1: cannot tell which columns .*`columns`"),
        (
            "a.tsv",
            "en\tja\tja\nHello\tやあ\tどうも\n",
            r"line 1: 'ja' could be column 2 \(ja\) or 3.*`columns`",
        ),
        ("a.tsv", "Hello\tやあ\nA\tstray\tタブ\n", r"line 2: 3 columns where 2 .*`columns`"),
        ("a.csv", "en,ja\nHi,やあ\nWell, yes,はい\n", r"line 3: 3 columns where 2"),
        ("a.csv", 'en,ja\nHi,やあ\n"Open,開\nYes,はい\n', r"line 3: broken quoting"),
        ("a.csv", '"Trust me," he said.,信用して\n', r"line 1: broken quoting"),
        ("a.csv", "a,b;c\nd,e;f\n", r"line 1: the delimiter could be ',' or ';'"),
        ("a.txt", "Well, hello.\nYes, please.\n", r"line 1: found one column"),
        ("a.tsv", ("Hello\tHallo\n" * 20).encode("utf-16-le"), r"not utf-8 text; set `encoding`"),
        ("a.jsonl", '{"en": "a", "ja": "b"}\n{"en": "a", "ja"\n', r"line 2: not valid JSON"),
        ("a.jsonl", '{"en": "a", "de": "b"}\n', r"line 1: no column 'ja' among 'en', 'de'.*`columns`"),
        ("a.jsonl", '["a", "b"]\n', r"line 1: expected an object"),
        ("a.jsonl", '{"en": ["a"], "ja": "b"}\n', r"line 1: expected text, and found a list"),
        ("a.jsonl", '{"en": "\\ud83d", "ja": "b"}\n', r"line 1: half of a surrogate"),
        ("a.jsonl", '{"en": ' + "[" * 200_000, r"line 1: the JSON is nested too deeply"),
        ("a.parquet", "en\tja\n", r"not readable as Parquet"),
        ("a.xlsx", b"PK\x03\x04", r"not readable as a workbook"),
        ("a.tmx", tmx({"en": "a", "de": "b"}), r"no text in ja, only in de, en"),
        (
            "a.tmx",
            tmx({"en-US": "a", "en-GB": "b", "ja": "c"}),
            r"line 3: en could be en-US or en-GB.*`columns`",
        ),
        ("a.tmx", tmx({"en": "R&D", "ja": "b"}), r"not readable as XML.*line 3"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_ambiguous_or_broken_is_placed_on_one_line(read, saved, name, content, message):
    path = saved(name, content)
    with pytest.raises(UserError, match=message) as raised:
        read(path)
    assert str(raised.value).startswith(str(path))
    assert "\n" not in str(raised.value)


def test_json_numbers_keep_their_spelling(read, saved):
    assert read(saved("a.jsonl", '{"en": 1.50, "ja": 1e3}\n{"en": null, "ja": NaN}\n')) == [
        ("1.50", "1e3"),
        ("", ""),
    ]


def test_tmx_loses_formatting_codes_but_no_text(read, saved):
    marked = 'A <bpt i="1">&lt;b></bpt>bold<ept i="1">&lt;/b></ept> <hi>R&amp;D<!-- x --></hi> plan<ph/>.'
    path = saved("a.tmx", tmx({"en-GB": marked, "en-US": "b", "ja": "案"}, {"en-GB": "Alone"}))
    assert read(path, columns=["en-GB", "ja"]) == [("A bold R&D plan.", "案"), ("Alone", "")]


def test_tmx_never_pulls_in_another_file(read, saved):
    other = saved("other.txt", "private")
    entity = f'<!DOCTYPE tmx [<!ENTITY other SYSTEM "{other.as_uri()}">]>'
    content = tmx({"en": "&other;", "ja": "b"}).replace('<!DOCTYPE tmx SYSTEM "tmx14.dtd">', entity)
    with pytest.raises(UserError, match="not readable as XML"):
        read(saved("a.tmx", content))


def test_aligned_files_keep_every_line(read, saved):
    first = saved("it's $a {b}.en", '\ufeffen\r\n\r\n"a\tb\u2028c')
    assert read(first, saved("a.ja", "ja\n空\n\n")) == [("en", "ja"), ("", "空"), ('"a\tb\u2028c', "")]


@pytest.mark.parametrize("counts", [(2, 5), (5, 2)])
def test_aligned_files_of_unequal_length_give_both_counts(read, saved, counts):
    with pytest.raises(UserError, match=rf"a\.en has {counts[0]} lines and .*a\.ja has {counts[1]};"):
        read(saved("a.en", "a\n" * counts[0]), saved("a.ja", "あ\n" * counts[1]))
