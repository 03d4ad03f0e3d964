"""The claims of Enomoto et al., as checks on the rows that test `tgt` against `en`."""

from collections.abc import Sequence

from taiyaku.config.instructions import ENGLISH
from taiyaku.report.findings.pooling import (
    Row,
    counted_rows,
    grouped,
    is_main,
    pooled_check,
    with_one_wording,
)
from taiyaku.report.findings.verdicts import Check, Claim, Outcome, Untested, all_of, listed, signed, strength

_LEAD = "tgt − en"
_THESE_WORDINGS = "(for these wordings only)"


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
