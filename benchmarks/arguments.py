"""The options that the timing commands share."""

import argparse
from collections.abc import Sequence
from pathlib import Path


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def _writable(text: str) -> Path:
    """Find out before the measurements, not after them."""
    try:
        Path(text).open("a").close()
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot write {text}: {error.strerror}") from None
    return Path(text)


def timing_parser(
    command: str, description: str | None, stages: Sequence[str], on_request: Sequence[str] = ()
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=command, description=description)
    parser.add_argument("--out", type=_writable, required=True, metavar="FILE", help="the TSV to write")
    parser.add_argument("--stages", nargs="+", choices=(*stages, *on_request), default=stages)
    parser.add_argument("--repeats", type=positive, default=5, help="rounds of every side (default: 5)")
    parser.add_argument("--tiny", action="store_true", help="only check that the benchmarks work")
    return parser
