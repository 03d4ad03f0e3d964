"""The written config plans the jobs that the first one did, and holds the hub to its revisions."""

from pathlib import Path

import pytest
import yaml

from taiyaku.config.errors import UserError
from taiyaku.config.files import load_yaml, read_config
from taiyaku.config.resolved import resolved_config
from taiyaku.config.study import parse_study
from taiyaku.data.own_files import expanded, files_in, look_also_in
from taiyaku.engine.request import Request
from taiyaku.plan.commands import as_json
from taiyaku.plan.pinning import hold_to_pins
from tiny_study import MIXTURE, STUDY, changed
from workflows import ROOT

SERVED = {"endpoint": "http://127.0.0.1:1/v1", "name": "m", "options": {"top_k": None}}
BARE = {"languages": ["en", "no"], "test_sets": {"2024_01": "t.tsv"}}
SFT = {"train": ["a.tsv"], "dev": "d.tsv"}
OWN_TUNINGS = [{"name": "wide", "method": "lora", "lora": {"rank": 4}}, "full"]
CONFIGS = {
    **{path.name: read_config(path) for path in [ROOT / "config.yaml", *ROOT.glob("configs/*.yaml")]},
    "mixture": MIXTURE,
    "others": {
        "name": "007",
        "translation": BARE | {"others": {"a": SERVED, "b": {"outputs": {"2024_01": {"en-no": "o"}}}}},
    },
    "sft": {
        "name": "sft",
        "translation": BARE | {"finetune": SFT | {"lora": {"alpha": 8}, "tunings": OWN_TUNINGS}},
    },
    "no untuned": {"name": "sft", "translation": BARE | {"finetune": SFT, "untuned": None}},
    "rates": changed(
        vary={"pretrain.learning_rate": ["1e-4", 0.00015], "finetune.tunings.lora.epochs": [1, 2]}
    ),
    "sft rates": changed(vary={"finetune.learning_rate": [0.001, 0.002]}, finetune={"tunings": ["full"]}),
    "data": changed(
        vary={"corpus.sample": [50, 100], "filter": {"loose": {"max": 0.999}, "tight": {"min": 0.5}}}
    ),
    "models": changed(vary={"model": ["a/b", "my model"], "pretrain.method": ["lora", "full"]}),
    "questions": {"name": "q", "instructions": {"models": [SERVED], "tasks": ["ls"]}, "neurons": {}},
}


def meaning(study):
    """All that the plan takes from a config, with the defaults that it fills in itself."""
    config, found = study.translation, [study.model_dump(exclude={"translation"})]
    for each in config.combinations.values() if config else ():
        own = {name: value for name, value in each if name not in ("finetune", "formats", "untuned")}
        filters = [entry.own_filter(each.filter) for entry in each.named_corpora.values()]
        found.append(
            [own, each.systems, each.known_formats, filters, [each.sft(tuning) for tuning in each.tunings]]
        )
    return as_json([found, config and config.levels])


@pytest.mark.parametrize("name", CONFIGS)
def test_a_resolved_config_means_what_its_original_did(name):
    study = parse_study(CONFIGS[name])
    resolved = load_yaml(yaml.safe_dump(resolved_config(study, {}), sort_keys=False))
    assert meaning(parse_study(resolved)) == meaning(study)
    assert resolved["statistics"]["seed"] == 0


def test_defaults_and_precisions_are_written_out_and_passwords_are_not():
    corpus = {"name": "tatoeba", "urls": {"a.zip": "https://me:secret@example.org/a.zip?token=secret"}}
    config = resolved_config(
        parse_study(changed(corpus=corpus)), {"pretrain": "bfloat16", "translate": "float32"}
    )
    section = config["translation"]
    assert [section[key]["precision"] for key in ("pretrain", "finetune", "decode")] == [
        "bfloat16",
        "auto",
        "float32",
    ]
    assert [each["learning_rate"] for each in section["finetune"]["tunings"]] == [3e-5, 2e-4]
    assert "secret" not in str(config)


def test_pinned_revisions_reach_the_jobs_that_fetch_and_never_replace_a_studys_own(tmp_path):
    requests = [
        Request("fetch_model", {"model": "a/model", "digest": None}, tmp_path / "models/m"),
        Request("fetch_dataset", {"id": "a/set", "config": None, "split": "test"}, tmp_path / "datasets/d"),
    ]
    study = parse_study(STUDY | {"pinned": {"revisions": {"a/model": "abc", "hf:a/set:test": "def"}}})
    hold_to_pins(study, requests, executing=False)
    assert not any(tmp_path.iterdir())
    hold_to_pins(study, requests, executing=True)
    assert [path.read_text() for path in sorted(tmp_path.glob("*/*.revision"))] == ["def\n", "abc\n"]
    with pytest.raises(UserError, match="has fetched a/model at abc"):
        hold_to_pins(
            parse_study(STUDY | {"pinned": {"revisions": {"a/model": "new"}}}), requests, executing=True
        )


def test_a_path_is_looked_for_here_first_and_then_in_the_pinned_folder(tmp_path, monkeypatch):
    for name in ("there/both", "there/part-1", "here/both"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path / "here")
    try:
        look_also_in(str(tmp_path / "there"))
        assert (expanded("both"), expanded("neither")) == (Path("both"), Path("neither"))
        assert files_in("part-*") == [tmp_path / "there/part-1"]
    finally:
        look_also_in(None)
