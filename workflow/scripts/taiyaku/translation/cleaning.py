"""Faults of a pair that show without embedding it: its length, its sides' ratio, and their languages."""

from collections.abc import Sequence

from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Cleaning
from taiyaku.data.corpus import Pair
from taiyaku.data.language_id import is_foreign, is_identifiable
from taiyaku.data.lengths import text_length

# "Hi." and "Guten Tag." are a sound pair, though one is over three times as long.
SHORTEST_FOR_RATIO = 10


def check_cleaning(cleaning: Cleaning, languages: Sequence[str], key: str) -> None:
    """Refuse a language that cannot be checked. An error starts with `key`, the setting that lists it."""
    for language in cleaning.check_languages:
        if language not in languages:
            raise UserError(f"{key}: {language} is neither {' nor '.join(languages)}")
        if not is_identifiable(language):
            raise UserError(
                f"{key}: the language identifier does not know {language}, and would drop every pair; "
                "take it off the list"
            )


def reasons(cleaning: Cleaning) -> list[str]:
    """Return the faults that these settings look for."""
    wanted = {
        "below_min_length": cleaning.min_length,
        "above_max_length": cleaning.max_length,
        "length_ratio": cleaning.max_length_ratio,
        "wrong_language": cleaning.check_languages,
    }
    return [reason for reason, setting in wanted.items() if setting]


def fault(pair: Pair, cleaning: Cleaning, languages: Sequence[str]) -> str | None:
    """Return the first reason to drop the pair. The dearest check comes last."""
    if cleaning.min_length or cleaning.max_length or cleaning.max_length_ratio:
        shorter, longer = sorted((text_length(pair.first), text_length(pair.second)))
        if cleaning.min_length and shorter < cleaning.min_length:
            return "below_min_length"
        if cleaning.max_length and longer > cleaning.max_length:
            return "above_max_length"
        if (ratio := cleaning.max_length_ratio) and longer > ratio * max(shorter, SHORTEST_FOR_RATIO):
            return "length_ratio"
    for text, language in zip((pair.first, pair.second), languages, strict=True):
        if language in cleaning.check_languages and is_foreign(text, language):
            return "wrong_language"
    return None
