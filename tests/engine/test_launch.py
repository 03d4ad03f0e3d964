"""Real torchrun starts. Each costs seconds of imports, so `together` plays many scenarios in one."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

import psutil
import pytest
import torch
from safetensors.torch import load_file

from combinations import Study
from scenarios import Scenario, play
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Parallelism
from taiyaku.engine.launch import Order, free_port, launch, node_command
from tiny import new_job, save_model, store_blocks, store_pairs

# Steps of 5 and 1 examples, in passes of 2: the second process has fewer passes, and then no example.
TRAINING = {"epochs": 3, "batch_size": 5, "learning_rate": 1e-2, "epsilon": 1e-4, "keep": "best"}
PAIRS = [("the cat", "猫"), ("a dog sees the cat", "犬は猫を見る。"), ("yes", "はい")]
SFT = {
    "prompts": {"en-ja": "E: {source}\nJ: {target}", "ja-en": "J: {source}\nE: {target}"},
    "max_length": 99,
}
# At rank 1, the second process holds no row of half of the adapter's matrices.
LORA = SFT | {"adapter": {"lora": {"rank": 1, "dropout": 0}, "base": "../../neox"}}
RUNS = {
    "pretrain": ("pretrain", "neox", {}),
    "tied": ("finetune", "llama", SFT),
    "lora": ("finetune", "neox", LORA),
    "bf16": ("pretrain", "neox", {"training": TRAINING | {"precision": "bfloat16", "keep": "last"}}),
    "bf16-lora": (
        "finetune",
        "neox",
        LORA | {"training": TRAINING | {"precision": "bfloat16", "keep": "last"}},
    ),
    "dropout": ("pretrain", "dropout", {}),
    "stacked": (
        "finetune",
        "study/lora/out",
        SFT | {"adapter": LORA["adapter"] | {"base": "../../study/lora/out"}},
    ),
    "qlora": (
        "finetune",
        "study/qlora/out",
        SFT | {"adapter": LORA["adapter"] | {"base": "../../study/qlora/out"}},
    ),
    "merged": ("finetune", "study/qlora/out", SFT),
}
EXACT = ["pretrain", "tied", "lora"]
MODES = {"copies": {}, "shards": {"shard": True}}
TWO = Parallelism(devices=2)


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    root = tmp_path_factory.mktemp("launch")
    save_model(root / "neox", vocab_size=321)
    save_model(root / "llama", "llama", tie_word_embeddings=True)
    save_model(root / "dropout", hidden_dropout=0.2)
    study = Study(root / "study")
    for method in ("lora", "qlora"):
        study.pretrain(method, method, epochs=1)
    for part, seed, pairs in [("train", 0, PAIRS), ("dev", 1, [("no", "いいえ")])]:
        store_blocks(root / "packed" / part, 6 - seed, seed)
        store_pairs(root / "pairs" / part, pairs)

    def make(run, name, **keys):
        stage, model, settings = RUNS[run]
        inputs = {"model": [root / model], "packed": [root / "packed"], "pairs": [root / "pairs"]}
        settings = {"training": TRAINING | {"precision": "float32"}, "seed": 0} | settings
        return Scenario(stage=stage, settings=settings, inputs=inputs, folder=root / f"{run}.{name}", **keys)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
        patch.setenv("OMP_NUM_THREADS", "2")
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        patch.setattr(torch.cuda, "is_available", lambda: False)
        yield make


@pytest.fixture(scope="module")
def alone(scenario):
    return {run: play(scenario(run, "alone")) for run in RUNS if run != "dropout"}


@pytest.fixture(scope="module")
def together(scenario, alone, tmp_path_factory):
    plan = {}
    for mode, keys in MODES.items():
        plan |= {f"{run}.{mode}": scenario(run, mode, **keys) for run in RUNS}
        plan[f"left.{mode}"] = scenario("pretrain", f"left-{mode}", mishap="signal", **keys)
        plan[f"stopped.{mode}"] = scenario("dropout", f"broken-{mode}", mishap="signal", **keys)
        plan[f"resumed.{mode}"] = scenario("dropout", f"broken-{mode}", **keys)
    plan |= {f"{run}.recomputed": scenario(run, "recomputed", shard=True, recompute=True) for run in EXACT}
    plan |= {f"{run}.offloaded": scenario(run, "offloaded", offload=True) for run in (*EXACT, "stacked")}
    plan["stopped.offloaded"] = scenario("pretrain", "broken-offloaded", offload=True, mishap="signal")
    plan["resumed.offloaded"] = scenario("pretrain", "broken-offloaded", offload=True)
    plan["crowded"] = scenario("pretrain", "crowded-copies", mishap="crowded")
    plan["full"] = scenario("pretrain", "full", shard=True, checkpoint_seconds=0, mishap="full")
    plan["emptied"] = scenario("pretrain", "full", shard=True)
    play(scenario("pretrain", "grown", mishap="signal"))
    plan["grown"] = scenario("pretrain", "grown", shard=True)
    with redirect_stdout(io.StringIO()) as log:
        facts = launch(
            "scenarios", {"scenarios": plan}, new_job(tmp_path_factory.mktemp("job"), parallelism=TWO)
        )
    return facts | {"log": log.getvalue()}


def weights(scenario):
    [path] = (scenario.folder / "out").glob("*.safetensors")
    return load_file(path)


def history(scenario):
    return [
        json.loads(line) for line in (scenario.folder / "out/logs/history.jsonl").read_text().splitlines()
    ]


def assert_same_run(one, other):
    torch.testing.assert_close(weights(one), weights(other), atol=5e-5, rtol=2e-4)
    assert history(one) == [pytest.approx(row, rel=1e-4) for row in history(other)]


@pytest.mark.parametrize("mode", [*MODES, "recomputed", "offloaded"])
@pytest.mark.parametrize("run", EXACT)
def test_two_processes_give_the_model_folder_and_the_facts_of_one(scenario, alone, together, run, mode):
    one, two = scenario(run, "alone"), scenario(run, mode)
    assert_same_run(two, one)

    def other_files(out):
        return {path.name: path.read_bytes() for path in out.glob("*.*") if path.suffix != ".safetensors"}

    assert other_files(two.folder / "out") == other_files(one.folder / "out")
    facts = together[f"{run}.{mode}"]
    differing = {
        "processes": 2,
        "seen": facts["seen"],
        "dev_loss": pytest.approx(alone[run]["dev_loss"], rel=1e-4),
        "loss_check": {
            key: value if key == "on" else pytest.approx(value, rel=1e-4)
            for key, value in alone[run]["loss_check"].items()
        },
    }
    assert facts == alone[run] | differing


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("run", ["stacked", "qlora", "merged"])
def test_two_processes_tune_a_pretrained_adapter_as_one_does(scenario, alone, together, run, mode):
    assert_same_run(scenario(run, mode), scenario(run, "alone"))
    whole = together[f"{run}.{mode}"]["seen"][0]["weights"] == alone[run]["seen"][0]["weights"]
    assert whole == (mode == "copies" or run == "qlora")


def test_an_offloaded_run_resumes_exactly(scenario, together):
    assert "sharded over 2 x cpu, offloaded to the host; starting at step 3" in together["log"]
    resumed, unbroken = scenario("pretrain", "broken-offloaded"), scenario("pretrain", "offloaded")
    torch.testing.assert_close(weights(resumed), weights(unbroken), atol=0, rtol=0)
    assert_same_run(scenario("stacked", "offloaded"), scenario("stacked", "alone"))


@pytest.mark.slow
def test_the_command_offloads_on_one_device(scenario, alone):
    one = scenario("pretrain", "one-offloaded")
    words = ["stage", "pretrain", "--offload", "--settings", json.dumps(one.settings), "--micro-batch", "2"]
    words += ["--model", *one.inputs["model"], "--packed", *one.inputs["packed"], "--out", one.folder / "out"]
    result = subprocess.run([sys.executable, "-m", "taiyaku", *words], capture_output=True, text=True)
    assert "sharded over 1 x cpu, offloaded to the host" in result.stdout, result.stderr
    assert_same_run(one, scenario("pretrain", "alone"))


def test_those_runs_clip_keep_an_early_model_and_have_uneven_steps(scenario, alone, together):
    assert min(row["gradient_norm"] for row in history(scenario("pretrain", "alone"))) > 1
    assert alone["pretrain"]["kept_step"] < alone["pretrain"]["steps"]
    assert [seen["calls"][:2] for seen in together["pretrain.copies"]["seen"]] == [[2, 1], [1, 0]]


@pytest.mark.parametrize("run", EXACT)
def test_a_sharding_process_holds_half_of_the_weights_and_moments(alone, together, run):
    [one] = alone[run]["seen"]
    for held in ("weights", "moments"):
        assert [seen[held] for seen in together[f"{run}.copies"]["seen"]] == [one[held]] * 2
        shards = [seen[held] for seen in together[f"{run}.shards"]["seen"]]
        assert sum(shards) == one[held]
        assert min(shards) > one[held] / 3


@pytest.mark.parametrize("run", EXACT)
def test_sharded_layers_are_really_recomputed(together, run):
    plain, recomputed = (together[f"{run}.{mode}"]["seen"][0]["calls"] for mode in ("shards", "recomputed"))
    assert recomputed == [2 * calls for calls in plain]


@pytest.mark.parametrize(("run", "exact"), [("bf16", "pretrain"), ("bf16-lora", "lora")])
def test_in_bfloat16_shards_round_as_copies_do_and_both_follow_one_process(scenario, together, run, exact):
    one, copies, shards = (history(scenario(run, mode)) for mode in ("alone", *MODES))
    assert shards[0] == pytest.approx(copies[0], rel=1e-5)
    assert shards[0] != pytest.approx(history(scenario(exact, "shards"))[0], rel=1e-5)
    for two in (copies, shards):
        assert two == [pytest.approx(row, rel=0.05) for row in one]
    assert {tensor.dtype for tensor in weights(scenario(run, "shards")).values()} == {torch.float32}


@pytest.mark.parametrize("mode", MODES)
def test_a_signal_to_one_process_stops_both_and_they_resume_exactly_with_dropout_on(scenario, together, mode):
    assert together[f"stopped.{mode}"]["error"] == "stopped at step 3; the same command goes on from there"
    assert together[f"resumed.{mode}"]["resumed_from"] == 3
    resumed, unbroken = scenario("dropout", f"broken-{mode}"), scenario("dropout", mode)
    torch.testing.assert_close(weights(resumed), weights(unbroken), atol=0, rtol=0)
    assert history(resumed) == history(unbroken)
    assert len({seen["dropout_seed"] for seen in together[f"dropout.{mode}"]["seen"]}) == 2


@pytest.mark.parametrize("mode", MODES)
def test_a_checkpoint_of_two_processes_resumes_on_one(scenario, together, mode):
    left = scenario("pretrain", f"left-{mode}")
    assert play(left)["resumed_from"] == 3
    assert_same_run(left, scenario("pretrain", "alone"))


def test_a_checkpoint_of_one_process_resumes_on_two(scenario, together):
    assert together["grown"]["resumed_from"] == 3
    assert_same_run(scenario("pretrain", "grown"), scenario("pretrain", "alone"))


def test_if_one_process_cannot_write_all_stop_and_the_checkpoint_before_stays(scenario, together):
    assert "cannot write the checkpoint" in together["full"]["error"]
    assert together["emptied"]["resumed_from"] == 2
    assert_same_run(scenario("pretrain", "full"), scenario("pretrain", "alone"))


def test_the_launcher_divides_the_threads_and_passes_on_the_log_and_versions(together):
    assert [seen["threads"] for seen in together["pretrain.copies"]["seen"]] == [1, 1]
    assert "trainable parameters sharded over 2 x cpu; starting at step 3 of 6" in together["log"]
    assert together["versions"]["torch"] == torch.__version__.partition("+")[0]


@pytest.mark.slow
def test_two_nodes_on_loopback_give_the_weights_of_one_process(scenario, alone, tmp_path):
    plan = {mode: scenario("pretrain", f"nodes-{mode}", **keys) for mode, keys in MODES.items()}
    job = new_job(tmp_path, parallelism=Parallelism(nodes=2))
    order = Order(
        module="scenarios", settings={"scenarios": plan}, job=job, rendezvous=f"127.0.0.1:{free_port()}"
    )
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    with (
        started(node_command(order), environment) as first,
        started(node_command(order), environment) as second,
    ):
        # `communicate` would close the workers' input, which they take for the end of their launcher.
        output = "".join(node.stdout.read() for node in (first, second))
    assert "on 2 x cpu" in output and "sharded over 2 x cpu" in output, output
    for each in plan.values():
        assert_same_run(each, scenario("pretrain", "alone"))


def test_several_nodes_need_a_slurm_job(tmp_path, monkeypatch):
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    with pytest.raises(UserError, match="`nodes` is 2, which needs a Slurm job"):
        launch("scenarios", {}, new_job(tmp_path, parallelism=Parallelism(nodes=2)))


def test_a_copy_that_runs_out_of_memory_halves_its_own_passes(scenario, together):
    first, second = (seen["calls"][2] for seen in together["crowded"]["seen"])
    assert (first, second) == (2, 3)  # of 3 examples in pairs, and of 2 in a pair that fails and then singly
    assert_same_run(scenario("pretrain", "crowded-copies"), scenario("pretrain", "alone"))


def test_shards_that_run_out_of_memory_start_again_with_halved_passes(scenario, tmp_path):
    alone = scenario("pretrain", "uncrowded")
    crowded = scenario("pretrain", "crowded-shards", shard=True, checkpoint_seconds=0, mishap="crowded")
    play(alone)
    facts = launch("scenarios", {"scenarios": {"only": crowded}}, new_job(tmp_path, parallelism=TWO))
    assert facts["only"]["resumed_from"] == 2
    assert_same_run(crowded, alone)


@pytest.mark.parametrize(
    ("mishap", "error", "message"),
    [
        ("memory", MemoryError, "in training process 1, .*can't allocate memory"),
        ("kill", UserError, "training process 1 was ended by SIGKILL, most often for lack of host memory"),
    ],
)
def test_the_cause_is_raised_and_not_the_others_lost_connection(scenario, tmp_path, mishap, error, message):
    plan = {"only": scenario("pretrain", mishap, mishap=mishap)}
    with pytest.raises(error, match=message):
        launch("scenarios", {"scenarios": plan}, new_job(tmp_path, parallelism=TWO))


@contextmanager
def started(command, environment=None):
    with subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()


@contextmanager
def waiting_in_step_3(scenario):
    """Yield a launcher whose workers wait there for a request to stop, and all that it started."""
    settings = {"scenarios": {"only": scenario}, "catch": False}
    order = Order(
        module="scenarios", settings=settings, job=new_job(scenario.folder, parallelism=TWO), rendezvous=""
    )
    code = "import sys; from taiyaku.engine.launch import *; o = Order.model_validate_json(sys.argv[1]); "
    code += "launch(o.module, o.settings, o.job)"
    with started([sys.executable, "-c", code, order.model_dump_json()]) as launcher:
        while not (scenario.folder / "waiting").exists():
            assert launcher.poll() is None, launcher.stdout.read()
            time.sleep(0.05)
        yield launcher, psutil.Process(launcher.pid).children(recursive=True)


@pytest.mark.parametrize("everyone", [False, True], ids=["launcher", "as-scancel"])
def test_a_signalled_launch_saves_says_so_and_resumes_to_the_same_weights(scenario, alone, everyone):
    name = f"signalled-{everyone}"
    with waiting_in_step_3(scenario("pretrain", name, shard=True, mishap="wait")) as (launcher, others):
        for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGTERM):
            for process in [*others * everyone, launcher]:
                process.send_signal(number)
        output = launcher.communicate(timeout=120)[0]
    assert output.endswith("UserError: stopped at step 3; the same command goes on from there\n"), output
    assert play(scenario("pretrain", name))["resumed_from"] == 3
    assert_same_run(scenario("pretrain", name), scenario("pretrain", "alone"))


def test_no_process_outlives_a_killed_launcher(scenario):
    with waiting_in_step_3(scenario("pretrain", "orphaned", mishap="wait")) as (launcher, others):
        assert len(others) == 3  # torchrun and two workers
        launcher.kill()
        deadline = time.monotonic() + 20
        while (alive := [each for each in others if running(each)]) and time.monotonic() < deadline:
            time.sleep(0.05)
        for process in alive:
            process.kill()
    assert not alive


def running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
