"""`taiyaku draft`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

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
    endpoint: Annotated[
        str, typer.Option(help="An OpenAI-compatible address. Its key is read from OPENAI_API_KEY.")
    ],
    model: Annotated[str, typer.Option(help="The chat model's name at that address.")],
    out: Annotated[Path, typer.Option(help="The YAML file to write, for a task's `prompt_file`.")],
    attempts: Annotated[int, typer.Option(min=1, help="Give a language up after this many drafts.")] = 5,
) -> None:
    """Have a chat model draft a task's instruction in each language, and check it against the English one."""
    from taiyaku.config.instruction_texts import ENGLISH
    from taiyaku.instructions.drafting import Drafter, read_definition
    from taiyaku.instructions.endpoint import Endpoint

    drafter = Drafter(read_definition(task), _language_codes(languages))
    chat = Endpoint(endpoint, model)
    if out.exists():
        raise UserError(f"--out: {out} exists, and may hold someone's revisions; name a new file")
    out.parent.mkdir(parents=True, exist_ok=True)
    rejected = out.with_suffix(".rejected.yaml")

    accepted = []
    try:
        for language in drafter.languages:
            history = drafter.draft(language, chat.ask, model, attempts)
            if language in drafter.rejected:
                print(f"{language}: all {len(history)} drafts were rejected", file=sys.stderr)
                if language == ENGLISH:
                    break
            else:
                print(f"{language}: draft {len(history)} was accepted", file=sys.stderr)
                accepted.append(language)
    # What has been paid for is kept, even if the endpoint fails or the user interrupts.
    finally:
        if accepted:
            out.write_text(drafter.text_file(), encoding="utf-8")
            print(f"Wrote {', '.join(accepted)} to {out}, for native speakers to revise.", file=sys.stderr)
        if drafter.rejected:
            rejected.write_text(drafter.rejected_file(), encoding="utf-8")
    if lacking := [language for language in drafter.languages if language not in accepted]:
        raise UserError(
            f"no new text for {', '.join(lacking)}; {rejected} has the drafts and the reasons. "
            "Try a stronger model, a clearer `content` or more --attempts"
        )
