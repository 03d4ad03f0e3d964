"""How prompts ask for a translation: where their instruction ends, and which direction it names."""

import re
from collections.abc import Sequence
from itertools import product
from string import ascii_lowercase

from langcodes import Language

from taiyaku.data.languages.codes import base_of, parse

_TRANSLATE = re.compile(
    r"translat(e|ions?|or)\b"
    r"|[üu]bersetz|tradu[icjzk]|vertaal|översätt|oversett|tłumacz|přelož|перев[ео]д|переклад|çevir|terjemah"
    r"|翻[訳译譯]|[訳译譯][しせす成为為]|[英和]訳|語にして|번역|ترجم|अनुवाद",
    re.IGNORECASE,
)
_BEFORE_A_TARGET = re.compile(
    r"(\b(to|into|in|ins|nach|auf|zu|en|al|a|à|para|naar|на|ke)|[→>成为為])\s*$", re.I
)
_BEFORE_A_SOURCE = re.compile(r"(\b(from|aus|aus dem|vom|von|de|du|del|с|dari)|[从從])\s*$", re.I)
_AFTER_A_TARGET, _AFTER_A_SOURCE = re.compile("[にへ]|으?로"), re.compile("から|[をの]|에서|[를을]")
_HEAD = re.compile(r"\s*([^\n:：]{1,300})(?:[:：][ \t]*\n*|\n+)")
_OTHER_TASK = re.compile(
    r"summar|answer in|correct th|paraphras|rewrite|explain|describe|shorten"
    r"|zusammenfass|要約|总结|摘要|요약",
    re.IGNORECASE,
)
_AFTER_A_NAME = re.compile(
    r"\s*([:：→]|->|-?to\b|into\b|text|sentence|[にへをの]|から|翻|으?로)", re.IGNORECASE
)
_FIRST_SENTENCE = re.compile(r"\s*([^\n:：.。]{1,200})(?:\. +|。)")
_FILLER = r"\W|to|into|from|text|sentence|source|translation|input"
_THOUGHTS = re.compile(r"^\s*<think>.*?</think>\s*", re.DOTALL)
_INFORMAL_NAMES = {"英文": "en", "和文": "ja", "日文": "ja", "汉语": "zh"}


class Wording:
    def __init__(self, languages: Sequence[str]) -> None:
        self._codes = [base_of(code) for code in languages]
        english = {Language.get(code).display_name(): code for code in self._codes}
        native = {
            Language.get(code).display_name(each): code for code, each in product(self._codes, repeat=2)
        }
        native |= {name: code for name, code in _INFORMAL_NAMES.items() if code in self._codes}
        self._code_of = {name.casefold(): code for name, code in (native | english).items()}
        # Outside English a name may be inflected, as in "ins Deutsche".
        names = "|".join(
            re.escape(name) + r"\b" * (name in english) for name in sorted(native | english, key=len)[::-1]
        )
        self._ours = re.compile(rf"(?<![a-z])({names})[a-z]{{0,2}}", re.IGNORECASE)
        label = rf"(?:{names})(?: text| translation)?[:：]"
        self._first_label, self._last_label = re.compile(rf"\s*{label}\s*"), re.compile(rf"\s+{label}\s*$")
        self._inner_label = re.compile(rf"\s{label}")
        codes = (code for code in map("".join, product(ascii_lowercase, repeat=2)) if parse(code))
        others = {
            Language.get(base_of(code)).display_name(spoken)
            for code, spoken in product(codes, {"en", *self._codes})
            if base_of(code) not in self._codes
        }
        names = "|".join(map(re.escape, sorted(others, key=len)[::-1]))
        self._others = re.compile(rf"(?<![a-z])({names})(?:en?)?(?![a-z])", re.IGNORECASE)

    def named(self, words: str) -> list[tuple[str, re.Match[str]]]:
        return [(self._code_of.get(each[1].casefold(), ""), each) for each in self._ours.finditer(words)]

    def names_others(self, words: str) -> bool:
        """A name counts only where a direction would have it, which "keep Latin terms" does not."""
        words = self._ours.sub("", words)
        return any(
            _BEFORE_A_TARGET.search(before := words[: found.start()])
            or _BEFORE_A_SOURCE.search(before)
            or _AFTER_A_NAME.match(words[found.end() :])
            for found in self._others.finditer(words)
        )

    def _is_label(self, words: str) -> bool:
        """Such as `German` or `English to German`."""
        rest, count = self._ours.subn("", self._others.sub("", words))
        return bool(count) and bool(re.fullmatch(f"({_FILLER})*", rest, re.IGNORECASE))

    def asks(self, words: str) -> bool:
        return bool(_TRANSLATE.search(words)) or self._is_label(words)

    def asks_something_else(self, words: str) -> bool:
        return bool(_OTHER_TASK.search(words))

    def has_label(self, text: str) -> bool:
        return bool(self._inner_label.search(text))

    def without_labels(self, text: str) -> tuple[str, str]:
        """Return the labels around a text, as in `English: ... German:`, and the text."""
        first, last = self._first_label.match(text), self._last_label.search(text)
        labels = " ".join(each[0].strip() for each in (first, last) if each)
        return labels, text[first.end() if first else 0 : last.start() if last else None]

    def answer(self, text: str) -> str:
        return self.without_labels(_THOUGHTS.sub("", text))[1]

    def split(self, prompt: str, standing: str = "") -> tuple[str, str]:
        """Part a prompt into its instruction and its text. `standing` is what the system has said."""
        said: list[str] = []

        def instructs(words: str) -> bool:
            """After one instruction, a sentence that speaks of translating must also name a language."""
            is_told = _TRANSLATE.search(standing) or any(
                self.named(each) and self.asks(each) for each in said
            )
            is_filler = bool(said) and re.fullmatch(f"({_FILLER})+", words, re.IGNORECASE)
            asks = _TRANSLATE.search(words) and (self.named(words) or self.names_others(words) or not is_told)
            return bool(asks or is_filler or self._is_label(words))

        while (head := _HEAD.match(prompt)) and head.end() < len(prompt) and instructs(head[1]):
            # A colon in the middle of a line may be the text's own, after an instruction with a full stop.
            first = _FIRST_SENTENCE.match(prompt)
            head = (
                first
                if first and not head[0].endswith("\n") and self.named(first[1]) and self.asks(first[1])
                else head
            )
            said.append(head[1])
            prompt = prompt[head.end() :]
        if (
            not said
            and (first := _FIRST_SENTENCE.match(prompt))
            and not standing
            and self.named(first[1])
            and self.asks(first[1])
            and prompt[first.end() :]
        ):
            said, prompt = [first[1]], prompt[first.end() :]
        text, _, last = prompt.rstrip().rpartition("\n")
        if text and instructs(last) and (last.endswith(":") or not said):
            said.append(last)
            prompt = text
        labels, prompt = self.without_labels(prompt)
        return " \n".join(filter(None, [*said, labels])), prompt.strip() if said else prompt

    def is_reversed(self, instruction: str) -> bool | None:
        named = self.named(instruction) if self._codes[0] != self._codes[1] else []
        for code, found in named:
            before, after = instruction[: found.start()], instruction[found.end(1) :]
            if _BEFORE_A_SOURCE.search(before) or _AFTER_A_SOURCE.match(after):
                return code == self._codes[1]
            if _BEFORE_A_TARGET.search(before) or _AFTER_A_TARGET.match(after):
                return code == self._codes[0]
        return named[0][0] == self._codes[1] if len({code for code, _ in named}) == 2 else None
