"""What a run says when it has ended well: its answer, and the files that it wrote."""

import shutil
import textwrap
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from taiyaku.config.stage import ANSWER
from taiyaku.plan.start import Listed


def _wrapped(text: str) -> str:
    width = min(shutil.get_terminal_size().columns, 110)
    return textwrap.fill(text, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def closing_words(
    results: Path, jobs: Sequence[Listed], ran: Sequence[Listed], targets: Collection[str]
) -> Iterator[str]:
    """`jobs` are those that this run asked for, and `targets` its rules that only name others."""
    published = [path for job in jobs for path in job.request.publish]
    page = next((path for path in published if path.suffix == ".html"), None)
    # A run that stops short of the report has no answer, so its tables speak for it.
    shown = {"filter.md"} if "filter" in targets else set()
    shown |= set() if page else {"table.md"}
    for path in (each for each in published if each.name in shown):
        yield f"{path.read_text(encoding='utf-8')}\nWritten to {path}"
    if page and (answer := results / "report" / ANSWER).exists():
        yield "\n".join(map(_wrapped, answer.read_text(encoding="utf-8").splitlines()))
    written = [path for job in ran for path in job.request.publish if path != page and path.name not in shown]
    if names := sorted(path.relative_to(results).as_posix() for path in written):
        yield _wrapped(f"Written in {results}: {', '.join(names)}")
    if page:
        yield f"The report is {page}"
