"""Pins, with the real hub client. Offline, its cache stands for the hub, and `refs/main` for the newest."""

import json
import shutil

import pytest

from taiyaku.config.errors import UserError
from taiyaku.config.stage import RECORD
from taiyaku.data.digests import digest_path
from taiyaku.translation.scoring import fetch_comet
from tiny import new_job

OLD, NEW, OTHER = "b" * 40, "a" * 40, "c" * 40


@pytest.fixture
def publish(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def commit(revision, model="comet"):
        for name, files in {
            model: {"hparams.yaml": "pretrained_model: lab/encoder", "checkpoints/model.ckpt": revision},
            "encoder": {"config.json": "{}", "tokenizer.json": revision},
        }.items():
            repository = tmp_path / f"hub/models--lab--{name}"
            paths = {f"snapshots/{revision}/{file}": text for file, text in files.items()}
            for path, text in (paths | {"refs/main": revision}).items():
                (repository / path).parent.mkdir(parents=True, exist_ok=True)
                (repository / path).write_text(text)

    return commit


def fetch(folder, model="lab/comet"):
    shutil.rmtree(folder / "out", ignore_errors=True)
    facts = fetch_comet.run(fetch_comet.StageSettings(model=model), new_job(folder))
    (folder / "out" / RECORD).write_text(json.dumps({"format_version": 1, "facts": facts}))
    return facts["revision"], facts["encoder_revision"], digest_path(folder / "out")


def unpin(folder):
    for pin in folder.glob("*.revision"):
        pin.unlink()


def test_a_rerun_keeps_both_revisions_until_their_pins_are_deleted(tmp_path, publish):
    publish(OLD)
    first = fetch(tmp_path)
    publish(NEW)
    assert fetch(tmp_path) == first == (OLD, OLD, first[2])
    unpin(tmp_path)
    fetch_comet.pin_unrecorded(tmp_path / "out")
    assert fetch(tmp_path)[:2] == (NEW, NEW)


def test_another_model_has_its_own_pin_and_leaves_the_first(tmp_path, publish):
    publish(OLD)
    first = fetch(tmp_path)
    publish(NEW)
    publish(OTHER, "other")
    assert fetch(tmp_path, "lab/other")[:2] == (OTHER, OLD)
    assert fetch(tmp_path) == first


def test_files_that_were_fetched_without_a_pin_are_kept(tmp_path, publish):
    publish(OLD)
    first = fetch(tmp_path)
    unpin(tmp_path)
    (tmp_path / "out" / RECORD).write_text(json.dumps({"format_version": 1, "facts": {"model": "lab/comet"}}))
    publish(NEW)
    fetch_comet.pin_unrecorded(tmp_path / "out")
    assert fetch(tmp_path) == first


def test_a_damaged_record_does_not_keep_the_workflow_from_loading(tmp_path, publish):
    publish(OLD)
    first = fetch(tmp_path)
    (tmp_path / "out" / RECORD).write_text('{"fa')
    fetch_comet.pin_unrecorded(tmp_path / "out")
    assert fetch(tmp_path) == first


def test_a_pinned_revision_that_is_gone_is_named_and_not_replaced(tmp_path, publish):
    publish(OLD)
    fetch(tmp_path)
    publish(NEW)
    shutil.rmtree(tmp_path / "hub/models--lab--comet/snapshots" / OLD)
    with pytest.raises(UserError, match=rf"pinned to {OLD} by .*out\.lab--comet\.revision"):
        fetch(tmp_path)
