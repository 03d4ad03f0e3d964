"""Give an exported SentencePiece model the tokenizer files with which Transformers finds its ids.

Transformers rebuilds such a tokenizer by the habits of the class that the folder names, such as T5's, and
not by the model's own settings. A complete tokenizer.json under the generic class is taken as it is.
"""

import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tokenizers
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec  # type: ignore[attr-defined]
from tokenizers import AddedToken, Regex, decoders, normalizers, pre_tokenizers, processors

from taiyaku.config.errors import UserError
from taiyaku.models.files.tokenizer import Tokenizer, declared_settings, sentencepiece_file

_SPACE = "▁"
_Type = ModelProto.SentencePiece
# A control character that is out of use, and the last private ones.
_SEPARATOR, _FIRST_STAND_IN = "\U000e0001", 0x10F000


def _pieces(proto: ModelProto, *types: int) -> list[str]:
    return [piece.piece for piece in proto.pieces if piece.type in types]


def _character_rules(proto: ModelProto, normalise: Callable[[str], str]) -> list[normalizers.Normalizer]:
    # SentencePiece leaves the symbols that the user defined alone, such as a line break.
    symbols = sorted(_pieces(proto, _Type.USER_DEFINED), key=len, reverse=True)
    stand_ins = {
        symbol: chr(_FIRST_STAND_IN + number)
        for number, symbol in enumerate(each for each in symbols if normalise(each) != each)
    }
    return [
        *(normalizers.Replace(symbol, stand_in) for symbol, stand_in in stand_ins.items()),
        # `Precompiled` gets clusters wrong, such as the half-width ｶﾞ, so it is shown single characters.
        normalizers.Replace(Regex(r"(?<=[\s\S])(?=[\s\S])"), _SEPARATOR),
        normalizers.Precompiled(proto.normalizer_spec.precompiled_charsmap),
        normalizers.Replace(_SEPARATOR, ""),
        *([normalizers.NFC()] if normalise("e\u0301") == "é" else []),
        *(normalizers.Replace(stand_in, symbol) for symbol, stand_in in stand_ins.items()),
    ]


def _normalizer(proto: ModelProto) -> normalizers.Normalizer:
    spec, steps = proto.normalizer_spec, []
    if spec.precompiled_charsmap:
        steps += _character_rules(proto, normalizers.Precompiled(spec.precompiled_charsmap).normalize_str)
    if spec.remove_extra_whitespaces:
        steps.append(normalizers.Replace(Regex(rf"\A +|[ {_SPACE}]+\z|(?<= ) +"), ""))
    if spec.add_dummy_prefix and proto.trainer_spec.treat_whitespace_as_suffix:
        steps.append(normalizers.Replace(Regex(r"(?<=[\s\S])\z"), " "))
    elif spec.add_dummy_prefix:
        steps.append(normalizers.Prepend(" "))
    if spec.escape_whitespaces:
        steps.append(normalizers.Replace(" ", _SPACE))
    return normalizers.Sequence(steps)


def _cuts_in_reserved(proto: ModelProto) -> Iterator[str]:
    """Yield patterns that end inside </s>, <0x0A> and their like, so that such text stays text."""
    ordinary = set(_pieces(proto, _Type.NORMAL, _Type.USER_DEFINED))
    neighbours = {piece[at : at + 2] for piece in ordinary for at in range(len(piece) - 1)}
    for piece in _pieces(proto, _Type.CONTROL, _Type.UNKNOWN, _Type.BYTE):
        # A cut changes nothing else where no piece spans it, and no run of unknown characters.
        harms = {
            at: (piece[at - 1 : at + 1] in neighbours, ordinary.isdisjoint(piece[at - 1 : at + 1]))
            for at in range(1, len(piece))
        }
        if harms:
            at = min(harms, key=harms.__getitem__)
            yield f"{re.escape(piece[:at])}(?={re.escape(piece[at:])})"


def _unigram(proto: ModelProto) -> tokenizers.Tokenizer:
    scored = [(piece.piece, piece.score) for piece in proto.pieces]
    [unknown] = (number for number, piece in enumerate(proto.pieces) if piece.type == _Type.UNKNOWN)
    backend = tokenizers.Tokenizer(
        tokenizers.models.Unigram(scored, unknown, proto.trainer_spec.byte_fallback)
    )
    backend.pre_tokenizer = pre_tokenizers.Split(
        Regex("|".join(_cuts_in_reserved(proto))), "merged_with_previous"
    )
    return backend


