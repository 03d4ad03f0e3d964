"""The requests that a config makes of its endpoints, and their tokens, from what is at hand."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from taiyaku.config.base import fill, language_pair
from taiyaku.config.datasets import DataSet
from taiyaku.config.endpoints import Endpoint
from taiyaku.data.download import RemoteFile, locate
from taiyaku.data.rows import read_rows
from taiyaku.instructions.instances import read_instances
from taiyaku.instructions.translate_texts import MOST_TOKENS
from taiyaku.models.endpoints.served import LABEL_TOKENS
from taiyaku.models.prompts import prompt_template
from taiyaku.plan.instruction_jobs import InstructionJobs
from taiyaku.plan.run import Run
from taiyaku.plan.translation_jobs import TranslationJobs

BYTES_PER_TOKEN = 4
_TOKENS_PER_SENTENCE = 44
MOST_COUNTED = 1_000_000
"""Rows of one set. Reading more would keep `plan` waiting."""


class Requests(NamedTuple):
    work: str
    endpoint: Endpoint
    number: int | None
    """None if the data is not at hand."""
    tokens_read: float | None
    limit: int
    """The most tokens of one reply, without reasoning."""

    @property
    def most_written(self) -> int | None:
        return self.number and self.number * (self.limit + self.endpoint.reasoning_tokens)


def _tokens(texts: Iterable[str]) -> float:
    return sum(len(text.encode()) for text in texts) / BYTES_PER_TOKEN


def _sources(jobs: TranslationJobs, data: DataSet, direction: str) -> tuple[int, float] | None:
    """Return the number of sources in a direction, and their mean tokens. Monolingual text counts by line."""
    if data.split:
        corpora = jobs.sets.split_from(jobs.config)
        return getattr(jobs.config.split, data.split) * len(corpora), _TOKENS_PER_SENTENCE
    source, languages = jobs.sets[data]
    if source.hub or not all(map(locate, source.remote_files)):
        return None
    places = [languages.index(code) for code in language_pair(direction) if code in languages]
    rows, count, tokens, read = read_rows(source, languages, complete=False, warn=lambda _: None), 0, 0.0, 0
    for row in islice(rows, MOST_COUNTED):
        if all(sides := [row.sides[place] or "" for place in places]) and row.direction in (None, direction):
            texts = list(filter(str.strip, sides[0].splitlines())) if len(places) == 1 else sides[:1]
            count, tokens, read = count + len(texts), tokens + _tokens(texts), read + 1
    if not count or (next(rows, None) and not data.sample):
        return None
    return round(count * min(1, (data.sample or read) / read)), tokens / count


def _translating(
    work: str, endpoint: Endpoint, sources: tuple[int, float] | None, prompt: str, limit: int
) -> Requests:
    if not sources:
        return Requests(work, endpoint, None, None, limit)
    frame = _tokens([fill(prompt, {"source": "", "target": ""})])
    return Requests(work, endpoint, sources[0], sources[0] * (sources[1] + frame), limit)


def _translation(jobs: TranslationJobs) -> Iterator[Requests]:
    config = jobs.config
    for system, outside in jobs.outside.items():
        own = config.outside[system]
        for part, (name, direction) in outside.parts.items():
            if isinstance(model := outside.named.get(direction), Endpoint):
                prompt = own.prompt_for(direction) or prompt_template(
                    *language_pair(direction), config.prompts
                )
                sources, decode = (
                    _sources(jobs, config.test_sets[name], direction),
                    own.own_decode(config.decode),
                )
                yield _translating(f"{system} on {part}", model, sources, prompt, decode.max_new_tokens)
    made = set()
    for each in jobs.combinations:
        for corpus in each.data.mixture:
            entry, imported = corpus.planned.entry, corpus.imported
            if (synthesis := entry.translate) and isinstance(synthesis.model, Endpoint):
                if (shards := tuple(jobs.grid.jobs[imported].inputs["translated"])) in made:
                    continue
                made.add(shards)
                languages = jobs.sets[entry.data].languages[0], synthesis.into
                yield _translating(
                    f"synthetic pairs of {corpus.planned.name}",
                    synthesis.model,
                    _sources(jobs, entry.data, "-".join(languages)),
                    prompt_template(*languages, each.config.prompts),
                    synthesis.decode.max_new_tokens,
                )


def _prompts(jobs: InstructionJobs, task: str, language: str) -> tuple[int, float] | None:
    """Return the number of a set's prompts under all conditions, and their tokens."""
    settings = jobs.instance_settings[f"{task}.{language}"]
    if isinstance(settings.source.file, RemoteFile) and not locate(settings.source.file):
        return None
    instances, shots, _ = read_instances(settings)
    fields = fmean(_tokens(each["fields"].values()) for each in instances)
    conditions = (each for each in jobs.conditions.values() if (each.task, each.language) == (task, language))
    wordings = [wording for each in conditions for wording in jobs.wordings(each)]
    each_instance = (_tokens(wordings) + len(wordings) * fields) * (1 + len(shots))
    return len(instances) * len(wordings), len(instances) * each_instance


def _instructions(jobs: InstructionJobs, limit: int) -> Iterator[Requests]:
    for name, endpoint in jobs.served.items():
        for part, settings in jobs.translations.get(name, {}).items():
            lines = [
                line for wording in settings["wordings"] for line in wording.splitlines() if line.strip()
            ]
            yield Requests(
                f"translating the texts of {part}", endpoint, len(lines), 2 * _tokens(lines), MOST_TOKENS
            )
        for task, whole in jobs.tasks.items() if name in jobs.models else []:
            for language in whole.data:
                number, tokens = _prompts(jobs, task, language) or (None, None)
                room = LABEL_TOKENS if whole.labels else limit
                yield Requests(f"answers to {task} ({language})", endpoint, number, tokens, room)


def planned_requests(run: Run) -> Sequence[Requests]:
    """Return those of the whole config, done or not."""
    found = list(_translation(run.translation)) if run.translation else []
    if run.instructions and run.study.instructions:
        found += _instructions(run.instructions, run.study.instructions.decode.max_new_tokens)
    return found
