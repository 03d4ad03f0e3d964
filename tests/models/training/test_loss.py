import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from taiyaku.config.training import Lora
from taiyaku.models.training import loss, processes
from taiyaku.models.training.adapters import add_adapter
from taiyaku.models.training.loss import token_losses
from taiyaku.models.training.sharding import place, whole
from taiyaku.models.training.step_loss import mean_loss
from tiny import random_examples, random_model

CHUNK = 7
# No other dimension of these models has this size.
VOCABULARY = 331
MODELS = {
    "plain": ("gpt_neox", {}, None),
    "tied": ("gpt2", {}, None),
    "biased": ("phi", {}, None),
    "capped and tied": ("gemma2", {}, None),
    "multiplied": ("cohere", {"logit_scale": 0.3}, None),
    "divided": ("granite", {"logits_scaling": 4.0}, None),
    "adapter": ("llama", {}, ["q_proj"]),
    "adapter on the output": ("llama", {}, ["q_proj", "lm_head"]),
    "adapter only on a capped output": ("gemma2", {"tie_word_embeddings": False}, ["lm_head"]),
}


def build(name):
    architecture, keys, targets = MODELS[name]
    model = random_model(architecture, vocab_size=VOCABULARY, **keys)
    if targets:
        model = add_adapter(model, Lora(targets=targets, dropout=0))
    for parameter in model.parameters():
        # Biases and half of each adapter start at zero, where leaving them out would not show.
        if not parameter.any():
            torch.nn.init.normal_(parameter, std=0.1)
    return model.train()


def gradients(model):
    return {name: whole(each.grad) for name, each in model.named_parameters() if each.requires_grad}


def expected(model, examples, mixed=False):
    """The library's own loss, an example at a time, with all of its logits."""
    labelled, total = examples.labelled(np.arange(len(examples))), 0.0
    for index in range(len(examples)):
        tokens = torch.tensor(examples[index])[None]
        labels = tokens.clone()
        labels[:, : examples.unlabelled[index]] = -100
        with torch.autocast("cpu", enabled=mixed):
            part = model(input_ids=tokens, labels=labels, num_items_in_batch=labelled, use_cache=False).loss
        part.backward()
        total += part.item()
    return total, gradients(model)


def found(model, examples, precision="float32"):
    return mean_loss(model, examples, np.arange(len(examples)), precision, 3), gradients(model)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setitem(loss.TOKENS_PER_CHUNK, "cpu", CHUNK)


@pytest.mark.parametrize("recompute", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_loss_and_gradients_are_those_of_the_models_own_code(name, recompute):
    model, examples = build(name), random_examples(5)
    if recompute:
        model.gradient_checkpointing_enable()
    torch.testing.assert_close(found(model, examples), expected(build(name), examples), atol=2e-6, rtol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_bfloat16_rounds_products_and_keeps_the_sums_in_float32(name):
    examples = random_examples(5)
    loss_found, ours = found(build(name), examples, "bfloat16")
    loss_expected, theirs = expected(build(name), examples, mixed=True)
    assert loss_found != pytest.approx(found(build(name), examples)[0], abs=1e-6)
    # A sum in bfloat16 would be off by up to 0.016.
    assert abs(loss_found - loss_expected) < 0.003
    ours, theirs = (torch.cat([each.flatten() for each in side.values()]) for side in (ours, theirs))
    assert (ours - theirs).norm() < 0.02 * theirs.norm()


def test_a_change_made_to_the_logits_in_place_is_kept():
    def doubled():
        model = build("plain")
        forward = model.forward

        def double(**inputs):
            output = forward(**inputs)
            output.logits.mul_(2)
            return output

        model.forward = double
        return model

    examples = random_examples(1)
    tokens = torch.tensor(examples[0])
    logits = doubled()(input_ids=tokens[None]).logits[0, 1:-1]
    wanted = torch.nn.functional.cross_entropy(logits, tokens[2:], reduction="none")
    torch.testing.assert_close(token_losses(doubled(), examples, [0]), wanted)


class RowsOfLogits(TorchDispatchMode):
    """Notes the most positions for which any one tensor has a value for each piece of the vocabulary."""

    most = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and VOCABULARY in result.shape:
            self.most = max(self.most, result.numel() // VOCABULARY)
        return result


@pytest.mark.parametrize("name", ["plain", "capped and tied", "adapter on the output"])
def test_no_tensor_holds_more_than_a_chunks_logits_and_the_layers_run_once(name, monkeypatch):
    # Wider than the model, whose output layer has that shape too.
    monkeypatch.setitem(loss.TOKENS_PER_CHUNK, "cpu", 40)
    model, calls = build(name), []
    layer = next(part for path, part in model.named_modules() if path.endswith("layers.0"))
    layer.register_forward_pre_hook(lambda *_: calls.append(1))
    with RowsOfLogits() as rows:
        losses = token_losses(model, random_examples(16), range(16), weight=1.0)
    assert len(losses) > 120
    assert (rows.most, len(calls)) == (40, 1)


@pytest.mark.parametrize("name", ["plain", "capped and tied"])
def test_the_model_is_left_as_it_was_even_by_a_pass_that_fails(name):
    model, tokens = build(name), torch.tensor([[5, 6, 7]])
    before = model(tokens).logits
    with torch.no_grad():
        mean_loss(model, random_examples(3), np.arange(3), "float32", None)
    assert all(parameter.grad is None for parameter in model.parameters())
    beyond = random_examples(1)
    beyond.tokens[-1] = VOCABULARY
    with pytest.raises((IndexError, RuntimeError), match="out of bounds"):
        token_losses(model, beyond, [0], weight=1.0)
    assert torch.equal(model(tokens).logits, before)


def compare_shards():
    processes.join()
    loss.TOKENS_PER_CHUNK["cpu"] = CHUNK
    # Seven examples give the processes unequal numbers of passes, and of chunks in each.
    examples = random_examples(7)
    for name in MODELS:
        for recompute in (False, True):
            model = build(name)
            place(model, True, "float32")
            assert hasattr(next(model.parameters()), "to_local")
            if recompute:
                model.gradient_checkpointing_enable()
            torch.testing.assert_close(
                found(model, examples), expected(build(name), examples), atol=2e-6, rtol=1e-4
            )
    processes.leave()


@pytest.mark.slow
def test_two_sharding_processes_find_the_same_gradients(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, "--nproc-per-node=2", __file__], check=True, timeout=900)


if __name__ == "__main__":
    compare_shards()
