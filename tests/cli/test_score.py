import gzip
import json
import subprocess
import sys
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from taiyaku.cli.score import score_command
from taiyaku.config.errors import UserError
from taiyaku.config.stage import RECORD, Job
from taiyaku.config.systems import System
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.formats.lines import read_lines
from taiyaku.stats.comparisons import paired_test
from taiyaku.stats.resampling import Measured, bootstrap
from taiyaku.stats.tables import read_table
from taiyaku.translation.scoring import compare, measure
from taiyaku.translation.scoring.metrics.table import METRICS, Scorer
from taiyaku.translation.systems.segments import Translation, write_segments

app = typer.Typer()
app.command()(score_command)

PAIRS = synthetic_pairs("dev")[:30]
ENGLISH, JAPANESE = [pair.first for pair in PAIRS], [pair.second for pair in PAIRS]
FILES = ["--pair", "en-ja", "--source", "src.en", "--reference", "ref.ja"]


@pytest.fixture(autouse=True)
def small_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {"src.en": ENGLISH, "ref.ja": JAPANESE, "weak.ja": JAPANESE[::-1], "good.ja": ["", *JAPANESE[1:]]}
    for name, lines in texts.items():
        Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def score(*arguments):
    """A later option replaces an earlier one."""
    words, options = iter(["--out", "out/scores.tsv", *map(str, arguments)]), {}
    systems = []
    for word in words:
        if word.startswith("--"):
            options[word] = next(words)
        else:
            systems.append(word)
    CliRunner().invoke(app, [*chain(*options.items()), *systems], catch_exceptions=False)
    return read_table(Path("out/scores.tsv"))


def column(rows, name, metric):
    return [row[name] for row in rows if row["metric"] == metric]


def seed_folder(name, *right):
    """Each seed has this many lines right."""
    Path(name).mkdir()
    for seed, count in enumerate(right):
        lines = JAPANESE[:count] + ["何"] * (len(JAPANESE) - count)
        Path(name, f"seed {seed}.ja").write_text("\n".join(lines) + "\n", encoding="utf-8")


def test_a_folder_is_one_system_whose_test_covers_its_seeds():
    seed_folder("low", 2, 3, 1)
    seed_folder("steady", 20, 21, 19)
    seed_folder("lucky", 30, 1, 29)
    Path("low/.DS_Store").write_bytes(b"\0\xff")
    rows = score(*FILES, "--metrics", "chrf", "low", "steady/", "lucky", "good.ja")
    low, steady, lucky, lone = (row for row in rows if row["metric"] == "chrf")
    alone = list(map(float, column(score(*FILES, *sorted(Path("lucky").iterdir())), "score", "chrf")))
    assert (float(lucky["score"]), float(lucky["seed_sd"])) == pytest.approx(
        (np.mean(alone), np.std(alone, ddof=1))
    )
    assert [(row["seeds"], bool(row["seed_sd"])) for row in (low, lone)] == [("3", True), ("1", False)]
    assert float(lucky["delta"]) == pytest.approx(float(steady["delta"]), abs=5)
    assert float(steady["p_adjusted"]) < 0.05 < float(lucky["p_value"])
    assert float(lucky["ci_low"]) < float(steady["ci_low"]) - 20


def test_what_is_no_seed_in_a_folder_is_refused():
    seed_folder("empty")
    seed_folder("runs", 5, 6)
    with pytest.raises(UserError, match="empty is an empty folder"):
        score(*FILES, "empty")
    with pytest.raises(UserError, match="write it elsewhere"):
        score(*FILES, "--out", "runs/scores.tsv", "runs")
    Path("ref.ja").rename("runs/ref.ja")
    with pytest.raises(UserError, match="would count as a seed of runs"):
        score(*FILES[:-1], "runs/ref.ja", "runs")
    Path("runs/ref.ja").rename("ref.ja")
    Path("runs/notes.txt").write_text("two seeds\n")
    with pytest.raises(UserError, match=r"notes\.txt has 1 lines"):
        score(*FILES, "runs")
    Path("runs/older").mkdir()
    with pytest.raises(UserError, match="older is a folder"):
        score(*FILES, "runs")


