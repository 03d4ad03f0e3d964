"""Does the instruction's language pick the active neurons? The paired test of P(l), `tgt` against `en`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from taiyaku.config.instruction_texts import ENGLISH
from taiyaku.config.statistics import Statistics
from taiyaku.neurons.files import Dump
from taiyaku.stats.bootstrap import Array, Measured, bootstrap
from taiyaku.stats.significance import enough_resamples, holm, paired_test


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


def _share(sums: Array) -> Array:
    return sums[:, 0] / sums[:, 1]


def _measure(dump: Dump, mask: Array) -> Measured:
    """Count in whole numbers, so that an instance on which the instructions tie is an exact tie."""
    active = np.bitwise_count(dump.bits & np.packbits(mask, axis=-1)).sum(axis=(1, 2))
    return Measured(np.column_stack([active, np.full(len(active), mask.sum())]), _share, highest=1)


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
    adjusted = holm([row["p_value"] for row in rows])
    return [row | {"p_adjusted": p_value} for row, p_value in zip(rows, adjusted, strict=True)]
