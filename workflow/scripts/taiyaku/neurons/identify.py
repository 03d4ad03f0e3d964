"""Stage: find one model's language-specific neurons in its counts."""

from taiyaku.config.base import Settings
from taiyaku.config.job import Facts, Job
from taiyaku.config.neurons import Lape
from taiyaku.neurons.files import IDENTIFY, read_counts, write_neurons
from taiyaku.neurons.lape import select_neurons

VERSION = 1


class StageSettings(Settings):
    languages: list[str]
    lape: Lape


def run(settings: StageSettings, job: Job) -> Facts:
    counts = {name: read_counts(job.input("counts") / name, IDENTIFY) for name in settings.languages}
    selection = select_neurons({name: each.probabilities for name, each in counts.items()}, settings.lape)
    write_neurons(job.out, selection.neurons)
    layers, width = counts[settings.languages[0]].active.shape
    return selection._asdict() | {
        "neurons": {name: int(mask.sum()) for name, mask in selection.neurons.items()},
        "tokens": {name: each.tokens for name, each in counts.items()},
        "layers": layers,
        "width": width,
    }
