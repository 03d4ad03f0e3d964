"""The same training run by our loop, by the transformers Trainer and by TRL.

Every step takes all of the examples, so the sides' steps are equal however each shuffles, sorts or packs.
Each side gets the same token ids, and only its training is timed: not loading, tokenising or saving.
"""

import contextlib
import gc
import io
import json
import math
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import huggingface_hub
import numpy as np
import tokenizers
import torch
import transformers

from benchmarks.harness import Stopwatch, Timed, require_close
from taiyaku.config.stage import Job, Parallelism
from taiyaku.config.training import Lora, Training
from taiyaku.models.files.loading import compute_dtype, load_model
from taiyaku.models.files.weights import best_device
from taiyaku.models.training.examples import Examples
from taiyaku.models.training.loop import learning_rate, train

MODEL = "EleutherAI/pythia-70m"
TINY = transformers.GPTNeoXConfig(
    vocab_size=320,
    eos_token_id=0,
    hidden_size=32,
    num_hidden_layers=2,
    num_attention_heads=2,
    intermediate_size=48,
)


# Transformers renamed this argument in 5.23.
_ARGUMENTS = transformers.TrainingArguments.__dataclass_fields__
NO_CHECKPOINTING = {
    "activation_checkpointing"
    if "activation_checkpointing" in _ARGUMENTS
    else "gradient_checkpointing": False
}


class Outcome(NamedTuple):
    losses: list[float]
    """Of each step, and then of the trained model on one example, which shows that the updates agree."""
    gradient_norms: list[float]


@dataclass(frozen=True)
class Work:
    model: Path | transformers.PretrainedConfig
    """A folder, or the shape of random weights."""
    examples: Examples
    steps: int = 1
    precision: str = "float32"
    lora: Lora | None = None

    @property
    def settings(self) -> Training:
        return Training(
            epochs=self.steps, batch_size=len(self.examples), learning_rate=3e-5, precision=self.precision
        )

    @property
    def tokens(self) -> int:
        return self.steps * len(self.examples.tokens)

    def load(self) -> Any:
        """Return new weights, in the types that the stages train them in."""
        # A trainer that has ended holds its model until it is collected.
        gc.collect()
        dtype = compute_dtype(self.precision) if self.lora else torch.float32
        torch.manual_seed(0)
        if isinstance(self.model, Path):
            model = load_model(self.model, dtype)
        else:
            with best_device():
                model = transformers.AutoModelForCausalLM.from_config(self.model, dtype=dtype)
        if self.lora:
            from taiyaku.models.training.adapters import add_adapter

            model = add_adapter(model, self.lora)
        return model

    def rehearsal(self) -> "Work":
        """Return a run of a moment, which pays for the imports that libraries put off until they train."""
        return replace(self, model=TINY, examples=random_examples([8] * len(self.examples), TINY.vocab_size))


def join(rows: list[np.ndarray], unlabelled: Any) -> Examples:
    return Examples(np.concatenate(rows), np.cumsum([0, *map(len, rows)]), np.asarray(unlabelled))


def random_examples(lengths: list[int], vocabulary: int, prompt_share: float = 0.0) -> Examples:
    rng = np.random.default_rng(0)
    rows = [rng.integers(vocabulary, size=length) for length in lengths]
    return join(rows, [max(1, int(prompt_share * length)) for length in lengths])


class _Timer(transformers.TrainerCallback):
    """Times a trainer's steps alone. Its start takes half a second, which a real run would not notice."""

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
            torch.cuda.reset_peak_memory_stats()
        self._watch = Stopwatch()

    def on_step_end(self, *_: Any, **__: Any) -> None:
        peak = None
        if torch.cuda.is_available():
            torch.cuda.synchronize()
            peak = torch.cuda.max_memory_allocated()
        self._timed = replace(self._watch.stop(), peak_bytes=peak)

    def result(self, model: Any, work: Work, steps: list[tuple[float, float]]) -> Timed:
        tokens = torch.tensor(work.examples[0][:128].tolist(), device=model.device)[None]
        dtype = compute_dtype(work.precision)
        with torch.no_grad(), torch.autocast(model.device.type, dtype=dtype, enabled=dtype != torch.float32):
            afterwards = model.eval()(input_ids=tokens, labels=tokens).loss.item()
        losses, norms = map(list, zip(*steps, strict=True))
        return replace(self._timed, result=Outcome([*losses, afterwards], norms))


