"""What a reader of the instruction tables must know: where data and texts came from, and what is missing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from taiyaku.config.job import Facts
from taiyaku.instructions.conditions import INSTRUCTIONS, Condition
from taiyaku.report.markdown import escape

_DROPPED = {
    "no_answer": "rows without an answer",
    "empty_field": "rows with an empty field",
    "answer_of_several_lines": "rows whose answer has several lines, of which a model's first is scored",
    "repeats_example": "rows with the text of a solved example",
}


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
    shown = _places(
        (str(count), each["task"], each["language"])
        for each in sets
        if (count := each["dropped"].get("example"))
    )
    for count, places in shown.items():
        yield f"Solved examples before each prompt, the same under every instruction: {count} in {places}."
    for each in sets:
        dropped = [
            f"left out {text}: {count:,}"
            for key, text in _DROPPED.items()
            if (count := each["dropped"].get(key))
        ]
        if remarks := each["warnings"] + dropped:
            yield escape(f"{each['name']}: {'; '.join(remarks)}.")


def _model_notes(model: str, ran: Facts, counts: Sequence[Facts]) -> Iterator[str]:
    how = (
        "with its chat template, and no system prompt" if ran["chat_template"] else "without a chat template"
    )
    yield f"{escape(model)} ran {how}."
    if (decode := ran["decode"]) and decode["temperature"]:
        yield (
            f"It sampled with temperature {decode['temperature']:g}, top-p {decode['top_p']:g}, "
            f"top-k {decode['top_k'] or 'off'} and repetition penalty {decode['repetition_penalty']:g}."
        )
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


def _text_notes(remarks: Sequence[tuple[Condition, str]]) -> Iterator[str]:
    """Name instructions together only where a remark holds for them in the same places."""
    instructions = defaultdict(list)
    for name in INSTRUCTIONS:
        own = ((remark, each.task, each.language) for each, remark in remarks if each.instruction == name)
        for remark, places in _places(own).items():
            instructions[remark, places].append(f"`{name}`")
    for (remark, places), names in instructions.items():
        listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
        yield f"{listed} texts {escape(remark)}: {places}."


def instruction_notes(
    facts: Facts, remarks: Sequence[tuple[Condition, str]], not_run: Sequence[tuple[Condition, str]]
) -> list[str]:
    notes = [*_data_notes(facts["sets"]), *_text_notes(remarks)]
    for reason, places in _places((reason, each.task, each.language) for each, reason in not_run).items():
        notes.append(f"Not run in {places}: {reason}.")
    for model, ran in facts["models"].items():
        notes.append(" ".join(_model_notes(model, ran, facts["counts"])))
    return notes
