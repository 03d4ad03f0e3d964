"""The report's first sections: the answer, and the stored verdicts and rankings that it rests on."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from taiyaku.config.stage import read_record
from taiyaku.config.systems import THE_BASELINE, System
from taiyaku.config.translation import Translation
from taiyaku.instructions.findings import InstructionFindings, Standing
from taiyaku.report.answer import Part, answer_sections, instruction_parts, translation_part
from taiyaku.report.blocks import Block, Bullets, Cell, Note, Paragraph, Section, Table, file_name
from taiyaku.report.cells import (
    EFFECT_COLUMNS,
    Line,
    effect_cells,
    p_cell,
    points_cell,
    rival_lines,
    standing,
)
from taiyaku.report.records import FinishedRun, filtered_corpora
from taiyaku.report.translation.opponents import RESULTS, Records, opponent_name, record_tables, records
from taiyaku.report.translation.table import notable_faults
from taiyaku.stats.comparisons import ALPHA
from taiyaku.stats.power import POWER
from taiyaku.stats.tables import Row, read_table
from taiyaku.stats.verdicts import FEWEST_UNITS, Check, Finding, listed, read_findings
from taiyaku.translation.scoring.claims import FAR_MORE, direction_name
from taiyaku.translation.scoring.failed_training import failed_training, failure_notes
from taiyaku.translation.scoring.findings import Recommendation, TranslationFindings
from taiyaku.translation.scoring.metrics.table import (
    FAULTS,
    METRICS,
    quality_metrics,
)


def _condition(check: Check) -> str:
    bound = f"{check.threshold:g}".replace("-", "−")
    return f"{check.metric}, {check.effect} {'>' if check.above else '<'} {bound}"


def _verdict(finding: Finding) -> Cell:
    return Cell(finding.verdict or "not tested", verdict=finding.verdict)


def _evidence(finding: Finding) -> Line:
    if not finding.outcome or finding.p_adjusted is None:
        return ["", "", ""]
    deciding = finding.outcome.deciding
    size, low, high = map(points_cell, deciding.difference[:3])
    interval = Cell(f"{size.text} [{low.text}, {high.text}]", size.value)
    return [_condition(deciding), interval, p_cell(finding.p_adjusted)]


def _summary_table(findings: Sequence[Finding]) -> Table:
    lines: list[Line] = [[each.claim, _verdict(each), each.sentence, *_evidence(each)] for each in findings]
    header = ["Claim", "Verdict", "On this run", "Deciding check", "Effect", "Adjusted p"]
    caption = "The papers' claims, tested on this run, with 95% intervals"
    return Table("findings.summary", caption, header, lines, text_columns=4, as_list=True)


def _findings_table(findings: Sequence[Finding]) -> Table:
    lines: list[Line] = []
    for each in findings:
        if each.outcome and each.p_adjusted is not None:
            deciding = each.outcome.deciding
            tested = [*effect_cells(deciding.difference), p_cell(each.p_adjusted)]
            lines.append([each.claim, _verdict(each), _condition(deciding), *tested])
    header = ["Claim", "Verdict", "Deciding check", *EFFECT_COLUMNS, "Adjusted p"]
    return Table("findings", "The effect that decides each verdict", header, lines, (), 3, folded=True)


def _checks_table(findings: Sequence[Finding]) -> Table:
    lines: list[Line] = [
        [each.claim, _condition(check), *effect_cells(check.difference), p_cell(check.p_value)]
        for each in findings
        for check in each.checks
    ]
    note = "p is two-sided, for the effect's distance from the check's bound, and before any correction."
    header = ["Claim", "Check", *EFFECT_COLUMNS, "p"]
    return Table("findings.checks", "Every check behind the verdicts", header, lines, [note], 2, folded=True)


def _recommendation_table(chosen: Recommendation, test_scores: Mapping[str, float]) -> Table:
    def scores(system: str, own: float) -> Line:
        mean = points_cell(test_scores[system]) if system in test_scores else ""
        return [points_cell(own)] if chosen.test_sets else [points_cell(own), mean]

    named = [Cell(chosen.system, bold=True), "recommended", *scores(chosen.system, chosen.score)]
    rivals = [
        ([each.system, standing(each), *scores(each.system, each.score)], each) for each in chosen.rivals
    ]
    basis, columns = ("test", ["Test mean"]) if chosen.test_sets else ("dev", ["Dev", "Test mean"])
    header, lines = rival_lines(
        ["System", "Standing", *columns], f"{basis.capitalize()} difference", named, rivals
    )
    direction = chosen.dev.direction
    caption = f"Every system from {direction_name(direction)}, by {basis} {METRICS[chosen.metric].label}"
    name = file_name("recommendation", direction)
    return Table(name, caption, header, lines, text_columns=2, folded=not chosen.test_sets)


def _best(found: Standing | None) -> Cell | str:
    if found is None:
        return ""
    if found.too_few:
        return "too few instances"
    if len(found.unbeaten) == 1:
        return Cell(found.unbeaten[0] + (", as worded here" if found.one_wording else ""), bold=True)
    return f"{listed(found.unbeaten)} cannot be told apart"


def _best_instruction_table(standings: Sequence[Standing]) -> Table:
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


def _advice(
    chosen: Recommendation,
    system: System,
    translation: TranslationFindings,
    scores: Sequence[Row],
    results: Records,
) -> str:
    """`scores` are the rows of the direction."""
    direction, metric = chosen.dev.direction, METRICS[chosen.metric].label
    subject = {0: "It", 1: "In these runs it"}.get(len(system.seeds), f"Over {len(system.seeds)} seeds it")
    basis = listed(chosen.test_sets) if chosen.test_sets else "the dev set"
    text = f"{subject} has the highest {metric} on {basis}, {chosen.score:.1f}"
    mean = translation.test_means(direction, chosen.metric).get(chosen.system)
    if mean is not None and not chosen.test_sets:
        text += f", and averages {mean:.1f} on the test sets"
    close = [rival.system for rival in chosen.rivals if not rival.worse]
    if chosen.rivals and chosen.dev.units < FEWEST_UNITS:
        whose = chosen.dev.name if chosen.test_sets else "The dev set"
        text += f". {whose}'s {chosen.dev.units} {chosen.dev.unit} are too few to tell any system from it."
    elif close:
        text += f". It cannot be told apart from {listed(close, 'or')}."
        if nearest := next((rival for rival in chosen.rivals if rival.to_settle), None):
            text += f" To settle that for {nearest.system} would take {nearest.to_settle}."
    else:
        text += ". Every other system is worse." if chosen.rivals else "."
    if system.values:
        text += f" It has {listed(f'{key} {label}' for key, label in system.values)}."
    if system.tuning and (system.values or len(system.seeds) > 1) and system.trainings:
        whose = "first seed's model" if len(system.seeds) > 1 else "model"
        text += f" Its {whose} is translation/{system.trainings[0][-1]}."
        if not system.trainings[0][-1].endswith(system.name):
            text += " Other systems share that folder, so decode with this one's settings."
    if any(map(failed_training, scores)):
        text += " That leaves out the systems whose training failed, which may be better once trained again."
    if faults := notable_faults(scores).get((chosen.system, direction)):
        rates = listed(f"{name} {rate:.0f}%" for name, rate in faults.items())
        text += f" Look at its faulty outputs first; on some test set they reach: {rates}."
    ranked = {chosen.system, *(rival.system for rival in chosen.rivals)}
    if chosen.test_sets and (lacking := sorted({row["system"] for row in scores} - ranked)):
        text += f" That leaves out {listed(lacking)}, for want of outputs on the same text."
    counted = (each.name for each in translation.counted_sets if each.direction == direction)
    if chosen.test_sets and (unshared := [name for name in counted if name not in chosen.test_sets]):
        text += f" Not all systems translated {listed(unshared)}, so see the scores there apart."
    for (opponent, *key), record in results.items():
        if key == [direction, chosen.system, chosen.metric] and opponent not in ranked:
            counts = listed(f"{result} {record[result]}" for result in RESULTS)
            text += f" Against {opponent_name(opponent)}, which is no candidate, by test set: {counts}."
    return text


def _tunes(run: FinishedRun) -> bool:
    return any(system.tuning for system in run.systems.values())


def _recommendation(
    run: FinishedRun,
    translation: TranslationFindings,
    scores: Sequence[Row],
    results: Records,
    direction: str,
) -> Iterator[Block]:
    way, rows = f"From {direction_name(direction)}", [row for row in scores if row["direction"] == direction]
    if (chosen := translation.recommendations[direction]) is None:
        sound = " whose training did not fail" if any(map(failed_training, rows)) else ""
        metrics = listed((metric.label for metric in quality_metrics()), "or")
        basis = "finetune.dev" if _tunes(run) else "shared text"
        yield Paragraph(f"No system{sound} has a {metrics} score on {basis}.", lead=f"{way}: none.")
    else:
        advice = _advice(chosen, run.systems[chosen.system], translation, rows, results)
        yield Paragraph(advice, lead=f"{way}: {chosen.system}.")
        yield _recommendation_table(chosen, translation.test_means(direction, chosen.metric))


def _recommendations(
    run: FinishedRun,
    translation: TranslationFindings,
    scores: Sequence[Row],
    results: Records,
    means: Sequence[str],
) -> Iterator[Block]:
    blocks = {
        way: list(_recommendation(run, translation, scores, results, way))
        for way in translation.recommendations
    }
    yield from chain(*(blocks.pop(way) for way in list(blocks) if way in means or not means))
    if blocks:
        yield Section("For each direction alone", list(chain(*blocks.values())), folded=True)
    basis = (
        "The test sets play no part in the choice. The dev set may also have chosen each system's checkpoint,"
        " so quote the test scores."
        if _tunes(run)
        else "Nothing was tuned, so the test sets choose, and the winner's score may flatter it a little."
    )
    yield Note(f"{basis} Any system could have come first, so Holm's correction covers every pair.")


def _method(run: FinishedRun) -> Iterator[str]:
    yield (
        "A claim is supported when all of its checks hold, and contradicted when one of them is reversed, at"
        f" an adjusted p below {ALPHA}. The effect shown is that of the least favourable check. The tested"
        " claims of one paper are one Holm family."
    )
    if config := run.study.translation:
        margins = [
            f"{run.study.statistics.margins.of(metric):g} {METRICS[metric].label}"
            for metric in config.metrics
            if metric not in FAULTS
        ]
        yield (
            "In translation, an effect is the unweighted mean over the test sets and tunings that its"
            " systems share, and each direction and metric is a check of its own."
        )
        if len(config.seed) > 1:
            yield (
                f"More seeds or segments are counted for a chance of {POWER:.0%} to settle a comparison, if"
                " its effect and spread are as measured. Few seeds show their spread only roughly."
            )
        if margins:
            yield (
                f"The margins are {listed(margins)} (statistics.margins). A gain must exceed the margin, and"
                ' "no better" and "matches" must be shown to stay within it. "Far more" is a gain that is'
                f" also over {FAR_MORE} times the other."
            )
    if run.study.instructions:
        yield (
            "For instructions and neurons, an effect is the unweighted mean over languages and models, and a"
            f" set needs {FEWEST_UNITS} instances, or passages, to count. The best language depends on the"
            " task when tgt wins one task and en another; one of them winning every task contradicts"
            " that."
        )


def _seeds_note(config: Translation) -> str:
    if (count := len(config.seed)) > 1:
        return (
            f"Each translator was trained with {count} seeds, and scores are their means. Intervals and"
            " verdicts cover the luck of the seed as well as the sampling of test items."
        )
    [seed] = config.seed
    return (
        "Each translator was trained once, so the translation verdicts are about these runs: they cover the"
        " sampling of test items, not the luck of the training seed. For verdicts that survive another"
        f" seed, set translation.seed: {[seed, *[each for each in range(3) if each != seed][:2]]} and run"
        " again, which trains only the new seeds."
    )


def sections(run: FinishedRun) -> list[Section]:
    findings: list[Finding] = []
    warnings, notes, inner, answers = [], [], [], list[Part]()
    if run.study.translation:
        translation = read_findings(run.results / "findings/translation", TranslationFindings)
        scores = read_table(run.results / "translation/scores.tsv")
        findings += translation.findings
        if (means := run.study.translation.means) and translation.findings:
            notes.append(
                f"{listed(means)} are the means over the tuned directions from and to"
                f" {run.study.translation.languages[0]}. The claims are judged on those, so one that is"
                " supported need not hold for each language."
            )
        notes += [_seeds_note(run.study.translation)] * _tunes(run) + translation.notes
        if values := [f"{key} {label}" for key, label in translation.judged_values.items()]:
            notes.append(
                f"The translation claims are judged at {listed(values)}. That is the config's own value"
                " where it is among those varied, or else the first, or the largest budget."
            )
        if any(read_record(folder)["facts"].get("synthetic") for folder in filtered_corpora(run).values()):
            warnings.append(
                "The corpus is synthetic, so the translation findings say nothing about real text."
            )
        warnings += [*failure_notes(scores), *translation.warnings]
        tests = scores + read_table(run.results / "translation/comparisons.tsv")
        results = records(tests, run.systems, {(each.name, each.direction) for each in translation.sets})
        chosen = _recommendations(run, translation, scores, results, means)
        ways = [way for way in translation.recommendations if way in means or not means]
        answers += (translation_part(run, translation, scores, results, way) for way in ways)
        inner.append(Section("Which system to use", list(chosen)))
        if results:
            title = "the baseline" if {key[0] for key in results} == {THE_BASELINE.name} else "other systems"
            inner.append(Section(f"Against {title}", list(record_tables(results))))
    if run.study.instructions or run.study.neurons:
        instructions = read_findings(run.results / "findings/instructions", InstructionFindings)
        findings += instructions.findings
        answers += instruction_parts(instructions.standings)
        if instructions.standings:
            inner.append(
                Section("Which instruction to use", [_best_instruction_table(instructions.standings)])
            )

    blocks: list[Block] = []
    tested = any(finding.checks for finding in findings)
    blocks += [_summary_table(findings)] if findings else []
    blocks += [_findings_table(findings)] if tested else []
    blocks += [*map(Note, notes), *inner]
    if tested:
        method: list[Block] = [Bullets(list(_method(run))), _checks_table(findings)]
        blocks.append(Section("How the verdicts are reached", method))
    return answer_sections(answers, warnings) + [Section("Findings", blocks)] * bool(blocks)
