"""The time and device hours that each stage took."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from taiyaku.engine.stages import stage_of
from taiyaku.report.blocks import Block, Cell, Note, Paragraph, Section, Table
from taiyaku.report.records import FinishedRun, Work, all_work

_SHOWN_SHARE = 0.01

_NOTES = (
    "These are the times of the work itself, whenever it was done: a result that the store gave back counts"
    " with the time that it first took, and resumed training with its earlier attempts up to their last"
    " checkpoints. Jobs that ran side by side add up, and each part of a job counts as a piece.",
    "A device is a GPU, or without one a process, whatever its threads. Not counted: waiting for a GPU or in"
    " a queue, starting Python, checksums, work lost after a checkpoint, work for earlier configs, files that"
    " were in a cache already, and this report.",
)


class Cost(NamedTuple):
    seconds: float
    device_seconds: float
    device: str


def _costs(pieces: Iterable[Work]) -> dict[tuple[str, str], list[Cost]]:
    """Gather the costs by stage and device, the longest first."""
    # Outputs that one entry of the store answered were made once.
    once = {work.record["key"] if stage_of(work.record).stored else work.folder: work for work in pieces}
    costs = defaultdict(list)
    for work in once.values():
        cost = Cost(**work.record["cost"])
        costs[work.stage, cost.device].append(cost)
    return dict(sorted(costs.items(), key=lambda each: (-sum(cost.seconds for cost in each[1]), each[0])))


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60:,}:{minutes % 60:02}:{rest:02}"


def _row(name: str, device: str, costs: Sequence[Cost], total: float, bold: bool = False) -> list[Cell]:
    seconds = sum(cost.seconds for cost in costs)
    hours = sum(cost.device_seconds for cost in costs) / 3600
    share = 100 * seconds / total if total else 0.0
    return [
        Cell(name, bold=bold),
        Cell(device.upper()),
        Cell(f"{len(costs):,}", len(costs)),
        Cell(_clock(seconds), seconds, bold=bold),
        Cell(f"{share:.0f}%", share),
        Cell(f"{hours:,.3f}", hours, bold=bold),
    ]


def _requests(run: FinishedRun) -> list[Table]:
    usage = defaultdict[str, Counter[str]](Counter)
    for work in {work.record["key"]: work for work in all_work(run) if "usage" in work.facts}.values():
        usage[work.facts["endpoint"]].update(work.facts["usage"])
    keys = ("requests", "tokens_read", "tokens_written")
    rows = [
        [Cell(name), *(Cell(f"{own[key]:,}", own[key]) if own[key] else Cell("") for key in keys)]
        for name, own in usage.items()
    ]
    header = ["Endpoint", *(key.replace("_", " ").capitalize() for key in keys)]
    return [
        Table("cost.requests", "Requests, with the tokens that the servers reported.", header, rows)
    ] * bool(rows)


def sections(run: FinishedRun) -> list[Section]:
    costs = _costs(all_work(run))
    by_device: dict[str, list[Cost]] = defaultdict(list)
    for (_, device), own in costs.items():
        by_device[device] += own
    every = [cost for own in costs.values() for cost in own]
    total = sum(cost.seconds for cost in every)
    sums = [_row("All stages", device, own, total, bold=True) for device, own in sorted(by_device.items())]
    rows = [_row(stage, device, own, total) for (stage, device), own in costs.items()]
    main = [row for row in rows if (row[4].value or 0) >= 100 * _SHOWN_SHARE]
    header = ["Stage", "Device", "Pieces", "Time", "Share", "Device hours"]
    notes = ["Time is hours:minutes:seconds, and seconds in the TSV."]

    length = f"{total / 3600:,.1f} hours" if total >= 3600 else f"{total / 60:.1f} minutes"
    text = f"The work took {length} in all"
    if "gpu" in by_device:
        hours = sum(cost.device_seconds for cost in by_device["gpu"]) / 3600
        text += f", and {hours:,.2f} GPU hours"
    else:
        text += ", and no GPU"
    blocks: list[Block] = [
        Paragraph(f"{text}."),
        Table("cost.main", "The stages that took 1% of the time or more.", header, main + sums, notes, 2),
        Table("cost.all", "Every stage.", header, rows + sums, notes, text_columns=2, folded=True),
    ]
    blocks += _requests(run)
    return [Section("Time and devices", [*blocks, *map(Note, _NOTES)])]
