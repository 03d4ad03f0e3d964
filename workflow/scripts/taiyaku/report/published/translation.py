"""Tables 1 to 3 of Kondo et al. beside a run that shares a test set with them."""

from collections.abc import Mapping
from functools import partial

from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.systems import THE_BASELINE, System
from taiyaku.config.translation import Translation
from taiyaku.report.blocks import Section, Table
from taiyaku.report.published.beside import Beside, Gap, Published, gaps, read_paper
from taiyaku.translation.scoring.metrics.ngrams import check_bleu_tokenizer

_CAVEAT = (
    "The paper names neither its BLEU tokenizer nor the size of its baseline, which no setting can settle."
)

# These act on some numbers only, or on none. Every other key acts on all that were trained here.
_APART = (
    *("languages", "formats", "metrics", "untuned", "others"),
    *(
        "corpus",
        "temperature",
        "split",
        "filter",
        "pretrain",
        "finetune",
        "baseline",
        "test_sets",
        "bleu_tokenizer",
        "comet",
    ),
)


def _papers_set(config: Translation, setup: Translation, name: str) -> str | None:
    """Find a test set by its catalogue name, or else by what the config calls it."""
    if name not in config.test_sets:
        return None
    same = (key for key, data in setup.test_sets.items() if data.name == config.test_sets[name].name)
    return next(same, name if name in setup.test_sets else None)


def _system_gaps(config: Translation, setup: Translation, system: System) -> list[Gap]:
    if not (tuning := system.tuning):
        return gaps("translation.baseline", config.baseline, setup.baseline)
    ours, theirs = ({each.name: each for each in study.tunings}[tuning] for study in (config, setup))
    found = gaps("translation", config, setup, ignore=(*_APART, "small_model"))
    if config.small_model:
        found.insert(0, Gap("translation.model", "a small model, trained in this run", setup.model))
    keys = ["corpus", "split", "filter", "pretrain"] if system.format != ORIGINAL else []
    keys += ["corpus", "split", "filter"] if ours.corpus_band and not keys else []
    for key in keys:
        found += gaps(f"translation.{key}", getattr(config, key), getattr(setup, key))
    unused = ["lora"] if ours.method == "full" else []
    unused += ["train"] if ours.corpus_band else []
    sft = [study.sft(each) for study, each in ((config, ours), (setup, theirs))]
    our_sft, their_sft = (
        each.model_copy(update={"directions": sorted(each.directions or config.directions)}) for each in sft
    )
    found += gaps("translation.finetune", our_sft, their_sft, ignore=unused)
    for key in ("method", "corpus_band"):
        found += gaps(
            f"translation.finetune.tunings.{tuning}.{key}", getattr(ours, key), getattr(theirs, key)
        )
    return found


def _metric_gaps(config: Translation, setup: Translation, metric: str, direction: str) -> list[Gap]:
    if metric == "comet":
        return gaps("translation.comet", config.comet, setup.comet)
    target = direction.partition("-")[2]
    chosen = config.bleu_tokenizer.get(target)
    return gaps(f"translation.bleu_tokenizer.{target}", chosen, chosen and check_bleu_tokenizer(None, target))


def _published(
    config: Translation, metric: str, direction: str, test_set: str, tuning: str
) -> dict[str, Published]:
    paper = read_paper("kondo")
    setup = paper.setup.translation
    assert setup
    key = _papers_set(config, setup, test_set)
    by_tuning = dict(paper.numbers.get(direction, {}).get(metric, {}).get(key) or {})
    baseline = by_tuning.pop("baseline", None)
    if key is None or tuning not in by_tuning:
        return {}
    shared = gaps(f"translation.test_sets.{test_set}", config.test_sets[test_set], setup.test_sets[key])
    shared += _metric_gaps(config, setup, metric, direction)
    numbers = {THE_BASELINE: baseline} if config.baseline else {}
    for name, value in zip(setup.compared_formats, by_tuning[tuning], strict=False):
        if name in config.compared_formats:
            numbers[System(format=name, tuning=tuning)] = value
    return {
        system.format or system.name: Published(value, _system_gaps(config, setup, system) + shared)
        for system, value in numbers.items()
    }


def published_translation(config: Translation, tables: Mapping[tuple[str, str], Table]) -> list[Section]:
    """`tables` are the run's scores, by metric and direction."""
    beside = Beside("translation", read_paper("kondo").citation)
    for (metric, direction), table in tables.items():
        where = f"tables {1 if direction == 'en-ja' else 2} and 3"
        beside.add(table, where, partial(_published, config, metric, direction), decimals=1)
    return beside.sections(_CAVEAT)
