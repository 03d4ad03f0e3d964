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
from taiyaku.data.formats.tables.table_pairs import OUTPUT_NAMES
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


def holds_instructions(text: Text) -> bool:
    record = first_record(text)
    # A record that has a source by another name, or a system's output, is a table's.
    has_source = "input" not in record and any(
        re.fullmatch("source|src|(?!id)[a-z]{2}", key) for key in record
    )
    is_table = has_source or any(re.fullmatch(OUTPUT_NAMES, key) for key in record)
    return ({"instruction", "output"} <= record.keys() and not is_table) or any(
        isinstance(turns := record.get(key), list)
        and any(isinstance(turn, dict) and turn.keys() & {"role", "from"} for turn in turns[:1])
        for key in _TURNS
    )


class _Exchange(NamedTuple):
    instruction: str
    source: str
    target: str
    place: str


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


def _exchanges(request: PairRequest, wording: Wording) -> Iterator[_Exchange]:
    for place, record in records(request.text, request.skip):
        if isinstance(record, dict) and "instruction" in record:
            task, given, answer = (
                as_text(record.get(key), request.path, place) for key in ("instruction", "input", "output")
            )
            if wording.asks(given) and wording.named(given) and not wording.asks(task):
                task, given = given, task
            said, text = wording.without_labels(given) if given.strip() else wording.split(task)
            yield _Exchange(
                f"{task} \n{said}" if given.strip() else said, text, wording.answer(answer), place
            )
            continue
        said_by, is_answered = {}, False
        for speaker, words in _turns(record, request.path, place):
            said_by[speaker] = words
            if speaker == "assistant" and "user" in said_by:
                said, text = wording.split(said_by.pop("user"), said_by["system"])
                yield _Exchange(
                    said if wording.named(said) else f"{said_by['system']} \n{said}",
                    text,
                    wording.answer(words),
                    place,
                )
                is_answered = True
        if not is_answered:
            request.skip(UNTRANSLATED)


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
    unparted = [
        each
        for each in exchanges
        if wording.has_label(each.source) or (not each.instruction.strip() and wording.named(each.source))
    ]
    if shared or 2 * len(unparted) > len(exchanges):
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
    return way < 0 if way else wording.is_reversed(instruction)


def read_instructions(request: PairRequest) -> Iterator[Pair]:
    wording = Wording(request.languages)
    judged = ((each, _judge(each, wording, request.languages)) for each in _exchanges(request, wording))
    head = list(islice(judged, _FIRST_RECORDS))
    translations = [each for each, verdict in head if not isinstance(verdict, str)]
    # Quotes around nearly every text are the prompt's, and around a few they are the text's own.
    are_quoted = sum(bool(_QUOTED.fullmatch(each.source)) for each in translations) > 0.8 * len(translations)
    _check_parted(translations, wording, request.path)
    ways = {verdict for _, verdict in head if isinstance(verdict, bool)}
    for exchange, verdict in chain(head, judged):
        ways |= {verdict} if isinstance(verdict, bool) else set()
        if isinstance(verdict, str) or (verdict is None and len(ways) == 2):
            request.skip(verdict or "unknown_direction")
            continue
        reverse, quoted = (
            any(ways) if verdict is None else verdict,
            are_quoted and _QUOTED.fullmatch(exchange.source),
        )
        pair = oriented(quoted[2] if quoted else exchange.source, [exchange.target], None, reverse)
        # A test set that has a pair both ways would otherwise count it twice.
        direction = "-".join(request.languages[:: -1 if reverse else 1])
        yield pair._replace(direction=direction) if request.complete and len(ways) == 2 else pair