def test_each_file_is_tested_against_the_first():
    rows = score(*FILES, "./weak.ja", "good.ja", "./weak.ja", "src.en")
    assert [row["metric"] for row in rows] == [
        "bleu",
        "chrf",
        "empty",
        "copy",
        "off_target",
        "normalisation",
        "changed_placeholders",
        "changed_numbers",
        "repeats",
    ] * 4
    assert column(rows, "system", "bleu") == ["./weak.ja", "good.ja", "./weak.ja", "src.en"]
    assert column(rows, "versus", "bleu") == ["", "./weak.ja", "./weak.ja", "./weak.ja"]
    assert column(rows, "p_value", "bleu")[:3] == ["", str(1 / 10_001), "1.0"]
    assert column(rows, "p_adjusted", "bleu")[1] == str(3 * (1 / 10_001))
    assert float(column(rows, "score", "empty")[1]) == pytest.approx(100 / 30)
    assert column(rows, "score", "copy") == column(rows, "score", "off_target") == ["0.0"] * 3 + ["100.0"]
    assert "tok:ja-mecab" in rows[0]["signature"]


def test_options():
    rows = score(*FILES, "--metrics", "bleu", "--bleu-tokenizer", "char", "--resamples", 200, "good.ja")
    assert not column(rows, "score", "chrf")
    assert {"tok:char", "bs:200"} <= set(rows[0]["signature"].split("|"))
    assert [row["metric"] for row in score(*FILES, "--metrics", "chrF,bleu", "good.ja")[:2]] == [
        "chrf",
        "bleu",
    ]


