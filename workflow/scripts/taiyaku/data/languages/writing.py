"""Which script a text is written in, by the codes of ISO 15924."""

import re
from collections import Counter
from functools import cache

from fontTools.unicodedata import script as script_of_character

_PARTS = {
    "Jpan": ("Hani", "Hira", "Kana"),
    "Kore": ("Hang", "Hani"),
    "Hrkt": ("Hira", "Kana"),
    "Hans": ("Hani",),
    "Hant": ("Hani",),
    "Aran": ("Arab",),
}
# Names and terms in Latin letters turn up in text of any script, and seldom the other way round.
_LATIN_SHARE, _OTHER_SHARE = 0.5, 0.15
_ADDRESSES = re.compile(r"(?:https?://|www\.|@)[!-~]+|<[!-~][ -~]{0,200}?>")


def without_addresses(text: str) -> str:
    """Leave out links, user names and tags, which are the same in every language."""
    return _ADDRESSES.sub(" ", text)


@cache
def _script(character: str) -> str | None:
    found: str = script_of_character(character)
    return found if character.isalpha() and found not in ("Zyyy", "Zinh", "Zzzz") else None


def letters_by_script(text: str) -> Counter[str]:
    counts = Counter({"Latn": sum(map(str.isalpha, text))}) if text.isascii() else Counter(map(_script, text))
    return Counter({script: count for script, count in counts.items() if script and count})


@cache
def is_encodable(character: str, encoding: str) -> bool:
    return bool(character.encode(encoding, "ignore"))


def han_variant(text: str) -> str | None:
    """Return Hans or Hant, by the characters that only the one's national character set has."""
    han = [character for character in text if _script(character) == "Hani"]
    lead = sum(is_encodable(each, "gb2312") - is_encodable(each, "big5") for each in han)
    return "Hans" if lead > 0 else "Hant" if lead < 0 else None


def is_written_in(text: str, script: str) -> bool | None:
    """Return None for a text that does not show it: one without letters, or in Han that both kinds share."""
    if not (counts := letters_by_script(without_addresses(text))):
        return None
    share = sum(counts[part] for part in _PARTS.get(script, (script,))) / counts.total()
    if share < (_LATIN_SHARE if script == "Latn" else _OTHER_SHARE):
        return False
    if script in ("Hans", "Hant"):
        variant = han_variant(text)
        return variant == script if variant else None
    return True


def main_script(text: str) -> str | None:
    if not (counts := letters_by_script(without_addresses(text))):
        return None
    [(script, _)] = counts.most_common(1)
    if script in _PARTS["Jpan"] and 10 * (counts["Hira"] + counts["Kana"]) > counts["Hani"]:
        return "Jpan"
    return {"Hani": han_variant(text) or script, "Hang": "Kore"}.get(script, script)
