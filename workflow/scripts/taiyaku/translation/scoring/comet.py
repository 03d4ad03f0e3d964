"""Stage: give each segment its COMET score, from a process that keeps the model loaded."""

import atexit
import json
import math
import os
import subprocess
from collections.abc import Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryFile
from typing import Any

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.digests import digest_file
from taiyaku.models.devices import check_environment
from taiyaku.models.environment import python_of
from taiyaku.models.progress import progress_bar
from taiyaku.translation.scoring import comet_worker
from taiyaku.translation.scoring.measurement import SEGMENT_SCORES, SegmentScores, read_json_lines
from taiyaku.translation.scoring.metrics.metric import counted, present
from taiyaku.translation.systems.segments import SEGMENTS, references_of

STAGE = Stage("comet", version=1, stored=True, memory_remedy="set resources.micro_batch.comet lower")

BATCH_SIZE = 16
_SEGMENTS_PER_REQUEST = 512


class CometScorer:
    def __init__(self, python: Path, model: Path, name: str) -> None:
        self._name = name
        self._printed = TemporaryFile()  # noqa: SIM115
        self._process: Any = subprocess.Popen(
            # Without -I, the stage comet.py beside the script would hide the library.
            [python, "-I", comet_worker.__file__, model],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._printed,
            # Lightning would take itself for one of a Slurm job's tasks, and wait for the others.
            env={key: value for key, value in os.environ.items() if not key.startswith("SLURM_")},
        )
        digest = digest_file(model / comet_worker.CHECKPOINT)
        self._signature = f"model:{name}|sha256:{digest[:12]}|version:{self._reply()['version']}"

    def _reply(self) -> dict[str, Any]:
        line = self._process.stdout.readline()
        reply: dict[str, Any] = json.loads(line or "{}")
        if line and "error" not in reply:
            return reply
        self._printed.seek(0)
        last_words = " ".join(self._printed.read().decode(errors="replace").split())[-300:]
        self.close()
        if not line:
            raise UserError(f"COMET ended with status {self._process.returncode}: {last_words}")
        if reply["error"] == "UnpicklingError":
            raise UserError(f"the checkpoint of {self._name} is damaged, or holds objects other than weights")
        cause = f"{reply['error']}: {' '.join(reply['message'].split())[:300]}"
        if "out of memory" in cause:
            raise MemoryError(cause)
        raise UserError(f"COMET cannot use {self._name}: {cause.removeprefix('ValueError: ')}")

    def score(
        self,
        sources: Sequence[str],
        hypotheses: Sequence[str],
        references: Sequence[str | Sequence[str]],
        batch_size: int | None = None,
        label: str = "",
    ) -> SegmentScores:
        """The model takes one reference, so a segment with several gets the mean of their scores."""
        texts = list(map(present, references))
        samples = [
            {"src": source, "mt": hypothesis, "ref": reference}
            for source, hypothesis, own in zip(sources, hypotheses, texts, strict=True)
            for reference in own
        ]
        scores: list[float] = []
        with progress_bar(label, len(samples), "segment") as bar:
            for start in range(0, len(samples), _SEGMENTS_PER_REQUEST):
                chunk = samples[start : start + _SEGMENTS_PER_REQUEST]
                request = {"samples": chunk, "batch_size": batch_size or BATCH_SIZE}
                self._process.stdin.write(json.dumps(request).encode() + b"\n")
                self._process.stdin.flush()
                scores += self._reply()["scores"]
                bar.update(len(chunk))
        remaining = iter(scores)
        scores = [fmean(islice(remaining, len(own))) for own in texts]
        for number, score in enumerate(scores, start=1):
            if not math.isfinite(score):
                raise UserError(f"{self._name} gave segment {number} the score {score}")
        return SegmentScores(self._signature + f"|{counted(texts)}" * (len(samples) > len(texts)), scores)

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._printed.close()


class StageSettings(Settings):
    name: str
    """What the signature calls the model."""


@cache
def _scorer(environment: Path, model: Path, name: str) -> CometScorer:
    """Load the model once for all the parts of a job."""
    print(f"Loading {name}")
    check_environment(python := python_of(environment))
    scorer = CometScorer(python, model, name)
    atexit.register(scorer.close)
    return scorer


def run(settings: StageSettings, job: Job) -> Facts:
    segments = read_json_lines(job.input("translations") / SEGMENTS)
    sources, hypotheses = ([segment[field] for segment in segments] for field in ("source", "hypothesis"))
    references = list(map(references_of, segments))
    scorer = _scorer(job.input("environment"), job.input("model"), settings.name)
    scores = scorer.score(sources, hypotheses, references, job.micro_batch, job.label)
    (job.out / SEGMENT_SCORES).write_text(json.dumps(scores._asdict(), indent=0) + "\n", encoding="utf-8")
    return {"segments": len(segments), "signature": scores.signature}
