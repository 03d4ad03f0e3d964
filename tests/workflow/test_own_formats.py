"""Whole studies on a set from the hub, two references, a partial target and a tokenizer that falls short."""

import json
import os
import subprocess

import pytest
import sacrebleu
import tokenizers

import parallel_files as write
from dataset_hub import NAME, commit_of, dataset_hub
from sentences import ENGLISH, GERMAN, OTHER_GERMAN, OUTPUT, PAIRS, as_lines
from taiyaku.config.stage import read_record
from taiyaku.stats.tables import read_table
from tiny import save_model
from workflows import snakemake, snakemake_words, taiyaku

TRAINING = [
    (f"We need {n} chairs for the guests.", f"Wir brauchen {n} Stühle für die Gäste.") for n in range(20)
]
STUDY = {
    "languages": ["en", "de"],
    "model": "model",
    "corpus": "memory.xlf",
    "filter": {"encoder": None},
    "formats": ["original"],
    "finetune": {
        "train": ["memory.xlf"],
        "dev": "dev.po",
        "tunings": ["full"],
        "epochs": 1,
        "directions": ["en-de"],
    },
    "decode": {"max_new_tokens": 3},
    "test_sets": {"news": {"path": {"en": "t.en", "de": ["t.A.de", "t.B.de"]}}},
    "baseline": {"outputs": {"news": {"en-de": "old.sgm"}}},
}


def config(**keys):
    return {"name": "own", "translation": STUDY | keys, "statistics": {"resamples": 100}}


def rows(pairs):
    return write.json_lines({"translation": {"de": german, "en": english}} for english, german in pairs)


@pytest.fixture
def project(tmp_path):
    files = {"t.en": as_lines(ENGLISH), "t.A.de": as_lines(GERMAN), "t.B.de": as_lines(OTHER_GERMAN)}
    files |= {
        "memory.xlf": write.xliff_2(TRAINING[2:]),
        "dev.po": write.po(TRAINING[:2]),
        "old.sgm": write.sgm("tstset", OUTPUT),
    }
    write.save(tmp_path, files)
    save_model(tmp_path / "model")
    return tmp_path


def test_two_references_reach_the_scores_and_the_report_and_a_partial_run_names_no_report(project):
    for partial in ("--until import_pairs", "--until filter", "--omit-from finetune"):
        output = snakemake(project, config(), *partial.split())
        done, total = output.rpartition(" jobs done")[0].split()[-3::2]
        assert done == total
        assert "The report is" not in output
    assert "The report is" in snakemake(project, config())
    [bleu] = (
        row
        for row in read_table(project / "results/own/translation/scores.tsv")
        if (row["system"], row["metric"]) == ("baseline", "bleu")
    )
    assert float(bleu["score"]) == pytest.approx(sacrebleu.corpus_bleu(OUTPUT, [GERMAN, OTHER_GERMAN]).score)
    page = (project / "results/own/report.html").read_text()
    assert "Scored against several references: news (2)" in page
    assert "Tokens per character" in page
    assert any(line in page for line in OTHER_GERMAN)
    # The tokenizer's check is no reason to look at a finished training again.
    assert "finetune" not in snakemake(project, config(max_unknown=0.5), "--dry-run", "--quiet", "rules")


@pytest.mark.parametrize("unknown", ["<unk>", None])
def test_a_tokenizer_that_cannot_write_a_language_stops_the_run_before_training(project, unknown):
    vocabulary = {piece: n for n, piece in enumerate(["<unk>", *map(chr, range(32, 127))])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [], unk_token=unknown))
    tokenizer.save(str(project / "model/tokenizer.json"))
    output = snakemake(project, config(), check=False)
    assert "the tokenizer of model cannot write de" in output
    assert not (project / "results/own/logs/finetune").exists()
    plan = taiyaku("plan", "--configfile", "study.yaml", folder=project).stdout
    assert "A run would stop" in plan
    assert "Tokens per character" in plan


def test_a_set_on_the_hub_stays_at_the_revision_that_was_first_fetched(project):
    first = {"train.jsonl": rows(TRAINING), "test.jsonl": rows(PAIRS), "french.jsonl": ""}
    with dataset_hub(first, project / "hub") as hub:
        options = {"cwd": project, "env": os.environ | hub.variables, "capture_output": True, "text": True}

        def filtered(*arguments):
            words = snakemake_words(project, config(corpus=f"hf:{NAME}:de-en:train"), "filter", *arguments)
            result = subprocess.run(words, **options)
            assert result.returncode == 0, result.stderr
            return json.loads((project / "results/own/translation/data/corpus/record.json").read_text())[
                "facts"
            ]

        def imported(name):
            words = [
                *snakemake_words(project, None)[:2],
                "taiyaku",
                "import",
                name,
                "--pair",
                "en-de",
                "--out",
                "t.tsv",
            ]
            return subprocess.run(words, **options)

        assert (filtered()["kept"], "test.jsonl" in hub.read) == (20, False)
        hub.commits.append(first | {"train.jsonl": rows(TRAINING[:5])})
        again = filtered("--forcerun", "fetch_dataset")
        assert (again["kept"], again["revision"]) == (20, commit_of(first))
        (elsewhere := project / "elsewhere").mkdir()
        words = snakemake_words(
            elsewhere, None, "filter", "--configfile", project / "results/own/config.yaml"
        )
        assert subprocess.run(words, **options | {"cwd": elsewhere}).returncode == 0
        assert read_record(elsewhere / "results/own/translation/data/corpus")["facts"]["kept"] == 20
        assert imported(f"hf:{NAME}:de-en:train").stdout.split() == [
            "revision",
            commit_of(hub.commits[1]),
            "read",
            "5",
            "kept",
            "5",
        ]
        assert "did not give hf:some/pairs:de-en:dev" in imported(f"hf:{NAME}:de-en:dev").stderr
