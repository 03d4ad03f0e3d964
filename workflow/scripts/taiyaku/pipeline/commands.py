"""What the rules share: the command that starts a stage, and its settings as one string."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from pydantic_core import to_jsonable_python

from taiyaku.config.study import Study
from taiyaku.data.digests import digest_json
from taiyaku.pipeline.fingerprint import fingerprint
from taiyaku.pipeline.stages import STAGES


def as_json(settings: object = None, **keys: object) -> str:
    """Write a stage's settings the same way, whatever the order of the keys in the config."""
    return json.dumps(
        to_jsonable_python(keys if settings is None else settings), sort_keys=True, ensure_ascii=False
    )


def code(stage: str) -> str:
    return fingerprint(STAGES[stage].module)


def command(stage: str, inputs: str = "") -> str:
    """Return a rule's shell template. Snakemake fills it in, and tracks only the template and the params."""
    words = f"{{PYTHON:q}} -m taiyaku stage {stage} --settings {{params.settings:q}} --out {{output[0]:q}}"
    words += " --log {log:q} --threads {threads}"
    if STAGES[stage].stored:
        words += " --store {RESULTS:q}/store --micro-batch {resources.micro_batch}"
        words += " --checkpoint-seconds {resources.checkpoint_seconds}"
    return f"{words} {inputs}".strip()


def model_resources(study: Study) -> Mapping[str, int]:
    """Return the resources of a job that runs a model. Unlike params, they never cause a rerun."""
    return {
        "micro_batch": study.resources.micro_batch or 0,
        "checkpoint_seconds": round(study.resources.checkpoint_minutes * 60),
    }


def folder_name(label: str, identity: object) -> str:
    """Return a safe, readable name that differs whenever `identity` does."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", Path(label).name).strip("-")[:40]
    return f"{readable or 'data'}-{digest_json(to_jsonable_python(identity))[:6]}"
