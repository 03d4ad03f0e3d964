"""Stage: store the neurons that are active at the last token of one language's `en` and `tgt` prompts."""

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.job import Facts, Job
from taiyaku.models.chat import prompt_encoder
from taiyaku.models.loading import context_length, load_for_inference
from taiyaku.models.progress import progress_bar
from taiyaku.neurons.activations import last_token_bits
from taiyaku.neurons.architectures import check_architecture
from taiyaku.neurons.files import INSTRUCTIONS, Dump, write_dump
from taiyaku.neurons.prompt_pairs import check_last_tokens, draw_evenly, read_labels, read_prompts

VERSION = 2
"""A chat template's own system prompt is now left out, and its date is fixed."""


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
            write_dump(job.out / instruction, Dump(bits, width, index))
    return {
        "instances": len(kept),
        "too_long": len(drawn) - len(kept),
        "chat_template": encoder.uses_template,
        "precision": str(model.dtype).removeprefix("torch."),
    }
