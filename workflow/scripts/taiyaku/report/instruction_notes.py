"""What a reader of the instruction tables must know: where data and texts came from, and what is missing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from taiyaku.config.job import Facts
from taiyaku.instructions.conditions import Condition
from taiyaku.report.markdown import escape

_DROPPED = {"no_answer": "rows without an answer", "empty_field": "rows with an empty field"}


def _places(notes: Iterable[tuple[str, str, str]]) -> dict[str, str]:
    """Gather the tasks and languages that each note applies to, as in `ls (de, fr) and rc (de)`."""
    found: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for note, task, language in notes:
        found[note][task][language] = None
    return {
        note: ", ".join(f"{escape(task)} ({', '.join(languages)})" for task, languages in tasks.items())
        for note, tasks in found.items()
    }


def _data_notes(sets: Sequence[Facts]) -> Iterator[str]:
    described = _places((each["note"], each["task"], each["language"]) for each in sets if each["note"])
    yield from (f"The data of {places} is {note}." for note, places in described.items())
    for each in sets:
        dropped = [
            f"left out {text}: {count:,}"
            for key, text in _DROPPED.items()
            if (count := each["dropped"].get(key))
        ]
        if remarks := each["warnings"] + dropped:
            yield escape(f"{each['name']}: {'; '.join(remarks)}.")


def _model_notes(model: str, templated: bool, counts: Sequence[Facts]) -> Iterator[str]:
    yield f"{escape(model)} ran {'with its' if templated else 'without a'} chat template."
    texts = {
        ("too_long", "instances"): "Too long for it under some instruction, and so left out under all",
        ("truncated", "answers"): "Answers that reached max_new_tokens",
    }
    for (part, whole), text in texts.items():
        if shares := [
            f"{each[part]:,} of {each[whole]:,} in {escape(each['task'])} ({each['language']})"
            for each in counts
            if each["model"] == model and each[part]
        ]:
            yield f"{text}: {', '.join(shares)}."


def instruction_notes(
    facts: Facts, origins: Sequence[tuple[Condition, str]], not_run: Sequence[tuple[Condition, str]]
) -> list[str]:
    notes = list(_data_notes(facts["sets"]))
    instructions = defaultdict(list)
    for condition, origin in origins:
        instructions[origin].append(f"`{condition.instruction}`")
    for origin, places in _places((origin, each.task, each.language) for each, origin in origins).items():
        names = " and ".join(dict.fromkeys(instructions[origin]))
        notes.append(f"{names} texts {escape(origin)}: {places}.")
    for reason, places in _places((reason, each.task, each.language) for each, reason in not_run).items():
        notes.append(f"Not run in {places}: {reason}.")
    for model, templated in facts["chat_template"].items():
        notes.append(" ".join(_model_notes(model, templated, facts["counts"])))
    return notes
