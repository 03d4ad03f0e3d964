"""Every SFT method on top of every pre-training method."""

import json
import shutil
from itertools import product

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from combinations import METHODS, Study, load_without_taiyaku, logits
from taiyaku.config.errors import UserError
from taiyaku.config.stage import read_record
from taiyaku.models.files.folder import base_of, noted_base, tuned_prompt
from taiyaku.models.files.loading import dequantised, load_model
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.progress import request_stop
from taiyaku.models.training import loop
from taiyaku.models.training.examples import read_blocks
from taiyaku.models.training.step_loss import mean_loss
from taiyaku.translation.training.finetune import build_examples

COMBINATIONS = list(product(METHODS, METHODS))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("methods"))


@pytest.fixture(scope="module")
def pretrained(study):
    return {method: study.pretrain(method, method) for method in METHODS}


def load(folder):
    return load_model(folder, torch.float32).eval()


@torch.no_grad()
def loss(folder, examples):
    return mean_loss(load(folder), examples, np.arange(len(examples)), "float32", None)


@pytest.mark.parametrize(("first", "second"), COMBINATIONS)
def test_the_saved_model_is_the_trained_one_here_and_in_plain_peft(study, pretrained, first, second):
    tuned = study.finetune(f"{first}.{second}", second, pretrained[first])
    prompts = {"en-ja": tuned_prompt(tuned, "en-ja")}
    dev, _ = build_examples(study.folder / "pairs/dev", prompts, Tokenizer(tuned), 99)
    assert loss(tuned, dev) == pytest.approx(read_record(tuned)["facts"]["dev_loss"], rel=1e-4)
    assert loss(tuned, dev) < loss(pretrained[first], dev) - 0.1
    torch.testing.assert_close(logits(load_without_taiyaku(tuned)), logits(load(tuned)), atol=1e-4, rtol=0)
    if second != "full":
        assert base_of(tuned) == (pretrained[first] if first == "full" else study.base)
        assert noted_base(tuned).quantised == ("qlora" in (first, second))
        assert read_record(tuned)["facts"]["trainable_parameters"] == 2 * 2 * (64 + 192)


@pytest.mark.parametrize(
    ("first", "second"), [("lora", "full"), ("lora", "lora"), *product(["qlora"], METHODS)]
)
def test_sft_starts_from_exactly_what_a_small_pretraining_update_made(study, first, second):
    # An update this small is far below a 4-bit step, so merging and rounding again would lose it.
    start = study.pretrain(f"small.{first}.{second}", first, learning_rate=1e-4)
    tuned = study.finetune(f"idle.{first}.{second}", second, start, learning_rate=1e-12)
    with (model := load(start)).disable_adapter():
        untrained = logits(model)
    learnt = (logits(model) - untrained).norm()
    assert (logits(load(tuned)) - logits(model)).norm() < learnt / 100


def test_qlora_sft_keeps_what_lora_pretraining_learnt(study, pretrained):
    tuned = study.finetune("idle.lora.qlora", "qlora", pretrained["lora"], learning_rate=1e-12)
    blocks = read_blocks(study.folder / "packed/train")
    before, after = loss(study.base, blocks), loss(pretrained["lora"], blocks)
    assert before - loss(tuned, blocks) > 0.8 * (before - after) > 0.5


@pytest.mark.parametrize("method", ["lora", "qlora"])
def test_a_format_with_a_parent_trains_the_parents_adapter_further(study, pretrained, tmp_path, method):
    parent = pretrained[method]
    idle = study.pretrain(f"idle-child.{method}", method, parent, learning_rate=1e-12)
    torch.testing.assert_close(logits(load(idle)), logits(load(parent)))
    child = study.pretrain(f"child.{method}", method, parent)
    blocks = read_blocks(study.folder / "packed/train")
    assert loss(child, blocks) < loss(parent, blocks) - 0.1
    assert json.loads((child / "adapter_config.json").read_text())["r"] == 4
    assert read_record(child)["facts"]["tokens_seen"] == 2 * 3 * 64

    tuned = study.finetune(f"child.{method}.lora", "lora", child)
    shutil.copytree(study.base, tmp_path / "models/base")
    moved = shutil.copytree(tuned, tmp_path / "elsewhere/out")
    torch.testing.assert_close(logits(load(moved)), logits(load(tuned)))


def test_pretraining_adapts_every_linear_layer_but_the_output(pretrained):
    config = json.loads((pretrained["qlora"] / "adapter_config.json").read_text())
    assert config["target_modules"] == ["dense", "dense_4h_to_h", "dense_h_to_4h", "query_key_value"]
    with pytest.raises(UserError, match="pre-trained but not tuned"):
        tuned_prompt(pretrained["qlora"], "en-ja")


def test_the_base_is_rounded_the_same_way_in_any_precision(pretrained):
    def layers(dtype):
        model = load_model(pretrained["qlora"], dtype)
        assert model.dtype == dtype
        return [layer for layer in model.modules() if hasattr(layer, "quant_state")]

    exact, short = layers(torch.float32), layers(torch.bfloat16)
    assert len(exact) == 8
    for one, other in zip(exact, short, strict=True):
        assert one.weight.numel() * one.weight.element_size() == one.in_features * one.out_features / 2
        torch.testing.assert_close(dequantised(one).bfloat16(), dequantised(other))
        assert torch.equal(one.weight.data, other.weight.data)


def test_a_cpus_16_bit_kernel_never_takes_over_from_training(study, pretrained, monkeypatch):
    plain = study.finetune("any-cpu", "qlora", pretrained["qlora"])
    monkeypatch.setattr("bitsandbytes.nn.modules.has_avx512bf16", lambda: True)
    other = study.finetune("avx512", "qlora", pretrained["qlora"])
    torch.testing.assert_close(logits(load(other)), logits(load(plain)), atol=0, rtol=0)


@pytest.mark.parametrize(("stage", "precision"), [("pretrain", "float32"), ("finetune", "bfloat16")])
def test_qlora_resumes_exactly(study, pretrained, monkeypatch, stage, precision):
    def run(name):
        return getattr(study, stage)(f"{name}.{stage}", "qlora", pretrained["qlora"], precision=precision)

    def stopping_step(self, *arguments, step=loop._Run.step):
        if self.progress.step == 1:
            request_stop()
        return step(self, *arguments)

    unbroken = run("unbroken")
    monkeypatch.setattr(loop._Run, "step", stopping_step)
    with pytest.raises(UserError, match="stopped at step 2"):
        run("broken")
    resumed = run("broken")
    assert read_record(resumed)["facts"]["resumed_from"] == 2
    one, other = (load_file(folder / "adapter_model.safetensors") for folder in (unbroken, resumed))
    torch.testing.assert_close(one, other, atol=0, rtol=0)
