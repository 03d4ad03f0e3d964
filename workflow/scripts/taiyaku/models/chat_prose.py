"""Keep a chat template's role markers, and leave out what it says itself.

A default system prompt would put English before an instruction in any language. An empty system message does
not remove it: Llama 3's template still adds its dates, and others refuse the role or fall back on their own
text. But templates say it once, so a turn in the middle of a conversation shows how a bare one opens.
"""

import re
from collections.abc import Collection, Sequence

Gaps = Sequence[str]
"""What a template writes before each message of a conversation, and then after the last."""

# Not every tokenizer has tokens for its markers.
_TAG = r"</?[^<>\s]+>|\[/?[A-Z_]+\]"
# OpenChat's "GPT4 Correct Assistant:".
_LONGEST_ROLE = 3


class Markup:
    """Tells markers from words, given a tokenizer's added tokens and its BOS."""

    def __init__(self, tokens: Collection[str], bos: str) -> None:
        longest_first = sorted(filter(str.strip, tokens), key=len, reverse=True)
        self._marker = "|".join([*map(re.escape, longest_first), _TAG])
        self._bos = bos

    def _text(self, gap: str) -> str:
        return re.sub(self._marker, " ", gap)

    def _says_more(self, gap: str, bare: str) -> bool:
        words, known = (set(re.findall(r"\w+", self._text(each).lower())) for each in (gap, bare))
        return bool(words - known - {"system"})

    def is_prose(self, gap: str) -> bool:
        text = self._text(gap)
        return len(re.findall(r"[^\W\d]\w*", text)) > _LONGEST_ROLE or bool(
            re.search(r"[^\W\d][.!?。]", text)
        )

    def _opening(self, between: str, ending: str) -> str:
        if between.startswith(ending):
            return between.removeprefix(ending).lstrip("\n")
        # Some templates end a conversation otherwise than a turn.
        return re.sub(rf"\A\s*({self._marker})?\n*", "", between)

    def without_prose(self, gaps: Gaps, between: str, ending: str) -> list[str]:
        """`between` leads from an answer to a message in the middle; `ending` follows a last answer."""
        bare = list(gaps)
        if self._says_more(gaps[0], between):
            opening = self._opening(between, ending)
            needs_bos = gaps[0].lstrip().startswith(self._bos) and not opening.startswith(self._bos)
            bare[0] = self._bos * needs_bos + opening
        # Mistral's templates put the system prompt into the last message.
        if len(gaps) > 2 and self._says_more(gaps[-2], between):
            bare[-2] = between
        return bare
