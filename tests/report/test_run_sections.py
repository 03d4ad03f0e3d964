"""The sections on data, training, cost, examples and settings, on runs whose right answers are known."""

import json
import os

import numpy as np
import pytest
import sacrebleu

from planted import finished_run
from taiyaku.config.files import read_config
from taiyaku.config.study import Study, parse_study
from taiyaku.data.sources import resolve
from taiyaku.engine.request import Request
from taiyaku.engine.runner import WorkClock, run_stage
from taiyaku.instructions.examples import Answer, Example, ExampleSet
from taiyaku.plan import run
from taiyaku.plan.commands import as_json
from taiyaku.plan.run import report_settings
from taiyaku.report import cost_section, example_section, settings_section
from taiyaku.report.blocks import Figure, Paragraph, Table
from taiyaku.report.records import NO_CARD, OWN_FILE, Terms, data_terms, model_licence
from taiyaku.report.translation import data_section, training_section
from workflows import ROOT

CONFIG = {
    "name": "mine",
    "translation": {
        "languages": ["en", "de"],
        "corpus": "corpus.tsv",
        "filter": {"encoder": "encoder", "min": 0.4, "max": 0.95},
        "formats": ["original", "mix"],
        "finetune": {"train": ["train.tsv"], "dev": "dev.tsv", "tunings": ["full"]},
        "test_sets": {"news": "news.tsv"},
    },
}
STUDY = parse_study(CONFIG)


def stage(name, out, settings, **inputs):
    run_stage(Request(name, json.loads(as_json(settings)), out, inputs))
    return out


def recorded(folder, name, key=None, facts=None, **fields):
    folder.mkdir(parents=True)
    record = {"format_version": 1, "stage": name, "key": key or str(folder), "facts": facts or {}}
    (folder / "record.json").write_text(json.dumps(record | fields))
    return folder


def blocks_of(module, results, outputs=(), study=STUDY):
    [section] = module.sections(finished_run(results, study, outputs))
    return list(section.walk())


def named(blocks, name):
    [block] = [block for block in blocks if isinstance(block, Table | Figure) and block.name == name]
    return block


def texts(table):
    return [[cell.text for cell in row] for row in table.cells()]


def imported(folder, data):
    settings = {"source": resolve(data, ("en", "de"), ""), "languages": ["en", "de"], "role": "corpus"}
    return stage("import_pairs", folder, settings)


def test_the_filters_steps_add_up_and_the_band_is_drawn_where_it_lies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = [f"house {n}\tHaus {n}\n" for n in range(6)]
    (tmp_path / "corpus.tsv").write_text("".join(pairs + pairs[:2]))
    corpus = imported(tmp_path / "corpus", STUDY.translation.corpus)
    (tmp_path / "shard").mkdir()
    np.save(tmp_path / "shard/similarity.npy", np.float32([0.1, 0.39999, 0.5, 0.6, 0.7, 0.99]))
    settings = {"languages": ["en", "de"], "band": {"min": 0.4, "max": 0.95}}
    inputs = {"corpus": [corpus], "similarities": [tmp_path / "shard"]}
    filtered = stage("select_pairs", tmp_path / "translation/filtered", settings, **inputs)
    overlap = recorded(tmp_path / "overlap", "overlap", facts={"run_length": 40})
    (overlap / "overlap.tsv").write_text(
        "test_set\tlanguage\ttraining_data\tsegments\texact\tngram\n"
        "news\ten\tpretrain\t5000\t0\t2\nchat\tde\tfinetune.full\t10\t0\t1\n"
    )

    blocks = blocks_of(data_section, tmp_path, [corpus, filtered, overlap])
    assert [row[1] for row in texts(named(blocks, "data.filter"))] == ["8", "2", "2", "1", "0", "3"]
    assert texts(named(blocks, "data.samples"))[1] == ["below", "0.399", "house 1", "Haus 1"]
    edges = [line.get_xdata()[0] for line in named(blocks, "data.similarities").figure.axes[0].lines]
    assert edges == [0.4, 0.95]
    assert [row[-1] for row in texts(named(blocks, "data.overlap"))] == ["2 (<0.1%)", "1 (10.0%)"]
    summary = (
        "No training data holds a whole segment of a test set. The largest n-gram overlap is 10.0%:"
        " 1 of the 10 de segments of chat, in finetune.full."
    )
    assert Paragraph(summary) in blocks
    assert data_terms(corpus) == Terms("corpus.tsv", OWN_FILE)


