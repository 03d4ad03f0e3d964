"""The instruction paper's tables 1 to 3, with where data and texts came from and what was left out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from taiyaku.config.instructions import ENGLISH
from taiyaku.config.stage import Facts
from taiyaku.instructions.findings import is_main, with_one_wording
from taiyaku.instructions.records import INSTRUCTIONS, MEAN, Condition
from taiyaku.report.blocks import Cell, Table
from taiyaku.report.markdown import escape
from taiyaku.stats.comparisons import ALPHA, is_marked
from taiyaku.stats.tables import Row, grouped
from taiyaku.stats.verdicts import listed

_DROPPED = {
    "no_answer": "rows without an answer",
    "empty_field": "rows with an empty field",
    "answer_of_several_lines": "rows whose answer has several lines, of which a model's first is scored",
    "repeats_example": "rows with the text of a solved example",
}

_LABELLING = {
    "by_probability": "were read from its log-probabilities",
    "by_name": "were matched in its text for want of telling log-probabilities",
    "no_label": "count as wrong for naming no single label",
}

_STAR = f"* marks a difference from en at p < {ALPHA}, after Holm's correction."
_MEAN = (
    "A mean leaves out English data, and needs its instruction in every other language. The scores by"
    " language have the rest."
)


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


def _served_notes(counts: Sequence[Facts]) -> Iterator[str]:
    for each in counts:
        if reasons := _listed_counts(each.get("unanswered", {})):
            yield (
                f"In {escape(each['task'])} ({each['language']}), of its requests {reasons}, so"
                f" {each['left_out']:,} of {each['instances']:,} instances are left out under all "
                "instructions."
            )
    found = {words: sum(each.get(key, 0) for each in counts) for key, words in _LABELLING.items()}
    if ways := _listed_counts(found):
        yield f"Of its choices of a label, {ways}."


def _listed_counts(counts: Mapping[str, int]) -> str:
    parts = [f"{count:,} {words}" for words, count in counts.items() if count]
    return listed(parts) if parts else ""


def _model_notes(model: str, ran: Facts, counts: Sequence[Facts]) -> Iterator[str]:
    if served := ran.get("endpoint"):
        yield (
            f"{escape(served)} ran on a server, which may add a system prompt and decoding settings of "
            "its own."
        )
        yield from _served_notes([each for each in counts if each["model"] == model])
        yield from map(escape, ran["warnings"])
    elif ran["chat_template"]:
        yield f"{escape(model)} ran with its chat template, and no system prompt."
    else:
        yield f"{escape(model)} ran without a chat template."
    if (decode := ran["decode"]) and decode["temperature"]:
        text = f"It sampled with temperature {decode['temperature']:g}, top-p {decode['top_p']:g}"
        yield text + (
            "."
            if served
            else (
                f", top-k {decode['top_k'] or 'off'} and repetition penalty {decode['repetition_penalty']:g}."
            )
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
        yield f"{listed(names)} texts {escape(remark)}: {places}."


def instruction_notes(
    facts: Facts, remarks: Sequence[tuple[Condition, str]], not_run: Sequence[tuple[Condition, str]]
) -> list[str]:
    notes = [*_data_notes(facts["sets"]), *_text_notes(remarks)]
    for reason, places in _places((reason, each.task, each.language) for each, reason in not_run).items():
        notes.append(f"Not run in {places}: {reason}.")
    for model, ran in facts["models"].items():
        notes.append(" ".join(_model_notes(model, ran, facts["counts"])))
    return notes


def one_wording_notes(scores: Sequence[Row]) -> list[str]:
    tasks = ", ".join(dict.fromkeys(row["task"] for row in with_one_wording(scores)))
    text = f"An instruction of {tasks} has one wording, so its tests compare texts and not languages."
    return [text] if tasks else []


def _over_languages(scores: Sequence[Row]) -> list[Row]:
    """Keep each task's means, or the rows of its one language."""
    kept = []
    for own in grouped(scores, "task").values():
        languages = {row["language"] for row in own}
        languages = languages - {ENGLISH} or languages
        kept += [row for row in own if row["language"] in (languages if len(languages) == 1 else {MEAN})]
    return kept


