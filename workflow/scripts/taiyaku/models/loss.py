"""The next-token loss of a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from taiyaku.models.examples import Examples


def token_losses(model: Any, examples: Examples, indices: Sequence[int]) -> torch.Tensor:
    """Return the loss of each labelled token, example after example: [labelled tokens]."""
    rows = [examples[index] for index in indices]
    tokens = np.zeros((len(rows), max(map(len, rows))), dtype=np.int64)
    labelled = np.zeros(tokens.shape, dtype=bool)
    # Padding is told by position, since its id may be a real token's. It is on the right, where causal
    # attention already hides it, so the model needs no mask.
    for number, (index, row) in enumerate(zip(indices, rows, strict=True)):
        tokens[number, : len(row)] = row
        labelled[number, examples.unlabelled[index] : len(row)] = True
    batch = torch.from_numpy(tokens).to(model.device)
    wanted = torch.from_numpy(labelled[:, 1:]).to(model.device)

    # Logits are the largest tensor, so only labelled positions reach the output layer. A hook leaves in
    # place whatever the model does to its logits afterwards, such as soft-capping.
    with model.get_output_embeddings().register_forward_pre_hook(lambda _, hidden: hidden[0][wanted][None]):
        logits = model(input_ids=batch[:, :-1], use_cache=False).logits[0]
    return torch.nn.functional.cross_entropy(logits.float(), batch[:, 1:][wanted], reduction="none")
