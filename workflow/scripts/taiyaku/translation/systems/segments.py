"""One system's translations of one test set, as every system writes them, and their direction's check."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from taiyaku.config.base import language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts
from taiyaku.data.corpus import Corpus, Pair
from taiyaku.data.digests import PLAIN_TEXT
from taiyaku.data.languages.calibration import WRONG_SCRIPT, LanguageCheck, even_sample
from taiyaku.data.languages.scripts import wording_key
from taiyaku.data.languages.sides import orientation
from taiyaku.models.generation.generator import Translation

SEGMENTS = "segments.jsonl"

_SHARE = 0.75
# Fewer could be chance, or one broken phrase that a model gives for every input.
_DISTINCT_OUTPUTS = 4
_LIKE_THE_SOURCE, _A_COPY = 0.3, 0.9


def read_test_set(folder: Path, direction: str, dev: bool = False) -> list[Pair]:
    """A `dev` set that was written for one direction serves the other too, as it only has to rank systems."""
    corpus, languages = Corpus(folder), language_pair(direction)
    pairs = corpus.direction(*languages) or (list(corpus.pairs(languages)) if dev else [])
    if not pairs:
        raise UserError(f"{folder} has no segment for {direction}")
    return pairs


def write_segments(
    pairs: Sequence[Pair],
    translations: Sequence[Translation],
    folder: Path,
    *,
    decoded: bool = True,
    asked: bool = False,
) -> Facts:
    """Outputs that were not `decoded` here do not say whether they were cut off.

    Those of a model that was `asked` through a chat say whether it answered.
    """
    with (folder / SEGMENTS).open("w", encoding="utf-8") as file:
        for pair, translation in zip(pairs, translations, strict=True):
            segment: dict[str, object] = {
                "source": pair.first,
                "reference": pair.second,
                "document": pair.document,
            }
            segment |= {"references": [pair.second, *pair.second_others]} if pair.second_others else {}
            segment |= {"raw": translation.raw, "hypothesis": translation.hypothesis}
            segment |= {"truncated": translation.truncated if decoded else None}
            segment |= {"unanswered": bool(translation.unanswered)} if asked else {}
            file.write(json.dumps(segment, ensure_ascii=False) + "\n")
    return {"segments": len(pairs), "truncated": sum(each.truncated for each in translations)}


def references_of(segment: Mapping[str, Any]) -> list[str]:
    return list(segment.get("references") or [segment["reference"]])


def complete(folder: Path) -> None:
    """Write the hypotheses one to a line, as other tools read them."""
    segments = map(json.loads, (folder / SEGMENTS).read_bytes().splitlines())
    lines = (" ".join(segment["hypothesis"].splitlines()) + "\n" for segment in segments)
    (folder / PLAIN_TEXT).write_text("".join(lines), encoding="utf-8")


def _likeness(one: str, other: str) -> float:
    """Return Dice's coefficient of the texts' runs of three characters."""
    ones, others = ({key[n : n + 3] for n in range(len(key) - 2)} for key in map(wording_key, (one, other)))
    return 2 * len(ones & others) / (len(ones) + len(others) or 1)


def _follows(output: str, source: str, reference: str) -> bool:
    """This test needs no language identifier, so it serves every pair."""
    return _likeness(output, source) > max(_LIKE_THE_SOURCE, 2 * _likeness(output, reference))


def _is_copied(output: str, source: str) -> bool:
    return wording_key(output) in wording_key(source) or _likeness(output, source) >= _A_COPY


def translates_backwards(
    sources: Sequence[str],
    references: Sequence[str],
    systems: Sequence[Sequence[str]],
    languages: Sequence[str],
) -> bool:
    """Say whether all systems come close to the sources without copying, in languages that tell nothing."""
    sample = even_sample(len(sources), 100)
    if sum(orientation(sources[n], references[n], languages) for n in sample) > len(sample) / 10:
        return False
    return len(sample) >= _DISTINCT_OUTPUTS and all(
        2
        * sum(
            _follows(each[n], sources[n], references[n]) and not _is_copied(each[n], sources[n])
            for n in sample
        )
        > len(sample)
        for each in systems
    )


def wrong_direction(pairs: Sequence[Pair], outputs: Sequence[str], source: str, target: str) -> str | None:
    """Say what is wrong, if nearly all outputs are in one language that is not the target."""
    check = LanguageCheck(
        target, [pair.second for pair in pairs], source, [pair.first for pair in pairs], noisy=False
    )

    def wrong_language(pair: Pair, output: str) -> str | None:
        if _follows(output, pair.first, pair.second):
            return source
        suspicion = check.suspect(output)
        # Where the identifier misjudges the reference too, it says nothing about the output.
        is_clear = check.is_wrong(suspicion) and check.suspect(pair.second).strength < 0
        return suspicion.label if is_clear and suspicion.label != WRONG_SCRIPT else None

    worded = [each for each in zip(pairs, outputs, strict=True) if any(map(str.isalpha, each[1]))]
    found = [(wrong_language(pair, output), output) for pair, output in worded]
    # The identifier's codes have no region or script.
    languages = [(code.partition("_")[0], output) for code, output in found if code]
    for language, count in Counter(code for code, _ in languages).most_common(1):
        distinct = {output for code, output in languages if code == language}
        if count >= _SHARE * len(worded) and len(distinct) >= _DISTINCT_OUTPUTS:
            return f"{count:,} of its {len(outputs):,} outputs are in {language}, where {target} is expected"
    return None
