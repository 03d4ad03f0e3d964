"""From a task as the config writes it to a whole one: built-in keys and text files merged in, and checked."""

import ast
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import langcodes
import yaml
from pydantic import ValidationError

from taiyaku.config.base import describe, fill, placeholders
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.config.files import load_yaml
from taiyaku.config.instructions import ENGLISH, TRANSLATED, Kind, Task, Text, TextFile
from taiyaku.data.formats.lines import read_start
from taiyaku.data.own_files import expanded

_PACKAGE = Path(__file__).parent
_LABEL = "label_"

_MAX_AUTHORS_CHARACTERS = 1_000_000

# The authors' few-shot functions end in _with_example, or start with example_.
_ZERO_SHOT = re.compile(r"prompt_(ls|mrc|rc)_([a-z]{2})(_translate)?")
# By task, what each of the authors' expressions is called here.
_AUTHORS_PLACEHOLDERS = {
    "ls": {"sentence": "sentence", "word": "word", "lang": "language"},
    "mrc": {"question": "question", "passage": "passage"},
    "rc": {"sentence": "text", "label_nl[0]": "label_negative", "label_nl[1]": "label_positive"},
}


@dataclass(frozen=True)
class WholeTask:
    kind: Kind
    data: Mapping[str, DataSet]
    labels: Mapping[str, Mapping[str, str]]
    prompts: Mapping[str, Text]
    not_found: Mapping[str, list[str]]
    content: str | None
    """What the instruction must say, where a text file states it."""
    unmatched: frozenset[str]
    """The languages in which only one of the `en` and `tgt` texts was replaced."""
    check_language: bool
    shots: int
    shots_seed: int

    @property
    def gold_column(self) -> str:
        return "label" if self.kind == "classify" else "answer"

    @property
    def fields(self) -> list[str]:
        """The columns that the prompts show, in the order of the first English wording."""
        return fields_of(self.prompts[ENGLISH].wordings[0])

    def label_words(self, language: str) -> dict[str, str]:
        """Return each label's word, or nothing if the labels have none in that language."""
        return {label: words[language] for label, words in self.labels.items() if language in words}


def _names_labels(name: str) -> bool:
    return name == "labels" or name.startswith(_LABEL)


def fields_of(wording: str) -> list[str]:
    names = dict.fromkeys(placeholders(wording))
    return [name for name in names if name != "language" and not _names_labels(name)]


def offers_labels(wording: str) -> bool:
    return any(map(_names_labels, placeholders(wording)))


def label_values(words: Mapping[str, str]) -> dict[str, str]:
    """Return what {labels} and each {label_<value>} stand for."""
    values = {f"{_LABEL}{label}": word for label, word in words.items()}
    return values | {"labels": ", ".join(words.values())} if words else {}


def language_name(language: str, spoken: str) -> str:
    """Return what {language} stands for in a text that is written in `spoken`."""
    for code in (language, spoken):
        if not langcodes.tag_is_valid(code):
            raise UserError(f"{code} has no known name, so write the name in place of {{language}}")
    return langcodes.get(language).display_name(spoken)


def read_text_file(path: Path) -> TextFile:
    try:
        return TextFile.model_validate(load_yaml(path.read_bytes()) or {})
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        raise UserError(describe(error, f"{path}: ")) from None


@cache
def built_in_tasks() -> dict[str, Task]:
    listed = yaml.safe_load((_PACKAGE / "tasks.yaml").read_bytes())
    return {name: Task.model_validate(task) for name, task in listed.items()}


def _returned_pieces(function: ast.FunctionDef) -> list[ast.expr]:
    match function.body:
        case [ast.Assign([ast.Name(assigned)], ast.JoinedStr(pieces)), ast.Return(ast.Name(returned))]:
            if assigned == returned:
                return pieces
    raise UserError("must assign one f-string and return it")


def _template_piece(piece: ast.expr, task: str) -> str:
    known = _AUTHORS_PLACEHOLDERS[task]
    match piece:
        case ast.Constant(str(text)):
            if names := placeholders(text):
                raise UserError(f"has {{{names[0]}}} as plain text, which would be read as a placeholder")
            return text
        case ast.FormattedValue(value, conversion=-1, format_spec=None) if ast.unparse(value) in known:
            return f"{{{known[ast.unparse(value)]}}}"
    raise UserError(f"may fill in only {', '.join(known)}, with no conversion or format")


def _parse_python(path: Path) -> ast.Module:
    source = read_start(path, _MAX_AUTHORS_CHARACTERS + 2)
    if len(source) > _MAX_AUTHORS_CHARACTERS:
        raise UserError(f"{path} is over the limit of {_MAX_AUTHORS_CHARACTERS:,} characters")
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno or 1}: not valid Python ({error.msg})") from None
    # The parser reports deep nesting as a lack of memory.
    except (RecursionError, MemoryError):
        raise UserError(f"{path} is nested too deeply") from None


def read_authors_templates(path: Path) -> dict[str, dict[str, Text]]:
    """Return each task's texts in the authors' src/prompt_template.py, which is parsed and never run."""
    texts: dict[str, dict[str, Text]] = defaultdict(dict)
    for node in _parse_python(path).body:
        if isinstance(node, ast.FunctionDef) and (name := _ZERO_SHOT.fullmatch(node.name)):
            task, language, translated = name.groups()
            try:
                wording = "".join(_template_piece(piece, task) for piece in _returned_pieces(node))
            except UserError as error:
                raise UserError(f"{path}, line {node.lineno}: {node.name} {error}") from None
            texts[task][language + (TRANSLATED if translated else "")] = Text(wordings=[wording])
    if lacking := [task for task in _AUTHORS_PLACEHOLDERS if "en" not in texts[task]]:
        raise UserError(f"{path} has no prompt_{lacking[0]}_en; name the authors' src/prompt_template.py")
    return dict(texts)


