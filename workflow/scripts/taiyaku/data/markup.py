"""The parts of a text that a translation must carry over unchanged, and its numbers."""

import re
import unicodedata
from collections import Counter

# A space is a flag of printf's too, but "50% of" is far commoner.
PRINTF = (
    r"%(?:\(\w+\)|\d++\$)?[-+#0']*+(?:\d++|\*(?:\d\$)?)?(?:\.(?:\d++|\*(?:\d\$)?))?"
    r"(?:(?:hh?|ll?|[Lzjt])?[sdiufFeEgGxXocpr@]|<PRI\w+>|[A-Za-z](?![^\W\d_]))"
)
_VARIABLE = r"%%|%[1-9](?![\d$])|%\{\w+\}|\$\{[^{}\s]+\}|\$[A-Z_][A-Z0-9_]+\b|\{\{[^{}\n]+\}\}|\{%[^{}\n]+%\}"
_BRACES = r"\{[\w.\[\]]*(?:![rsa])?(?:[:,][^{}\s]*)?\}"
TAG = r"""</?[A-Za-z0-9][\w:.-]*(?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+)|\s+[\w-]+)*\s*/?>"""
_IN_A_URL = r"[^\s<>\"`()\[\]\u2000-\u206f\u3000-\u9fff\uff00-\uffef«»]"
_URL = rf"(?<![A-Za-z])(?:https?://|ftp://|www\.)(?:{_IN_A_URL}|\({_IN_A_URL}*\))+(?<![.,;:!?'*_])"
_MAIL = r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"
# Older programs quote as in `this', which opens no code.
_CODE = r"(?<!`)(?P<ticks>`+)(?![`])(?![^`' ]++'[ ,.]).+?(?<!`)(?P=ticks)(?!`)"
_ENTITY = r"&(?:[A-Za-z]\w{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"

# After a number, a sign that letters follow is a percentage, as in the German "50%ig".
PLACEHOLDER = "|".join(
    [_CODE, TAG, _URL, _MAIL, _ENTITY, r"%L[1-9]", rf"(?!(?<=\d)%[^\W\d]{{2}}){PRINTF}", _VARIABLE, _BRACES]
)
_PLACEHOLDER = re.compile(PLACEHOLDER)
_GROUPED = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d\d(?=,))*([.,'’ \u066c])\d{3}(?:\1\d{3})*(?!\d)")
_NUMBER = re.compile(r"\d+(?:[.,\u066b]\d+)*")


def placeholders_in(text: str) -> Counter[str]:
    return Counter(found[0] for found in _PLACEHOLDER.finditer(text))


def numbers_in(text: str) -> set[str]:
    """Return them whatever their digits and separators, with dates and times as their parts."""
    plain = _PLACEHOLDER.sub(" ", text)
    plain = re.sub(r"\d", lambda digit: str(int(digit[0])), unicodedata.normalize("NFKC", plain))
    # 18:00 is 18 Uhr, and 5.00 is 5.
    plain, numbers = re.sub(r"(?<=\d)[:.,]00(?![\d]|[.,]\d)", "", plain), set()
    for number in _NUMBER.findall(_GROUPED.sub(lambda found: re.sub(r"\D", "", found[0]), plain)):
        first, *others = re.split(r"\D", number)
        # The zero of 1.05 counts, and that of 01.05.2020 does not.
        numbers |= {first.lstrip("0"), *(each if len(others) == 1 else each.lstrip("0") for each in others)}
    return {number if number.strip("0") else "0" for number in numbers}
