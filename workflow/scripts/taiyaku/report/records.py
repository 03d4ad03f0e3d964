"""What the records of a finished run tell: the work behind it, and the terms of its data and models."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from taiyaku.config.stage import RECORD, Facts, read_record
from taiyaku.config.study import Study
from taiyaku.config.systems import System
from taiyaku.data.catalogue.sets import catalogue
from taiyaku.engine.stages import STAGES

OWN_FILE = "unknown (your own file)"
NO_CARD = "unknown (no model card here states one)"


@dataclass(frozen=True)
class FinishedRun:
    results: Path
    """The folder `results/<name>`."""
    study: Study
    """Its config, without `resources`. The files that it names may be gone: read only `results`."""
    outputs: Sequence[Path] = ()
    """The output folders of this config's jobs. `results` may also hold those of an earlier config."""
    systems: Mapping[str, System] = field(default_factory=dict)
    """Those of the translation study, by name."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """The checksums of the user's files of instruction texts, which no job's record has."""


class Work(NamedTuple):
    """A job, or one part of it."""

    folder: Path
    record: dict[str, Any]

    @property
    def stage(self) -> str:
        return str(self.record["stage"])

    @property
    def facts(self) -> Facts:
        return dict(self.record["facts"])


def all_work(run: FinishedRun, *stages: str) -> Iterator[Work]:
    """Yield the work of the given stages, or of all."""
    if unknown := set(stages) - STAGES.keys():
        raise ValueError(f"there is no stage {min(unknown)}, so its part of the report would be empty")
    for output in run.outputs:
        whole = (output / RECORD).exists()
        for folder in [output] if whole else sorted(path.parent for path in output.glob(f"*/{RECORD}")):
            work = Work(folder, read_record(folder))
            if not stages or work.stage in stages:
                yield work


def filtered_corpora(run: FinishedRun) -> dict[str, Path]:
    """Return the folder of each, by what follows `filtered` in its name."""
    folders = (each for each in run.outputs if each.parent == run.results / "translation")
    return {found[1]: each for each in folders if (found := re.fullmatch("filtered([.+].*|)", each.name))}


class Terms(NamedTuple):
    name: str
    licence: str
    credit: str = ""


def data_terms(folder: Path) -> Terms:
    """Look up the set in an output of `import_pairs`, `instances` or `language_text`."""
    record = read_record(folder)
    source = record["settings"]["source"]
    if record["stage"] == "import_pairs":
        name = record["facts"]["label"]
        entry = catalogue().pairs.get(source["name"])
        return Terms(name, entry.licence, entry.credit) if entry else Terms(name, OWN_FILE)
    # A user's file can have the name of a set in a catalogue.
    name = source["name" if record["stage"] == "instances" else "label"]
    listed = catalogue().instances if record["stage"] == "instances" else catalogue().texts
    found = None if "path" in (source["file"] or {}) else listed.get(name.removeprefix("another version of "))
    return Terms(name, found.licence, found.credit) if found else Terms(name, OWN_FILE)


def model_licence(folder: Path) -> str:
    """Return the licence that a Hugging Face folder's model card states."""
    card = folder / "README.md"
    text = card.read_text(encoding="utf-8-sig", errors="replace") if card.is_file() else ""
    header = re.match(r"\s*---\n(.*?)\n---", text, re.DOTALL)
    try:
        keys = yaml.load(header[1], yaml.BaseLoader) if header else None
    except yaml.YAMLError:
        return NO_CARD
    if not isinstance(keys, dict):
        return NO_CARD
    # The hub writes `other` for a licence that it does not list.
    stated = keys.get("license_name") or keys.get("license")
    names = stated if isinstance(stated, list) else [stated]
    return ", ".join(name for name in names if isinstance(name, str)) or NO_CARD
