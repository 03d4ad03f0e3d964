"""Whether the two sides of parallel text are in the languages that they are given for."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from taiyaku.data.languages.calibration import ABSENT, even_sample
from taiyaku.data.languages.codes import (
    asked_script,
    base_of,
    language_of_country,
    name_of,
    parse,
    usual_script,
)
from taiyaku.data.languages.identification import accepted_labels, guess, is_identifiable
from taiyaku.data.languages.writing import is_written_in, main_script

_CLEAR_LEAN = 0.7
_TEXTS = 300
_FEWEST_CHARACTERS = 40
_CONFIDENT, _DOUBTFUL, _BY_ONE_TEXT, _FEWEST_TEXTS = 0.7, 0.5, 0.9, 3
_MOSTLY = 0.8
_MANY_SPEAKERS, _SURELY_KNOWN_SPEAKERS = 3_000_000, 100_000_000
# A stretch is found if it has a pair at this step, and the few turned pairs of any crawl make none.
_LONGEST_STEP, _STRETCH, _FEWEST_TURNED, _SCATTERED_SHARE = 20, 10, 3, 0.1


def _lean(text: str, languages: Sequence[str]) -> float:
    found, scripts = guess(text), [usual_script(code) for code in languages]
    lean = found.of(languages[0]) - found.of(languages[1])
    if scripts[0] and scripts[1] and scripts[0] != scripts[1]:
        lean += (bool(is_written_in(text, scripts[0])) - bool(is_written_in(text, scripts[1]))) / 2
    return lean


def orientation(first: str, second: str, languages: Sequence[str]) -> int:
    """Return 1 if the texts are clearly in the order of the languages, -1 if in the other, and else 0."""
    if not all(any(map(str.isalpha, text)) for text in (first, second)):
        return 0
    lead = _lean(first, languages) - _lean(second, languages)
    return (lead >= _CLEAR_LEAN) - (lead <= -_CLEAR_LEAN)


class Swap(NamedTuple):
    start: int
    """The first pair that is turned, from 0."""
    throughout: bool


def find_swap(first: Sequence[str], second: Sequence[str], languages: Sequence[str]) -> Swap | None:
    def way(number: int) -> int:
        return orientation(first[number], second[number], languages)

    def turned(numbers: range) -> list[int]:
        """Follow turned pairs up to one that is the right way round."""
        found = []
        for number in numbers[: 20 * _STRETCH]:
            if (its := way(number)) > 0:
                break
            found += [number] * (its < 0)
        return found

    ways = {
        number: way(number) for number in range(0, len(first), min(_LONGEST_STEP, len(first) // _TEXTS + 1))
    }
    wrong, right = [number for number, its in ways.items() if its < 0], list(ways.values()).count(1)
    fewest = max(2 * _SCATTERED_SHARE * len(ways), min(_FEWEST_TURNED, len(ways) / 2))
    if wrong and right <= _SCATTERED_SHARE * len(wrong) and len(wrong) >= fewest:
        return Swap(0, throughout=True)
    is_scattered = len(wrong) >= max(_FEWEST_TURNED, _SCATTERED_SHARE * len(ways))
    for number in wrong:
        stretch = turned(range(number, -1, -1))[::-1] + turned(range(number + 1, len(first)))
        if is_scattered or len(stretch) >= _STRETCH:
            return Swap(stretch[0], throughout=False)
    return None


class Contradiction(NamedTuple):
    message: str
    is_certain: bool
    """A small language often passes for its larger neighbour, which is no reason to refuse it."""


def _wrong_script(texts: Sequence[str], code: str) -> str | None:
    """Return the script of texts that are not in the one that their code usually has."""
    script = usual_script(code)
    shown = {text: fits for text in texts if script and (fits := is_written_in(text, script)) is not None}
    strays = [text for text, fits in shown.items() if not fits]
    return main_script(" ".join(strays)) if strays and len(strays) >= _MOSTLY * len(shown) else None


def _speakers(code: str) -> int:
    """Those of a language in its usual script, and none for a dialect, which has no code of two letters."""
    tag = parse(base := code.split("_")[0])
    is_usual = tag and len(str(tag)) == 2 and usual_script(code) == usual_script(base)
    return int(tag.speaking_population()) if tag and is_usual else 0


def _cannot_pass_for(code: str, label: str) -> bool:
    """A large or national language is known well, or in Latin letters is never confidently mistaken."""
    home = (tag := parse(base_of(code))) and tag.maximize().territory
    is_national = is_identifiable(code) and language_of_country(str(home)) == base_of(code)
    is_large = _speakers(code) >= _MANY_SPEAKERS and (is_identifiable(code) or usual_script(code) == "Latn")
    # Only its creoles and Scots pass for English.
    is_not_english = label == "en" and base_of(code) != "sco" and (is_identifiable(code) or _speakers(code))
    return bool(
        is_large
        or is_national
        or is_not_english
        or label in accepted_labels(language_of_country(code.split("_")[0]) or "")
    )


def contradiction(texts: Sequence[str], code: str) -> Contradiction | None:
    """Say what the texts are in, if not in this language. The message goes after their name."""
    texts = [
        text for number in even_sample(len(texts), _TEXTS) if any(map(str.isalpha, text := texts[number]))
    ]
    guesses = [each for each in map(guess, texts) if each.probabilities]
    if not guesses:
        return None
    rivals: Counter[str] = Counter()
    for label, probability in (each.rival(code) for each in guesses):
        rivals[label] += probability / len(guesses)  # type: ignore[assignment]
    [(label, confidence)], own = rivals.most_common(1), fmean(each.of(code) for each in guesses)
    script, base = _wrong_script(texts, code), code.split("_")[0]
    is_enough = len("".join(texts).encode()) >= _FEWEST_CHARACTERS
    advice = f"; if it is {name_of(code)} in that script, write {base}_{script}" if script else ""
    if (
        is_enough
        and confidence >= _DOUBTFUL
        and own < (ABSENT if confidence >= _CONFIDENT else confidence / 5)
    ):
        is_clear = confidence >= (_CONFIDENT if len(texts) >= _FEWEST_TEXTS else _BY_ONE_TEXT)
        message = f"looks like {name_of(label)}, not {name_of(code)} ({code}), so its code would be {label}"
        if is_clear or not (script and asked_script(code)):
            return Contradiction(message + advice, is_clear and bool(script or _cannot_pass_for(code, label)))
    if script and asked_script(code):
        message = (
            f"is written in {script}, where {code} asks for {asked_script(code)}; "
            f"its code would be {base}_{script}"
        )
        return Contradiction(message, is_certain=True)
    if is_enough and len(texts) >= _FEWEST_TEXTS and is_identifiable(code) and own < ABSENT:
        is_certain = bool(script) or _speakers(code) >= _SURELY_KNOWN_SPEAKERS
        return Contradiction(f"does not look like {name_of(code)} ({code}){advice}", is_certain)
    return None
