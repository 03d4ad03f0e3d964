"""Matrix products on a CPU, which are most of every model's work there.

torch gives float32 products to MKL, which leaves half of each AVX-512 vector unused on an AMD processor, and
which lays a weight out anew for every product. oneDNN, which torch also carries, does neither. The choice
follows from the processor and the sizes, never from a timing, so a run repeats to the last bit.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

import torch

from taiyaku.config.errors import UserError
from taiyaku.models.files.weights import best_device

# oneDNN writes code for each new shape, which takes as long as a product of this many multiplications.
_LEAST_PRODUCT = 1 << 23
_LEAST_PACKED_WEIGHTS = 1 << 16
# oneDNN returns a new tensor. One of this many numbers is still in the cache when it is copied or added.
_TILE = 1 << 18
# Only a hint, by which oneDNN picks the layout that it has for all but a few rows.
_USUAL_ROWS = 64


def has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


@cache
def outruns_mkl() -> bool:
    return has_onednn() and "AMD" in torch.cpu.get_capabilities()["cpu_name"]


def has_fast_bfloat16() -> bool:
    return has_onednn() and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def by_onednn(rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """Return `rows @ weight.T + bias`. The weight may be transposed, but such rows would be copied."""
    return torch.ops.mkldnn._linear_pointwise.default(rows, weight, bias, "none", [], "")


def _suits_onednn(left: torch.Tensor, right: torch.Tensor, columns: int) -> bool:
    is_plain = left.is_cpu and left.dtype == right.dtype == torch.float32
    return is_plain and left.numel() * columns >= _LEAST_PRODUCT and outruns_mkl()


def product(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """Return `left @ right` for two matrices. Autograd does not follow it."""
    if not _suits_onednn(left, right, right.shape[1]):
        return left @ right
    return by_onednn(left, right.T)


def _tiles(length: int, across: int) -> list[slice]:
    size = max(1, _TILE // across // _USUAL_ROWS) * _USUAL_ROWS
    return [slice(start, start + size) for start in range(0, length, size)]


def write_product(out: torch.Tensor, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """Fill a wide matrix with `left @ right`, where `right` is a transposed weight."""
    if not _suits_onednn(left, right, right.shape[1]):
        return torch.mm(left, right, out=out)
    for columns in _tiles(out.shape[1], max(left.shape)):
        out[:, columns] = by_onednn(left, right[:, columns].T)
    return out


def add_product(total: torch.Tensor, left: torch.Tensor, right: torch.Tensor, scale: float) -> None:
    """Add `scale * left @ right` to a tall matrix, which may be of a wider type. `left` is transposed."""
    if left.is_cpu and (total.dtype != left.dtype or _suits_onednn(left, right, right.shape[1])):
        for rows in _tiles(len(total), max(right.shape)):
            # torch transposes a dense matrix several times as fast as a slice.
            total[rows].add_(product(left[rows].T.contiguous().T, right), alpha=scale)
    elif total.dtype == left.dtype:
        total.addmm_(left, right, alpha=scale)
    else:
        total.add_(left @ right, alpha=scale)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None
    ) -> torch.Tensor:
        context.save_for_backward(inputs if weight.requires_grad else None, weight)
        return by_onednn(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, errors: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        inputs, weight = context.saved_tensors
        of_inputs, of_weight, of_bias = context.needs_input_grad
        rows = errors.reshape(-1, len(weight))
        return (
            product(rows, weight).reshape(*errors.shape[:-1], -1) if of_inputs else None,
            product(rows.T, inputs.reshape(len(rows), -1)) if of_weight else None,
            rows.sum(0) if of_bias else None,
        )


def _trained_forward(layer: torch.nn.Linear, inputs: torch.Tensor) -> torch.Tensor:
    if _suits_onednn(inputs, layer.weight, layer.out_features) and not torch.is_autocast_enabled("cpu"):
        return _Linear.apply(inputs, layer.weight, layer.bias)
    return torch.nn.functional.linear(inputs, layer.weight, layer.bias)


def _plain_layers(model: torch.nn.Module) -> Iterator[tuple[str, torch.nn.Linear]]:
    """A subclass, such as a 4-bit layer, has its own way to compute."""
    for name, layer in model.named_modules():
        if type(layer) is torch.nn.Linear and layer.weight.is_cpu and "forward" not in vars(layer):
            yield name, layer


@contextmanager
def faster_products(model: torch.nn.Module) -> Iterator[None]:
    """For a model whose weights change, so that they cannot be packed."""
    with ExitStack() as stack:
        for _, layer in _plain_layers(model) if outruns_mkl() else ():
            # The compiler takes oneDNN's product only with a constant weight.
            layer.forward = torch.compiler.disable(partial(_trained_forward, layer))
            stack.callback(delattr, layer, "forward")
        yield


class PackedLinear(torch.nn.Linear):
    """A frozen layer that holds its weight as oneDNN reads it.

    It packs at its first call, so a layer whose weight the model only reads keeps that as it was.
    """

    weight: torch.Tensor
    _apply_packed: Callable[[torch.Tensor], torch.Tensor] | None = None

    def _packed(self, weight: torch.Tensor) -> Callable[[torch.Tensor], torch.Tensor]:
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
        return partial(by_onednn, weight=packed, bias=self.bias)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if self._apply_packed is None:
            self._apply_packed = self._packed(self.weight.detach())
            # It takes no memory, tells the model the type and shape, and spoils any result that uses it.
            stand_in = self.weight.new_tensor(torch.nan).expand(self.weight.shape)
            self.weight = torch.nn.Parameter(stand_in, requires_grad=False)
        # A mixture of experts may send a layer no token, which oneDNN refuses.
        if not inputs.numel():
            return inputs.new_empty(*inputs.shape[:-1], self.out_features)
        return self._apply_packed(inputs)


def _scales(rows: torch.Tensor, levels: int) -> torch.Tensor:
    return rows.abs().amax(dim=-1, keepdim=True).clamp_(min=1e-30).div_(levels)


class Int8Linear(PackedLinear):
    """Weights and inputs are rounded to 8 bits. Each token has its own scale, whatever its batch."""

    def _packed(self, weight: torch.Tensor) -> Callable[[torch.Tensor], torch.Tensor]:
        # Without VNNI, two products are added in 16 bits, which larger weights would overflow.
        has_vnni = any(map(torch.cpu.get_capabilities().get, ("avx512_vnni", "avx_vnni")))
        scales, bias = _scales(weight, 127 if has_vnni else 63), self.bias
        rounded = (weight / scales).round_().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(rounded, [_USUAL_ROWS, self.in_features])
        weights = (packed, scales.flatten(), torch.zeros(len(weight), dtype=torch.long))

        def apply(inputs: torch.Tensor) -> torch.Tensor:
            steps = _scales(inputs, 127)
            codes = (inputs / steps).add_(128.5).to(torch.uint8)
            outputs = torch.ops.onednn.qlinear_pointwise.default(
                codes, 1.0, 128, *weights, None, 1.0, 0, torch.float32, "none", [], ""
            )
            return outputs.mul_(steps) if bias is None else torch.addcmul(bias, outputs, steps, out=outputs)

        return apply


def check_int8(precision: str) -> None:
    if precision == "int8" and not (best_device().type == "cpu" and has_onednn()):
        raise UserError(
            "precision: int8 is for x86 CPUs; use bfloat16 or float32, or hide the GPUs with "
            "CUDA_VISIBLE_DEVICES="
        )


def pack_weights(model: Any, precision: str) -> Any:
    """Ready a model that will never be trained or saved. On a GPU it stays as it is."""
    dtypes = (torch.float32, torch.bfloat16) if has_fast_bfloat16() else (torch.float32,)
    for name, layer in _plain_layers(model) if has_onednn() else ():
        # An adapter's weights are small beside those that it corrects, and rounding would lose them.
        if layer.weight.dtype in dtypes and layer.weight.numel() >= _LEAST_PACKED_WEIGHTS:
            layer.__class__ = Int8Linear if precision == "int8" and "lora_" not in name else PackedLinear
    return model.eval()
