"""Does the instruction's language pick the active neurons? The last token's patterns, and P(l)'s test."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from taiyaku.config.instructions import ENGLISH
from taiyaku.config.scoring import Statistics
from taiyaku.neurons.files import Dump
from taiyaku.stats.comparisons import correct_rows, enough_resamples, paired_test
from taiyaku.stats.resampling import Array, Measured, bootstrap, ratio

PATTERNS = ("both_act", "both_nonact", "only_en_act", "only_tgt_act")


def patterns_per_layer(english: Dump, target: Dump) -> dict[str, Array]:
    """Return each pattern's number of neurons [layers], as the mean over pairs of prompts."""
    both, only_english, only_target = (
        np.bitwise_count(bits).sum(axis=-1).mean(axis=0)
        for bits in (english.bits & target.bits, english.bits & ~target.bits, target.bits & ~english.bits)
    )
    # Counted directly, this would include the bits that fill up a layer's last byte.
    neither = np.array(english.widths or english.width) - both - only_english - only_target
    return dict(zip(PATTERNS, (both, neither, only_english, only_target), strict=True))


def active_rates(dump: Dump) -> Array:
    """Return the share of the prompts on which each neuron is active, as [layers, width]."""
    return sum(dump.active(prompt).astype(np.int64) for prompt in range(len(dump.bits))) / len(dump.bits)


def language_shares(rates: Array, neurons: Mapping[str, Array]) -> dict[str, float | None]:
    """Average the rates [layers, width] over each language's neurons, layers pooled; None if it has none."""
    return {language: float(rates[mask].mean()) if mask.any() else None for language, mask in neurons.items()}


class PromptPairs(NamedTuple):
    """One language's instances under both instructions."""

    english: Dump
    target: Dump
    passages: Sequence[str | None] | None = None
    """The passage of each instance, where several can share one."""


def read_passages(instances: Path, dump: Dump) -> list[str | None]:
    """Return the passage of each dumped instance, or None where its task has no such field."""
    with (instances / "instances.jsonl").open("rb") as file:
        passages = {record["id"]: record["fields"].get("passage") for record in map(json.loads, file)}
    return [passages[prompt["id"]] for prompt in dump.prompts]


def _measure(dump: Dump, mask: Array) -> Measured:
    """Count in whole numbers, so that an instance on which the instructions tie is an exact tie."""
    active = np.bitwise_count(dump.bits & np.packbits(mask, axis=-1)).sum(axis=(1, 2))
    return Measured(np.column_stack([active, np.full(len(active), mask.sum())]), ratio, highest=1)


def compare_instructions(
    pairs: Mapping[str, PromptPairs], neurons: Mapping[str, Array], settings: Statistics
) -> list[dict[str, Any]]:
    """Test each language's own neurons and the English ones, where there are any, as one Holm family."""
    owners = {
        language: [owner for owner in (language, ENGLISH) if owner in neurons and neurons[owner].any()]
        for language in pairs
    }
    resamples = enough_resamples(settings.resamples, sum(map(len, owners.values())))
    rows: list[dict[str, Any]] = []
    for language, (english, target, passages) in pairs.items():
        if not owners[language]:
            continue
        estimates = bootstrap(
            {
                (owner, instruction): _measure(dump, neurons[owner])
                for owner in owners[language]
                for instruction, dump in (("en", english), ("tgt", target))
            },
            resamples=resamples,
            seed=settings.seed,
            documents=passages if settings.unit == "document" else None,
            stream=language,
        )
        rows += [
            {"language": language, "neuron_language": owner, "instruction": "tgt", "versus": "en"}
            | paired_test(estimates[owner, "tgt"], estimates[owner, "en"])._asdict()
            | {"n": len(english.prompts), "units": estimates[owner, "en"].units}
            for owner in owners[language]
        ]
    correct_rows(("instructions", row) for row in rows)
    return rows
