"""`taiyaku store`."""

from pathlib import Path
from typing import Annotated

import typer

from taiyaku.cli.once import Commands
from taiyaku.config.errors import UserError

Results = Annotated[Path, typer.Argument(help="A run's folder, such as results/mine.")]

store_app = Commands(
    help="List, free or adopt the work that a run has stored.", no_args_is_help=True, rich_markup_mode=None
)


def _store(results: Path) -> Path:
    if not (results / "store").is_dir():
        raise UserError(f"{results} has no store; name a run's folder, such as results/mine")
    return results / "store"


@store_app.command("list")
def list_command(results: Results) -> None:
    """List the stored work, oldest first."""
    from taiyaku.engine.store.upkeep import list_entries
    from taiyaku.report.plan_text import readable_size

    listed = list_entries(_store(results))
    for entry in listed:
        print(
            f"{entry.folder.name[:8]}  {entry.written:%Y-%m-%d %H:%M}  {readable_size(entry.size):>9}  "
            f"{entry.recipe['stage']:<14}  {entry.state:<10}  {' '.join(map(str, entry.used_by))}".rstrip()
        )
    unused = [entry for entry in listed if entry.state == "unused"]
    print(f"{len(unused)} of {len(listed)} entries are unused: {readable_size(sum(e.size for e in unused))}")


@store_app.command("free")
def free_command(
    results: Results,
    keys: Annotated[
        list[str] | None, typer.Argument(help="Keys from `list`. By default, all unused.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Delete stored work that no output holds or needs. Unfinished work goes only when named."""
    from taiyaku.engine.locks import run_lock
    from taiyaku.engine.store.upkeep import choose, free, list_entries
    from taiyaku.report.plan_text import readable_size

    with run_lock(_store(results)):
        chosen = choose(list_entries(_store(results)), keys or [])
        summary = f"{len(chosen)} entries ({readable_size(sum(entry.size for entry in chosen))})"
        if chosen and not yes:
            stages = ", ".join(sorted({entry.recipe["stage"] for entry in chosen}))
            typer.confirm(
                f"Delete {summary} of {stages}? Only doing the work again restores them", abort=True
            )
        free(chosen)
    print(f"Deleted {summary}")


@store_app.command("adopt")
def adopt_command(
    results: Results,
    stages: Annotated[list[str] | None, typer.Argument(help="Such as pretrain. By default, all.")] = None,
) -> None:
    """Keep what an older version or other code made, finished or not, so that no run does it again."""
    from collections import Counter

    from taiyaku.engine.locks import run_lock
    from taiyaku.engine.stages import RULES, STAGES
    from taiyaku.engine.store.upkeep import adopt

    if unknown := set(stages or []) - RULES.keys():
        raise UserError(f"{min(unknown)} is not a stage; those are {', '.join(STAGES)}")
    with run_lock(_store(results)):
        counts = Counter(adopt(_store(results), [RULES[name].name for name in stages or []]))
    listed = ", ".join(f"{count} of {stage}" for stage, count in sorted(counts.items()))
    print(f"Adopted {listed}." if counts else "There is nothing to adopt.")
