"""The `taiyaku` command."""

import atexit
import os
import signal
import sys
from typing import TYPE_CHECKING, Annotated

from taiyaku.config.errors import UserError
from taiyaku.config.stage import go_offline
from taiyaku.engine.handover import hand_over

if TYPE_CHECKING:
    import typer


def user_commands() -> "typer.Typer":
    import typer

    from taiyaku.cli.draft import draft_command
    from taiyaku.cli.export import export_command
    from taiyaku.cli.init import init_command
    from taiyaku.cli.once import Commands
    from taiyaku.cli.pairs import filter_command, import_command
    from taiyaku.cli.score import score_command
    from taiyaku.cli.status import status_command
    from taiyaku.cli.store import store_app
    from taiyaku.cli.translate import translate_command
    from taiyaku.cli.workflow import plan_command, run_command

    app = Commands(
        help="Study how multilingual language models learn to translate and follow instructions.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    def show_version(asked: bool) -> None:
        if asked:
            from taiyaku.engine.version import described_version

            typer.echo(described_version())
            raise typer.Exit

    @app.callback()
    def options(
        version: Annotated[
            bool,
            typer.Option(
                "--version", callback=show_version, is_eager=True, help="Show the version and commit."
            ),
        ] = False,
    ) -> None:
        pass

    app.command("init")(init_command)
    # `main` hands its arguments to Snakemake untouched; this only lists it.
    app.command("run", help=run_command.__doc__)(lambda: None)
    app.command("plan")(plan_command)
    app.command("status")(status_command)
    app.add_typer(store_app, name="store")
    app.command("import")(import_command)
    app.command("filter")(filter_command)
    app.command("translate")(translate_command)
    app.command("export")(export_command)
    app.command("score")(score_command)
    app.command("draft")(draft_command)
    return app


def _run_stage(words: list[str]) -> None:
    from taiyaku.cli.stage import stage_command

    def leave() -> None:
        """Taking torch's and Transformers' modules apart would cost each job half a second."""
        if has_succeeded:
            sys.stdout.flush()
            os._exit(0)

    has_succeeded = False
    atexit.register(leave)  # Being the first, it runs after the libraries' own.
    if words[0] == "warm":
        from taiyaku.engine.warm import serve

        stage_command(serve(words[1]))
    else:
        stage_command(words[1:])
    has_succeeded = True


def main() -> None:
    try:
        # Most jobs are short, so they skip the start-up of the other commands.
        if sys.argv[1:2] == ["stage"]:
            hand_over(sys.argv[2:])
        if sys.argv[1:2] in (["stage"], ["warm"]):
            _run_stage(sys.argv[1:])
        elif sys.argv[1:2] == ["run"]:
            from taiyaku.cli.workflow import run_command

            run_command(sys.argv[2:])
        else:
            if sys.argv[1:2] == ["export"]:
                go_offline()
            # An orderly exit removes unfinished files, which may be tens of gigabytes.
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            user_commands()(prog_name="taiyaku")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except UserError as error:
        sys.exit("\n".join(f"Error: {line}" for line in str(error).split("\n")))
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        sys.exit(f"Error: {error}")
