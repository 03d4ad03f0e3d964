"""What a run says when it has ended well: its answer, and the files that it wrote."""

import re
import shutil
import textwrap
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from taiyaku.config.stage import ANSWER
from taiyaku.plan.start import Listed

_WARNINGS = re.compile(r"^## Warnings\n\n((?:.+\n)*.+)", re.MULTILINE)


def _wrapped(text: str) -> str:
    width = min(shutil.get_terminal_size().columns, 110)
    return textwrap.fill(text, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def closing_words(
    results: Path, jobs: Sequence[Listed], ran: Sequence[Listed], targets: Collection[str]
) -> Iterator[str]:
    """`jobs` are those that this run asked for, and `targets` its rules that only name others."""
    published = [path for job in jobs for path in job.request.publish]
    page = next((path for path in published if path.suffix == ".html"), None)
    answer_file = results / "report" / ANSWER
    answer = answer_file.read_text(encoding="utf-8") if page and answer_file.exists() else ""
    # Without an answer, as when a run stops short of the report, its tables speak for it.
    shown = ({"filter.md"} if "filter" in targets else set()) | (set() if answer else {"table.md"})
    for path in (each for each in published if each.suffix == ".md"):
        text = path.read_text(encoding="utf-8")
        if path.name in shown:
            yield f"{text}\nWritten to {path}"
        elif path.name == "table.md" and (warnings := _WARNINGS.search(text)):
            yield f"Warnings, from {path}:\n{warnings[1]}"
    if answer:
        yield "\n".join(map(_wrapped, answer.splitlines()))
    written = [path for job in ran for path in job.request.publish if path != page and path.name not in shown]
    if names := sorted(path.relative_to(results).as_posix() for path in written):
        yield _wrapped(f"Written in {results}: {', '.join(names)}")
    if page:
        yield f"The report is {page}"
