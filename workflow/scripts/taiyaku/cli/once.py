"""An option that is given twice is an error, where parsers would drop the first in silence."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import typer
from typer.core import TyperCommand

from taiyaku.config.errors import UserError


def refuse_repeats(options: Iterable[str]) -> None:
    for option, count in Counter(options).items():
        if count > 1:
            raise UserError(f"{option} is given {count} times, and only the last would count; give it once")


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        refuse_repeats(each.opts[0] for each in given if not each.multiple)
        return super().parse_args(ctx, args)


class Commands(typer.Typer):
    def command(self, *arguments: Any, **keywords: Any) -> Any:
        return super().command(*arguments, cls=_Command, **keywords)