def _cell(row: Row, rivals: Sequence[Row]) -> Cell:
    score = float(row["score"])
    star = is_marked(row["p_adjusted"])
    if row["metric"] == "not_found":
        # A mean over wordings need not be whole.
        count = round(score * int(row["n"]) / 100, 9)
        return Cell(f"{count:.1f}".removesuffix(".0"), count, star=star)
    scores = {float(each["score"]) for each in rivals}
    bold = is_main(row) and len(scores) > 1 and score == max(scores)
    above = is_main(row) and bool(row["delta"]) and float(row["delta"]) > 0
    return Cell(f"{score:.2f}", score, bold=bold, underline=above, star=star)


def _spread(row: Row, _: Sequence[Row]) -> Cell:
    return Cell(f"{float(row['wording_sd']):.2f} ({row['wordings']})", float(row["wording_sd"]))


def _share(row: Row, _: Sequence[Row]) -> Cell:
    return Cell(f"{float(row['predicted']):.0f} ({float(row['gold']):.0f})", float(row["predicted"]))


def _table(
    name: str,
    caption: str,
    rows: Sequence[Row],
    keys: Sequence[str],
    notes: Sequence[str],
    folded: bool = False,
    cell: Callable[[Row, Sequence[Row]], Cell] = _cell,
) -> Table:
    models = list(dict.fromkeys(row["model"] for row in rows))
    lines: list[list[Cell | str]] = []
    for place, together in grouped(rows, *keys).items():
        rivals = grouped(together, "model")
        for (instruction,), own in grouped(together, "instruction").items():
            cells = {row["model"]: cell(row, rivals[row["model"],]) for row in own}
            lines.append([*place, instruction, *(cells.get(model, "") for model in models)])
    words = [key.capitalize() for key in (*keys, "instruction")]
    # A model's folder may be called anything, and two columns cannot share a name.
    header = [*words, *(f"./{model}" if model in words else model for model in models)]
    return Table(f"instructions.{name}", caption, header, lines, notes, len(words), folded)


def instruction_tables(scores: Sequence[Row], shares: Sequence[Row]) -> dict[str, Table]:
    """Return those of the tables that have rows, by what they show, from scores.tsv and label_shares.tsv."""
    means, apart = _over_languages(scores), [row for row in scores if row["language"] != MEAN]
    main = [row for row in apart if is_main(row)]

    def of(metric: str, rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows if row["metric"] == metric]

    star = " ".join([_STAR, *one_wording_notes(scores)])
    marks = f"The best instruction for a model is bold, and one above en is underlined. {star}"
    tables = {
        "scores": _table(
            "scores",
            "Accuracy, or macro-F1 where there are labels, as the mean over languages",
            [row for row in means if is_main(row)],
            ("task", "labels"),
            [marks, _MEAN],
        ),
        "by_language": _table(
            "by-language",
            "The scores by language",
            main,
            ("task", "labels", "language"),
            [marks],
            folded=True,
        ),
        "wordings": _table(
            "wordings",
            "Spread between wordings: the standard deviation of their scores (number of wordings)",
            [row for row in main if row["wording_sd"]],
            ("task", "labels", "language"),
            ["The scores are means over the wordings, and their tests count the wordings as a sample."],
            cell=_spread,
        ),
        "label_shares": _table(
            "label-shares",
            "How often each label is predicted, in percent (its share of the gold labels)",
            shares,
            ("task", "labels", "language", "label"),
            ["A model that always picks one label says nothing about the instructions."],
            folded=True,
            cell=_share,
        ),
        "same_output": _table(
            "same-output",
            "Outputs equal to those under en, in percent",
            of("same_output", apart),
            ("task", "labels", "language"),
            [],
            folded=True,
        ),
        "off_target": _table(
            "off-target",
            "Answers in another language, in percent, as the mean over languages",
            of("off_target", means),
            ("task",),
            [star],
        ),
        "off_target_by_language": _table(
            "off-target-by-language",
            "Answers in another language, in percent, by language",
            of("off_target", apart),
            ("task", "language"),
            [star],
            folded=True,
        ),
        "not_found": _table(
            "not-found",
            "Answers which say that the passage has none, as a count",
            of("not_found", apart),
            ("task", "language"),
            [star],
        ),
    }
    return {key: table for key, table in tables.items() if table.rows}
