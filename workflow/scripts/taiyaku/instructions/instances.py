"""Stage: read one task's instances in one language, count every row that is left out, and draw the shots."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.catalogue.sets import Count, Subset, check_size
from taiyaku.data.formats.tables.columns import as_text
from taiyaku.data.languages.scripts import wording_key
from taiyaku.data.languages.sides import contradiction
from taiyaku.data.own_files import LocalFile
from taiyaku.instructions.metrics import PASSAGE, can_identify
from taiyaku.instructions.records import INSTANCES, SHOTS, write_records
from taiyaku.instructions.sources import Source, accepted_answers, first_answer, known_label, read_rows

STAGE = Stage(
    "instances",
    version=2,
    change="Unmatchable answers are now repaired or left out, as are repeats of an example up to "
    "punctuation.",
)

Item = TypeVar("Item")

_AUTHORS_SEED = 42
_LANGUAGE_SAMPLE = 200
_CLEAR_CASE = 20

Instance = dict[str, Any]


def text_key(instance: Instance) -> tuple[str, ...]:
    """Return what an example shares with each instance whose answer it could give away."""
    fields = instance["fields"]
    return tuple(map(wording_key, [fields[PASSAGE]] if PASSAGE in fields else fields.values()))


def draw_shots(instances: Sequence[Instance], labels: Sequence[str], count: int, seed: int) -> list[Instance]:
    """Draw distinct texts. The labels' counts differ by one at most, and their order shows no pattern."""
    # The second word keeps this draw out of step with that of a `sample` with the same seed.
    random = np.random.RandomState([seed, 1])

    def shuffled(items: Sequence[Any]) -> list[Any]:
        return [items[index] for index in random.permutation(len(items))]

    def label_of(instance: Instance) -> str | None:
        return instance["gold"][0] if labels else None

    texts = list({text_key(instance): instance for instance in shuffled(instances)}.values())
    shots = []
    for label, wanted in Counter(islice(cycle(shuffled(labels) or [None]), count)).items():
        own = [instance for instance in texts if label_of(instance) == label]
        # With none left to score, macro-F1 would be a mean over other labels than without examples.
        if len(own) <= wanted:
            whose = "the data" if label is None else f"the label {label}"
            raise UserError(
                f"`shots: {count}` needs {wanted + 1} different texts of {whose}, {wanted} to show and one "
                f"to score, but it has {len(own)}"
            )
        shots += own[:wanted]
    return shuffled(shots)


class StageSettings(Settings):
    source: Source
    language: str
    fields: list[str]
    """The columns that the prompts show."""
    labels: list[str]
    """The task's labels, or none if its answers are generated."""
    check_language: bool = True
    shots: int = 0
    shots_seed: int = 0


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
            if (label := known_label(cell, list(meanings))) is None:
                hint = "; if this is the header, name its columns with `columns`" * (place == "line 1")
                raise UserError(
                    f"{path}, {place}: the label {cell!r:.60} is none of {', '.join(meanings)}{hint}"
                )
            instance |= {"gold": [meanings[label]] if meanings[label] else [], "file_label": label}
        else:
            instance["gold"] = accepted_answers(values["answer"], path, place)
        instances.append(instance)
    return instances


def _composed(text: str) -> str:
    """Join letters that were saved in pieces (NFD), which look the same but are other tokens to a model."""
    joined = unicodedata.normalize("NFC", text)
    # Where nothing is joined, NFC would only swap some Chinese characters and split some Indic letters.
    return joined if len(joined) < len(text) else text


def _repair(instances: Sequence[Instance], *, generated: bool) -> list[str]:
    """Undo, in place, what saving did to a user's own file, and return warnings."""
    composed = 0
    for instance in instances:
        repaired = {
            "fields": {name: _composed(text) for name, text in instance["fields"].items()},
            "gold": list(map(_composed, instance["gold"])) if generated else instance["gold"],
        }
        composed += any(instance[key] != value for key, value in repaired.items())
        instance.update(repaired)
    warnings = [f"rows with decomposed letters (NFD), which were joined: {composed:,}"] if composed else []
    answers = [answer for instance in instances for answer in instance["gold"]]
    # A data frame writes 42 as 42.0 once its column has a gap or a fraction.
    if generated and all(re.fullmatch(r"-?\d+\.\d+", answer) for answer in answers):
        for instance in instances:
            whole = [answer.removesuffix(".0") for answer in instance["gold"]]
            instance["gold"] = list(dict.fromkeys(whole + instance["gold"]))
    return warnings


