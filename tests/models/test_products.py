"""The faster products give what torch's own do. The tiny models of other tests are below their thresholds."""

import copy
import subprocess
import sys

import numpy as np
import pytest
import torch

from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.training import Lora
from taiyaku.models import products
from taiyaku.models.files.loading import load_for_inference, load_model
from taiyaku.models.generation.decoder import decode
from taiyaku.models.products import Int8Linear, PackedLinear, pack_weights
from taiyaku.models.training import attention
from taiyaku.models.training.adapters import add_adapter
from taiyaku.models.training.examples import Examples
from taiyaku.models.training.loss import token_losses
from taiyaku.models.training.speed import faster_kernels
from tiny import ARCHITECTURES, random_model, save_model
from tiny_modern import MODERN, save_modern

pytestmark = pytest.mark.skipif(not products.has_onednn(), reason="needs an x86 CPU")

PROMPTS = [np.random.default_rng(size).integers(2, 320, size).tolist() for size in (3, 17, 9, 30)]
ROWS = [np.random.default_rng(size).integers(2, 320, size) for size in (41, 30, 37)]
EXAMPLES = Examples(np.concatenate(ROWS), np.cumsum([0, *map(len, ROWS)]), np.full(3, 2))


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for name, value in {"_LEAST_PRODUCT": 1, "_LEAST_PACKED_WEIGHTS": 1, "_TILE": 1}.items():
        monkeypatch.setattr(products, name, value)
    monkeypatch.setattr(attention, "_LEAST_TOKENS", 1)
    monkeypatch.setattr(attention, "_QUERIES_AT_ONCE", 16)
    for module in (products, attention):
        monkeypatch.setattr(module, "outruns_mkl", lambda: True)


@pytest.fixture(params=[*ARCHITECTURES, *MODERN])
def model(request, tmp_path):
    if request.param in MODERN:
        return load_model(save_modern(tmp_path, request.param), torch.float32)
    return random_model(request.param)


def gradients(model):
    return {name: each.grad for name, each in model.named_parameters() if each.grad is not None}


@pytest.mark.parametrize("variant", ["full", "lora", "checkpointed"])
def test_losses_and_gradients_are_those_of_torchs_own_products(model, variant):
    ours = model.train()
    if variant == "lora":
        ours = add_adapter(ours, Lora(dropout=0))
    theirs = copy.deepcopy(ours)
    if variant == "checkpointed":
        ours.gradient_checkpointing_enable()
    with faster_kernels(ours), torch.profiler.profile() as profile:
        loss = token_losses(ours, EXAMPLES, range(3), weight=1.0).sum()
    expected = 0
    for row in map(torch.from_numpy, ROWS):
        logits = theirs(input_ids=row[None], use_cache=False).logits[0]
        expected += torch.nn.functional.cross_entropy(logits[1:-1], row[2:], reduction="sum")
    expected.backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    torch.testing.assert_close(gradients(ours), gradients(theirs), rtol=1e-3, atol=1e-2)
    used = {event.key for event in profile.key_averages()}
    assert "mkldnn::_linear_pointwise" in used
    assert "_Attention" in used or model.config.model_type not in ("llama", "gpt_neox")
    assert not any("forward" in vars(part) for part in ours.modules())


def test_a_packed_model_gives_the_same_outputs_and_holds_its_weights_once(model):
    settings = Decode(max_new_tokens=8)
    expected = decode(model, PROMPTS, [0], settings)
    assert decode(pack_weights(model, "float32"), PROMPTS, [0], settings) == expected
    head = model.get_output_embeddings()
    assert type(head) is PackedLinear and head.weight.untyped_storage().nbytes() == 4
    assert model.get_input_embeddings().weight.isfinite().all()


def int8_error():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(256, 96), torch.randn(2, 9, 256) * torch.logspace(-3, 3, 9)[:, None]
    # All of one sign, which overflows sums of 16 bits.
    layer.weight.data[0], inputs[0, 5] = 1, 1
    with torch.no_grad():
        expected = layer(inputs)
        layer.__class__ = Int8Linear
        assert torch.allclose(layer(inputs[1, 3:4]), layer(inputs)[1, 3:4], atol=1e-6)
        return ((layer(inputs) - expected).norm(dim=-1) / expected.norm(dim=-1)).max().item()


def test_int8_stays_close_for_tokens_of_any_size():
    assert 1e-4 < int8_error() < 0.03


@pytest.mark.slow
def test_int8_stays_close_on_a_cpu_without_vnni(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    script = f"import sys, runpy, torch; sys.path[:0] = {sys.path}; torch.cpu.get_capabilities = dict;"
    script += f"assert runpy.run_path({__file__!r})['int8_error']() < 0.03"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_int8_is_refused_where_it_would_not_run(tmp_path, monkeypatch):
    folder = save_model(tmp_path)
    assert type(load_for_inference(folder, "int8").get_output_embeddings()) is Int8Linear
    monkeypatch.setattr(products, "best_device", lambda: torch.device("cuda"))
    with pytest.raises(UserError, match="int8 is for x86 CPUs"):
        load_for_inference(tmp_path / "never read", "int8")