def _bpe(proto: ModelProto) -> tokenizers.Tokenizer:
    scores = {piece.piece: piece.score for piece in proto.pieces if piece.type == _Type.NORMAL}
    merges = [
        (piece[:at], piece[at:])
        for piece in sorted(scores, key=lambda piece: -scores[piece])
        for at in range(1, len(piece))
        if piece[:at] in scores and piece[at:] in scores
    ]
    symbols = sorted(_pieces(proto, _Type.USER_DEFINED), key=len, reverse=True)
    model = tokenizers.models.BPE(
        {piece.piece: number for number, piece in enumerate(proto.pieces)},
        merges,
        unk_token=_pieces(proto, _Type.UNKNOWN)[0],
        fuse_unk=True,
        byte_fallback=proto.trainer_spec.byte_fallback,
        # No merge leads to a symbol that the user defined, so it is cut out and looked up whole.
        ignore_merges=bool(symbols),
    )
    backend = tokenizers.Tokenizer(model)
    if symbols:
        backend.pre_tokenizer = pre_tokenizers.Split(Regex("|".join(map(re.escape, symbols))), "isolated")
    return backend


def _converted(path: Path) -> tokenizers.Tokenizer:
    proto = ModelProto.FromString(path.read_bytes())
    kind = proto.trainer_spec.model_type
    if kind == TrainerSpec.WORD:
        raise UserError(f"{path.name} is a SentencePiece model of whole words, which cannot be exported")
    backend = _unigram(proto) if kind == TrainerSpec.UNIGRAM else _bpe(proto)
    backend.normalizer = _normalizer(proto)
    steps = [decoders.Replace(_SPACE, " "), decoders.ByteFallback(), decoders.Fuse()]
    prefixed = proto.normalizer_spec.add_dummy_prefix
    backend.decoder = decoders.Sequence([*steps, *([decoders.Strip(" ", left=1)] if prefixed else [])])
    reserved = _pieces(proto, _Type.CONTROL, _Type.UNKNOWN)
    backend.add_special_tokens([AddedToken(piece, normalized=False) for piece in reserved])
    return backend


def _add_declared_tokens(backend: tokenizers.Tokenizer, declared: Mapping[str, Any]) -> None:
    """Keep the tokens that follow the vocabulary, such as a chat template's, under their ids."""
    added = {int(token): each["content"] for token, each in declared.get("added_tokens_decoder", {}).items()}
    while text := added.pop(backend.get_vocab_size(), None):
        backend.add_special_tokens([AddedToken(text, normalized=False)])


def make_portable(folder: Path) -> None:
    """Rewrite the folder's tokenizer files, if they are SentencePiece's or were converted from its."""
    if pieces := sentencepiece_file(folder):
        backend = _converted(pieces)
        # Under this name Taiyaku goes on reading the original, though there is now a tokenizer.json.
        if pieces.name != "spiece.model":
            shutil.copyfile(pieces, folder / "spiece.model")
    elif (folder / "tokenizer.json").exists():
        backend = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        if backend.token_to_id(_SPACE) is None:
            return
        backend.no_padding()
        backend.no_truncation()
    else:
        return
    tokenizer, declared = Tokenizer(folder), declared_settings(folder)
    _add_declared_tokens(backend, declared)
    start = [backend.id_to_token(token) for token in tokenizer.start]
    backend.post_processor = processors.TemplateProcessing(
        single=[*start, "$A"],
        pair=[*start, "$A", "$B"],
        special_tokens=list(zip(start, tokenizer.start, strict=True)),
    )
    backend.save(str(folder / "tokenizer.json"))

    roles = {role: declared.get(role) for role in ("bos_token", "unk_token", "pad_token")}
    roles |= {"eos_token": backend.id_to_token(tokenizer.eos)} | ({"bos_token": start[0]} if start else {})
    chats = "chat_template" in declared or any(folder.glob("chat_template.*"))
    settings: dict[str, object] = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "add_bos_token": bool(start),
        # In training, a sentence that spells out </s> was only text. A chat template means the token.
        "split_special_tokens": not chats,
        "clean_up_tokenization_spaces": False,
        "model_input_names": ["input_ids", "attention_mask"],
        # A token that the vocabulary lacks would be added to it, with an id that the model never saw.
        **{role: text for role, text in roles.items() if text and backend.token_to_id(text) is not None},
        **{key: declared[key] for key in ("chat_template", "model_max_length") if key in declared},
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")
    for name in ("special_tokens_map.json", "added_tokens.json"):
        (folder / name).unlink(missing_ok=True)
