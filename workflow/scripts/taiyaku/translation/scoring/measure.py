"""Stage: turn one system's translations into per-segment statistics, so that comparing tokenises nothing."""

import json
from dataclasses import replace

import numpy as np
from pydantic import Field
from xxhash import xxh3_64_hexdigest

from taiyaku.config.base import Settings, language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import DEFAULT_METRICS
from taiyaku.config.stage import RECORD, Facts, Job, Stage, read_record
from taiyaku.data.languages.scripts import wording_key
from taiyaku.translation.scoring.measurement import (
    SEGMENT_SCORES,
    SegmentScores,
    read_json_lines,
    write_measurement,
)
from taiyaku.translation.scoring.metrics.ngrams import check_bleu_tokenizer
from taiyaku.translation.scoring.metrics.table import (
    METRICS,
    Scorer,
    quality_metrics,
)
from taiyaku.translation.systems.segments import SEGMENTS, references_of

STAGE = Stage(
    "measure",
    version=3,
    change="off_target is calibrated on the references, and there are new rates of faults.",
)


class StageSettings(Settings):
    metrics: list[str] = Field(list(DEFAULT_METRICS))
    bleu_tokenizer: dict[str, str] = Field({})
    """By target language."""
    libraries: dict[str, str] = Field({})
    """The versions of what decides a measurement. They are here so that an upgrade measures again."""
    hub: str | None = None
    """In a study of more than two languages."""


def run(settings: StageSettings, job: Job) -> Facts:
    translations = job.input("translations")
    counts, scores, tokenizers, remarks = {}, {}, {}, list[str]()
    for path in sorted(translations.glob(f"*.*-*/{SEGMENTS}")):
        name = path.parent.name
        source, target = language_pair(direction := name.rpartition(".")[2])
        segments = read_json_lines(path)
        if not segments:
            raise UserError(f"{path} holds no segments to score")
        sources, hypotheses, documents, truncated = (
            [segment[field] for segment in segments]
            for field in ("source", "hypothesis", "document", "truncated")
        )
        if "bleu" in settings.metrics:
            tokenizers[target] = check_bleu_tokenizer(settings.bleu_tokenizer.get(target), target)
        scorer = Scorer(
            sources, list(map(references_of, segments)), direction, settings.metrics, tokenizers.get(target)
        )
        model_scores = {
            metric: SegmentScores(**json.loads((job.input(metric) / name / SEGMENT_SCORES).read_bytes()))
            for metric in settings.metrics
            if METRICS[metric].runs_model
        }
        flags = None if None in truncated else truncated
        unanswered = [each["unanswered"] for each in segments] if "unanswered" in segments[0] else None
        measurement = scorer.measure(hypotheses, documents, flags, model_scores, unanswered)
        if settings.hub in (source, target):
            texts = (segment["source" if source == settings.hub else "reference"] for segment in segments)
            measurement = replace(
                measurement, anchors=[xxh3_64_hexdigest(wording_key(each).encode()) for each in texts]
            )
        write_measurement(measurement, job.out / name)
        counts[name] = len(segments)
        scores[name] = {
            metric.name: float(
                metric.formula(np.sum(measurement.statistics[metric.name], 0, float, keepdims=True))[0]
            )
            for metric in quality_metrics(settings.metrics)
        }
        if (path.parent / RECORD).exists():
            remarks += (f"{name}: {each}" for each in read_record(path.parent)["facts"].get("remarks", []))
    if not counts:
        raise UserError(f"{translations} holds no <test set>.<direction>/{SEGMENTS}")
    return {"segments": counts, "scores": scores, "bleu_tokenizers": tokenizers, "remarks": remarks}
