"""A model's folder is data: loading it runs none of its code."""

import json
import os

import pytest
import torch
from huggingface_hub import hf_hub_download

from taiyaku.config.errors import UserError
from taiyaku.models.encoder import Encoder
from taiyaku.models.files import fetch
from taiyaku.models.files.loading import load_model
from tiny import new_job, random_model, save_model


@pytest.fixture
def folder(tmp_path):
    folder = save_model(tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Own: ...\n")
    yield folder
    assert not (tmp_path / "ran").exists()


def test_a_model_that_needs_its_own_code_is_refused(folder):
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Own", "AutoModelForCausalLM": "own.Own"}}
    (folder / "config.json").write_text(json.dumps(own))
    with pytest.raises(UserError, match="custom code"):
        load_model(folder, torch.float32)


def test_an_encoder_that_needs_its_own_code_is_refused(folder):
    (folder / "modules.json").write_text(json.dumps([{"idx": 0, "name": "0", "path": "", "type": "own.Own"}]))
    with pytest.raises(UserError, match="cannot load the encoder"):
        Encoder(folder, "auto")


def test_weights_that_would_call_a_function_are_refused(folder):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(folder.parent / "ran"),)

    (folder / "model.safetensors").unlink()
    torch.save({"weight": Call()}, folder / "pytorch_model.bin")
    with pytest.raises(UserError, match="cannot load the model"):
        load_model(folder, torch.float32)


def test_a_hub_model_is_fetched_again_at_its_first_revision(tmp_path, monkeypatch):
    asked = []

    def download(model, name, revision):
        asked.append(revision)
        return hf_hub_download(model, name, revision=revision)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    settings = fetch.StageSettings(model="google-t5/t5-small")
    first = fetch.run(settings, new_job(tmp_path))["revision"]
    (tmp_path / "out").rename(tmp_path / "earlier")
    assert fetch.run(settings, new_job(tmp_path))["revision"] == first
    assert asked == [None, first]


def test_a_cached_model_needs_no_network_and_another_is_named(monkeypatch):
    cached = fetch.locate_model("google-t5/t5-small")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert fetch.locate_model("google-t5/t5-small") == cached
    with pytest.raises(
        UserError, match=r"nobody/nothing is not a folder, and the hub did not give it: no config"
    ):
        fetch.locate_model("nobody/nothing")


@pytest.mark.parametrize(("stored", "claimed"), [("float32", "bfloat16"), ("bfloat16", "float32")])
def test_without_a_type_weights_load_as_stored_whatever_the_config_says(tmp_path, stored, claimed):
    random_model().to(getattr(torch, stored)).save_pretrained(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"dtype": claimed}))
    assert load_model(tmp_path, None).dtype == getattr(torch, stored)
