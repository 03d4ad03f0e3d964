"""The check that a catalogue set, as it was read, has as many pairs as it was published with."""

from collections.abc import Sequence

from taiyaku.config.errors import UserError
from taiyaku.data.columns import Warn
from taiyaku.data.sources import Source

# Enough for another way of counting empty lines, and too little for another release.
UNCONFIRMED_TOLERANCE = 0.01


def check_size(source: Source, counts: Sequence[int], warn: Warn) -> None:
    """Compare the number of pairs in each part with the catalogue's, or their sum with `size`."""
    total = sum(counts)
    if source.size not in (None, total):
        raise UserError(f"{source.label} has {total:,} pairs, but its `size` is {source.size:,}")
    for part, count in zip(source.parts, counts, strict=True):
        if part.size is None or count == part.size:
            continue
        way = f" {part.direction}" if part.direction else ""
        basis = "published" if part.size_confirmed else "reported"
        difference = f"{source.label} has {count:,}{way} pairs, not the {basis} {part.size:,}"
        is_near = not part.size_confirmed and abs(count - part.size) <= UNCONFIRMED_TOLERANCE * part.size
        if source.size is None and not is_near:
            files = " and ".join(file.name for file in source.remote_files if file in part.files)
            raise UserError(f"{difference}; check {files}, or accept it with `size: {total}` beside `name`")
        warn(difference)