@pytest.mark.parametrize(
    ("encoding", "save"),
    [
        ("utf-8", lambda text: ("\ufeff" + text.replace("\n", "\r\n").rstrip()).encode()),
        ("utf-8", lambda text: gzip.compress(text.encode())),
        ("cp932", lambda text: text.encode("cp932")),
    ],
    ids=["windows", "gzip", "cp932"],
)
def test_how_files_were_saved_changes_nothing(encoding, save):
    expected = score(*FILES, "weak.ja", "good.ja")
    for path in map(Path, ["ref.ja", "weak.ja", "good.ja"]):
        path.write_bytes(save(path.read_text(encoding="utf-8")))
    assert score(*FILES, "--encoding", encoding, "weak.ja", "good.ja") == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("weak.ja short", "short has 2 lines, but ref.ja has 30"),
        ("--source short weak.ja", "short has 2 lines, but ref.ja has 30"),
        ("--reference short weak.ja", "src.en has 30 lines, but short has 2"),
        ("padded", "31 lines.* blank lines at the end of padded count"),
        ("--reference empty weak.ja", "empty holds no text"),
        ("missing.ja", "cannot read missing.ja"),
        ("--metrics blue weak.ja", "--metrics: cannot score 'blue'"),
        ("--metrics truncated weak.ja", "--metrics: cannot score 'truncated'"),
        ("--resamples 5 weak.ja", "--resamples: .* 100"),
        ("--pair enja weak.ja", "'enja' is not a language pair"),
        ("--out ./weak.ja weak.ja", "also an input"),
        ("--out good.ja weak.ja", "good.ja exists and is not a table of scores"),
        ("--out . weak.ja", "is a folder"),
        ("--out short/scores.tsv weak.ja", "--out: cannot write"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(arguments, message):
    Path("short").write_text("a\nb\n")
    Path("padded").write_text("a\n" * 30 + "\n")
    Path("empty").touch()
    with pytest.raises(UserError, match=message):
        score(*FILES, *arguments.split())
    assert not Path("out").exists()


OUTPUTS = Path("outputs/news.en-ja")
SEGMENTS = OUTPUTS / "segments.jsonl"


@pytest.fixture
def study_rows():
    """Write one system's outputs as a study does, and return its rows of scores.tsv."""
    pairs = [pair._replace(document=f"d{number // 3}") for number, pair in enumerate(PAIRS)]
    outputs = [pair.second[: number % 12] for number, pair in enumerate(PAIRS)]
    for folder in (OUTPUTS, Path("measured"), Path("compared")):
        folder.mkdir(parents=True)
    facts = write_segments(pairs, [Translation(each, each, len(each) > 9) for each in outputs], OUTPUTS)
    (OUTPUTS / "hypotheses.txt").write_text("\n".join(outputs) + "\n", encoding="utf-8")
    record = {"format_version": 1, "settings": {"direction": "en-ja"}, "facts": facts}
    (OUTPUTS / RECORD).write_text(json.dumps(record))
    measure.run(measure.StageSettings(), Job(Path("measured"), Path(), {"translations": [OUTPUTS.parent]}))
    settings = compare.StageSettings(
        systems=[System(format="mix", tuning="full")], statistics={"resamples": 200}
    )
    compare.run(settings, Job(Path("compared"), Path(), {"measured": [Path("measured")]}))
    return read_table(Path("compared/scores.tsv"))


def test_a_studys_outputs_get_the_studys_scores_and_intervals(study_rows):
    def numbers(rows):
        return [[row[name] for name in ("metric", "score", "ci_low", "ci_high", "signature")] for row in rows]

    assert "unit:document" in study_rows[0]["signature"]
    Path("renamed").write_bytes(gzip.compress(SEGMENTS.read_bytes()))
    Path("copied.ja").write_bytes((OUTPUTS / "hypotheses.txt").read_bytes())
    own = ["--pair", "en-ja", "--resamples", 200, "--source", SEGMENTS, "--reference", SEGMENTS]
    for system in (SEGMENTS, "renamed", OUTPUTS / "hypotheses.txt"):
        assert numbers(score(*FILES, "--resamples", 200, system)) == numbers(study_rows)
    assert numbers(score(*own, "--encoding", "cp932", SEGMENTS)) == numbers(study_rows)
    # A plain file does not say which outputs were cut off.
    assert numbers(score(*own, "copied.ja")) == numbers(study_rows)[:-1]
    rows = score(*FILES, "--resamples", 200, "copied.ja", SEGMENTS)
    assert column(rows, "delta", "bleu") == ["", "0.0"]


@pytest.mark.usefixtures("study_rows")
@pytest.mark.parametrize(
    ("arguments", "kept", "message"),
    [
        ("--reference weak.ja", 1, "another test set or direction: its reference 1 is"),
        ("--source weak.ja", 1, "another test set or direction: its source 1 is"),
        ("--pair ja-en", 1, "translations for en-ja, but --pair is ja-en"),
        ("", 0.5, "line 1.: this is no segment"),
    ],
)
def test_segments_that_do_not_fit_are_refused(arguments, kept, message):
    text = SEGMENTS.read_text(encoding="utf-8")
    SEGMENTS.write_text(text[: int(kept * len(text))], encoding="utf-8")
    with pytest.raises(UserError, match=message):
        score(*FILES, *arguments.split(), SEGMENTS)


@pytest.mark.usefixtures("study_rows")
def test_segments_cut_between_lines_are_not_a_test_set():
    SEGMENTS.write_bytes(b"".join(SEGMENTS.read_bytes().splitlines(keepends=True)[:20]))
    with pytest.raises(UserError, match="has 20 segments, but the study wrote 30"):
        score("--pair", "en-ja", "--source", SEGMENTS, "--reference", SEGMENTS, SEGMENTS)


def test_a_few_odd_lines_are_still_text():
    Path("odd").write_text("\n".join(['{"a": 1}', "a\tb", "<b>c</b>", *JAPANESE[3:]]), encoding="utf-8")
    assert 80 < float(score(*FILES, "--resamples", 100, "odd")[0]["score"]) < 100


def wmt22(real_data, pair):
    """Return the source, the reference, and the systems' files by name."""
    source, target = pair.split("-")
    stem = f"generaltest2022.{pair}"
    folder = real_data / "wmt22"
    systems = {path.name.split(".")[3]: path for path in sorted(folder.glob(f"systems/{stem}.hyp.*"))}
    return folder / f"{stem}.src.{source}", folder / f"{stem}.ref.A.{target}", systems


@pytest.mark.parametrize(("pair", "tokenizer", "count"), [("en-ja", "char", 6), ("ja-en", "13a", 7)])
def test_the_official_wmt22_scores_are_reproduced(real_data, pair, tokenizer, count):
    source, reference, systems = wmt22(real_data, pair)
    files = ["--pair", pair, "--source", source, "--reference", reference, *systems.values()]
    rows = score(*files, "--bleu-tokenizer", tokenizer, "--resamples", 100)
    ours = {(row["system"], f"{row['metric']}-A"): float(row["score"]) for row in rows}
    gaps = [
        abs(ours[str(systems[row["system"]]), row["metric"]] - float(row["score"]))
        for row in read_table(real_data / "wmt22/automatic-scores.tsv")
        if row["pair"] == pair and row["metric"].startswith(("bleu", "chrf"))
    ]
    print(f"{pair}: largest gap {max(gaps):.2g} over {len(gaps)} scores")
    assert len(gaps) == 2 * count
    assert max(gaps) < 0.001


@pytest.mark.slow
@pytest.mark.parametrize("baseline", ["DLUT", "NT5"])
@pytest.mark.parametrize("pair", ["en-ja", "ja-en"])
def test_p_values_agree_with_approximate_randomisation(real_data, pair, baseline):
    source, reference, systems = wmt22(real_data, pair)
    paths = [systems.pop(baseline), *systems.values()]
    rows = score("--pair", pair, "--source", source, "--reference", reference, "--resamples", 10_000, *paths)
    command = [sys.executable, "-m", "sacrebleu", reference, "-l", pair, "-m", "bleu", "chrf", "-i", *paths]
    theirs = json.loads(subprocess.check_output([*command, "--paired-ar", "--paired-ar-n", "10000", "-q"]))
    p_values = [
        (float(ours), system[name]["p_value"])
        for metric, name in [("bleu", "BLEU"), ("chrf", "chrF2")]
        for ours, system in zip(column(rows, "p_value", metric)[1:], theirs[1:], strict=True)
    ]
    gap = max(abs(ours - other) for ours, other in p_values)
    open_cases = sum(other > 0.01 for _, other in p_values)
    print(
        f"{pair} against {baseline}: largest gap {gap:.4f} over {len(p_values)}, {open_cases} with p > 0.01"
    )
    assert gap < 0.03


@pytest.mark.slow
def test_two_shuffles_of_real_systems_differ_five_percent_of_the_time(real_data):
    source, reference, systems = wmt22(real_data, "ja-en")
    scorer = Scorer(list(read_lines(source)), list(read_lines(reference)), "ja-en", ["bleu", "chrf"])
    first, second = (scorer.measure(list(read_lines(systems[name]))).statistics for name in ("NT5", "KYB"))
    both = {metric: np.array([first[metric], second[metric]]) for metric in ("bleu", "chrf")}
    random = np.random.default_rng(0)
    significant = {metric: [] for metric in both}
    for trial in range(2000):
        # A coin gives each segment's two translations to the two sides, so neither is truly better.
        segments, coins = random.choice(len(first["bleu"]), 500, replace=False), random.integers(2, size=500)
        measured = {
            (metric, side): Measured(statistics[coins ^ side, segments], METRICS[metric].formula)
            for metric, statistics in both.items()
            for side in (0, 1)
        }
        estimates = bootstrap(measured, resamples=1000, seed=trial)
        for metric, flags in significant.items():
            flags.append(paired_test(estimates[metric, 0], estimates[metric, 1]).p_value < 0.05)
    shares = {metric: float(np.mean(flags)) for metric, flags in significant.items()}
    print(shares)
    assert all(0.035 < share < 0.065 for share in shares.values())
