"""The formats of translators, of WMT and of OPUS, and files that come several at a time."""

import gzip
import json
from collections import Counter

import pytest

import parallel_files as write
from archives import tar_of
from parallel_files import DOCUMENTS, json_lines
from sentences import ENGLISH, GERMAN, OTHER_GERMAN, OUTPUT, PAIRS, as_lines
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.reading import read_source
from taiyaku.data.sources import resolve

TURNED = [pair[::-1] for pair in PAIRS]
EN, DE, DE_B = map(as_lines, (ENGLISH, GERMAN, OTHER_GERMAN))
ROWS = [("en", "de"), *PAIRS]


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def pairs(files, data=None, languages=("en", "de"), complete=True):
        write.save(tmp_path, files)
        source = resolve(DataSet.model_validate(data or list(files)), languages, "")
        pairs.skipped, pairs.warnings = Counter(), []
        keys = {"warn": pairs.warnings.append, "skip": lambda reason: pairs.skipped.update([reason])}
        return list(read_source(source, languages, complete=complete, **keys))

    return pairs


def sides(pairs):
    return [pair[:2] for pair in pairs]


OPUS = {"README": "Read me\n", "Books.de-en.de": DE, "Books.de-en.en": EN, "Books.de-en.xml": "<cesAlign/>"}
WITH_DOCUMENTS = {
    "sgm": {"s.sgm": write.sgm("srcset", ENGLISH), "r.sgm": write.sgm("refset", GERMAN)},
    "sgm on one line": {"s.sgm": write.sgm("srcset", ENGLISH).replace("\n", ""), "r.de": DE},
    "sgm in capitals": {
        "s.xml": write.sgm("srcset", ENGLISH).replace("<doc ", " <DOC ").replace(" the ", "\nthe "),
        "r": DE,
    },
    "wmt xml": {"t.xml": write.wmt_xml(ENGLISH, {"A": GERMAN}, {"mine": OUTPUT})},
    "wmt json": {"t.jsonl.gz": gzip.compress(write.wmt_json(ENGLISH, refA=GERMAN).encode())},
    "xliff 1.2": {"t.xlf": write.xliff_12(PAIRS)},
    "xliff the other way": {"t.xml": write.xliff_12(TURNED, ("de-DE", "EN"))},
    "xliff 2": {"t.xliff": write.xliff_2(PAIRS).encode("utf-16")},
    "opus": {
        "de-en.txt.zip": write.zipped(
            OPUS | {"Books.de-en.ids": as_lines(f"{name}\tx\t1\t1" for name in DOCUMENTS)}
        )
    },
    "table": {
        "t.tsv": as_lines(
            map("\t".join, [("Doc ID", "en", "de"), *zip(DOCUMENTS, ENGLISH, GERMAN, strict=True)])
        )
    },
}
WITHOUT = {
    "po": {"de.po": write.po(PAIRS)},
    "po without a header": {"a.txt": write.po(PAIRS).partition("\n\n")[2].replace("\n\n", "\n")},
    "po the other way": {"en.po": write.po(TURNED, "Language: en_US\\nPO-Revision-Date: soon\\n")},
    "xlsx": {
        "t.xlsx": write.xlsx(
            Empty=[],
            Pairs=[("My pairs",), (), ("No.", "German", "English"), *((1, *pair) for pair in TURNED)],
        )
    },
    "xlsx off the corner": {"t.XLSX": write.xlsx("C4", Pairs=PAIRS)},
    "named regions": {"t.ods": write.ods([("German (Germany)", "English (United States)"), *TURNED])},
    "a record like WMT's": {
        "t.jsonl": json_lines({"src_text": a, "doc_id": 1, "tgt_lang": "de", "ref": b} for a, b in PAIRS)
    },
    "a record like Alpaca's": {
        "t.jsonl": json_lines({"instruction": "Go", "en": a, "output": b} for a, b in PAIRS)
    },
    "languages by name": {
        "t.jsonl": json_lines(
            {"source": a, "target": b, "src_lang": "English", "tgt_lang": "German"} for a, b in PAIRS
        )
    },
    "an odd spelling of the pair": {
        "t.jsonl": json_lines({"source": b, "target": a, "lp": "de-DE2en"} for a, b in PAIRS)
    },
    "columns beside a chat": {
        "t.jsonl": json_lines({"en": a, "de": b, "messages": [{"role": "user"}]} for a, b in PAIRS)
    },
    "ods": {"t.ods": write.ods(ROWS)},
    "opus": {"de-en.txt.zip": write.zipped(OPUS)},
    "carriage returns": {"t.en": EN.replace("\n", "\r"), "t.de": DE.replace("\n", "\r").rstrip()},
    "a table for each side": {
        "s.jsonl": json_lines({"text": line} for line in ENGLISH),
        "r.xlsx": write.xlsx(a=[("de",), *zip(GERMAN)]),
    },
    "rows of several pairs": {
        "t.jsonl": json_lines(
            [
                *({"lp": "en-de_DE", "source": one, "target": other} for one, other in PAIRS[:3]),
                {"lp": "en-fr_FR", "source": "Yes.", "target": "Oui."},
                *({"lp": "de-en", "source": one, "target": other} for one, other in TURNED[3:]),
            ]
        )
    },
}


