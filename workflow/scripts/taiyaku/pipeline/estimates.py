"""Rough sizes of a run's work, from what can be known without a network."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.datasets import DataSet
from taiyaku.config.formats import ORIGINAL
from taiyaku.config.study import Resources
from taiyaku.config.translation import Translation
from taiyaku.data.download import locate
from taiyaku.data.sources import resolve
from taiyaku.models.shapes import Shape, find_shape
from taiyaku.pipeline.run import Run

_OPERATIONS_PER_HOUR = 0.4 * 989e12 * 3600
_DECODED_PER_HOUR = 1000 * 3600
_BYTES_PER_TOKEN = 4
_COMPRESSION = 3
_TOKENS_PER_PAIR = 87
_TOKENS_PER_PROMPT = 25
_TOKENS_PER_PASS = 4096

ASSUMPTIONS = (
    "One H100 at 40% of its 989 TFLOPS in bfloat16. Training takes 6 operations per parameter and token, "
    "4 with LoRA, and 2 more with activation checkpointing.",
    f"A pair has {_TOKENS_PER_PAIR} tokens, as in the paper's corpus, and its prompt {_TOKENS_PER_PROMPT}. "
    f"A file of unknown length has a token per {_BYTES_PER_TOKEN} bytes, after unpacking to {_COMPRESSION} "
    "times its size if it is compressed. The filter and `corpus_band` drop nothing.",
    f"Decoding writes {_DECODED_PER_HOUR // 3600:,} tokens a second.",
    "Memory is for each GPU: 16 bytes per trained parameter (divided by resources.devices if "
    "resources.shard is on), 2 per parameter in bfloat16, and one pass's activations. For a model that only "
    "answers, it is the weights alone.",
    "Disk is what stays, without downloads. A running training job also keeps checkpoints, of up to 36 bytes "
    "per trained parameter.",
)


class Estimate(NamedTuple):
    work: str
    tokens: float | None = None
    memory: float | None = None
    gpu_hours: float | None = None
    disk: float | None = None


def training_memory(shape: Shape, trained: int, pass_tokens: int, resources: Resources) -> int:
    """Return the bytes on each GPU."""
    state = (16 * trained + 2 * shape.parameters) // (resources.devices if resources.shard else 1)
    return state + shape.activation_bytes(pass_tokens, 2, checkpointing=resources.activation_checkpointing)


class Estimates:
    """The whole config's work, done or not."""

    def __init__(self, run: Run) -> None:
        self._resources = run.study.resources
        self.unknown: list[str] = []
        """What could not be checked or estimated."""
        self.rows: list[Estimate] = []
        study = run.study
        if study.translation:
            self.rows += self._translation(study.translation)
            self.unknown.append(
                "the time of embedding, of COMET and of a baseline, where the config has them"
            )
        for section, number_bytes in self._answering_sections(run):
            for model in getattr(study, section).models:
                if shape := self._shape(model):
                    memory, disk = number_bytes * shape.parameters, 2 * shape.parameters
                    self.rows.append(Estimate(f"{section}: {model}", memory=memory, disk=disk))
            self.unknown.append(f"the time of `{section}`")

    @staticmethod
    def _answering_sections(run: Run) -> Iterator[tuple[str, int]]:
        if instructions := run.study.instructions:
            yield "instructions", 4 if instructions.decode.precision == "float32" else 2
        if neurons := run.study.neurons:
            yield "neurons", 4 if neurons.precision == "float32" else 2

    def _shape(self, model: str) -> Shape | None:
        shape = find_shape(model)
        if not shape:
            self.unknown.append(f"the size of {model}: it is not downloaded, or of an unlisted architecture")
        return shape

    def _pairs(self, config: Translation, data: DataSet, direction: str | None = None) -> float | None:
        """Return the number of pairs that serve a direction."""
        if data.split or data.sample or data.size:
            return getattr(config.split, data.split) if data.split else data.sample or data.size
        source = resolve(data, config.languages, "")
        sizes = [part.size for part in source.parts if not direction or part.direction in (None, direction)]
        if all(sizes):
            return sum(size or 0 for size in sizes)
        paths: list[Path | None] = [*source.local_paths, *map(locate, source.remote_files)]
        if paths and all(paths):
            packed = (".gz", ".xz", ".zst", ".bz2", ".parquet")
            size = sum(p.stat().st_size * (_COMPRESSION if p.suffix in packed else 1) for p in paths if p)
            return size / _BYTES_PER_TOKEN / _TOKENS_PER_PAIR
        if (line := f"the size of {source.label}") not in self.unknown:
            self.unknown.append(line)
        return None

    def _total(self, config: Translation, sets: list[DataSet], directions: list[str]) -> float | None:
        counts = [self._pairs(config, data, direction) for data in sets for direction in directions]
        return None if None in counts else sum(count or 0 for count in counts)

    def _training(
        self, work: str, shape: Shape, rank: int | None, tokens: float | None, pass_tokens: int, runs: int
    ) -> Estimate:
        trained = shape.adapter_parameters(rank) if rank else shape.parameters
        operations = (4 if rank else 6) + 2 * self._resources.activation_checkpointing
        return Estimate(
            f"{runs} × {work}",
            tokens and tokens * runs,
            training_memory(shape, trained, pass_tokens, self._resources),
            tokens and operations * shape.parameters * tokens * runs / _OPERATIONS_PER_HOUR,
            4 * trained * runs,
        )

    def _pass_tokens(self, rule: str, length: int, batch_size: int) -> int:
        rows = self._resources.micro_batch.get(rule) or max(1, _TOKENS_PER_PASS // length)
        return length * min(rows, batch_size)

    def _translation(self, config: Translation) -> Iterator[Estimate]:
        if small := config.small_model:
            width = small.width
            shape: Shape | None = Shape(
                small.layers, width, 4 * width, small.vocabulary, width, width, tied=True
            )
        else:
            shape = self._shape(config.model)
        pairs = self._pairs(config, config.corpus)
        tokens = pairs and pairs * _TOKENS_PER_PAIR
        trained = {name for name in config.compared_formats if name != ORIGINAL}
        while (
            parents := {config.known_formats[name].parent or ORIGINAL for name in trained}
            - trained
            - {ORIGINAL}
        ):
            trained |= parents
        # The text as imported and as filtered, each about half its plain size, and 4 bytes a packed token.
        yield Estimate("corpus", tokens, disk=tokens and tokens * (_BYTES_PER_TOKEN + 4 * len(trained)))
        if not shape:
            return
        if trained:
            pretrain = config.pretrain
            at_once = self._pass_tokens("pretrain", pretrain.block_size, pretrain.batch_size)
            yield self._training(
                "pretrain", shape, None, tokens and tokens * pretrain.epochs, at_once, len(trained)
            )
        length = _TOKENS_PER_PAIR + _TOKENS_PER_PROMPT
        decoded: list[float | None] = []
        for tuning in config.finetune.tunings:
            sft = config.finetune.for_tuning(tuning)
            directions = sft.directions or config.directions
            formats = len(tuning.formats or config.compared_formats)
            examples = self._total(config, [config.corpus] if tuning.corpus_band else sft.train, directions)
            yield self._training(
                f"finetune {tuning.name}",
                shape,
                sft.lora.rank if tuning.method == "lora" else None,
                examples and examples * length * sft.epochs,
                self._pass_tokens("finetune", length, sft.batch_size),
                formats,
            )
            decoded += [self._total(config, list(config.test_sets.values()), directions)] * formats
        written = None if None in decoded else sum(n or 0 for n in decoded) * _TOKENS_PER_PAIR / 2
        yield Estimate("translate", written, 2 * shape.parameters, written and written / _DECODED_PER_HOUR)
