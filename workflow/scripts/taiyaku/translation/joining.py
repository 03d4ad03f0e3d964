"""Which tokenizers are certain to start afresh at a space, so that sentences can be tokenised apart.

For those, if `a` ends in a visible character, the ids of `a + " " + b` are those of `a`, and then ids that
depend on `b` alone. The answer comes from the tokenizer's definition, and is no for any part not listed here.
"""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

_MARK = "\u2581"
_SPANS_A_SPACE = re.compile(f"[^ {_MARK}][ {_MARK}]")
# Llama 3's and Qwen's. As in GPT-2's, no match runs from a visible character into a space, or looks back.
_WORD_PATTERNS = [
    rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{digits}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    for digits in (r"\p{N}{1,3}", r"\p{N}")
]
_MARKS_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": _MARK}
_MARKS_START = {"type": "Prepend", "prepend": _MARK}
_SPECIAL_BPE_OPTIONS = ("ignore_merges", "continuing_subword_prefix", "end_of_word_suffix")


def ends_visibly(text: str) -> bool:
    return bool(text) and text[-1].isprintable() and text[-1] not in (" ", _MARK)


def _stop_at_spaces(pieces: Iterable[str]) -> bool:
    return not any(map(_SPANS_A_SPACE.search, pieces))


def _steps(part: Mapping[str, Any] | None, key: str) -> list[Any]:
    return [] if part is None else part[key] if part["type"] == "Sequence" else [part]


def _splits_words(steps: list[Any]) -> bool:
    """Say whether the text is cut before spaces. Whatever the model then does, it sees each word alone."""
    first, *others = steps[1:] if steps[0]["type"] == "Digits" and steps[1:] else steps
    if first["type"] == "ByteLevel":
        return first.get("use_regex", True) and not others
    return (
        first["type"] == "Split"
        and first["pattern"].get("Regex") in _WORD_PATTERNS
        and (first["behavior"], first["invert"]) == ("Isolated", False)
        and all(step["type"] == "ByteLevel" for step in others)
    )


def _fast_joins(defined: Mapping[str, Any]) -> bool:
    model, added = defined["model"], defined.get("added_tokens") or []
    # Special tokens are read as text, but the others are cut out before anything else happens.
    cut_out = [token for token in added if not token["special"]]
    if model.get("type") != "BPE" or model.get("dropout"):
        return False
    if not _stop_at_spaces(token["content"] for token in added):
        return False
    if any(token["lstrip"] or token["rstrip"] for token in cut_out):
        return False
    normalisers = [step for step in _steps(defined.get("normalizer"), "normalizers") if step["type"] != "NFC"]
    splitters = _steps(defined.get("pre_tokenizer"), "pretokenizers")
    if splitters and not normalisers and _splits_words(splitters):
        return True
    # A converted SentencePiece model sees the whole text, but no merge can cross where no piece does.
    if splitters:
        is_converted = not normalisers and [
            (step["type"], step.get("replacement")) for step in splitters
        ] == [("Metaspace", _MARK)]
    else:
        is_converted = normalisers in ([_MARKS_SPACES], [_MARKS_START, _MARKS_SPACES])
    return (
        is_converted
        and not cut_out
        and not any(map(model.get, _SPECIAL_BPE_OPTIONS))
        and _MARK in model["vocab"]
        and _stop_at_spaces(model["vocab"])
    )


def _sentencepiece_joins(path: Path) -> bool:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

    model = ModelProto.FromString(path.read_bytes())
    pieces = {entry.piece for entry in model.pieces}
    return (
        # A unigram model sums scores along the text, so what came before can round a tie the other way.
        model.trainer_spec.model_type == model.trainer_spec.BPE
        and not model.trainer_spec.treat_whitespace_as_suffix
        and not model.normalizer_spec.precompiled_charsmap
        and model.normalizer_spec.escape_whitespaces
        and all(entry.type != entry.UNUSED for entry in model.pieces)
        and _MARK in pieces
        and _stop_at_spaces(pieces)
    )


def joins_at_spaces(model: Path) -> bool:
    """Judge the tokenizer in a model's folder, by the file that `Tokenizer` reads."""
    for name in ("spiece.model", "tokenizer.json", "tokenizer.model"):
        if (path := model / name).exists():
            is_fast = path.suffix == ".json"
            return _fast_joins(json.loads(path.read_bytes())) if is_fast else _sentencepiece_joins(path)
    return False
