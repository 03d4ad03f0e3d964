"""Faults of a pair that show without embedding it: its lengths, and its languages."""

from collections.abc import Mapping, Sequence

from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Cleaning
from taiyaku.data.corpus import Link, Pair, Row
from taiyaku.data.formats.request import Warn
from taiyaku.data.languages.calibration import LanguageCheck
from taiyaku.data.languages.codes import name_of
from taiyaku.data.languages.scripts import text_length

# "Hi." and "Guten Tag." are a sound pair, though one is over three times as long.
SHORTEST_FOR_RATIO = 10


def check_cleaning(cleaning: Cleaning, languages: Sequence[str], key: str) -> None:
    """An error starts with `key`, the setting that lists the languages to check."""
    for language in cleaning.check_languages:
        if language not in languages:
            raise UserError(f"{key}: {language} is neither {' nor '.join(languages)}")


def reasons(cleaning: Cleaning) -> list[str]:
    """Return the faults that these settings look for."""
    wanted = {
        "below_min_length": cleaning.min_length,
        "above_max_length": cleaning.max_length,
        "length_ratio": cleaning.max_length_ratio,
        "wrong_language": cleaning.check_languages,
    }
    return [reason for reason, setting in wanted.items() if setting]


def language_checks(
    sample: Sequence[Row | Pair], cleaning: Cleaning, languages: Sequence[str], warn: Warn
) -> dict[int, LanguageCheck]:
    """Return, by side, the checks that can be trusted on a corpus with this sample."""
    checks = {}
    for side, code in enumerate(languages):
        if code in cleaning.check_languages:
            rows = [row.sides for row in sample if row.sides[side]]
            other = max(set(range(len(languages))) - {side}, key=lambda n: sum(bool(row[n]) for row in rows))
            ours, theirs = ([row[place] or "" for row in rows if row[other]] for place in (side, other))
            check = LanguageCheck(code, ours, languages[other], theirs, noisy=True)
            if check.problem:
                warn(f"no pair was dropped for the language of its {code} side, because {check.problem}")
                continue
            checks[side] = check
            if check.neighbours:
                names = " and ".join(map(name_of, check.neighbours))
                warn(
                    f"the {code} side may still hold {names}, which the language "
                    "identifier cannot tell from it"
                )
    return checks


def fault(
    pair: Pair, cleaning: Cleaning, checks: Mapping[int, LanguageCheck], link: Link = (0, 1)
) -> str | None:
    """Return the first reason to drop the pair in this place of a row. The dearest check comes last."""
    if cleaning.min_length or cleaning.max_length or cleaning.max_length_ratio:
        shorter, longer = sorted((text_length(pair.first), text_length(pair.second)))
        if cleaning.min_length and shorter < cleaning.min_length:
            return "below_min_length"
        if cleaning.max_length and longer > cleaning.max_length:
            return "above_max_length"
        if (ratio := cleaning.max_length_ratio) and longer > ratio * max(shorter, SHORTEST_FOR_RATIO):
            return "length_ratio"
    checked = ((checks[side], text) for side, text in zip(link, pair.sides, strict=True) if side in checks)
    if any(check.is_wrong(check.suspect(text)) for check, text in checked):
        return "wrong_language"
    return None
