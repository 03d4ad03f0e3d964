"""Read the options and weights of a fairseq checkpoint, without fairseq and without running its pickle.

Beside tensors, a checkpoint holds objects of whatever classes its trainer used, which torch's weights-only
reader refuses. Here each becomes a shell that only keeps its state.
"""

import pickle
import re
import zipfile
from collections import OrderedDict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from taiyaku.config.errors import UserError

_PROJECTION = "decoder.output_projection.weight"
# Version 0.12.2 saves a second set of its encoder's weights, which it rebuilds from the first on loading.
_COPY = re.compile(r"encoder\.layers\.\d+\.\w+_(weight|bias)")
_ALLOWED = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): torch._utils._rebuild_tensor_v2,
}


class _Shell(dict[Any, Any]):
    state: Any = None

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.state = state

    def __call__(self, *arguments: object) -> "_Shell":
        return _Shell()

    def extend(self, items: object) -> None:
        """Stand in for a kind of list."""


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _ALLOWED.get((module, name), _Shell)


_PICKLE = SimpleNamespace(
    __name__=__name__, Unpickler=_Unpickler, load=lambda file, **options: _Unpickler(file, **options).load()
)


def _content(value: Any) -> Any:
    """Unwrap an argparse namespace, or a node of OmegaConf."""
    while isinstance(value, _Shell):
        value = value.state.get("_content", value.state.get("_val", value.state))
    return value


def _with_current_names(weights: dict[str, Any]) -> dict[str, Any]:
    """Split and rename what fairseq stored differently before version 0.10."""
    current: dict[str, Any] = {}
    for name, tensor in weights.items():
        if _COPY.fullmatch(name):
            continue
        attention, fused, kind = name.partition(".in_proj_")
        if fused:
            current |= {
                f"{attention}.{part}_proj.{kind}": x for part, x in zip("qkv", tensor.chunk(3), strict=True)
            }
        else:
            current[name.replace("decoder.embed_out", _PROJECTION)] = tensor
    current.setdefault(_PROJECTION, current["decoder.embed_tokens.weight"])
    return current


def read_checkpoint(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the options that built the model, and its weights."""
    # torch would hand a TorchScript archive to its interpreter, whatever reads the pickles.
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith("constants.pkl") for name in archive.namelist()):
                raise UserError(f"{path.name} is a TorchScript program, not a fairseq checkpoint")
    try:
        checkpoint = torch.load(path, map_location="cpu", pickle_module=_PICKLE, weights_only=False)
        # fairseq moved the options from `args` to `cfg` after version 0.10.
        options = _content(checkpoint.get("args")) or _content(_content(checkpoint["cfg"])["model"])
        return options, _with_current_names(checkpoint["model"])
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, AttributeError, TypeError) as error:
        raise UserError(f"{path.name} is not a fairseq checkpoint ({error!r:.100})") from None
