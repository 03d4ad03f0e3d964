"""Stage: store the neurons that are active at the last token of one language's `en` and `tgt` prompts."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.models.files.loading import context_length, load_for_inference
from taiyaku.models.generation.chat import prompt_encoder
from taiyaku.models.progress import progress_bar
from taiyaku.neurons.activations import last_token_bits, uneven_widths
from taiyaku.neurons.architectures import check_architecture
from taiyaku.neurons.files import INSTRUCTIONS, Dump, read_records, write_dump

STAGE = Stage(
    "dump_neurons",
    version=2,
    change="A chat template's own system prompt is now left out, and its date is fixed.",
    stored=True,
)

_SEED = 42


def read_labels(instances: Path) -> dict[int, str | None]:
    """Return each instance's label as its file spells it, such as a number of stars, by id."""
    return {record["id"]: record.get("file_label") for record in read_records(instances / "instances.jsonl")}


def read_prompts(prompts: Path) -> dict[int, str]:
    """Return each instance's prompt in the first wording, by id."""
    records = read_records(prompts / "prompts.jsonl")
    return {record["id"]: record["prompt"] for record in records if record["wording"] == 1}


def draw_evenly(labels: Mapping[int, str | None], count: int) -> list[int]:
    """Return the ids of up to `count` instances, taking one of each label in turn."""
    ids, groups = list(labels), defaultdict(list)
    for index in np.random.default_rng(_SEED).permutation(len(ids)):
        groups[labels[ids[index]]].append(ids[index])
    turns = [instance for turn in zip_longest(*groups.values()) for instance in turn if instance is not None]
    return sorted(turns[:count])


def check_last_tokens(
    english: Mapping[int, Sequence[int]],
    target: Mapping[int, Sequence[int]],
    decode: Callable[[list[int]], str],
) -> None:
    """Refuse a pair of prompts whose neurons would differ because their last tokens do."""
    for instance, tokens in english.items():
        if (first := tokens[-1]) != (second := target[instance][-1]):
            raise UserError(
                f"the two prompts of instance {instance} must end in the same token, but `en` ends in "
                f"{decode([first])!r} (id {first}) and `tgt` in {decode([second])!r} (id {second}); end both "
                "texts in a colon and one space, or set neurons.task to null"
            )


class StageSettings(Settings):
    language: str
    instances: int
    chat_template: bool
    precision: str


def run(settings: StageSettings, job: Job) -> Facts:
    folder = job.input("model")
    check_architecture(folder)
    encoder = prompt_encoder(folder, settings.chat_template)
    drawn = draw_evenly(read_labels(job.input("instances")), settings.instances)
    encoded = {}
    for instruction in INSTRUCTIONS:
        texts = read_prompts(job.input(instruction))
        encoded[instruction] = dict(zip(drawn, encoder.encode([texts[each] for each in drawn]), strict=True))
    try:
        check_last_tokens(encoded["en"], encoded["tgt"], encoder.tokenizer.decode)
    except UserError as error:
        raise UserError(f"{settings.language}: {error}") from None

    model = load_for_inference(folder, settings.precision)
    context = context_length(model)
    # An instance that is too long under one instruction leaves both, so that the prompts stay in pairs.
    kept = [
        each for each in drawn if not context or all(len(rows[each]) <= context for rows in encoded.values())
    ]
    if not kept:
        raise UserError(
            f"{settings.language}: no pair of prompts fits the model's context of {context} tokens"
        )
    with progress_bar(job.label, len(encoded) * len(kept), "prompt") as bar:
        for instruction, rows in encoded.items():
            bits, width = last_token_bits(model, [rows[each] for each in kept], job.micro_batch, bar.update)
            index = [{"id": each, "tokens": len(rows[each]), "last_token": rows[each][-1]} for each in kept]
            (job.out / instruction).mkdir()
            write_dump(job.out / instruction, Dump(bits, width, index, uneven_widths(model)))
    return {
        "instances": len(kept),
        "too_long": len(drawn) - len(kept),
        "chat_template": encoder.uses_template,
        "precision": str(model.dtype).removeprefix("torch."),
    }
