"""methods.md, which describes the run for an author to adapt, and the references.bib of what it cites."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from taiyaku.config.endpoints import Endpoint
from taiyaku.config.instructions import Instructions
from taiyaku.config.neurons import Neurons
from taiyaku.config.stage import read_record
from taiyaku.data.languages.codes import name_of
from taiyaku.engine.version import described_version
from taiyaku.report.paper.references import References
from taiyaku.report.paper.translation import translation_methods
from taiyaku.report.paper.wording import Names, counted, decoding, joined, span, text
from taiyaku.report.records import FinishedRun, all_work
from taiyaku.stats.comparisons import ALPHA
from taiyaku.stats.tables import read_table

METHODS, REFERENCES = "methods.md", "references.bib"

_START = (
    f"<!-- A run writes this file anew, so adapt a copy. Its citations are Pandoc's, from {REFERENCES}. -->"
)
_NAMED_LIBRARIES = {"torch": "PyTorch", "transformers": "Transformers", "peft": "PEFT"}


def _instructions(run: FinishedRun, config: Instructions, references: References) -> Iterator[str]:
    names, rows = Names(run, references), read_table(run.results / "instructions/scores.tsv")
    compared = read_record(run.results / "instructions/compared")
    yield (
        f"After Enomoto et al.{references.cite('enomoto2025')}, we compared instructions in English with "
        "instructions"
        f" in the language of the text, on {joined(map(names.model, config.models))}."
    )
    sets = (
        f"{text(work.folder.name.replace('.', ' in ', 1))} ({work.facts['kept']:,} instances of "
        f"{names.data(work.folder)})"
        for work in all_work(run, "instances")
    )
    yield f"The tasks were {joined(sets)}."
    if shots := [f"{task.shots} in {text(name)}" for name, task in config.tasks.items() if task.shots]:
        yield f"Further instances served as solved examples: {joined(shots)}."
    conditions = joined(text(row["instruction"]) for row in rows)
    wordings = span([int(row["wordings"]) for row in rows if row["wordings"]] or [1])
    yield f"The instructions were {conditions}, and a score is the mean over the {wordings} wordings of each."
    if translators := list(map(names.model, config.translators.values())):
        yield f"Machine-translated instructions came from {joined(translators)}."
    if any(not each["labels"] for each in compared["settings"]["sets"]):
        yield f"Answers were decoded by {decoding([dict(config.decode)])}, and matched with the gold answers."
    if any(row["labels"] for row in rows):
        tokens = "all its tokens" if config.label_scoring == "whole" else "its first token"
        yield f"In classification, the label with the highest probability of {tokens} was taken."
        if any(isinstance(model, Endpoint) for model in config.models):
            yield (
                "An endpoint was judged by the probabilities that it gave, or else by the label in its reply."
            )
    resamples = counted(compared["facts"]["resamples"], "resample")
    yield (
        f"95% intervals and two-sided tests come from a paired bootstrap{references.cite('koehn2004')} of"
        f" {resamples} (seed {run.study.statistics.seed}), and the tests include the"
        " variance between wordings. p-values were adjusted by Holm's "
        f"method{references.cite('holm1979')} within each"
        f" model, task and metric, and count as significant below {ALPHA}."
    )


def _neurons(run: FinishedRun, config: Neurons, references: References) -> Iterator[str]:
    names, texts, lape = Names(run, references), list(all_work(run, "language_text")), config.lape
    sources = [names.data(work.folder) for work in texts if "pairs" not in work.record["inputs"]]
    yield (
        f"We identified the language-specific neurons of {joined(map(names.model, config.models))} for"
        f" {joined(map(name_of, config.languages))} by LAPE{references.cite('tang2024')}, on"
        f" {span([work.facts['identify'] for work in texts])} sentences a language from"
        f" {joined(sources) or 'the test data'}."
    )
    yield (
        f"It selected the {100 * lape.share:g}% of neurons with the lowest entropy, among those above the"
        f" {lape.activity_quantile:g} quantile of activation probabilities, and gave each to the "
        "languages in which"
        f" it is above the {lape.language_quantile:g} quantile."
    )
    if any(all_work(run, "ablate_neurons")):
        yield (
            f"On up to {min(config.held_out, config.ablation_sentences):,} held-out sentences a language, "
            "we measured the"
            " perplexity with each language's neurons switched off, and with as many random ones."
        )
    if any(all_work(run, "dump_neurons")):
        yield (
            f"Their activity was read at the last prompt token of up to {config.instances:,} instances a "
            "language of"
            f" the task {text(config.task)}."
        )


def _software(run: FinishedRun, references: References) -> str:
    versions = defaultdict(list)
    for work in all_work(run):
        for library in _NAMED_LIBRARIES.keys() & work.record["versions"].keys():
            versions[library].append(work.record["versions"][library])
    used = [
        f"{name} {joined(versions[library], 'or')}"
        for library, name in _NAMED_LIBRARIES.items()
        if versions[library]
    ]
    return (
        f"The experiments were run with {described_version()}{references.cite('taiyaku')}"
        f"{f', on {joined(used)}' if used else ''}. The file config.yaml holds every setting."
    )


def write_methods(run: FinishedRun, folder: Path) -> None:
    study, references = run.study, References()
    paragraphs = [
        translation_methods(run, study.translation, references) if study.translation else [],
        list(_instructions(run, study.instructions, references)) if study.instructions else [],
        list(_neurons(run, study.neurons, references)) if study.neurons else [],
        [_software(run, references)],
    ]
    blocks = [_START, "# Methods", *(" ".join(sentences) for sentences in paragraphs if sentences)]
    (folder / METHODS).write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
    (folder / REFERENCES).write_text(references.bibtex(), encoding="utf-8")
