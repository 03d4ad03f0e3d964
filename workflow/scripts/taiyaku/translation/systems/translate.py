"""Stage: translate one test set, in one direction, with a tuned model."""

from collections.abc import Sequence
from pathlib import Path

from taiyaku.config.base import Settings
from taiyaku.config.decoding import Decode
from taiyaku.config.stage import Facts, Job
from taiyaku.models.files.folder import tuned_prompt
from taiyaku.models.files.loading import load_for_inference
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.generation.decoder import decode
from taiyaku.translation.systems.segments import Translation, read_test_set, write_segments
from taiyaku.translation.training.prompts import extract_answer, one_line, render_prompt

VERSION = 1


class StageSettings(Settings):
    direction: str
    decode: Decode
    dev: bool = False


def translate(
    model: Path, direction: str, sources: Sequence[str], settings: Decode, batch_size: int | None, label: str
) -> list[Translation]:
    """Return one translation for each source, in order. That of an empty source is empty."""
    tokenizer = Tokenizer(model)
    template = tokenizer.without_bos(tuned_prompt(model, direction))
    filled = [index for index, source in enumerate(sources) if source.strip()]
    prompts = tokenizer.encode([render_prompt(template, one_line(sources[index])) for index in filled])
    network = load_for_inference(model, settings.precision)
    outputs = decode(network, prompts, tokenizer.stops, settings, batch_size, label=label)
    translations = [Translation("", "", False)] * len(sources)
    for index, output in zip(filled, outputs, strict=True):
        raw = tokenizer.decode(output.tokens)
        translations[index] = Translation(raw, extract_answer(raw), output.truncated)
    return translations


def run(settings: StageSettings, job: Job) -> Facts:
    model = job.input("model")
    pairs = read_test_set(job.input("set"), settings.direction, settings.dev)
    sources = [pair.first for pair in pairs]
    translations = translate(model, settings.direction, sources, settings.decode, job.micro_batch, job.label)
    return write_segments(pairs, translations, job.out) | {
        "precision": str(load_for_inference(model, settings.decode.precision).dtype).removeprefix("torch."),
    }
