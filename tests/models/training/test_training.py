import json
import os
import resource
import signal

import numpy as np
import pytest
import torch
import transformers
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from taiyaku.config.errors import UserError
from taiyaku.config.stage import Parallelism
from taiyaku.config.training import Lora, Training
from taiyaku.models.training import checkpoints, loop
from taiyaku.models.training.adapters import add_adapter
from taiyaku.models.training.examples import Examples
from taiyaku.models.training.loop import learning_rate, step_batches, train
from taiyaku.models.training.loss import token_losses
from taiyaku.models.training.step_loss import mean_loss
from tiny import ARCHITECTURES, new_job, random_examples, random_model


def weights(model):
    return torch.cat([parameter.detach().flatten() for parameter in model.parameters()])


def history(job):
    return [json.loads(line) for line in (job.out / "logs/history.jsonl").read_text().splitlines()]


def dev_loss(model, dev):
    with torch.no_grad():
        return mean_loss(model, dev, np.arange(len(dev)), "float32", None)


class Crash(Exception):
    pass


def crash_at(monkeypatch, step):
    def crash():
        raise Crash

    before_step(monkeypatch, step + 1, crash)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_padded_losses_equal_the_models_own_with_eos_labelled_and_the_prompt_not(architecture):
    model, examples = random_model(architecture), random_examples(5)
    expected = []
    for index in range(5):
        tokens = torch.tensor(examples[index])
        assert tokens[-1] == 0  # the id that also pads
        logits = model(tokens[None]).logits[0]
        expected.append(torch.nn.functional.cross_entropy(logits[1:-1], tokens[2:], reduction="none"))
    torch.testing.assert_close(token_losses(model, examples, range(5)), torch.cat(expected))


def test_documents_in_a_block_see_each_other_and_rows_of_a_batch_do_not():
    def losses(first_token):
        tokens = np.array([first_token, 6, 0, 7, 8, 0, 9, 10, 0, 11, 12, 0])
        return token_losses(random_model(), Examples(tokens, np.array([0, 6, 12]), np.ones(2, int)), [0, 1])

    change = (losses(5) - losses(50)).abs()
    assert change[3:5].min() > 1e-4
    assert change[5:].max() == 0


def test_gradient_is_that_of_the_whole_step_however_it_is_split():
    examples = random_examples(8)

    def gradient(micro_batch):
        model = random_model()
        loss = mean_loss(model, examples, np.arange(8), "float32", micro_batch)
        return loss, torch.cat([parameter.grad.flatten() for parameter in model.parameters()])

    assert gradient(8)[0] == pytest.approx(token_losses(random_model(), examples, range(8)).mean().item())
    for micro_batch in (1, 3, None):
        torch.testing.assert_close(gradient(micro_batch), gradient(8), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("schedule", ["cosine", "inverse_sqrt"])
def test_schedule_warms_up_and_then_follows_that_of_transformers(schedule):
    settings = Training(schedule=schedule, learning_rate=2.0)
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=1)
    factor = transformers.get_scheduler(schedule, optimiser, 4, 400).lr_lambdas[0]
    rates = [learning_rate(settings, step, 400) for step in range(400)]
    assert rates == pytest.approx([0.5, 1, 1.5, 2] + [2 * factor(step) for step in range(4, 400)])


def test_each_epoch_uses_every_example_once_in_its_own_order():
    batches = list(step_batches(10, Training(epochs=2, batch_size=4), 0, 0))
    first, second = np.concatenate(batches[:3]).tolist(), np.concatenate(batches[3:]).tolist()
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second


