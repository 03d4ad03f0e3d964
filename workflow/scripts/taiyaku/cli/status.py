"""The command `taiyaku status`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from taiyaku.config.errors import UserError


def _latest_run() -> Path:
    from taiyaku.engine.journal import PLAN, journal_of

    plans = {each: journal_of(each) / PLAN for each in Path("results").glob("*")}
    started = {results: plan.stat().st_mtime for results, plan in plans.items() if plan.exists()}
    if not started:
        raise UserError("no run has started in this folder; name a run's folder, such as results/mine")
    return max(started, key=started.__getitem__)


def status_command(
    results: Annotated[
        Path | None,
        typer.Argument(help="A run's folder, such as results/mine.", show_default="the last one started"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write it for scripts.")] = False,
) -> None:
    """Show what is done, running, waiting and failed, the time left, and the scores so far."""
    from rich.console import Console

    from taiyaku.plan.status import early_scores, read_status
    from taiyaku.report.status_text import failure_lines, overview, score_lines, what_to_do

    status = read_status(results or _latest_run())
    scores = early_scores(status)
    if as_json:
        jobs = [vars(job) | {"bar": job.bar and job.bar._asdict()} for job in status.jobs]
        found = status._asdict() | {"jobs": jobs, "scores": [each._asdict() for each in scores]}
        print(json.dumps(found, indent=1, default=str, allow_nan=False))
        return
    # The end stays in view, so what is long comes first.
    if scores and status.state != "finished":
        print(*score_lines(scores), "", sep="\n")
    console = Console()
    console.print(overview(status, console.width))
    for line in failure_lines(status):
        print(line)
    if status.state not in ("running", "finished"):
        print(what_to_do(status))
    for job in status.having("done"):
        if job.rule == "report":
            print(f"The report is {status.results / 'report.html'}")