@pytest.mark.parametrize("name", WITH_DOCUMENTS)
def test_a_format_with_documents_keeps_them(load, name):
    pairs = load(WITH_DOCUMENTS[name])
    assert (sides(pairs), [pair.document for pair in pairs]) == (PAIRS, DOCUMENTS)
    assert not load.warnings


@pytest.mark.parametrize("name", WITHOUT)
def test_every_other_form_gives_the_same_pairs(load, name):
    assert sides(load(WITHOUT[name])) == PAIRS


@pytest.mark.parametrize("name", ["wmt xml", "wmt json", "xliff 1.2", "opus"])
def test_a_file_that_names_its_languages_serves_either_order(load, name):
    assert sides(load(WITH_DOCUMENTS[name], languages=("de", "en"))) == TURNED


@pytest.mark.parametrize(
    ("files", "data"),
    [
        (
            {
                "c/2.tmx": write.tmx(PAIRS[:2]),
                "c/10.po": write.po(PAIRS[2:]),
                "c/README.md": "Hi",
                "c/.DS_Store": b"\0",
            },
            "c",
        ),
        ({"c/a.en": EN, "c/a.de": DE, "c/a.fr": "Oui.\n"}, "c/"),
        ({"c/en/a.txt": EN, "c/de/a.txt": DE, "c/fr/a.txt": "Oui.\n"}, "c"),
        (
            {"c/a.tmx": write.tmx(PAIRS[:1]), "c/b/c.tmx": write.tmx(PAIRS[1:]), "c/notes.txt": "x"},
            "c/**/*.tmx",
        ),
        (
            {
                f"{n}.{code}": line
                for n, pair in enumerate(PAIRS)
                for code, line in zip(("en", "de"), pair, strict=True)
            },
            ["*.en", "*.de"],
        ),
        ({"c/a_en.txt": EN, "c/a_de.txt": DE, "c/readme.md": "Hi"}, "c"),
        (
            {
                "c/n-deen-src.en.sgm": write.sgm("srcset", ENGLISH),
                "c/n-deen-ref.de.sgm": write.sgm("refset", GERMAN),
            },
            "c",
        ),
        (
            {
                "c/n.en": as_lines(ENGLISH[:2]),
                "c/n.de": as_lines(GERMAN[:2]),
                "c/n.tsv": as_lines(map("\t".join, PAIRS[2:])),
            },
            "c",
        ),
        (
            {
                "c/de.po": write.po(PAIRS),
                "c/en.po": write.po([("Yes", "")], "Language: en\\n"),
                "c/fr.po": write.po(PAIRS, "Language: fr\\n"),
            },
            "c",
        ),
        ({"c/eng_Latn.devtest": EN, "c/deu_Latn.devtest": DE, "c/fra_Latn.devtest": "Oui."}, "c"),
        ({"c/t-en.txt.gz": gzip.compress(EN.encode()), "c/t-de.txt": DE}, "c"),
        ({"a [1].tmx": write.tmx(PAIRS)}, "a [1].tmx"),
    ],
)
def test_a_folder_or_a_pattern_is_its_files_in_order(load, files, data):
    assert sides(load(files, data)) == PAIRS


