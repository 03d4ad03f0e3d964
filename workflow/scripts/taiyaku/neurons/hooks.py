"""Watch, or change, the output of every feed-forward block's activation function.

One output is a neuron. In a gated block that is the gate, before its product with the up projection.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import torch

from taiyaku.models.weights import Model
from taiyaku.neurons.architectures import layout_of

Hook = Callable[[int, torch.Tensor], torch.Tensor | None]
"""Gets a layer's number and its neurons [rows, tokens, width]. A tensor that it returns replaces them."""


def backbone(model: Model) -> Model:
    """Return the model without its output head. An adapter's layers stay in place inside it."""
    return getattr(model, "get_base_model", lambda: model)().base_model


def activation_functions(model: Model) -> list[torch.nn.Module]:
    """Return each layer's activation function, from the input upwards."""
    layout = layout_of(model.config.model_type)
    return [layer.get_submodule(layout.activation) for layer in backbone(model).get_submodule(layout.layers)]


def _call(
    hook: Hook, layer: int, _module: object, _inputs: object, output: torch.Tensor
) -> torch.Tensor | None:
    return hook(layer, output)


@contextmanager
def hooked(model: Model, hook: Hook) -> Iterator[None]:
    """Call `hook` for every layer in each forward pass made inside this block."""
    with ExitStack() as stack:
        for layer, function in enumerate(activation_functions(model)):
            stack.enter_context(function.register_forward_hook(partial(_call, hook, layer)))
        yield
