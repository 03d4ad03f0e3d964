"""Stage: teach a model to translate from a prompt, by training all its weights or an adapter."""

from pathlib import Path

import torch

from taiyaku.config.base import Settings
from taiyaku.config.job import Facts, Job
from taiyaku.config.training import Lora, Training
from taiyaku.data.digests import digest_path
from taiyaku.models import processes
from taiyaku.models.folder import Base, ModelNotes, write_notes
from taiyaku.models.loading import Model, compute_dtype, context_length, load_model
from taiyaku.models.sharding import gather_weights, place
from taiyaku.models.tokenizer import Tokenizer, copy_tokenizer
from taiyaku.models.training import train
from taiyaku.translation.sft_examples import build_examples


class Adapter(Settings):
    lora: Lora
    base: str
    """Where the starting model will lie, seen from the adapter's folder."""


class StageSettings(Settings):
    training: Training
    prompts: dict[str, str]
    max_length: int
    seed: int
    adapter: Adapter | None = None


def _load(start: Path, settings: StageSettings, shard: bool) -> Model:
    adapter, precision = settings.adapter, settings.training.precision
    # In turn, so that the host never holds more than one copy of a model that is bound for GPUs.
    with processes.in_turn():
        # Updates are too small for 16 bits, but frozen weights need no more than the forward pass uses.
        model = load_model(start, compute_dtype(precision) if adapter else torch.float32, "cpu")
        if adapter:
            from taiyaku.models.lora import add_adapter

            torch.manual_seed(settings.seed)
            model = add_adapter(model, adapter.lora)
        place(model, shard, precision)
    return model


def _save(model: Model, start: Path, settings: StageSettings, out: Path) -> None:
    adapter, base = settings.adapter, None
    weights = gather_weights(model, trainable_only=adapter is not None)
    if not processes.is_first():
        return
    if adapter:
        from taiyaku.models.lora import save_adapter

        base = Base(path=adapter.base, digest=digest_path(start))
        save_adapter(model, weights, out, base.path)
    else:
        model.save_pretrained(out, state_dict=weights)
    copy_tokenizer(start, out)
    write_notes(out, ModelNotes(prompts=settings.prompts, base=base))


def run(settings: StageSettings, job: Job) -> Facts:
    start, pairs = job.input("model"), job.input("pairs")
    model = _load(start, settings, job.parallelism.shard)
    tokenizer = Tokenizer(start)
    max_length = min(settings.max_length, context_length(model) or settings.max_length)
    examples, too_long = build_examples(pairs / "train", settings.prompts, tokenizer, max_length)
    dev, dev_too_long = build_examples(pairs / "dev", settings.prompts, tokenizer, max_length)

    facts = train(model, examples, dev, settings.training, settings.seed, job)
    _save(model, start, settings, job.out)

    warnings = [
        f"{count} SFT {kind} over {max_length} tokens (finetune.max_length) were dropped"
        for kind, count in {"examples": too_long, "dev examples": dev_too_long}.items()
        if count
    ]
    return facts | {"too_long": too_long, "dev_too_long": dev_too_long, "warnings": warnings}
