"""From the checks that a claim rests on to its verdict, and the file in which a stage stores verdicts."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from pydantic import TypeAdapter

from taiyaku.stats.comparisons import Comparison, Difference, is_marked
from taiyaku.stats.power import Spread, what_it_takes

Verdict = Literal["supported", "contradicted", "inconclusive"]
Stored = TypeVar("Stored")

FINDINGS = "findings.json"
FEWEST_UNITS = 20
"""Sets count alike, so a smaller one would drown the others. And skew bears most on a one-sided claim."""


class Check(NamedTuple):
    """One effect, tested against one threshold."""

    effect: str
    """Such as `en to ja: mix − original`."""
    metric: str
    """As a reader knows it, such as `BLEU`."""
    above: bool
    """Whether the claim needs the effect to be above the threshold, or below it."""
    threshold: float
    difference: Difference
    """The effect with its interval, and the two-sided p-value of its distance from the threshold."""
    too_few: bool = False
    spread: Spread | None = None
    """With several seeds, where its uncertainty comes from."""

    @property
    def lead(self) -> float:
        """How far the effect lies on the claim's side of the threshold."""
        return (self.difference.delta - self.threshold) * (1 if self.above else -1)

    @property
    def p_value(self) -> float:
        return 1.0 if self.too_few else self.difference.p_value


class Outcome(NamedTuple):
    holds: bool
    """Which way the evidence points, however weakly."""
    p_value: float
    deciding: Check


class Claim(NamedTuple):
    text: str
    checks: Sequence[Check]
    outcome: Outcome
    measured: Mapping[str, str]
    """What the run shows, in words and without a full stop, by the metric of the deciding check."""


class Untested(NamedTuple):
    text: str
    needs: str


class Finding(NamedTuple):
    claim: str
    verdict: Verdict | None
    """None for a claim that the run cannot test."""
    sentence: str
    checks: Sequence[Check] = ()
    outcome: Outcome | None = None
    p_adjusted: float | None = None


def strength(check: Check) -> tuple[float, float]:
    """Order checks from the most contrary to the most favourable. Many p-values sit at their floor."""
    width = check.difference.delta_high - check.difference.delta_low
    return (1 - check.p_value) * (1 if check.lead > 0 else -1), check.lead / (width or 1)


def all_of(checks: Sequence[Check]) -> Outcome:
    """Test that every check holds. The weakest decides, so support needs no correction for their number.

    Any one check can speak against the claim, so that p-value is multiplied by their number.
    """
    weakest = min(checks, key=strength)
    if weakest.lead > 0:
        return Outcome(True, weakest.p_value, weakest)
    return Outcome(False, min(1.0, len(checks) * weakest.p_value), weakest)


def listed(items: Iterable[str], word: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {word} {last}" if most else last


def signed(points: float) -> str:
    return f"{points:+.1f}".replace("-", "−") if round(points, 1) else "0.0"


def _finding(claim: Claim, p_adjusted: float, next_level: float) -> Finding:
    deciding = claim.outcome.deciding
    verdict: Verdict
    if not is_marked(p_adjusted):
        verdict, end = "inconclusive", ", which does not settle it"
        if deciding.too_few:
            end = f", but a verdict needs a set of at least {FEWEST_UNITS} independent items"
        elif deciding.spread:
            # As in `all_of`, a contradiction is corrected for the number of checks.
            level = next_level / (1 if claim.outcome.holds else len(claim.checks))
            more = what_it_takes(deciding.spread, abs(deciding.lead), level)
            end += f". If the deciding effect is as measured, that would take {more}"
    elif claim.outcome.holds:
        verdict, end = "supported", ""
    else:
        verdict, end = "contradicted", ", which goes against the claim"
    sentence = f"{claim.measured[deciding.metric]}{end}."
    return Finding(claim.text, verdict, sentence, claim.checks, claim.outcome, p_adjusted)


def judge(claims: Sequence[Claim | Untested]) -> list[Finding]:
    """Give each claim its verdict. Those that were tested are one Holm family."""
    comparison = Comparison(
        {place: claim.outcome.p_value for place, claim in enumerate(claims) if isinstance(claim, Claim)}
    )
    return [
        _finding(claim, comparison.p_adjusted[place], comparison.next_level)
        if isinstance(claim, Claim)
        else Finding(claim.text, None, f"It needs {claim.needs}.")
        for place, claim in enumerate(claims)
    ]


def _with_field_names(value: object) -> object:
    """JSON would write a named tuple as a bare list."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: _with_field_names(each) for key, each in value.items()}
    return list(map(_with_field_names, value)) if isinstance(value, list | tuple) else value


def write_findings(folder: Path, findings: object) -> None:
    text = json.dumps(_with_field_names(findings), indent=1, ensure_ascii=False)
    (folder / FINDINGS).write_text(text + "\n", encoding="utf-8")


def read_findings(folder: Path, kind: type[Stored]) -> Stored:
    return TypeAdapter(kind).validate_python(json.loads((folder / FINDINGS).read_bytes()))
