import json
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file

from combinations import PAIRS, Study, load_without_taiyaku, logits
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.data.digests import digest_path
from taiyaku.models.generation.generator import Manner
from taiyaku.models.generation.translator import tuned_translator
from taiyaku.translation.systems import export as exporting
from taiyaku.translation.systems.export import export


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("export"))


@pytest.fixture(scope="module")
def tuned(study):
    return study.finetune("tuned", "lora", study.base)


def assert_same_model(exported, tuned):
    model, loading = transformers.AutoModelForCausalLM.from_pretrained(exported, output_loading_info=True)
    assert not any(loading.values())
    assert {parameter.dtype for parameter in model.parameters()} == {torch.float32}
    torch.testing.assert_close(logits(model), logits(load_without_taiyaku(tuned)), atol=2e-4, rtol=0)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (None, "full"),
        (None, "lora"),
        (None, "qlora"),
        ("lora", "lora"),
        ("lora", "qlora"),
        ("qlora", "qlora"),
    ],
)
def test_an_export_gives_the_outputs_of_base_plus_adapter(study, tmp_path, first, second):
    start = study.pretrain(f"{first}-for-{second}", first) if first else study.base
    tuned = study.finetune(f"{first}.{second}", second, start)
    (tuned / "README.md").write_text("A card")
    export(tuned, out := tmp_path / "new/model")
    assert_same_model(out, tuned)
    sources, settings = [source for source, _ in PAIRS], Decode(max_new_tokens=8, precision="float32")
    ours, theirs = (tuned_translator(folder, "en-ja", Manner(settings))(sources) for folder in (out, tuned))
    assert ours == theirs
    assert (out / "README.md").read_text() == "A card"
    assert load_file(out / "model.safetensors").keys() == load_file(study.base / "model.safetensors").keys()
    assert [path.name for path in out.parent.iterdir()] == ["model"]


@pytest.mark.filterwarnings("ignore:.*tie_word_embeddings")
@pytest.mark.parametrize(
    ("architecture", "method", "targets"),
    [
        ("gpt2", "lora", None),
        ("gpt2", "qlora", None),
        ("llama", "qlora", None),
        ("llama", "lora", ["lm_head"]),
    ],
)
def test_transposed_and_tied_weights_in_several_files(tmp_path, monkeypatch, architecture, method, targets):
    study = Study(tmp_path, architecture, tie_word_embeddings=True)
    tuned = study.finetune("tuned", method, study.pretrain("pretrained", method), targets)
    monkeypatch.setattr(exporting, "_FILE_BYTES", 100_000)
    export(tuned, tmp_path / "export")
    assert len(list(tmp_path.glob("export/*.safetensors"))) > 2
    assert_same_model(tmp_path / "export", tuned)
    assert json.loads((tmp_path / "export/config.json").read_text())["tie_word_embeddings"] == (not targets)


def test_a_base_stored_in_16_bits_is_merged_in_32(tmp_path):
    study = Study(tmp_path)
    transformers.AutoModelForCausalLM.from_pretrained(study.base).bfloat16().save_pretrained(study.base)
    tuned = study.finetune("tuned", "lora", study.base)
    export(tuned, tmp_path / "export")
    assert_same_model(tmp_path / "export", tuned)


def test_nothing_is_overwritten_and_no_source_is_changed(study, tuned, tmp_path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    for out in (tmp_path, tmp_path / "file", tmp_path / "link", tuned):
        with pytest.raises(UserError, match="exists already"):
            export(tuned, out)
    before = digest_path(study.base)
    with pytest.raises(UserError, match="is inside"):
        export(tuned, study.base / "merged")
    with pytest.raises(UserError, match="is not a model's folder"):
        export(tmp_path, tmp_path / "out")
    assert ((tmp_path / "file").read_text(), digest_path(study.base)) == ("mine", before)


@pytest.mark.parametrize(
    ("mishap", "raised"), [(OSError("full"), UserError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_a_failure_leaves_nothing(tuned, tmp_path, monkeypatch, mishap, raised):
    def fail(*_):
        assert not (tmp_path / "out").exists()
        raise mishap

    monkeypatch.setattr(shutil, "copyfile", fail)
    with pytest.raises(raised):
        export(tuned, tmp_path / "out")
    assert not list(tmp_path.iterdir())
