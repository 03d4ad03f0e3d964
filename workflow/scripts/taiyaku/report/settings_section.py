"""The models, data, library versions and settings behind a run."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from taiyaku.config.base import without_secrets
from taiyaku.config.pretraining import Format
from taiyaku.config.resolved import SPARSE
from taiyaku.config.study import Study
from taiyaku.config.translation import OF_A_CORPUS
from taiyaku.data.catalogue.sets import catalogue
from taiyaku.engine.store.inputs import revisions_in
from taiyaku.engine.version import described
from taiyaku.report.blocks import Block, Paragraph, Section, Table
from taiyaku.report.provenance import checksum_table
from taiyaku.report.records import FinishedRun, all_work, data_terms, model_licence

_UNSHOWN = ("resources", "retrain", "pinned")


def _models(run: FinishedRun) -> list[Table]:
    rows = []
    for work in all_work(run, "fetch_model", "fetch_comet", "convert_baseline"):
        settings = work.record["settings"]
        if work.stage == "convert_baseline":
            name = f"jparacrawl/{settings['size']}, {settings['direction']}"
            licence = catalogue().pairs["jparacrawl"].licence
            rows.append([name, f"SHA-256 {settings['weights']['sha256']}", licence])
        else:
            content = f"content {settings['digest']}" if settings["digest"] else "not recorded"
            rows.append(
                [settings["model"], work.facts.get("revision") or content, model_licence(work.folder)]
            )
            if revision := work.facts.get("encoder_revision"):
                rows.append([work.facts["encoder"], revision, model_licence(work.folder)])
    served = defaultdict[str, set[str]](set)
    for work in all_work(run):
        if endpoint := work.facts.get("endpoint"):
            served[endpoint].update(work.facts["served_as"])
    rows += (
        [
            name,
            f"served as {', '.join(sorted(given))}" if given else "not recorded",
            "see its provider's terms",
        ]
        for name, given in served.items()
    )
    rows += (
        [name, revision, "see its card"]
        for work in all_work(run, "fetch_dataset")
        for name, revision in revisions_in(work.record).items()
    )
    caption = "Models and sets on the hub, with their revisions and the licences that their cards state."
    header = ["Model", "Revision", "Licence"]
    return [Table("models", caption, header, rows, text_columns=3)] if rows else []


def _licences(run: FinishedRun) -> Table:
    sets = (
        data_terms(work.folder)
        for work in all_work(run, "import_pairs", "instances", "language_text")
        # Language text can be a side of the translation study's pairs, which are listed already.
        if "pairs" not in work.record["inputs"]
    )
    names = defaultdict(list)
    for terms in dict.fromkeys(sets):
        names[terms.licence, terms.credit].append(terms.name)
    return Table(
        "licences",
        "Data, with its licences.",
        ["Data", "Licence", "Credit"],
        [[", ".join(listed), *shared] for shared, listed in names.items()],
        ["This page quotes from the data. Check the terms before you pass it on."],
        text_columns=3,
    )


def _versions(run: FinishedRun) -> Table:
    stages: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for work in all_work(run):
        for library, version in work.record["versions"].items():
            its = described(version, work.record.get("commit")) if library == "taiyaku" else version
            stages[library][its.removeprefix("Taiyaku ")].add(work.stage)
    rows = [
        [library, version, ", ".join(sorted(used)) if len(versions) > 1 else "all that use it"]
        for library, versions in sorted(stages.items())
        for version, used in sorted(versions.items())
    ]
    caption = "Library versions, as each job recorded them."
    return Table("versions", caption, ["Library", "Version", "Stages"], rows, text_columns=3, folded=True)


def _keys(value: object, key: str, given: bool) -> Iterator[tuple[str, str, bool]]:
    """Yield each setting's path and value, and whether the config gives it."""
    if isinstance(value, Format) and value.model_fields_set == {"name"}:
        value = value.name
    if isinstance(value, BaseModel):
        for name in dict(value):
            own = name in value.model_fields_set
            if own or not isinstance(value, SPARSE):
                yield from _keys(getattr(value, name), f"{key}.{name}".lstrip("."), given and own)
    elif isinstance(value, dict) and value:
        for name, each in value.items():
            yield from _keys(each, f"{key}.{name}", given)
    elif isinstance(value, list) and any(isinstance(each, BaseModel) for each in value):
        for number, each in enumerate(value):
            yield from _keys(each, f"{key}[{number}]", given)
    elif given or value not in (None, {}):
        shown = without_secrets(to_jsonable_python(value))
        # Quotes show a template's line breaks and outer spaces.
        is_word = isinstance(shown, str) and re.fullmatch(r"\S+", shown)
        yield key, shown if is_word else json.dumps(shown, ensure_ascii=False), given


def settings_table(study: Study) -> Table:
    replaced = ["translation.model"] if study.translation and study.translation.small_model else []
    if (config := study.translation) and not config.named_corpora:
        replaced += [f"translation.{key}" for key in (*OF_A_CORPUS, *["model"] * (not config.uses_model))]
    replaced += [f"translation.{key}" for key in study.translation.levels] if study.translation else []
    rows = [
        [key, value, "config" if given else "default"]
        for key, value, given in _keys(study, "", given=True)
        if key.partition(".")[0] not in _UNSHOWN
        and not any(f"{key}.".startswith(f"{each}.") for each in replaced)
    ]
    notes = [
        "Left out: keys without a value, and resources, which change no result. Each output's record.json has"
        " the exact settings of its job."
    ]
    return Table("settings", "Every setting.", ["Key", "Value", "From"], rows, notes, 3, folded=True)


def sections(run: FinishedRun) -> list[Section]:
    records = [work.record for work in all_work(run)]
    dates = sorted({record["finished"][:10] for record in records if "finished" in record})
    ran = (
        f"The jobs behind this page finished {f'from {dates[0]} to' if dates[1:] else 'on'} {dates[-1]} "
        "(UTC). "
        if dates
        else ""
    )
    ran += "Those of an earlier release noted no date. " * any("finished" not in record for record in records)
    note = Paragraph(f"{ran}Beside it, config.yaml repeats the run, and methods.md describes it.")
    inputs = filter(None, [checksum_table(records, run.texts)])
    blocks: list[Block] = [
        note,
        *_models(run),
        _licences(run),
        *inputs,
        _versions(run),
        settings_table(run.study),
    ]
    return [Section("Sources and settings", blocks)]
