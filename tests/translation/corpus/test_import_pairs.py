import json
import re
import subprocess
import sys
from collections import Counter

import pytest
import typer
from typer.testing import CliRunner

from taiyaku.cli.pairs import import_command
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Job
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.corpus import Corpus
from taiyaku.data.sources import resolve
from taiyaku.report.translation.filter_page import filter_summary
from taiyaku.translation.corpus import import_pairs, repeats

EN_JA = ("en", "ja")
MORNING = ("Good morning to all of you.", "皆さん、おはようございます。")
RAIN = ("It has been raining since yesterday.", "昨日から雨が降っています。")
LONG = ("word " * 2001, "とても長い文です。")
UNTIDY = [MORNING, ("No translation.", "\u3000"), RAIN, MORNING, LONG, (MORNING[0], "おはよう。")]


@pytest.fixture
def imported(tmp_path_factory):
    """Run the stage on pairs or on a catalogue set, and return its facts and its folder."""

    def run(data, role="corpus", deduplicate=True, languages=EN_JA, **keys):
        folder = tmp_path_factory.mktemp("import")
        if isinstance(data, str):
            dataset = DataSet(name=data, **keys)
        else:
            (folder / "in.tsv").write_text("".join(f"{first}\t{second}\n" for first, second in data))
            dataset = DataSet(path=str(folder / "in.tsv"), **keys)
        source = resolve(dataset, languages, "corpus")
        settings = import_pairs.StageSettings(
            source=source, languages=languages, role=role, deduplicate=deduplicate
        )
        return import_pairs.run(settings, Job(out=folder, work=folder)), folder

    return run


def sides(folder):
    return [pair[:2] for pair in Corpus(folder).pairs(EN_JA)]


@pytest.mark.parametrize(
    ("role", "deduplicate", "kept", "dropped"),
    [
        ("corpus", True, [0, 2, 5], {"duplicate": 1, "empty": 1, "too_long": 1}),
        ("corpus", False, [0, 2, 3, 5], {"empty": 1, "too_long": 1}),
        ("train", True, [0, 2, 3, 5], {"empty": 1, "too_long": 1}),
        ("test", True, [0, 1, 2, 3, 4, 5], {}),
    ],
)
def test_each_role_drops_its_own_and_counts_it(imported, role, deduplicate, kept, dropped):
    facts, folder = imported(UNTIDY, role, deduplicate)
    assert sides(folder) == [UNTIDY[index] for index in kept]
    assert (facts["read"], facts["kept"], facts["dropped"]) == (6, len(kept), dropped)
    warnings = {"train": ["dropped 1 empty, 1 too_long"], "test": ["1 of 6 segments have an empty side"]}
    assert [text.partition(": ")[2] for text in facts["warnings"]] == warnings.get(role, [])


def test_duplicates_are_found_across_batches(imported, monkeypatch):
    monkeypatch.setattr(repeats, "_ROWS_PER_LOOKUP", 2 * 3)
    assert sides(imported([MORNING, RAIN] * 5)[1]) == [MORNING, RAIN]


@pytest.mark.parametrize("role", ["corpus", "test"])
@pytest.mark.parametrize("pairs", [[], [("en", "ja")], [("Hello.", "")]])
def test_nothing_left_is_an_error(imported, pairs, role):
    with pytest.raises(UserError, match=r"in\.tsv has no usable pair of en and ja"):
        imported(pairs, role)


def test_a_sample_is_seeded_exact_and_spread_over_the_clean_pairs(imported):
    pairs = [(f"This is sentence {number:03}.", f"これは{number}番目の文です。") for number in range(400)]
    facts, folder = imported(pairs * 2, sample=100, seed=1)
    sample = sides(folder)
    assert facts["dropped"] == {"duplicate": 400, "not_sampled": 300}
    assert sample == sorted(set(sample) & set(pairs))
    assert 35 <= len(set(sample) & set(pairs[:200])) <= 65
    assert sides(imported(pairs, sample=100, seed=1)[1]) == sample
    assert sides(imported(pairs, sample=100, seed=2)[1]) != sample


def test_a_sample_larger_than_the_set_keeps_all_and_says_so(imported):
    facts, folder = imported([MORNING, RAIN], sample=10)
    assert sides(folder) == [MORNING, RAIN]
    assert "`sample` is 10, but there are 2" in facts["warnings"][0]


def test_a_set_with_two_directions_is_sampled_in_each(imported, real_data):
    _, folder = imported("wmt22", "test", sample=40)
    assert [len(Corpus(folder).direction(*way)) for way in (EN_JA, EN_JA[::-1])] == [40, 40]


def test_planted_faults_are_counted_before_and_after(imported):
    facts, folder = imported("synthetic/corpus", languages=("ja", "en"))
    planted = [pair.planted for pair in synthetic_pairs("corpus") if pair.planted]
    assert facts["planted"] == {kind: planted.count(kind) for kind in set(planted)}
    assert facts["planted_kept"] == {**facts["planted"], "duplicate": 0}
    assert (facts["synthetic"], facts["warnings"]) == (True, [])
    assert sides(folder)[0] == synthetic_pairs("corpus")[0][:2]


