"""Measurements whose true or observed scores are known, for testing what is concluded from them."""

import json
from dataclasses import replace

import numpy as np

from taiyaku.config.scoring import Statistics
from taiyaku.config.stage import FORMAT_VERSION, RECORD, Job
from taiyaku.config.study import parse_study
from taiyaku.config.systems import UNTUNED, System
from taiyaku.instructions import findings as instruction_findings
from taiyaku.instructions.compare import TABLES
from taiyaku.instructions.metrics import rate
from taiyaku.instructions.records import Condition
from taiyaku.instructions.score_rows import COMPARISON_COLUMNS, SCORE_COLUMNS, Contest, score_rows
from taiyaku.plan.scoring_jobs import design_of
from taiyaku.report.records import FinishedRun
from taiyaku.stats.tables import write_table
from taiyaku.translation.corpus.find_seen import SEEN
from taiyaku.translation.scoring import compare, findings
from taiyaku.translation.scoring.measurement import Measurement, write_measurement
from taiyaku.translation.scoring.runs import Runs

SPREAD = 10
"""Of one system's segment scores. Two systems then differ by 0.7 at p = 0.05 on 1,500 segments."""
SIGNATURES = {"bleu": "tok:13a", "comet": "model:comet-da"}


def study(tunings=("full",), **keys):
    translation = {
        "languages": ["de", "fr"],
        "corpus": "corpus.tsv",
        "finetune": {"train": ["train.tsv"], "dev": "dev.tsv", "tunings": list(tunings)},
        "test_sets": {"news": "news.tsv"},
        "metrics": ["bleu"],
        "baseline": "baseline-model",
        "untuned": {"shots": [0, 5]},
    }
    return parse_study(
        {"name": "planted", "translation": translation | keys, "statistics": {"resamples": 1000}}
    )


def system_of(name):
    """The record that a study would give this name to."""
    first, _, second = name.partition(".")
    if first == UNTUNED:
        return System(shots=int(second.removesuffix("-shot")))
    if not second:
        return System(outside=name)
    line = [f"pretrained/{first}"] * (first != "original") + [f"models/{name}"]
    return System(format=first, tuning=second, seeds=[0], trainings=[line])


def systems_of(config):
    """By name, as the plan gives them to the report."""
    return (
        {each.name: system_of(each.name) for each in config.translation.systems} if config.translation else {}
    )


def one_run(measured):
    return {system: Runs([each]) for system, each in measured.items()}


def finished_run(results, config, outputs=()):
    filtered = [results / "translation/filtered"] if config.translation else []
    return FinishedRun(results, config, list(dict.fromkeys([*outputs, *filtered])), systems_of(config))


def statistics(metric, scores, lengths):
    """Return rows whose corpus score is the mean of `scores`, which BLEU weighs by length."""
    if metric == "comet":
        return np.column_stack([scores / 100, np.ones(len(scores))])
    return np.column_stack([lengths, lengths, *[lengths * scores / 100] * 4, *[lengths] * 4])


def measurements(random, scores, segments, exact=False, documents=None):
    """`scores` has each system's true BLEU, or its scores by metric. `exact` makes them the observed."""
    lengths = 5.0 + random.poisson(15, segments)
    digest, systems = str(random.integers(2**62)), {}
    for system, own in scores.items():
        measured = {}
        for metric, score in own.items() if isinstance(own, dict) else [("bleu", own)]:
            # Skewed, as segment scores are.
            noise = SPREAD * (random.gamma(4, 0.5, segments) - 2)
            if exact:
                noise -= np.average(noise, weights=lengths if metric == "bleu" else None)
            measured[metric] = statistics(metric, score + noise, lengths)
        signatures = {metric: SIGNATURES[metric] for metric in measured}
        systems[system] = Measurement(digest, documents or [None] * segments, signatures, measured)
    return systems


def write_record(folder, settings=None, **facts):
    folder.mkdir(parents=True)
    (folder / RECORD).write_text(
        json.dumps({"format_version": FORMAT_VERSION, "settings": settings, "facts": facts})
    )


def write_training(folder, losses, kept_step=None, **facts):
    write_record(folder, kept_step=kept_step or len(losses), **facts)
    (folder / "logs").mkdir()
    (folder / "logs/history.jsonl").write_text("".join(json.dumps({"loss": each}) + "\n" for each in losses))
    return folder


