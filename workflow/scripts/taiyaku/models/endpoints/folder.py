"""Stage: write the folder that stands for an endpoint, so that later stages know every model as a folder.

Its digest covers what decides the replies. How to reach it is in a hidden file, so that another key's
variable or another limit pays for nothing again.
"""

import json
from pathlib import Path

from taiyaku.config.endpoints import Endpoint
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.models.files.kinds import ENDPOINT

STAGE = Stage("note_endpoint", version=1)

_ACCESS = ".access.json"

StageSettings = Endpoint


def write_endpoint(endpoint: Endpoint, folder: Path) -> Path:
    (folder / ENDPOINT).write_text(json.dumps(endpoint.identity, indent=1, sort_keys=True) + "\n")
    (folder / _ACCESS).write_text(json.dumps(endpoint.model_dump(exclude=set(endpoint.identity))) + "\n")
    return folder


def read_endpoint(folder: Path) -> Endpoint:
    identity, access = (json.loads((folder / name).read_bytes()) for name in (ENDPOINT, _ACCESS))
    return Endpoint.model_validate(identity | access)


def run(settings: Endpoint, job: Job) -> Facts:
    write_endpoint(settings, job.out)
    return {}
