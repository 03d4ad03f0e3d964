"""Stage: give each of one system's translations of one test set, in one direction, its COMET score."""

import atexit
import json
from functools import cache
from pathlib import Path

from taiyaku.config.base import Settings
from taiyaku.config.job import Facts, Job
from taiyaku.models.environment import python_of
from taiyaku.translation.comet_scorer import CometScorer
from taiyaku.translation.measurement import SEGMENT_SCORES, read_json_lines
from taiyaku.translation.segments import SEGMENTS

VERSION = 1


class StageSettings(Settings):
    name: str
    """What the signature calls the model."""


@cache
def _scorer(environment: Path, model: Path, name: str) -> CometScorer:
    """Load the model once for all the parts of a job."""
    print(f"Loading {name}")
    scorer = CometScorer(python_of(environment), model, name)
    atexit.register(scorer.close)
    return scorer


def run(settings: StageSettings, job: Job) -> Facts:
    segments = read_json_lines(job.input("translations") / SEGMENTS)
    sources, hypotheses, references = (
        [segment[field] for segment in segments] for field in ("source", "hypothesis", "reference")
    )
    scorer = _scorer(job.input("environment"), job.input("model"), settings.name)
    scores = scorer.score(sources, hypotheses, references, job.micro_batch, job.label)
    (job.out / SEGMENT_SCORES).write_text(json.dumps(scores._asdict(), indent=0) + "\n", encoding="utf-8")
    return {"segments": len(segments), "signature": scores.signature}
