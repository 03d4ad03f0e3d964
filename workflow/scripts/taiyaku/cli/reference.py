"""Write docs/configuration.md from the settings: `python -m taiyaku.cli.reference`."""

import json
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from taiyaku.config.datasets import DataSet
from taiyaku.config.study import Study
from taiyaku.config.tunings import NamedTuning, Tuning

_INTRODUCTION = """# Configuration

<!-- Generated: uv run python -m taiyaku.cli.reference > docs/configuration.md -->

A file given with `--configfile` replaces `config.yaml`. An unknown key is an error. Paths start from
the working directory. Defaults are the papers' values, except where [method.md](method.md) says otherwise.
[data.md](data.md#naming-a-data-set) shows the ways to name a data set.

A config is UTF-8, and may hold 1 MiB and 100,000 values, nested 30 deep. Snakemake reads the file before
Taiyaku does, so if `snakemake` cannot read it, `taiyaku plan` or `taiyaku run` will say why.
"""


def _nested(annotation: Any) -> Iterator[type[BaseModel]]:
    # A tuning repeats the keys of `finetune`, and data sets have a page of their own.
    if isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation is not DataSet:
        yield NamedTuning if annotation is Tuning else annotation
    for argument in get_args(annotation):
        yield from _nested(argument)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, DataSet):
        value = value.name
    if value is None or isinstance(value, BaseModel) or value in ([], {}, ()):
        return ""
    # Sections that hold only their defaults are written as a list of their names.
    if isinstance(value, dict) and all(isinstance(each, BaseModel) for each in value.values()):
        value = list(value)
    return f"`{json.dumps(to_jsonable_python(value), ensure_ascii=False)}`"


def _sections(model: type[BaseModel], path: str, seen: set[type[BaseModel]]) -> Iterator[str]:
    seen.add(model)
    lines = [f"## `{path}`" if path else "## Top level", "", "| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in model.model_fields.items():
        meaning = " ".join((field.description or "").split()).replace("|", "\\|")
        lines.append(f"| `{name}` | {_default(field)} | {meaning} |")
    yield "\n".join(lines) + "\n"
    for name, field in model.model_fields.items():
        for inner in _nested(field.annotation):
            if inner not in seen:
                yield from _sections(inner, f"{path}.{name}".lstrip("."), seen)


def reference() -> str:
    return "\n".join([_INTRODUCTION, *_sections(Study, "", set())])


if __name__ == "__main__":
    print(reference(), end="")
