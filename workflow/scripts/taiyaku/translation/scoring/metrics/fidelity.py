"""The rates of faults that change what a text says or does, and that cost almost nothing in BLEU.

Each is judged by the source and the references together, so what a human translator also did is no fault.
"""

from collections import Counter
from collections.abc import Callable, Sequence

import regex

from taiyaku.data.markup import numbers_in, placeholders_in
from taiyaku.stats.resampling import percentage
from taiyaku.translation.scoring.metrics.metric import Counts, Measure, Metric, Outputs, References

_SPACELESS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_TOKEN = regex.compile(rf"({_SPACELESS})|[\w--{_SPACELESS}]{{1,24}}|\S", regex.V1)
_RUN = 4
_MORE_OFTEN = 2
_SAID_TWICE = 0.3


def _is_changed(output: Counter[str], source: Counter[str], reference: Counter[str]) -> bool:
    """It lacks what both have, or has what neither has."""
    return bool((source & reference) - output or output - (source | reference))


def changes_placeholders(output: str, source: str, reference: str) -> bool:
    return _is_changed(*map(placeholders_in, (output, source, reference)))


def changes_numbers(output: str, source: str, reference: str) -> bool:
    return _is_changed(*(Counter(numbers_in(text)) for text in (output, source, reference)))


def _repetition(text: str) -> tuple[int, float]:
    """Return the count of the commonest run of four words, and the share of runs that came before."""
    found = list(_TOKEN.finditer(text.casefold()))
    # Two characters stand for a word.
    size = _RUN * (2 if 2 * sum(bool(each[1]) for each in found) > len(found) else 1)
    tokens = [each[0] for each in found]
    runs = Counter(tuple(tokens[start : start + size]) for start in range(len(tokens) - size + 1))
    return max(runs.values(), default=1), 1 - len(runs) / runs.total() if runs else 0


def repeats(output: str, source: str, reference: str) -> bool:
    count, share = _repetition(output)
    if count == 1:
        return False
    counts, shares = zip(*map(_repetition, (source, reference)), strict=True)
    return count >= max(counts) + _MORE_OFTEN or share >= max(shares) + _SAID_TWICE


def _metric(name: str, signature: str, is_faulty: Callable[[str, str, str], bool]) -> Metric:
    def prepare(references: References) -> Measure:
        def flag(output: str, source: str, texts: Sequence[str]) -> int:
            return int(all(is_faulty(output, source, text) for text in texts))

        def measure(outputs: Outputs) -> Counts:
            segments = zip(outputs.hypotheses, references.sources, map(tuple, references.texts), strict=True)
            return Counts(signature, [[flag(*each), 1] for each in segments])

        return measure

    return Metric(name, name, prepare, percentage, counts_faults=True)


CHANGED_PLACEHOLDERS = _metric(
    "changed_placeholders", "kept:variables,tags,code,addresses", changes_placeholders
)
CHANGED_NUMBERS = _metric("changed_numbers", "kept:numbers|ignore:separators,digits", changes_numbers)
REPEATS = _metric("repeats", f"run:{_RUN}|more:{_MORE_OFTEN}|share:{_SAID_TWICE}", repeats)
