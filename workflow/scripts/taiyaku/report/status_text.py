"""A run's state in words and bars, for the live view, the plain log and `taiyaku status`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from taiyaku.plan.status import EarlyScore, JobStatus, RunStatus
from taiyaku.report.blocks import visible

_MOST_NAMED = 3
_STATES = {"stopped": "stopped before its end", "dead": "dead: its process is gone"}


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def headline(status: RunStatus) -> str:
    parts = [f"{len(status.having('done'))} of {len(status.jobs)} jobs done"]
    parts += [f"{count} {state}" for state in ("failed", "dead") if (count := len(status.having(state)))]
    parts.append(f"{clock(status.seconds)} gone")
    if status.seconds_left is not None:
        parts.append(f"{'over' if status.untimed_jobs else 'about'} {clock(status.seconds_left)} left")
    return f"{visible(status.results.name)} ({_STATES.get(status.state, status.state)}): {', '.join(parts)}"


def _figures(job: JobStatus) -> list[str]:
    """Return its step, loss, speed and time."""
    if job.silent_seconds:
        return [f"silent for {clock(job.silent_seconds)}", "", "", ""]
    time = (
        f"{clock(job.seconds or 0)} gone" if job.seconds_left is None else f"{clock(job.seconds_left)} left"
    )
    part = f"part {job.part[0]}/{job.part[1]}" if job.part else ""
    if not (bar := job.bar):
        return ["", part, "", time]
    rate = bar.per_second
    speed = "" if not rate else f"{1 / rate:.1f} s each" if rate < 1 else f"{rate:,.{int(rate < 100)}f}/s"
    return [
        f"{bar.step}/{bar.steps} {bar.unit}s",
        part if bar.loss is None else f"loss {bar.loss:.3f}",
        speed,
        time,
    ]


def progress_line(job: JobStatus) -> str:
    return f"{visible(job.name)}: {', '.join(filter(None, _figures(job)))}"


def _stages(status: RunStatus) -> Columns:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for job in status.jobs:
        counts[job.rule][job.state] += 1

    def stage(rule: str, own: Counter[str]) -> Text:
        is_done = own["done"] == own.total()
        style = (
            "red"
            if own["failed"] or own["dead"]
            else "bold"
            if own["running"]
            else "green"
            if is_done
            else "dim"
        )
        return Text(f"{rule} {own['done']}/{own.total()}", style)

    return Columns([stage(rule, own) for rule, own in counts.items()], padding=(0, 2), column_first=True)


def _bars(jobs: Sequence[JobStatus], width: int) -> Table:
    rows = [_figures(job) for job in jobs]
    columns = [column for column in zip(*rows, strict=True) if any(column)]
    room = width - 1 - sum(max(map(len, column)) + 1 for column in columns)
    bar_width = min(40, max(8, room - max(len(job.name) for job in jobs)))
    table = Table.grid(padding=(0, 1))
    # A name's end tells the jobs of a sweep apart, so it is folded and never cut.
    table.add_column(max_width=max(12, room - bar_width), overflow="fold")
    table.add_column(width=bar_width)
    for _ in columns:
        table.add_column(justify="right", no_wrap=True)
    for place, job in enumerate(jobs):
        bar = ProgressBar(job.bar.steps, job.bar.step) if job.bar else ProgressBar(1, 0)
        table.add_row(Text(visible(job.name)), bar, *(Text(column[place]) for column in columns))
    return table


def overview(status: RunStatus, width: int, most_bars: int | None = None) -> Group:
    running = status.having("running")
    parts: list[RenderableType] = [_stages(status), Text(), Text(headline(status), "bold")]
    if shown := running[:most_bars]:
        parts.append(_bars(shown, width))
    others = {"more running": len(running) - len(shown), "starting or queued": len(status.having("queued"))}
    if counts := [f"{count} {words}" for words, count in others.items() if count]:
        parts.append(Text(", ".join(counts), "dim"))
    return Group(*parts)


def failure_lines(status: RunStatus) -> Iterator[str]:
    """Jobs that failed for one cause are told together."""
    by_cause = defaultdict(list)
    for job in status.having("failed", "dead"):
        by_cause[job.cause or "it gave no reason"].append(job)
    for cause, jobs in by_cause.items():
        names = [job.name for job in jobs[:_MOST_NAMED]]
        names += [f"{len(jobs) - _MOST_NAMED} more"] * (len(jobs) > _MOST_NAMED)
        first, *rest = map(visible, cause.split("\n"))
        yield f"Error: {visible(', '.join(names))}: {first}"
        yield from (f"  {line}" for line in rest)
        yield f"  Log: {jobs[0].log}"


def what_to_do(status: RunStatus) -> str:
    kept = "Finished work is kept."
    if status.having("failed", "dead"):
        return f"{kept} Fix the cause, and give the same command again."
    if status.having("running"):
        return f"{kept} Some jobs are still running; give the same command again, and it will wait for them."
    return f"{kept} To go on, give the same command again."


def score_lines(scores: Sequence[EarlyScore]) -> Iterator[str]:
    by_set: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for each in scores:
        by_set[f"{each.test_set} {each.direction}"][each.run].append(f"{each.metric} {each.score:5.1f}")
    yield "Scores so far, of single runs, before any test or check of their training:"
    for name, runs in by_set.items():
        yield f"  {visible(name)}"
        width = max(map(len, runs))
        yield from (f"    {visible(run):<{width}}  {'  '.join(cells)}" for run, cells in sorted(runs.items()))
