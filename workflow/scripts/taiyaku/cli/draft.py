"""`taiyaku draft`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from taiyaku.cli.endpoints import Key
from taiyaku.config.errors import UserError


def _language_codes(option: str) -> list[str]:
    from pydantic import TypeAdapter, ValidationError

    from taiyaku.config.base import Language, describe

    try:
        return [TypeAdapter(Language).validate_python(code.strip()) for code in option.split(",")]
    except ValidationError as error:
        raise UserError(f"--languages: {describe(error)}") from None


def draft_command(
    task: Annotated[str, typer.Argument(help="ls, mrc or rc, or a YAML file with the key `content`.")],
    languages: Annotated[
        str, typer.Option(help="Codes separated by commas. List en to replace the English text too.")
    ],
    endpoint: Annotated[str, typer.Option(help="An OpenAI-compatible address.")],
    model: Annotated[str, typer.Option(help="The chat model's name at that address.")],
    out: Annotated[Path, typer.Option(help="The YAML file to write, for a task's `prompt_file`.")],
    attempts: Annotated[int, typer.Option(min=1, help="Give a wording up after this many drafts.")] = 5,
    wordings: Annotated[int, typer.Option(min=1, help="How many to draft in each language.")] = 3,
    key: Key = None,
) -> None:
    """Have a chat model draft a task's instruction in each language, and check it against the English one."""
    from taiyaku.api.options import named_endpoint
    from taiyaku.config.instructions import ENGLISH
    from taiyaku.data.destinations import Destination, Kind
    from taiyaku.instructions.drafting import Drafter, is_rejected_file, read_definition
    from taiyaku.models.endpoints.client import Client

    drafter = Drafter(read_definition(task), _language_codes(languages))
    chat = Client(named_endpoint(endpoint, model, key), "--key")
    # No kind of file is replaced: an earlier one may hold someone's revisions.
    texts = Destination(out)
    if texts.descriptor is not None or out.exists():
        raise UserError(f"--out: name a new file and not {out}, since rejected drafts are written beside it")
    rejected = Destination(
        out.with_suffix(".rejected.yaml"), Kind("a file of rejected drafts", is_rejected_file), [Path(task)]
    )

    try:
        for language in drafter.languages:
            accepted = drafter.draft(language, chat.ask, model, attempts, wordings)
            print(f"{language}: {len(accepted)} of {wordings} wordings were accepted", file=sys.stderr)
            if language == ENGLISH and not accepted:
                break
    # What has been paid for is kept, even if the endpoint fails or the user interrupts.
    finally:
        if drafter.drafted:
            texts.write_text(drafter.text_file())
            print(
                f"Wrote {', '.join(drafter.drafted)} to {out}, for native speakers to revise.",
                file=sys.stderr,
            )
        if drafter.rejected:
            rejected.write_text(drafter.rejected_file())
    if lacking := [language for language in drafter.languages if language not in drafter.drafted]:
        raise UserError(
            f"no new text for {', '.join(lacking)}; {rejected.path} has the drafts and the reasons. "
            "Try a stronger model, a clearer `content` or more --attempts"
        )
