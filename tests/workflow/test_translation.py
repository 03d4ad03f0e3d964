"""The translation study through Snakemake, on a part of the demo in which the models really learn."""

import copy

import pytest
import yaml

from cards import card_translator
from taiyaku.config.stage import read_record
from taiyaku.stats.tables import read_table
from taiyaku.translation.scoring.measurement import read_json_lines
from tiny_study import changed
from workflows import ROOT, snakemake, taiyaku

DEMO = yaml.safe_load((ROOT / "config.yaml").read_bytes())
TINY = {"name": "tiny", "resources": DEMO["resources"], "translation": copy.deepcopy(DEMO["translation"])}
TINY["translation"]["formats"] = ["original", "en-ja", "ja-en"]
del TINY["translation"]["finetune"]["tunings"][1:]
OPPOSITE = {"en-ja": "ja-en", "ja-en": "en-ja"}


def bleu_rows(results, test_set):
    rows = read_table(results / "translation/scores.tsv")
    return {
        (row["system"], row["direction"]): row
        for row in rows
        if (row["metric"], row["test_set"]) == ("bleu", test_set)
    }


def assert_direction_effect(rows, others):
    for direction, opposite in OPPOSITE.items():
        own = rows[f"{direction}.full", direction]
        assert float(own["score"]) > 30
        assert float(own["p_adjusted"]) < 0.05
        for other in (*others, opposite):
            assert float(own["score"]) > 2 * float(rows[f"{other}.full", direction]["score"])


@pytest.fixture(scope="session")
def learnt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a run's $folder")
    return folder, snakemake(folder, TINY)


@pytest.fixture
def results(learnt):
    return learnt[0] / "results/tiny"


@pytest.mark.slow
def test_a_format_teaches_the_direction_that_it_was_concatenated_in(results):
    assert_direction_effect(bleu_rows(results, "synthetic"), ["original"])


def test_scores_have_the_promised_columns_and_a_row_for_everything(finished):
    rows = read_table(finished / "results/mine/translation/scores.tsv")
    assert " ".join(rows[0]) == (
        "test_set direction system metric score ci_low ci_high versus delta delta_low delta_high p_value "
        "p_adjusted signature seeds seed_sd"
    )
    assert len({(row["system"], row["direction"], row["metric"]) for row in rows}) == len(rows) == 4 * 2 * 9
    tested = [row for row in rows if row["system"] == "en-de.lora" and row["score"]]
    assert {row["versus"] for row in tested} == {"original.lora"}


@pytest.mark.slow
def test_the_run_ends_with_the_answer_and_the_filter_caught_what_was_planted(learnt, results):
    assert "From English to Japanese, use en-ja.full." in learnt[1]
    assert "Warning: The corpus is synthetic" in learnt[1]
    assert "synthetic" in (results / "translation/table.md").read_text()
    facts = read_record(results / "translation/filtered")["facts"]
    assert facts["read"] == facts["kept"] + sum(facts["dropped"].values())
    assert facts["planted_kept"]["duplicate"] == facts["planted_kept"]["copied"] == 0
    assert facts["planted_kept"]["misaligned"] < facts["planted"]["misaligned"] / 4


@pytest.mark.slow
def test_records_hold_the_effective_settings_and_the_models_revision(results):
    record = read_record(results / "translation/outputs/en-ja.full/synthetic.en-ja")
    assert record["settings"]["decode"]["temperature"] == 0
    assert "torch" in record["versions"]
    [pin] = (results / "models").glob("*.revision")
    assert read_record(pin.with_suffix(""))["facts"]["revision"] == pin.read_text().strip()
    assert list(results.glob("logs/pretrain/en-ja/*/events.out.tfevents.*"))


@pytest.mark.parametrize(
    ("system", "part", "limit"),
    [
        pytest.param("en-ja.full", "synthetic.en-ja", 32, marks=pytest.mark.slow),
        ("en-de.lora", "held.de-en", 4),
    ],
)
def test_the_translate_command_gives_the_workflows_outputs_a_line_for_a_line(
    request, finished, system, part, limit
):
    folder = (
        finished / "results/mine" if "lora" in system else request.getfixturevalue("results")
    ) / "translation"
    one, other = read_json_lines(folder / "outputs" / system / part / "segments.jsonl")[:2]
    text = f"\ufeff{one['source']}\r\n\n{other['source']}"
    options = ["--pair", part.partition(".")[2], "--max-new-tokens", limit]
    result = taiyaku("translate", folder / "models" / system, *options, stdin=text)
    assert result.stdout == f"{one['hypothesis']}\n\n{other['hypothesis']}\n"


