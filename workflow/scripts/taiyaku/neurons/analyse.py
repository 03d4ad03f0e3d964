"""Stage: turn counts, each language's neurons, the last-token dumps and the losses into tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from taiyaku.config.base import Settings
from taiyaku.config.neurons import STARTING_MODEL, in_translation
from taiyaku.config.scoring import Statistics
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.neurons.ablation_effect import ablation_rows
from taiyaku.neurons.files import (
    HELD_OUT,
    INSTRUCTIONS,
    has_counts,
    read_counts,
    read_dump,
    read_losses,
    read_neurons,
)
from taiyaku.neurons.instruction_effect import (
    PATTERNS,
    PromptPairs,
    active_rates,
    compare_instructions,
    language_shares,
    patterns_per_layer,
    read_passages,
)
from taiyaku.stats.comparisons import Difference
from taiyaku.stats.resampling import Array
from taiyaku.stats.tables import write_table

STAGE = Stage(
    "analyse_neurons", version=2, change="Tests and intervals now hold on few sentences and few passages."
)

Row = dict[str, object]

COLUMNS = {
    "language_neurons.tsv": ("model", "neuron_language", "layer", "neurons"),
    "held_out.tsv": ("model", "language", "neuron_language", "share"),
    "patterns.tsv": ("model", "language", "layer", "pattern", "neurons"),
    "language_activation.tsv": ("model", "instruction", "language", "neuron_language", "share"),
    "comparisons.tsv": (
        *("model", "language", "neuron_language", "instruction", "versus"),
        *(*Difference._fields, "p_adjusted", "n", "units"),
    ),
    "ablation.tsv": (
        *("model", "language", "neuron_language", "switched_off", "perplexity", "versus"),
        *("ratio", "ratio_low", "ratio_high", "p_value", "p_adjusted", "n"),
    ),
    "overlap.tsv": ("model", "versus", "neuron_language", "neurons", "versus_neurons", "shared", "jaccard"),
}


class StageSettings(Settings):
    models: list[str]
    """In the order of the paths after each flag."""
    prompt_languages: list[str]
    """The languages of the instances whose prompts were dumped, in the order of --instances."""
    statistics: Statistics = Statistics()


def _neurons_per_layer(neurons: Mapping[str, Array]) -> Iterator[Row]:
    for language, mask in neurons.items():
        for layer, count in enumerate(mask.sum(axis=1).tolist()):
            yield {"neuron_language": language, "layer": layer, "neurons": count}


def _held_out(counts: Path, neurons: Mapping[str, Array]) -> Iterator[Row]:
    for language in neurons:
        if has_counts(counts / language, HELD_OUT):
            rates = read_counts(counts / language, HELD_OUT).probabilities
            for owner, share in language_shares(rates, neurons).items():
                yield {"language": language, "neuron_language": owner, "share": share}


def _patterns(dumps: Mapping[str, Path]) -> Iterator[Row]:
    for language, folder in dumps.items():
        means = patterns_per_layer(*(read_dump(folder / instruction) for instruction in INSTRUCTIONS))
        for layer, counts in enumerate(zip(*means.values(), strict=True)):
            for pattern, count in zip(PATTERNS, counts, strict=True):
                yield {"language": language, "layer": layer, "pattern": pattern, "neurons": float(count)}


def _language_activation(dumps: Mapping[str, Path], neurons: Mapping[str, Array]) -> Iterator[Row]:
    for instruction in INSTRUCTIONS:
        for language, folder in dumps.items():
            for owner, share in language_shares(
                active_rates(read_dump(folder / instruction)), neurons
            ).items():
                yield {
                    "instruction": instruction,
                    "language": language,
                    "neuron_language": owner,
                    "share": share,
                }


def _prompt_pairs(dumps: Mapping[str, Path], instances: Sequence[Path]) -> dict[str, PromptPairs]:
    pairs = {}
    for (language, folder), source in zip(dumps.items(), instances, strict=True):
        english, target = (read_dump(folder / instruction) for instruction in INSTRUCTIONS)
        pairs[language] = PromptPairs(english, target, read_passages(source, english))
    return pairs


def _ablation(folder: Path, neurons: Mapping[str, Array], settings: Statistics) -> list[Row]:
    losses = {language: read_losses(folder / language) for language in neurons}
    return ablation_rows(losses, [language for language, mask in neurons.items() if mask.any()], settings)


def _overlap(model: str, neurons: Mapping[str, Mapping[str, Array]]) -> Iterator[Row]:
    """Neuron numbers mean the same only in a model and those that were trained from it."""
    if not in_translation(model) or model == STARTING_MODEL or STARTING_MODEL not in neurons:
        return
    for language, mask in neurons[model].items():
        start = neurons[STARTING_MODEL][language]
        shared, either = int((mask & start).sum()), int((mask | start).sum())
        yield {
            "versus": STARTING_MODEL,
            "neuron_language": language,
            "neurons": int(mask.sum()),
            "versus_neurons": int(start.sum()),
            "shared": shared,
            "jaccard": shared / either if either else None,
        }


def _by_model(job: Job, flag: str, models: Sequence[str]) -> dict[str, Path]:
    return dict(zip(models, job.inputs[flag], strict=True)) if job.inputs.get(flag) else {}


def run(settings: StageSettings, job: Job) -> Facts:
    counts, identified, dumped, ablated = (
        _by_model(job, flag, settings.models) for flag in ("counts", "neurons", "dumps", "losses")
    )
    rows: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    facts = []
    selected = {model: read_neurons(identified[model]) for model in settings.models}
    for model, neurons in selected.items():
        dumps = {language: dumped[model] / language for language in settings.prompt_languages}
        pairs = _prompt_pairs(dumps, job.inputs.get("instances", []))
        found: dict[str, Iterable[Row]] = {
            "language_neurons.tsv": _neurons_per_layer(neurons),
            "held_out.tsv": _held_out(counts[model], neurons),
            "patterns.tsv": _patterns(dumps),
            "language_activation.tsv": _language_activation(dumps, neurons),
            "comparisons.tsv": compare_instructions(pairs, neurons, settings.statistics),
            "ablation.tsv": _ablation(ablated[model], neurons, settings.statistics) if ablated else [],
            "overlap.tsv": _overlap(model, selected),
        }
        for name, own in found.items():
            rows[name] += ({"model": model} | row for row in own)
        facts.append(
            {
                "model": model,
                "lape": read_record(identified[model])["facts"],
                "dumps": {language: read_record(folder)["facts"] for language, folder in dumps.items()},
            }
        )
    for name, columns in COLUMNS.items():
        write_table(job.out / name, columns, rows[name])
    return {"models": facts}
