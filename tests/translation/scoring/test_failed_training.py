import json

import numpy as np
import pytest

from planted import write_training
from taiyaku.config.stage import FORMAT_VERSION, RECORD
from taiyaku.config.training import Training
from taiyaku.models.training import loop
from taiyaku.models.training.examples import Examples
from taiyaku.translation.scoring.failed_training import loss_rise
from tiny import new_job, random_examples, random_model

FALLING = [2 + 3 * 0.9**step for step in range(60)]


def counting(count, seed=0):
    """Examples that can be learnt: each counts up from a random token."""
    tokens = np.random.default_rng(seed).integers(1, 40, (count, 1)) + np.arange(8)
    return Examples(tokens.ravel(), np.arange(count + 1) * 8, np.ones(count, dtype=int))


def trained(folder, examples, dev=None, recorded=lambda facts: facts, **settings):
    job = new_job(folder, checkpoint_seconds=0 if folder.name == "resumed" else 600)
    facts = loop.train(random_model(), examples, dev, Training(batch_size=4, **settings), 0, job)
    (job.out / RECORD).write_text(json.dumps({"format_version": FORMAT_VERSION, "facts": recorded(facts)}))
    return loss_rise(job.out)


def without_check(facts):
    return {key: value for key, value in facts.items() if key != "loss_check"}


@pytest.mark.parametrize("recorded", [dict, without_check])
@pytest.mark.parametrize(("rate", "failed"), [(2.0, True), (1e-2, False), (1e-7, False)])
def test_a_rate_of_two_fails_without_a_dev_set(tmp_path, recorded, rate, failed):
    assert trained(tmp_path, counting(120), recorded=recorded, learning_rate=rate).is_failure == failed


@pytest.mark.parametrize(("rate", "failed"), [(2.0, True), (1e-3, False)])
def test_a_single_step_is_judged_too(tmp_path, rate, failed):
    assert trained(tmp_path, counting(4), counting(1, seed=1), learning_rate=rate).is_failure == failed


def test_learning_by_heart_fails_on_the_dev_set_although_the_training_loss_falls(tmp_path):
    rise = trained(tmp_path, random_examples(8), random_examples(32, seed=1), epochs=20, learning_rate=1e-2)
    assert (rise.is_failure, rise.measured_on) == (True, "the dev set")


def test_a_resumed_run_is_compared_with_its_start_and_not_with_its_checkpoint(tmp_path, monkeypatch):
    save_if_due = loop._Run.save_if_due

    def stop_halfway(run):
        save_if_due(run)
        if run.progress.step == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop._Run, "save_if_due", stop_halfway)
        trained(tmp_path / "resumed", counting(16), learning_rate=2.0)
    rise = trained(tmp_path / "resumed", counting(16), learning_rate=2.0)
    assert rise.is_failure
    assert rise == trained(tmp_path / "unbroken", counting(16), learning_rate=2.0)


@pytest.mark.parametrize(
    ("losses", "kept_step", "failed"),
    [
        (FALLING, None, False),
        ([5.0, 40, 300, 20, *(5.8 + 0.1 * np.sin(np.arange(50)))], None, True),
        ([5.0, 40, 300, *FALLING], None, False),
        ([*FALLING, 9.0], None, False),
        ([*FALLING, *[9.0] * 30], None, True),
        ([*FALLING, *[9.0] * 30], 50, False),
        ([5.0], None, False),
        ([5.0, 6.0], None, False),
        ([5.0, 60.0], None, True),
    ],
    ids=["sound", "diverged", "recovered", "last-batch", "late", "kept-before", "one-step", "noise", "gross"],
)
def test_a_run_without_a_check_is_judged_by_its_log(tmp_path, losses, kept_step, failed):
    assert loss_rise(write_training(tmp_path / "run", losses, kept_step)).is_failure == failed


def test_noise_alone_is_no_failure(tmp_path):
    random, failures = np.random.default_rng(0), 0
    for number in range(300):
        losses = random.lognormal(0.5, 0.3, random.choice([2, 4, 8, 30, 400])).tolist()
        failures += loss_rise(write_training(tmp_path / str(number), losses)).is_failure
    assert failures <= 1
