"""Instruction data for translation, in the layouts of Alpaca and of chats. Its records may run either way."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import chain, islice, product
from string import ascii_lowercase
from typing import Any, NamedTuple

from langcodes import Language

from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.lines import Text
from taiyaku.data.formats.request import COLUMNS_SETTING, OTHER_LANGUAGES, PairRequest, oriented
from taiyaku.data.formats.tables.columns import as_text
from taiyaku.data.formats.tables.records import first_record, records
from taiyaku.data.languages.codes import base_of, parse
from taiyaku.data.languages.sides import orientation

_TURNS = ("messages", "conversations", "conversation")
_SPEAKERS = {
    "human": "user",
    "gpt": "assistant",
    "model": "assistant",
    "bot": "assistant",
    "developer": "system",
}
_TRANSLATE = re.compile(
    r"translat|[üu]bersetz|tradu[icjzk]|vertaal|översätt|oversett|tłumacz|přelož|перев[ео]д|переклад|çevir|terjemah"
    r"|翻[訳译譯]|[訳译譯][しせす成为為]|[英和]訳|번역|ترجم|अनुवाद",
    re.IGNORECASE,
)
_BEFORE_A_TARGET = re.compile(
    r"(\b(to|into|in|ins|nach|auf|zu|en|al|a|à|para|naar|на|ke)|[→>成为為])\s*$", re.I
)
_BEFORE_A_SOURCE = re.compile(r"(\b(from|aus|aus dem|vom|von|de|du|del|с|dari)|[从從])\s*$", re.I)
_AFTER_A_TARGET, _AFTER_A_SOURCE = re.compile("[にへ]|으?로"), re.compile("から|[をの]|에서|[를을]")
_HEAD = re.compile(r"\s*([^\n:：]{1,300})(?:[:：][ \t]*\n*|\n+)")
_QUOTED = re.compile(r'"([^"]*)"|“([^”]*)”|「([^」]*)」|```\s*(.*?)\s*```', re.DOTALL)
_FIRST_RECORDS, _FEWEST_FOR_A_HABIT, _LONGEST_SHARED = 200, 4, 12


def holds_instructions(text: Text) -> bool:
    record = first_record(text)
    return {"instruction", "output"} <= record.keys() or any(
        isinstance(turns := record.get(key), list)
        and any(isinstance(turn, dict) and turn.keys() & {"role", "from"} for turn in turns[:1])
        for key in _TURNS
    )


@cache
def _names(languages: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    """Return a pattern for the names of languages, and the code of each name."""
    ours = [base_of(code) for code in languages]
    codes = [
        code
        for code in map("".join, product(ascii_lowercase, repeat=2))
        if parse(code) and base_of(code) == code
    ]
    names = {Language.get(code).display_name().casefold(): code for code in codes}
    for code, spoken in product(ours, ["en", *ours]):
        names[Language.get(code).display_name(spoken).casefold()] = code
    names |= {
        name: code
        for name, code in {"英文": "en", "和文": "ja", "日文": "ja", "汉语": "zh"}.items()
        if code in ours
    }
    # Ours may be inflected, as in "ins Deutsche".
    spellings = (
        re.escape(name) + r"\b" * (names[name] not in ours) for name in sorted(names, key=len, reverse=True)
    )
    return re.compile(rf"(?<![a-z])({'|'.join(spellings)})[a-z]{{0,2}}", re.IGNORECASE), names


class _Exchange(NamedTuple):
    instruction: str
    source: str
    target: str
    place: str


class _Reader:
    def __init__(self, request: PairRequest) -> None:
        self._request, self._codes = request, [base_of(code) for code in request.languages]
        self._pattern, self._code_of = _names(tuple(request.languages))

    def _is_label(self, words: str) -> bool:
        """Such as `German` or `English to German`."""
        rest, count = self._pattern.subn("", words)
        return bool(count) and bool(
            re.fullmatch(r"(\W|to|into|from|text|sentence|source|translation)*", rest, re.I)
        )

    def _split(self, prompt: str, is_instructed: bool) -> tuple[str, str]:
        """Part a prompt into its instruction and its text."""
        said: list[str] = []
        while (head := _HEAD.match(prompt)) and (
            self._is_label(head[1])
            or (
                _TRANSLATE.search(head[1])
                and not said
                and (self._pattern.search(head[1]) or not is_instructed)
            )
            or (said and re.fullmatch(r"\W*(text|sentence|source|input)\W*", head[1], re.I))
        ):
            said.append(head[1])
            prompt = prompt[head.end() :]
        text, _, last = prompt.rstrip().rpartition("\n")
        if text and (self._is_label(last) or (_TRANSLATE.search(last) and (last.endswith(":") or not said))):
            said.append(last)
            prompt = text
        quoted = _QUOTED.fullmatch(prompt.strip()) if said else None
        return " \n".join(said), "".join(quoted.groups("")) if quoted else prompt.strip() if said else prompt

    def exchanges(self, place: str, record: Any) -> Iterator[_Exchange]:
        path = self._request.path
        if isinstance(record, Mapping) and "instruction" in record:
            instruction, given, answer = (
                as_text(record.get(key), path, place) for key in ("instruction", "input", "output")
            )
            said, text = self._split(given, True) if given.strip() else self._split(instruction, False)
            yield _Exchange(f"{instruction} \n{said}" if given.strip() else said, text, answer, place)
            return
        turns = (
            next((record[key] for key in _TURNS if key in record), None)
            if isinstance(record, Mapping)
            else None
        )
        if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
            raise UserError(f"{path}, {place}: expected an `instruction`, or a list of `messages`")
        standing, prompt = as_text(record.get("system"), path, place), None
        for turn in turns:
            speaker = str(turn.get("role") or turn.get("from")).lower()
            content = turn.get("content") or turn.get("value")
            if isinstance(content, list):
                content = "".join(str(part.get("text") or "") for part in content if isinstance(part, dict))
            words, speaker = as_text(content, path, place), _SPEAKERS.get(speaker, speaker)
            if speaker == "system":
                standing = words
            elif speaker == "user":
                prompt = words
            elif speaker == "assistant" and prompt is not None:
                said, text = self._split(prompt, bool(_TRANSLATE.search(standing)))
                yield _Exchange(
                    said if self._pattern.search(said) else f"{standing} \n{said}", text, words, place
                )
                prompt = None

    def named(self, instruction: str) -> list[tuple[str, re.Match[str]]]:
        return [
            (self._code_of.get(each[1].casefold(), ""), each) for each in self._pattern.finditer(instruction)
        ]

    def is_reversed(self, exchange: _Exchange) -> bool | None:
        """The text decides where it can, as instructions are put in too many ways."""
        if way := orientation(exchange.source, exchange.target, self._request.languages):
            return way < 0
        named = [each for each in self.named(exchange.instruction) if each[0] in self._codes]
        for code, found in named if self._codes[0] != self._codes[1] else ():
            before, after = exchange.instruction[: found.start()], exchange.instruction[found.end(1) :]
            if _BEFORE_A_SOURCE.search(before) or _AFTER_A_SOURCE.match(after):
                return code == self._codes[1]
            if _BEFORE_A_TARGET.search(before) or _AFTER_A_TARGET.match(after):
                return code == self._codes[0]
        return named[0][0] == self._codes[1] if len({code for code, _ in named}) == 2 else None

    def fault(self, exchange: _Exchange) -> str | None:
        named = {code for code, _ in self.named(exchange.instruction)}
        if named - set(self._codes):
            return OTHER_LANGUAGES
        is_task = named or _TRANSLATE.search(exchange.instruction)
        if not is_task and not orientation(exchange.source, exchange.target, self._request.languages):
            return "not_a_translation"
        return None

    def check_wording(self, exchanges: list[_Exchange]) -> None:
        """Refuse prompts whose instruction was not found, and would be learnt or translated as their text."""
        sources = list(dict.fromkeys(each.source for each in exchanges))
        for step in (1, -1) if len(sources) >= _FEWEST_FOR_A_HABIT else ():
            ordered = sorted(source[::step] for source in sources)
            reach = max(_FEWEST_FOR_A_HABIT, len(ordered) // 3) - 1
            for one, other in zip(ordered, ordered[reach:], strict=False):
                if (start := one[:_LONGEST_SHARED]) == other[:_LONGEST_SHARED]:
                    self._refuse(f"many prompts share the words {start[::step]!r}")
        unparted = [each for each in exchanges if not each.instruction.strip() and self.named(each.source)]
        if 2 * len(unparted) > len(exchanges):
            self._refuse(f"{unparted[0].place} asks {unparted[0].source!r:.60}")

    def _refuse(self, sign: str) -> None:
        raise UserError(
            f"{self._request.path}: cannot part the instruction from the text to "
            f"translate, as {sign}. Put the "
            f"text into `input` or after a colon, or name two plain fields with {COLUMNS_SETTING}"
        )


def read_instructions(request: PairRequest) -> Iterator[Pair]:
    reader = _Reader(request)
    exchanges = (each for placed in records(request.text, request.skip) for each in reader.exchanges(*placed))
    head = list(islice(exchanges, _FIRST_RECORDS))
    translations = [each for each in head if not reader.fault(each)]
    reader.check_wording(translations)
    ways = set(map(reader.is_reversed, translations)) - {None}
    for exchange in chain(head, exchanges):
        if fault := reader.fault(exchange):
            request.skip(fault)
            continue
        reverse = reader.is_reversed(exchange)
        ways |= {reverse} - {None}
        if reverse is None and len(ways) == 2:
            request.skip("unknown_direction")
            continue
        reverse = any(ways) if reverse is None else reverse
        pair = oriented(exchange.source, [exchange.target], None, reverse)
        # A test set that has a pair both ways would otherwise count it twice.
        serves_one_way = request.complete and len(ways) == 2
        yield (
            pair._replace(direction="-".join(request.languages[:: -1 if reverse else 1]))
            if serves_one_way
            else pair
        )
