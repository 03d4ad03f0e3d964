"""One system's per-segment statistics on one test set, as `measure` hands them to `compare`."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from taiyaku.config.errors import UserError

FORMAT_VERSION = 1
HEADER = "measurement.json"
STATISTICS = "statistics.jsonl"
SEGMENT_SCORES = "scores.json"
NOTE = "|note:"
"""In a signature, it starts what is said of one system alone."""


def note_in(signature: str) -> str:
    return signature.partition(NOTE)[2].partition("|")[0]


class SegmentScores(NamedTuple):
    """What a neural metric gave each segment, in order, on its own scale of about 0 to 1."""

    signature: str
    scores: list[float]


@dataclass(frozen=True)
class Measurement:
    test_digest: str
    """Of the sources and references, so that only systems that saw the same test set are paired."""
    documents: list[str | None]
    signatures: dict[str, str]
    """By metric, in table order."""
    statistics: dict[str, list[list[float]]]
    """By metric, a row per segment. A metric with a signature and no statistics could not be measured."""
    anchors: list[str] | None = None
    """In a study of many languages, a hash of each segment's side in the hub. Directions that share a
    segment are resampled together."""

    @property
    def methods(self) -> dict[str, str]:
        """The signatures without their notes, which systems must share to be compared."""
        return {metric: signature.partition(NOTE)[0] for metric, signature in self.signatures.items()}

    def without(self, segments: Collection[int]) -> "Measurement":
        kept = [number for number in range(len(self.documents)) if number not in segments]
        statistics = {metric: [rows[number] for number in kept] for metric, rows in self.statistics.items()}
        documents = [self.documents[number] for number in kept]
        anchors = self.anchors and [self.anchors[number] for number in kept]
        return replace(self, documents=documents, statistics=statistics, anchors=anchors)


def read_json_lines(path: Path) -> list[dict[str, Any]]:
    # Bytes split at \n and \r only, where text would also split at U+2028 inside a sentence.
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write_measurement(measurement: Measurement, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    header = {
        "format_version": FORMAT_VERSION,
        "test_digest": measurement.test_digest,
        "signatures": measurement.signatures,
    }
    (folder / HEADER).write_text(json.dumps(header, indent=2) + "\n", encoding="utf-8")
    with (folder / STATISTICS).open("w", encoding="utf-8") as file:
        for segment, document in enumerate(measurement.documents):
            statistics = {metric: rows[segment] for metric, rows in measurement.statistics.items()}
            anchor = {"anchor": measurement.anchors[segment]} if measurement.anchors else {}
            file.write(json.dumps({"document": document, **anchor, **statistics}, ensure_ascii=False) + "\n")


def read_measurement(folder: Path) -> Measurement:
    header = json.loads((folder / HEADER).read_bytes())
    if header["format_version"] > FORMAT_VERSION:
        raise UserError(f"{folder} was written by a newer Taiyaku; upgrade")
    segments = read_json_lines(folder / STATISTICS)
    measured = [metric for metric in header["signatures"] if metric in segments[0]]
    return Measurement(
        header["test_digest"],
        [segment["document"] for segment in segments],
        header["signatures"],
        {metric: [segment[metric] for segment in segments] for metric in measured},
        [segment["anchor"] for segment in segments] if "anchor" in segments[0] else None,
    )
