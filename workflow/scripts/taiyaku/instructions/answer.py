"""Stage: one model's raw answers, or its label scores, under one condition."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from taiyaku.config.base import Settings
from taiyaku.config.decoding import Decode
from taiyaku.config.stage import Facts, Job
from taiyaku.instructions.records import ANSWERS, PROMPTS, SHOTS, read_records, write_records
from taiyaku.models.files.loading import context_length, load_for_inference
from taiyaku.models.files.weights import Model
from taiyaku.models.generation.chat import PromptEncoder, Shot, prompt_encoder
from taiyaku.models.generation.decoder import decode
from taiyaku.models.generation.label_scores import first_tokens, label_scores, whole_labels

VERSION = 2
"""A chat template's own system prompt is now left out, and its date is fixed."""

Record = dict[str, Any]

# What `generate` in Transformers uses for a model that names none.
_DEFAULT_TOP_K = 50


class StageSettings(Settings):
    chat_template: bool
    precision: str
    decode: Decode = Decode()
    model_defaults: bool = False
    labels: list[str] = Field([])
    """The words to score. Without any, answers are generated."""
    scoring: Literal["whole", "first_token"] = "whole"


def _fitting(model: Model, lengths: Sequence[int]) -> list[int]:
    context = context_length(model)
    return [index for index, length in enumerate(lengths) if context is None or length <= context]


def _effective_decoding(model: Model, settings: StageSettings) -> tuple[Decode, float]:
    """Return the decoder's settings and the repetition penalty."""
    if not settings.model_defaults:
        return settings.decode, 1.0
    own = model.generation_config
    top_k = _DEFAULT_TOP_K if own.top_k is None else own.top_k
    return settings.decode.model_copy(update={"top_k": top_k or None}), own.repetition_penalty or 1.0


def _generate(
    model: Model,
    encoder: PromptEncoder,
    prompts: Sequence[Record],
    settings: Decode,
    penalty: float,
    job: Job,
) -> dict[int, Record]:
    rows = encoder.encode([prompt["prompt"] for prompt in prompts])
    # A longer instruction must not leave its answer less room than a shorter one does.
    fitting = _fitting(model, [len(row) + settings.max_new_tokens for row in rows])
    seeds = [prompts[index]["id"] for index in fitting]
    outputs = decode(
        model, [rows[i] for i in fitting], encoder.stops, settings, job.micro_batch, seeds, job.label, penalty
    )
    return {
        index: {"raw": encoder.tokenizer.decode(output.tokens), "truncated": output.truncated}
        for index, output in zip(fitting, outputs, strict=True)
    }


def _classify(
    model: Model, encoder: PromptEncoder, prompts: Sequence[Record], settings: StageSettings, job: Job
) -> dict[int, Record]:
    encode = whole_labels if settings.scoring == "whole" else first_tokens
    choices = encode(encoder, [prompt["prompt"] for prompt in prompts], settings.labels)
    fitting = _fitting(model, [choice.length for choice in choices])
    scores = label_scores(model, [choices[index] for index in fitting], job.micro_batch, job.label)
    return {index: {"scores": row} for index, row in zip(fitting, scores, strict=True)}


def _by_shots(folder: Path, prompts: Sequence[Record]) -> dict[tuple[Shot, ...], list[int]]:
    """Group the prompts' places by the examples that come before them, which are in the same wording."""
    shots: dict[int, tuple[Shot, ...]] = defaultdict(tuple)
    for record in read_records(folder / SHOTS) if (folder / SHOTS).exists() else ():
        shots[record["wording"]] += (Shot(record["prompt"], record["answer"]),)
    groups = defaultdict(list)
    for index, prompt in enumerate(prompts):
        groups[shots[prompt["wording"]]].append(index)
    return groups


def run(settings: StageSettings, job: Job) -> Facts:
    encoder = prompt_encoder(job.input("model"), settings.chat_template)
    model = load_for_inference(job.input("model"), settings.precision)
    prompts = read_records(job.input("prompts") / PROMPTS)
    facts: Facts = {}
    answers: dict[int, Record] = {}
    for shots, places in _by_shots(job.input("prompts"), prompts).items():
        asked, primed = [prompts[index] for index in places], encoder.with_shots(shots)
        if settings.labels:
            found = _classify(model, primed, asked, settings, job)
        else:
            decoding, penalty = _effective_decoding(model, settings)
            found = _generate(model, primed, asked, decoding, penalty, job)
            facts["decode"] = decoding.model_dump(exclude={"precision"}) | {"repetition_penalty": penalty}
        answers |= {places[index]: answer for index, answer in found.items()}
    records = (
        {"wording": prompt["wording"], "id": prompt["id"], "too_long": index not in answers}
        | answers.get(index, {})
        for index, prompt in enumerate(prompts)
    )
    write_records(job.out / ANSWERS, records)
    return facts | {
        "prompts": len(prompts),
        "too_long": len(prompts) - len(answers),
        "truncated": sum(answer.get("truncated", False) for answer in answers.values()),
        "chat_template": encoder.uses_template,
        "precision": str(model.dtype).removeprefix("torch."),
    }
