"""Users' text as one line in which nothing acts on what surrounds it."""

import re

LONGEST_QUOTE = 400

# Controls, the marks that turn the direction of the text after them, and what is no character.
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    line = re.sub(r"[ \t\r\n\u2028\u2029]+", " ", text).strip(" ")
    return _UNSEEN.sub(lambda match: f"[U+{ord(match[0]):04X}]", line)


def quoted(text: str) -> str:
    """Shorten a sentence or passage for a table's cell."""
    if not text.strip():
        return "(empty)"
    return text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]} […]"