def test_examples_are_the_extremes_both_ways_and_never_dev_data(tmp_path):
    references = [f"Der Zug Nummer {word} kommt an." for word in ("eins", "zwei", "drei", "vier")]
    outputs = {
        "original.full": ["Der Zug", "xxx", references[2], "Der Zug kommt"],
        "mix.full": [references[0], references[1], "", "Der Zug kommt"],
    }
    folder, measured = tmp_path / "translation", []
    for system, hypotheses in outputs.items():
        for part in ("news.en-de", "finetune.dev.en-de"):
            (folder / "outputs" / system / part).mkdir(parents=True)
            segments = [
                {"source": f"{part} {n}", "reference": reference, "document": None, "hypothesis": hypothesis}
                for n, (reference, hypothesis) in enumerate(zip(references, hypotheses, strict=True))
            ]
            lines = "".join(json.dumps(each | {"raw": "", "truncated": False}) + "\n" for each in segments)
            (folder / "outputs" / system / part / "segments.jsonl").write_text(lines)
        inputs = {"translations": [folder / "outputs" / system]}
        measured.append(stage("measure", folder / "measured" / system, {"metrics": ["chrf"]}, **inputs))
    settings = {"systems": STUDY.translation.systems, "statistics": {"resamples": 200}}
    compared = stage("compare", folder / "compared", settings, measured=measured)
    (folder / "scores.tsv").write_bytes((compared / "scores.tsv").read_bytes())

    blocks = blocks_of(example_section, tmp_path)
    counts = "By chrF, mix.full is ahead on 2 of 4 segments, and original.full on 1."
    assert Paragraph(counts, lead="en to de.") in blocks
    wins = named(blocks, "examples.en-de.wins")
    assert [row[2] for row in texts(wins) if row[1] == "source"] == ["news.en-de 1", "news.en-de 0"]
    assert wins.cells()[-1][3].value == pytest.approx(
        sacrebleu.sentence_chrf("Der Zug", references[:1]).score
    )
    assert texts(named(blocks, "examples.en-de.losses"))[2:] == [
        ["news #3", "mix.full", "(empty)", "0"],
        ["news #3", "original.full", references[2], "100"],
    ]


def test_instruction_examples_show_both_ways_and_call_no_tie_a_win(tmp_path, monkeypatch):
    def example_set(task, *answers):
        examples = [
            Example(
                n,
                {"text": f"t{n}"},
                ["ja"],
                {"en": [Answer(en, en == "ja")], "tgt": [Answer(de, de == "ja")]},
            )
            for n, (en, de) in enumerate(answers)
        ]
        return ExampleSet("model", task, "de", None, examples)

    sets = [
        example_set("mrc", ("ja", "ja"), ("no", "ja"), ("ja", "nein"), ("no", "ja")),
        example_set("ls", ("no", "no"), ("no", "nein")),
        example_set("rc", ("no", "no")),
    ]
    monkeypatch.setattr(example_section, "read_examples", lambda results: sets)
    study = parse_study({"name": "mine", "instructions": {"models": ["model"]}})
    blocks = blocks_of(example_section, tmp_path, study=study)
    mixed, tied = named(blocks, "examples.mrc.model1"), named(blocks, "examples.ls.model1")
    assert mixed.caption == "model, mrc: en does better on 1 of 4 instances, and tgt on 2."
    assert [row[2] for row in texts(mixed) if row[1] == "text"] == ["t2", "t1", "t3"]
    assert [row[2:] for row in texts(tied)[2:]] == [["no", "no"], ["nein", "no"]]
    assert Paragraph("model, rc: en and tgt give the same answers on all 1 instances.") in blocks


