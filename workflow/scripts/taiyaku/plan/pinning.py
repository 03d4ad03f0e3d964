"""`results/NAME/config.yaml`: writing it, and holding a run to the inputs that it pins."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from taiyaku.config.datasets import HubSet
from taiyaku.config.errors import UserError
from taiyaku.config.resolved import resolved_config
from taiyaku.config.stage import RECORD, pin_of
from taiyaku.config.study import Study
from taiyaku.data.destinations import Destination, Kind
from taiyaku.data.own_files import local_file
from taiyaku.engine.request import Request
from taiyaku.engine.stages import stage_of
from taiyaku.engine.store.inputs import checksums_in, revisions_in
from taiyaku.engine.store.outputs import outputs_in
from taiyaku.engine.store.recipes import read_json
from taiyaku.engine.version import described_version
from taiyaku.translation.scoring.fetch_comet import comet_pin

CONFIG = "config.yaml"
_MARK = "# This study as it ran"
_HEADER = (
    _MARK
    + """, under {version}. Each run writes this file anew.
# To repeat it, in any folder: taiyaku run --cores all --configfile THIS_FILE
# Any `urls` are written without their passwords and queries.
"""
)


def text_checksums(study: Study) -> dict[str, str]:
    """Return those of the files of instruction texts, which no job reads: the plan hands their texts on."""
    config = study.instructions
    paths = (
        [config.authors_templates, *(task.prompt_file for task in config.tasks.values())] if config else []
    )
    return {path: local_file(path).digest for path in paths if path}


def _checksums(study: Study, requests: Sequence[Request]) -> dict[str, str]:
    found = text_checksums(study)
    for request in requests:
        found |= checksums_in(request.stage, request.settings)
    return found


def _pins(request: Request, revisions: Mapping[str, str]) -> Iterator[tuple[str, Path]]:
    """Yield what a job may take from the hub, with the file in which it looks for its revision."""
    if request.stage == "fetch_model":
        yield request.settings["model"], pin_of(request.out)
    elif request.stage == "fetch_dataset":
        yield str(HubSet.model_validate(request.settings)), pin_of(request.out)
    elif request.stage == "fetch_comet":
        # Only its files say which encoder it has.
        yield from ((name, comet_pin(request.out, name)) for name in revisions)


def hold_to_pins(study: Study, requests: Sequence[Request], *, executing: bool) -> None:
    pinned = study.pinned
    problems = [
        f"pinned.checksums: {name} is not what it was when this config was written; put that back, or "
        "delete its "
        "line to go on with it as it is"
        for name, checksum in (_checksums(study, requests) if pinned.checksums else {}).items()
        if pinned.checksums.get(name, checksum) != checksum
    ]
    pins = [
        each
        for request in requests
        for each in _pins(request, pinned.revisions)
        if each[0] in pinned.revisions
    ]
    problems += [
        f"pinned.revisions: this study has fetched {name} at {held}; give the run another `name`, or "
        "delete the line"
        for name, pin in pins
        if pin.exists() and (held := pin.read_text().strip()) != pinned.revisions[name]
    ]
    if problems:
        raise UserError("\n".join(problems))
    for name, pin in pins if executing else ():
        if not pin.exists():
            Destination(pin, option="").write_text(pinned.revisions[name] + "\n")


def _precisions_in(settings: Any) -> Iterator[str]:
    for key, value in settings.items() if isinstance(settings, Mapping) else ():
        yield from [value] if key == "precision" else _precisions_in(value)


def _is_ours(path: Path) -> bool:
    return path.read_bytes().startswith(_MARK.encode())


def write_config(
    study: Study, results: Path, requests: Sequence[Request], stale: Collection[Path], given: Sequence[Path]
) -> None:
    """`stale` are the outputs that are still to be made, and `given` the config files of this run."""
    path = results / CONFIG
    if path.exists() and any(map(path.samefile, filter(Path.exists, given))):
        return
    checksums, revisions, used = (
        dict(study.pinned.checksums),
        dict(study.pinned.revisions),
        defaultdict[str, set[str]](set),
    )
    # The jobs of this run may be those of one target only.
    for output in (each for each in outputs_in(results / "store") if each.folder not in stale):
        stage, settings = stage_of(output.stamp).name, output.stamp["settings"]
        checksums |= checksums_in(stage, settings)
        revisions |= revisions_in(record) if (record := read_json(output.folder / RECORD)) else {}
        used[stage].update(_precisions_in(settings))
    waiting = {request.stage for request in requests if request.out in stale}
    precisions = {
        stage: each.pop() for stage, each in used.items() if len(each) == 1 and stage not in waiting
    }
    try:
        pinned = {
            "folder": study.pinned.folder or str(Path.cwd()),
            "revisions": dict(sorted(revisions.items())),
            "checksums": dict(sorted((checksums | _checksums(study, requests)).items())),
        }
        text = yaml.safe_dump(
            resolved_config(study, precisions) | {"pinned": pinned},
            allow_unicode=True,
            sort_keys=False,
            width=110,
        )
        Destination(path, Kind("a config that Taiyaku wrote", _is_ours), option="").write_text(
            _HEADER.format(version=described_version()) + text
        )
    except UserError as error:
        print(f"Warning: {CONFIG} was not written: {error}", file=sys.stderr)