@pytest.mark.parametrize("lora", [False, True])
def test_resuming_in_a_later_epoch_gives_the_unbroken_run_with_dropout_on(tmp_path, monkeypatch, lora):
    settings = Training(epochs=3, batch_size=4, learning_rate=1e-2)

    def run(name):
        model = random_model(hidden_dropout=0.2)
        model = add_adapter(model, Lora()) if lora else model
        job = new_job(tmp_path / name, checkpoint_seconds=0)
        return train(model, random_examples(14), None, settings, 1, job), weights(model), history(job)

    unbroken = run("unbroken")
    with monkeypatch.context() as patch, pytest.raises(Crash):
        crash_at(patch, 6)
        run("broken")
    resumed = run("broken")
    assert resumed[0] == unbroken[0] | {"resumed_from": 6}
    assert torch.equal(resumed[1], unbroken[1])
    assert resumed[2] == unbroken[2]


def run_with_dropout(folder, **resources):
    model, job = random_model(hidden_dropout=0.2), new_job(folder, **resources)
    settings = Training(epochs=2, batch_size=4, learning_rate=1e-2)
    return train(model, random_examples(14), None, settings, 1, job)["resumed_from"], weights(model).tolist()


def before_step(monkeypatch, step, action):
    def rate(settings, number, steps):
        if number + 1 == step:
            action()
        return learning_rate(settings, number, steps)

    monkeypatch.setattr(loop, "learning_rate", rate)


@pytest.mark.parametrize(("number", "step"), [(signal.SIGTERM, 3), (signal.SIGUSR1, 8)])
def test_a_signal_stops_the_run_after_its_step_and_it_resumes_to_the_same_weights(
    tmp_path, monkeypatch, number, step
):
    handler = signal.getsignal(number)
    with (
        monkeypatch.context() as patch,
        pytest.raises(UserError, match=f"stopped at step {step}; .* from there"),
    ):
        before_step(patch, step, lambda: os.kill(os.getpid(), number))
        run_with_dropout(tmp_path)
    assert signal.getsignal(number) == handler
    assert run_with_dropout(tmp_path) == (step, run_with_dropout(tmp_path / "unbroken")[1])


def test_a_disk_that_refuses_a_checkpoint_is_named_and_the_one_before_stays(tmp_path, monkeypatch):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    message = r"cannot write the checkpoint .*state-4 \(.*File too large.*\); make room .* from step 3"
    with monkeypatch.context() as patch, pytest.raises(UserError, match=message):
        before_step(patch, 4, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1])))
        try:
            run_with_dropout(tmp_path, checkpoint_seconds=0)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sorted(path.name for path in (tmp_path / "work").iterdir()) == [
        "checkpoint.safetensors",
        "state-3",
    ]
    assert run_with_dropout(tmp_path) == (3, run_with_dropout(tmp_path / "unbroken")[1])


