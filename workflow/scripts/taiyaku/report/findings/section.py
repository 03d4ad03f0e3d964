"""The report's first section: the papers' claims tested on this run, and what to use."""

from collections.abc import Iterator

from taiyaku.config.scoring import RATES
from taiyaku.config.stage import read_record
from taiyaku.report.blocks import Block, Bullets, FinishedRun, Note, Paragraph, Section
from taiyaku.report.findings import tables
from taiyaku.report.findings.best_instruction import best_instructions
from taiyaku.report.findings.instruction_claims import instruction_claims, neuron_claim
from taiyaku.report.findings.translation_claims import FAR_MORE
from taiyaku.report.findings.translation_findings import (
    RESULTS,
    Recommendation,
    TranslationFindings,
    translation_findings,
)
from taiyaku.report.findings.verdicts import FEWEST_UNITS, Claim, Untested, judge, listed
from taiyaku.report.translation.scores import direction_name, metric_name
from taiyaku.stats.comparisons import ALPHA
from taiyaku.stats.tables import read_table


def _advice(chosen: Recommendation, translation: TranslationFindings) -> str:
    direction, metric = chosen.dev.direction, metric_name(chosen.metric)
    text = f"It has the highest {metric} on the dev set, {chosen.score:.1f}"
    if (mean := translation.test_means(direction, chosen.metric).get(chosen.system)) is not None:
        text += f", and averages {mean:.1f} on the test sets"
    close = [rival.system for rival in chosen.rivals if not rival.worse]
    if chosen.rivals and chosen.dev.units < FEWEST_UNITS:
        text += (
            f". The dev set's {chosen.dev.units} {chosen.dev.unit} are too few to tell any system from it."
        )
    elif close:
        text += f". It cannot be told apart from {listed(close, 'or')}."
    else:
        text += ". Every other system is worse." if chosen.rivals else "."
    if direction in translation.failed_directions:
        text += " That leaves out the systems whose training failed, which may be better once trained again."
    if faults := translation.faults.get((chosen.system, direction)):
        rates = listed(f"{name} {rate:.0f}%" for name, rate in faults.items())
        text += f" Look at its faulty outputs first; on some test set they reach: {rates}."
    if record := translation.records.get((direction, chosen.system, chosen.metric)):
        counts = listed(f"{result} {record[result]}" for result in RESULTS)
        text += f" Against the baseline, which is no candidate, by test set: {counts}."
    return text


def _recommendations(translation: TranslationFindings) -> Iterator[Block]:
    for direction, chosen in translation.recommendations.items():
        way = f"From {direction_name(direction)}"
        if chosen is None:
            sound = " whose training did not fail" if direction in translation.failed_directions else ""
            text = f"No system{sound} has a BLEU, chrF or COMET score on finetune.dev."
            yield Paragraph(text, lead=f"{way}: none.")
        else:
            yield Paragraph(_advice(chosen, translation), lead=f"{way}: {chosen.system}.")
            yield tables.recommendation_table(chosen, translation.test_means(direction, chosen.metric))
    yield Note(
        "The test sets play no part in the choice. The dev set may also have chosen each system's checkpoint,"
        " so quote the test scores. Any system could have come first, so Holm's correction covers every pair."
    )


def _warnings(run: FinishedRun) -> Iterator[str]:
    if run.study.translation and read_record(run.results / "translation/filtered")["facts"].get("synthetic"):
        yield "The corpus is synthetic, so the translation findings say nothing about real text."


def _method(run: FinishedRun) -> Iterator[str]:
    yield (
        "A claim is supported when all of its checks hold, and contradicted when one of them is reversed, at"
        f" an adjusted p below {ALPHA}. The effect shown is that of the least favourable check. The tested"
        " claims of one paper are one Holm family."
    )
    if config := run.study.translation:
        margins = [
            f"{getattr(run.study.statistics.margins, metric):g} {metric_name(metric)}"
            for metric in config.metrics
            if metric not in RATES
        ]
        yield (
            "In translation, an effect is the unweighted mean over the test sets and tunings that its systems"
            " share, and each direction and metric is a check of its own. Intervals cover the sampling of"
            " test items, not the luck of the training seed."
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


def sections(run: FinishedRun) -> list[Section]:
    study, findings, inner = run.study, [], []
    notes: list[str] = []
    warnings = list(_warnings(run))
    claims: list[Claim | Untested] = []
    if study.translation:
        translation = translation_findings(run.results / "translation", study.translation, study.statistics)
        findings, notes = list(translation.findings), translation.notes
        warnings += translation.failures
        inner.append(Section("Which system to use", list(_recommendations(translation))))
        if translation.records:
            inner.append(Section("Against the baseline", [tables.record_table(translation.records)]))
    if study.instructions:
        scores = read_table(run.results / "instructions/scores.tsv")
        claims += instruction_claims(scores)
        if standings := best_instructions(scores, read_table(run.results / "instructions/comparisons.tsv")):
            inner.append(Section("Which instruction to use", [tables.best_instruction_table(standings)]))
    if study.neurons:
        claims.append(neuron_claim(read_table(run.results / "neurons/comparisons.tsv")))
    findings += judge(claims)

    blocks: list[Block] = [Note(text, warning=True) for text in warnings]
    tested = any(finding.checks for finding in findings)
    blocks += [tables.summary_table(findings), *([tables.findings_table(findings)] if tested else [])]
    blocks += [*map(Note, notes), *inner]
    if tested:
        method: list[Block] = [Bullets(list(_method(run))), tables.checks_table(findings)]
        blocks.append(Section("How the verdicts are reached", method))
    return [Section("Findings", blocks)]
