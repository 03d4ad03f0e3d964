"""Stage: take the baseline's translations of one test set, in one direction, from the user's file."""

from taiyaku.config.base import Settings, language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.formats.lines import read_lines
from taiyaku.data.sources import LocalFile, path_of
from taiyaku.translation.systems.segments import Translation, read_test_set, write_segments, wrong_direction
from taiyaku.translation.systems.segments import complete as complete

STAGE = Stage(
    "read_baseline", version=2, change="Outputs for the other direction are now refused.", completes=True
)


class StageSettings(Settings):
    direction: str
    file: LocalFile


def run(settings: StageSettings, job: Job) -> Facts:
    pairs = read_test_set(job.input("set"), settings.direction)
    lines = list(read_lines(path_of(settings.file)))
    if len(lines) != len(pairs):
        raise UserError(
            f"translation.baseline.outputs: {settings.file.path} has {len(lines)} lines, but its test set "
            f"has {len(pairs)} segments for {settings.direction}; each needs one line, and blank lines count"
        )
    if fault := wrong_direction(pairs, lines, *language_pair(settings.direction)):
        raise UserError(
            f"translation.baseline.outputs: {settings.file.path} is no translation for {settings.direction}: "
            f"{fault}; check which file stands under which direction"
        )
    return write_segments(
        pairs, [Translation(line, line.strip(), False) for line in lines], job.out, decoded=False
    )