@pytest.mark.parametrize("cut", ["state-4/2-of-*", "checkpoint.*"])
def test_a_death_halfway_through_any_file_of_a_checkpoint_leaves_the_one_before(tmp_path, monkeypatch, cut):
    save_file = checkpoints.save_file

    def save_half(tensors, path, **keys):
        save_file(tensors, path, **keys)
        if path.match(cut):
            os.truncate(path, path.stat().st_size // 2)
            raise Crash

    monkeypatch.setattr(checkpoints, "_FILE_BYTES", 100_000)
    with monkeypatch.context() as patch, pytest.raises(Crash):
        before_step(patch, 4, lambda: patch.setattr(checkpoints, "save_file", save_half))
        run_with_dropout(tmp_path, checkpoint_seconds=0)
    assert (tmp_path / "work/state-4").exists()
    assert run_with_dropout(tmp_path) == (3, run_with_dropout(tmp_path / "unbroken")[1])
    assert not (tmp_path / "work/state-4").exists()


def test_a_checkpoint_that_lost_a_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_FILE_BYTES", 100_000)
    run_with_dropout(tmp_path, checkpoint_seconds=0)
    next((tmp_path / "work").glob("state-8/2-of-*")).unlink()
    with pytest.raises(UserError, match="state-8 lacks files; delete"):
        run_with_dropout(tmp_path)


@pytest.mark.parametrize("lora", [False, True])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_activation_checkpointing_runs_each_layer_twice_and_changes_no_weight(tmp_path, lora, precision):
    def run(recompute):
        model, calls = random_model(hidden_dropout=0.2), []
        model.gpt_neox.layers[0].attention.register_forward_pre_hook(lambda *_: calls.append(1))
        model = add_adapter(model, Lora()) if lora else model
        job = new_job(tmp_path / str(recompute), parallelism=Parallelism(activation_checkpointing=recompute))
        train(model, random_examples(12), None, Training(batch_size=4, precision=precision), 0, job)
        return len(calls), weights(model)

    (plain_calls, plain), (calls, recomputed) = run(False), run(True)
    checks = 2 * loop._CHECKED_PARTS
    assert (plain_calls - checks, calls - checks) == (3, 6)
    assert torch.equal(recomputed, plain)


@pytest.mark.parametrize("crash", [None, 3, 17])
def test_an_early_best_is_the_model_kept(tmp_path, monkeypatch, crash):
    # Learning random tokens by heart soon makes other random tokens less likely.
    settings = Training(epochs=10, batch_size=4, learning_rate=1e-2, keep="best", evaluations=7)
    examples, dev = random_examples(8), random_examples(8, seed=1)
    job = new_job(tmp_path, checkpoint_seconds=0 if crash else 600)
    if crash:
        with monkeypatch.context() as patch, pytest.raises(Crash):
            crash_at(patch, crash)
            train(random_model(), examples, dev, settings, 0, job)
    model = random_model()
    facts = train(model, examples, dev, settings, 0, job)
    losses = {row["step"]: row["dev_loss"] for row in history(job) if "dev_loss" in row}
    assert len(losses) == 7
    assert facts["kept_step"] == min(losses, key=losses.get) < 17
    assert dev_loss(model, dev) == pytest.approx(facts["dev_loss"]) == min(losses.values())


def test_a_checkpoint_keeps_its_best_when_a_later_one_is_found_before_the_next_checkpoint(tmp_path):
    parameter = torch.nn.Parameter(torch.ones(1))
    saved = checkpoints.Checkpoints(tmp_path, {"p": parameter}, torch.optim.AdamW([parameter]))
    saved.save_best(1)
    saved.save(checkpoints.Progress(step=2, best_step=1))
    for step in (3, 4):
        parameter.data += 1
        saved.save_best(step)
    assert sorted(path.stem for path in tmp_path.glob("best*")) == ["best-1", "best-4"]
    saved.load_best(saved.resume().best_step)
    assert parameter.item() == 1


def test_a_history_too_long_for_a_safetensors_header_is_saved(tmp_path):
    parameter = torch.nn.Parameter(torch.ones(1))
    saved = checkpoints.Checkpoints(tmp_path, {"p": parameter}, torch.optim.AdamW([parameter]))
    # As many bytes as a million steps, without the time that their numbers would take.
    progress = checkpoints.Progress(step=1000, history=[{"x" * 110_000: 0.1}] * 1000)
    saved.save(progress)
    assert saved.resume() == progress


def test_a_loss_that_is_not_finite_stops_the_run(tmp_path):
    model = random_model()
    model.get_output_embeddings().weight.data[5] = float("nan")
    with pytest.raises(UserError, match="loss is nan at step 1; lower learning_rate"):
        train(model, random_examples(4), None, Training(), 0, new_job(tmp_path))


def test_mixed_precision_learns_with_float32_weights_and_logs_to_tensorboard(tmp_path):
    job, model = new_job(tmp_path, logs=tmp_path / "board"), random_model()
    exact = dev_loss(model, random_examples(4))
    train(
        model, random_examples(4), None, Training(epochs=20, learning_rate=1e-2, precision="bfloat16"), 0, job
    )
    logged = [event.value for event in EventAccumulator(str(job.logs)).Reload().Scalars("loss")]
    assert logged == pytest.approx([row["loss"] for row in history(job)])
    assert 1e-6 < abs(logged[0] - exact) < 0.05
    assert logged[-1] < logged[0] / 2
    assert weights(model).dtype == torch.float32
