import json

import pytest

from taiyaku.engine.request import parse_request
from taiyaku.engine.store.sharing import other_stores
from taiyaku.models import devices
from taiyaku.plan import precision
from taiyaku.plan.commands import folder_name, untracked_flags
from taiyaku.plan.run import Run
from tiny import save_model

WIDE = {"hidden_size": 512, "num_hidden_layers": 1}


@pytest.fixture(autouse=True)
def on_such_a_cpu(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for module in (precision, devices):
        monkeypatch.setattr(module, "cpu_has_bfloat16", lambda: True)


def auto_in(rule="finetune"):
    finetune = {"train": ["synthetic/finetune"], "dev": "synthetic/dev"}
    translation = {"languages": ["en", "ja"], "model": "base", "finetune": finetune}
    run = Run({"name": "mine", "translation": translation | {"test_sets": {"test": "synthetic/test"}}})
    other_stores.cache_clear()
    flags = getattr(untracked_flags(run.study, precision.trains_in_bfloat16(run)), rule)
    return devices.auto_precision(parse_request([rule, "--out", "out", *flags.split()]).bfloat16_on_cpu)


def begin_training(results, precision):
    (entry := results / "store" / precision / "work").mkdir(parents=True)
    recipe = {
        "stage": "finetune",
        "settings": {"training": {"precision": precision}},
        "code": "1",
        "inputs": {},
    }
    entry.with_name("recipe.json").write_text(json.dumps(recipe))


@pytest.mark.parametrize(
    ("architecture", "shape", "expected"),
    [("llama", WIDE, "bfloat16"), ("llama", {}, "float32"), ("gpt_neox", WIDE, "float32")],
)
def test_only_the_training_of_a_wide_modern_model_takes_bfloat16(tmp_path, architecture, shape, expected):
    save_model(tmp_path / "base", architecture, **shape)
    assert (auto_in(), auto_in("translate")) == (expected, "float32")


def test_a_study_keeps_the_precision_of_its_stored_work_and_of_what_it_could_borrow(tmp_path):
    save_model(tmp_path / "base", "llama", **WIDE)
    begin_training(tmp_path / "results/other", "float32")
    assert auto_in() == "bfloat16"
    (tmp_path / "results/other/models" / folder_name("base", "base")).mkdir(parents=True)
    assert auto_in() == "float32"
    precision.keep_to_bfloat16(tmp_path / "results/other/store")
    assert auto_in() == "bfloat16"
    begin_training(tmp_path / "results/mine", "bfloat16")
    assert auto_in() == "float32"
    precision.keep_to_bfloat16(tmp_path / "results/mine/store")
    save_model(tmp_path / "base", "gpt_neox")
    assert auto_in() == "bfloat16"


def test_a_clusters_nodes_never_decide_for_themselves(tmp_path, monkeypatch):
    save_model(tmp_path / "base", "llama", **WIDE)
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    assert auto_in() == "float32"