@pytest.mark.parametrize("deduplicate", [False, True])
def test_the_filter_gets_no_credit_for_planted_pairs_that_were_not_sampled(imported, deduplicate):
    facts, folder = imported("synthetic/corpus", deduplicate=deduplicate, sample=500)
    kept = Counter(pair.planted for pair in Corpus(folder).pairs(EN_JA))
    duplicates = "120 of 120" if deduplicate else f"0 of {kept['duplicate']}"
    assert (
        f"caught: 0 of {kept['copied']} copied, {duplicates} duplicate, 0 of {kept['misaligned']} misaligned."
    ) in " ".join(" ".join(filter_summary(facts)).split())


def test_a_segment_over_the_limit_is_named_by_the_start_of_both_sides(tmp_path):
    records = [{"en": "Hello.", "ja": "あ"}, {"en": "Two\nlines.", "ja": "長" * 1_000_001}]
    (tmp_path / "in.json").write_text(json.dumps(records))
    with pytest.raises(
        UserError, match=r"pair 2 \('Two\\nlines\.' / '長{40}'\.\.\.\): longer than the limit"
    ):
        command(tmp_path / "in.json", "--pair", "en-ja", "--out", tmp_path / "out.tsv")


@pytest.mark.parametrize(
    ("pairs", "languages", "message"),
    [
        ([MORNING, RAIN], ("en_GB", "de"), "the de side of .* looks like Japanese"),
        ([(MORNING[0], RAIN[0]), (RAIN[0], MORNING[0])], EN_JA, "the ja side of .* looks like English"),
    ],
)
def test_a_side_in_the_wrong_language_is_refused_unless_it_is_trusted(imported, pairs, languages, message):
    with pytest.raises(UserError, match=message):
        imported(pairs, "train", languages=languages)
    [warning] = imported(pairs, "train", languages=languages, trust=["languages"])[0]["warnings"]
    assert re.match(message, warning)


@pytest.mark.parametrize("pairs", [[MORNING[::-1], RAIN[::-1]], [MORNING] * 60 + [RAIN[::-1]] * 3000])
def test_swapped_sides_are_refused(imported, pairs):
    with pytest.raises(UserError, match="the sides look swapped, with ja text where en is expected"):
        imported(pairs, "train")


def command(*arguments):
    app = typer.Typer()
    app.command()(import_command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_command_writes_pairs_and_prints_counts(tmp_path):
    source, out = tmp_path / "it's {a} $b.csv", tmp_path / "new folder/out.jsonl"
    source.write_text("".join(f"7;{ja};{en}\n" for en, ja in [MORNING, RAIN, MORNING]), encoding="cp932")
    result = command(source, "--pair", "en-ja", "--out", out, "--encoding", "cp932", "--columns", "3, 2")
    assert result.output == "read 3\ndropped 1 duplicate\nkept 2\n"
    assert list(map(json.loads, out.read_text().splitlines())) == [
        {"en": en, "ja": ja} for en, ja in (MORNING, RAIN)
    ]
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "in.tsv"], "in.tsv is also an input"),
        (["--out", "out.tsv", "--encoding", "klingon"], "--encoding: 'klingon' is not"),
        (["--out", "out.tsv", "--columns", "0,1"], "--columns: 0 is not a column"),
        (["--out", "out.tsv", "--columns", "1,3"], "no column 3"),
    ],
)
def test_the_command_refuses_without_writing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.tsv").write_text("a\tあ\n")
    with pytest.raises(UserError, match=message):
        command("in.tsv", "--pair", "en-ja", *arguments)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"in.tsv": "a\tあ\n"}


@pytest.mark.parametrize(
    ("module", "heavy"), [("cli.pairs", "torch pyarrow numpy requests"), ("data.sources", "torch requests")]
)
def test_help_and_planning_import_nothing_heavy(module, heavy):
    script = f"import sys, taiyaku.{module}; print(sorted(set({heavy.split()}) & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "\n{0}\t{1}\n \t\n{2}\t{3}\n\n"),
        ("a.tsv", 'Title\n\n"en"\t"ja"\n{0}\t{1}\n""\t""\n{2}\t{3}\n\r\n'),
        ("a.csv", 'en,ja,note\n,,\n"{0}",{1},"a\n\nb"\n\n{2},{3},\n,,\n'),
        ("a.jsonl", '\n{{"en": "{0}", "ja": "{1}"}}\n\n \n{{"en": "{2}", "ja": "{3}"}}\n'),
    ],
)
@pytest.mark.parametrize(("role", "sample"), [("corpus", None), ("test", None), ("train", 2)])
def test_empty_rows_of_a_table_are_counted(tmp_path, name, text, role, sample):
    (tmp_path / name).write_text(text.format(*MORNING, *RAIN))
    source = resolve(DataSet(path=str(tmp_path / name), sample=sample), EN_JA, "")
    settings = import_pairs.StageSettings(source=source, languages=EN_JA, role=role)
    facts = import_pairs.import_pairs(settings, tmp_path)
    assert sides(tmp_path) == [MORNING, RAIN]
    assert (facts["read"], facts["dropped"]) == (5, {"empty_row": 3})
