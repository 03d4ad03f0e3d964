"""Compile a model's layers for a long training run. All layers share one compilation, and jobs a cache."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from taiyaku.config.errors import UserError
from taiyaku.data.digests import cache_folder

COMPILE = "TAIYAKU_COMPILE"
_CACHE = "TORCHINDUCTOR_CACHE_DIR"


def is_wanted(*, unasked: bool) -> bool:
    """Return the user's wish, or `unasked` if there is none."""
    wish = os.environ.get(COMPILE, "")
    if wish not in ("", "0", "1"):
        raise UserError(f"{COMPILE} is {wish}; set it to 1 or 0, or leave it out")
    return wish == "1" if wish else unasked


def _repeated_layers(model: Any) -> list[torch.nn.Module]:
    kinds = set(model._no_split_modules or ())
    # Sharding gives a layer a subclass of its own.
    return [part for part in model.modules() if kinds & {kind.__name__ for kind in type(part).__mro__}]


def _compiled_parts(model: Any) -> Iterator[torch.nn.Module]:
    for layer in _repeated_layers(model):
        if getattr(layer, "gradient_checkpointing", False):
            # The compiler silently gives up on a checkpointed call that it cannot trace whole.
            yield from (part for part in layer.children() if "forward" not in vars(part))
        else:
            yield layer


def _use_own_cache() -> None:
    """torch's default, which its import writes into the variable, is a temporary folder of one machine."""
    from torch._inductor.runtime.cache_dir_utils import default_cache_dir

    if os.environ.get(_CACHE, default_cache_dir()) == default_cache_dir():
        os.environ[_CACHE] = str(cache_folder().absolute() / "compiled")


def _compiled_for_training(forward: Callable[..., Any]) -> Callable[..., Any]:
    """Dropout draws what it would have. The few passes for a dev loss are not worth a compilation."""
    compiled = torch.compile(forward, options={"fallback_random": True})
    return lambda *inputs, **keys: (compiled if torch.is_grad_enabled() else forward)(*inputs, **keys)


@contextmanager
def compiled_layers(model: Any, rehearse: Callable[[], Sequence[float]], tolerance: float) -> Iterator[bool]:
    """Yield whether the layers are compiled. They stay so only if `rehearse` gives what it did before."""
    _use_own_cache()
    with ExitStack() as stack:
        try:
            expected = rehearse()
            for part in _compiled_parts(model):
                # Hooks, and so sharding, stay outside.
                part.forward = _compiled_for_training(part.forward)
                stack.callback(delattr, part, "forward")
            torch.testing.assert_close(rehearse(), expected, rtol=tolerance, atol=0)
            # A shorter pass compiles again, and a failure there must not end the run.
            stack.enter_context(torch._dynamo.config.patch(suppress_errors=True))
            is_compiled = True
        except Exception as error:
            # Most often the machine has no compiler.
            print(f"Going on without compiled layers: {' '.join(str(error).split())[:200]}", file=sys.stderr)
            stack.close()
            is_compiled = False
        yield is_compiled
