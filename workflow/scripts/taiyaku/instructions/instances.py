"""Stage: read one task's instances in one language, counting every row that is left out."""

import ast
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.job import Facts, Job
from taiyaku.data.language_id import identify, is_identifiable, off_target
from taiyaku.data.sizes import UNCONFIRMED_TOLERANCE
from taiyaku.data.table import as_text
from taiyaku.instructions.catalogue import Subset
from taiyaku.instructions.readers import read_rows
from taiyaku.instructions.records import INSTANCES, write_records
from taiyaku.instructions.sources import Source

Instance = dict[str, Any]
Item = TypeVar("Item")

_AUTHORS_SEED = 42
_LANGUAGE_SAMPLE = 200


class StageSettings(Settings):
    source: Source
    language: str
    fields: list[str]
    """The columns that the prompts show."""
    labels: list[str]
    """The task's labels, or none if its answers are generated."""


def _printed_list(cell: str) -> list[str]:
    """Return the texts in a list as pandas writes it into a cell, or nothing for any other cell."""
    text = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
    # NumPy's arrays, which pandas gets from Parquet, are printed without commas.
    if not re.fullmatch(rf"\[{text}(?:[,\s]+{text})*\]", cell):
        return []
    try:
        return [ast.literal_eval(item) for item in re.findall(text, cell)]
    except (SyntaxError, ValueError):
        return []


def _answers(value: object, path: Path, place: str) -> list[str]:
    """Take the accepted answers from a list, from SQuAD's objects, or from a cell that parts them with |."""
    if isinstance(value, list):
        answers = [
            as_text(item.get("text") if isinstance(item, dict) else item, path, place) for item in value
        ]
    else:
        cell = as_text(value, path, place).strip()
        # The whole cell counts too, since the bar may be part of the one answer.
        parts = _printed_list(cell) or [part.strip() for part in cell.split("|")]
        answers = [cell, *(as_text(part, path, place) for part in parts)]
    return [answer for answer in dict.fromkeys(answers) if answer.strip()]


def _loose(label: str) -> str:
    """Undo what spreadsheets and data frames do to a label: its case, its width, and 1.0 for 1."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", label).casefold())


def _file_label(cell: str, known: Sequence[str], where: str) -> str:
    fitting = [cell] if cell in known else [label for label in known if _loose(label) == _loose(cell)]
    if len(fitting) != 1:
        raise UserError(f"{where}: the label {cell!r:.60} is none of {', '.join(known)}")
    return fitting[0]


def _read(settings: StageSettings, warnings: list[str]) -> list[Instance]:
    source, path = settings.source, Path(settings.source.name)
    meanings = source.labels or {label: label for label in settings.labels}
    columns = [*settings.fields, "label" if settings.labels else "answer"]
    instances = []
    for number, (place, values) in enumerate(read_rows(source, columns, warnings.append), start=1):
        fields = {name: as_text(values[name], path, place).strip() for name in settings.fields}
        instance: Instance = {"id": number, "fields": fields}
        if settings.labels:
            cell = as_text(values["label"], path, place).strip()
            label = _file_label(cell, list(meanings), f"{path}, {place}")
            instance |= {"gold": [meanings[label]] if meanings[label] else [], "file_label": label}
        else:
            instance["gold"] = _answers(values["answer"], path, place)
        instances.append(instance)
    return instances


def _draw(items: Sequence[Item], count: int, seed: int) -> list[Item]:
    """Draw as pandas' `sample` does, and as scikit-learn's `train_test_split` does for its test part."""
    # RandomState, unlike Generator, promises the same numbers in every NumPy release.
    return [items[index] for index in np.random.RandomState(seed).permutation(len(items))[:count]]


def _authors_subset(instances: Sequence[Instance], subset: Subset) -> set[int]:
    groups = defaultdict(list)
    for instance in instances:
        groups[instance.get("file_label")].append(instance["id"])
    chosen: set[int] = set()
    for label, ids in groups.items():
        if label in subset.counts:
            ids = _draw(ids, subset.counts[label], _AUTHORS_SEED)
        if subset.test_share:
            ids = _draw(ids, math.ceil(subset.test_share * len(ids)), _AUTHORS_SEED)
        chosen.update(ids)
    return chosen


def _check_size(source: Source, count: int) -> list[str]:
    """Refuse what is likely to be another file or release, and return a warning for any other difference."""
    if source.accepted_size not in (None, count):
        raise UserError(f"{source.name} has {count:,} instances, but its `size` is {source.accepted_size:,}")
    if source.size is None or count == source.size:
        return []
    difference = f"has {count:,} instances, not the expected {source.size:,}"
    if source.accepted_size is None and abs(count - source.size) > UNCONFIRMED_TOLERANCE * source.size:
        raise UserError(
            f"{source.name} {difference}; check {source.path()}, "
            f"or accept it with `size: {count}` beside `name`"
        )
    return [f"it {difference}"]


def _other_language(instances: Sequence[Instance], language: str) -> str | None:
    """Return the language that the instances seem to be in, if most are not in their own."""
    texts = [" ".join(each["fields"].values()) for each in _draw(instances, _LANGUAGE_SAMPLE, 0)]
    if not is_identifiable(language) or sum(off_target(texts, language)) * 2 <= len(texts):
        return None
    return Counter(code for code, _ in identify(texts)).most_common(1)[0][0]


def read_instances(settings: StageSettings) -> tuple[list[Instance], Facts]:
    """Return the instances in the file's order, with the counts and warnings."""
    source = settings.source
    warnings = list(source.warnings)
    instances = _read(settings, warnings)
    read = len(instances)
    dropped: Counter[str] = Counter()

    def keep(flags: Sequence[bool], reason: str) -> list[Instance]:
        dropped[reason] += flags.count(False)
        return [instance for instance, flag in zip(instances, flags, strict=True) if flag]

    instances = keep([bool(each["gold"]) for each in instances], "neutral" if source.labels else "no_answer")
    if source.subset:
        chosen = _authors_subset(instances, source.subset)
        instances = keep([each["id"] in chosen for each in instances], "not_in_subset")
    warnings += _check_size(source, len(instances))
    instances = keep([all(each["fields"].values()) for each in instances], "empty_field")
    if not instances:
        reasons = "".join(f", {count} {reason}" for reason, count in (+dropped).items())
        raise UserError(f"{source.name} has no usable instance ({read} read{reasons})")
    if other := _other_language(instances, settings.language):
        warnings.append(f"it is listed under {settings.language}, but looks like {other}")
    if source.sample:
        if source.sample > len(instances):
            warnings.append(f"`sample` is {source.sample}, but there are {len(instances)} instances")
        chosen = set(_draw([each["id"] for each in instances], source.sample, source.seed))
        instances = keep([each["id"] in chosen for each in instances], "not_sampled")
    return instances, {
        "name": source.name,
        "note": source.note,
        "licence": source.licence,
        "read": read,
        "kept": len(instances),
        "dropped": dict(+dropped),
        "warnings": warnings,
    }


def run(settings: StageSettings, job: Job) -> Facts:
    instances, facts = read_instances(settings)
    write_records(job.out / INSTANCES, instances)
    return facts
