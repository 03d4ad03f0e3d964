"""Batches follow a GPU's memory, and are halved when it runs out. The GPU's size and its errors are faked."""

import weakref

import numpy as np
import pytest
import torch

from combinations import Study
from taiyaku.config.decoding import Decode
from taiyaku.config.files import read_config
from taiyaku.config.stage import Parallelism
from taiyaku.config.training import Adapter, Lora, Training
from taiyaku.models import budgets, memory
from taiyaku.models.batching import in_batches
from taiyaku.models.generation.decoder import decode
from taiyaku.models.generation.label_scores import Choice, label_scores
from taiyaku.models.shapes import find_shape, shape_of
from taiyaku.models.training.adapters import add_adapter
from taiyaku.models.training.examples import Examples
from taiyaku.models.training.loop import train
from taiyaku.models.training.step_loss import mean_loss
from taiyaku.models.training.trainable import load_trainable
from taiyaku.plan.commands import ROOT
from taiyaku.plan.estimates import Estimates
from taiyaku.plan.gpu_fit import Gpus
from taiyaku.plan.run import Run
from tiny import new_job, random_examples, random_model

GIB = 1 << 30
PROMPTS = [np.random.default_rng(size).integers(2, 320, size).tolist() for size in (3, 17, 9, 9, 30, 5, 12)]


def run_out():
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")


def watch(model, fails=lambda rows, call: False, backward=False, in_training=False):
    """Return the rows of each pass. One that `fails` does so late: after its forward, or backward, work."""
    passes = []

    def hook(_, inputs, output):
        if in_training and not torch.is_grad_enabled():
            return
        passes.append(len(output))
        if fails(len(output), len(passes)):
            output.register_hook(lambda _: run_out()) if backward else run_out()

    model.get_input_embeddings().register_forward_hook(hook)
    return passes


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("micro_batch", [None, 4])
def test_a_step_that_runs_out_halfway_has_the_right_gradient(micro_batch, backward):
    examples, plain, strained = random_examples(8), random_model(), random_model()
    passes = watch(strained, lambda _, call: call == (2 if micro_batch else 1), backward)
    losses = [mean_loss(model, examples, np.arange(8), "float32", micro_batch) for model in (plain, strained)]
    assert passes == [4, 4, 2, 2, 2, 2] if micro_batch else passes[:2] == [8, 4]
    assert losses[1] == pytest.approx(losses[0])
    gradients = [[each.grad for each in model.parameters()] for model in (plain, strained)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-4)


def test_halving_lasts_and_gives_the_run_that_started_small_with_dropout_on(tmp_path):
    small, large = (random_model(hidden_dropout=0.2) for _ in range(2))
    passes = watch(large, lambda rows, _: rows > 2, in_training=True)
    for model, rows in ((small, 2), (large, 8)):
        job = new_job(tmp_path / str(rows), micro_batch=rows)
        train(model, random_examples(8), None, Training(epochs=3, batch_size=8), 0, job)
    assert passes == [8, 4] + [2] * 12
    torch.testing.assert_close(large.state_dict(), small.state_dict(), atol=0, rtol=0)


def test_one_example_that_does_not_fit_is_an_error_and_so_is_any_other_failure():
    model = random_model()
    passes = watch(model, lambda *_: True)
    with pytest.raises(torch.OutOfMemoryError):
        mean_loss(model, random_examples(8), np.arange(8), "float32", None)
    assert passes == [8, 4, 2, 1]
    tried = []
    with pytest.raises(ZeroDivisionError):
        list(in_batches(lambda batch: tried.append(batch) or 1 / 0, [1, 1], None, 9))
    assert tried == [[0, 1]]


def test_a_failed_batchs_tensors_are_freed_before_the_next_try():
    held = []

    def work(batch):
        assert not any(reference() for reference in held)
        cycle = [torch.zeros(1)]
        cycle.append(cycle)
        if len(batch) > 1:
            held.append(weakref.ref(cycle[0]))
            run_out()

    assert [batch for batch, _ in in_batches(work, [1, 3, 2, 3], None, 99)] == [[1], [3], [2], [0]]


@pytest.mark.parametrize("batch_size", [None, 7])
@pytest.mark.parametrize("options", [{}, {"beams": 2}, {"temperature": 0.8}])
def test_decoding_that_runs_out_halfway_writes_the_same(options, batch_size):
    model, settings = random_model(tie_word_embeddings=False), Decode(max_new_tokens=8, **options)
    expected = decode(model, PROMPTS, [0], settings, batch_size)
    passes = watch(model, lambda rows, call: call > 3 and rows > 3 * settings.beams)
    assert decode(model, PROMPTS, [0], settings, batch_size) == expected
    assert passes[3:5] == [7 * settings.beams, 3 * settings.beams]


