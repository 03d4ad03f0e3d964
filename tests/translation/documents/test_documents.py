# ruff: noqa: E501
"""The stand-in for a model writes capitals, so that what was translated shows, and what was kept."""

import io
import re

import pytest
from babel.messages.pofile import read_po
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import Text
from taiyaku.data.markup import placeholders_in
from taiyaku.models.generation.generator import Translation
from taiyaku.models.generation.protected import text_of
from taiyaku.translation.documents.formats import FORMATS, arriving_lines
from taiyaku.translation.documents.passages import Passage, PassageTranslator, message_pieces


class Model:
    def __init__(self, change=str.upper, languages=("en", "de")):
        self.seen, self.flags, self._change = [], [], change
        self.passages = PassageTranslator(
            self, languages, lambda line, fault: self.flags.append((line, fault))
        )

    def __call__(self, sources):
        self.seen += sources
        return [Translation("", self._change(source), "ENDLESS" in source) for source in sources]

    def message(self, text):
        return text_of(self.passages([Passage(1, message_pieces(text))])[0].pieces)

    def document(self, folder, kind, content):
        (folder / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return "".join(f"{line}\n" for line in FORMATS[kind].translate(Text(folder / "file"), self.passages))


def without_stand_ins(text):
    return re.sub(r"\S*[\d%{<`/]\S*", "", text).upper()


def test_a_passage_is_split_into_sentences_and_its_layout_stays():
    model = Model()
    assert (
        model.message("  It is 5 p.m. now.  Go home!\n\tOr stay.\n")
        == "  IT IS 5 P.M. NOW.  GO HOME!\n\tOR STAY.\n"
    )
    assert (model.seen, model.flags) == (["It is 5 p.m. now.", "Go home!", "Or stay."], [])


@pytest.mark.parametrize(
    ("source", "languages", "outputs", "expected"),
    [
        ("本です。<b>次です。</b>", ("ja", "en"), ["A book.", "Next."], "A book. <b>Next.</b>"),
        ("<b>本です。</b>次です。", ("ja", "en"), ["A book.", "Next."], "<b>A book.</b> Next."),
        ("A book. Next.", ("en", "ja"), ["本です。", "次です。"], "本です。次です。"),
        (
            "これは<b>本</b>です。",
            ("ja", "en"),
            ["It is a X1 book X2 indeed."],
            "It is a <b>book</b> indeed.",
        ),
    ],
)
def test_gaps_follow_the_target_language(source, languages, outputs, expected):
    assert Model(lambda _: outputs.pop(0), languages).message(source) == expected


def test_named_placeholders_may_change_places_and_unnamed_ones_may_not():
    model = Model(lambda text: " ".join(text.split()[::-1]))
    assert model.message("copy {a} to %(b)s now") == "now %(b)s to {a} copy"
    assert not model.flags
    assert model.message("copy %s to %d now") == "copy %s to %d now"
    assert "translated in pieces" in model.flags[0][1]


KEPT = [
    "%s",
    "%(n)d",
    "{0}",
    "{name}",
    "${x}",
    "<b>",
    "</b>",
    "<br/>",
    "`a b`",
    "https://a.example/x_y",
    "&amp;",
    "%1",
]
WORDS = ["the cat", "sat.", "Then", "it left", ",", "\n", "猫。"]


@given(
    st.lists(st.sampled_from(KEPT + WORDS), max_size=10),
    st.sampled_from(
        [str.upper, without_stand_ins, lambda text: f"{text} {text}", lambda text: text[::-1], lambda _: ""]
    ),
)
def test_whatever_the_model_does_placeholders_come_through_or_the_line_is_flagged(parts, change):
    source, model = " ".join(parts), Model(change)
    output = model.message(source)
    assert not placeholders_in(source) - placeholders_in(output)
    assert model.flags or placeholders_in(output) == placeholders_in(source)
    assert output.count("\n") == source.count("\n")


def test_text_keeps_its_lines_and_joins_only_a_sentence_that_was_wrapped(tmp_path):
    source = """A title
=======

  - an item with https://a.example/x in it
  - another

This sentence is wrapped over two lines, as a text editor would do
it for you. ENDLESS talk follows.
One line, one sentence.
"""
    model = Model()
    assert model.document(tmp_path, "text", source) == (
        source.upper()
        .replace("HTTPS://A.EXAMPLE/X", "https://a.example/x")
        .replace("TALK FOLLOWS", "talk follows")
    )
    assert "This sentence is wrapped over two lines, as a text editor would do it for you." in model.seen
    assert model.flags == [(8, "left as it is, since its translation was cut off: 'ENDLESS talk follows.'")]


PAGE = """---
title: stays
---
# A *title* {#anchor}

Second title
------------

> Run `make all` as **the guide** says, or
> see [the page](docs/a_(b).md "a tip") and <https://a.example>. Then
> stop.\\
> A new line with [a name] and [text][a name], but [not one].

1. An item with ![a cat](cat.png)
   - [ ] a task with snake_case and \\*stars\\*

```python
print("stays")
```

    stays too

| Head | Head |
|---|--:|
| a \\| b | `code` |

<div align="center">Words in a block</div>

[a name]: https://a.example/name
"""
TRANSLATED = """---
title: stays
---
# A *TITLE* {#anchor}

SECOND TITLE
------------

> RUN `make all` AS **THE GUIDE** SAYS, OR SEE [THE PAGE](docs/a_(b).md "a tip") AND <https://a.example>. THEN STOP.\\
> A NEW LINE WITH [A NAME][a name] AND [TEXT][a name], BUT [NOT ONE].

1. AN ITEM WITH ![A CAT](cat.png)
   - [ ] A TASK WITH snake_case AND \\*STARS\\*

```python
print("stays")
```

    stays too

| HEAD | HEAD |
|---|--:|
| A \\| B | `code` |

<div align="center">Words in a block</div>

[a name]: https://a.example/name
"""


def test_markdown_keeps_its_blocks_code_links_and_emphasis(tmp_path):
    model = Model()
    assert model.document(tmp_path, "markdown", PAGE) == TRANSLATED
    assert model.flags == [(27, "left as it is, since it is a block of HTML")]


def test_what_the_model_writes_stays_text_in_markdown(tmp_path):
    model = Model(lambda _: "1. Mai | *so* <b>")
    assert model.document(tmp_path, "markdown", "May 1\n\n| Day |\n|-|\n") == (
        "1\\. Mai | \\*so\\* \\<b>\n\n| 1. Mai \\| \\*so\\* \\<b> |\n|-|\n"
    )


def test_a_flag_names_the_line_of_its_sentence(tmp_path):
    model = Model(without_stand_ins)
    output = model.document(tmp_path, "markdown", "Intro.\n\nAll is well.\nThen use `x` here.\nPay 30 now.\n")
    assert "THEN USE `x` HERE." in output
    assert [(line, fault[:20]) for line, fault in model.flags] == [
        (4, "translated in pieces"),
        (5, "its numbers changed:"),
    ]


CATALOGUE = r"""# A comment
msgid ""
msgstr ""
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#: a.py:1
msgid "Done already"
msgstr "Schon fertig"

#~ msgid "old"
#~ msgstr "alt"

#, python-format
msgctxt "menu"
msgid ""
"&Open \"%(name)s\"\n"
"now"
msgstr ""

#, python-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

#. For the translator
#, c-format
#| msgid "before"
msgid "ENDLESS %s talk"
msgstr ""

# The end
"""


@pytest.mark.parametrize(
    ("target", "plurals", "doubtful"),
    [
        ("de", ("ONE FILE", "%d FILES"), []),
        ("ja", ("%d FILES",), []),
        ("pl", ("ONE FILE", "%d FILES", "%d FILES"), [23]),
        ("fr", ("ONE FILE", "%d FILES"), []),
        ("is", ("%d FILES", "%d FILES"), [23]),
    ],
)
def test_a_catalogue_gets_its_empty_messages_and_its_header(tmp_path, target, plurals, doubtful):
    model = Model(languages=("en", target))
    output = model.document(tmp_path, "po", CATALOGUE)
    catalogue = read_po(io.StringIO(output), abort_invalid=True)
    assert (str(catalogue.locale), catalogue.charset, catalogue.num_plurals) == (
        target,
        "utf-8",
        len(plurals),
    )
    assert [(each.string, each.fuzzy) for each in catalogue if each.id] == [
        ("Schon fertig", False),
        ('&OPEN "%(name)s"\nNOW', False),
        (plurals, bool(doubtful)),
        ("ENDLESS %s talk", True),
    ]
    assert sorted(line for line, _ in model.flags) == [*doubtful, 31]
    assert '#. For the translator\n#, fuzzy, c-format\n#| msgid "before"\n' in output
    assert all(
        line in output for line in ("# A comment\n", '#~ msgid "old"\n#~ msgstr "alt"\n', "# The end\n")
    )
    assert Model(languages=("en", target)).document(tmp_path, "po", output) == output


def test_a_catalogue_of_another_language_is_refused_and_one_without_a_header_gets_it(tmp_path):
    with pytest.raises(UserError, match="has `Language: fr`, where --pair has de"):
        Model().document(tmp_path, "po", CATALOGUE.replace("Language: ", "Language: fr"))
    catalogue = read_po(
        io.StringIO(Model().document(tmp_path, "po", 'msgid "Hi"\nmsgstr ""\n')), abort_invalid=True
    )
    assert (str(catalogue.locale), catalogue["Hi"].string) == ("de", "HI")


FIRST = """<?xml version="1.0" encoding="ISO-8859-1"?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2"><file source-language="en-US"><body>
<!-- stays -->
<trans-unit id="1"><source>Café <g id="1">is open</g> at <x id="2"/> &amp; <ph id="3">{n}</ph>.</source><note>n</note></trans-unit>
<trans-unit id="2"><source>Done</source><target state="final">Fertig</target></trans-unit>
<trans-unit id="3" translate="no"><source>Locked</source></trans-unit>
<trans-unit id="4"><source>One two. ENDLESS.</source><seg-source><mrk mtype="seg" mid="1">One two.</mrk> <mrk mtype="seg" mid="2">ENDLESS.</mrk></seg-source><target/></trans-unit>
</body></file></xliff>"""
SECOND = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"><file id="f"><unit id="1">
<segment><source>Say <pc id="1">it</pc> to <mrk id="m" translate="no">Acme</mrk>.</source></segment>
</unit></file></xliff>"""


def test_xliff_gets_targets_with_the_sources_codes(tmp_path):
    model = Model()
    output = model.document(tmp_path, "xliff", FIRST.encode("latin-1"))
    assert re.findall("<target.*?</target>", output) == [
        '<target state="translated" state-qualifier="mt-suggestion">CAFÉ <g id="1">IS OPEN</g> AT <x id="2"/> '
        '&amp; <ph id="3">{n}</ph>.</target>',
        '<target state="final">Fertig</target>',
        '<target state="needs-review-translation" state-qualifier="mt-suggestion">'
        '<mrk mtype="seg" mid="1">ONE TWO.</mrk> <mrk mtype="seg" mid="2">ENDLESS.</mrk></target>',
    ]
    assert [line for line, _ in model.flags] == [7]
    assert "</target><note>" in output and "<!-- stays -->" in output
    assert etree.fromstring(output.encode())[0].get("target-language") == "de"

    output = model.document(tmp_path, "xliff", SECOND)
    assert '<target>SAY <pc id="1">IT</pc> TO <mrk id="m" translate="no">Acme</mrk>.</target>' in output
    assert 'trgLang="de"' in output and '<segment state="translated">' in output
    with pytest.raises(UserError, match='srcLang="en", where --pair has de'):
        Model(languages=("de", "en")).document(tmp_path, "xliff", SECOND)


class Trickle(io.BytesIO):
    def read1(self, _):
        return super().read1(2)


def test_lines_arrive_whole_however_their_bytes_do():
    lines = [
        line
        for batch in arriving_lines(Trickle("\ufeff猫\r\n\nb\u2028c\nend".encode()), "utf-8")
        for line in batch
    ]
    assert lines == ["猫", "", "b\u2028c", "end"]
    with pytest.raises(UserError, match="line 3: this is not utf-8"):
        list(arriving_lines(io.BytesIO(b"a\nb\n\xe9\n"), "utf-8"))


@pytest.mark.parametrize(
    ("kind", "source", "expected"),
    [
        ("text", "Use pandas.DataFrame on .NET now.\n", None),
        ("text", "Name\t\tValue here   and there\n", None),
        ("markdown", "A note.[^1] Next.\n\n[^1]: First one\n[^2]: Second one\n", None),
        ("markdown", "Term\n: its meaning\n", None),
        ("markdown", "# Title { #id }\n", "# TITLE { #id }\n"),
        (
            "markdown",
            "$$\nx = a\n+ b\n\ny\n$$\n\nSo \\(a + b\\) is.\n",
            "$$\nx = a\n+ b\n\ny\n$$\n\nSO \\(a + b\\) IS.\n",
        ),
        ("markdown", "---\n\ntitle: x\nb: y\n---\nText\n", "---\n\ntitle: x\nb: y\n---\nTEXT\n"),
    ],
)
def test_what_only_looks_like_running_text_keeps_its_shape(tmp_path, kind, source, expected):
    model = Model()
    assert (model.document(tmp_path, kind, source), model.flags) == (expected or source.upper(), [])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("E&xit", "&EXIT"),
        ("Pre_ferences", "_PREFERENCES"),
        ("Save _As", "_SAVE AS"),
        ("set max_size &amp; go", "SET max_size &amp; GO"),
        ("on %-e %b, %m and 2%s of %<PRIu64> in %L1", "ON %-e %b, %m AND 2%s OF %<PRIu64> IN %L1"),
        ("bad branch.%s.options", "BAD BRANCH.%s.OPTIONS"),
        ("-B  print it", "-B  PRINT IT"),
        ("use `foo' and `bar'", "USE `FOO' AND `BAR'"),
    ],
)
def test_a_programs_message_keeps_its_directives_columns_and_shortcut(source, expected):
    assert Model().message(source) == expected


@pytest.mark.parametrize(
    ("flag", "output"), [("c-format", "%d % benutzt"), ("python-brace-format", "%d { benutzt")]
)
def test_a_format_string_that_would_crash_its_program_is_fuzzy(tmp_path, flag, output):
    written = Model(lambda _: output).document(
        tmp_path, "po", f'#, {flag}\nmsgid "Used %d percent"\nmsgstr ""\n'
    )
    assert f"#, fuzzy, {flag}" in written


@pytest.mark.parametrize(
    ("target", "changes", "flags"),
    [
        ('<target state="final"><x id="1"/></target>', False, 0),
        ('<target state="final"/>', False, 0),
        ("<target>Hello there</target>", True, 0),
        ('<target><mrk mtype="seg" mid="1">Hallo</mrk><mrk mtype="seg" mid="2"/></target>', False, 1),
        ('<seg-defs><seg locked="true"/></seg-defs>', False, 0),
    ],
)
def test_xliff_leaves_what_is_signed_off_or_locked_and_names_what_is_half_done(
    tmp_path, target, changes, flags
):
    model = Model()
    source = f'<xliff version="1.2"><file><trans-unit><source>Hello there</source>{target}</trans-unit></file></xliff>'
    assert ("HELLO" in model.document(tmp_path, "xliff", source), len(model.flags)) == (changes, flags)


def test_lines_are_counted_across_hard_breaks_and_a_notes_hidden_paragraph_is_named(tmp_path):
    model = Model(without_stand_ins)
    model.document(tmp_path, "markdown", "One  \ntwo  \nPay 30 now.\n\n!!! note\n\n    Hidden.\n")
    assert sorted(line for line, _ in model.flags) == [3, 7]


@pytest.mark.parametrize("language", ["en", "de"])
def test_a_sentence_may_end_or_start_with_a_placeholder(language):
    model = Model(languages=(language, "fr"))
    model.message("Open {file}. Then wait. {name} will call.")
    assert model.seen[:3] == ["Open {file}.", "Then wait.", "{name} will call."]


def test_a_translation_that_lost_most_of_its_source_is_flagged():
    model = Model(lambda source: source.partition(",")[0].upper())
    model.message("Be careful, for the ferry leaves the harbour at seven every morning. Yes, please.")
    assert [fault.partition(":")[0] for _, fault in model.flags] == ["it is under half as long as its source"]
