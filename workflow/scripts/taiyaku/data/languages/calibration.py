"""A check for text in the wrong language, fitted to human text in the right one.

The identifier knows some languages badly: it takes most Yoruba for Irish or Catalan, though never with much
confidence. So the human text sets how suspicious a text must be, and the other side of the same pairs shows
whether a wrong language is still caught.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from taiyaku.data.languages.codes import asked_script, name_of, usual_script
from taiyaku.data.languages.identification import accepted_labels, guess
from taiyaku.data.languages.writing import is_written_in

MOST_FLAGGED, LEAST_CAUGHT = 0.03, 0.95
# Below that limit, since new text is flagged a little more often than the text that set the bars.
_HUMAN_SHARE = 0.018
_ODDS = 4
_LOWEST_BAR, _BAR_IF_DOUBTED = 0.2, 0.5
# A whole sentence that is not in the language is suspect, even if the identifier cannot say what it is in.
_SENTENCE_LENGTH, _FOR_A_SENTENCE = 30, 0.4
# A word or two can belong to many languages.
_WORD_LENGTH, _FOR_A_WORD = 12, 0.4
_FOR_ANOTHER_SCRIPT = 0.3
# Text that really is in a language is given its label this clearly, and text that is mistaken for it is not.
_CLEARLY = 0.8
_NEIGHBOURS_SHARE, _NEIGHBOURS_TEXTS = 0.03, 8
_BADLY_KNOWN_SHARE = 0.1
ABSENT = 0.02
_FEWEST_IF_BADLY_KNOWN = 200
_MOST_TEXTS = 4000
WRONG_SCRIPT = "script"


class Suspicion(NamedTuple):
    label: str
    """What the text seems to be in, if not in the language."""
    strength: float
    in_another_script: bool
    own: float
    """The probability of the language itself."""
    is_sentence: bool


def even_sample(count: int, most: int) -> range:
    return range(0, count, max(1, math.ceil(count / most)))


class LanguageCheck:
    def __init__(
        self, language: str, texts: Sequence[str], other: str, other_texts: Sequence[str], *, noisy: bool
    ) -> None:
        """`other_texts` say the same in the language `other`. `noisy` texts may hold any third language."""
        self.language, self._asked_script = language, asked_script(language)
        pairs = [(texts[n], other_texts[n]) for n in even_sample(len(texts), _MOST_TEXTS)]
        # A name or a link that is the same on both sides says nothing of either language.
        pairs = [(ours, theirs) for ours, theirs in pairs if ours != theirs and any(map(str.isalpha, ours))]
        script = usual_script(language)
        strays = sum(is_written_in(text, script) is False for text, _ in pairs) if script else len(pairs)
        self._script = script if self._asked_script or 2 * strays < len(pairs) else None
        suspicions = [self.suspect(text) for text, _ in pairs]
        self._is_well_known = 2 * sum(each.own >= _CLEARLY for each in suspicions) > len(suspicions)
        foreign = self._really_foreign(suspicions, None if noisy else accepted_labels(other))
        human = [
            each
            for each in suspicions
            if not (self._is_alien(each) or (each.label in foreign and each.strength >= _CLEARLY))
        ]
        self._set_bars(human, foreign)
        self._human = len(human)
        self._excused = Counter(each.label for each in human if self._is_excused(each))
        wrong = [
            self.suspect(theirs)
            for (_, theirs), suspicion in zip(pairs, suspicions, strict=True)
            if not self.is_wrong(suspicion) and any(map(str.isalpha, theirs))
        ]
        self.problem = self._find_problem(human, len(pairs), wrong, other)
        """Why the check cannot be trusted, if it cannot."""

    def suspect(self, text: str) -> Suspicion:
        in_another_script = self._script is not None and is_written_in(text, self._script) is False
        if in_another_script and self._asked_script:
            return Suspicion(WRONG_SCRIPT, math.inf, True, 0.0, True)
        found = guess(text)
        label, probability = found.rival(self.language)
        if label and len(text) >= _SENTENCE_LENGTH:
            probability = max(probability, _FOR_A_SENTENCE)
        elif len(text) < _WORD_LENGTH and not in_another_script:
            probability -= _FOR_A_WORD
        own = found.of(self.language)
        strength = probability - _ODDS * own + _FOR_ANOTHER_SCRIPT * in_another_script
        return Suspicion(label, strength, in_another_script, own, len(text) >= _SENTENCE_LENGTH)

    def _is_alien(self, suspicion: Suspicion) -> bool:
        """Such text is no mistake of the identifier's, however much of it there is, and loosens no bar."""
        is_absent = self._is_well_known and suspicion.is_sentence and suspicion.own < ABSENT
        return suspicion.in_another_script or is_absent

    def is_wrong(self, suspicion: Suspicion) -> bool:
        bar = _LOWEST_BAR if self._is_alien(suspicion) else self._bars.get(suspicion.label, self._bar)
        return suspicion.strength > bar

    def _is_excused(self, suspicion: Suspicion) -> bool:
        return suspicion.strength > _LOWEST_BAR and not self.is_wrong(suspicion)

    @staticmethod
    def _really_foreign(suspicions: Sequence[Suspicion], among: frozenset[str] | None) -> set[str]:
        strengths = _by_label(suspicions)
        clear = {label for label, found in strengths.items() if median(found) >= _CLEARLY}
        return clear if among is None else clear & among

    def _set_bars(self, human: Sequence[Suspicion], foreign: set[str]) -> None:
        """A label that the language is often mistaken for gets its own bar, which keeps the others low."""
        strengths = _by_label(human)
        often = max(_NEIGHBOURS_TEXTS, _NEIGHBOURS_SHARE * len(human))
        self._bars = {label: max(found) for label, found in strengths.items() if len(found) >= often}
        rest = [each for label, found in strengths.items() if label not in self._bars for each in found]
        allowed = max(1, int(_HUMAN_SHARE * len(human)) - len(self._bars))
        self._bar = _LOWEST_BAR
        if len(rest) > allowed:
            self._bar = max(_BAR_IF_DOUBTED, sorted(rest, reverse=True)[allowed])
        self._bars |= {label: min(self._bars.get(label, self._bar), _CLEARLY) for label in foreign}

    def _find_problem(
        self, human: Sequence[Suspicion], texts: int, wrong: Sequence[Suspicion], other: str
    ) -> str | None:
        name = name_of(self.language)
        doubted = sum(each.strength > _LOWEST_BAR for each in human)
        is_badly_known = doubted > max(1, _BADLY_KNOWN_SHARE * len(human)) or not accepted_labels(
            self.language
        )
        if not texts:
            return f"no {name} segment has words of its own"
        if not human or len(human) < texts * (0.5 if is_badly_known else 0.2):
            return f"the language identifier takes most of this {name} text for another language"
        if is_badly_known and len(human) < _FEWEST_IF_BADLY_KNOWN:
            return (
                f"the language identifier knows {name} badly, and needs {_FEWEST_IF_BADLY_KNOWN} segments of"
                f" it to be calibrated, not {len(human)}"
            )
        missed = sum(not self.is_wrong(each) for each in wrong)
        if missed > max(1, (1 - LEAST_CAUGHT) * len(wrong)) or missed == len(wrong):
            return (
                f"a check that lets this {name} text pass would also pass {missed:,} of the {len(wrong):,}"
                f" {name_of(other)} segments"
            )
        return None

    def blind_spot(self, suspicions: Sequence[Suspicion]) -> str | None:
        """Say why these texts cannot be judged, if they lean to a neighbour far more than human text does."""
        excused = Counter(each.label for each in suspicions if self._is_excused(each))
        for label, count in excused.most_common():
            theirs, ours = count / len(suspicions), self._excused[label] / self._human
            error = math.sqrt(theirs * (1 - theirs) / len(suspicions) + ours * (1 - ours) / self._human)
            if theirs - ours > 1 - LEAST_CAUGHT + 3 * error:
                return (
                    f"{theirs:.0%} of the outputs look like {name_of(label)}, and "
                    f"{ours:.0%} of the references,"
                    f" but the language identifier cannot tell it from {name_of(self.language)} line by line"
                )
        return None

    @property
    def neighbours(self) -> list[str]:
        """The labels that nothing short of near certainty is flagged for."""
        return sorted(label for label, bar in self._bars.items() if bar > _CLEARLY)


def _by_label(suspicions: Sequence[Suspicion]) -> dict[str, list[float]]:
    strengths = defaultdict(list)
    for label, strength, *_ in suspicions:
        if strength > _LOWEST_BAR:
            strengths[label].append(strength)
    return strengths
