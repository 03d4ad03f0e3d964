"""The training loop, for pre-training and for SFT, of whole models and of adapters.

A step's examples, dropout masks and learning rate depend only on the seed and the step's number, so a run
resumes exactly. Its gradient is a sum over examples with one divisor for the whole step, so the examples can
be split in any way over forward passes or processes.
"""

import json
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job
from taiyaku.config.training import Training
from taiyaku.models.files.loading import dtype_for
from taiyaku.models.progress import on_stop_signal, progress_bar, request_stop, take_stop_request
from taiyaku.models.training import processes
from taiyaku.models.training.checkpoints import Checkpoints, Progress
from taiyaku.models.training.examples import Examples
from taiyaku.models.training.sharding import add_up_gradients, gradient_norm, is_sharded
from taiyaku.models.training.speed import compiled_if_worth_it, faster_kernels
from taiyaku.models.training.step_loss import mean_loss

_CHECKED_EXAMPLES = 128
_CHECKED_PARTS = 8


def learning_rate(settings: Training, step: int, steps: int) -> float:
    """Return the rate of a step, counted from 0."""
    warmup = max(1, math.ceil(settings.warmup * steps))
    if step < warmup:
        factor = (step + 1) / warmup
    elif settings.schedule == "cosine":
        factor = (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2
    else:
        factor = math.sqrt(warmup / step)
    return settings.learning_rate * factor


def step_batches(examples: int, settings: Training, seed: int, first_step: int) -> Iterator[np.ndarray]:
    """Yield the indices of each step's examples. Each epoch uses every example once, in a new order."""
    per_epoch = math.ceil(examples / settings.batch_size)
    for epoch in range(first_step // per_epoch, settings.epochs):
        order = np.random.default_rng([seed, epoch]).permutation(examples)
        for batch in range(max(0, first_step - epoch * per_epoch), per_epoch):
            yield order[batch * settings.batch_size : (batch + 1) * settings.batch_size]


def count_steps(examples: int, settings: Training, max_examples: int | None = None) -> int:
    """Return the steps of all epochs, or as many whole steps as stay within a budget of examples."""
    epochs, rest = divmod(min(examples * settings.epochs, max_examples or math.inf), examples)
    return int(epochs * math.ceil(examples / settings.batch_size) + rest // settings.batch_size)


def _optimiser(parameters: list[torch.Tensor], settings: Training) -> torch.optim.Optimizer:
    groups = [
        {"params": [each for each in parameters if each.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [each for each in parameters if each.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=settings.betas, eps=settings.epsilon, fused=True)


def _clip(model: Any, parameters: list[torch.Tensor], largest: float) -> float:
    """Scale the gradient down to the largest norm, and return the norm that it had."""
    norm = gradient_norm(model, parameters)
    torch.nn.utils.clip_grads_with_norm_(parameters, largest, norm, foreach=True)
    return norm.item()


def _require_finite(value: float, what: str, step: int) -> float:
    if not math.isfinite(value):
        raise UserError(
            f"the {what} is {value} at step {step}; lower learning_rate, or set precision: float32"
        )
    return value


def _checked_losses(model: Any, examples: Examples, precision: str, micro_batch: int | None) -> list[float]:
    """Return the loss on evenly spaced examples, in parts, whose spread tells a real change from noise."""
    count = min(_CHECKED_EXAMPLES, len(examples))
    parts = np.array_split(np.arange(count) * len(examples) // count, min(_CHECKED_PARTS, count))
    model.eval()
    with torch.no_grad(), faster_kernels(model):
        return [mean_loss(model, examples, part, precision, micro_batch) for part in parts]


class _Run:
    """One model in training."""

    def __init__(self, model: Any, settings: Training, seed: int, job: Job) -> None:
        self.model, self.settings, self.seed, self.micro_batch = model, settings, seed, job.micro_batch
        if job.parallelism.activation_checkpointing:
            if not model.supports_gradient_checkpointing:
                raise UserError(
                    f"resources.activation_checkpointing: {model.config.model_type} lacks it; turn it off"
                )
            model.gradient_checkpointing_enable()
        trainable = {name: each for name, each in model.named_parameters() if each.requires_grad}
        self.parameters = list(trainable.values())
        self.optimiser = _optimiser(self.parameters, settings)
        self.checkpoints = Checkpoints(job.work, trainable, self.optimiser)
        self.progress: Progress = self.checkpoints.resume()
        self.checkpoint_seconds, self.saved_at = job.checkpoint_seconds, time.monotonic()
        self.stopped = False

    def step(self, examples: Examples, indices: np.ndarray, steps: int) -> dict[str, float]:
        number = self.progress.step + 1
        seeds = np.random.SeedSequence([self.seed, number]).generate_state(processes.count())
        dropout_seed = int(seeds[processes.rank()])
        # torch.manual_seed would queue work for every absent kind of device at every step.
        torch.default_generator.manual_seed(dropout_seed)
        if self.model.device.type != "cpu":
            torch.get_device_module(self.model.device).manual_seed(dropout_seed)
        rate = learning_rate(self.settings, self.progress.step, steps)
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        loss = mean_loss(self.model, examples, indices, self.settings.precision, self.micro_batch)
        _require_finite(loss, "loss", number)
        add_up_gradients(self.model, self.parameters)
        norm = _require_finite(
            _clip(self.model, self.parameters, self.settings.clip), "gradient norm", number
        )
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.progress.step = number
        return {"loss": loss, "learning_rate": rate, "gradient_norm": norm}

    def evaluate(self, dev: Examples) -> float:
        """Measure the dev loss. A new best is saved at once, so that "best" always names weights on disk."""
        self.model.eval()
        with torch.no_grad():
            loss = mean_loss(self.model, dev, np.arange(len(dev)), self.settings.precision, self.micro_batch)
        self.model.train()
        progress = self.progress
        _require_finite(loss, "dev loss", progress.step)
        if self.settings.keep == "best" and (progress.best_dev_loss is None or loss < progress.best_dev_loss):
            self.checkpoints.save_best(progress.step)
            progress.best_step, progress.best_dev_loss = progress.step, loss
        return loss

    def save_if_due(self) -> None:
        """Save if it is time, or time to stop. The processes' clocks and signals differ, so they vote."""
        due = time.monotonic() - self.saved_at >= self.checkpoint_seconds
        due, self.stopped = processes.in_any([due, take_stop_request()])
        if due or self.stopped:
            self.checkpoints.save(self.progress)
            self.saved_at = time.monotonic()


def train(
    model: Any,
    examples: Examples,
    dev: Examples | None,
    settings: Training,
    seed: int,
    job: Job,
    max_examples: int | None = None,
) -> Facts:
    """Train the model in place, from the checkpoint in `job.work` if there is one, and leave it as kept."""
    if settings.keep == "best" and dev is None:
        raise UserError("keep: best needs dev data")
    steps = count_steps(len(examples), settings, max_examples)
    evaluations = {
        math.ceil(steps * (turn + 1) / settings.evaluations) for turn in range(settings.evaluations)
    }
    checked = examples if dev is None else dev
    # Before a checkpoint is loaded, so that a resumed run measures the starting weights too.
    start_losses = _checked_losses(model, checked, settings.precision, job.micro_batch)
    run = _Run(model.train(), settings, seed, job)
    progress, resumed_from = run.progress, run.progress.step
    trainable = sum(parameter.numel() for parameter in run.parameters)
    first = processes.is_first()
    if first:
        where = f"{'sharded over' if is_sharded(model) else 'on'} {processes.count()} x {model.device.type}"
        if job.parallelism.offload and is_sharded(model):
            where += ", offloaded to the host"
        print(f"{trainable:,} trainable parameters {where}; starting at step {resumed_from} of {steps}")

    with ExitStack() as stack:
        stack.enter_context(on_stop_signal(request_stop))
        stack.enter_context(faster_kernels(model))
        seen = steps * min(settings.batch_size, len(examples))
        if stack.enter_context(
            compiled_if_worth_it(model, examples, seen, settings.precision, job.micro_batch)
        ):
            print("The layers are compiled")
        bar = stack.enter_context(progress_bar(job.label, steps, "step", resumed_from, shown=first))
        board = (
            stack.enter_context(SummaryWriter(job.logs, purge_step=resumed_from + 1))
            if job.logs and first
            else None
        )
        run.save_if_due()
        for indices in islice(
            step_batches(len(examples), settings, seed, resumed_from), steps - resumed_from
        ):
            if run.stopped:
                break
            figures = run.step(examples, indices, steps)
            if dev is not None and progress.step in evaluations:
                figures["dev_loss"] = run.evaluate(dev)
            progress.history.append({"step": progress.step, **figures})
            if board:
                for name, value in figures.items():
                    board.add_scalar(name, value, progress.step)
            bar.show_loss(figures["loss"])
            bar.update()
            run.save_if_due()
    if run.stopped:
        # The first error ends every process, and one may still be closing its logs.
        processes.wait_for_all()
        raise UserError(f"stopped at step {progress.step}; the same command goes on from there")

    kept_step = progress.best_step or steps
    if kept_step != steps:
        run.checkpoints.load_best(kept_step)
    end_losses = _checked_losses(model, checked, settings.precision, job.micro_batch)
    _require_finite(sum(end_losses), "loss", kept_step)
    if first:
        (job.out / "logs").mkdir(exist_ok=True)
        lines = (json.dumps(row) + "\n" for row in progress.history)
        (job.out / "logs" / "history.jsonl").write_text("".join(lines))
    kept_batches = islice(step_batches(len(examples), settings, seed, 0), kept_step)
    return {
        "examples": len(examples),
        "steps": steps,
        "resumed_from": resumed_from,
        "kept_step": kept_step,
        "dev_loss": progress.history[kept_step - 1].get("dev_loss"),
        "loss_check": {
            "on": "training examples" if dev is None else "the dev set",
            "start": start_losses,
            "end": end_losses,
        },
        "tokens_seen": sum(int(examples.lengths(indices).sum()) for indices in kept_batches),
        "trainable_parameters": trainable,
        "device": model.device.type,
        "processes": processes.count(),
        "precision": str(dtype_for(model, settings.precision)).removeprefix("torch."),
    }
