import json
import subprocess
import sys
import unicodedata
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import sentences
import taiyaku
from latex_runs import compiled
from sentences import as_lines
from taiyaku.cli.main import user_commands
from taiyaku.stats.comparisons import Comparison, ranks
from taiyaku.translation.scoring.system_names import short_names

# Six segments could never show a difference among six pairs.
ENGLISH, GERMAN, OTHER_GERMAN, OUTPUT = (
    4 * getattr(sentences, name) for name in ("ENGLISH", "GERMAN", "OTHER_GERMAN", "OUTPUT")
)


def first_words(lines, count):
    return [" ".join(line.split()[:count]) for line in lines]


SYSTEMS = {"weak": first_words(OUTPUT, 2), "good": OUTPUT, "twin": OUTPUT, "middle": first_words(OUTPUT, 4)}
FILES = ["--pair", "en-de", "--source", "s.en", "--reference", "r.de", "--resamples", "1000"]
PATHS = [f"runs/test.{name}.de" for name in SYSTEMS]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()
    for name, lines in {
        "s.en": ENGLISH,
        "r.de": GERMAN,
        **dict(zip(PATHS, SYSTEMS.values(), strict=True)),
    }.items():
        Path(name).write_text(as_lines(lines), encoding="utf-8")


def score(**keys):
    usual = {
        "pair": "en-de",
        "source": ENGLISH,
        "references": [GERMAN],
        "systems": SYSTEMS,
        "resamples": 1000,
    }
    return taiyaku.score(**usual | keys)


def command(*words):
    return CliRunner().invoke(user_commands(), ["score", *FILES, *words], catch_exceptions=False).stdout