def test_a_sample_whose_step_ran_out_after_its_draw_stays_the_same(monkeypatch):
    model, settings = random_model(), Decode(max_new_tokens=8, temperature=1)
    expected = decode(model, PROMPTS, [0], settings)
    search = torch.searchsorted
    monkeypatch.setattr(
        torch, "searchsorted", lambda sums, *a, **k: run_out() if len(sums) > 3 else search(sums, *a, **k)
    )
    assert decode(model, PROMPTS, [0], settings) == expected


def test_label_scores_that_run_out_stay_the_same():
    model, choices = random_model(), [Choice(prompt, [[5], [6, 7]]) for prompt in PROMPTS]
    expected = label_scores(model, choices)
    passes = watch(model, lambda rows, _: rows > 3)
    torch.testing.assert_close(torch.tensor(label_scores(model, choices)), torch.tensor(expected))
    assert passes[0] == 7


@pytest.mark.parametrize("lora", [None, Lora(rank=4, targets=["all"])])
@pytest.mark.parametrize(("room_for", "rows"), [(512, 8), (2048, 32), (1 << 20, 64), (None, 16)])
def test_passes_are_the_largest_that_the_estimate_lets_fit(monkeypatch, lora, room_for, rows):
    model = random_model("llama")
    weights = memory.Weights(shape_of(model.config.to_dict()), 4, lora)
    size = room_for and 1.01 * memory.training_bytes(weights, memory.Passes(room_for, True)) / memory.USABLE
    monkeypatch.setattr(budgets, "gpu_bytes", lambda _: size)
    model = add_adapter(model, lora) if lora else model
    blocks = Examples(np.ones(65 * 64, int), np.arange(66) * 64, np.ones(65, int))
    passes = watch(model)
    with torch.no_grad():
        mean_loss(model, blocks, np.arange(65), "float32", None)
    assert passes[0] == rows


def test_training_counts_on_checkpointing_that_is_turned_on_after_a_first_loss(monkeypatch, tmp_path):
    model = random_model("llama", num_hidden_layers=6)
    weights = memory.Weights(shape_of(model.config.to_dict()), 4)
    size = (
        1.01 * memory.training_bytes(weights, memory.Passes(1024, True, checkpointing=True)) / memory.USABLE
    )
    assert memory.tokens_per_pass(weights, size, checkpointing=False, shards=1, offload=False) < 1024
    monkeypatch.setattr(budgets, "gpu_bytes", lambda _: size)
    blocks = Examples(np.ones(32 * 64, int), np.arange(33) * 64, np.ones(32, int))
    passes = watch(model, in_training=True)
    job = new_job(tmp_path, parallelism=Parallelism(activation_checkpointing=True))
    train(model, blocks, None, Training(batch_size=32), 0, job)
    assert passes == [16, 16]


def test_a_loaded_model_is_counted_with_its_four_bits_and_both_adapters(tmp_path):
    start, adapter = (
        Study(tmp_path, "llama").pretrain("qlora", "qlora", epochs=1),
        Adapter(lora=Lora(), base=""),
    )
    model = load_trainable(start, adapter, "bfloat16", 0, Parallelism(), section="finetune")
    weights = budgets._weights(model, model.dtype)
    adapters = {"default": 0, "taiyaku_earlier": 0}
    for name, parameter in model.named_parameters():
        if "lora_" in name:
            adapters[name.split(".")[-2]] += parameter.numel()
    assert [weights.trained, weights.of_adapter(weights.earlier)] == list(adapters.values())
    assert (weights.quantised, weights.number_bytes) == (True, 2)


def test_decoded_batches_follow_the_gpus_size(monkeypatch):
    model = random_model()
    weights = memory.Weights(shape_of(model.config.to_dict()), 4)
    for tokens in (512, 2048):
        size = 1.01 * memory.decoding_bytes(weights, tokens) / memory.USABLE
        monkeypatch.setattr(budgets, "gpu_bytes", lambda _, size=size: size)
        passes = watch(model)
        decode(model, [[token] * 62 for token in range(40)], [], Decode(max_new_tokens=2))
        assert max(passes) == tokens // 64


def test_the_papers_model_gets_batches_that_fit_and_plan_counts_those(monkeypatch):
    monkeypatch.delenv("TAIYAKU_DATA", raising=False)
    run = Run(read_config(ROOT / "configs/paper-translation.yaml"))
    weights = memory.Weights(find_shape("rinna/bilingual-gpt-neox-4b"), 2)
    for size, blocks in ((80 * GIB, 1), (88 * GIB, 1), (140 * GIB, 2)):
        tokens = memory.tokens_per_pass(weights, size, checkpointing=False, shards=1, offload=False)
        assert max(1, tokens // 2048) == blocks
        estimates = Estimates(run, Gpus(1, size))
        planned = next(row.memory for row in estimates.rows if row.work.endswith("pretrain"))
        assert planned == memory.training_bytes(weights, memory.Passes(2048 * blocks, True)) < size
    decoded = [memory.tokens_per_decoded_batch(weights, size * GIB) for size in (12, 24, 80)]
    assert decoded == [8192, 32_768, 65_536]
