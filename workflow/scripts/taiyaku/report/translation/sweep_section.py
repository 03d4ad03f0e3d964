"""A section for each varied key, with the pilot's advice where that is the token budget."""

from collections.abc import Iterator, Mapping, Sequence

from taiyaku.config.stage import read_record
from taiyaku.config.sweeps import BUDGET, Level
from taiyaku.config.translation import Translation
from taiyaku.report.blocks import Block, Cell, Figure, Note, Paragraph, Section, Table, file_name
from taiyaku.report.cells import Line, points_cell, rival_lines, standing
from taiyaku.report.records import FinishedRun
from taiyaku.report.translation.sweep_figures import Place, sweep_figure
from taiyaku.stats.verdicts import listed, read_findings
from taiyaku.translation.scoring.claims import direction_name
from taiyaku.translation.scoring.findings import TranslationFindings
from taiyaku.translation.scoring.metrics.table import METRICS
from taiyaku.translation.scoring.pilots import Pilot
from taiyaku.translation.scoring.sweeps import Answer, Curves, Point


def _place(run: FinishedRun, key: str, levels: Sequence[Level]) -> Place | None:
    """Return where a point lies on the axis, if the key's values are numbers."""

    def tokens_seen(point: Point) -> float:
        # A budget may exceed the corpus, and a format with a parent has seen that one's tokens too.
        folder = run.results / "translation" / run.systems[point.system].pretrainings[-1]
        return float(read_record(folder)["facts"]["tokens_seen"])

    if key == BUDGET:
        return tokens_seen
    numbers = {level.label: level.number for level in levels if level.number is not None}
    return (lambda point: numbers[str(point.label)]) if len(numbers) == len(levels) else None


def _figure_blocks(
    run: FinishedRun, config: Translation, key: str, curves: Mapping[str, Curves], name: str, what: str
) -> list[Block]:
    levels = config.levels[key]
    title = "Tokens of continued pre-training" if key == BUDGET else key
    labels = [level.label for level in levels]
    figure = sweep_figure(curves, config.compared_formats, labels, _place(run, key, levels), title)
    points = [(way, point) for way, own in curves.items() for line in own.values() for point in line]
    caption = f"{what}, with 95% intervals. The tuning and any other varied keys are as in the best system."
    caption += " A dashed line is a system that the key does not affect." * any(
        p.label is None for _, p in points
    )
    lines: list[Line] = [
        [way, point.system, point.label or "", METRICS[metric].label, *map(points_cell, numbers)]
        for way, point in points
        for metric, numbers in point.scores.items()
    ]
    header = ["Direction", "System", key, "Metric", "Score", "95% low", "95% high"]
    return [
        Figure(name, caption, f"Scores against {title}. The table below has their numbers.", figure),
        Table(name, "The figure's numbers", header, lines, text_columns=4, folded=True),
    ]


def _value_table(run: FinishedRun, answer: Answer) -> Table:
    def label(system: str) -> str:
        return dict(run.systems[system].values)[answer.key]

    [best] = (point for line in answer.curves.values() for point in line if point.system == answer.system)
    metric = METRICS[answer.metric].label
    header, lines = rival_lines(
        [answer.key, "Standing", "Test mean"],
        "Difference",
        [Cell(label(answer.system), bold=True), "chosen on dev", points_cell(best.scores[answer.metric][0])],
        [([label(each.system), standing(each), points_cell(each.score)], each) for each in answer.rivals],
    )
    caption = f"Each value against the chosen one, in {metric} from {direction_name(answer.direction)}"
    notes = ["Holm's correction covers every pair of values."]
    return Table(file_name("vary", answer.key, answer.direction), caption, header, lines, notes, 2)


def _pilot(run: FinishedRun, config: Translation, pilots: Sequence[Pilot]) -> Section:
    blocks: list[Block] = [Paragraph(each.text) for each in pilots]
    everywhere = [name for name in pilots[0].behind if all(name in each.behind for each in pilots)]
    if len(pilots) > 1 and everywhere:
        text = f"{listed(everywhere)}. A mixed format may still be the best single model for both."
        blocks.append(Paragraph(text, lead="Clearly behind in every direction:"))
    curves = {each.direction: each.curves for each in pilots}
    blocks += _figure_blocks(run, config, BUDGET, curves, "pilot", "Scores on the dev set")
    blocks.append(
        Note(
            f"The pilot goes by {METRICS[pilots[0].metric].label} on the dev set alone, so acting on it"
            " leaves the test sets unused. A ranking has changed if two formats that one budget tells apart"
            " are in the other order at another. A format is clearly behind if the leader beats it, and the"
            " interval of that lead lies beyond the margin. A format that learns late can still catch up at"
            " a larger budget." + " With one seed, all this is about these runs." * (len(config.seed) == 1)
        )
    )
    return Section("Pilot: which formats to train further", blocks)


def _has_several_small_models(run: FinishedRun, answers: Sequence[Answer]) -> bool:
    compared = (
        name for each in answers[:1] for name in (each.system, *(rival.system for rival in each.rivals))
    )
    trainings = (folder for name in compared for line in run.systems[name].trainings for folder in line)
    return len({folder for folder in trainings if folder.startswith("small_model")}) > 1


def _key_blocks(
    run: FinishedRun, config: Translation, key: str, findings: TranslationFindings
) -> Iterator[Block]:
    if answers := [each for each in findings.answers if each.key == key]:
        yield from (Paragraph(each.sentence) for each in answers)
        curves = {each.direction: each.curves for each in answers}
        yield from _figure_blocks(
            run, config, key, curves, file_name("vary", key), "Means over the test sets"
        )
        if _has_several_small_models(run, answers):
            yield Note(
                "Each value has a small starting model of its own, which is trained once. So the tests do not"
                " cover the luck of that model's seed. To start all from one, give its folder as `model`.",
                warning=True,
            )
        yield from (_value_table(run, each) for each in answers if each.rivals)
    else:
        yield Paragraph(
            "There is no answer. It takes a metric of quality, a test set that training has not seen, and a"
            " system with this key whose training did not fail."
        )
    if key == BUDGET and findings.pilots:
        yield _pilot(run, config, findings.pilots)
    elif key == BUDGET and len(config.compared_formats) > 1:
        yield Paragraph(
            "There is no ranking of the formats. It takes two whose training did not fail at any budget, and"
            " leaves out a control whose outputs are cut off.",
            lead="Pilot:",
        )


def sections(run: FinishedRun) -> list[Section]:
    if not (config := run.study.translation) or not config.levels:
        return []
    findings = read_findings(run.results / "findings/translation", TranslationFindings)
    return [Section(f"Varying {key}", list(_key_blocks(run, config, key, findings))) for key in config.levels]