def test_files_in_a_folder_keep_their_documents_apart_and_an_edit_changes_the_source(load, tmp_path):
    pairs = load({"c/a.xlf": write.xliff_2(PAIRS), "c/b.xlf": write.xliff_2(PAIRS)}, "c")
    assert len({pair.document for pair in pairs}) == 4
    before = resolve(DataSet(path="c"), ("en", "de"), "")
    (tmp_path / "c/b.xlf").write_text(write.xliff_2(PAIRS[:4]))
    assert resolve(DataSet(path="c"), ("en", "de"), "") != before


@pytest.mark.parametrize(
    ("files", "data"),
    [
        ({"s": EN, "a": DE, "b": DE_B}, {"path": {"de": ["a", "b"], "en": "s"}}),
        (
            {"s": EN, "r": as_lines(map("\t".join, zip(GERMAN, OTHER_GERMAN, strict=True)))},
            {"path": ["s", "r"], "num_refs": {"de": 2}},
        ),
        ({"s": EN, "r.sgm": write.sgm("refset", GERMAN, OTHER_GERMAN)}, None),
        ({"t.xml": write.wmt_xml(ENGLISH, {"B": OTHER_GERMAN, "A": GERMAN})}, None),
        (
            {"t.xml": write.wmt_xml(ENGLISH, {"A": OUTPUT, "B": OTHER_GERMAN, "C": GERMAN})},
            {"path": "t.xml", "columns": {"en": "src", "de": ["C", "B"]}},
        ),
        ({"t.jsonl": write.wmt_json(ENGLISH, refA=GERMAN, refB=OTHER_GERMAN)}, None),
        (
            {
                "t.jsonl": json_lines(
                    {"source": a, "references": [b, c]}
                    for a, b, c in zip(ENGLISH, GERMAN, OTHER_GERMAN, strict=True)
                )
            },
            None,
        ),
        (
            {"t.xlsx": write.xlsx(a=zip(OTHER_GERMAN, ENGLISH, GERMAN, strict=True))},
            {"path": "t.xlsx", "columns": {"en": 2, "de": [3, 1]}},
        ),
    ],
)
def test_several_references_are_read_in_each_way(load, files, data):
    assert [pair.texts for pair in load(files, data)] == list(zip(ENGLISH, GERMAN, OTHER_GERMAN, strict=True))


def test_what_is_no_translation_is_counted(load):
    units = (
        "<trans-unit><source>Alone</source><alt-trans><target>Geraten</target></alt-trans></trans-unit>"
        '<trans-unit><source>New</source><target state="needs-translation">New</target></trans-unit>'
        '<trans-unit restype="x-gettext-domain-header"><source>a</source><target>a</target></trans-unit>'
        '<trans-unit translate="no"><source>v1</source><target>v1</target></trans-unit>'
    )
    assert sides(load({"t.xlf": write.xliff_12(PAIRS, more=units)})) == PAIRS
    assert load.skipped == {"untranslated": 3}
    entries = (
        '\n#, fuzzy\n#~ msgid "Old"\n#~ msgstr "Alt"\n\nmsgid "Yes"\nmsgstr "Ja"\n\n#, c-format, '
        'fuzzy\nmsgid "a"\nmsgstr "b"\nmsgid "c"\nmsgstr ""\n'
    )
    assert sides(load({"t.po": write.po(PAIRS) + entries})) == [*PAIRS, ("Yes", "Ja")]
    assert load.skipped == {"fuzzy": 1, "untranslated": 1}


