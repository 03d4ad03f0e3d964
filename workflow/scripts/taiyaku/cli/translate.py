"""`taiyaku translate`: put a model to work."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from taiyaku.cli.encodings import check_encoding_option
from taiyaku.cli.endpoints import Key
from taiyaku.config.errors import UserError

if TYPE_CHECKING:
    from taiyaku.data.formats.lines import Text
    from taiyaku.models.generation.protected import Translate

_LINES_AT_ONCE = 256


def _document(file: Path | None, kind: str, encoding: str, scratch: Path) -> "Text":
    from taiyaku.data.formats.lines import Text
    from taiyaku.translation.documents.formats import FORMATS, MOST_HELD_BYTES

    text = Text(file or scratch / "input", encoding=encoding, label="" if file else "standard input")
    # A document is read more than once, which a pipe cannot be.
    if not file or not file.is_file():
        with file.open("rb") if file else sys.stdin.buffer as source, (scratch / "input").open("wb") as copy:
            shutil.copyfileobj(source, copy)
        text = Text(scratch / "input", encoding=encoding, label=str(text))
    size = 0
    for block in text.blocks() if kind in FORMATS and not FORMATS[kind].streams else ():
        if (size := size + len(block)) > MOST_HELD_BYTES:
            raise UserError(f"{text} is over the limit of {MOST_HELD_BYTES >> 20} MiB for {kind}; split it")
    return text


def _translated(
    text: "Text | None", kind: str, encoding: str, languages: tuple[str, str], translate: "Translate"
) -> Iterator[str]:
    """Yield the output's lines with their ends, and tell of progress and faults on standard error."""
    from tqdm import tqdm

    from taiyaku.translation.documents.formats import FORMATS, LINES, arriving_lines, translate_lines
    from taiyaku.translation.documents.passages import PassageTranslator

    # Counting also finds a line that cannot be read, before any is translated.
    total = 0
    if text:
        total = sum(
            (block.count(b"\n") for block in text.blocks()) if kind == "xliff" else (1 for _ in text.lines())
        )
    flags = 0
    with tqdm(total=total, unit="line", disable=None if text else True, leave=False) as bar:

        def flag(line: int, fault: str) -> None:
            nonlocal flags
            flags += 1
            bar.write(f"Warning: {text or 'standard input'}, line {line}: {fault}", sys.stderr)

        def reached(line: int) -> None:
            bar.update(line - bar.n)

        if text and kind != LINES:
            passages = PassageTranslator(translate, languages, flag, reached)
            end = "\r\n" if b"\r\n" in next(text.blocks(), b"").replace(b"\0", b"") else "\n"
            yield from (line + end for line in FORMATS[kind].translate(text, passages))
            bar.write(f"Translated {passages.sentences:,} sentences, with {flags:,} warnings.", sys.stderr)
            return
        lines = text.lines() if text else iter(())
        stream: Any = sys.stdin.buffer
        batches = (
            iter(lambda: list(islice(lines, _LINES_AT_ONCE)), [])
            if text
            else arriving_lines(stream, encoding)
        )
        yield from (line + "\n" for line in translate_lines(batches, translate, flag, reached))


def _print(lines: Iterable[str]) -> None:
    try:
        for line in lines:
            sys.stdout.buffer.write(line.encode())
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain once more at its exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def translate_command(
    model: Annotated[
        str,
        typer.Argument(
            help="A folder in results/<name>/translation/models, an export, or any model's folder or hub id. "
            "With --endpoint, its name there."
        ),
    ],
    pair: Annotated[str, typer.Option(help="The direction, such as en-ja.")],
    file: Annotated[Path | None, typer.Argument(help="A document. By default, standard input.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="A new file to write. By default, standard output.")
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--format",
            help="text, markdown, po or xliff; or lines, where each is one segment, as in a test set.",
            show_default="by the file's name, and lines for standard input",
        ),
    ] = None,
    encoding: Annotated[str, typer.Option(help="That of the input. The output is UTF-8.")] = "utf-8",
    prompt: Annotated[
        str | None,
        typer.Option(help=r"A template with {source}, in which \n is a line break.", show_default="as tuned"),
    ] = None,
    prefix: Annotated[
        str | None, typer.Option(help="For an encoder-decoder: text to put before each source.")
    ] = None,
    no_chat_template: Annotated[
        bool, typer.Option("--no-chat-template", help="Give a chat model the prompt as running text.")
    ] = False,
    endpoint: Annotated[str | None, typer.Option(help="An OpenAI-compatible address.")] = None,
    key: Key = None,
    max_new_tokens: Annotated[
        int | None, typer.Option(min=1, help="Cut an output off at this length.", show_default="as scored")
    ] = None,
    beams: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=100,
            help="1 decodes greedily; above 1, the width of a beam search.",
            show_default="as scored",
        ),
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option(
            help="auto, float32, bfloat16, or on an x86 CPU the faster int8.", show_default="as scored"
        ),
    ] = None,
) -> None:
    """Translate standard input as it comes, a line for a line, or a document with its structure kept."""
    from taiyaku.api.translating import ChosenModel
    from taiyaku.config.base import language_pair
    from taiyaku.data.destinations import Destination
    from taiyaku.translation.documents.formats import FORMATS, LINES, format_of

    languages, file = language_pair(pair), None if file == Path("-") else file
    if file and (file.is_dir() or not file.exists()):
        raise UserError(f"there is no file {file}")
    kind = kind.lower() if kind else format_of(file, languages[0]) if file else LINES
    if kind not in (*FORMATS, LINES):
        raise UserError(f"--format: {kind} is none of {', '.join(FORMATS)} and {LINES}")
    check_encoding_option(encoding)
    destination = out and Destination(out, inputs=[file] if file else [])
    chosen = ChosenModel(
        model,
        prompt=prompt and prompt.replace("\\n", "\n").replace("\\t", "\t"),
        prefix=prefix,
        chat_template=not no_chat_template,
        endpoint=endpoint,
        key=key,
        max_new_tokens=max_new_tokens,
        beams=beams,
        precision=precision,
    )
    chosen.check(pair)
    # Otherwise the model is loaded when there is something to translate.
    if sys.stdin.isatty():
        chosen.translator(pair)
    with tempfile.TemporaryDirectory() as scratch:
        text = _document(file, kind, encoding, Path(scratch)) if file or kind != LINES else None
        lines = _translated(text, kind, encoding, languages, lambda sources: chosen.translator(pair)(sources))
        if not destination:
            _print(lines)
            return
        with destination.writing() as path, path.open("w", encoding="utf-8", newline="") as written:
            written.writelines(lines)
