"""A finished study from Python, in a notebook, and run again from its written config."""

import json
import re
import shutil
import subprocess
import warnings
from datetime import UTC, datetime, timedelta

import nbclient
import nbformat
import pytest
import sacrebleu
import yaml

import taiyaku
from latex_runs import compiled
from recordings import FIRST_RELEASE, unpack
from taiyaku.data.digests import digest_file
from taiyaku.engine.version import described_version
from taiyaku.stats.tables import read_table
from taiyaku.translation.systems.export import export
from tiny_study import STUDY
from workflows import ROOT, snakemake
from workflows import taiyaku as command

RESULTS = "results/mine"


def test_a_moved_folder_opens_as_data_frames(finished, tmp_path):
    study = taiyaku.load(shutil.copytree(finished / RESULTS, tmp_path / "renamed"))
    rows = read_table(finished / RESULTS / "translation/scores.tsv")
    assert list(study.scores.columns) == list(rows[0])
    assert list(study.scores.score.dropna()) == [float(row["score"]) for row in rows if row["score"]]
    assert list(study.systems.system) == ["original.full", "en-de.full", "original.lora", "en-de.lora"]
    assert "tunings:chrf:en-de" in set(study.comparisons.family)
    assert study.loss_curves.groupby("stage").model.nunique().to_dict() == {"finetune": 4, "pretrain": 1}
    segments = study.segments("en-de.lora", direction="de-en")
    assert len(segments) == 10
    expected = [
        sacrebleu.sentence_chrf(row.hypothesis, row.references).score for row in segments.itertuples()
    ]
    assert list(segments.chrf) == pytest.approx(expected)
    rate = study.scores.query("system == 'en-de.lora' and direction == 'de-en' and metric == 'truncated'")
    assert 100 * segments.truncated.mean() == pytest.approx(rate.score.item())
    page = study._repr_html_()
    assert "chrF, en to de" in page and "Next:" in page


def test_what_cannot_be_opened_says_what_can(finished, tmp_path):
    study = taiyaku.load(finished / RESULTS)
    for attempt, message in [
        (lambda: taiyaku.load(tmp_path / "none"), "there is no folder"),
        (lambda: taiyaku.load(finished / "results"), "did you mean .*results/mine"),
        (lambda: study.segments("mix.full"), "choose from original.full, en-de.full"),
        (lambda: study.segments("en-de.full", "held"), "give a direction; choose from de-en, en-de"),
        (lambda: study.segments("en-de.full", "held", "en-de", seed=4), "no seed 4"),
        (lambda: study.table("instructions/scores.tsv"), "but .*translation/seeds.tsv"),
    ]:
        with pytest.raises(taiyaku.UserError, match=message):
            attempt()


def test_the_first_releases_results_open_too(tmp_path):
    for folder in (unpack(FIRST_RELEASE, tmp_path / "old") / "results").iterdir():
        study = taiyaku.load(folder)
        assert len(study.scores) and "<table>" in study._repr_html_()
        if (folder / "translation/scores.tsv").exists():
            first = study.scores.iloc[0]
            assert first.seeds == 1 and set(study.systems.system) == set(study.scores.system)
            assert len(study.segments(first.system, first.test_set, first.direction)) and len(
                study.loss_curves
            )


def test_a_translator_gives_the_scored_outputs_and_never_an_earlier_models(finished, tmp_path, capfd):
    study = taiyaku.load(finished / RESULTS)
    for system in ("en-de.lora", "original.full"):
        shutil.rmtree(tmp_path / "exported", ignore_errors=True)
        export(study.folder / "translation/models" / system, tmp_path / "exported")
        capfd.readouterr()
        translator = taiyaku.Translator(tmp_path / "exported")
        shutil.move(tmp_path / "exported/model.safetensors", tmp_path / "weights")
        with warnings.catch_warnings(action="ignore", category=taiyaku.DataWarning):
            for pair in ("en-de", "de-en"):
                segments = study.segments(system, "held", pair)
                assert translator.translate([*segments.source, " "], pair=pair) == [*segments.hypothesis, ""]
        assert capfd.readouterr() == ("", "")
    with pytest.warns(taiyaku.DataWarning, match=r"sources\[0\]: its translation was cut off"):
        translator.translate(["a b c"], "en-de")
    for sources, pair, message in [
        ("a", "en-de", "give a list"),
        (["a"], None, "give a `pair`"),
        (["a"], "en-fr", "not for en-fr"),
    ]:
        with pytest.raises(taiyaku.UserError, match=message):
            translator.translate(sources, pair)


