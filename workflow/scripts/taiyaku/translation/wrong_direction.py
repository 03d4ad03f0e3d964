"""Tell the outputs of a system that translates another way from those of one that is merely bad."""

from collections import Counter
from collections.abc import Sequence

from taiyaku.data.corpus import Pair
from taiyaku.data.language_id import identify, is_identifiable, off_target
from taiyaku.data.wording import wording_key

_SHARE = 0.75
# Fewer could be chance, or one broken phrase that a model gives for every input.
_DISTINCT_OUTPUTS = 4
_LIKE_THE_SOURCE = 0.3


def _likeness(one: str, other: str) -> float:
    """Return Dice's coefficient of the texts' runs of three characters."""
    ones, others = ({key[n : n + 3] for n in range(len(key) - 2)} for key in map(wording_key, (one, other)))
    return 2 * len(ones & others) / (len(ones) + len(others) or 1)


def _wrong_language(pair: Pair, output: str, source: str, target: str) -> str | None:
    """Name the output's language, if it clearly is not the reference's."""
    # This test needs no language identifier, so it serves every pair.
    if _likeness(output, pair.first) > max(_LIKE_THE_SOURCE, 2 * _likeness(output, pair.second)):
        return source
    # Where the identifier misjudges the reference too, it says nothing about the output.
    if is_identifiable(target) and off_target([output, pair.second], target) == [True, False]:
        return identify([output])[0][0]
    return None


def wrong_direction(pairs: Sequence[Pair], outputs: Sequence[str], source: str, target: str) -> str | None:
    """Say what is wrong, if nearly all outputs are in one language that is not the target."""
    worded = [each for each in zip(pairs, outputs, strict=True) if any(map(str.isalpha, each[1]))]
    found = [(_wrong_language(pair, output, source, target), output) for pair, output in worded]
    # The identifier's codes have no region or script.
    languages = [(code.partition("_")[0], output) for code, output in found if code]
    for language, count in Counter(code for code, _ in languages).most_common(1):
        distinct = {output for code, output in languages if code == language}
        if count >= _SHARE * len(worded) and len(distinct) >= _DISTINCT_OUTPUTS:
            return f"{count:,} of its {len(outputs):,} outputs are in {language}, where {target} is expected"
    return None
