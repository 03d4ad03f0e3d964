"""What the paragraphs of methods.md share. They take each figure from a job's record, and so say what ran."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from taiyaku.config.stage import read_record
from taiyaku.report import markdown
from taiyaku.report.blocks import visible
from taiyaku.report.paper.references import References
from taiyaku.report.records import FinishedRun, all_work, data_terms


def text(words: object) -> str:
    """Pandoc would take an at sign for a citation."""
    return markdown.escape(visible(str(words))).replace("@", "\\@")


def joined(items: Iterable[str], last: str = "and") -> str:
    *others, final = list(dict.fromkeys(items)) or [""]
    return f"{', '.join(others)} {last} {final}" if others else final


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def values(holders: Iterable[Mapping[str, Any]], key: str) -> str:
    """In a sweep, a setting has several."""
    found = (holder[key] for holder in holders)
    return joined(
        (
            f"{each:,}" if isinstance(each, int) else f"{each:g}" if isinstance(each, float) else text(each)
            for each in found
        ),
        "or",
    )


def span(numbers: Sequence[int]) -> str:
    return " to ".join(f"{each:,}" for each in dict.fromkeys([min(numbers), max(numbers)]))


def decoding(settings: Iterable[Mapping[str, Any]]) -> str:
    def search(each: Mapping[str, Any]) -> str:
        if each.get("temperature"):
            top_k = f", top-k {each['top_k']}" if each.get("top_k") else ""
            return (
                f"sampling (temperature {each['temperature']:g}, top-p {each['top_p']:g}{top_k}, seed "
                f"{each['seed']})"
            )
        return f"beam search of width {each['beams']}" if each.get("beams", 1) > 1 else "greedy search"

    return joined((f"{search(each)} for up to {each['max_new_tokens']} tokens" for each in settings), "or")


class Names:
    """Names a run's models and data, each with its citation."""

    def __init__(self, run: FinishedRun, references: References) -> None:
        self._references = references
        fetched = all_work(run, "fetch_model", "fetch_comet")
        self._revisions = {work.facts["model"]: work.facts.get("revision") for work in fetched}
        self._sets = {
            work.record["settings"]["id"]: work.facts["revision"] for work in all_work(run, "fetch_dataset")
        }

    def model(self, name: object) -> str:
        name = str(name)
        if name.startswith("jparacrawl/"):
            return text(name) + self._references.cite("morishita2022")
        if "lealla" in name.lower():
            return text(name) + self._references.cite("mao2023")
        revision = self._revisions.get(name)
        return text(name) + (self._references.on_the_hub(name, revision) if revision else "")

    def data(self, folder: Path) -> str:
        settings, terms = read_record(folder)["settings"], data_terms(folder)
        if (hub := settings["source"].get("hub")) and hub["id"] in self._sets:
            return text(terms.name) + self._references.on_the_hub(hub["id"], self._sets[hub["id"]], data=True)
        return text(terms.name) + self._references.credit(terms.credit, settings.get("languages", ()))