def _can_match(instance: Instance) -> bool:
    """Only the first line of a model's answer is scored."""
    return any("\n" not in answer.strip() for answer in instance["gold"])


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


def read_instances(settings: StageSettings) -> tuple[list[Instance], list[Instance], Facts]:
    """Return the instances to score, in the file's order; the examples to show; and counts and warnings."""
    source = settings.source
    warnings = list(source.warnings)
    instances = _read(settings, warnings)
    if isinstance(source.file, LocalFile):
        warnings += _repair(instances, generated=not settings.labels)
    read = len(instances)
    dropped: Counter[str] = Counter()

    def keep(flags: Sequence[bool], reason: str) -> list[Instance]:
        dropped[reason] += flags.count(False)
        return [instance for instance, flag in zip(instances, flags, strict=True) if flag]

    instances = keep([bool(each["gold"]) for each in instances], "neutral" if source.labels else "no_answer")
    if source.subset:
        chosen = _authors_subset(instances, source.subset)
        instances = keep([each["id"] in chosen for each in instances], "not_in_subset")
    count = Count(len(instances), source.size, "expected", str(source.path()))
    warnings += [f"it {each}" for each in check_size(source.name, "instances", [count], source.accepted_size)]
    instances = keep([all(each["fields"].values()) for each in instances], "empty_field")
    # A published set keeps them, as the authors' scores count them as wrong.
    if isinstance(source.file, LocalFile):
        instances = keep(list(map(_can_match, instances)), "answer_of_several_lines")
    if not instances:
        reasons = "".join(f", {count} {reason}" for reason, count in (+dropped).items())
        raise UserError(f"{source.name} has no usable instance ({read} read{reasons})")
    texts = [" ".join(each["fields"].values()) for each in _draw(instances, _LANGUAGE_SAMPLE, 0)]
    if other := contradiction(texts, settings.language):
        mismatch = f"is listed under {settings.language}, but {other.message}"
        # The catalogue vouches for a set's language, but a file that was saved by hand may be another's.
        is_clear = other.is_certain and (isinstance(source.file, LocalFile) or len(instances) >= _CLEAR_CASE)
        if settings.check_language and is_clear:
            raise UserError(
                f"{source.name} {mismatch}; list it under its own language, or, if it is in "
                f"{settings.language}, give the task `check_language: false`"
            )
        warnings.append(f"it {mismatch}")
    elif not settings.labels and not can_identify(instances, settings.language):
        warnings.append("it gets no off_target rate, as the language identifier misjudges its own text")
    # The sample is drawn as if there were no examples, so that it keeps all that it can of a zero-shot one.
    drawn = _draw([each["id"] for each in instances], len(instances), source.seed)
    shots = []
    if settings.shots:
        shots = draw_shots(instances, settings.labels, settings.shots, settings.shots_seed)
        shown = set(map(text_key, shots))
        instances = keep([each not in shots for each in instances], "example")
        instances = keep([text_key(each) not in shown for each in instances], "repeats_example")
    if source.sample:
        if source.sample > len(instances):
            warnings.append(f"`sample` is {source.sample}, but there are {len(instances)} instances")
        left = {each["id"] for each in instances}
        chosen = set([number for number in drawn if number in left][: source.sample])
        instances = keep([each["id"] in chosen for each in instances], "not_sampled")
    return (
        instances,
        shots,
        {
            "name": source.name,
            "note": source.note,
            "licence": source.licence,
            "read": read,
            "kept": len(instances),
            "dropped": dict(+dropped),
            "warnings": warnings,
        },
    )


def run(settings: StageSettings, job: Job) -> Facts:
    instances, shots, facts = read_instances(settings)
    write_records(job.out / INSTANCES, instances)
    if shots:
        answers = [each["gold"][0] if settings.labels else first_answer(each["gold"]) for each in shots]
        write_records(
            job.out / SHOTS,
            (
                {"id": each["id"], "fields": each["fields"], "answer": answer}
                for each, answer in zip(shots, answers, strict=True)
            ),
        )
    return facts
