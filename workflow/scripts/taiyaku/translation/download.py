"""Stage: make sure that published files are on this machine, so that later jobs need no network."""

import json

from taiyaku.config.base import Settings
from taiyaku.config.job import Facts, Job
from taiyaku.data.digests import digest_file
from taiyaku.data.download import RemoteFile, fetch

VERSION = 1


class StageSettings(Settings):
    files: list[RemoteFile]


def run(settings: StageSettings, job: Job) -> Facts:
    digests = {file.name: digest_file(fetch(file)) for file in settings.files}
    (job.out / "receipt.json").write_text(json.dumps(digests, indent=2, sort_keys=True) + "\n")
    return {"files": len(digests)}
