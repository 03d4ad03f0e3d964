"""What `taiyaku plan` prints."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from tqdm import tqdm

from taiyaku.config.study import Resources
from taiyaku.config.systems import System
from taiyaku.plan.estimates import ASSUMPTIONS, Estimates
from taiyaku.plan.gpu_fit import TUNINGS, USABLE, Gpus, Need, Remedy, misfits
from taiyaku.plan.requests import BYTES_PER_TOKEN, MOST_COUNTED, Requests
from taiyaku.report.blocks import visible
from taiyaku.report.markdown import bullets, escape, paragraph, table
from taiyaku.translation.training.coverage import HEADER

_FATES = {"run": "To run", "store": "From the store", "undecided": "Undecided"}


def readable_size(size: float) -> str:
    return tqdm.format_sizeof(size, "B")


def _jobs(jobs: Sequence[Sequence[str]]) -> str:
    if not jobs:
        return "Nothing to do: all results are up to date."
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for rule, fate, _ in jobs:
        counts[rule][fate] += 1
    rows = [[rule, *(str(found[fate] or "") for fate in _FATES)] for rule, found in counts.items()]
    parts = [table(["Rule", *_FATES.values()], rows, 1)]
    notes = {
        "store": "The store answers for",
        "undecided": "The store answers for these if the jobs before them come out as they did last time",
    }
    for fate, note in notes.items():
        if outputs := sorted(out for _, found, out in jobs if found == fate):
            parts.append(paragraph(f"{note}: {', '.join(outputs)}"))
    return "\n\n".join(parts)


def _systems(systems: Sequence[System]) -> str:
    keys = list(dict.fromkeys(key for system in systems for key, _ in system.values))
    rows = [
        [
            escape(system.name),
            *(escape(visible(dict(system.values).get(key, ""))) for key in keys),
            ", ".join(map(str, system.seeds)),
        ]
        for system in systems
    ]
    runs = sum(len(system.runs) for system in systems)
    header = ["System", *map(escape, keys), "Seeds"]
    return f"{table(header, rows, len(header))}\n\nSystems: {len(systems)}. Runs, one for each seed: {runs}."


def _cell(value: float | None, show: Callable[[float], str]) -> str:
    return "" if value is None else show(value)


def _estimates(estimates: Estimates) -> str:
    hours = [row.gpu_hours for row in estimates.rows if row.gpu_hours is not None]
    disk = sum(row.disk or 0 for row in estimates.rows)
    rows = [
        [
            escape(work),
            _cell(tokens, tqdm.format_sizeof),
            _cell(memory, readable_size),
            _cell(gpu_hours, "{:,.1f}".format),
            _cell(size, readable_size),
        ]
        for work, tokens, memory, gpu_hours, size in [
            *estimates.rows,
            ("Sum of the above", None, None, sum(hours) if hours else None, disk or None),
        ]
    ]
    return table(["Work", "Tokens", "GPU memory", "GPU hours", "Disk"], rows, 1)


def _requests(requests: Sequence[Requests]) -> str:
    def row(work: str, endpoint: str, own: Sequence[Requests]) -> list[str]:
        numbers = zip(*((each.number, each.tokens_read, each.most_written) for each in own), strict=True)
        return [
            escape(work),
            escape(endpoint),
            *("unknown" if None in each else f"{sum(each):,.0f}" for each in numbers),
        ]

    rows = [row(each.work, str(each.endpoint), [each]) for each in requests]
    for name in dict.fromkeys(str(each.endpoint) for each in requests):
        rows.append(row("Sum", name, [each for each in requests if str(each.endpoint) == name]))
    note = (
        f"Tokens read are reckoned at {BYTES_PER_TOKEN} bytes each, without the server's template. Equal "
        "requests"
        f" are sent once. A set is unknown if it is not downloaded, or has over {MOST_COUNTED:,} rows."
    )
    header = ["Work", "Endpoint", "Requests", "Tokens read", "Most tokens written"]
    return f"{table(header, rows, 2)}\n\n{paragraph(note)}"


def _setting(key: str, value: object) -> str:
    return f"`{value}` in its place in `{key}`" if key == TUNINGS else f"`{key}: {str(value).lower()}`"


def _remedy(remedy: Remedy) -> str:
    settings = " and ".join(_setting(key, value) for key, value in remedy.settings.items())
    notes = [f"{readable_size(remedy.memory.gpu)} on each GPU"]
    notes += [f"{readable_size(remedy.memory.offloaded)} of host memory"] * bool(remedy.memory.offloaded)
    notes += ["changes the results"] * remedy.changes_results
    return f"{settings} ({'; '.join(notes)})"


def _fit(needs: list[Need], resources: Resources, gpus: Gpus | None) -> str:
    if gpus is None:
        return "Not checked, as no GPU of known size is visible. Give a size, as in `--gpu-memory 24`."
    room = f"{readable_size(USABLE * gpus.size)} that tensors can use of a GPU of {readable_size(gpus.size)}"
    lines = []
    if resources.devices > gpus.number:
        lines.append(f"Training cannot start with {gpus.number} GPUs visible. Lower `resources.devices`.")
    for work, memory, remedies in misfits(needs, resources, gpus):
        advice = f"It fits with {', or with '.join(map(_remedy, remedies))}."
        lines.append(
            f"{escape(work)} **does not fit**: it needs {readable_size(memory)}, above the {room}. "
            + (
                advice
                if remedies
                else "No resource or method helps; it needs a smaller model or larger GPUs."
            )
        )
    if lines:
        return "\n".join(f"- {line}" for line in dict.fromkeys(lines))
    return (
        f"All that was estimated fits the {room}." if needs else "Not checked, as no model's size is known."
    )


def plan_text(
    jobs: Sequence[Sequence[str]],
    missing: Sequence[str],
    estimates: Estimates,
    gpus: Gpus | None,
    questions: Sequence[str] = (),
    systems: Sequence[System] = (),
) -> str:
    """`jobs` holds each job's rule, fate and output."""
    unchecked = ["whether downloads and hub models can be reached", *estimates.unknown]
    tokens = table(HEADER, [list(map(escape, each.cells())) for each in estimates.coverage], 2)
    sections = {
        **(
            {"A run would stop": bullets(list(map(escape, estimates.refusals)))} if estimates.refusals else {}
        ),
        **({"A run would stop and ask": bullets(questions)} if questions else {}),
        **({"Systems": _systems(systems)} if systems else {}),
        "Jobs": _jobs(jobs),
        "Missing files": bullets(missing) or "None.",
        **({"The tokenizer, on the start of the corpus": tokens} if estimates.coverage else {}),
        "Estimates for the whole config, done or not": _estimates(estimates),
        **(
            {"Requests to endpoints, made or not": _requests(estimates.requests)}
            if estimates.requests
            else {}
        ),
        "Does it fit the GPUs?": _fit(estimates.needs, estimates.resources, gpus),
        "Assumptions": bullets(ASSUMPTIONS),
        "Not checked or estimated": bullets(unchecked),
    }
    return "\n\n".join(f"## {title}\n\n{text}" for title, text in sections.items())
