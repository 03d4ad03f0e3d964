"""What only a GPU can show. `.ci/check-gpu` runs these, and with `--rehearse` most of them on the CPU."""

import json
import os
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from combinations import Study, load_without_taiyaku, logits
from peak_memory import CASES, measure
from scenarios import Scenario, play
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Parallelism
from taiyaku.engine.launch import launch
from taiyaku.models.devices import auto_precision
from taiyaku.models.files.loading import compute_dtype, load_model
from taiyaku.models.files.weights import best_device
from taiyaku.models.generation import replay
from taiyaku.models.generation.decoder import decode
from taiyaku.models.generation.label_scores import Choice, label_scores
from taiyaku.models.training.examples import Examples
from taiyaku.models.training.step_loss import mean_loss
from taiyaku.plan.commands import ROOT
from taiyaku.translation.systems.export import export
from tiny import new_job, random_model, save_model, store_pairs

DEVICE, REHEARSAL = best_device().type, "REHEARSE_GPU_TESTS" in os.environ
pytestmark = pytest.mark.skipif(DEVICE != "cuda" and not REHEARSAL, reason="needs a GPU")
needs_gpu = pytest.mark.skipif(DEVICE != "cuda", reason="cannot be rehearsed")
needs_two = pytest.mark.skipif(DEVICE == "cuda" and torch.cuda.device_count() < 2, reason="needs two GPUs")

LORA = {"lora": {"dropout": 0}, "base": "../../base"}
ADAPTERS = {"full": None, "lora": LORA, "qlora": LORA | {"quantised": True}}
# A cluster's own stack may lack it, and only QLoRA needs it.
needs_bitsandbytes = pytest.mark.skipif(not find_spec("bitsandbytes"), reason="needs bitsandbytes")
METHODS = [method for method in ADAPTERS if method != "qlora" or find_spec("bitsandbytes")]
SPREADS = {"copies": {}, "shards": {"shard": True}, "offloaded": {"offload": True}}
PYTHIA_70M = {
    "vocab_size": 50304,
    "hidden_size": 512,
    "intermediate_size": 2048,
    "num_hidden_layers": 6,
    "num_attention_heads": 8,
    "max_position_embeddings": 2048,
    "initializer_range": 0.02,
}
PROMPTS = [np.random.default_rng(size).integers(2, 320, size).tolist() for size in (3, 17, 9, 9, 30, 5, 12)]


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    root = tmp_path_factory.mktemp("gpu")
    for part in ("train", "dev"):
        store_pairs(root / "pairs" / part, [("the cat " * count, "猫" * count) for count in range(1, 7)])
    inputs = {"model": [save_model(root / "base")], "pairs": [root / "pairs"]}

    def make(method, name, precision="float32", **keys):
        training = {"epochs": 3, "batch_size": 5, "learning_rate": 1e-2, "epsilon": 1e-4}
        settings = {"training": training | {"precision": precision}, "seed": 0, "adapter": ADAPTERS[method]}
        settings |= {"prompts": {"en-ja": "{source}: {target}"}, "max_length": 99}
        folder = root / f"{method}.{name}"
        return Scenario(stage="finetune", settings=settings, inputs=inputs, folder=folder, **keys)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", f"{ROOT}/tests{os.pathsep}{ROOT}/workflow/scripts", prepend=os.pathsep)
        yield make


@pytest.fixture(scope="module")
def alone(scenario):
    return {method: play(scenario(method, "alone")) for method in METHODS}


def stopped_resumed_and_mixed(scenario, method, name, **keys):
    return {
        f"{method}.{name}.stopped": scenario(method, name, mishap="signal", **keys),
        f"{method}.{name}": scenario(method, name, **keys),
        f"{method}.{name}.mixed": scenario(method, f"{name}.mixed", "bfloat16", recompute=True, **keys),
    }


def launched(scenario, folder, spreads, parallelism):
    """One start plays them all, since its imports take longer than any of them."""
    plan = {}
    for method in METHODS:
        for name, keys in spreads.items():
            plan |= stopped_resumed_and_mixed(scenario, method, name, **keys)
    return launch("scenarios", {"scenarios": plan}, new_job(folder, parallelism=parallelism))


@pytest.fixture(scope="module")
def on_two(scenario, tmp_path_factory):
    return launched(scenario, tmp_path_factory.mktemp("two"), SPREADS, Parallelism(devices=2))


@pytest.fixture(scope="module")
def offloaded(scenario, tmp_path_factory):
    spreads = {"host": {"offload": True}}
    return launched(scenario, tmp_path_factory.mktemp("host"), spreads, Parallelism(offload=True))


def losses(scenario):
    lines = (scenario.folder / "out/logs/history.jsonl").read_text().splitlines()
    return [json.loads(line)["loss"] for line in lines]


def weights(scenario):
    return load_file(next((scenario.folder / "out").glob("*.safetensors")))


def assert_trained_as_alone(scenario, facts, method, name):
    own, exact = facts[f"{method}.{name}"], scenario(method, "alone")
    assert (own["device"], own["resumed_from"]) == (DEVICE, 3)
    torch.testing.assert_close(weights(scenario(method, name)), weights(exact), atol=1e-4, rtol=0)
    assert losses(scenario(method, f"{name}.mixed")) == pytest.approx(losses(exact), rel=0.05)


def test_the_run_and_its_jobs_agree_on_what_auto_means():
    assert getattr(torch, auto_precision()) == compute_dtype("auto")


def test_a_model_in_training_takes_no_kernels_from_the_hub(tmp_path):
    model = load_model(save_model(tmp_path, "llama"), torch.float32).train()
    assert (model.device.type, model.use_kernels) == (DEVICE, False)


