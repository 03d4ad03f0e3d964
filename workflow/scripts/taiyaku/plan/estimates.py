"""Rough sizes of a run's work, from what can be known without a network."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.datasets import DataSet
from taiyaku.config.neurons import in_translation
from taiyaku.config.training import Lora
from taiyaku.config.translation import Translation
from taiyaku.data.download import locate
from taiyaku.models.shapes import Shape, find_shape
from taiyaku.plan.gpu_fit import LONGEST_EXAMPLE, USABLE, Gpus, Memory, Need, TranslationNeeds, number_bytes
from taiyaku.plan.grid import PlannedJob
from taiyaku.plan.model_checks import find_coverage, starting_shape
from taiyaku.plan.requests import BYTES_PER_TOKEN, planned_requests
from taiyaku.plan.run import Run
from taiyaku.plan.study_data import PlannedCorpus
from taiyaku.stats.verdicts import listed
from taiyaku.translation.training.coverage import Coverage, refusal
from taiyaku.translation.training.mixture import Stratum, wanted_tokens

_OPERATIONS_PER_HOUR = 0.4 * 989e12 * 3600
_H100_BYTES = 80 << 30
_DECODED_PER_HOUR = 1000 * 3600
_COMPRESSION = 3
_TOKENS_PER_PAIR = 87
_TOKENS_PER_PROMPT = 25

ASSUMPTIONS = (
    "One H100 at 40% of its 989 TFLOPS in bfloat16. Training takes 6 operations per parameter and token, "
    "4 with an adapter, and 2 more with activation checkpointing. Hours leave out what 4-bit weights, "
    "sharding and offloading cost.",
    f"A pair has {_TOKENS_PER_PAIR} tokens, as in the paper's corpus, and its prompt {_TOKENS_PER_PROMPT}. "
    f"A file of unknown length has a token per {BYTES_PER_TOKEN} bytes, after unpacking to {_COMPRESSION} "
    "times its size if it is compressed. The filter and `corpus_band` drop nothing.",
    f"Decoding writes {_DECODED_PER_HOUR // 3600:,} tokens a second, divided by the number of beams.",
    f"Memory is the peak of the tensors on each GPU, which may fill {USABLE:.0%} of it. `precision: auto` is "
    f"bfloat16, and the longest SFT example or prompt has {LONGEST_EXAMPLE} tokens. For `instructions` and "
    "`neurons` it is the weights alone.",
    "Batches are as large as a run would choose for the GPU, which is an H100 of 80 GiB if none is known.",
    "Disk is what stays, without downloads. A running training job also keeps checkpoints, of up to 36 bytes "
    "per trained parameter.",
)


class Estimate(NamedTuple):
    work: str
    tokens: float | None = None
    memory: float | None = None
    gpu_hours: float | None = None
    disk: float | None = None


class Estimates:
    """The whole config's work, done or not."""

    def __init__(self, run: Run, gpus: Gpus | None = None) -> None:
        self.resources, self._gpu_bytes = run.study.resources, gpus.size if gpus else _H100_BYTES
        self.unknown: list[str] = []
        """What could not be checked or estimated."""
        self.rows: list[Estimate] = []
        self.needs: list[Need] = []
        self.coverage: list[Coverage] = []
        self.refusals: list[str] = []
        self.requests = planned_requests(run)
        study = run.study
        if translation := run.translation:
            self._sets = translation.sets
            for labels, config in translation.config.combinations.items():
                jobs = [job for job in translation.grid.jobs.values() if job.config is config]
                values = ", ".join(map(" ".join, zip(translation.config.levels, labels, strict=True)))
                for row in self._translation(config, jobs):
                    self.rows.append(row._replace(work=f"{row.work} ({values})") if values else row)
            self._check_tokenizers(translation.config)
            self.unknown.append(
                "the time of embedding, synthetic pairs, COMET and outside systems, where the config has them"
            )
        for section, precision in self._answering_sections(run):
            for model in (each for each in getattr(study, section).models if isinstance(each, str)):
                # The translation study's own models have their rows above.
                if not (section == "neurons" and in_translation(model)) and (shape := self._shape(model)):
                    self.rows.append(self._answering(f"{section}: {model}", shape, precision))
            self.unknown.append(f"the time of `{section}`")

    def _check_tokenizers(self, study: Translation) -> None:
        starts = {
            (config.model, tuple(self._sets[each.entry.data] for each in self._sets.mixture(config))): config
            for config in study.combinations.values()
            if config.named_corpora and not config.small_model
        }
        for (_, corpora), config in starts.items():
            if not (found := find_coverage(config, corpora)):
                self.unknown.append(f"the tokenizer of {config.model}: it or the corpus is not downloaded")
            self.coverage += found
        self.refusals += filter(None, (refusal(each, study.max_unknown) for each in self.coverage))

    @staticmethod
    def _answering_sections(run: Run) -> Iterator[tuple[str, str]]:
        if instructions := run.study.instructions:
            yield "instructions", instructions.decode.precision
        if neurons := run.study.neurons:
            yield "neurons", neurons.precision

    def _answering(self, work: str, shape: Shape, precision: str) -> Estimate:
        need = Need(work, "", lambda *_: Memory(number_bytes(precision) * shape.parameters))
        return Estimate(work, memory=self._memory(need), disk=2 * shape.parameters)

    def _shape(self, model: str) -> Shape | None:
        shape = find_shape(model)
        line = f"the size of {model}: it is not downloaded, or of an unlisted architecture"
        if not shape and line not in self.unknown:
            self.unknown.append(line)
        return shape

    def _pairs(self, config: Translation, data: DataSet, direction: str | None = None) -> float | None:
        """Return the number of rows that serve a direction."""
        if data.split or data.sample or data.size:
            return getattr(config.split, data.split) if data.split else data.sample or data.size
        source = self._sets[data].source
        sizes = [part.size for part in source.parts if not direction or part.direction in (None, direction)]
        if all(sizes):
            return sum(size or 0 for size in sizes)
        paths: list[Path | None] = [*source.local_paths, *map(locate, source.remote_files)]
        if paths and all(paths):
            packed = (".gz", ".xz", ".zst", ".bz2", ".parquet")
            size = sum(p.stat().st_size * (_COMPRESSION if p.suffix in packed else 1) for p in paths if p)
            return size / BYTES_PER_TOKEN / (_TOKENS_PER_PAIR / 2 * len(source.languages))
        if (line := f"the size of {source.label}") not in self.unknown:
            self.unknown.append(line)
        return None

    def _total(self, config: Translation, sets: list[DataSet], directions: list[str]) -> float | None:
        counts = [
            self._pairs(config, data, direction)
            for data in sets
            for direction in self._sets.held(config, [data], directions)
        ]
        return None if None in counts else sum(count or 0 for count in counts)

    def _mixture(self, config: Translation, corpora: Sequence[PlannedCorpus]) -> tuple[float | None, str]:
        """Return the tokens of one epoch, and words on the corpora that it repeats."""
        strata = []
        for number, corpus in enumerate(corpora):
            if not (rows := self._pairs(config, corpus.entry.data)):
                return None, ""
            strata.append(
                Stratum(
                    number, corpus.languages, rows * _TOKENS_PER_PAIR * max(0.5, len(corpus.languages) - 1)
                )
            )
        shares = [corpus.entry.share for corpus in corpora]
        wanted = wanted_tokens(strata, shares, config.temperature, config.languages[0])
        repeats = [
            f"{corpus.name} about {tokens / stratum.tokens:.1f} times"
            for corpus, stratum, tokens in zip(corpora, strata, wanted, strict=True)
            if tokens > 1.1 * stratum.tokens
        ]
        return sum(wanted), f", with {listed(repeats)}" if repeats else ""

    def _memory(self, need: Need) -> float:
        self.needs.append(need)
        return need.memory(self.resources, need.method, self._gpu_bytes).gpu

    def _training(self, need: Need, shape: Shape, lora: Lora, tokens: float | None, runs: int) -> Estimate:
        full = need.method == "full"
        operations = (6 if full else 4) + 2 * self.resources.activation_checkpointing
        return Estimate(
            f"{runs} × {need.work}",
            tokens and tokens * runs,
            self._memory(need),
            tokens and operations * shape.parameters * tokens * runs / _OPERATIONS_PER_HOUR,
            4 * (shape.parameters if full else shape.adapter_parameters(lora)) * runs,
        )

    def _translation(self, config: Translation, jobs: Sequence[PlannedJob]) -> Iterator[Estimate]:
        """`jobs` are those of one combination that no earlier one needs."""
        if not config.uses_model:
            return
        counts = Counter((job.rule, job.system and job.system.tuning) for job in jobs)
        shape = starting_shape(config) or self._shape(config.model)
        mixture = self._sets.mixture(config)
        tokens, passes = self._mixture(config, mixture) if mixture else (None, "")
        # The text as imported and as filtered, each about half its plain size, and 4 bytes a packed token.
        if copies := BYTES_PER_TOKEN * bool(counts["select_pairs", None]) + 4 * counts["pack", None]:
            yield Estimate("corpus" + passes, tokens, disk=tokens and tokens * copies)
        if not shape:
            return
        needs, pretrain = TranslationNeeds(config, shape), config.pretrain
        if runs := counts["pretrain", None]:
            limits = filter(None, [tokens and tokens * pretrain.epochs, pretrain.max_tokens])
            yield self._training(needs.pretrain(), shape, pretrain.lora, min(limits, default=None), runs)
        length = _TOKENS_PER_PAIR + _TOKENS_PER_PROMPT
        decodings: list[tuple[Need, list[str], int]] = []
        for number, tuning in enumerate(config.tunings):
            sft = config.sft(tuning)
            directions = self._sets.tuned_for(config, tuning)
            if runs := counts["finetune", tuning.name]:
                examples = self._total(
                    config,
                    [each.entry.data for each in mixture] if tuning.corpus_band else sft.train,
                    directions,
                )
                seen = examples and examples * length * sft.epochs
                yield self._training(needs.finetune(number), shape, sft.lora, seen, runs)
            if runs := counts["translate", tuning.name]:
                decodings.append((needs.translate(tuning), directions, runs))
        if runs := counts["translate_untuned", None]:
            decodings.append((needs.translate(None), self._sets.tuned, runs))
        for need, directions, runs in decodings:
            sets = [*config.test_sets.values(), *config.dev_sets]
            segments = self._total(config, sets, directions)
            written = segments and segments * runs * _TOKENS_PER_PAIR / 2
            hours = written and written * config.decode.beams / _DECODED_PER_HOUR
            yield Estimate(f"{runs} × {need.work}", written, self._memory(need), hours)