def test_the_example_notebook_runs_and_its_table_compiles(finished, real_data, tmp_path, monkeypatch):
    monkeypatch.setenv("TAIYAKU_STUDY", str(finished / RESULTS))
    notebook = nbformat.read(ROOT / "docs/examples/paper.ipynb", 4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    shown = [
        each.data["text/plain"]
        for cell in notebook.cells
        for each in cell.get("outputs", [])
        if "data" in each
    ]
    assert any("hypothesis" in text and "segment" in text for text in shown)
    table = compiled(tmp_path, r"\input{wmt22.tex}")
    for row in read_table(real_data / "wmt22/automatic-scores.tsv"):
        if (row["pair"], row["metric"]) == ("ja-en", "bleu-A"):
            assert re.search(rf"{row['system']} +{float(row['score']):.1f} \[", table)


def test_the_written_config_gives_the_same_tables_in_an_empty_folder(finished, tmp_path):
    written = finished / RESULTS / "config.yaml"
    config = yaml.safe_load(written.read_bytes())
    assert config["translation"]["pretrain"]["precision"] in ("float32", "bfloat16")
    assert config["pinned"]["checksums"].keys() == {"crawl {1}.tsv", "it's $clean.tsv", "my model", "encoder"}
    snakemake(tmp_path, None, "--configfile", written)
    tables = [path.relative_to(finished) for path in (finished / RESULTS).glob("translation/*.tsv")]
    assert len(tables) == 4
    for name in (
        *tables,
        f"{RESULTS}/translation/table.md",
        f"{RESULTS}/methods.md",
        f"{RESULTS}/config.yaml",
    ):
        assert (tmp_path / name).read_bytes() == (finished / name).read_bytes(), name

    (tmp_path / "crawl {1}.tsv").write_text("another\tfile\n" * 50)
    refusal = snakemake(tmp_path, None, "--configfile", written, check=False)
    assert "crawl {1}.tsv is not what it was when this config was written" in refusal


def test_a_users_own_file_of_that_name_is_left_alone_and_the_written_one_does_no_work_again(moved):
    (own := moved / RESULTS / "config.yaml").write_text("# mine\n")
    assert "config.yaml was not written" in snakemake(moved, STUDY | {"statistics": {"resamples": 300}})
    assert own.read_text() == "# mine\n"
    own.unlink()
    snakemake(moved, STUDY | {"statistics": {"resamples": 300}})
    before = list((moved / RESULTS).glob("store/*/done"))
    snakemake(moved, None, "--configfile", own)
    assert list((moved / RESULTS).glob("store/*/done")) == before


def test_the_report_and_the_cards_say_when_by_what_and_from_what(finished):
    commit = subprocess.check_output(["git", "-C", ROOT, "rev-parse", "--short", "HEAD"], text=True).strip()
    assert command("--version").stdout == described_version() + "\n"
    assert f"{taiyaku.__version__} (commit {commit}" in described_version()
    days = "|".join(f"{datetime.now(UTC) - timedelta(days):%Y-%m-%d}" for days in (0, 1))
    for name in ("report.html", "translation/models/en-de.lora/README.md"):
        text = (finished / RESULTS / name).read_text(encoding="utf-8")
        assert re.search(days, text) and f"commit {commit}" in text and "transformers" in text
        assert (
            digest_file(finished / "crawl {1}.tsv") in text
            and digest_file(finished / "it's $clean.tsv") in text
        )
        assert str(finished) not in text


def test_the_methods_give_the_runs_own_figures_and_cite_only_what_it_used(finished):
    methods = (finished / RESULTS / "methods.md").read_text(encoding="utf-8")
    kept = json.loads((finished / RESULTS / "translation/filtered/record.json").read_bytes())["facts"]["kept"]
    signature = read_table(finished / RESULTS / "translation/scores.tsv")[0]["signature"].partition("|bs:")[0]
    for part in (
        f"kept {kept} of the 200",
        "with seed 0",
        "rank 16",
        "10 segments",
        f"`{signature}`",
        "200 resamples",
    ):
        assert part in methods
    listed = set(
        re.findall(r"^@\w+\{(.+),", (finished / RESULTS / "references.bib").read_text(), re.MULTILINE)
    )
    assert listed == set(re.findall(r"@([\w-]+)", methods))
    assert listed == {
        "kondo2024",
        "loshchilov2019",
        "hu2022",
        "popovic2015",
        "post2018",
        "koehn2004",
        "holm1979",
        "taiyaku",
    }
