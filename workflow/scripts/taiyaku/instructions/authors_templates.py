"""Read the texts in a copy of the authors' src/prompt_template.py. The file is parsed, and never run."""

import ast
import re
from collections import defaultdict
from pathlib import Path

from taiyaku.config.base import placeholders
from taiyaku.config.errors import UserError
from taiyaku.config.instructions import TRANSLATED, Text
from taiyaku.data.formats.lines import read_start

MAX_CHARACTERS = 1_000_000

# The few-shot functions end in _with_example, or start with example_.
_ZERO_SHOT = re.compile(r"prompt_(ls|mrc|rc)_([a-z]{2})(_translate)?")
# By task, what each of the authors' expressions is called here.
_PLACEHOLDERS = {
    "ls": {"sentence": "sentence", "word": "word", "lang": "language"},
    "mrc": {"question": "question", "passage": "passage"},
    "rc": {"sentence": "text", "label_nl[0]": "label_negative", "label_nl[1]": "label_positive"},
}


def _returned_pieces(function: ast.FunctionDef) -> list[ast.expr]:
    match function.body:
        case [ast.Assign([ast.Name(assigned)], ast.JoinedStr(pieces)), ast.Return(ast.Name(returned))]:
            if assigned == returned:
                return pieces
    raise UserError("must assign one f-string and return it")


def _template_piece(piece: ast.expr, task: str) -> str:
    known = _PLACEHOLDERS[task]
    match piece:
        case ast.Constant(str(text)):
            if names := placeholders(text):
                raise UserError(f"has {{{names[0]}}} as plain text, which would be read as a placeholder")
            return text
        case ast.FormattedValue(value, conversion=-1, format_spec=None) if ast.unparse(value) in known:
            return f"{{{known[ast.unparse(value)]}}}"
    raise UserError(f"may fill in only {', '.join(known)}, with no conversion or format")


def _parse(path: Path) -> ast.Module:
    source = read_start(path, MAX_CHARACTERS + 2)
    if len(source) > MAX_CHARACTERS:
        raise UserError(f"{path} is over the limit of {MAX_CHARACTERS:,} characters")
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno or 1}: not valid Python ({error.msg})") from None
    # The parser reports deep nesting as a lack of memory.
    except (RecursionError, MemoryError):
        raise UserError(f"{path} is nested too deeply") from None


def read_authors_templates(path: Path) -> dict[str, dict[str, Text]]:
    """Return each task's texts, under the keys that `prompts` uses."""
    texts: dict[str, dict[str, Text]] = defaultdict(dict)
    for node in _parse(path).body:
        if isinstance(node, ast.FunctionDef) and (name := _ZERO_SHOT.fullmatch(node.name)):
            task, language, translated = name.groups()
            try:
                wording = "".join(_template_piece(piece, task) for piece in _returned_pieces(node))
            except UserError as error:
                raise UserError(f"{path}, line {node.lineno}: {node.name} {error}") from None
            texts[task][language + (TRANSLATED if translated else "")] = Text(wordings=[wording])
    if lacking := [task for task in _PLACEHOLDERS if "en" not in texts[task]]:
        raise UserError(f"{path} has no prompt_{lacking[0]}_en; name the authors' src/prompt_template.py")
    return dict(texts)
