"""Instruction data for translation, in the layouts of Alpaca and of chats. Its records may run either way."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.lines import Text
from taiyaku.data.formats.parallel.prompt_wording import Wording
from taiyaku.data.formats.request import COLUMNS_SETTING, OTHER_LANGUAGES, UNTRANSLATED, PairRequest, oriented
from taiyaku.data.formats.tables.columns import as_text
from taiyaku.data.formats.tables.records import first_record, records
from taiyaku.data.formats.tables.table_pairs import HOLDS_NO_OUTPUT, OUTPUT_NAMES
from taiyaku.data.languages.identification import is_identifiable
from taiyaku.data.languages.sides import orientation

_TURNS = ("messages", "conversations", "conversation")
_SPEAKERS = {
    "human": "user",
    "gpt": "assistant",
    "model": "assistant",
    "bot": "assistant",
    "developer": "system",
}
_QUOTED = re.compile(r"""(["“「']|```\s*)(.*?)(["”」']|\s*```)""", re.DOTALL)
_FIRST_RECORDS, _FEWEST_FOR_A_HABIT, _LONGEST_SHARED = 200, 4, 12
_UNPARTED, _MOST_UNPARTED = "instruction_not_found", 0.1


def holds_instructions(text: Text) -> bool:
    record = first_record(text)
    columns = [
        key for key, value in record.items() if isinstance(value, str) and len(key) == 2 and key != "id"
    ]
    # A record that has its texts under other names is a table's.
    if len(columns) > 1 or isinstance(record.get("translation"), dict):
        return False
    if {"instruction", "output"} <= record.keys():
        has_text = "input" in record or re.search(r"[:：\n]\s*\S", str(record["instruction"]))
        return bool(has_text or not (columns or record.keys() & {"source", "src"}))
    return any(
        isinstance(turns := record.get(key), list)
        and any(isinstance(turn, dict) and turn.keys() & {"role", "from"} for turn in turns[:1])
        for key in _TURNS
    )


class _Exchange(NamedTuple):
    instruction: str
    source: str
    target: str
    place: str
    output: str | None
    """A system's, if the record has one beside its answer."""


def _output(record: Any, request: PairRequest, place: str) -> str | None:
    keys = [key for key in record if isinstance(record[key], str)] if request.role == "hypothesis" else []
    if named := [key for key in keys if re.fullmatch(OUTPUT_NAMES, key)]:
        return as_text(record[named[0]], request.path, place)
    if unknown := [
        key for key in keys if not re.fullmatch(f"instruction|input|output|system|{HOLDS_NO_OUTPUT}", key)
    ]:
        raise UserError(
            f"{request.path}, {place}: the outputs could also be in {unknown[0]!r}; choose with --system"
        )
    return None


def _turns(record: Any, path: Path, place: str) -> Iterator[tuple[str, str]]:
    turns = next((record[key] for key in _TURNS if key in record), None) if isinstance(record, dict) else None
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        raise UserError(f"{path}, {place}: expected an `instruction`, or a list of `messages`")
    yield "system", as_text(record.get("system"), path, place)
    for turn in turns:
        speaker = str(turn.get("role") or turn.get("from")).strip().lower()
        if (speaker := _SPEAKERS.get(speaker, speaker)) not in ("system", "user", "assistant", "tool"):
            raise UserError(f"{path}, {place}: {speaker!r:.40} is none of system, user and assistant")
        content = turn.get("content") or turn.get("value")
        if isinstance(content, list):
            content = "".join(str(part.get("text") or "") for part in content if isinstance(part, dict))
        yield speaker, as_text(content, path, place)


def _has_its_task_as_input(head: Sequence[tuple[str, Any]], wording: Wording) -> bool:
    """Some files have the text in `instruction`. The task is the field that repeats."""
    tasks, inputs = (
        {str(each.get(key)) for _, each in head if isinstance(each, dict)} for key in ("instruction", "input")
    )
    return len(inputs) < len(tasks) and all(map(wording.asks, inputs))


def _exchanges(request: PairRequest, wording: Wording) -> Iterator[_Exchange]:
    remaining = records(request.text, request.skip)
    head = list(islice(remaining, _FIRST_RECORDS))
    keys = ("input", "instruction") if _has_its_task_as_input(head, wording) else ("instruction", "input")
    for place, record in chain(head, remaining):
        if isinstance(record, dict) and "instruction" in record:
            task, given, answer = (as_text(record.get(key), request.path, place) for key in (*keys, "output"))
            said, text = wording.without_labels(given) if given.strip() else wording.split(task)
            instruction = f"{task} \n{said}" if given.strip() else said
            yield _Exchange(instruction, text, wording.answer(answer), place, _output(record, request, place))
            continue
        said_by, is_answered = {}, False
        for speaker, words in _turns(record, request.path, place):
            said_by[speaker] = words
            if speaker == "assistant" and "user" in said_by:
                said, text = wording.split(said_by.pop("user"), said_by["system"])
                instruction = said if wording.named(said) else f"{said_by['system']} \n{said}"
                yield _Exchange(
                    instruction, text, wording.answer(words), place, _output(record, request, place)
                )
                is_answered = True
        if not is_answered:
            request.skip(UNTRANSLATED)


def _is_unparted(exchange: _Exchange, wording: Wording) -> bool:
    """Its text names a language that its translation does not, and so still holds an instruction."""
    is_named = len(wording.named(exchange.source)) > len(wording.named(exchange.target))
    return wording.has_label(exchange.source) or (is_named and not wording.named(exchange.instruction))


def _shared_words(texts: Sequence[str]) -> str | None:
    distinct = set(texts)
    for cut in (slice(_LONGEST_SHARED), slice(-_LONGEST_SHARED, None)):
        for words, count in Counter(text[cut] for text in distinct).most_common(1):
            if count >= max(_FEWEST_FOR_A_HABIT, len(distinct) // 3):
                return words
    return None


def _check_parted(exchanges: Sequence[_Exchange], wording: Wording, path: Path) -> None:
    """Refuse records whose instruction was not all found, and would be taken for a part of their text."""
    shared = _shared_words([each.source for each in exchanges]) or _shared_words(
        [each.target for each in exchanges]
    )
    unparted = [each for each in exchanges if _is_unparted(each, wording)]
    if shared or len(unparted) > max(1, _MOST_UNPARTED * len(exchanges)):
        sign = (
            f"many share the words {shared!r}"
            if shared
            else f"{unparted[0].place} has {unparted[0].source!r:.60}"
        )
        raise UserError(
            f"{path}: cannot part the instruction from the text in its records, as {sign}. Put the text into "
            f"`input` or after a colon, or name two plain fields with {COLUMNS_SETTING}"
        )


def _judge(exchange: _Exchange, wording: Wording, languages: Sequence[str]) -> str | bool | None:
    """Return why it is no pair, or else whether it is reversed. The text decides that where it can."""
    way, instruction = orientation(exchange.source, exchange.target, languages), exchange.instruction
    if wording.names_others(instruction):
        return OTHER_LANGUAGES
    is_telling = all(map(is_identifiable, languages)) and len(exchange.source) >= _LONGEST_SHARED
    if wording.asks(instruction):
        is_pair = way or wording.named(instruction) or not is_telling
    else:
        is_pair = (way or not is_telling) and not wording.asks_something_else(instruction)
    if not is_pair:
        return "not_a_translation"
    if _is_unparted(exchange, wording):
        return _UNPARTED
    return way < 0 if way else wording.is_reversed(instruction)


def read_instructions(request: PairRequest) -> Iterator[Pair]:
    wording = Wording(request.languages)
    judged = ((each, _judge(each, wording, request.languages)) for each in _exchanges(request, wording))
    head = list(islice(judged, _FIRST_RECORDS))
    translations = [each for each, verdict in head if not isinstance(verdict, str) or verdict == _UNPARTED]
    # Quotes around nearly every text are the prompt's, and around a few they are the text's own.
    are_quoted = sum(bool(_QUOTED.fullmatch(each.source)) for each in translations) > 0.8 * len(translations)
    _check_parted(translations, wording, request.path)
    ways = {verdict for _, verdict in head if isinstance(verdict, bool)}
    for exchange, verdict in chain(head, judged):
        ways |= {verdict} if isinstance(verdict, bool) else set()
        if isinstance(verdict, str) or (verdict is None and len(ways) == 2):
            request.skip(verdict or "unknown_direction")
            continue
        reverse, texts = any(ways) if verdict is None else verdict, (exchange.source, exchange.target)
        source, target = (
            found[2] if are_quoted and (found := _QUOTED.fullmatch(each)) else each for each in texts
        )
        pair = oriented(source, [target if exchange.output is None else exchange.output], None, reverse)
        # A test set that has a pair both ways would otherwise count it twice.
        direction = "-".join(request.languages[:: -1 if reverse else 1])
        yield pair._replace(direction=direction) if request.complete and len(ways) == 2 else pair