def test_importing_is_light_and_scoring_loads_no_torch_and_prints_nothing():
    script = f"""
import sys, taiyaku
assert [name for name in sys.modules if name.startswith(("taiyaku.", "pandas", "numpy", "pydantic"))] == []
taiyaku.score(pair="en-de", source="s.en", references="r.de", systems={PATHS}, resamples=100)
taiyaku.load, taiyaku.Translator, taiyaku.__version__
assert "torch" not in sys.modules
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "", "")


def test_lists_and_paths_give_the_commands_columns_and_numbers():
    command("--out", "t.tsv", *PATHS)
    written = pd.read_csv("t.tsv", sep="\t")
    from_paths = score(source=Path("s.en"), references=["r.de"], systems=PATHS)
    pd.testing.assert_frame_equal(from_paths, written, check_dtype=False, check_exact=True)
    assert list(from_paths.system.unique()) == PATHS
    as_read = {name: pd.Series(lines) + "\r\n" for name, lines in SYSTEMS.items()}
    from_lists, labels = score(source=tuple(ENGLISH), systems=as_read), ["test_set", "system", "versus"]
    pd.testing.assert_frame_equal(
        from_lists.drop(columns=labels), from_paths.drop(columns=labels), check_exact=True
    )
    assert list(from_lists.system.unique()) == list(from_lists.name.unique()) == list(SYSTEMS)


def test_seeds_references_and_documents_come_as_lists_too():
    rows = score(
        references=[GERMAN, OTHER_GERMAN],
        systems={"NA": [SYSTEMS["weak"], Path(PATHS[1])]},
        documents=[number // 3 for number in range(len(ENGLISH))],
        metrics=["chrf"],
    )
    row = rows.iloc[0]
    assert (row.system, row.seeds, row.seed_sd > 0) == ("NA", 2, True)
    assert {"nrefs:2", "unit:document"} <= set(row.signature.split("|"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"references": GERMAN}, r"write references=\[lines\]"),
        ({"references": [[line] for line in GERMAN]}, r"lines, but references\[0\] has 1"),
        ({"references": []}, "references is empty"),
        ({"source": None}, "give a `source`"),
        ({"source": as_lines(ENGLISH)}, "one string, which is taken for a path"),
        ({"source": "missing.en"}, "cannot read missing.en"),
        (
            {"source": GERMAN, "references": [ENGLISH]},
            r'`source` and `references` are swapped.*trust=\["languages"\]',
        ),
        ({"systems": {"a": OUTPUT[1:]}}, "a has .* lines"),
        ({"systems": {"a": [*OUTPUT[1:], float("nan")]}}, r"a\[\d+\] is nan, and not text"),
        ({"systems": {"a": set(OUTPUT)}}, "is a set; give a list"),
        ({"systems": [OUTPUT]}, "need names"),
        ({"systems": {}}, "no system"),
        ({"metrics": ["blue"]}, "`metrics`: cannot score 'blue'"),
        ({"documents": [1, 2]}, "a name for each of its segments"),
        ({"out": "t.xlsx"}, "`out`: .xlsx is no format"),
        ({"pair": ("en", "de")}, "not a language"),
    ],
)
def test_bad_input_raises_the_one_error_in_the_functions_own_words(keys, message):
    with pytest.raises(taiyaku.UserError, match=message):
        score(**keys)


def test_what_the_command_warns_of_is_a_python_warning_at_the_callers_line():
    with pytest.warns(taiyaku.DataWarning, match="another Unicode normalisation") as caught:
        score(systems={"nfd": [unicodedata.normalize("NFD", line) for line in OUTPUT]})
    assert caught[0].filename == __file__


def test_the_command_prints_a_row_for_each_system_under_a_short_or_given_name():
    Path("lr=0.1.de").write_text(as_lines(OUTPUT), encoding="utf-8")
    header, _, *rows = (
        line for line in command(f"Ours={PATHS[0]}", *PATHS[1:3]).splitlines() if line[:1] == "|"
    )
    assert [cell.strip() for cell in header.split("|")[1:4]] == ["System", "BLEU", "chrF"]
    assert [(row.split("|")[1].strip(), "*" in row) for row in rows] == [
        ("Ours", False),
        ("good", True),
        ("twin", True),
    ]
    assert "| lr=0.1.de " in command("lr=0.1.de")
    with pytest.raises(taiyaku.UserError, match="two systems are called a"):
        command(f"a={PATHS[0]}", f"a={PATHS[1]}")


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("x/wmt.de-en.hyp.Online-B.en x/wmt.de-en.hyp.Online-W.en", "Online-B Online-W"),
        ("/runs/a/out/hyp.txt /runs/b/out/hyp.txt", "a b"),
        ("runs/old/base.de runs/new/tuned.de", "base tuned"),
        ("a/x.de a/y.de b/x.de", "a/x a/y b/x"),
        ("lr0.1.de lr0.3.de", "lr0.1 lr0.3"),
        ("hyp.de hyp.new.de", "hyp hyp.new"),
        ("t.xml#A t.xml#B", "A B"),
        ("seeds/a/ ./seeds/b", "a b"),
        ("dir/only.de", "only.de"),
    ],
)
def test_a_name_is_the_shortest_part_that_tells_the_paths_apart(paths, names):
    assert short_names(paths.split()) == names.split()


def test_no_two_systems_get_one_name():
    assert short_names(["a.de", "b.de", "./a.de"], taken=["b"]) == ["a", "b (2)", "a (2)"]


def test_all_pairs_are_one_family_for_each_metric_and_give_ranks_and_clusters():
    rows = score(all_pairs=True, out="t.md").query("metric == 'chrf'")
    tests = rows.dropna(subset="versus")
    assert len({frozenset(pair) for pair in zip(tests.system, tests.versus, strict=True)}) == len(tests) == 6
    assert list(tests.p_adjusted) == list(Comparison(dict(enumerate(tests.p_value))).p_adjusted.values())
    ranked = {row.system: (row.rank_low, row.rank_high, row.cluster) for row in rows.itertuples()}
    assert ranked == {"good": (1, 2, 1), "twin": (1, 2, 1), "middle": (3, 3, 2), "weak": (4, 4, 3)}
    listed = [line.split("|")[2].strip() for line in Path("t.md").read_text().splitlines()[4:8]]
    assert listed == ["good", "twin", "middle", "weak"]


def test_a_cluster_ends_only_where_all_above_beat_all_below():
    assert list(ranks("abc", {("a", "c")}).values()) == [(1, 2, 1), (1, 3, 1), (2, 3, 1)]
    assert list(ranks("abc", {("a", "b"), ("b", "c")}).values()) == [(1, 2, 1), (2, 2, 1), (2, 3, 1)]


@pytest.mark.parametrize("suffix", ["tsv", "CSV", "json", "md", "tex"])
def test_out_follows_its_extension_and_replaces_only_a_table_of_scores(suffix, tmp_path):
    path, systems = Path(f"t.{suffix}"), {"=a_b & 50% \\x": OUTPUT, "weak": SYSTEMS["weak"]}
    score(out=path, systems={"earlier": OUTPUT}, all_pairs=True)
    scores, text = score(out=path, systems=systems), path.read_text(encoding="utf-8")
    if suffix == "json":
        assert [(row["system"], row["score"]) for row in json.loads(text)] == list(
            zip(scores.system, scores.score, strict=True)
        )
    elif suffix in ("tsv", "CSV"):
        read = pd.read_csv(path, sep="," if suffix == "CSV" else "\t")
        assert (list(read.score), read.system[0]) == (list(scores.score), "'=a_b & 50% \\x")
    else:
        shown = compiled(tmp_path, r"\input{t.tex}") if suffix == "tex" else text
        assert f"{scores.score[0]:.1f} " in shown and "& 50%" in shown and "tok:13a" in shown
    path.write_text(own := f"My paper\n{text}\nand more", encoding="utf-8")
    with pytest.raises(taiyaku.UserError, match="is not a table of scores"):
        score(out=path)
    assert path.read_text(encoding="utf-8") == own
