"""Stage: gather a tuning's training and dev pairs, without those that give a held-out sentence away."""

from collections import Counter
from collections.abc import Iterator

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus, Row, write_corpus
from taiyaku.translation.corpus.dev_pairs import write_untested
from taiyaku.translation.corpus.repeats import HeldOut

STAGE = Stage(
    "sft_pairs",
    version=2,
    change="Sentences now match whatever their punctuation, and those of a test set leave the dev set.",
    drops_from="SFT data",
)


class StageSettings(Settings):
    languages: tuple[str, ...]
    decontaminate: bool


def run(settings: StageSettings, job: Job) -> Facts:
    languages = settings.languages
    tests = HeldOut(job.inputs.get("tests", []))
    held_out = {"test": tests, "dev": HeldOut(job.inputs.get("guarded-dev", []))}
    overlaps = Counter(dict.fromkeys(held_out, 0))

    def kept_rows() -> Iterator[Row]:
        for folder in job.inputs["train"]:
            for row in Corpus(folder).rows(languages):
                overlap = next((kind for kind, sets in held_out.items() if sets.shares_a_side(row)), None)
                overlaps.update([overlap] if overlap else [])
                if not (overlap and settings.decontaminate):
                    yield row

    for part in ("train", "dev"):
        (job.out / part).mkdir()
    kept = write_corpus(kept_rows(), job.out / "train", languages)
    if not kept:
        raise UserError(
            f"translation.finetune.train: every pair shares a side with a test set ({overlaps['test']}) or "
            f"the dev set ({overlaps['dev']}); give other data, or set finetune.decontaminate: false"
        )
    dev = write_untested(job.input("dev"), tests, job.out / "dev", languages, "finetune.dev")

    fate = "dropped" if settings.decontaminate else "kept, as finetune.decontaminate is false"
    warnings = [
        f"SFT pairs that share a side with a {kind} set were {fate} ({count:,} in all)"
        for kind, count in overlaps.items()
        if count
    ]
    return {
        "kept": kept,
        "overlaps": dict(overlaps),
        "dev": dev["kept"],
        "dev_dropped": dev["dropped"],
        "warnings": warnings + dev["warnings"],
    }
