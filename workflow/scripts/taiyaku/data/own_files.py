"""The user's own files, as a path, a folder, a pattern or OPUS's zip names them."""

import glob
import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.data.digests import digest_file, digest_json
from taiyaku.data.download import RemoteFile, fetch
from taiyaku.data.formats.lines import COMPRESSION_SUFFIXES, MAX_MEMBERS, Text
from taiyaku.data.languages.codes import agrees, check_variety, label_in_name

_ALSO_IN = "TAIYAKU_PINNED_FOLDER"
_LITTER = re.compile(
    r"\..*|~\$.*|Thumbs\.db|desktop\.ini|__MACOSX|(README|LICEN[CS]E)(\.txt)?|.*\.md", re.IGNORECASE
)
_LABEL = re.compile(
    r"(?:^|[./_-])(?=((?:[a-z]{2,3}|(?<![_-])[A-Z]{2,3})(?:[-_][A-Z0-9][A-Za-z0-9]+|_[a-z]{2})*)(?:[./]|$))"
)
_ROLE = re.compile(r"(?<![a-z])(src|ref|source|target|tgt|trg)(?![a-z])")


class LocalFile(Settings):
    """A file of the user's own, or for parallel text several."""

    path: str
    """As the user typed it, so that moving the project changes no setting."""
    digest: str
    """The SHA-256 of its content, so that an edit changes the settings."""


def look_also_in(folder: str | None) -> None:
    """Let this process, and the jobs that it starts, find there what the working directory lacks."""
    os.environ.pop(_ALSO_IN, None)
    os.environ.update({_ALSO_IN: folder} if folder else {})


def _names_something(path: Path, folder: str) -> bool:
    matches = glob.iglob(str(path), root_dir=folder, recursive=True)  # noqa: PTH207
    return os.path.lexists(folder / path) or any(matches)


def expanded(typed: str) -> Path:
    # Path.expanduser raises on a name such as ~$book.csv, which this leaves alone.
    path = Path(os.path.expanduser(typed))  # noqa: PTH111
    if (
        (folder := os.environ.get(_ALSO_IN))
        and not _names_something(path, ".")
        and _names_something(path, folder)
    ):
        return folder / path
    return path


def is_several(typed: str) -> bool:
    path = expanded(typed)
    return path.is_dir() or (not path.exists() and bool(re.search(r"[*?[]", typed)))


def _in_natural_order(path: Path) -> list[tuple[int, str]]:
    return [(int(digits or -1), rest) for digits, rest in re.findall(r"([0-9]{1,18})|([^0-9]+)", str(path))]


def files_in(typed: str) -> list[Path]:
    """Return a folder's files at any depth, or a pattern's, in the order of their names and numbers."""
    path = expanded(typed)
    if not is_several(typed):
        return [path]
    pattern = f"{glob.escape(str(path))}/**" if path.is_dir() else str(path)
    matches = map(Path, glob.iglob(pattern, recursive=True))  # noqa: PTH207
    wanted = (each for each in matches if each.is_file() and not _LITTER.fullmatch(each.name))
    if not (files := list(islice(wanted, MAX_MEMBERS + 1))):
        raise UserError(f"{typed} is an empty folder" if path.is_dir() else f"no file matches {typed}")
    if len(files) > MAX_MEMBERS:
        raise UserError(f"{typed} holds more than the limit of {MAX_MEMBERS:,} files")
    return sorted(files, key=_in_natural_order)


def local_file(typed: str) -> LocalFile:
    """Check that the user's file can be read, and record its content."""
    path = expanded(typed)
    try:
        if not path.exists():
            raise UserError(f"{typed} does not exist")
        if path.is_dir():
            raise UserError(f"{typed} is a folder; name a file")
        if not path.is_file():
            raise UserError(f"{typed} is a pipe or a device, which cannot be read twice; save it as a file")
        return LocalFile(path=typed, digest=digest_file(path))
    except OSError as error:
        raise UserError(f"cannot read {typed}: {error.strerror}") from None


def local_files(typed: str) -> LocalFile:
    """Record a folder or a pattern as one, since the settings of thousands of files fit no command line."""
    if not is_several(typed):
        return local_file(typed)
    digests = [(path.name, local_file(str(path)).digest) for path in files_in(typed)]
    return LocalFile(path=typed, digest=digest_json(digests))


def paths_of(file: LocalFile | RemoteFile) -> list[Path]:
    """Return where the file can be read, downloading it if need be."""
    if isinstance(file, RemoteFile):
        return [fetch(file)]
    if local_files(file.path) != file:
        raise UserError(f"{file.path} has changed since this run started; start the run again")
    return files_in(file.path)


def path_of(file: LocalFile | RemoteFile) -> Path:
    [path] = paths_of(file)
    return path


def shared_name(path: Path, code: str) -> tuple[int, str] | None:
    """Return where a file or its folder names the language, and the rest, which its partner has too."""
    text = f"{path.parent.name}/{path.stem if path.suffix in COMPRESSION_SUFFIXES else path.name}"
    labels = [found for found in _LABEL.finditer(text) if agrees(code, found[1])]
    if not labels:
        return None
    start, end = labels[-1].span(1)
    return start, f"{path.parent.parent}/{_ROLE.sub('*', f'{text[:start]}*{text[end:]}')}"


def pair_by_name(texts: Sequence[Text], languages: Sequence[str], where: str) -> list[list[Text]]:
    """Return each two files of one language, such as a.en and a.de."""
    partners: dict[str, dict[int, Text]] = defaultdict(dict)
    for text in texts:
        named = [
            (found, side) for side, code in enumerate(languages) if (found := shared_name(text.name, code))
        ]
        (_, shared), side = max(named, default=((0, str(text)), -1))
        if side in partners[shared]:
            raise UserError(
                f"{where}: {partners[shared][side]} and {text} are both {languages[side]}; keep one"
            )
        partners[shared][side] = text
    return [[sides[0], sides[1]] for sides in partners.values() if len(sides) == 2]


def zipped_sides(path: Path, languages: Sequence[str], encoding: str) -> tuple[list[Text], Text | None]:
    """Return the two aligned members of a zip, with the one that names their documents, if there is one."""
    try:
        with zipfile.ZipFile(path) as zipped:
            names = [info.filename for info in zipped.infolist() if not info.is_dir()]
    except zipfile.BadZipFile as error:
        raise UserError(f"{path} is not a whole zip archive ({error})") from None
    names = sorted(name for name in names[:MAX_MEMBERS] if not any(map(_LITTER.fullmatch, Path(name).parts)))
    pairs = pair_by_name([Text(path, name, encoding) for name in names], languages, str(path))
    if len(pairs) != 1:
        for name, code in ((name, code) for name in names for code in languages if not pairs):
            check_variety(code, label_in_name(Path(name), code), f"{name} in {path}")
        raise UserError(
            f"{path} is a zip archive of "
            f"{', '.join(names[:8]) or 'nothing'}{', ...' * (len(names) > 8)}, and not "
            f"of two aligned files that end in .{languages[0]} and .{languages[1]}; unpack it"
        )
    ids = f"{str(pairs[0][0].member).rpartition('.')[0]}.ids"
    return pairs[0], Text(path, ids, encoding) if ids in names else None
