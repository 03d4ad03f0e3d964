"""Stage: test the claims of Enomoto et al. on the rows that test `tgt` against `en`, and rank instructions.

The claim on neurons is here too, as it belongs to the same paper and so to the same Holm family.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from taiyaku.config.base import Settings
from taiyaku.config.instructions import ENGLISH
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.instructions.records import MEAN
from taiyaku.stats.comparisons import Comparison, Difference, pool
from taiyaku.stats.tables import Row, grouped, read_table
from taiyaku.stats.verdicts import (
    FEWEST_UNITS,
    Check,
    Claim,
    Finding,
    Outcome,
    Untested,
    all_of,
    judge,
    listed,
    signed,
    strength,
    write_findings,
)

STAGE = Stage(
    "instruction_findings", version=2, change="Claims that the study did not set out to test are left out."
)

_LEAD = "tgt − en"
_THESE_WORDINGS = "(for these wordings only)"


def is_main(row: Row) -> bool:
    """Say whether a row of the instruction study holds the score that its task is judged by."""
    return row["metric"] == ("macro_f1" if row["labels"] else "accuracy")


def large_enough(row: Row) -> bool:
    return int(row["units"]) >= FEWEST_UNITS


def with_one_wording(scores: Sequence[Row]) -> list[Row]:
    """Return the tested rows in which the instruction, or the English one, has a single wording."""
    kept = []
    for rows in grouped(scores, "model", "task", "language", "labels", "metric").values():
        lone = {row["instruction"] for row in rows if row["wordings"] == "1"}
        kept += [row for row in rows if row["versus"] and lone & {row["instruction"], row["versus"]}]
    return kept


def counted_rows(rows: Sequence[Row]) -> list[Row]:
    """Return the rows of single languages that a check rests on. Small sets count only if all are."""
    single = [row for row in rows if row["language"] != MEAN]
    return [row for row in single if large_enough(row)] or single


def _scaled(row: Row, scale: float) -> Difference:
    delta, low, high = (scale * float(row[key]) for key in ("delta", "delta_low", "delta_high"))
    return Difference(delta, low, high, float(row["p_value"]))


def _over_languages(rows: Sequence[Row], counted: Sequence[Row], scale: float) -> Difference:
    means = [row for row in rows if row["language"] == MEAN]
    # A row of means has a bootstrap of its own, in which the languages are independent.
    chosen = means if means and len(means) + len(counted) == len(rows) else counted
    return pool([_scaled(row, scale) for row in chosen])


def pooled_check(effect: str, metric: str, rows: Sequence[Row], above: bool, scale: float = 1) -> Check:
    """Average over languages, then over label sets, tasks and models."""
    counted, columns = counted_rows(rows), ("model", "task", "labels")
    groups = grouped(rows, *columns)
    parts = [_over_languages(groups[key], own, scale) for key, own in grouped(counted, *columns).items()]
    return Check(effect, metric, above, 0, pool(parts), not any(map(large_enough, counted)))


def _tested(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if (row["instruction"], row["versus"]) == ("tgt", "en") and row["delta"]]


def _score_check(where: str, rows: Sequence[Row], above: bool) -> Check:
    metrics = dict.fromkeys(row["metric"].replace("macro_f1", "macro-F1") for row in rows)
    return pooled_check(f"{where}: {_LEAD}", listed(metrics), rows, above)


def _claim(text: str, checks: Sequence[Check], measured: str, outcome: Outcome | None = None) -> Claim:
    return Claim(text, checks, outcome or all_of(checks), {check.metric: measured for check in checks})


def _opposite_winners(checks: Sequence[Check]) -> Outcome:
    """Test that `tgt` wins some task and `en` another, against one of them winning all.

    Each check is turned the way that its effect points. This is Piantadosi and Gail's range test: with one
    winner certain, each of the other tasks is a chance to find the second by luck.
    """
    sides = [[check for check in checks if check.above == above] for above in (True, False)]
    if not all(sides):
        weakest = min(checks, key=strength)
        return Outcome(False, weakest.p_value, weakest)
    weaker = min((max(side, key=strength) for side in sides), key=strength)
    return Outcome(True, min(1.0, (len(checks) - 1) * weaker.p_value), weaker)


def _task_claim(rows: Sequence[Row]) -> Claim | Untested:
    text = "The best language for an instruction depends on the task"
    tasks = {task: _score_check(task, own, True) for (task,), own in grouped(rows, "task").items()}
    if len(tasks) < 2:
        return Untested(text, "two tasks with the instructions en and tgt")
    checks = [check._replace(above=check.difference.delta > 0) for check in tasks.values()]
    leads = listed(f"{signed(check.difference.delta)} on {task}" for task, check in tasks.items())
    measured = f"Against the English instruction, the target-language one gains {leads}"
    return _claim(text, checks, measured, _opposite_winners(checks))


def _label_claim(rows: Sequence[Row]) -> Claim | Untested:
    text = "In classification, the instruction in the language of the labels is best"
    paired = [
        row for own in grouped(rows, "model", "task", "language").values() if len(own) == 2 for row in own
    ]
    if not paired:
        return Untested(text, "a classification task with the instructions en and tgt, and labels in both")
    english, target = checks = [
        _score_check(f"{labels} labels", [row for row in paired if row["labels"] == labels], labels == "tgt")
        for labels in ("en", "tgt")
    ]
    measured = (
        f"Against the English instruction, the target-language one gains {signed(english.difference.delta)}"
        f" with English labels and {signed(target.difference.delta)} with its own"
    )
    return _claim(text, checks, measured)


def _rate_claim(text: str, rows: Sequence[Row], metric: str, above: bool, needs: str) -> Claim | Untested:
    if not (own := [row for row in rows if row["metric"] == metric]):
        return Untested(text, f"a task that generates answers under the instructions en and tgt, {needs}")
    check = pooled_check(_LEAD, f"{metric} rate", own, above)
    tasks = listed(dict.fromkeys(row["task"] for row in counted_rows(own)))
    change = signed(check.difference.delta)
    measured = f"On {tasks}, the target-language instruction changes their share by {change} points"
    return _claim(text, [check], measured)


def _about_wordings(claim: Claim | Untested, tasks: Sequence[str]) -> Claim | Untested:
    """A single text is no sample of its language, so a verdict on it must not be worded as one."""
    if isinstance(claim, Untested) or not tasks:
        return claim
    where = listed(dict.fromkeys(tasks))
    start = f"An instruction of {where} has one wording, so this compares texts and not languages."
    return claim._replace(
        text=f"{claim.text} {_THESE_WORDINGS}",
        measured={metric: f"{start} {words}" for metric, words in claim.measured.items()},
    )


def instruction_claims(scores: Sequence[Row]) -> list[Claim | Untested]:
    """`scores` are the rows of instructions/scores.tsv."""
    rows = _tested(scores)
    main = [row for row in rows if is_main(row)]
    off_target = _rate_claim(
        "English instructions bring more answers in another language",
        rows,
        "off_target",
        above=False,
        needs="in a language that fastText knows",
    )
    not_found = _rate_claim(
        "Target-language instructions bring more answers which say that the passage has none",
        rows,
        "not_found",
        above=True,
        needs="with not_found patterns",
    )
    claims = [
        (_task_claim(main), main),
        (_label_claim(main), [row for row in main if row["labels"]]),
        (off_target, counted_rows([row for row in rows if row["metric"] == "off_target"])),
        (not_found, counted_rows([row for row in rows if row["metric"] == "not_found"])),
    ]
    lone = with_one_wording(scores)
    return [
        _about_wordings(claim, [row["task"] for row in behind if row in lone]) for claim, behind in claims
    ]


def neuron_claim(comparisons: Sequence[Row]) -> Claim | Untested:
    """`comparisons` are the rows of neurons/comparisons.tsv, whose shares run from 0 to 1."""
    text = "The instruction's language picks which language's neurons are active"
    rows = _tested(comparisons)
    groups = {
        "the text's language": [row for row in rows if row["neuron_language"] == row["language"]],
        "English": [row for row in rows if row["neuron_language"] == ENGLISH],
    }
    if not all(groups.values()):
        needs = (
            "neurons.task with the instructions en and tgt, and neurons for English and the text's language"
        )
        return Untested(text, needs)
    own, english = checks = [
        pooled_check(f"neurons of {owner}: {_LEAD}", "% active", each, owner != "English", scale=100)
        for owner, each in groups.items()
    ]
    measured = (
        f"The target-language instruction changes the active share of that language's neurons by"
        f" {signed(own.difference.delta)} points, and of English's by {signed(english.difference.delta)}"
    )
    # Neurons are read under each instruction's first wording alone.
    return _claim(f"{text} {_THESE_WORDINGS}", checks, measured)


class Standing(NamedTuple):
    model: str
    task: str
    labels: str
    language: str
    unbeaten: list[str]
    """The instruction with the highest score, then those that it is not shown to beat."""
    too_few: bool
    one_wording: bool
    """Some instruction has a single wording, so the standing is that of texts and not of languages."""


def _standings(scores: Sequence[Row], pairs: Sequence[Row], small: set[str]) -> Iterator[Standing]:
    """The winner is read off the test set, so the Holm family is every pair that could have held it."""
    comparison = Comparison({place: float(row["p_value"]) for place, row in enumerate(pairs)})
    apart = {
        (row["labels"], row["language"], frozenset((row["instruction"], row["versus"])))
        for place, row in enumerate(pairs)
        if comparison.marks(place) and row["language"] not in small
    }
    for (model, task, labels, language), rows in grouped(
        scores, "model", "task", "labels", "language"
    ).items():
        best, *others = (row["instruction"] for row in sorted(rows, key=lambda row: -float(row["score"])))
        if others:
            close = [other for other in others if (labels, language, frozenset((best, other))) not in apart]
            lone = any(row["wordings"] == "1" for row in rows)
            yield Standing(model, task, labels, language, [best, *close], language in small, lone)


def best_instructions(scores: Sequence[Row], comparisons: Sequence[Row]) -> list[Standing]:
    """Take the rows of instructions/scores.tsv and comparisons.tsv."""
    scores = [row for row in scores if is_main(row)]
    same_labels = [row for row in comparisons if is_main(row) and row["versus_labels"] == row["labels"]]
    pairs = grouped([row for row in scores if row["versus"]] + same_labels, "model", "task")
    standings: list[Standing] = []
    for key, rows in grouped(scores, "model", "task").items():
        small = {row["language"] for row in rows if not large_enough(row)}
        small |= {MEAN} if small - {"en"} else set()
        # The means repeat the languages' evidence, so they are corrected apart from them.
        for means in (True, False):
            own, tests = (
                [row for row in each if (row["language"] == MEAN) == means]
                for each in (rows, pairs.get(key, []))
            )
            standings += _standings(own, tests, small)
    return standings


class InstructionFindings(NamedTuple):
    """The stage's output."""

    findings: list[Finding]
    standings: list[Standing]


StageSettings = Settings


def run(_: Settings, job: Job) -> Facts:
    claims, standings = list[Claim | Untested](), []
    if job.inputs.get("scores"):
        scores = read_table(job.input("scores"))
        # The tasks and instructions of the config decide alone which of these can be tested.
        claims += (claim for claim in instruction_claims(scores) if isinstance(claim, Claim))
        standings += best_instructions(scores, read_table(job.input("comparisons")))
    if job.inputs.get("neurons"):
        claims.append(neuron_claim(read_table(job.input("neurons"))))
    write_findings(job.out, InstructionFindings(judge(claims), standings))
    return {"claims": len(claims)}
