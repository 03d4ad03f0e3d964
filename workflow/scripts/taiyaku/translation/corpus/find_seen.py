"""Stage: find the segments of test sets that share a side with the training or dev data."""

import json

from taiyaku.config.base import Settings
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus
from taiyaku.data.languages.scripts import wording_key

STAGE = Stage(
    "find_seen",
    version=2,
    change="Sentences now match whatever their punctuation, and the dev data counts as seen.",
)

SEEN = "seen.json"
"""By `<test set>.<direction>`, the numbers of those segments, from 0."""


class StageSettings(Settings):
    languages: tuple[str, str]
    sets: list[str]
    """The name of each folder after --sets."""


def run(settings: StageSettings, job: Job) -> Facts:
    first, second = settings.languages
    segments = {
        f"{name}.{source}-{target}": [
            set(map(wording_key, pair.texts)) - {""} for pair in Corpus(folder).direction(source, target)
        ]
        for name, folder in zip(settings.sets, job.inputs["sets"], strict=True)
        for source, target in ((first, second), (second, first))
    }
    wanted = {key for rows in segments.values() for keys in rows for key in keys}
    sft = (folder / part for folder in job.inputs["sft"] for part in ("train", "dev"))
    trained_on = (
        wording_key(side)
        for folder in (*job.inputs["corpus"], *sft, *job.inputs.get("dev", []))
        for pair in Corpus(folder).pairs(settings.languages)
        for side in (pair.first, pair.second)
    )
    found = wanted.intersection(trained_on)
    seen = {part: [n for n, keys in enumerate(rows) if keys & found] for part, rows in segments.items()}
    (job.out / SEEN).write_text(json.dumps(seen) + "\n")
    warnings = [
        f"{len(numbers)} of the {len(segments[part])} segments of {part} overlap the training or dev data"
        + (f"; {part.partition('.')[0]}.unseen leaves them out" if len(numbers) < len(segments[part]) else "")
        for part, numbers in seen.items()
        if numbers
    ]
    return {"warnings": warnings}
