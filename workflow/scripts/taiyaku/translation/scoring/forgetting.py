"""Stage: test what continued pre-training did to the loss on held-out text of each language."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from taiyaku.config.base import Settings
from taiyaku.config.scoring import Statistics
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.stats.comparisons import Difference, correct_rows, enough_resamples, paired_test
from taiyaku.stats.resampling import Measured, bootstrap, mean_over_seeds, ratio
from taiyaku.stats.tables import write_table

STAGE = Stage("forgetting", version=1)

LOSSES = "losses.json"
COLUMNS = (
    "model",
    "text",
    "language",
    "loss",
    "versus",
    "versus_loss",
    *Difference._fields,
    "p_adjusted",
    "seeds",
)


class MeasuredModel(Settings):
    name: str
    runs: list[int]
    """For each seed, the place of its folder after --losses."""
    lineage: str = ""
    start: str | None = None
    """The name of the model that it was before, unless it is a starting model itself."""
    sibling: str | None = None
    """In a sweep, the name of its format's first model with the same start."""


class StageSettings(Settings):
    models: list[MeasuredModel]
    statistics: Statistics = Statistics()


def _read(folder: Path) -> dict[tuple[str, str], Any]:
    """Return each text's losses and documents, by its name and language."""
    return {
        (path.parent.name, language): measured
        for path in sorted(folder.glob(f"*/{LOSSES}"))
        for language, measured in json.loads(path.read_bytes()).items()
    }


def _rows(
    pair: Sequence[MeasuredModel], folders: Sequence[Mapping[tuple[str, str], Any]], statistics: Statistics
) -> Iterator[dict[str, Any]]:
    model, versus = pair
    for text, first in folders[model.runs[0]].items():
        measured = {
            each.name: mean_over_seeds(
                [Measured(folders[run][text]["losses"], ratio) for run in each.runs], each.lineage
            )._replace(highest=math.inf)
            for each in pair
        }
        documents = first["documents"] if statistics.unit == "document" else None
        found = bootstrap(measured, resamples=statistics.resamples, seed=statistics.seed, documents=documents)
        yield {
            "model": model.name,
            "text": text[0],
            "language": text[1],
            "loss": found[model.name].score,
            "versus": versus.name,
            "versus_loss": found[versus.name].score,
            **paired_test(found[model.name], found[versus.name])._asdict(),
            "seeds": len(model.runs),
        }


def run(settings: StageSettings, job: Job) -> Facts:
    folders, models = list(map(_read, job.inputs["losses"])), {each.name: each for each in settings.models}
    resamples = enough_resamples(settings.statistics.resamples, len(models) * max(map(len, folders)))
    statistics = settings.statistics.model_copy(update={"resamples": resamples})
    tested = [
        (family, row)
        for model in settings.models
        for family, versus in {"start": model.start, "sibling": model.sibling}.items()
        if versus
        for row in _rows([model, models[versus]], folders, statistics)
    ]
    correct_rows(tested)
    write_table(job.out / "losses.tsv", COLUMNS, (row for _, row in tested))
    return {"tests": len(tested)}
