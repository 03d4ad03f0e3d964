"""Stage: take an outside system's translations of one test set, in one direction, from the user's file."""

from collections.abc import Sequence

from taiyaku.config.base import Settings, language_pair, seldom
from taiyaku.config.datasets import Trust
from taiyaku.config.errors import UserError
from taiyaku.config.outside import outside_key
from taiyaku.config.scoring import BASELINE
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.lines import Text
from taiyaku.data.formats.request import PairRequest, Segment
from taiyaku.data.own_files import LocalFile, path_of
from taiyaku.models.generation.generator import Translation
from taiyaku.translation.corpus.inspection import Objections
from taiyaku.translation.systems.scored_files import ScoredText, check_same, matched, read_scored
from taiyaku.translation.systems.segments import complete as complete
from taiyaku.translation.systems.segments import read_test_set, write_segments, wrong_direction

STAGE = Stage(
    "read_baseline",
    version=3,
    change="Outputs may be in any format, and shifted ones are refused.",
    completes=True,
)


class StageSettings(Settings):
    direction: str
    file: LocalFile
    trust: Trust = seldom(())
    system: str = BASELINE


def _outputs(settings: StageSettings, pairs: Sequence[Pair], objections: Objections) -> list[str]:
    name, languages = settings.file.path, language_pair(settings.direction)
    sources = ScoredText("its test set", [Segment(pair.first) for pair in pairs])
    references = ScoredText(
        "its test set", [Segment(pair.second, pair.document, (), pair.first) for pair in pairs]
    )
    request = PairRequest(
        Text(path_of(settings.file), label=name), languages, warn=objections.warn, role="hypothesis"
    )
    outputs = matched(read_scored(request), references)
    check_same(outputs, "source", (segment.source for segment in outputs.segments), sources)
    if fault := wrong_direction(pairs, outputs.lines, *languages):
        message = (
            f"{name} is no translation for {settings.direction}: {fault}; check which "
            "file stands under which direction"
        )
        objections.raise_to("languages", message)
    objections.check_shift((references.lines, outputs.lines), (references.name, name))
    return outputs.lines


def run(settings: StageSettings, job: Job) -> Facts:
    pairs = read_test_set(job.input("set"), settings.direction)
    warnings: list[str] = []
    try:
        lines = _outputs(settings, pairs, Objections(settings.trust, warnings.append))
    except UserError as error:
        raise UserError(f"translation.{outside_key(settings.system)}.outputs: {error}") from None
    translations = [Translation(line, line.strip(), False) for line in lines]
    return write_segments(pairs, translations, job.out, decoded=False) | {"warnings": warnings}
