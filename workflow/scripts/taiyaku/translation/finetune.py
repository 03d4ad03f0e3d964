"""Stage: teach a model to translate from a prompt, by training all its weights or an adapter."""

import torch

from taiyaku.config.base import Settings
from taiyaku.config.job import Facts, Job
from taiyaku.config.training import Lora, Training
from taiyaku.data.digests import digest_path
from taiyaku.models.folder import Base, ModelNotes, write_notes
from taiyaku.models.loading import compute_dtype, context_length, load_model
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


def run(settings: StageSettings, job: Job) -> Facts:
    start, pairs, adapter = job.input("model"), job.input("pairs"), settings.adapter
    # Updates are too small for 16 bits, but frozen weights need no more than the forward pass uses.
    model = load_model(start, compute_dtype(settings.training.precision) if adapter else torch.float32)
    tokenizer = Tokenizer(start)
    max_length = min(settings.max_length, context_length(model) or settings.max_length)
    examples, too_long = build_examples(pairs / "train", settings.prompts, tokenizer, max_length)
    dev, dev_too_long = build_examples(pairs / "dev", settings.prompts, tokenizer, max_length)

    base = None
    if adapter:
        from taiyaku.models.lora import add_adapter, save_adapter

        base = Base(path=adapter.base, digest=digest_path(start))
        torch.manual_seed(settings.seed)
        model = add_adapter(model, adapter.lora)
    facts = train(model, examples, dev, settings.training, settings.seed, job)
    if base:
        save_adapter(model, job.out, base.path)
    else:
        model.save_pretrained(job.out)
    copy_tokenizer(start, job.out)
    write_notes(job.out, ModelNotes(prompts=settings.prompts, base=base))

    warnings = [
        f"{count} SFT {kind} over {max_length} tokens (finetune.max_length) were dropped"
        for kind, count in {"examples": too_long, "dev examples": dev_too_long}.items()
        if count
    ]
    return facts | {"too_long": too_long, "dev_too_long": dev_too_long, "warnings": warnings}
