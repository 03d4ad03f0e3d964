import re
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from taiyaku.cli.translate import translate_command
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.models.files.folder import ModelNotes, write_notes
from taiyaku.models.generation.generator import Manner
from taiyaku.models.generation.translator import translation_in, tuned_translator
from tiny import save_model
from tiny_study import save_translator


def test_the_beams_reach_the_decoder_and_cut_outputs_are_counted(tmp_path):
    write_notes(save_model(tmp_path), ModelNotes(prompts={"en-ja": "E: {source}\nJ: {target}"}))
    app, sources = typer.Typer(), ["the cat", "", "a dog"]
    app.command()(translate_command)
    greedy, searched = (
        [each.hypothesis for each in tuned_translator(tmp_path, "en-ja", Manner(settings))(sources)]
        for settings in (Decode(max_new_tokens=8), Decode(max_new_tokens=8, beams=4))
    )
    words = [str(tmp_path), "--pair", "en-ja", "--max-new-tokens", "8", "--beams", "4"]
    result = CliRunner().invoke(app, words, input="\n".join(sources), catch_exceptions=False)
    assert result.stdout.split("\n")[:-1] == searched != greedy
    assert re.findall(r"line (\d): its translation was cut off", result.stderr) == ["1", "3"]


def test_each_line_is_answered_before_the_next_is_written_and_a_closed_pipe_is_no_error(tmp_path):
    words = ["translate", save_translator(tmp_path), "--pair", "en-de", "--prompt", r"{source}\n="]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-m", "taiyaku", *words], text=True, bufsize=1, **pipes
    ) as process:
        for line, expected in (("one\n", "a b\n"), ("\n", "\n"), ("two\n", "a b\n")):
            process.stdin.write(line)
            assert process.stdout.readline() == expected
        process.stdout.close()
        process.stdin.write("three\n")
        assert (process.wait(), process.stderr.read()) == (0, "")


def translate(*words):
    app = typer.Typer()
    app.command()(translate_command)
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_a_document_goes_by_its_name_keeps_its_line_ends_and_names_its_faults(tmp_path):
    (page := tmp_path / "Page.MD").write_bytes("\ufeff# Café\r\n\r\nPay 30 now.\r\n".encode("utf-16-le"))
    options = ["--pair", "en-de", "--prompt", "{source}=", page, "--encoding", "utf-16"]
    result = translate(save_translator(tmp_path / "model"), *options, "--out", tmp_path / "de.md")
    assert (tmp_path / "de.md").read_bytes() == b"# a b\r\n\r\na b\r\n"
    assert f"{page}, line 3: its numbers changed" in result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model", "its prompt is unknown; give one with --prompt"),
        ("model --prompt {src}", "--prompt: write {source} once"),
        ("model gone.md", "there is no file gone.md"),
        ("model a.docx", ".docx is no known kind of document"),
        ("model a.docx --format text --out a.docx", "is also an input"),
        ("model/gone", "there is no model folder"),
        ("m --endpoint http://127.0.0.1:1/v1 --beams 2", "--beams: the OpenAI protocol has no such field"),
    ],
)
def test_a_mistake_shows_before_a_model_is_loaded(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    save_translator(tmp_path / "model")
    (tmp_path / "a.docx").write_text("x")
    with pytest.raises(UserError, match=re.escape(message)):
        translate(*words.split(), "--pair", "en-de")


@pytest.mark.parametrize(
    ("reply", "source", "expected"),
    [
        ("Ja.", "Yes.", "Ja."),
        ("German: Ja.\n\nNote: polite", "Yes.", "Ja."),
        ("**Here is the translation:**\n```\nJa.\n```", "Yes.", "Ja."),
        ("English: Yes.\nGerman: Ja.", "Yes.", "Ja."),
        ("<think>hm</think>Ja.", "Yes.", "Ja."),
        ("Beachte:\nI hope this helps", "Note:", "Beachte:"),
        ("Er sagte:", "He said", "Er sagte:"),
    ],
)
def test_the_translation_is_found_in_a_chat_models_reply(reply, source, expected):
    assert translation_in(reply, source, f"Translate:\nEnglish: {source}\nGerman:") == expected
