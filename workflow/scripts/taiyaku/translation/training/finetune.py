"""Stage: teach a model to translate from a prompt, with a loss that falls on the translation alone."""

from array import array
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import numpy as np

from taiyaku.config.base import Settings, language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.config.training import Adapter, Training
from taiyaku.data.corpus import Corpus
from taiyaku.models.files.loading import context_length
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.prompts import one_line, render_prompt, split_template
from taiyaku.models.training.examples import Examples
from taiyaku.models.training.loop import train
from taiyaku.models.training.trainable import load_trainable, save_trained

STAGE = Stage("finetune", version=1, stored=True, trains=True, spreads=True)

_PAIRS_AT_ONCE = 10_000


def build_examples(
    folder: Path, prompts: Mapping[str, str], tokenizer: Tokenizer, max_length: int
) -> tuple[Examples, int]:
    """Return an example for each pair and direction, and the number that were too long.

    A long example is dropped, not cut: half a translation would teach the model to stop early, or never.
    """
    tokens, offsets, unlabelled = array("I"), array("q", [0]), array("q")
    too_long = 0
    for direction in sorted(prompts):
        template = tokenizer.without_bos(prompts[direction])
        gap = split_template(template)[1]
        pairs = (
            pair
            for pair in Corpus(folder).pairs(language_pair(direction))
            if pair.direction in (None, direction)
        )
        while batch := list(islice(pairs, _PAIRS_AT_ONCE)):
            heads = [render_prompt(template, one_line(pair.first)) for pair in batch]
            for prompt, answer in tokenizer.encode_answers(
                heads, [gap + one_line(pair.second) for pair in batch]
            ):
                if len(prompt) + len(answer) + 1 > max_length:
                    too_long += 1
                    continue
                tokens.extend([*prompt, *answer, tokenizer.eos])
                offsets.append(len(tokens))
                unlabelled.append(max(1, len(prompt)))
    if not unlabelled:
        raise UserError(
            f"translation.finetune.max_length: no {folder.name} example is left; "
            f"{too_long} are longer than {max_length} tokens"
        )
    return Examples(np.asarray(tokens), np.asarray(offsets), np.asarray(unlabelled)), too_long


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
    warnings += [
        f"the SFT data has no pair for {direction}, which the model was to be tuned for"
        for direction in settings.prompts
        if not any(Corpus(pairs / "train").pairs(language_pair(direction)))
    ]
    return facts | {"too_long": too_long, "dev_too_long": dev_too_long, "warnings": warnings}
