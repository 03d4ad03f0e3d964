"""Group sequences of similar length, so that little of a batch is padding."""

from collections.abc import Iterator, Sequence


def length_batches(lengths: Sequence[int], rows: int | None, tokens: int) -> Iterator[list[int]]:
    """Yield indices in batches of `rows`, or else of as many as fit in `tokens` once padded.

    The longest come first, so that a lack of memory shows at once.
    """
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        size = rows or max(1, tokens // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size
