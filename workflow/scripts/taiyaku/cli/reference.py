"""Write the manual's pages on the settings, the commands and the API: `python -m taiyaku.cli.reference`."""

import inspect
import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

import taiyaku
from taiyaku.cli.main import user_commands
from taiyaku.config.corpora import CorpusEntry, CorpusUse
from taiyaku.config.datasets import DataSet
from taiyaku.config.endpoints import Endpoint
from taiyaku.config.study import Study
from taiyaku.config.tunings import NamedTuning, Tuning

_GENERATED = "<!-- Generated: uv run python -m taiyaku.cli.reference -->"

_CONFIGURATION = f"""# Configuration

{_GENERATED}

A file given with `--configfile` replaces `config.yaml`. An unknown key is an error. Paths start from
the working directory. Defaults stand in brackets, and are the papers' values, except where
[the method](../explanation/method.md) says otherwise. Names are text as typed, and numbers are decimal.
A config is UTF-8, and may hold 1 MiB and 100,000 values, nested 30 deep.
"""

_DATA_SET = "A data set is a mapping of these keys, or one of [its short forms](data.md#naming-a-data-set)."

_COMMANDS = f"""# Commands

{_GENERATED}

In a clone, put `uv run` before each command. Defaults stand in brackets. An output appears only when it is
complete, and `--out` never replaces an input or a file of another kind. `taiyaku --version` gives the
version and the commit.
"""

_PYTHON = f"""# Python

{_GENERATED}

These names, and `taiyaku.__version__`, are all that is public. They are typed, and run the commands' code.
`import taiyaku` loads nothing until one is used, and only a `Translator` loads torch. Nothing prints or
exits: what a command would show while it works goes to the logger `taiyaku`. For that, the process's
`sys.stdout` and `sys.stderr` are replaced during a call, so make calls from one thread at a time.
[A notebook](../examples/paper.ipynb) shows them at work.
"""

_TARGETS = """Name a target to run one part: `translation`, `instructions`, `neurons`, `filter`,
`overlap` or `report`. Without one, everything runs."""

_ENDPOINT = "Where a model only has to generate, it may be [a mapping of these keys](endpoints.md)."
_SHARED: dict[type[BaseModel], tuple[str, str]] = {
    DataSet: ("Data sets", _DATA_SET),
    Endpoint: ("Endpoints", _ENDPOINT),
}

_OWN_KEYS: dict[type[BaseModel], type[BaseModel]] = {Tuning: NamedTuning, CorpusEntry: CorpusUse}


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def _entry(name: str, default: str) -> str:
    return f"`{name}` ({default})" if default else f"`{name}`"


def _nested(annotation: Any) -> Iterator[type[BaseModel]]:
    # A tuning repeats the keys of `finetune`, and data sets and endpoints have one section for all their
    # uses.
    if isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation not in _SHARED:
        yield _OWN_KEYS.get(annotation, annotation)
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
    return "`" + json.dumps(to_jsonable_python(value), ensure_ascii=False).replace('"', "") + "`"


def _sections(
    model: type[BaseModel], path: str, about: str, explained: dict[tuple[str, str], str]
) -> Iterator[str]:
    """Yield a model's section, then those below it. `explained` has the section that explained each key."""
    own: list[str] = []
    repeated: dict[str, list[str]] = {}
    below: list[tuple[type[BaseModel], str, str]] = []
    for name, field in model.model_fields.items():
        meaning = _one_line(field.description)
        if inner := next(_nested(field.annotation), None):
            default = _default(field)
            note = {"": "", "required": " Required."}.get(default, f" By default, {default}.")
            below.append((inner, f"{path}.{name}".lstrip("."), meaning + note))
        elif (first := explained.setdefault((name, meaning), path)) != path:
            repeated.setdefault(first, []).append(_entry(name, _default(field)))
        else:
            own.append(f"- {_entry(name, _default(field))}: {meaning}")
    own += [f"- As in `{first}`: {', '.join(keys)}." for first, keys in repeated.items()]
    title = _SHARED[model][0] if model in _SHARED else f"`{path}`" if path else "Top level"
    yield "\n\n".join(filter(None, [f"## {title}", about, "\n".join(own)])) + "\n"
    for section in below:
        yield from _sections(*section, explained)


def configuration() -> str:
    sections = list(_sections(Study, "", "", {}))
    sections += (each for model, (_, about) in _SHARED.items() for each in _sections(model, "", about, {}))
    return "\n".join([_CONFIGURATION, *sections])


def _command_sections(group: Any, path: str, explained: dict[tuple[str, str], str]) -> Iterator[str]:
    for name, command in group.commands.items():
        words = f"{path} {name}"
        if hasattr(command, "commands"):
            yield from _command_sections(command, words, explained)
            continue
        own: list[str] = []
        repeated: dict[str, list[str]] = {}
        for parameter in command.params:
            flag = parameter.opts[0]
            shown = flag if flag.startswith("-") else parameter.metavar or flag.upper()
            default = parameter.show_default if isinstance(parameter.show_default, str) else parameter.default
            entry = _entry(shown, "required" if parameter.required else str(default or ""))
            meaning = _one_line(parameter.help).replace("<name>", "NAME")
            if (first := explained.setdefault((entry, meaning), words)) != words:
                repeated.setdefault(first, []).append(f"`{shown}`")
            else:
                own.append(f"- {entry}: {meaning}")
        own += [f"- As in `{first}`: {', '.join(names)}." for first, names in repeated.items()]
        details = _TARGETS if name == "run" else "\n".join(own)
        yield f"## `{words}`\n\n{_one_line(command.help)}\n\n{details}\n"


def commands() -> str:
    return "\n".join([_COMMANDS, *_command_sections(typer.main.get_command(user_commands()), "taiyaku", {})])


def _described(name: str, member: Any, level: int) -> Iterator[str]:
    getter = getattr(member, "fget", None) or getattr(member, "func", None)
    yield f"{'#' * level} `{name}`\n"
    if not getter and (inspect.isfunction(member) or member is taiyaku.Translator):
        signature = inspect.signature(member)
        bare = [
            each.replace(annotation=each.empty)
            for each in signature.parameters.values()
            if each.name != "self"
        ]
        call = f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"
        yield f"```python\n{textwrap.fill(call, 100, subsequent_indent='    ')}\n```\n"
    yield f"{inspect.getdoc(member)}\n"
    for inner, each in vars(member).items() if inspect.isclass(member) else ():
        if not inner.startswith("_"):
            yield from _described(f"{member.__name__}.{inner}", each, level + 1)


def python() -> str:
    names = ("score", "load", "Study", "Translator", "UserError", "DataWarning")
    assert sorted(names) == sorted(taiyaku.__all__)
    return "\n".join(
        [
            _PYTHON,
            *(part for name in names for part in _described(f"taiyaku.{name}", getattr(taiyaku, name), 2)),
        ]
    )


PAGES = {
    "docs/reference/configuration.md": configuration,
    "docs/reference/commands.md": commands,
    "docs/reference/python.md": python,
}
"""What writes each page, by its path in a clone."""

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(page).write_text(write(), encoding="utf-8")