@pytest.mark.parametrize("method", METHODS)
def test_a_stopped_run_resumes_and_bfloat16_follows_float32(scenario, alone, method):
    plan = stopped_resumed_and_mixed(scenario, method, "one")
    assert_trained_as_alone(scenario, {name: play(each) for name, each in plan.items()}, method, "one")


@needs_two
@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("method", METHODS)
def test_two_gpus_give_the_weights_of_one_also_after_a_stop(scenario, alone, on_two, method, spread):
    assert_trained_as_alone(scenario, on_two, method, spread)
    parts = 1 if spread == "copies" or method == "qlora" else 2
    assert on_two[f"{method}.{spread}"]["seen"][0]["weights"] == alone[method]["seen"][0]["weights"] // parts


@pytest.mark.parametrize("method", METHODS)
def test_offloaded_weights_lie_on_the_host_and_train_as_on_the_gpu(scenario, alone, offloaded, method):
    assert_trained_as_alone(scenario, offloaded, method, "host")
    assert offloaded[f"{method}.host"]["seen"][0]["lying_on"] == [DEVICE if method == "qlora" else "cpu"]


@needs_bitsandbytes
def test_qlora_on_qlora_in_bfloat16_exports_what_plain_peft_computes(tmp_path):
    study = Study(tmp_path, "llama")
    start = study.pretrain("pretrained", "qlora", precision="bfloat16")
    tuned = study.finetune("tuned", "qlora", start, precision="bfloat16")
    export(tuned, tmp_path / "export")
    expected = logits(load_without_taiyaku(tuned))
    for folder in (tuned, tmp_path / "export"):
        torch.testing.assert_close(logits(load_model(folder, torch.float32)), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("options", [{}, {"beams": 2}, {"temperature": 0.8}], ids=str)
def test_decoding_and_label_scores_are_those_of_the_cpu(options):
    def answers(device):
        model = random_model("llama", tie_word_embeddings=False).to(device)
        scores = label_scores(model, [Choice(prompt, [[5], [6, 7]]) for prompt in PROMPTS])
        return decode(model, PROMPTS, [0], Decode(max_new_tokens=8, **options)), scores

    (outputs, scores), (expected_outputs, expected_scores) = answers(DEVICE), answers("cpu")
    assert outputs == expected_outputs
    torch.testing.assert_close(scores, expected_scores, atol=1e-3, rtol=0)


@needs_gpu
@pytest.mark.parametrize("architecture", ["gpt_neox", "llama"])
def test_decoding_replays_graphs_that_write_what_the_model_does(architecture, monkeypatch):
    model, settings = random_model(architecture).cuda(), Decode(max_new_tokens=70)
    replayed = decode(model, PROMPTS, range(0, 320, 40), settings)
    assert replay._agrees[model]
    monkeypatch.setenv("TAIYAKU_COMPILE", "0")
    assert decode(model, PROMPTS, range(0, 320, 40), settings) == replayed


@needs_gpu
def test_compiled_layers_train_as_plain_ones(scenario, alone, monkeypatch, capsys):
    monkeypatch.setenv("TAIYAKU_COMPILE", "1")
    play(scenario("full", "compiled"))
    assert "The layers are compiled" in capsys.readouterr().out
    assert losses(scenario("full", "compiled")) == pytest.approx(losses(scenario("full", "alone")), abs=1e-3)


@contextmanager
def room_for(size):
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + size) / total)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@needs_gpu
def test_a_step_that_really_runs_out_of_memory_has_the_right_gradient(capsys):
    plain, strained = (random_model(**PYTHIA_70M).cuda() for _ in range(2))
    tokens = np.random.default_rng(0).integers(50304, size=64 * 512)
    blocks = Examples(tokens, np.arange(65) * 512, np.ones(64, int))
    expected = mean_loss(plain, blocks, np.arange(64), "float32", 2)
    # All 64 blocks at once keep some 7 GB of activations.
    with room_for(2e9):
        assert mean_loss(strained, blocks, np.arange(64), "float32", 64) == pytest.approx(expected, rel=1e-4)
    assert "Memory ran out on 64" in capsys.readouterr().err
    gradients = [[each.grad for each in model.parameters()] for model in (plain, strained)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


@needs_gpu
def test_decoding_that_really_runs_out_of_memory_writes_the_same(capsys):
    model, settings = random_model(**PYTHIA_70M).cuda(), Decode(max_new_tokens=4)
    prompts = np.random.default_rng(0).integers(2, 50304, (64, 1000)).tolist()
    expected = decode(model, prompts, [0], settings, 4)
    # The keys and values of all 64 prompts take 1.6 GB.
    with room_for(1e9):
        assert decode(model, prompts, [0], settings, 64) == expected
    assert "Memory ran out on 64" in capsys.readouterr().err


@pytest.fixture(scope="module")
def pythias_shape(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("pythia"), **PYTHIA_70M)


@needs_gpu
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("case", [case for case in CASES if case.method in METHODS], ids=str)
def test_the_memory_estimate_is_within_a_quarter_of_the_peak(pythias_shape, tmp_path, case, precision):
    estimate, peak = measure(pythias_shape, case._replace(precision=precision), tmp_path)
    assert estimate == pytest.approx(peak, rel=0.25)


@needs_gpu
@pytest.mark.usefixtures("scenario")
def test_more_processes_than_gpus_are_refused(tmp_path):
    job = new_job(tmp_path, parallelism=Parallelism(devices=torch.cuda.device_count() + 1))
    with pytest.raises(UserError, match=r"resources\.devices is \d+, but this job sees"):
        launch("taiyaku.translation.training.pretrain", {"training": {}, "seed": 0}, job)
