"""The next-token loss of a batch, and its gradient, without the batch's logits.

Only labelled positions reach the output layer, and they do so in chunks of `TOKENS_PER_CHUNK`. Each chunk is
differentiated at once, so nothing is computed twice. Beside the layers' activations, a pass holds:

- one chunk's logits: at most 10 bytes for each of its tokens and each piece of the vocabulary. It is at most
  24 where the output layer has an adapter, or the model goes on to change its logits, as Gemma 2 does;
- a 16-bit copy of a float32 output layer, under mixed precision;
- if that layer is trained, its gradient for this pass and one chunk's part of it: at most 10 bytes a weight.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
import transformers

from taiyaku.models.memory import TOKENS_PER_CHUNK
from taiyaku.models.products import add_product, product, write_product
from taiyaku.models.training.examples import Examples

# Tensors, each with its gradient. A tensor is hashed by its identity.
_Gradients = dict[torch.Tensor, torch.Tensor]


class _KnownGradients(torch.autograd.Function):
    """Give autograd gradients that are already worked out, so that tied and sharded weights get theirs."""

    @staticmethod
    def forward(
        context: Any, losses: torch.Tensor, gradients: list[torch.Tensor], *tensors: torch.Tensor
    ) -> torch.Tensor:
        context.gradients = gradients
        return losses.clone()

    @staticmethod
    def backward(context: Any, _: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        # Autograd copies a gradient that anything else still refers to.
        gradients, context.gradients = context.gradients, None
        return None, None, *gradients


@contextmanager
def _returning(module: torch.nn.Module, output: Any) -> Iterator[None]:
    """Let a module return this output without computing anything."""
    own_forward = vars(module).get("forward")
    module.forward = lambda *_, **__: output
    try:
        yield
    finally:
        del module.forward
        if own_forward:
            module.forward = own_forward


@contextmanager
def _touching_used_rows(embedding: Any) -> Iterator[None]:
    """After a step's first pass, add to the embeddings' gradient only the rows of tokens that occur.

    That spares a CPU from clearing a whole matrix. A GPU would add the rows in an order that varies.
    """
    if type(embedding) is not torch.nn.Embedding or type(embedding.weight) is not torch.nn.Parameter:
        yield
        return
    sparse, embedding.sparse = embedding.sparse, embedding.weight.is_cpu and embedding.weight.grad is not None
    try:
        yield
    finally:
        embedding.sparse = sparse


def _chunks(targets: torch.Tensor) -> list[slice]:
    size = TOKENS_PER_CHUNK[targets.device.type]
    return [slice(start, start + size) for start in range(0, len(targets), size)]


@torch.no_grad()
def _through_linear(
    layer: torch.nn.Linear,
    hidden: torch.Tensor,
    targets: torch.Tensor,
    dtype: torch.dtype,
    weight: float | None,
) -> tuple[torch.Tensor, _Gradients]:
    """Score logits that are one linear layer's output, in two buffers that every chunk reuses.

    torch's linear_cross_entropy does the same, but would add up 16-bit losses in 16 bits.
    """
    trained = [each for each in (hidden, *layer.parameters()) if each.requires_grad and weight is not None]
    # A gradient that an earlier pass has left is added to where it lies. A sharded layer never has one.
    new = {each: torch.zeros_like(each) for each in trained if not each.is_leaf or each.grad is None}
    gradients = {each: each.grad for each in trained if each not in new} | new
    matrix, losses, chunks = layer.weight.to(dtype), [], _chunks(targets)
    logits_buffer = matrix.new_empty(len(targets[chunks[0]]), len(matrix))
    log_probabilities_buffer = torch.empty_like(logits_buffer, dtype=torch.float32)
    for chunk in chunks:
        states, wanted = hidden[chunk].to(dtype), targets[chunk, None]
        logits = write_product(logits_buffer[: len(states)], states, matrix.T)
        if layer.bias is not None:
            logits += layer.bias
        log_probabilities = torch.log_softmax(
            logits, -1, dtype=torch.float32, out=log_probabilities_buffer[: len(states)]
        )
        of_wanted = log_probabilities.gather(1, wanted)
        losses.append(-of_wanted[:, 0])
        if weight is None or not gradients:
            continue
        # The logits' gradient is the probabilities, less one at the target.
        errors = torch.exp(log_probabilities, out=logits).scatter_(1, wanted, of_wanted.expm1().to(dtype))
        if hidden in gradients:
            gradients[hidden][chunk].add_(product(errors, matrix), alpha=weight)
        if layer.bias in gradients:
            gradients[layer.bias].add_(errors.sum(0), alpha=weight)
        if layer.weight in gradients:
            add_product(gradients[layer.weight], errors.T, states, weight)
    return torch.cat(losses), new


def _through_model(
    logits_of: Callable[[torch.Tensor], torch.Tensor],
    parameters: Sequence[torch.Tensor],
    hidden: torch.Tensor,
    targets: torch.Tensor,
    weight: float | None,
) -> tuple[torch.Tensor, _Gradients]:
    """Score logits that are any function of each position's hidden state."""
    gradients = {hidden: torch.zeros_like(hidden)} if hidden.requires_grad else {}
    losses = []
    for chunk in _chunks(targets):
        states = hidden[chunk].detach().requires_grad_(weight is not None)
        loss = torch.nn.functional.cross_entropy(logits_of(states).float(), targets[chunk], reduction="none")
        losses.append(loss.detach())
        if weight is None:
            continue
        with torch.autocast(hidden.device.type, enabled=False):
            parts = torch.autograd.grad(loss.sum() * weight, [states, *parameters], allow_unused=True)
        if hidden in gradients:
            gradients[hidden][chunk] = parts[0]
        for parameter, part in zip(parameters, parts[1:], strict=True):
            if part is not None:
                gradients[parameter] = gradients[parameter].add_(part) if parameter in gradients else part
        del parts, part
    return torch.cat(losses), gradients


