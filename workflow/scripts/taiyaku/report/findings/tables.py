"""Verdicts, recommendations and records as the report's tables."""

from collections.abc import Mapping, Sequence

from taiyaku.report.blocks import Cell, Table, file_name
from taiyaku.report.findings.best_instruction import Standing
from taiyaku.report.findings.translation_findings import RESULTS, Recommendation, Records
from taiyaku.report.findings.verdicts import Check, Finding, listed
from taiyaku.report.translation.scores import direction_name, metric_name
from taiyaku.stats.comparisons import Difference

Line = list[Cell | str]

_EFFECT = ("Effect", "95% low", "95% high")


def _points(value: float) -> Cell:
    return Cell(f"{round(value, 2) + 0:.2f}".replace("-", "−"), value)


def _effect(difference: Difference) -> Line:
    return [_points(value) for value in difference[:3]]


def _p_value(value: float) -> Cell:
    return Cell("<0.001" if value < 0.001 else f"{value:.3f}", value)


def _condition(check: Check) -> str:
    bound = f"{check.threshold:g}".replace("-", "−")
    return f"{check.metric}, {check.effect} {'>' if check.above else '<'} {bound}"


def _verdict(finding: Finding) -> Cell:
    return Cell(finding.verdict or "not tested", verdict=finding.verdict)


def _evidence(finding: Finding) -> Line:
    if not finding.outcome or finding.p_adjusted is None:
        return ["", "", ""]
    deciding = finding.outcome.deciding
    size, low, high = map(_points, deciding.difference[:3])
    interval = Cell(f"{size.text} [{low.text}, {high.text}]", size.value)
    return [_condition(deciding), interval, _p_value(finding.p_adjusted)]


def summary_table(findings: Sequence[Finding]) -> Table:
    lines: list[Line] = [[each.claim, _verdict(each), each.sentence, *_evidence(each)] for each in findings]
    header = ["Claim", "Verdict", "On this run", "Deciding check", "Effect", "Adjusted p"]
    caption = "The papers' claims, tested on this run, with 95% intervals"
    return Table("findings.summary", caption, header, lines, text_columns=4, as_list=True)


def findings_table(findings: Sequence[Finding]) -> Table:
    lines: list[Line] = []
    for each in findings:
        if each.outcome and each.p_adjusted is not None:
            deciding = each.outcome.deciding
            tested = [*_effect(deciding.difference), _p_value(each.p_adjusted)]
            lines.append([each.claim, _verdict(each), _condition(deciding), *tested])
    header = ["Claim", "Verdict", "Deciding check", *_EFFECT, "Adjusted p"]
    return Table("findings", "The effect that decides each verdict", header, lines, (), 3, folded=True)


def checks_table(findings: Sequence[Finding]) -> Table:
    lines: list[Line] = [
        [each.claim, _condition(check), *_effect(check.difference), _p_value(check.p_value)]
        for each in findings
        for check in each.checks
    ]
    note = "p is two-sided, for the effect's distance from the check's bound, and before any correction."
    header = ["Claim", "Check", *_EFFECT, "p"]
    return Table("findings.checks", "Every check behind the verdicts", header, lines, [note], 2, folded=True)


def recommendation_table(chosen: Recommendation, test_scores: Mapping[str, float]) -> Table:
    def scores(system: str, dev: float) -> Line:
        return [_points(dev), _points(test_scores[system]) if system in test_scores else ""]

    lines: list[Line] = [
        [Cell(chosen.system, bold=True), "recommended", *scores(chosen.system, chosen.score), "", "", "", ""]
    ]
    for rival in chosen.rivals:
        standing = "worse" if rival.worse else "not told apart"
        tested = [*_effect(rival.difference), _p_value(rival.p_adjusted)]
        lines.append([rival.system, standing, *scores(rival.system, rival.score), *tested])
    header = ["System", "Standing", "Dev", "Test mean", "Dev difference", *_EFFECT[1:], "Adjusted p"]
    direction = chosen.dev.direction
    caption = f"Every system from {direction_name(direction)}, by dev {metric_name(chosen.metric)}"
    return Table(file_name("recommendation", direction), caption, header, lines, text_columns=2, folded=True)


def record_table(records: Records) -> Table:
    metrics = list(dict.fromkeys(metric for _, _, metric in records))
    lines: list[Line] = []
    for direction, system in sorted(dict.fromkeys(key[:2] for key in records), key=lambda key: key[0]):
        counts = [records[direction, system, metric][result] for metric in metrics for result in RESULTS]
        lines.append([direction, system, *(Cell(str(count), count) for count in counts)])
    header = [
        "Direction",
        "System",
        *(f"{metric_name(each)} {result}" for each in metrics for result in RESULTS),
    ]
    note = (
        "A win or a loss is a test set on which the adjusted p of scores.tsv is below 0.05. A tie is any"
        " other set, and does not show that the two are equal."
    )
    caption = "Wins, ties and losses against the baseline, over the test sets"
    return Table("findings.baseline", caption, header, lines, [note], text_columns=2)


def _best(standing: Standing | None) -> Cell | str:
    if standing is None:
        return ""
    if standing.too_few:
        return "too few instances"
    if len(standing.unbeaten) == 1:
        return Cell(standing.unbeaten[0] + (", as worded here" if standing.one_wording else ""), bold=True)
    return f"{listed(standing.unbeaten)} cannot be told apart"


def best_instruction_table(standings: Sequence[Standing]) -> Table:
    found = {(each.task, each.labels, each.language, each.model): each for each in standings}
    models = list(dict.fromkeys(each.model for each in standings))
    places = sorted(dict.fromkeys(key[:3] for key in found), key=lambda place: place[:2])
    lines: list[Line] = [
        [*place, *(_best(found.get((*place, model))) for model in models)] for place in places
    ]
    note = (
        "An instruction stands alone where it beats every other, after Holm's correction over all pairs in"
        " one model's task. Otherwise the highest score comes first, and those that it beats are left out."
        ' "As worded here" means that an instruction has one wording, which says little about its language.'
    )
    header = ["Task", "Labels", "Language", *(f"Best for {model}" for model in models)]
    return Table("findings.instructions", "The best instruction", header, lines, [note], len(header))
