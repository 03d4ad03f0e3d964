"""Before a run's first job, take out of the results what would mislead, or could not be made again."""

import sys
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from taiyaku.pipeline.lineage import Lineage
from taiyaku.pipeline.outputs import output_at, outputs_in, shelve
from taiyaku.pipeline.retraining import is_older
from taiyaku.pipeline.stages import STAGES

Behind = Callable[[Iterable[str]], Collection[str]]
"""Names the given outputs, and all that they rest on under the config."""


def tidy(
    store: Path, made: Collection[Path], needed: Collection[Path], ends: Collection[Path], behind: Behind
) -> None:
    """`made` are all the outputs of the config, `needed` those that will be made now, and `ends` its last."""
    dropped = [output for output in outputs_in(store) if output.folder not in made]
    kept = [output for path in sorted(made) if needed and (output := output_at(path, store))]
    outdated = [
        output
        for output in kept
        if (output.published() or output.folder in ends)
        and any(Path(path) in needed for path in behind([str(output.folder)]))
    ]
    # The user may choose to keep the data that models were trained on, which this version cannot make.
    older = [
        output
        for output in kept
        if output.folder in needed and is_older(output.stamp) and not STAGES[output.stamp["stage"]].stored
    ]
    trained = Lineage(store).trainings() if older else {}
    for output in (*dropped, *(each for each in older if each.stamp["digest"] in trained)):
        shelve(output, store)
    for output in outdated:
        pages = [path.name for path in output.published() if path.suffix == ".html"]
        shelf = shelve(output, store, until_replaced=True)
        for page in pages:
            print(f"Until this run has written its report, the last one is {shelf / page}", file=sys.stderr)
    if dropped:
        names = ", ".join(output.folder.relative_to(store.parent).as_posix() for output in dropped)
        print(
            f"The config no longer makes these, which stay in {store} until freed: {names}", file=sys.stderr
        )
