"""A hash of a stage's code, which comments, docstrings, layout and Python's version do not change."""

import ast
import json
import sys
from contextlib import suppress
from functools import cache
from importlib.util import decode_source
from itertools import groupby
from pathlib import Path

from taiyaku.data.digests import cache_folder, digest_file, digest_json

_SOURCE_ROOT = Path(__file__).parents[2]
# Read on import, so that it names the code that runs even if an upgrade then replaces this file.
_PARSER = [digest_file(Path(__file__)), sys.version]


def _path(module: str, root: Path) -> Path:
    return root.joinpath(*module.split(".")).with_suffix(".py")


def modules(root: Path = _SOURCE_ROOT) -> list[str]:
    names = (path.relative_to(root).with_suffix("").parts for path in root.glob("taiyaku/**/*.py"))
    # An editor or a Mac leaves files such as ._pack.py beside the modules.
    return sorted(".".join(parts) for parts in names if all(map(str.isidentifier, parts)))


def source_of(module: str, root: Path = _SOURCE_ROOT) -> str:
    return decode_source(_path(module, root).read_bytes())


def _is_docstring(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _joined(pieces: list[ast.expr]) -> list[ast.expr]:
    """Versions of Python cut the literal text of an f-string in different places."""
    joined: list[ast.expr] = []
    for is_text, run in groupby(pieces, lambda piece: isinstance(piece, ast.Constant)):
        if not is_text:
            joined += run
        elif text := "".join(ast.literal_eval(piece) for piece in run):
            joined.append(ast.Constant(text))
    return joined


def _normal_form(node: object) -> object:
    """Write the tree the same way under every Python, as neither `ast.dump` nor `ast.unparse` does."""
    if isinstance(node, list):
        return [_normal_form(each) for each in node]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["JoinedStr", _normal_form(_joined(node.values))]
    if isinstance(node, ast.AST):
        # A newer Python adds fields, which older syntax leaves empty.
        fields = {name: _normal_form(value) for name, value in ast.iter_fields(node) if value}
        return [type(node).__name__, fields]
    return node


def _parse(module: str, source: str) -> tuple[str, list[str]]:
    """Return the digest of the code, and all that it imports anywhere."""
    tree = ast.parse(source)
    imported: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            if node.level:
                raise ValueError(f"{module} has a relative import, which fingerprints do not follow")
            imported |= {str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)}
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)] or [ast.Pass()]
    return digest_json(_normal_form(tree)), sorted(imported)


def _parse_once(module: str, source: str) -> tuple[str, list[str]]:
    """Parsing the whole package takes a second, which every start would pay again."""
    note = cache_folder() / "code" / digest_json([source, *_PARSER])
    try:
        code, imported = json.loads(note.read_bytes())
    except (OSError, ValueError):  # Another job may be halfway through writing it.
        code, imported = _parse(module, source)
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(json.dumps([code, imported]))
    return code, imported


@cache
def _read(module: str, root: Path) -> tuple[str, frozenset[str]]:
    """Return the digest of a module's code, and the package's modules that it imports."""
    code, imported = _parse_once(module, source_of(module, root))
    own = (name for name in imported if name.startswith("taiyaku.") and _path(name, root).exists())
    return code, frozenset(own)


def closure(module: str, root: Path = _SOURCE_ROOT) -> set[str]:
    """Return the module, and all of the package's modules that it can reach by imports."""
    found, waiting = set(), {module}
    while waiting:
        found.add(name := waiting.pop())
        waiting |= _read(name, root)[1] - found
    return found


@cache
def fingerprint(module: str, root: Path = _SOURCE_ROOT) -> str:
    return digest_json({name: _read(name, root)[0] for name in closure(module, root)})[:16]
