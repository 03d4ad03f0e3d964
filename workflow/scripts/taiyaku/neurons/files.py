"""What the stages leave for each other: counts, each language's neurons, last-token dumps and losses."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from taiyaku.config.stage import FORMAT_VERSION
from taiyaku.stats.resampling import Array

IDENTIFY, HELD_OUT = "identify", "held_out"
"""The two parts of a language's text."""
INSTRUCTIONS = ("en", "tgt")
"""The two instructions whose prompts are compared."""
SPECIFIC, RANDOM = "specific", "random"
"""The two sets that are switched off for a language: its own neurons, and as many drawn at random."""


class Counts(NamedTuple):
    active: Array
    """[layers, width]: on how many tokens each neuron was active."""
    tokens: int
    widths: Sequence[int] | None = None
    """The number of neurons in each layer, if they differ. The rest of a row is none."""

    @property
    def probabilities(self) -> Array:
        return self.active / self.tokens


class Dump(NamedTuple):
    bits: Array
    """[prompts, layers, bytes], as `numpy.packbits` packs the last axis."""
    width: int
    prompts: list[dict[str, Any]]
    """The `id` of each prompt's instance, its number of `tokens`, and its `last_token`."""
    widths: Sequence[int] | None = None
    """As in `Counts`."""

    def active(self, prompt: int) -> Array:
        """Return one prompt's mask [layers, width]."""
        return np.unpackbits(self.bits[prompt], axis=-1, count=self.width).astype(bool)


class Losses(NamedTuple):
    """Every array has a number for each sentence of one language's text."""

    tokens: Array
    """How many tokens are predicted."""
    intact: Array
    """Their summed loss, in nats."""
    ablated: Mapping[tuple[str, str], Array]
    """The same with a set of neurons switched off, by the set's kind and language."""


def write_sentences(folder: Path, part: str, sentences: Sequence[str]) -> None:
    with (folder / f"{part}.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in sentences)


def read_records(path: Path) -> list[dict[str, Any]]:
    with path.open("rb") as file:
        return [json.loads(line) for line in file]


def read_sentences(folder: Path, part: str) -> list[str]:
    return [record["text"] for record in read_records(folder / f"{part}.jsonl")]


def write_counts(folder: Path, part: str, counts: Counts) -> None:
    arrays = {"active": counts.active, "tokens": np.array([counts.tokens], dtype=np.int64)}
    arrays |= {"widths": np.array(counts.widths, dtype=np.int64)} if counts.widths else {}
    (folder / f"{part}.safetensors").write_bytes(safetensors.numpy.save(arrays))


def has_counts(folder: Path, part: str) -> bool:
    return (folder / f"{part}.safetensors").exists()


def read_counts(folder: Path, part: str) -> Counts:
    arrays = safetensors.numpy.load_file(folder / f"{part}.safetensors")
    return Counts(
        arrays["active"], int(arrays["tokens"][0]), arrays["widths"].tolist() if "widths" in arrays else None
    )


def write_neurons(folder: Path, neurons: Mapping[str, Array]) -> None:
    """Write each language's mask [layers, width] as a list of neuron numbers for each layer."""
    listed = {
        "format_version": FORMAT_VERSION,
        "width": next(iter(neurons.values())).shape[1],
        "neurons": {
            name: [np.flatnonzero(layer).tolist() for layer in mask] for name, mask in neurons.items()
        },
    }
    (folder / "neurons.json").write_text(json.dumps(listed) + "\n", encoding="utf-8")


def read_neurons(folder: Path) -> dict[str, Array]:
    listed = json.loads((folder / "neurons.json").read_bytes())
    numbers = np.arange(listed["width"])
    return {
        name: np.stack([np.isin(numbers, layer) for layer in layers])
        for name, layers in listed["neurons"].items()
    }


def write_dump(folder: Path, dump: Dump) -> None:
    np.save(folder / "active.npy", dump.bits, allow_pickle=False)
    index = {"format_version": FORMAT_VERSION, "width": dump.width, "prompts": dump.prompts}
    index |= {"widths": dump.widths} if dump.widths else {}
    (folder / "index.json").write_text(json.dumps(index, indent=1) + "\n", encoding="utf-8")


def read_dump(folder: Path) -> Dump:
    index = json.loads((folder / "index.json").read_bytes())
    return Dump(
        np.load(folder / "active.npy", mmap_mode="r"), index["width"], index["prompts"], index.get("widths")
    )


def write_losses(folder: Path, losses: Losses) -> None:
    arrays = {"tokens": losses.tokens, "intact": losses.intact}
    arrays |= {f"{kind}.{language}": sums for (kind, language), sums in losses.ablated.items()}
    (folder / "losses.safetensors").write_bytes(safetensors.numpy.save(arrays))


def read_losses(folder: Path) -> Losses:
    arrays = safetensors.numpy.load_file(folder / "losses.safetensors")
    tokens, intact = arrays.pop("tokens"), arrays.pop("intact")
    # Neither a kind nor a language code holds a dot.
    return Losses(tokens, intact, {name.partition(".")[::2]: arrays[name] for name in sorted(arrays)})
