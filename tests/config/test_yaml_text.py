import json

import pytest

from taiyaku.config.files import load_yaml
from taiyaku.config.scoring import Statistics
from taiyaku.plan.run import start_run
from workflows import taiyaku

STUDY = """
name: 2024_01
translation:
  languages: [en, ja]
  corpus: {name: synthetic/corpus, sample: 0100}
  filter: {encoder: ~, deduplicate: off}
  formats: [mix]
  pretrain: {batch_size: 016, block_size: 1_024, learning_rate: 1.0e-4, clip: 1.10}
  finetune: {train: [synthetic/finetune], dev: synthetic/dev, tunings: [{name: 010, method: full}]}
  test_sets: {01: synthetic/test, 1: bsd, no: wmt22, 2024-01-02: kftt, true: jesc}
"""


@pytest.fixture
def started(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.yaml").write_text(STUDY)
    return lambda *overrides: start_run([tmp_path / "study.yaml"], overrides)


@pytest.mark.parametrize(
    "text",
    ["1_000", "016", "0x10", "0b1", "1:30", "1.10", "+1", "1e3", "2024-01-02", "on", "no", "True", "="],
)
def test_what_yaml_would_rewrite_stays_as_typed(text):
    assert load_yaml(f"{text}: [{text}]") == {text: [text]}


def test_plain_numbers_and_truth_values_are_values_but_never_keys():
    assert load_yaml("{1: -2, 1.0: 0.5, true: false, null: ~, a: '3'}") == {
        "1": -2, "1.0": 0.5, "true": False, "null": None, "a": "3"
    }  # fmt: skip


def test_json_is_read_as_json_reads_it():
    value = {"prompt": "𠮷 {source}", "rates": [0.001, None, True]}
    assert load_yaml(json.dumps(value)) == value


def test_names_are_as_typed_and_numbers_are_decimal(started):
    run = started()
    config = run.study.translation
    assert (run.results, list(run.translation.systems)) == ("results/2024_01", ["mix.010"])
    assert list(config.test_sets) == ["01", "1", "no", "2024-01-02", "true"]
    assert (config.pretrain.batch_size, config.pretrain.block_size, config.pretrain.clip) == (16, 1024, 1.1)
    assert (config.corpus.sample, config.filter.encoder, config.filter.deduplicate) == (100, None, False)


def test_overrides_are_read_the_same_way_and_merged(started, tmp_path):
    (tmp_path / "a.tsv").write_text("a\tb\n")
    own = "{path: a.tsv, columns: [010, '02']}"
    study = started("name=007", "retrain=True", f"translation={{test_sets: {{01: {own}}}}}").study
    assert (study.name, study.retrain, len(study.translation.test_sets)) == ("007", True, 5)
    assert study.translation.test_sets["01"].columns == (10, "02")


@pytest.mark.parametrize("number", ["0x10", "1:30", "yes"])
def test_a_number_that_is_not_decimal_is_refused(started, number):
    with pytest.raises(SystemExit, match=r"pretrain\.epochs: Input should be a valid integer"):
        started(f"translation={{pretrain: {{epochs: {number}}}}}")


@pytest.mark.parametrize(("name", "number"), [("2024_01", 202401), ("016", 14), ("016", 16)])
def test_results_under_the_number_that_a_name_was_taken_for_stop_the_run(started, tmp_path, name, number):
    (tmp_path / f"results/{number}/store").mkdir(parents=True)
    with pytest.raises(SystemExit, match=f"mv results/{number} results/{name}"):
        started(f"name={name}")
    (tmp_path / f"results/{number}").rename(tmp_path / f"results/{name}")
    assert started(f"name={name}").store.is_dir()


def test_snakemake_runs_the_config_as_it_was_typed(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    arguments = ["--dry-run", "--printshellcmds", "--configfile", "study.yaml", "--config", "name=1_0"]
    result = taiyaku("run", *arguments, folder=tmp_path)
    for expected in (
        "results/1_0/translation/models/mix.010",
        '"batch_size": 16,',
        '"01.en-ja"',
        '"1.en-ja"',
    ):
        assert expected in result.stdout + result.stderr


@pytest.mark.parametrize("typed", ["1.0e+4", "1e4"])
def test_a_whole_number_may_have_an_exponent(typed):
    assert Statistics.model_validate(load_yaml(f"resamples: {typed}")).resamples == 10_000
