"""Convert fairseq's standard Transformer to CTranslate2, without fairseq and without running its pickle.

Beside tensors, a checkpoint holds objects of whatever classes its trainer used, which torch's weights-only
reader refuses. Here each becomes a shell that only keeps its state.
"""

import math
import pickle
import re
import zipfile
from collections import OrderedDict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from ctranslate2.specs import TransformerSpec

from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts
from taiyaku.data.formats.lines import read_lines

_PROJECTION = "decoder.output_projection.weight"
# Version 0.12.2 saves a second set of its encoder's weights, which it rebuilds from the first on loading.
_COPY = re.compile(r"encoder\.layers\.\d+\.\w+_(weight|bias)")
_ALLOWED = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): torch._utils._rebuild_tensor_v2,
}

_SPECIAL_TOKENS = ["<s>", "<blank>", "</s>", "<unk>"]
_FIRST_POSITION = 2
_POSITIONS = 1024
# Variants that no weight gives away. Any other leaves a weight unused or missing.
_STANDARD = {
    "activation_fn": "relu",
    "no_scale_embedding": False,
    "no_token_positional_embeddings": False,
    "cross_self_attention": False,
    "encoder_normalize_before": False,
    "decoder_normalize_before": False,
}
_NOT_WEIGHTS = (".version", "._float_tensor")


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


class _Weights:
    """Hands out weights by name, and knows which were never asked for."""

    def __init__(self, tensors: dict[str, Any]) -> None:
        self._tensors = tensors
        self.unused = {name for name in tensors if not name.endswith(_NOT_WEIGHTS)}

    def __getitem__(self, name: str) -> Any:
        if name not in self._tensors:
            raise UserError(f"the fairseq checkpoint lacks the weight {name}")
        self.unused.discard(name)
        return self._tensors[name].float().numpy()

    def linear(self, spec: Any, *names: str) -> None:
        spec.weight = np.concatenate([self[f"{name}.weight"] for name in names])
        spec.bias = np.concatenate([self[f"{name}.bias"] for name in names])

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self[f"{name}.weight"], self[f"{name}.bias"]


def _sinusoids(width: int) -> Any:
    """Return fairseq's position encodings [positions, width]: all the sines, then all the cosines."""
    half = width // 2
    rates = torch.exp(torch.arange(half) * -(math.log(10_000) / (half - 1)))
    angles = torch.arange(_FIRST_POSITION, _FIRST_POSITION + _POSITIONS)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1).numpy()


def _fill_side(spec: Any, side: str, weights: _Weights) -> None:
    embeddings = weights[f"{side}.embed_tokens.weight"]
    (spec.embeddings[0] if side == "encoder" else spec.embeddings).weight = embeddings
    spec.position_encodings.encodings = _sinusoids(embeddings.shape[1])
    for number, layer in enumerate(spec.layer):
        name = f"{side}.layers.{number}"
        # CTranslate2 fuses the projections that share an input.
        attentions = [(layer.self_attention, "self_attn", [["q", "k", "v"], ["out"]])]
        if side == "decoder":
            attentions.append((layer.attention, "encoder_attn", [["q"], ["k", "v"], ["out"]]))
        for attention, kind, fused in attentions:
            for linear, parts in zip(attention.linear, fused, strict=True):
                weights.linear(linear, *(f"{name}.{kind}.{part}_proj" for part in parts))
            weights.norm(attention.layer_norm, f"{name}.{kind}_layer_norm")
        weights.linear(layer.ffn.linear_0, f"{name}.fc1")
        weights.linear(layer.ffn.linear_1, f"{name}.fc2")
        weights.norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")


def _vocabulary(dictionary: Path, rows: int) -> list[str]:
    tokens = _SPECIAL_TOKENS + [line.rpartition(" ")[0] for line in read_lines(dictionary)]
    if len(tokens) != rows:
        raise UserError(f"{dictionary.name} gives {len(tokens)} tokens, but the checkpoint has {rows}")
    return tokens


def convert(checkpoint: Path, source_dictionary: Path, target_dictionary: Path, out: Path) -> Facts:
    options, tensors = read_checkpoint(checkpoint)
    heads = options["encoder_attention_heads"]
    for option, standard in (_STANDARD | {"decoder_attention_heads": heads}).items():
        if options.get(option, standard) != standard:
            raise UserError(f"{checkpoint.name} is no standard Transformer: {option} is {options[option]}")
    layers = (options["encoder_layers"], options["decoder_layers"])
    spec, weights = TransformerSpec.from_config(layers, heads, pre_norm=False), _Weights(tensors)
    _fill_side(spec.encoder, "encoder", weights)
    _fill_side(spec.decoder, "decoder", weights)
    spec.decoder.projection.weight = weights["decoder.output_projection.weight"]
    if weights.unused:
        raise UserError(f"{checkpoint.name} is no standard Transformer: it has {min(weights.unused)}")

    spec.register_source_vocabulary(_vocabulary(source_dictionary, len(spec.encoder.embeddings[0].weight)))
    spec.register_target_vocabulary(_vocabulary(target_dictionary, len(spec.decoder.embeddings.weight)))
    spec.config.decoder_start_token, spec.config.add_source_eos = spec.config.eos_token, True
    spec.validate()
    spec.optimize()
    spec.save(str(out))
    return {"layers": layers, "heads": heads}