@pytest.mark.slow
def test_a_cards_code_translates_as_the_workflow_does(results, monkeypatch):
    translate = card_translator(results / "translation/models/ja-en.full", monkeypatch)
    segments = read_json_lines(results / "translation/outputs/ja-en.full/synthetic.ja-en/segments.jsonl")[:9]
    assert [translate(each["source"], "ja-en") for each in segments] == [
        each["hypothesis"] for each in segments
    ]


def test_the_translate_command_refuses_a_direction_that_was_not_tuned(finished):
    result = taiyaku("translate", finished / "results/mine/translation/models/en-de.full", "--pair", "en-ja")
    assert result.returncode == 1
    assert "was tuned for de-en and en-de, not for en-ja; give one with --prompt" in result.stderr


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (changed(TINY, pretrain={"epoch": 2}), "translation.pretrain.epoch: unknown key"),
        (
            changed(TINY, test_sets={"news": "news.tsv"}),
            "translation.test_sets.news: news.tsv does not exist",
        ),
        ({"name": "empty"}, "there is nothing to run"),  # so the demo's sections did not leak in
        (TINY | {"resources": {"micro_batch": {"train": 1}}}, "resources.micro_batch.train: the rules are"),
    ],
)
def test_a_bad_config_stops_the_run_before_any_job(tmp_path, config, message):
    lines = [line for line in snakemake(tmp_path, config, check=False).splitlines() if "profile" not in line]
    assert len(lines) == 1
    assert message in lines[0]
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(("flag", "shown"), [("--rulegraph", '"pretrain"'), ("--summary", "report.html")])
def test_a_look_at_the_workflow_needs_no_number_of_cores(tmp_path, flag, shown):
    result = taiyaku("run", flag, folder=tmp_path)
    assert result.returncode == 0, result.stderr
    assert shown in result.stdout


@pytest.mark.slow
def test_the_demo_shows_the_direction_effect(tmp_path):
    snakemake(tmp_path, None)
    rows = bleu_rows(tmp_path / "results/demo", "synthetic")
    assert len(rows) == (6 + 2) * 2
    assert_direction_effect(rows, ["original", "monolingual"])
    seen = {
        name: read_record(tmp_path / "results/demo/translation/pretrained" / name)["facts"]["tokens_seen"]
        for name in ("en-ja", "en-ja2mix")
    }
    assert seen["en-ja2mix"] == pytest.approx(2 * seen["en-ja"], rel=0.01)
    answered = read_table(tmp_path / "results/demo/instructions/scores.tsv")
    assert {row["task"] for row in answered} == {"ls", "mrc", "rc"}
    assert {row["instruction"] for row in answered} == {"en", "tgt", "tgt-mt"}
    assert read_table(tmp_path / "results/demo/neurons/language_activation.tsv")


@pytest.mark.slow
def test_the_readmes_short_config_runs_on_a_real_model_and_another_pair(tmp_path, real_data):
    config = yaml.safe_load((ROOT / "README.md").read_text().split("```yaml")[1].split("```")[0])
    sides = [
        (real_data / f"language-samples/{code}.devtest").read_text().split("\n") for code in ("eng", "deu")
    ]
    pairs = sorted(zip(*sides, strict=True), key=lambda pair: len(pair[0]))[1:]
    (tmp_path / "data").mkdir()
    for name, rows in {"crawl": pairs[28:128], "clean": pairs[11:28], "dev": pairs[8:11]}.items():
        (tmp_path / f"data/{name}.tsv").write_text("".join(f"{one}\t{other}\n" for one, other in rows))
    for side, code in enumerate(("en", "de")):
        (tmp_path / f"data/news.{code}").write_text("".join(f"{pair[side]}\n" for pair in pairs[:8]))
    snakemake(tmp_path, config)
    assert set(bleu_rows(tmp_path / "results/mine", "news")) == {
        (f"{name}.{tuning}", direction)
        for name in ("original", "en-de", "mix")
        for tuning in ("full", "lora")
        for direction in ("en-de", "de-en")
    }