def test_xliff_that_a_tool_has_segmented_gives_its_segments(load):
    source, target = (
        "".join(f'<mrk mtype="seg" mid="{n}">{line}</mrk> ' for n, line in enumerate(side))
        for side in (ENGLISH, GERMAN)
    )
    unit = f"<trans-unit><source>All</source><seg-source>{source}</seg-source>"
    unit += f"<target>{target}</target></trans-unit>"
    assert sides(load({"t.sdlxliff": write.xliff_12([], more=unit)})) == PAIRS


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("n != 1", [("a file", "0"), ("files", "1")]),
        ("0", [("a file", "0")]),
        ("n==0 ? 0 : n==1 ? 1 : 2", [("a file", "1"), ("files", "2")]),
    ],
)
def test_plural_forms_follow_the_catalogues_rule(load, rule, expected):
    entry = 'msgid "a file"\nmsgid_plural "files"\n' + "".join(f'msgstr[{n}] "{n}"\n' for n in range(3))
    assert (
        sides(load({"t.po": write.po([], f"Plural-Forms: nplurals=3; plural={rule};\\n") + entry}))
        == expected
    )


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("One<ph>&lt;br/></ph>two", "One two"),
        ("One.<ept>&lt;/p></ept><bpt>&lt;p></bpt>two", "One. two"),
        ("Name<ph>\\tab </ph>age", "Name age"),
        ("Press<ph>{0}</ph>now<ph/>.", "Press now."),
        ("One <ph>&lt;br/></ph>two", "One two"),
        ("H<bpt>&lt;sub></bpt>2<ept>&lt;/sub></ept>O", "H2O"),
        ("<bpt>{\\b </bpt>Power<ept>}</ept>Point", "PowerPoint"),
        ("<bpt/>Pow<ept/><bpt/>er<ept/>", "Power"),
        ("<bpt/>Apples<ept/><bpt/>Pears<ept/>", "Apples Pears"),
        ("<bpt>&lt;b></bpt>Stop<ept>&lt;/b></ept><bpt>&lt;i></bpt>Do not<ept/>", "Stop Do not"),
        ("Click<ph>&lt;a>&lt;img/>&lt;/a></ph>now", "Click now"),
        ('un<ph>&lt;mq:rxt displaytext="&amp;lt;b&amp;gt;"/></ph>done', "undone"),
        ("E<ph>&lt;w:noBreakHyphen/></ph>Mail and hy\x1fphen", "E-Mail and hyphen"),
        ("hy<ph>&amp;shy;</ph>phen", "hyphen"),
        ('un<it pos="begin"/>done', "undone"),
        ("保存<ph/>する", "保存する"),
        ('a<x ctype="lb"/>b<g ctype="bold">c</g>d', "a bcd"),
        ('<g ctype="x-html-li">a</g><g ctype="x-html-li">b</g>', "a b"),
        (
            '<pc dataRefStart="td" dataRefEnd="td">a</pc>b<ph dataRef="bold"/>c<ph subType="xlf:lb"/>d',
            "a bc d",
        ),
    ],
)
def test_a_removed_code_neither_joins_words_nor_splits_one(load, marked, plain):
    originals = '<data id="td">&lt;td></data><data id="bold">&lt;b></data>'
    assert sides(load({"t.xlf": write.xliff_2([(marked, "x")], originals)})) == [(plain, "x")]
    if "dataRef" not in marked:
        assert sides(load({"t.tmx": write.tmx([(marked, "x")])})) == [(plain, "x")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("form", [write.tmx, write.xliff_12])
@pytest.mark.parametrize("character", ["\x0b", "&#x1C;", "&#0;", "\uffff", "&#xD83D;"])
def test_a_forbidden_character_costs_no_unit(load, form, character, encoding):
    # Enough units for some of the characters to lie across the blocks in which a file is read.
    pairs = [(f"a{character}b{n}", "&#xD83D;&#xDE00;&#9;ü") for n in range(3000)]
    assert sides(load({"t.xml": form(pairs).encode(encoding)})) == [(f"a b{n}", "😀\tü") for n in range(3000)]
    assert ["3,000 in all" in warning for warning in load.warnings] == [True]


@pytest.mark.parametrize(
    "content",
    [
        write.xliff_2([("&other;", "b")]),
        write.wmt_xml(["@"] * 6, {"A": GERMAN}).partition("\n")[2].replace("@", "&other;"),
    ],
)
def test_xml_never_pulls_in_another_file(load, tmp_path, content):
    (tmp_path / "other").write_text("private")
    with pytest.raises(UserError, match="not readable as XML"):
        load({"t.xml": f'<!DOCTYPE x [<!ENTITY other SYSTEM "{(tmp_path / "other").as_uri()}">]>{content}'})


def test_sgm_entities_are_markup_and_bare_signs_are_text(load):
    assert sides(load({"s.sgm": "<seg>R&amp;D & a <b &copy</seg>", "r": "x\n"})) == [
        ("R&D & a <b &copy", "x")
    ]


def test_a_workbook_needs_its_sheet_named_if_several_fit(load):
    files = {
        "t.xlsx": write.xlsx(
            Notes=[("Made by", "us")], Train=ROWS[:3], Test=[ROWS[0], *ROWS[3:], (42.0, 1.5)]
        )
    }
    with pytest.raises(UserError, match="'Train', 'Test' all fit; choose one with `sheet`"):
        load(files)
    assert sides(load(files, {"path": "t.xlsx", "sheet": "T*"})) == [*PAIRS, ("42", "1.5")]
    assert sides(load(files, {"path": "t.xlsx", "sheet": "Train"})) == PAIRS[:2]


def chat(*turns, keys=("messages", "role", "content")):
    return {keys[0]: [{keys[1]: speaker, keys[2]: words} for speaker, words in turns]}


@pytest.mark.parametrize(
    "record",
    [
        lambda a, b, one, other: {
            "instruction": f"Translate from {a} into {b}.",
            "input": one,
            "output": other,
        },
        lambda a, b, one, other: {"instruction": "Translate.", "input": one, "output": other},
        lambda a, b, one, other: {"instruction": f'Translate to {b}: "{one}"', "input": "", "output": other},
        lambda a, b, one, other: chat(
            ("system", f"You translate {a} to {b}."), ("user", one), ("assistant", other)
        ),
        lambda a, b, one, other: chat(("user", one), ("assistant", other)),
        lambda a, b, one, other: {
            "instruction": f'Translate to {b}: "{one}"',
            "output": f'"{other}"',
            "source": "web",
            "no": 1,
            "prediction": "",
        },
        lambda a, b, one, other: chat(("user", f"Translate into {b}. {one}"), ("assistant", other)),
        lambda a, b, one, other: chat(
            ("system", f"Translate to {b}; keep Latin terms."), ("user", one), ("assistant", other)
        ),
        lambda a, b, one, other: {
            "instruction": one,
            "input": f"Translate to {b}",
            "output": f"{b}: {other}",
        },
        lambda a, b, one, other: chat(
            ("user", f"Translate. {a}: {one} {b}:"), ("assistant", f"<think>Hm.</think>\n{other}")
        ),
        lambda a, b, one, other: chat(
            ("user", f"You are a translator.\nTranslate into {b}:\n{one}"), ("assistant", other)
        ),
        lambda a, b, one, other: chat(
            ("system", "Translate, then polish the result."), ("user", one), ("assistant", other)
        ),
        lambda a, b, one, other: chat(
            ("user", f"Translate this from {a} to {b}:\n{a}: {one}\n{b}:"), ("assistant", other)
        ),
        lambda a, b, one, other: chat(
            ("user", f"{one}\n\nPlease translate that into {b}."), ("assistant", other)
        ),
        lambda a, b, one, other: chat(
            ("human", f"Übersetze:\n{one}"), ("gpt", other), keys=("conversations", "from", "value")
        ),
    ],
)
def test_instruction_data_is_turned_the_right_way_and_loses_its_instructions(load, record):
    ways = [
        ("English", "German", *pair) if n % 2 else ("German", "English", *pair[::-1])
        for n, pair in enumerate(PAIRS)
    ]
    records = [record(*way) for way in ways]
    assert sides(load({"t.json": json.dumps(records, indent=1)}, complete=False)) == PAIRS
    assert [pair.direction for pair in load({"t.jsonl": json_lines(records)})] == ["de-en", "en-de"] * 3


def test_a_text_that_resembles_an_instruction_stays_whole(load):
    pairs = [
        ("Germany: exports fell.", "Deutschland: Die Ausfuhr sank."),
        ('"It is late."', "„Es ist spät.“"),
        ("He translated the English sign: keep out.", "Er übersetzte das Schild: Zutritt verboten."),
        *PAIRS,
    ]
    task = "Translate English to German."
    assert (
        sides(load({"t.jsonl": json_lines({"instruction": task, "input": a, "output": b} for a, b in pairs)}))
        == pairs
    )
    assert (
        sides(
            load(
                {
                    "t.jsonl": json_lines(
                        chat(("system", task), ("user", a), ("assistant", b)) for a, b in pairs
                    )
                }
            )
        )
        == pairs
    )


def test_partners_in_two_folders_need_one_name(load):
    with pytest.raises(UserError, match=r"en/b\.txt would go with de/c\.txt"):
        load({"en/a.txt": EN, "en/b.txt": EN, "de/a.txt": DE, "de/c.txt": DE}, ["en", "de"])
    with pytest.raises(UserError, match=r"t\.1\.en would go with t\.2\.de"):
        load({"t.1.en": EN, "t.2.en": EN, "t.2.de": DE, "t.3.de": DE}, ["*.en", "*.de"])


def test_a_prompt_whose_instruction_is_not_found_is_counted(load):
    prompts = [(f"Translate to German: {a}", b) for a, b in PAIRS] + [
        ('How do you say "It rains" in German?', "Es regnet.")
    ]
    assert (
        sides(load({"t.jsonl": json_lines(chat(("user", a), ("assistant", b)) for a, b in prompts)})) == PAIRS
    )
    assert load.skipped == {"instruction_not_found": 1}


@pytest.mark.parametrize(
    "first", ["{", '["a", "b"] c', "<html> is a tag", '<doc id="1">', "x" * 256 + "mustard"]
)
def test_one_odd_line_does_not_make_a_format(load, first):
    assert sides(load({"s": f"{first}\n{EN}", "r": f"x\n{DE}"})) == [(first, "x"), *PAIRS]


def test_the_codes_that_trados_defines_apart_are_looked_up(load):
    tags = '<tag-defs><tag id="1"><ph name="softhyphen">-</ph></tag></tag-defs>'
    units = write.xliff_12([('steam<x id="1"/>ship<x id="2"/>here', "x")]).replace("<body>", f"{tags}<body>")
    assert sides(load({"t.sdlxliff": units})) == [("steamship here", "x")]


def test_the_instruction_decides_where_the_text_cannot_and_other_tasks_are_counted(load):
    records = [
        {"instruction": "Translate into English.", "input": "1,5", "output": "1.5"},
        {"instruction": "Übersetze ins Deutsche.", "input": "2.5", "output": "2,5"},
        {"instruction": "Translate.", "input": "3.5", "output": "3,5"},
        {"instruction": "Translate English to French.", "input": "Yes.", "output": "Oui."},
        {"instruction": "translate english to norwegian", "input": ENGLISH[0], "output": "Bakeriet åpner."},
        {"instruction": "Übersetze ins Norwegische", "input": ENGLISH[0], "output": "Bakeriet åpner."},
        {"instruction": "Shorten this.", "input": ENGLISH[0], "output": "The bakery opens early."},
        {
            "instruction": "Summarize this English text in German.",
            "input": ENGLISH[0],
            "output": GERMAN[0][:30],
        },
        {"instruction": "Correct this English sentence.", "input": ENGLISH[1], "output": ENGLISH[1]},
        {
            "instruction": "Translate this code to Python.",
            "input": "puts 'hello, all'",
            "output": "print('hello, all')",
        },
    ]
    assert sides(load({"t.jsonl": json_lines(records)})) == [("1.5", "1,5"), ("2.5", "2,5")]
    assert load.skipped == {"unknown_direction": 1, "other_languages": 3, "not_a_translation": 4}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {
                "t.jsonl": json_lines(
                    chat(("user", f"How would you put {a} in German?"), ("assistant", b)) for a, b in PAIRS
                )
            },
            "cannot part the instruction",
        ),
        ({"t.xlf": write.xliff_12(PAIRS, ("en", "fr"))}, "no en and de text, only en to fr"),
        ({"t.po": write.po(PAIRS, "Language: fr\\n")}, "no en and de text, only fr"),
        ({"t.po": write.po(PAIRS)[:-9]}, "line 40: not valid PO"),
        ({"t.xlf": write.xliff_12(PAIRS)[:-30]}, "not readable as XML"),
        ({"t.xml": write.wmt_xml(ENGLISH, {"A": GERMAN}).replace('"de"', '"cs"')}, "only en to cs"),
        ({"t.jsonl": write.wmt_json(ENGLISH, refA=GERMAN[:5])}, "d2 have 2 and 3 paragraphs"),
        (
            {
                "t.jsonl": json_lines(
                    chat(
                        ("user", f"English: {a}\nGerman: {b}\nEnglish: {a[::-1]}\nGerman:"), ("assistant", b)
                    )
                    for a, b in PAIRS
                )
            },
            "cannot part the",
        ),
        ({"t.jsonl": json_lines([chat(("usr", "Hi"), ("assistant", "Hallo"))])}, "'usr' is none of"),
        ({"t.sgm": write.sgm("srcset", ENGLISH)}, "holds one language"),
        (
            {"s.sgm": write.sgm("srcset", ENGLISH), "r.sgm": write.sgm("refset", GERMAN).replace("d1", "d3")},
            "segment 1 is in the document d1",
        ),
        ({"a.tmx": write.tmx(PAIRS), "b.tmx": write.tmx(PAIRS[::-1])}, "give their folder or a pattern"),
        ({"s": EN, "r": DE.replace("\n", "\tZwei\n")}, "set `num_refs`"),
        ({"t.zip": write.zipped({"a.fr": "", "a.en": ""})}, "zip archive of a.en, a.fr, and not of two"),
        ({"t.xlsx": write.xlsx("XFC1000000", a=PAIRS)[:-5]}, "not readable as a workbook"),
        ({"t.xlsx": write.xlsx("XFC1000000", a=PAIRS)}, "limit of .* cells"),
        ({"t.docx": write.zipped({"word/document.xml": ""})}, "is a Word document"),
        ({"t.tsv": b"%PDF-1.7\n"}, "is a PDF"),
        ({"t.tar.gz": tar_of({"a.en": EN})}, "is a tar archive"),
        ({"s.en": "1\n00:00:01,000 --> 00:00:02,000\nHi\n", "r.de": "1\n2\n3\n"}, "s.en is SubRip subtitles"),
        ({"t.ts": '<?xml version="1.0"?>\n<!DOCTYPE TS>\n<TS version="2.1"/>'}, "is a Qt Linguist file"),
        ({"t.xml": "<pairs><a/></pairs>"}, "is XML with the root <pairs>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_by_its_cause(load, files, message):
    with pytest.raises(UserError, match=message):
        load(files)


@pytest.mark.parametrize(
    ("code", "label"),
    [
        ("pt_BR", "pt_PT"),
        ("pt_BR", "Text (pt-PT)"),
        ("zh_Hant", "zh-CN"),
        ("zh_TW", "zho_Hans"),
        ("sr_Latn", "sr_Cyrl_RS"),
    ],
)
def test_a_variety_that_was_asked_for_is_held_to(load, code, label):
    tag = label.removeprefix("Text (").removesuffix(")")
    for files in (
        {"t.tsv": f"en\t{label}\na\tb\n"},
        {"t.jsonl": json_lines([{"translation": {"en": "a", tag: "b"}}])},
        {"t.xlsx": write.xlsx(a=[("en", label), ("a", "b")])},
        {"t.en": "a\n", f"t.{tag}.txt": "b\n"},
        {"t.xlf": write.xliff_12([("a", "b")], ("en", tag))},
        {"t.po": write.po([("a", "b")], f"Language: {tag}\\n")},
    ):
        with pytest.raises(UserError, match=code):
            load(files, languages=("en", code))
    assert sides(load({"t.tsv": f"en\t{label}\t{code}\na\tb\tc\n"}, languages=("en", code))) == [("a", "c")]
    assert sides(load({"t.tsv": f"en\t{label}\na\tb\n"}, languages=("en", code[:2]))) == [("a", "b")]


def test_a_variety_is_also_known_by_its_name(load):
    with pytest.raises(UserError, match="is pt-PT"):
        load({"t.tsv": "English\tPortuguese (Portugal)\na\tb\n"}, languages=("en", "pt_BR"))


def test_a_real_file_of_wmt_gives_all_its_segments(load, real_data):
    pairs = load({}, str(real_data / "wmt22-de-en/wmttest2022.liv-en.all.xml"), ("liv", "en"))
    assert len(pairs) == len({pair.document for pair in pairs}) == 420
    assert all(pair.first and pair.second for pair in pairs)
