"""Training examples, as one long array of tokens."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TOKEN_TYPE = np.dtype("<u4")
TOKENS = "tokens.bin"
LAYOUT = "tokens.json"


@dataclass(frozen=True)
class Examples:
    tokens: np.ndarray
    """All the examples, end to end."""
    offsets: np.ndarray
    """Example i is tokens[offsets[i] : offsets[i + 1]]."""
    unlabelled: np.ndarray
    """How many of each example's first tokens carry no loss: at least one, which nothing predicts."""

    def __len__(self) -> int:
        return len(self.unlabelled)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.tokens[self.offsets[index] : self.offsets[index + 1]]

    def lengths(self, indices: np.ndarray) -> np.ndarray:
        return self.offsets[indices + 1] - self.offsets[indices]

    def labelled(self, indices: np.ndarray) -> int:
        return int((self.lengths(indices) - self.unlabelled[indices]).sum())


def read_blocks(folder: Path) -> Examples:
    """Map packed tokens into memory as blocks, without the last partial one."""
    size = json.loads((folder / LAYOUT).read_bytes())["block_size"]
    tokens = np.memmap(folder / TOKENS, dtype=TOKEN_TYPE, mode="r")
    blocks = len(tokens) // size
    return Examples(tokens, np.arange(blocks + 1) * size, np.ones(blocks, dtype=np.int64))
