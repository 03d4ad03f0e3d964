"""The command, the export and the card's code all give the outputs that were scored."""

import os
import shutil
import stat

import pytest
import transformers
import typer
from typer.testing import CliRunner

from cards import card_translator
from combinations import PROMPTS, Study
from taiyaku.cli.translate import translate_command
from taiyaku.config.decoding import Decode
from taiyaku.config.stage import RECORD, read_record
from taiyaku.data.digests import digest_path
from taiyaku.engine.store.recipes import write_json
from taiyaku.models.generation.generator import Manner
from taiyaku.models.generation.translator import tuned_translator
from taiyaku.report.translation import model_cards
from taiyaku.stats.tables import write_table
from taiyaku.translation.scoring.compare import SCORE_COLUMNS, SEED_COLUMNS
from taiyaku.translation.systems.export import export
from tiny import new_job, save_sentencepiece

SOURCES = ["the cat", "", "a  dog </s> 鬱", "yes"]
BEAMS = Decode(max_new_tokens=6, beams=3, precision="float32")
SAMPLES = Decode(max_new_tokens=5, temperature=1.5, top_k=50, top_p=0.9, seed=7, precision="float32")
app = typer.Typer()
app.command()(translate_command)


@pytest.fixture(scope="module", params=[("full", None), ("lora", "spiece"), ("full", "tokenizer")], ids=str)
def model(request, tmp_path_factory):
    method, pieces = request.param
    study = Study(tmp_path_factory.mktemp("results"), eos_token_id=3 if pieces else 0)
    transformers.GenerationConfig(no_repeat_ngram_size=1, repetition_penalty=9.0).save_pretrained(study.base)
    if pieces:
        (study.base / "tokenizer.json").unlink()
        save_sentencepiece(study.base, pieces)
    write_json(
        study.base / RECORD, {"format_version": 1, "stage": "fetch_model", "settings": {}, "facts": {}}
    )
    # Barely tuned, so that the way of decoding matters.
    tuned = study.finetune("tuned", method, study.base, learning_rate=1e-4)
    folder = tuned.rename(study.folder / "models/original.tuned")
    settings = {"prompts": PROMPTS, "training": {"learning_rate": 0.01}}
    write_json(folder / RECORD, read_record(folder) | {"settings": settings, "versions": {"taiyaku": "1"}})
    for path in folder.iterdir():
        path.chmod(0o444)
    return folder


def scored(model, settings):
    """Leave the record that the stage `translate` does, and return its outputs."""
    record = {"format_version": 1, "settings": {"direction": "en-ja", "decode": settings.model_dump()}}
    record["facts"] = {"precision": "float32"}
    write_json(model.parents[1] / "outputs" / model.name / "news.en-ja" / RECORD, record)
    return outputs(model, settings)


def outputs(model, settings):
    return [each.hypothesis for each in tuned_translator(model, "en-ja", Manner(settings))(SOURCES)]


def command(model, *options):
    words = [str(model), "--pair", "en-ja", *options]
    result = CliRunner().invoke(app, words, input="\n".join(SOURCES), catch_exceptions=False)
    return result.stdout.split("\n")[:-1]


def write_card(model, settings, scratch, rows=(), system=None):
    write_table(scratch / "scores.tsv", SCORE_COLUMNS, rows)
    write_table(scratch / "seeds.tsv", SEED_COLUMNS, [])
    card = model_cards.Card(
        name=model.name,
        system=system or model.name,
        seed=0,
        model=None,
        base=0,
        decode=settings,
        pretraining=[],
        data={},
    )
    stage = model_cards.StageSettings(languages=("en", "ja"), cards=[card], template="")
    inputs = {"models": model, "base": model.parent / "base", "data": []}
    inputs |= {name: scratch / f"{name}.tsv" for name in ("scores", "seeds")}
    model_cards.run(stage, new_job(scratch, inputs))


@pytest.mark.parametrize("settings", [BEAMS, SAMPLES], ids=["beams", "samples"])
def test_every_way_of_using_a_model_gives_its_scored_outputs(model, settings, tmp_path, monkeypatch):
    digest, expected = digest_path(model), scored(model, settings)
    assert expected != outputs(model, Decode(max_new_tokens=settings.max_new_tokens))
    # The model has no card yet, or one from other settings.
    assert command(model) == expected
    write_card(model, settings, tmp_path)
    export(model, tmp_path / "export")
    copy = shutil.copytree(model, model.with_name(tmp_path.name))
    assert command(tmp_path / "export") == command(copy) == expected
    for folder in (model, tmp_path / "export"):
        by_card = card_translator(folder, monkeypatch)
        assert [by_card(source, "en-ja") for source in SOURCES] == expected
    assert digest_path(model) == digest


def test_options_win_over_the_scored_settings(model):
    scored(model, SAMPLES)
    assert command(model, "--beams", "3") == outputs(model, BEAMS.model_copy(update={"max_new_tokens": 5}))
    shorter = SAMPLES.model_copy(update={"max_new_tokens": 2})
    assert command(model, "--max-new-tokens", "2") == outputs(model, shorter)


def test_a_card_decodes_as_the_system_whose_scores_it_shows(model, tmp_path):
    scored(model, SAMPLES)
    write_card(model, BEAMS, tmp_path, system=f"{model.name}+decode.beams-3")
    assert "Decoding: 3 beams" in (model / "README.md").read_text()


def test_a_card_says_that_its_training_failed(model, tmp_path):
    for signature, failed in (("nrefs:1|failed:pretrained/mix", True), ("nrefs:1", False)):
        row = {"system": model.name, "metric": "bleu", "score": 1.0, "signature": signature, "seeds": 1}
        write_card(model, BEAMS, tmp_path, [row])
        assert ("The training of pretrained/mix failed" in (model / "README.md").read_text()) == failed


def test_an_export_of_read_only_files_follows_the_umask(model, tmp_path):
    before = os.umask(0o002)
    try:
        export(model, out := tmp_path / "export")
    finally:
        os.umask(before)
    assert {(stat.S_IMODE(path.stat().st_mode), path.stat().st_nlink) for path in out.iterdir()} == {
        (0o664, 1)
    }
    assert stat.S_IMODE(out.stat().st_mode) == 0o775
