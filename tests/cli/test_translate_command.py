import typer
from typer.testing import CliRunner

from taiyaku.cli.models import translate_command
from taiyaku.config.decoding import Decode
from taiyaku.models.files.folder import ModelNotes, write_notes
from taiyaku.models.generation.generator import Manner
from taiyaku.translation.systems.translate import tuned_translator
from tiny import save_model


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
    assert "2 outputs were cut off" in result.stderr
