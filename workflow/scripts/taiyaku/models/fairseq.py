"""Convert fairseq's standard Transformer to CTranslate2, whose own converter needs fairseq installed."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ctranslate2.specs import TransformerSpec

from taiyaku.config.errors import UserError
from taiyaku.config.job import Facts
from taiyaku.data.lines import read_lines
from taiyaku.models.fairseq_checkpoint import read_checkpoint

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
