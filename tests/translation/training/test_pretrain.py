import json

import numpy as np
import pytest
import torch

from taiyaku.config.errors import UserError
from taiyaku.config.stage import FORMAT_VERSION, RECORD
from taiyaku.models.files.loading import load_model
from taiyaku.models.training.examples import read_blocks
from taiyaku.models.training.loop import learning_rate
from taiyaku.models.training.step_loss import mean_loss
from taiyaku.translation.training import pretrain
from tiny import new_job, save_model, store_blocks

# Learning random tokens by heart soon makes other random tokens less likely.
TRAINING = {"epochs": 10, "batch_size": 4, "learning_rate": 1e-2}


@pytest.fixture
def inputs(tmp_path):
    store_blocks(tmp_path / "packed/train", 8)
    store_blocks(tmp_path / "packed/dev", 8, seed=1)
    return {"model": save_model(tmp_path / "base"), "packed": tmp_path / "packed"}


@pytest.mark.parametrize("keep", ["best", "last"])
def test_the_dev_loss_and_the_tokens_seen_are_those_of_the_saved_model(tmp_path, inputs, keep):
    job = new_job(tmp_path, inputs)
    facts = pretrain.run(pretrain.StageSettings(training=TRAINING | {"keep": keep}, seed=0), job)
    assert (facts["kept_step"] < 20) == (keep == "best")
    assert facts["tokens_seen"] == facts["kept_step"] * 4 * 8
    with torch.no_grad():
        dev = read_blocks(tmp_path / "packed/dev")
        loss = mean_loss(load_model(job.out, torch.float32), dev, np.arange(8), "float32", None)
    assert loss == pytest.approx(facts["dev_loss"])


@pytest.mark.parametrize("continues", [False, True])
def test_a_format_that_continues_adds_the_tokens_of_its_parent(tmp_path, inputs, continues):
    record = {"format_version": FORMAT_VERSION, "facts": {"tokens_seen": 1000}}
    (inputs["model"] / RECORD).write_text(json.dumps(record))
    settings = pretrain.StageSettings(training={}, seed=0, continues=continues)
    assert pretrain.run(settings, new_job(tmp_path, inputs))["tokens_seen"] == 64 + 1000 * continues


def test_a_block_longer_than_the_context_is_refused(tmp_path, inputs):
    job = new_job(tmp_path, inputs | {"model": save_model(tmp_path / "short", max_position_embeddings=7)})
    with pytest.raises(UserError, match="block_size: the model takes at most 7 tokens"):
        pretrain.run(pretrain.StageSettings(training={}, seed=0), job)


# An epoch is steps of 3, 3 and 2 blocks of 8 tokens.
@pytest.mark.parametrize(
    ("budget", "steps", "seen"), [(24, 1, 24), (63, 2, 48), (64, 3, 64), (100, 4, 88), (999, 6, 128)]
)
def test_a_token_budget_ends_the_run_and_its_schedule(tmp_path, inputs, budget, steps, seen):
    settings = pretrain.StageSettings(training={"epochs": 2, "batch_size": 3}, seed=0, max_tokens=budget)
    facts = pretrain.run(settings, job := new_job(tmp_path, inputs))
    assert (facts["steps"], facts["tokens_seen"]) == (steps, seen)
    history = [json.loads(line) for line in (job.out / "logs/history.jsonl").read_text().splitlines()]
    rates = [learning_rate(settings.training, step, steps) for step in range(steps)]
    assert [row["learning_rate"] for row in history] == rates
    assert "dev_loss" in history[-1]
