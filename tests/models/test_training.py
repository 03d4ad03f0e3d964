import json

import numpy as np
import pytest
import torch
import transformers
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from taiyaku.config.errors import UserError
from taiyaku.config.training import Lora, Training
from taiyaku.models import checkpoints, training
from taiyaku.models.examples import Examples
from taiyaku.models.lora import add_adapter
from taiyaku.models.loss import token_losses
from taiyaku.models.training import learning_rate, mean_loss, step_batches, train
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
    def rate(settings, number, steps):
        if number == step:
            raise Crash
        return learning_rate(settings, number, steps)

    monkeypatch.setattr(training, "learning_rate", rate)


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
