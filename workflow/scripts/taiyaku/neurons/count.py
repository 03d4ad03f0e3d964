"""Stage: count how often each neuron of one model is active on one language's text."""

from collections.abc import Sequence

from taiyaku.config.base import Settings
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.models.files.loading import context_length, load_for_inference
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.files.weights import Model
from taiyaku.models.progress import progress_bar
from taiyaku.neurons.activations import count_active, pieces, uneven_widths
from taiyaku.neurons.architectures import check_architecture
from taiyaku.neurons.files import HELD_OUT, IDENTIFY, Counts, read_sentences, write_counts
from taiyaku.stats.resampling import Array

STAGE = Stage("count_neurons", version=1, stored=True)

_SENTENCES_AT_ONCE = 4096


class StageSettings(Settings):
    precision: str


def count_text(
    model: Model, tokenizer: Tokenizer, sentences: Sequence[str], batch_size: int | None, label: str = "count"
) -> Counts:
    """Feed each sentence alone. A BOS token counts like any other."""
    context = context_length(model)
    active: Array = 0
    tokens = 0
    with progress_bar(label, len(sentences), "sentence") as bar:
        for offset in range(0, len(sentences), _SENTENCES_AT_ONCE):
            encoded = tokenizer.encode(sentences[offset : offset + _SENTENCES_AT_ONCE])
            rows = [piece for ids in encoded for piece in pieces(ids, tokenizer.start, context)]
            bar.total = bar.n + len(rows) + len(sentences) - offset - len(encoded)
            active = active + count_active(model, rows, batch_size, bar.update)
            tokens += sum(map(len, rows))
    return Counts(active, tokens, uneven_widths(model))


def run(settings: StageSettings, job: Job) -> Facts:
    folder = job.input("model")
    check_architecture(folder)
    tokenizer, model = Tokenizer(folder), load_for_inference(folder, settings.precision)
    facts: Facts = {"precision": str(model.dtype).removeprefix("torch.")}
    for part in (IDENTIFY, HELD_OUT):
        if sentences := read_sentences(job.input("text"), part):
            counts = count_text(model, tokenizer, sentences, job.micro_batch, job.label)
            write_counts(job.out, part, counts)
            facts[part] = {"sentences": len(sentences), "tokens": counts.tokens}
    return facts
