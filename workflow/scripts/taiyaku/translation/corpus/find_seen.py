"""Stage: find the segments of test sets that share a side with the training or dev data."""

import json

from taiyaku.config.base import Settings, language_pair
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus
from taiyaku.data.languages.scripts import wording_key
from taiyaku.translation.corpus.repeats import HeldOut, is_prose

STAGE = Stage(
    "find_seen",
    version=2,
    change="Sentences now match whatever their punctuation, and the dev data counts as seen.",
)

SEEN = "seen.json"
"""By `<test set>.<direction>`, the numbers of those segments, from 0."""


class StageSettings(Settings):
    directions: list[str]
    sets: list[str]
    """The name of each folder after --sets."""


def run(settings: StageSettings, job: Job) -> Facts:
    segments = {
        f"{name}.{direction}": [set(map(wording_key, pair.texts)) for pair in pairs]
        for name, folder in zip(settings.sets, job.inputs["sets"], strict=True)
        for direction in settings.directions
        if (pairs := Corpus(folder).direction(*language_pair(direction)))
    }
    sft = (folder / part for folder in job.inputs["sft"] for part in ("train", "dev"))
    tested, found = HeldOut(job.inputs["sets"]), set()
    for folder in (*job.inputs["corpus"], *sft, *job.inputs.get("dev", [])):
        inside = is_prose(folder)
        for row in Corpus(folder).rows():
            found |= tested.found_in(row, inside=inside)
    seen = {part: [n for n, keys in enumerate(rows) if keys & found] for part, rows in segments.items()}
    (job.out / SEEN).write_text(json.dumps(seen) + "\n")
    warnings = [
        f"{len(numbers)} of the {len(segments[part])} segments of {part} overlap the training or dev data"
        + (f"; {part.partition('.')[0]}.unseen leaves them out" if len(numbers) < len(segments[part]) else "")
        for part, numbers in seen.items()
        if numbers
    ]
    return {"warnings": warnings}