def _check_offered_labels(wording: str, task: WholeTask) -> None:
    """Refuse a template that would offer other labels than the scored ones. It may offer none."""
    names = placeholders(wording)
    if offers_labels(wording):
        lacking = [label for label in task.labels if _LABEL + label not in names]
        if lacking and "labels" not in names:
            raise UserError(f"it never offers the label {lacking[0]}; add {{{_LABEL}{lacking[0]}}}")
        return
    prose = fill(wording, dict.fromkeys(names, " "))
    for language in dict.fromkeys(code for words in task.labels.values() for code in words):
        words = task.label_words(language).values()
        # Only ASCII letters continue a word here, since Korean or Japanese joins particles to it.
        if all(re.search(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", prose, re.I) for word in words):
            raise UserError(
                f"it spells out {', '.join(words)}, but must show the words that each condition scores; "
                f"write {{labels}}, or {', '.join(f'{{{_LABEL}{label}}}' for label in task.labels)}"
            )


def check_wording(wording: str, task: WholeTask) -> None:
    """Refuse a template that would not show the model what the first English one does."""
    unknown = set(filter(_names_labels, placeholders(wording))) - set(label_values(task.label_words(ENGLISH)))
    if unknown:
        raise UserError(f"{{{min(unknown)}}} names no label of this task")
    fields = fields_of(wording)
    if task.gold_column in fields:
        hint = "; for the list of labels, write {labels}" if task.labels else ""
        raise UserError(f"{{{task.gold_column}}} would show the model the right answer{hint}")
    if not fields:
        raise UserError("it shows no column of the data; name one in braces, as in {text}")
    if set(fields) != set(task.fields):
        raise UserError(
            f"it shows {', '.join(fields)}, but the first English wording shows {', '.join(task.fields)}"
        )
    _check_offered_labels(wording, task)


def _check_labels(task: WholeTask) -> None:
    if task.kind == "generate":
        if task.labels:
            raise UserError("labels: only a task of the kind `classify` has labels")
        return
    if not task.labels:
        raise UserError("labels: a task of the kind `classify` needs them")
    if task.not_found:
        raise UserError("not_found: only a task of the kind `generate` has answers to search")
    for language in dict.fromkeys([ENGLISH, *(code for words in task.labels.values() for code in words)]):
        words = task.label_words(language)
        if lacking := [label for label in task.labels if label not in words]:
            raise UserError(f"labels.{lacking[0]}: it has no word in {language}")
        if len(set(words.values())) < len(words):
            raise UserError(f"labels: two of them have the same word in {language}")


def _unmatched(prompts: Mapping[str, Text], built_in: Mapping[str, Text]) -> frozenset[str]:
    kept = {code for code, text in built_in.items() if text.wordings[0] in prompts[code].wordings}
    # A native speaker's revision keeps the content.
    replaced = {code for code in built_in if code not in kept and not prompts[code].revised_by}
    if ENGLISH in replaced:
        return frozenset(kept)
    return frozenset(replaced if ENGLISH in kept else ())


def _merged(name: str, given: Task, authors: Mapping[str, Text] | None) -> WholeTask:
    base = built_in_tasks().get(name, Task())
    kind = given.kind or base.kind
    if kind is None:
        raise UserError(f"kind: this key is required, since only {', '.join(built_in_tasks())} are built in")
    if base.kind not in (None, kind):
        raise UserError(
            f"kind: the built-in {name} is of the kind `{base.kind}`; give your task another name"
        )
    built_in = read_text_file(_PACKAGE / base.prompt_file) if base.prompt_file else TextFile()
    try:
        own = read_text_file(expanded(given.prompt_file)) if given.prompt_file else TextFile()
    except UserError as error:
        raise UserError(f"prompt_file: {error}") from None
    data = given.data or base.data
    # The built-in texts of other languages need not suit the user's labels or columns.
    used = {
        key: text
        for key, text in (authors or built_in.prompts).items()
        if key.removesuffix(TRANSLATED) in (ENGLISH, *data)
    }
    prompts = used | own.prompts | given.prompts
    return WholeTask(
        kind=kind,
        data=data,
        labels=given.labels or base.labels,
        prompts=prompts,
        not_found=base.not_found | given.not_found,
        content=own.content or built_in.content,
        unmatched=_unmatched(prompts, used),
        check_language=given.check_language,
        shots=given.shots,
        shots_seed=given.shots_seed,
    )


def _check(task: WholeTask) -> None:
    if not task.data:
        raise UserError("data: this key is required")
    if ENGLISH not in task.prompts:
        raise UserError("prompts.en: this key is required, since every instruction is compared with it")
    if ENGLISH + TRANSLATED in task.prompts:
        raise UserError("prompts.en-mt: the texts are translated from English, not into it")
    _check_labels(task)
    for key in dict.fromkeys([ENGLISH, *task.prompts]):
        wordings = task.prompts[key].wordings
        for number, wording in enumerate(wordings):
            try:
                check_wording(wording, task)
            except UserError as error:
                raise UserError(f"prompts.{key}[{number}]: {error}") from None
            if wording in wordings[:number]:
                raise UserError(f"prompts.{key}[{number}]: this wording is listed twice")


def whole_task(name: str, given: Task, authors: Mapping[str, Text] | None = None) -> WholeTask:
    """`authors` are texts to take in place of the built-in ones."""
    try:
        task = _merged(name, given, authors)
        _check(task)
    except UserError as error:
        raise UserError(f"instructions.tasks.{name}.{error}") from None
    return task
