"""Watch or change the neurons of every feed-forward block, dense or a mixture of experts.

One output of the activation function is a neuron. In a gated block that is the gate, before its product with
the up projection. An expert's neurons are 0 on the tokens that are not routed to it.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import torch

from taiyaku.models.files.loading import language_model
from taiyaku.models.files.weights import Model
from taiyaku.neurons.architectures import layout_of


class Block(NamedTuple):
    layer: int
    start: int
    stop: int
    """Its neurons' numbers in the layer. Dense blocks come first, and then each expert in turn."""
    module: Any
    """The activation function, or the experts."""
    routed: bool


Hook = Callable[[Block, torch.Tensor], torch.Tensor | None]
"""Gets a block's neurons [rows, tokens, width]. A tensor that it returns replaces them.

Of experts it gets the gate before its function, which has the same sign and also maps 0 to 0.
"""


def _part(layer: Any, path: str | None) -> Any:
    try:
        return attrgetter(path)(layer) if path else None
    except AttributeError:
        return None


def _layers(model: Model) -> list[Any]:
    return list(_part(language_model(model), layout_of(model.config.get_text_config().model_type).layers))


def blocks(model: Model) -> Iterator[Block]:
    """Yield them from the input upwards."""
    layout = layout_of(model.config.get_text_config().model_type)
    for number, layer in enumerate(_layers(model)):
        start = 0
        for path in layout.dense:
            if (gate := _part(layer, f"{path}.{layout.gate}")) is not None:
                stop = start + (getattr(gate, "nf", None) or gate.out_features)
                yield Block(number, start, stop, _part(layer, f"{path}.{layout.activation}"), routed=False)
                start = stop
        if (experts := _part(layer, layout.experts)) is not None:
            experts = getattr(experts, "get_base_layer", lambda own=experts: own)()
            count, *sides = experts.down_proj.shape
            yield Block(number, start, start + count * sides[not experts.is_transposed], experts, routed=True)


def layer_widths(model: Model) -> list[int]:
    return list({block.layer: block.stop for block in blocks(model)}.values())


def _through_experts(
    block: Block,
    hook: Hook,
    shape: list[int],
    states: torch.Tensor,
    routes: torch.Tensor,
    weights: torch.Tensor,
) -> torch.Tensor:
    """The library's own kernels never hold the experts' gates by token, so this does their work."""
    experts = block.module
    matrices = {name: getattr(experts, name) for name in ("gate_up_proj", "down_proj")}

    def project(name: str, expert: int, inputs: torch.Tensor) -> torch.Tensor:
        outputs = inputs @ (matrices[name][expert] if experts.is_transposed else matrices[name][expert].T)
        return outputs + getattr(experts, f"{name}_bias")[expert] if experts.has_bias else outputs

    count = len(matrices["down_proj"])
    width = (block.stop - block.start) // count
    gate = slice(width) if experts.is_concatenated else slice(0, None, 2)
    routed = {expert: torch.where(routes == expert) for expert in routes.unique().tolist()}
    inner = {
        expert: project("gate_up_proj", expert, states[tokens]) for expert, (tokens, _) in routed.items()
    }
    gates = states.new_zeros(len(states), count, width)
    for expert, (tokens, _) in routed.items():
        gates[tokens, expert] = inner[expert][:, gate].to(gates.dtype)
    if (changed := hook(block, gates.view(*shape, -1))) is not None:
        gates = changed.view(gates.shape)
    total = torch.zeros_like(states)
    for expert, (tokens, ranks) in routed.items():
        inner[expert][:, gate] = gates[tokens, expert].to(inner[expert].dtype)
        outputs = project("down_proj", expert, experts._apply_gate(inner[expert]))
        total.index_add_(0, tokens, (outputs * weights[tokens, ranks, None]).to(total.dtype))
    return total


@contextmanager
def hooked(model: Model, hook: Hook) -> Iterator[None]:
    """Call `hook` for every block in each forward pass made inside this one."""
    shape: list[int] = []

    def note_shape(_: object, inputs: tuple[torch.Tensor, ...]) -> None:
        shape[:] = inputs[0].shape[:2]

    def on_output(
        block: Block, _module: object, _inputs: object, output: torch.Tensor
    ) -> torch.Tensor | None:
        # Beside experts, a dense block gets the tokens of all rows as one.
        changed = hook(block, output.view(*shape, -1))
        return None if changed is None else changed.view(output.shape)

    with ExitStack() as stack:
        stack.enter_context(_layers(model)[0].register_forward_pre_hook(note_shape))
        for block in blocks(model):
            if block.routed:
                block.module.forward = partial(_through_experts, block, hook, shape)
                stack.callback(delattr, block.module, "forward")
            else:
                stack.enter_context(block.module.register_forward_hook(partial(on_output, block)))
        yield