class _Pass:
    """A forward pass that skips the output layer, and then scores the labelled positions in chunks."""

    def __init__(self, model: Any, examples: Examples, indices: Sequence[int]) -> None:
        rows = [examples[index] for index in indices]
        tokens = np.zeros((len(rows), max(map(len, rows))), dtype=np.int64)
        labelled = np.zeros(tokens.shape, dtype=bool)
        # Padding is told by position, since its id may be a real token's. It is on the right, where causal
        # attention already hides it, so the model needs no mask.
        for number, (index, row) in enumerate(zip(indices, rows, strict=True)):
            tokens[number, : len(row)] = row
            labelled[number, examples.unlabelled[index] : len(row)] = True
        # Positions are found on the host, since a mask would make it wait for the GPU.
        self.inputs, self.targets, self.rows, self.columns = (
            torch.from_numpy(np.ascontiguousarray(array)).to(model.device, non_blocking=True)
            for array in (tokens[:, :-1], tokens[labelled], *labelled[:, 1:].nonzero())
        )
        self.model, self.layer = model, model.get_output_embeddings()
        self.body_outputs: dict[torch.nn.Module, Any] = {}

    def _keep_hidden(self, _: Any, inputs: tuple[torch.Tensor, ...]) -> None:
        self.hidden = inputs[0][self.rows, self.columns]

    def _keep_output(self, body: torch.nn.Module, _: Any, output: Any) -> None:
        self.body_outputs[body] = output

    def _logits(self, states: torch.Tensor) -> torch.Tensor:
        """Run the end of the model's own code again, on these hidden states."""
        with ExitStack() as stack:
            for body, output in self.body_outputs.items():
                stack.enter_context(_returning(body, output))
            stack.enter_context(self.layer.register_forward_pre_hook(lambda *_: states[None]))
            return self.model.forward(input_ids=self.inputs, use_cache=False).logits[0]

    def losses(self, dtype: torch.dtype, weight: float | None) -> torch.Tensor:
        # What becomes of this tensor shows whether the model changes its logits, even in place.
        stand_in = torch.zeros(1, 1, self.layer.out_features, dtype=dtype, device=self.inputs.device)
        first_run = ExitStack()

        def score(model: Any, _: Any, output: Any) -> torch.Tensor:
            first_run.close()
            if type(self.layer) is torch.nn.Linear and output.logits is stand_in and not stand_in._version:
                losses, gradients = _through_linear(self.layer, self.hidden, self.targets, dtype, weight)
            else:
                trained = [each for each in model.parameters() if each.requires_grad]
                losses, gradients = _through_model(self._logits, trained, self.hidden, self.targets, weight)
            return _KnownGradients.apply(losses, list(gradients.values()), *gradients)

        # Scoring is part of the model's call, since a sharded output layer is whole only until that returns.
        with first_run, self.model.register_forward_hook(score, prepend=True):
            for part in self.model.modules():
                if isinstance(part, transformers.PreTrainedModel) and self.layer not in part.modules():
                    first_run.enter_context(part.register_forward_hook(self._keep_output))
            first_run.enter_context(self.layer.register_forward_pre_hook(self._keep_hidden))
            first_run.enter_context(_returning(self.layer, stand_in))
            first_run.enter_context(_touching_used_rows(self.model.get_input_embeddings()))
            return self.model(input_ids=self.inputs, use_cache=False)


def token_losses(
    model: Any,
    examples: Examples,
    indices: Sequence[int],
    dtype: torch.dtype = torch.float32,
    weight: float | None = None,
) -> torch.Tensor:
    """Return the loss of each labelled token, example after example: [labelled tokens].

    With a weight, also add to the parameters the gradient of the losses' sum times that weight.
    """
    with (
        torch.set_grad_enabled(weight is not None),
        torch.autocast(model.device.type, dtype=dtype, enabled=dtype != torch.float32),
    ):
        losses = _Pass(model, examples, indices).losses(dtype, weight)
    if losses.requires_grad:
        losses.sum().backward()
    return losses.detach()
