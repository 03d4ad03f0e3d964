import json
import os
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from combinations import Study, load_without_taiyaku, logits
from peak_memory import CASES, PYTHIA, measure
from scenarios import Scenario, play
from taiyaku.config.errors import UserError
from taiyaku.config.job import Parallelism
from taiyaku.models.export import export
from taiyaku.models.fetch import locate_model
from taiyaku.models.loading import load_model
from taiyaku.pipeline.launch import launch
from tiny import new_job, save_model, store_pairs

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
needs_two = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")


LORA = {"lora": {"dropout": 0}, "base": "../../base"}


@pytest.fixture(params=[None, LORA, LORA | {"quantised": True}], ids=["full", "lora", "qlora"])
def scenario(request, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    for part in ("train", "dev"):
        store_pairs(tmp_path / "pairs" / part, [("the cat " * count, "猫" * count) for count in range(1, 7)])
    inputs = {"model": [save_model(tmp_path / "base")], "pairs": [tmp_path / "pairs"]}

    def make(name, precision, **keys):
        training = {
            "epochs": 3,
            "batch_size": 5,
            "learning_rate": 1e-2,
            "epsilon": 1e-4,
            "precision": precision,
        }
        settings = {"training": training, "prompts": {"en-ja": "{source}: {target}"}, "max_length": 99}
        settings |= {"seed": 0, "adapter": request.param}
        return Scenario(stage="finetune", settings=settings, inputs=inputs, folder=tmp_path / name, **keys)

    return make


def is_quantised(scenario):
    return "quantised" in (scenario.settings["adapter"] or {})


def losses(scenario):
    lines = (scenario.folder / "out/logs/history.jsonl").read_text().splitlines()
    return [json.loads(line)["loss"] for line in lines]


def weights(scenario):
    return load_file(next((scenario.folder / "out").glob("*.safetensors")))


def test_a_stopped_run_resumes_and_bfloat16_follows_float32(scenario):
    exact, resumed, mixed = scenario("a", "float32"), scenario("b", "float32"), scenario("c", "bfloat16")
    assert play(exact)["device"] == "cuda"
    assert "stopped at step 3" in play(scenario("b", "float32", mishap="signal"))["error"]
    assert play(resumed)["resumed_from"] == 3
    torch.testing.assert_close(weights(resumed), weights(exact), atol=1e-4, rtol=0)
    play(mixed.model_copy(update={"recompute": True}))
    assert losses(mixed) == pytest.approx(losses(exact), rel=0.05)


@needs_two
@pytest.mark.parametrize("shard", [False, True])
def test_two_gpus_give_the_weights_of_one_also_after_a_stop(scenario, tmp_path, shard):
    alone = scenario("alone", "float32")
    [one] = play(alone)["seen"]
    plan = {
        "stopped": scenario("two", "float32", shard=shard, mishap="signal"),
        "resumed": scenario("two", "float32", shard=shard),
        "mixed": scenario("mixed", "bfloat16", shard=shard, recompute=True),
    }
    facts = launch("scenarios", {"scenarios": plan}, new_job(tmp_path, parallelism=Parallelism(devices=2)))
    assert (facts["resumed"]["device"], facts["resumed"]["resumed_from"]) == ("cuda", 3)
    assert facts["resumed"]["seen"][0]["weights"] == one["weights"] // (
        2 if shard and not is_quantised(alone) else 1
    )
    torch.testing.assert_close(weights(plan["resumed"]), weights(alone), atol=1e-4, rtol=0)
    assert losses(plan["mixed"]) == pytest.approx(losses(alone), rel=0.05)


@pytest.mark.parametrize("devices", [1, pytest.param(2, marks=needs_two)])
def test_offloaded_weights_lie_on_the_host_and_train_as_on_the_gpu(scenario, tmp_path, devices):
    alone = scenario("alone", "float32")
    play(alone)
    plan = {
        "stopped": scenario("offloaded", "float32", offload=True, mishap="signal"),
        "resumed": scenario("offloaded", "float32", offload=True),
        "mixed": scenario("mixed", "bfloat16", offload=True, recompute=True),
    }
    job = new_job(tmp_path, parallelism=Parallelism(devices=devices, offload=True))
    facts = launch("scenarios", {"scenarios": plan}, job)["resumed"]
    assert (facts["device"], facts["resumed_from"]) == ("cuda", 3)
    assert facts["seen"][0]["lying_on"] == ["cuda" if is_quantised(alone) else "cpu"]
    torch.testing.assert_close(weights(plan["resumed"]), weights(alone), atol=1e-4, rtol=0)
    assert losses(plan["mixed"]) == pytest.approx(losses(alone), rel=0.05)


def test_qlora_on_qlora_in_bfloat16_exports_what_plain_peft_computes(tmp_path):
    study = Study(tmp_path, "llama")
    start = study.pretrain("pretrained", "qlora", precision="bfloat16")
    tuned = study.finetune("tuned", "qlora", start, precision="bfloat16")
    export(tuned, tmp_path / "export")
    expected = logits(load_without_taiyaku(tuned))
    for folder in (tuned, tmp_path / "export"):
        torch.testing.assert_close(logits(load_model(folder, torch.float32)), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_memory_estimate_is_within_a_quarter_of_the_peak(tmp_path, case, precision):
    estimate, peak = measure(locate_model(PYTHIA)[0], case._replace(precision=precision), tmp_path)
    assert estimate == pytest.approx(peak, rel=0.25)


def test_more_processes_than_gpus_are_refused(tmp_path):
    job = new_job(tmp_path, parallelism=Parallelism(devices=torch.cuda.device_count() + 1))
    with pytest.raises(UserError, match=r"resources\.devices is \d+, but this job sees"):
        launch("taiyaku.translation.pretrain", {"training": {}, "seed": 0}, job)
