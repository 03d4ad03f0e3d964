"""Gemma 3 and 4, Qwen3.5, Mistral 3 and mixtures of experts train, decode, export and give neuron counts."""

import re
from functools import cache

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.neurons import Lape
from taiyaku.config.stage import Parallelism
from taiyaku.config.training import Adapter, Lora, Training
from taiyaku.models.files.loading import language_model, load_model
from taiyaku.models.generation.decoder import decode
from taiyaku.models.training.adapters import add_adapter, stack_adapter
from taiyaku.models.training.loop import train
from taiyaku.models.training.loss import token_losses
from taiyaku.models.training.trainable import load_trainable, save_trained
from taiyaku.neurons.ablate import random_like, switched_off
from taiyaku.neurons.activations import count_active, last_token_bits
from taiyaku.neurons.architectures import check_architecture
from taiyaku.neurons.hooks import blocks, hooked, layer_widths
from taiyaku.neurons.identify import select_neurons
from taiyaku.translation.systems.export import export
from tiny import new_job, random_examples
from tiny_modern import MODERN, save_modern

ROWS = [[1, 9, 7, 30, 41, 5, 17, 8, 100], [1, 200], [1, 77, 12, 130, 6]]
TOKENS = torch.tensor([ROWS[0]])
WITH_EXPERTS = ["qwen3_moe", "qwen3_5_moe", "gemma4 with experts", "gpt_oss"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return cache(lambda name: save_modern(tmp_path_factory.mktemp("model"), name))


@torch.no_grad()
def logits(model):
    return model.eval()(input_ids=TOKENS).logits


@pytest.mark.parametrize("name", MODERN)
def test_batched_decoding_and_the_loss_are_the_librarys_own(saved, name):
    model = load_model(saved(name), torch.float32).eval()
    for beams in (1, 2):
        outputs = decode(model, ROWS, {0}, Decode(max_new_tokens=8, beams=beams))
        alone = [decode(model, [row], {0}, Decode(max_new_tokens=8, beams=beams))[0] for row in ROWS]
        assert outputs == alone
    [output] = decode(model, ROWS[:1], set(), Decode(max_new_tokens=8))
    with torch.no_grad():
        whole = model(input_ids=torch.tensor([ROWS[0] + output.tokens])).logits[0]
    assert whole[len(ROWS[0]) - 1 : -1].argmax(-1).tolist() == output.tokens

    examples = random_examples(2)
    row = torch.tensor(examples[0])
    with torch.no_grad():
        expected = torch.nn.functional.cross_entropy(model(input_ids=row[None]).logits[0, 1:-1], row[2:])
    torch.testing.assert_close(token_losses(model, examples, [0, 1])[: len(row) - 2].mean(), expected)


@pytest.mark.parametrize("targets", ["full", None, ["all"]])
@pytest.mark.parametrize("name", [name for name in MODERN if name not in ("olmoe", "ministral", "qwen2_moe")])
def test_training_lowers_the_loss_and_the_saved_and_exported_models_are_the_trained_one(
    saved, tmp_path, name, targets
):
    start, job, examples = saved(name), new_job(tmp_path), random_examples(4)
    adapter = None if targets == "full" else Adapter(lora=Lora(rank=2, targets=targets), base=str(start))
    model = load_trainable(start, adapter, "float32", 0, Parallelism(), section="finetune")
    before = token_losses(model.eval(), examples, range(4)).mean()
    settings = Training(epochs=3, batch_size=4, learning_rate=3e-3, precision="float32", evaluations=1)
    train(model, examples, None, settings, 0, job)
    assert token_losses(model.eval(), examples, range(4)).mean() < before
    save_trained(model, start, adapter, {"en-ja": "E: {source}\nJ: {target}"}, job.out)
    export(job.out, tmp_path / "export")
    for folder in (job.out, tmp_path / "export"):
        torch.testing.assert_close(
            logits(load_model(folder, torch.float32)), logits(model), atol=2e-4, rtol=0
        )
    if adapter:
        weights = load_file(job.out / "adapter_model.safetensors")
        moved = [key for key, each in weights.items() if "lora_B" in key and each.any()]
        assert 2 * len(moved) == len(weights), "an adapter that no text reaches"
        assert {int(re.search(r"layers\.(\d)", key)[1]) for key in moved if "layers" in key} == {0, 1, 2, 3}
        has_experts = any(block.routed for block in blocks(model))
        assert any(".experts." in key for key in moved) == bool(targets and has_experts)


def test_other_layers_keep_their_dropout_beside_experts_and_those_are_not_stacked(saved, tmp_path):
    model = add_adapter(load_model(saved("qwen3_moe"), torch.float32), Lora(targets=["all"], dropout=0.3))
    assert language_model(model).layers[1].self_attn.q_proj.lora_dropout["default"].p == 0.3
    model.save_pretrained(tmp_path)
    with pytest.raises(UserError, match="cannot be stacked"):
        stack_adapter(load_model(saved("qwen3_moe"), torch.float32), tmp_path, Lora(), "finetune")


@pytest.mark.parametrize("name", MODERN)
def test_watching_neurons_changes_nothing_and_batches_count_as_single_rows_do(saved, name):
    check_architecture(saved(name))
    model = load_model(saved(name), torch.float32).eval()
    plain = logits(model)
    with hooked(model, lambda *_: None):
        torch.testing.assert_close(logits(model), plain, atol=1e-4, rtol=0)
    counts, widths = count_active(model, ROWS, None), layer_widths(model)
    assert counts.shape == (4, max(widths))
    assert np.abs(counts - count_active(model, ROWS, 1)).sum() <= 1
    assert all(row[:width].any() and not row[width:].any() for row, width in zip(counts, widths, strict=True))


@pytest.mark.parametrize("name", WITH_EXPERTS)
@torch.no_grad()
def test_an_experts_neuron_is_active_only_on_its_tokens_and_can_be_switched_off(saved, name):
    model = load_model(saved(name), torch.float32).eval()
    block, given = [each for each in blocks(model) if each.routed][-1], []
    with block.module.register_forward_pre_hook(lambda _, inputs: given.append(inputs)):
        logits(model)
    [(states, routes, _)], experts = given, block.module
    if name == "gpt_oss":
        gates = (states[-1] @ experts.gate_up_proj + experts.gate_up_proj_bias)[:, ::2]
    else:
        gates = (experts.gate_up_proj @ states[-1]).chunk(2, dim=-1)[0]
    expected = (gates > 0) & torch.isin(torch.arange(4), routes[-1])[:, None]
    bits, width = last_token_bits(model, ROWS[:1], None)
    found = np.unpackbits(bits[0, block.layer], count=width)[block.start : block.stop]
    assert found.tolist() == expected.flatten().tolist()

    mask, expert = np.zeros((4, width), bool), int(routes[-1, 0])
    mask[block.layer, block.start + expert * gates.shape[1] :][:5] = True
    with switched_off(model, mask):
        ablated = logits(model)
    assert not torch.allclose(ablated, logits(model), atol=1e-4)
    (experts.down_proj[expert] if name == "gpt_oss" else experts.down_proj[expert].T)[:5] = 0
    torch.testing.assert_close(ablated, logits(model), atol=1e-4, rtol=0)


def test_the_filling_of_a_narrow_layer_is_no_neuron():
    draw, widths = np.random.default_rng(0), [10, 30]
    rates = {code: draw.random((1, 40)) for code in ("en", "de")}
    filled = {code: np.stack([np.pad(each[0, :10], (0, 20)), each[0, 10:]]) for code, each in rates.items()}
    settings = Lape(share=0.25, activity_quantile=0.5, language_quantile=0.6)
    ragged, flat = select_neurons(filled, settings, widths), select_neurons(rates, settings)
    assert ragged[1:] == flat[1:]
    mask = np.zeros((2, 30), bool)
    mask[0, :9] = True
    assert random_like(mask, "de", widths)[0, :10].sum() == 9
