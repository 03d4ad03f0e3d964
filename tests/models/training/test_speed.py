import json

import pytest
import torch
from safetensors.torch import load_file

from taiyaku.config.errors import UserError
from taiyaku.config.stage import Parallelism
from taiyaku.engine.launch import launch, run_module
from taiyaku.models.compiling import compiled_layers
from taiyaku.models.files.loading import load_for_inference
from taiyaku.models.products import faster_products
from tiny import new_job, random_model, save_model, save_tokenizer, store_blocks

PRETRAIN = "taiyaku.translation.training.pretrain"
LORA = {"lora": {}, "base": "../base"}


def pretrained(folder, name, adapter=None, precision="float32", **resources):
    training = {"epochs": 2, "batch_size": 4, "learning_rate": 1e-2, "epsilon": 1e-4, "precision": precision}
    if not (folder / "packed").exists():
        store_blocks(folder / "packed/train", 8)
    job = new_job(folder / name, {"model": folder / "base", "packed": folder / "packed"}, **resources)
    run = launch if job.parallelism.needs_workers else run_module
    facts = run(PRETRAIN, {"training": training, "seed": 0, "adapter": adapter}, job)
    history = (job.out / "logs/history.jsonl").read_text().splitlines()
    weights = load_file(next(job.out.glob("*.safetensors")))
    return facts, [json.loads(line)["loss"] for line in history], weights


@pytest.mark.slow
@pytest.mark.parametrize(
    ("adapter", "parallelism"),
    [(LORA, Parallelism()), (None, Parallelism(devices=2, shard=True, activation_checkpointing=True))],
)
def test_compiled_layers_train_as_plain_ones_do_and_fill_the_cache(
    tmp_path, monkeypatch, capfd, adapter, parallelism
):
    save_model(tmp_path / "base", "llama")
    _, losses, weights = pretrained(tmp_path, "plain", adapter, parallelism=parallelism)
    assert "compiled" not in capfd.readouterr().out
    monkeypatch.setenv("TAIYAKU_COMPILE", "1")
    monkeypatch.setenv("TAIYAKU_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("TORCHINDUCTOR_CACHE_DIR", raising=False)
    _, compiled_losses, compiled_weights = pretrained(tmp_path, "compiled", adapter, parallelism=parallelism)
    assert "The layers are compiled" in capfd.readouterr().out
    assert compiled_losses == pytest.approx(losses, abs=1e-4)
    torch.testing.assert_close(compiled_weights, weights, atol=1e-3, rtol=0)
    assert any((tmp_path / "cache/compiled").rglob("*.so"))


@pytest.mark.slow
def test_layers_wide_enough_for_onednn_compile_too():
    model = random_model("llama", hidden_size=256, intermediate_size=512, initializer_range=0.02)
    tokens = torch.arange(256).view(2, 128)

    def loss():
        return [model(tokens, labels=tokens).loss.item()]

    with faster_products(model), compiled_layers(model, loss, 1e-4) as is_compiled:
        assert is_compiled


@pytest.mark.parametrize("fault", ["no compiler", "another result"])
def test_layers_that_fail_their_rehearsal_are_left_as_they_were(fault, monkeypatch, capsys):
    def miscompile(forward, **_):
        def compiled(*arguments, **keywords):
            if fault == "no compiler":
                raise RuntimeError(fault)
            return -forward(*arguments, **keywords)

        return compiled

    monkeypatch.setattr(torch, "compile", miscompile)
    model, tokens = random_model("llama"), torch.arange(9)[None]

    def loss():
        return [model(tokens, labels=tokens).loss.item()]

    before = loss()
    with compiled_layers(model, loss, 1e-3) as is_compiled:
        assert (is_compiled, loss()) == (False, before)
    assert "Going on without compiled layers" in capsys.readouterr().err


def test_a_mistyped_wish_to_compile_is_refused(tmp_path, monkeypatch):
    save_model(tmp_path / "base")
    monkeypatch.setenv("TAIYAKU_COMPILE", "off")
    with pytest.raises(UserError, match="set it to 1 or 0"):
        pretrained(tmp_path, "run")


@pytest.mark.parametrize("adapter", [None, LORA])
def test_a_model_whose_logits_bfloat16_would_ruin_computes_in_float32(tmp_path, adapter):
    model = random_model()
    # As in pythia-70m, this adds one large number to every logit, which changes no probability.
    model.base_model.final_layer_norm.bias.data[0] = 100
    model.get_output_embeddings().weight.data[:, 0] = 10
    model.save_pretrained(save_tokenizer(tmp_path / "base"))
    facts, losses, _ = pretrained(tmp_path, "asked", adapter, "bfloat16")
    assert (facts["precision"], losses) == ("float32", pretrained(tmp_path, "exact", adapter)[1])
    assert load_for_inference(tmp_path / "base", "bfloat16").dtype == torch.float32
    assert load_for_inference(save_model(tmp_path / "usual"), "bfloat16").dtype == torch.bfloat16
