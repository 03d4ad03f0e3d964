"""Stage: teach a model to translate from a prompt, by training all its weights or an adapter."""

from taiyaku.config.base import Settings
from taiyaku.config.job import Facts, Job
from taiyaku.config.training import Adapter, Training
from taiyaku.models.loading import context_length
from taiyaku.models.tokenizer import Tokenizer
from taiyaku.models.trainable import load_trainable, save_trained
from taiyaku.models.training import train
from taiyaku.translation.sft_examples import build_examples

VERSION = 1


class StageSettings(Settings):
    training: Training
    prompts: dict[str, str]
    max_length: int
    seed: int
    adapter: Adapter | None = None


def run(settings: StageSettings, job: Job) -> Facts:
    start, pairs = job.input("model"), job.input("pairs")
    model = load_trainable(
        start,
        settings.adapter,
        settings.training.precision,
        settings.seed,
        job.parallelism,
        section="finetune",
    )
    tokenizer = Tokenizer(start)
    max_length = min(settings.max_length, context_length(model) or settings.max_length)
    examples, too_long = build_examples(pairs / "train", settings.prompts, tokenizer, max_length)
    dev, dev_too_long = build_examples(pairs / "dev", settings.prompts, tokenizer, max_length)

    facts = train(model, examples, dev, settings.training, settings.seed, job)
    save_trained(model, start, settings.adapter, settings.prompts, job.out)

    warnings = [
        f"{count} SFT {kind} over {max_length} tokens (finetune.max_length) were dropped"
        for kind, count in {"examples": too_long, "dev examples": dev_too_long}.items()
        if count
    ]
    return facts | {"too_long": too_long, "dev_too_long": dev_too_long, "warnings": warnings}
