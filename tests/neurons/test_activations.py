import numpy as np
import pytest
import torch
from torch.nn.functional import gelu, silu

from taiyaku.config.errors import UserError
from taiyaku.config.training import Lora
from taiyaku.models.training.adapters import add_adapter
from taiyaku.neurons.activations import count_active, last_token_bits
from taiyaku.neurons.architectures import check_architecture
from taiyaku.neurons.hooks import hooked

# Id 0 pads a batch, and is also a real token here.
SEQUENCES = [[5, 9, 0, 7], [1], [200, 3, 3, 90, 41, 0, 17, 8, 0], [4, 4], [77, 12, 130, 6, 9, 250]]


def tanh_gelu(values):
    return gelu(values, approximate="tanh")


def gate(function):
    return "model.layers.{}.mlp", lambda mlp, x: function(x @ mlp.gate_proj.weight.T)


DIRECT = {
    "llama": gate(silu),
    "qwen2": gate(silu),
    "qwen3": gate(silu),
    "mistral": gate(silu),
    "ministral3": gate(silu),
    "gemma": gate(tanh_gelu),
    "gemma2": gate(tanh_gelu),
    "gemma3_text": gate(tanh_gelu),
    "gpt_neox": (
        "gpt_neox.layers.{}.mlp",
        lambda mlp, x: gelu(x @ mlp.dense_h_to_4h.weight.T + mlp.dense_h_to_4h.bias),
    ),
    "gpt2": ("transformer.h.{}.mlp", lambda mlp, x: tanh_gelu(x @ mlp.c_fc.weight + mlp.c_fc.bias)),
}


@torch.no_grad()
def direct_neurons(model, sequence):
    """Compute [layers, tokens, width] from the weights and what enters each feed-forward block."""
    path, formula = DIRECT[model.config.model_type]
    found = []
    blocks = [model.get_submodule(path.format(layer)) for layer in range(2)]
    handles = [
        block.register_forward_pre_hook(lambda b, x: found.append(formula(b, x[0]))) for block in blocks
    ]
    model(torch.tensor([sequence]))
    for handle in handles:
        handle.remove()
    return torch.cat(found)


@pytest.mark.parametrize("model_type", DIRECT)
def test_the_hook_sees_what_the_weights_compute(tiny_model, model_type):
    model, seen = tiny_model(model_type), {}
    with hooked(model, lambda block, neurons: seen.update({block.layer: neurons})), torch.no_grad():
        model(torch.tensor([SEQUENCES[2]]))
    assert list(seen) == [0, 1]
    torch.testing.assert_close(torch.cat([seen[0], seen[1]]), direct_neurons(model, SEQUENCES[2]))


@pytest.mark.parametrize("batch_size", [1, 2, None])
@pytest.mark.parametrize("model_type", DIRECT)
def test_padded_batches_give_what_one_sequence_at_a_time_gives(tiny_model, model_type, batch_size):
    model = tiny_model(model_type)
    alone = [(direct_neurons(model, sequence) > 0).numpy() for sequence in SEQUENCES]

    counts = count_active(model, SEQUENCES, batch_size)
    np.testing.assert_array_equal(counts, sum(active.sum(axis=1) for active in alone))

    bits, width = last_token_bits(model, SEQUENCES, batch_size)
    assert (bits.shape, bits.dtype, width) == ((5, 2, 6), np.uint8, 44)
    np.testing.assert_array_equal(np.unpackbits(bits, axis=-1, count=44), [active[:, -1] for active in alone])


def test_a_neuron_at_exactly_zero_is_not_active(tiny_model):
    model = tiny_model("llama")
    model.model.layers[1].mlp.gate_proj.weight.data[7] = 0
    counts = count_active(model, SEQUENCES, None)
    assert counts[1, 7] == 0 < counts[0, 7]


@torch.no_grad()
def test_a_hook_can_switch_neurons_off_until_its_block_ends(tiny_model):
    model, cut, tokens = tiny_model("llama"), tiny_model("llama"), torch.tensor([SEQUENCES[2]])
    cut.model.layers[1].mlp.down_proj.weight[:, :20] = 0
    before = model(tokens).logits
    with hooked(
        model, lambda block, neurons: neurons * (torch.arange(44) >= 20) if block.layer == 1 else None
    ):
        during = model(tokens).logits
    torch.testing.assert_close(during, cut(tokens).logits)
    assert not torch.allclose(during, before)
    assert torch.equal(model(tokens).logits, before)


def test_an_adapter_takes_part(tiny_model):
    plain = count_active(tiny_model("gpt_neox"), SEQUENCES, None)
    adapted = add_adapter(tiny_model("gpt_neox"), Lora()).eval()
    for name, weight in adapted.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight)
    counts = count_active(adapted, SEQUENCES, None)
    assert (counts != plain).any()
    np.testing.assert_array_equal(counts, count_active(adapted.merge_and_unload(), SEQUENCES, None))


@pytest.mark.parametrize("model_type", ["phimoe", "phi"])
def test_another_architecture_is_refused_loaded_or_not(tiny_model, tmp_path, model_type):
    model = tiny_model(model_type)
    model.config.save_pretrained(tmp_path)
    message = f"cannot find the neurons in a model of type {model_type}; the types known are llama, "
    with pytest.raises(UserError, match=message):
        count_active(model, SEQUENCES, None)
    with pytest.raises(UserError, match=message):
        check_architecture(tmp_path)


def test_a_model_that_gives_nan_does_not_pass_for_a_quiet_one(tiny_model):
    model = tiny_model("llama")
    model.model.layers[1].mlp.gate_proj.weight.data[3, 0] = float("nan")
    with pytest.raises(UserError, match="not a number"):
        count_active(model, SEQUENCES, None)
