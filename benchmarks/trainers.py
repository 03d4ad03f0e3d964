"""The same training run by our loop, by the transformers Trainer and by TRL.

Every step takes all of the examples, so the sides' steps are equal however each shuffles, sorts or packs.
Each side gets the same token ids, and only its steps after the first are timed: not loading or compiling.
"""

import contextlib
import io
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import huggingface_hub
import numpy as np
import tokenizers
import torch
import transformers

from benchmarks import flops
from benchmarks.harness import Comparison, Tell, in_turns, require_close
from taiyaku.config.stage import Job, Parallelism
from taiyaku.config.training import Lora, Training
from taiyaku.models.files.loading import compute_dtype, load_model
from taiyaku.models.files.weights import best_device
from taiyaku.models.training import loop
from taiyaku.models.training.examples import Examples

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
    """Of one step. From the second on, the loss also shows that the updates agree."""

    loss: float
    gradient_norm: float


@dataclass(frozen=True)
class Work:
    model: Path | transformers.PretrainedConfig
    """A folder, or the shape of random weights."""
    examples: Examples
    folder: Path
    steps: int
    precision: str = "float32"
    lora: Lora | None = None

    @property
    def settings(self) -> Training:
        # pythia-70m's gradient in float32 is off by 0.2%, and at a usual rate the sides would drift apart.
        return Training(
            epochs=self.steps, batch_size=len(self.examples), learning_rate=3e-6, precision=self.precision
        )

    @property
    def flops(self) -> float:
        """Of one step. An example's last token is only a target."""
        config = (
            transformers.AutoConfig.from_pretrained(self.model)
            if isinstance(self.model, Path)
            else self.model
        )
        every = np.arange(len(self.examples))
        lengths, scored = self.examples.lengths(every) - 1, self.examples.labelled(every)
        return flops.training(config, lengths, scored, frozen=self.lora is not None)

    def load(self) -> Any:
        """Return new weights, in the types that the stages train them in."""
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


def join(rows: list[np.ndarray], unlabelled: Any) -> Examples:
    return Examples(np.concatenate(rows), np.cumsum([0, *map(len, rows)]), np.asarray(unlabelled))


def random_examples(lengths: list[int], vocabulary: int, prompt_share: float = 0.0) -> Examples:
    rng = np.random.default_rng(0)
    rows = [rng.integers(vocabulary, size=length) for length in lengths]
    return join(rows, [max(1, int(prompt_share * length)) for length in lengths])


def run_ours(
    tell: Tell, work: Work, micro_batch: int | None = None, activation_checkpointing: bool = False
) -> None:
    take_step = loop._Run.step

    def told_step(*arguments: Any) -> dict[str, float]:
        figures = take_step(*arguments)
        tell(Outcome(figures["loss"], figures["gradient_norm"]))
        return figures

    parallelism = Parallelism(activation_checkpointing=activation_checkpointing)
    job = Job(
        work.folder,
        work.folder,
        micro_batch=micro_batch,
        checkpoint_seconds=math.inf,
        parallelism=parallelism,
    )
    with (
        contextlib.redirect_stdout(io.StringIO()),
        patch.object(loop._Run, "step", told_step),
        # A run also measures its loss before and after, which would outweigh these few steps.
        patch.object(loop, "_checked_losses", return_value=[]),
    ):
        loop.train(work.load(), work.examples, None, work.settings, 0, job)


def _rows(examples: Examples) -> list[dict[str, list[int]]]:
    rows = ((examples[index].tolist(), int(skipped)) for index, skipped in enumerate(examples.unlabelled))
    return [{"input_ids": ids, "labels": [-100] * skipped + ids[skipped:]} for ids, skipped in rows]


def _equal_work(work: Work) -> dict[str, Any]:
    """Return the only arguments that a peer's "defaults" change: those that make its work the same."""
    settings = work.settings
    return {
        "output_dir": str(work.folder),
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


class _Teller(transformers.TrainerCallback):
    def __init__(self, tell: Tell) -> None:
        self._tell = tell

    def on_log(self, *_: Any, logs: dict[str, float], **__: Any) -> None:
        if "loss" in logs:
            self._tell(Outcome(logs["loss"], logs["grad_norm"]))


def _run(tell: Tell, trainer: Any, work: Work) -> None:
    settings = work.settings
    trainer.add_callback(_Teller(tell))
    trainer.remove_callback(transformers.PrinterCallback)
    # Its own warm-up starts from a rate of zero, and so would skip the first update.
    trainer.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(
        trainer.create_optimizer(),
        lambda step: (
            loop.learning_rate(settings, min(step, work.steps - 1), work.steps) / settings.learning_rate
        ),
    )
    trainer.train()


def run_trainer(tell: Tell, work: Work, arguments: dict[str, Any]) -> None:
    options = transformers.TrainingArguments(**_equal_work(work) | arguments)
    _run(tell, transformers.Trainer(work.load(), options, train_dataset=_rows(work.examples)), work)


def run_trl(tell: Tell, work: Work, arguments: dict[str, Any]) -> None:
    import datasets
    import trl

    # TRL would report each trainer that is made to the hub.
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    datasets.disable_progress_bars()
    # Given ids, it needs a tokenizer only to name the padding.
    padding = tokenizers.Tokenizer(tokenizers.models.WordLevel({"end": 0}, unk_token="end"))
    trainer = trl.SFTTrainer(
        work.load(),
        trl.SFTConfig(**_equal_work(work) | arguments),
        train_dataset=datasets.Dataset.from_list(_rows(work.examples)),
        processing_class=transformers.PreTrainedTokenizerFast(tokenizer_object=padding, eos_token="end"),
    )
    _run(tell, trainer, work)


def compiled(tiny: bool) -> dict[str, Any]:
    """A check that the benchmark works only traces the model, which spares it a minute."""
    return {"torch_compile": True, "torch_compile_backend": "eager" if tiny else "inductor"}


def same_training(work: Work) -> Callable[[Outcome, Outcome], str]:
    """Return the check that two steps had the same loss and gradient norm, but for rounding."""
    loss_tolerance, norm_tolerance = (1e-3, 1e-2) if work.precision == "float32" else (3e-2, 5e-2)

    def check(ours: Outcome, theirs: Outcome) -> str:
        losses = require_close("losses", ours.loss, theirs.loss, loss_tolerance)
        # The logarithms' difference is the relative one.
        ours_log, theirs_log = np.log(ours.gradient_norm), np.log(theirs.gradient_norm)
        return f"{losses}, {require_close('log gradient norms', ours_log, theirs_log, norm_tolerance)}"

    return check


def against(
    run_peer: Callable[..., None], work: Work, peers: Mapping[str, dict[str, Any]], what: str
) -> Iterator[Comparison]:
    """All sides are in memory at once, and end when the comparison has been measured."""
    with contextlib.ExitStack() as sides:
        yield Comparison(
            work=f"{what}, {len(work.examples.tokens):,} tokens",
            ours=sides.enter_context(in_turns(run_ours, work)),
            peers={name: sides.enter_context(in_turns(run_peer, work, its)) for name, its in peers.items()},
            check=same_training(work),
            flops=lambda _: work.flops,
            precision=work.precision,
        )
