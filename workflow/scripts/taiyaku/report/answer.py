"""The answer in plain words: what to use, how sure that is, and what to try next."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from taiyaku.config.base import OTHERS
from taiyaku.data.languages.codes import name_of
from taiyaku.instructions.findings import Standing
from taiyaku.report.blocks import Block, Bullets, Note, Paragraph, Section, visible
from taiyaku.report.records import FinishedRun
from taiyaku.report.translation.opponents import Records, opponent_name
from taiyaku.report.translation.table import notable_faults
from taiyaku.stats.tables import Row
from taiyaku.stats.verdicts import FEWEST_UNITS, listed
from taiyaku.translation.scoring.failed_training import failed_training
from taiyaku.translation.scoring.findings import Recommendation, TranslationFindings
from taiyaku.translation.scoring.metrics.table import METRICS

TITLE = "Answer"
_MOST_NAMED = 3
_UNUSABLE_RATE = 50


class Part(NamedTuple):
    paragraph: Paragraph
    next_steps: Sequence[str] = ()


def _some(names: Sequence[str], word: str = "and") -> str:
    rest = len(names) - _MOST_NAMED
    return listed([*names[:_MOST_NAMED], f"{rest} more"] if rest > 1 else names, word)


def _in_words(direction: str) -> str:
    return " to ".join(
        "the other languages" if code == OTHERS else name_of(code) for code in direction.split("-")
    )


def _certainty(chosen: Recommendation, steps: list[str]) -> str:
    basis = "test sets" if chosen.test_sets else "dev set"
    close = [rival for rival in chosen.rivals if not rival.worse]
    if not chosen.rivals:
        return "It is the only candidate."
    if chosen.dev.units < FEWEST_UNITS:
        steps.append(f"Give the {basis} at least {FEWEST_UNITS} {chosen.dev.unit}, and better hundreds.")
        return f"That is a guess: {chosen.dev.units} {chosen.dev.unit} cannot tell systems apart."
    if not close:
        others = "the other one" if len(chosen.rivals) == 1 else f"the {len(chosen.rivals)} others"
        return f"On the {basis} it beats {others} by more than chance."
    if nearest := next((rival for rival in close if rival.to_settle), None):
        steps.append(f"To tell {chosen.system} from {nearest.system}, use {nearest.to_settle}.")
    return f"It leads on the {basis}, but {_some([rival.system for rival in close], 'or')} may be as good."


def _faults(scores: Sequence[Row], system: str, direction: str) -> Iterator[tuple[str, float]]:
    """A mean has the faults of its directions."""
    for (name, way), rates in notable_faults(scores).items():
        sides = zip(direction.split("-"), way.split("-"), strict=True)
        if name == system and all(ours in (theirs, OTHERS) for ours, theirs in sides):
            yield from (
                (f"{fault} {rate:.0f}%" + f" in {way}" * (way != direction), rate)
                for fault, rate in rates.items()
            )


def translation_part(
    run: FinishedRun, found: TranslationFindings, scores: Sequence[Row], results: Records, direction: str
) -> Part:
    way, rows = f"From {_in_words(direction)}", [row for row in scores if row["direction"] == direction]
    steps = ["Fix the training that failed, since those systems may be better."] * any(
        map(failed_training, rows)
    )
    if (chosen := found.recommendations[direction]) is None:
        return Part(Paragraph("Findings says why.", lead=f"{way}, no system can be chosen."), steps)
    metric, system = METRICS[chosen.metric].label, run.systems[chosen.system]
    sentences = [_certainty(chosen, steps)]
    if (mean := found.test_means(direction, chosen.metric).get(chosen.system)) is not None:
        sentences.append(f"Its test {metric} is {mean:.1f}.")
    ranked = {chosen.system, *(rival.system for rival in chosen.rivals)}
    met = {
        opponent_name(opponent): record
        for (opponent, *key), record in results.items()
        if key == [direction, chosen.system, chosen.metric] and opponent not in ranked
    }
    faults = dict(_faults(scores, chosen.system, direction))
    lead = f"{way}, use {chosen.system}."
    if max(faults.values(), default=0) > _UNUSABLE_RATE:
        lead = f"{way}, {chosen.system} comes first, but most of its outputs on a test set are faulty."
    if better := [name for name, record in met.items() if record["losses"] > record["wins"]]:
        lead = f"{way}, {chosen.system} is the best of your own, but it loses to {_some(better)}."
    if beaten := [name for name, record in met.items() if record["wins"] > record["losses"]]:
        sentences.append(f"It beats {_some(beaten)} on more test sets than it loses.")
    if level := [name for name in met if name not in better + beaten]:
        sentences.append(f"It is not shown to be better than {_some(level, 'or')}.")
    if chosen.test_sets and (lacking := sorted({row["system"] for row in rows} - ranked)):
        sentences.append(f"That leaves out {_some(lacking)}, for want of outputs on the same text.")
    if faults:
        sentences.append(f"It has faults: {_some(list(faults))}.")
        steps.append("Read the faulty outputs in the report's explorer.")
    if len(system.seeds) == 1 and chosen.rivals:
        sentences.append("Another training seed may change the order.")
        steps.append("Give translation.seed three values, for an answer that survives another seed.")
    if not (steps or better) and system.tuning and system.trainings:
        folder = system.trainings[0][-1]
        steps.append(f"Try {run.results}/translation/{folder} on your own text, with taiyaku translate.")
        if not folder.endswith(system.name):
            steps.append(f"Other systems share that folder, so decode with the settings of {system.name}.")
    return Part(Paragraph(" ".join(sentences), lead=lead), steps)


def instruction_parts(standings: Sequence[Standing]) -> Iterator[Part]:
    for model in dict.fromkeys(each.model for each in standings):
        own = [each for each in standings if each.model == model]
        wins = defaultdict(list)
        for each in own:
            if len(each.unbeaten) == 1 and not each.too_few:
                labels = f", {each.labels} labels" * bool(each.labels)
                wins[each.unbeaten[0]].append(f"{each.task} ({each.language}{labels})")
        steps = [f"Give each task at least {FEWEST_UNITS} instances."] * any(each.too_few for each in own)
        if not wins:
            why = (
                "The tasks have too few instances to tell."
                if all(each.too_few for each in own)
                else "Their differences may be chance."
            )
            yield Part(Paragraph(why, lead=f"For {model}, no instruction is shown to be best."), steps)
            continue
        uses = "; ".join(f"{instruction} for {_some(places)}" for instruction, places in wins.items())
        text = "There it beats the other instructions by more than chance."
        text += " Elsewhere none is shown to be best." * (sum(map(len, wins.values())) < len(own))
        if any(each.one_wording for each in own):
            text += " That may be due to a wording, and not to its language."
            steps.append("Give each instruction several wordings.")
        yield Part(Paragraph(text, lead=f"For {model}, use the instruction {uses}."), steps)


def answer_sections(parts: Sequence[Part], warnings: Sequence[str] = ()) -> list[Section]:
    blocks: list[Block] = [
        *(Note(text, warning=True) for text in warnings),
        *(each.paragraph for each in parts),
    ]
    if steps := list(dict.fromkeys(step for each in parts for step in each.next_steps)):
        blocks.append(Section("What to try next", [Bullets(steps)]))
    return [Section(TITLE, blocks)] if blocks else []


def answer_text(sections: Sequence[Section]) -> str:
    """The same for a terminal."""
    lines = []
    for block in (block for section in sections if section.title == TITLE for block in section.walk()):
        if isinstance(block, Note):
            lines.append(f"Warning: {block.text}")
        elif isinstance(block, Paragraph):
            lines.append(f"{block.lead} {block.text}")
        elif isinstance(block, Bullets):
            lines.append(f"Next: {' '.join(block.items)}")
    return "".join(f"{visible(line)}\n" for line in lines)
