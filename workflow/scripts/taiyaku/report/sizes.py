"""Numbers of bytes, for people."""

from tqdm import tqdm


def readable_size(size: float) -> str:
    return tqdm.format_sizeof(size, "B")