def write_translation(results, parts, seen=None, synthetic=False, trainings=None, **settings):
    """Lay out a finished study from each `<set>.<direction>`'s measurements, scored by the real stage.

    `trainings` has each folder's losses, and the systems that are built on it.
    """
    folder, systems = results / "translation", {}
    write_record(folder / "filtered", synthetic=synthetic)
    for part, measured in parts.items():
        for system, each in measured.items():
            listed = {metric: rows.tolist() for metric, rows in each.statistics.items()}
            systems[system] = folder / "measured" / system
            write_measurement(replace(each, statistics=listed), systems[system] / part)
    inputs = {"measured": list(systems.values())}
    if seen:
        (folder / "seen").mkdir()
        (folder / "seen" / SEEN).write_text(json.dumps(seen))
        inputs["seen"] = [folder / "seen"]
    trainings = trainings or {}
    inputs["trained"] = [write_training(folder / name, losses) for name, (losses, _) in trainings.items()]
    settings = compare.StageSettings(
        systems=list(map(system_of, systems)),
        statistics=Statistics(resamples=1000),
        trainings=[(name, built) for name, (_, built) in trainings.items()],
        **settings,
    )
    compare.run(settings, Job(folder, folder, inputs))


def write_findings(results, config, sets=None):
    """Run the stages that store what the report says of a study that was laid out here."""

    def job(name, **inputs):
        (out := results / "findings" / name).mkdir(parents=True, exist_ok=True)
        return Job(out, out, inputs)

    if translation := config.translation:
        folder = results / "translation"
        settings = findings.StageSettings(
            systems=list(systems_of(config).values()),
            design=design_of(translation, sets),
            statistics=config.statistics,
        )
        measured = [folder / "measured" / system.name for system in translation.systems]
        seen = [folder / "seen"] if translation.unguarded_tests else []
        findings.run(
            settings, job("translation", scores=[folder / "scores.tsv"], measured=measured, seen=seen)
        )
    if config.instructions:
        tables = {name: [results / f"instructions/{name}.tsv"] for name in ("scores", "comparisons")}
        instruction_findings.run(instruction_findings.StageSettings(), job("instructions", **tables))


def _outcomes(random, scores, instances, discordance, exact):
    """Return who is right on each instance, when `en` and each other disagree on this share of them."""
    place = random.permutation(instances) + 0.5 if exact else random.random(instances) * instances
    place, english = 100 * place / instances, scores["en"]
    outcomes = {}
    for instruction, score in scores.items():
        gap = score - english
        lost = min(max(0, (discordance - gap) / 2, -gap), english, 100 - score) * (instruction != "en")
        outcomes[instruction] = (place >= lost) & (place < lost + score)
    return outcomes


def instruction_rows(random, model, task, sizes, scores, resamples=1000, discordance=25, exact=True):
    """Score one model's task with the real test, and return both tables' rows as a TSV would.

    `scores` has each instruction's score, by metric and label set.
    """
    contests = {}
    for language, instances in sizes.items():
        measured = {}
        for (metric, labels), own in scores.items():
            own = own.get(language, own)
            differing = (
                min(discordance, 100 - own["en"], own["en"]) if metric in ("accuracy", "macro_f1") else 100
            )
            for instruction, right in _outcomes(random, own, instances, differing, exact).items():
                measured[Condition(task, language, instruction, labels), metric] = [rate(right)]
        contests[language] = Contest(measured, [None] * instances)
    tables = score_rows(model, list(sizes), contests, Statistics(resamples=resamples))[:2]
    return [
        [{column: "" if row.get(column) is None else str(row[column]) for column in columns} for row in rows]
        for rows, columns in zip(tables, (SCORE_COLUMNS, COMPARISON_COLUMNS), strict=True)
    ]


def write_instructions(results, tables, remarks=(), shares=(), **facts):
    """Lay out a finished instruction study from several results of `instruction_rows`."""
    folder = results / "instructions"
    write_record(folder / "compared", **{"sets": [], "counts": [], "models": {}} | facts)
    write_record(folder / "tabulated", {"remarks": remarks})
    write_table(folder / "label_shares.tsv", TABLES["label_shares"], shares)
    for place, (name, columns) in enumerate(
        {"scores": SCORE_COLUMNS, "comparisons": COMPARISON_COLUMNS}.items()
    ):
        write_table(folder / f"{name}.tsv", columns, [row for each in tables for row in each[place]])
