"""Language codes: whether one exists, what script it asks for, and whether another spelling means it too."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from langcodes import Language

from taiyaku.config.errors import UserError

# A label in a file may be a country's code where its language's is meant.
_INFORMAL = {"jp": "ja", "cn": "zh", "ua": "uk", "cz": "cs", "dk": "da", "gr": "el"}


@cache
def parse(code: str) -> Language | None:
    """Read any spelling, such as pt_BR, pt-br or zho_Hans. Return None for what is no language."""
    first, *rest = re.split("[-_@]", code.strip())
    for subtags in (rest, rest[:1], []) if re.fullmatch("[A-Za-z]{2,3}", first) else ():
        with suppress(ValueError):
            tag = Language.get("-".join([_INFORMAL.get(first.lower(), first), *subtags]))
            if tag.language and Language.make(tag.language).is_valid():
                return tag
    return None


def base_of(code: str) -> str:
    """Return the language alone, in its shortest spelling: zh for cmn_Hans."""
    tag = parse(code)
    base = str(tag.prefer_macrolanguage().language) if tag else code
    return {"nb": "no", "fil": "tl"}.get(base, base)


def language_of_country(code: str) -> str | None:
    country = Language.make(territory=code.upper())
    is_private = re.fullmatch("aa|q[m-z]|x.|zz", code)
    return country.maximize().language if len(code) == 2 and country.is_valid() and not is_private else None


def check_code(code: str) -> None:
    first, *rest = code.split("_")
    if first in _INFORMAL or not parse(first):
        meant = language_of_country(first)
        advice = (
            f"{first.upper()} is a country, whose language is {'_'.join([meant, *rest])} ({name_of(meant)})"
            if meant
            else "use its ISO 639 code, or for a language without one any code from qaa to qtz"
        )
        raise UserError(f"{code} is not a language; {advice}")
    for subtag in rest:
        if re.fullmatch("[A-Za-z]{4}", subtag) and not Language.make(script=subtag.title()).is_valid():
            raise UserError(f"{code}: {subtag} is not a script; use one such as Latn, Cyrl, Hans or Hant")


def name_of(code: str) -> str:
    tag = parse(code)
    return tag.display_name() if tag else code


@cache
def usual_script(code: str) -> str | None:
    tag = parse(code)
    return tag.prefer_macrolanguage().maximize().script if tag else None


@cache
def asked_script(code: str) -> str | None:
    """Return the script that a code names, or that its region implies, as zh_TW does."""
    if not (tag := parse(code)):
        return None
    script = usual_script(code)
    implied = tag.territory and (script in ("Hans", "Hant") or script != usual_script(base_of(code)))
    return script if tag.script or implied else None


def is_same_language(one: str, other: str) -> bool:
    return base_of(one) == base_of(other)


@cache
def agrees(asked: str, label: str) -> bool:
    """en takes en-US, and pt_BR takes pt, but never pt-PT. What either leaves open, the other may say."""
    if not is_same_language(asked, label):
        return False
    one, other = parse(asked), parse(label)
    details = [(asked_script(asked), asked_script(label)), (one and one.territory, other and other.territory)]
    return all(ours == theirs for ours, theirs in details if ours and theirs)


def best_labels(asked: str, labels: Iterable[str]) -> list[str]:
    """Return the labels that agree with a code. One that says just the same goes before the others."""
    agreeing = [label for label in labels if agrees(asked, label)]
    return [label for label in agreeing if parse(label) == parse(asked)] or agreeing


def label_in_name(path: Path, code: str) -> str | None:
    """Return the last part of a file's name that spells this language, such as pt-PT in news.pt-PT.txt."""
    for part in reversed(path.name.split(".")):
        # In en-de and de-en, the second half is the other language, and no region.
        is_one_tag = re.fullmatch(r"[A-Za-z]{2,3}([-_]([A-Z][a-z]{3}|[A-Z]{2}|\d{3})){0,2}", part)
        if is_one_tag and is_same_language(code, part):
            return part
    return None


def check_variety(asked: str, label: str | None, where: str) -> None:
    """Refuse a label for another variety or script of the language that was asked for."""
    if label and is_same_language(asked, label) and not agrees(asked, label):
        raise UserError(
            f"{where} is {label} ({name_of(label)}), where {asked} ({name_of(asked)}) is asked for; "
            f"give other data, or ask for {label.replace('-', '_')}"
        )
