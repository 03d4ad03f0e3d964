"""One tokenizer for packing, tuning and decoding, which loads without torch."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from taiyaku.config.errors import UserError

_FILES = (
    "tokenizer*",
    "*.model",
    "vocab.*",
    "merges.txt",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.*",
    # A server loads these for a model that also takes images.
    "*processor_config.json",
)


def _settings(folder: Path, name: str) -> dict[str, Any]:
    return json.loads((folder / name).read_bytes()) if (folder / name).exists() else {}


def declared_settings(folder: Path) -> dict[str, Any]:
    """Return the tokenizer's settings, with each special token as its text."""
    declared = _settings(folder, "special_tokens_map.json") | _settings(folder, "tokenizer_config.json")
    return {
        key: value["content"] if isinstance(value, dict) and "content" in value else value
        for key, value in declared.items()
    }


def has_chat_template(folder: Path) -> bool:
    """A model that also takes images may keep its own in chat_template.json."""
    return bool(declared_settings(folder).get("chat_template")) or any(folder.glob("chat_template.*"))


def sentencepiece_file(folder: Path) -> Path | None:
    """Return the file by which sentencepiece itself encodes for this model, if it does."""
    names = ["spiece.model"] if (folder / "tokenizer.json").exists() else ["spiece.model", "tokenizer.model"]
    return next((folder / name for name in names if (folder / name).exists()), None)


class _Pieces:
    """A sentencepiece file, read directly: transformers converts some of them to other ids."""

    def __init__(self, path: Path, bos: str | None, add_bos: bool) -> None:
        import sentencepiece

        self._processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
        named = self.find(bos) if bos else None
        token = self._processor.bos_id() if named is None else named
        self.start = [token] if add_bos and token >= 0 else []
        self.unknown: int | None = self._processor.unk_id()

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return self._processor.encode(list(texts), num_threads=1)

    def decode(self, ids: Sequence[int]) -> str:
        # A model's output layer is often padded beyond the vocabulary.
        return self._processor.decode([token for token in ids if token < len(self._processor)])

    def find(self, piece: str) -> int | None:
        token = self._processor.piece_to_id(piece)
        return token if self._processor.id_to_piece(token) == piece else None


class _Fast:
    """A tokenizer of the `tokenizers` library."""

    def __init__(self, folder: Path, bos: str | None, add_bos: bool) -> None:
        import tokenizers

        if (folder / "tokenizer.json").exists():
            self._backend = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        else:
            from transformers import AutoTokenizer

            self._backend = AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer
        self._backend.no_padding()
        self._backend.no_truncation()
        # A sentence that spells out a special token is still only text.
        self._backend.encode_special_tokens = True
        probe = self._backend.encode("a")
        self.start = probe.ids[: probe.special_tokens_mask.index(0)] if 0 in probe.special_tokens_mask else []
        if add_bos and not self.start and bos and (token := self.find(bos)) is not None:
            self.start = [token]

    @property
    def unknown(self) -> int | None:
        model = json.loads(self._backend.to_str())["model"]
        return self.find(model["unk_token"]) if model.get("unk_token") else model.get("unk_id")

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [row.ids for row in self._backend.encode_batch_fast(list(texts), add_special_tokens=False)]

    def decode(self, ids: Sequence[int]) -> str:
        return self._backend.decode(list(ids), skip_special_tokens=True)

    def find(self, piece: str) -> int | None:
        return self._backend.token_to_id(piece)


class Tokenizer:
    """The tokenizer in a model's folder."""

    def __init__(self, folder: Path) -> None:
        declared = declared_settings(folder)
        bos, eos = declared.get("bos_token"), declared.get("eos_token")
        add_bos = bool(declared.get("add_bos_token"))
        self._backend: _Pieces | _Fast
        if pieces := sentencepiece_file(folder):
            self._backend = _Pieces(pieces, bos, add_bos)
        elif (folder / "tokenizer.json").exists() or any(folder.glob("vocab.*")):
            self._backend = _Fast(folder, bos, add_bos)
        else:
            raise UserError(f"{folder} has no tokenizer; save the model's tokenizer into that folder")

        ends = [self._backend.find(eos)] if eos else []
        for name in ("config.json", "generation_config.json"):
            stated = _settings(folder, name)
            listed = ((stated.get("text_config") or {}) | stated).get("eos_token_id")
            ends += listed if isinstance(listed, list) else [listed]
        known = [token for token in ends if token is not None]
        if not known:
            raise UserError(
                f"{folder} names no end-of-text token; set eos_token in its tokenizer_config.json"
            )
        self.eos: int = known[0]
        self.stops: frozenset[int] = frozenset(known)
        """Every token that ends an output. Chat models have several."""
        self.start: list[int] = self._backend.start
        """What the model expects before any text: its BOS token, or nothing."""
        self._bos_text: str = bos if bos and self.start else ""

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Return the ids that each text starts a sequence with: one BOS where the model uses one, no EOS."""
        return [self.start + ids for ids in self._backend.encode(texts)]

    def unknown(self) -> int | None:
        """Return the token that stands for what it cannot write, if it has one."""
        return self._backend.unknown

    def without_bos(self, template: str) -> str:
        """Drop a BOS that a template spells out, since `encode` adds it."""
        return template.removeprefix(self._bos_text)

    def encode_answers(
        self, prompts: Sequence[str], answers: Sequence[str]
    ) -> list[tuple[list[int], list[int]]]:
        """Return the ids of each prompt, as `encode` gives them, and of the answer that follows it."""
        joined = self.encode([prompt + answer for prompt, answer in zip(prompts, answers, strict=True)])
        return [
            (head, whole[len(head) :] if whole[: len(head)] == head else self._after_break(answer))
            for head, whole, answer in zip(self.encode(prompts), joined, answers, strict=True)
        ]

    def _after_break(self, answer: str) -> list[int]:
        """Encode an answer whose first token merged with the prompt's last, which generation cannot do."""
        # Alone, the answer could be given a leading space that it does not have.
        head, whole = self._backend.encode(["\n", "\n" + answer])
        return whole[len(head) :] if whole[: len(head)] == head else self._backend.encode([answer])[0]

    def decode(self, ids: Sequence[int]) -> str:
        return self._backend.decode(ids)


def copy_tokenizer(source: Path, target: Path) -> None:
    """Copy the tokenizer's files as they are, so that a saved model has exactly the ids it was trained on."""
    for path in {path for pattern in _FILES for path in source.glob(pattern) if path.is_file()}:
        shutil.copyfile(path, target / path.name)