def run_ours(work: Work, micro_batch: int | None = None, activation_checkpointing: bool = False) -> Timed:
    model, timer = work.load(), _Timer()
    with tempfile.TemporaryDirectory() as name:
        folder, parallelism = Path(name), Parallelism(activation_checkpointing=activation_checkpointing)
        job = Job(
            folder, folder, micro_batch=micro_batch, checkpoint_seconds=math.inf, parallelism=parallelism
        )
        with (
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            # A run also measures its loss before and after, which would outweigh these few steps.
            patch("taiyaku.models.training.loop._checked_losses", return_value=[]),
        ):
            timer.on_train_begin()
            train(model, work.examples, None, work.settings, 0, job)
            timer.on_step_end()
        rows = map(json.loads, (folder / "logs" / "history.jsonl").read_text().splitlines())
    return timer.result(model, work, [(row["loss"], row["gradient_norm"]) for row in rows])


def _rows(examples: Examples) -> list[dict[str, list[int]]]:
    rows = ((examples[index].tolist(), int(skipped)) for index, skipped in enumerate(examples.unlabelled))
    return [{"input_ids": ids, "labels": [-100] * skipped + ids[skipped:]} for ids, skipped in rows]


def _equal_work(work: Work, folder: str) -> dict[str, Any]:
    """Return the only arguments that a peer's "defaults" change: those that make its work the same."""
    settings = work.settings
    return {
        "output_dir": folder,
        "num_train_epochs": work.steps,
        # A step also ends with its epoch, so this joins all of the micro-batches, however many there are.
        "gradient_accumulation_steps": len(work.examples),
        "learning_rate": settings.learning_rate,
        "adam_beta1": settings.betas[0],
        "adam_beta2": settings.betas[1],
        "weight_decay": settings.weight_decay,
        # TRL's default is bfloat16 everywhere.
        "bf16": work.precision == "bfloat16",
        "use_cpu": not torch.cuda.is_available(),
        "logging_steps": 1,
        "save_strategy": "no",
        "disable_tqdm": True,
    }


def _run(trainer: Any, work: Work) -> Timed:
    settings, timer = work.settings, _Timer()
    trainer.add_callback(timer)
    trainer.remove_callback(transformers.PrinterCallback)
    # Its own warm-up starts from a rate of zero, and so would skip the first update.
    trainer.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(
        trainer.create_optimizer(),
        lambda step: learning_rate(settings, min(step, work.steps - 1), work.steps) / settings.learning_rate,
    )
    trainer.train()
    steps = [(row["loss"], row["grad_norm"]) for row in trainer.state.log_history if "loss" in row]
    return timer.result(trainer.model, work, steps)


def run_trainer(work: Work, arguments: dict[str, Any]) -> Timed:
    with tempfile.TemporaryDirectory() as folder:
        options = transformers.TrainingArguments(**_equal_work(work, folder) | arguments)
        return _run(transformers.Trainer(work.load(), options, train_dataset=_rows(work.examples)), work)


def run_trl(work: Work, arguments: dict[str, Any]) -> Timed:
    import datasets
    import trl

    # TRL would report each trainer that is made to the hub.
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    datasets.disable_progress_bars()
    # Given ids, it needs a tokenizer only to name the padding.
    padding = tokenizers.Tokenizer(tokenizers.models.WordLevel({"end": 0}, unk_token="end"))
    with tempfile.TemporaryDirectory() as folder:
        trainer = trl.SFTTrainer(
            work.load(),
            trl.SFTConfig(**_equal_work(work, folder) | arguments),
            train_dataset=datasets.Dataset.from_list(_rows(work.examples)),
            processing_class=transformers.PreTrainedTokenizerFast(tokenizer_object=padding, eos_token="end"),
        )
        return _run(trainer, work)


def same_training(work: Work) -> Callable[[Outcome, Outcome], str]:
    """Return the check that two runs had the same losses and gradient norms, but for rounding."""
    loss_tolerance, norm_tolerance = (1e-3, 1e-2) if work.precision == "float32" else (3e-2, 5e-2)

    def check(ours: Outcome, theirs: Outcome) -> str:
        losses = require_close("losses", ours.losses, theirs.losses, loss_tolerance)
        # The logarithms' difference is the relative one.
        ours_log, theirs_log = np.log(ours.gradient_norms), np.log(theirs.gradient_norms)
        return f"{losses}, {require_close('log gradient norms', ours_log, theirs_log, norm_tolerance)}"

    return check