def test_loss_curves_keep_their_steps_and_pass_over_an_earlier_configs_models(tmp_path):
    def trained(name):
        facts = {"steps": 400, "kept_step": 200, "dev_loss": 2.0, "tokens_seen": 9}
        folder = recorded(tmp_path / "translation/models" / name, "finetune", facts=facts)
        dev = {200: {"dev_loss": 2.0}, 400: {"dev_loss": 2.5}}
        rows = [{"step": step, "loss": 500.0 - step} | dev.get(step, {}) for step in range(1, 401)]
        (folder / "logs").mkdir()
        (folder / "logs/history.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return folder

    outputs = [trained(name) for name in ("mix.full", "original.full", "removed.full")][:2]
    training, dev = named(blocks_of(training_section, tmp_path, outputs), "loss.finetune.full").figure.axes
    assert [line.get_label() for line in training.lines] == ["original", "mix"]
    assert training.lines[0].get_xydata()[[0, -1]].tolist() == [[5.5, 494.5], [395.5, 104.5]]
    assert [line.get_xydata().tolist() for line in dev.lines[:2]] == [[[200, 2], [400, 2.5]], [[200, 2]]]


def test_cost_counts_every_device_and_attempt_and_shared_work_once(tmp_path):
    def cost(seconds, devices, device="gpu"):
        return {
            "seconds": 1,
            "cost": {"seconds": seconds, "device_seconds": seconds * devices, "device": device},
        }

    for part, key in {"a": "shared", "b": "shared", "c": "own"}.items():
        recorded(tmp_path / "outputs" / part, "translate", key, **cost(1800, 1))
    outputs = [
        tmp_path / "outputs",
        recorded(tmp_path / "pretrained", "pretrain", **cost(7200, 8)),
        recorded(tmp_path / "tuned", "finetune", **cost(900, 2)),
        recorded(tmp_path / "packed", "pack", **cost(36, 1, "cpu")),
    ]
    blocks = blocks_of(cost_section, tmp_path, outputs)
    assert blocks[0] == Paragraph("The work took 3.3 hours in all, and 17.50 GPU hours.")
    assert texts(named(blocks, "cost.main")) == [
        ["pretrain", "GPU", "1", "2:00:00", "61%", "16.000"],
        ["translate", "GPU", "2", "1:00:00", "31%", "1.000"],
        ["finetune", "GPU", "1", "0:15:00", "8%", "0.500"],
        ["All stages", "CPU", "1", "0:00:36", "0%", "0.010"],
        ["All stages", "GPU", "4", "3:15:00", "100%", "17.500"],
    ]


def test_the_clock_counts_dead_attempts_up_to_their_last_checkpoint(tmp_path):
    def dies(devices, started, saved=None):
        WorkClock(tmp_path, devices, on_gpu=True)
        os.utime(tmp_path / ".clock.json", (started, started))
        if saved:
            (tmp_path / "checkpoint").touch()
            os.utime(tmp_path / "checkpoint", (saved, saved))

    dies(8, started=1000, saved=1600)
    dies(8, started=50_000)
    dies(2, started=90_000, saved=90_300)
    cost = WorkClock(tmp_path, 1, on_gpu=True).cost()
    assert (cost["seconds"], cost["device_seconds"]) == pytest.approx((900, 5400), abs=5)


@pytest.mark.parametrize(
    ("card", "licence"),
    [
        ("\ufeff---\r\nlicense: mit\r\n---\r\ntext", "mit"),
        ("---\nlicense: other\nlicense_name: qwen\n---\n", "qwen"),
        ("---\nlicense: [mit, llama3]\n---\n", "mit, llama3"),
        ("---\nlicense: [\n---\n", NO_CARD),
        ("---\na rule\n---\n", NO_CARD),
        ("# Model\nlicense: mit", NO_CARD),
        (None, NO_CARD),
    ],
)
def test_a_models_licence_is_what_its_card_states(tmp_path, card, licence):
    if card:
        (tmp_path / "README.md").write_bytes(card.encode())
    assert model_licence(tmp_path) == licence


def test_a_users_file_does_not_get_the_licence_of_a_set_with_its_name(tmp_path):
    def terms(name, file):
        source = {"name": "nsmc", "file": file}
        return data_terms(recorded(tmp_path / name, "instances", settings={"source": source}))

    assert terms("published", {"name": "nsmc/ratings_test.txt"}).licence == "CC0 1.0"
    assert terms("own", {"path": "nsmc"}).licence == OWN_FILE


def test_settings_show_defaults_and_no_password():
    corpus = {"name": "tatoeba", "urls": {"jpn.txt": "https://me:secret@example.org/jpn.txt?token=secret"}}
    study = parse_study(CONFIG | {"translation": CONFIG["translation"] | {"corpus": corpus}})
    rows = {key: rest for key, *rest in texts(settings_section.settings_table(study))}
    assert rows["translation.corpus.urls.jpn.txt"] == ["https://example.org/jpn.txt", "config"]
    assert rows["translation.pretrain.block_size"] == ["2048", "default"]
    assert rows["translation.formats[1]"] == ["mix", "config"]
    assert not [key for key in rows if key.startswith("resources")]


@pytest.mark.parametrize(
    "path", [ROOT / "config.yaml", *sorted(ROOT.glob("configs/*.yaml"))], ids=lambda p: p.name
)
def test_the_stage_gets_the_whole_config_but_not_the_resources(path):
    config = {key: value for key, value in read_config(path).items() if key != "resources"}
    settings = report_settings(parse_study(config), [])
    read, study = Study.model_validate_json(json.loads(settings)["config"]), parse_study(config)
    assert read.model_dump() == study.model_dump()
    assert not study.translation or read.translation.combinations == study.translation.combinations
    assert (
        report_settings(parse_study(config | {"resources": {"devices": 4}, "retrain": True}), []) == settings
    )


def test_an_edit_to_a_template_changes_the_settings(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "_PACKAGE", tmp_path)
    (tmp_path / "page.css").write_text("a")
    before = report_settings(STUDY, [])
    (tmp_path / "page.css").write_text("b")
    assert report_settings(STUDY, []) != before
