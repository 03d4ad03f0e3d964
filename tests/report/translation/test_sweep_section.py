"""From planted scores of a sweep, through the real stages, to what the report says."""

import json
from dataclasses import replace

import numpy as np
import pytest

from planted import measurements, write_record, write_training
from taiyaku.config.stage import Job
from taiyaku.plan.run import Run
from taiyaku.report import findings_section, score_section
from taiyaku.report.blocks import Figure, Note, Paragraph, Table
from taiyaku.report.figures import figure_style
from taiyaku.report.records import FinishedRun
from taiyaku.report.translation import sweep_section
from taiyaku.report.translation.sweep_figures import sweep_figure
from taiyaku.stats.tables import grouped, read_table
from taiyaku.stats.verdicts import read_findings
from taiyaku.translation.scoring import compare, findings
from taiyaku.translation.scoring.measurement import write_measurement
from taiyaku.translation.scoring.sweeps import Point

STUDY = {
    "languages": ["en", "ja"],
    "model": "someone/model",
    "corpus": "synthetic/corpus",
    "formats": ["original", "monolingual", "en-ja", "mix"],
    "finetune": {
        "train": ["synthetic/finetune"],
        "dev": "synthetic/dev",
        "tunings": ["full"],
        "directions": ["en-ja"],
    },
    "test_sets": {"news": "synthetic/test"},
    "metrics": ["bleu"],
    "seed": [0, 1, 2],
}
SEGMENTS = 1500


class Planted:
    """`score(format, values, is_dev)` is a system's mean, and its seeds lie `spread` apart."""

    def __init__(self, results, score, spread=0.1, truncated=None, diverged=(), **keys):
        run = Run({"name": "x", "translation": STUDY | keys, "statistics": {"resamples": 1000}})
        self.folder, random = results / "translation", np.random.default_rng(0)
        for part in ("news", "finetune.dev"):
            scores = {
                name: score(system.format, dict(system.values), part != "news") + spread * luck
                for system in run.translation.runs
                for name, luck in zip(system.runs, (0, *random.permutation([-1, 1])), strict=False)
            }
            for name, each in measurements(random, scores, SEGMENTS, exact=True).items():
                cut = np.arange(SEGMENTS) < SEGMENTS * (truncated or {}).get(name.partition("+seed")[0], 0)
                statistics = each.statistics | {"truncated": np.column_stack([cut, np.ones(SEGMENTS)])}
                listed = {metric: rows.tolist() for metric, rows in statistics.items()}
                each = replace(
                    each, statistics=listed, signatures=each.signatures | {"truncated": "at:limit"}
                )
                write_measurement(each, self.folder / f"measured/{name}/{part}.en-ja")

        def here(folders):
            return [results / folder.removeprefix("results/x/") for folder in folders]

        for planned, folder in zip(run.scoring.trainings, here(run.scoring.trainings), strict=True):
            tokens = json.loads(run.translation.grid.jobs[planned].settings).get("max_tokens", 10**8)
            write_training(folder, [2, 9] if folder.name in diverged else [2, 1], tokens_seen=tokens)
        write_record(self.folder / "filtered")
        inputs = {"measured": here(run.scoring.measured), "trained": here(run.scoring.trainings)}
        compare.run(
            compare.StageSettings.model_validate_json(run.scoring.compare()),
            Job(self.folder, results, inputs),
        )
        (out := results / "findings/translation").mkdir(parents=True)
        inputs["scores"] = [self.folder / "scores.tsv"]
        findings.run(
            findings.StageSettings.model_validate_json(run.scoring.findings()), Job(out, out, inputs)
        )
        self.found = read_findings(out, findings.TranslationFindings)
        self._run = FinishedRun(results, run.study, [self.folder / "filtered"], run.translation.systems)

    def blocks(self, module, *kinds):
        with figure_style():
            return [
                each
                for section in module.sections(self._run)
                for each in section.walk()
                if isinstance(each, kinds)
            ]

    def text(self, module):
        return " ".join(block.text for block in self.blocks(module, Paragraph, Note))

    def table(self, module, name):
        [table] = (each for each in self.blocks(module, Table) if each.name == name)
        return [table.header, *([cell.text for cell in row] for row in table.cells())]


BASE = {"original": 10, "monolingual": 10, "en-ja": 30, "mix": 20}


def test_a_value_is_chosen_on_dev_and_judged_on_test(tmp_path):
    def score(name, values, is_dev):
        gains = {"0.2": 0, "0.4": 5, "0.6": 4.8 if is_dev else 5.3, "0.8": 2 if is_dev else 9}
        return BASE[name] + gains.get(values.get("filter.min"), 0) + (values["decode.beams"] == "4") * 3

    vary = {"filter.min": [0.2, 0.4, 0.6, 0.8], "decode.beams": [1, 4]}
    study = Planted(tmp_path, score, vary=vary, formats=["original", "en-ja"])
    band, beams = study.found.answers
    assert band.sentence == (
        "For en-ja.full with decode.beams 4 from en to ja, the dev set chooses 0.4, which scores 38.0 BLEU"
        " on the test sets and beats 0.2 (33.0), and is beaten by 0.8 (42.0), and cannot be told apart from"
        " 0.6 (38.3)."
    )
    assert (
        study.found.recommendations["en-ja"].system
        == band.system
        == beams.system
        == "en-ja.full+decode.beams-4"
    )
    assert "translation/models/en-ja.full." in study.text(findings_section)
    assert [(point.system, point.label) for point in band.curves["original"]] == [
        ("original.full+decode.beams-4", None)
    ]

    axes = study.blocks(sweep_section, Figure)[0].figure.axes[0]
    [curve] = axes.containers
    assert np.allclose(curve.lines[0].get_xydata(), [[0.2, 33], [0.4, 38], [0.6, 38.3], [0.8, 42]])
    assert study.table(score_section, "scores.bleu.en-ja")[:3] == [
        ["Test set", "Tuning", "filter.min", "decode.beams", "original", "en-ja"],
        ["news", "full", "0.2", "1", "10.0 ± 0.1", "30.0 ± 0.1"],
        ["news", "full", "0.2", "4", "13.0 ± 0.1", "33.0 ± 0.1"],
    ]

    versus = {row["system"]: row["versus"] for row in read_table(study.folder / "scores.tsv")}
    assert versus["en-ja.full+filter.min-0.8+decode.beams-4"] == "original.full+decode.beams-4"
    assert versus["en-ja.full+filter.min-0.8"] == "original.full"
    families = grouped(read_table(study.folder / "comparisons.tsv"), "family")
    assert {name: len(rows) for (name,), rows in families.items()} == {
        "filter.min:bleu:en-ja": 2 * 6,
        "decode.beams:bleu:en-ja": 4 + 1,
    }


def test_named_values_are_dots_and_one_diverged_seed_fails_its_system(tmp_path):
    vary = {
        "pretrain": {"slow": {"learning_rate": 1e-5}, "long": {"epochs": 2}, "wild": {"learning_rate": 1}}
    }

    def score(name, values, is_dev):
        return 30 + {"slow": 0, "long": 4, "wild": 9}[values["pretrain"]]

    study = Planted(tmp_path, score, vary=vary, formats=["en-ja"], diverged=["en-ja+pretrain-wild+seed-2"])
    [answer] = study.found.answers
    assert "chooses long" in answer.sentence
    assert "wild failed in training" in answer.sentence
    axes = study.blocks(sweep_section, Figure)[0].figure.axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["slow", "long", "wild"]
    assert np.allclose(axes.containers[0].lines[0].get_xydata(), [[30, 0], [34, 1]])


@pytest.mark.parametrize(
    ("joined", "settled", "behind"),
    [
        ((12, 25, 30), "3e6", {"mix": "3e6", "monolingual": "1e6", "original": "1e6"}),
        ((12, 16, 30), None, {"mix": "null", "monolingual": "1e6", "original": "1e6"}),
        ((22, 22, 20.2), "1e6", {"monolingual": "1e6", "original": "1e6"}),
    ],
)
def test_a_pilot_says_since_when_the_ranking_held_and_who_is_behind(tmp_path, joined, settled, behind):
    budgets = dict(zip(("1e6", "3e6", "null"), joined, strict=True))

    def score(name, values, is_dev):
        budget = values.get("pretrain.max_tokens")
        # These two change places, but never by enough to tell. The test sets say the opposite of dev.
        on_dev = BASE | {"en-ja": budgets.get(budget), "monolingual": 10 + (0.1 if budget == "3e6" else -0.1)}
        return on_dev[name] if is_dev else 60 - on_dev[name]

    study = Planted(tmp_path, score, vary={"pretrain.max_tokens": ["3e6", None, "1e6"]})
    [pilot] = study.found.pilots
    assert (pilot.ranking[:2], pilot.settled_from, pilot.behind) == (["en-ja", "mix"], settled, behind)
    assert "(since the whole" not in pilot.text
    assert "null" not in study.found.answers[0].sentence
    assert ("still changing" if settled is None else "has not changed since") in study.text(sweep_section)
    figure = study.blocks(sweep_section, Figure)[1].figure
    assert np.allclose(
        figure.axes[0].containers[1].lines[0].get_xydata(), list(zip((1e6, 3e6, 1e8), joined, strict=True))
    )


def test_formats_that_saw_nearly_as_many_tokens_share_a_tick():
    tokens = {"short": 2e5, "joined": 1_930_240, "alone": 2_011_264}
    curves = {
        "en-ja": {"mix": [Point(label=name, system=name, scores={"bleu": (2, 1, 3)}) for name in tokens]}
    }
    figure = sweep_figure(curves, ["mix"], list(tokens), lambda point: tokens[point.system], "Tokens")
    assert list(figure.axes[0].get_xticks()) == [2e5, 1.9e6]


def test_a_pilot_rests_neither_on_noise_nor_on_a_control_that_runs_on(tmp_path):
    def score(name, values, is_dev):
        return BASE[name] if values.get("pretrain.max_tokens") != "1e6" else 10 + BASE[name] / 1000

    study = Planted(
        tmp_path, score, vary={"pretrain.max_tokens": ["1e6", "1e7"]}, truncated={"original.full": 0.58}
    )
    [pilot] = study.found.pilots
    assert (pilot.settled_from, pilot.ranking) == (None, ["en-ja", "mix", "monolingual"])
    assert pilot.text.endswith("were cut off: original.")
    assert study.found.judged_values == {"pretrain.max_tokens": "1e7"}


@pytest.mark.parametrize(
    ("own", "verdict"), [(1e-4, "contradicted"), (1e-2, "supported"), (5e-3, "contradicted")]
)
def test_claims_are_judged_at_the_configs_own_value_or_else_the_first(tmp_path, own, verdict):
    def score(name, values, is_dev):
        return {None: 10, "1e-4": 14, "1e-2": 2}[values.get("pretrain.learning_rate")]

    keys = {"formats": ["original", "monolingual"], "pretrain": {"learning_rate": own}}
    study = Planted(tmp_path, score, vary={"pretrain.learning_rate": ["1e-4", "1e-2"]}, **keys)
    assert study.found.findings[0].verdict == verdict
    assert f"judged at pretrain.learning_rate {'1e-2' if own == 1e-2 else '1e-4'}" in study.text(
        findings_section
    )


def test_long_values_that_differ_in_the_middle_can_be_told_apart(tmp_path):
    prompts = [
        f"Translate the following sentence into {tone} Japanese, and write nothing else: {{source}}"
        f" {{target}}"
        for tone in ("polite", "casual")
    ]
    study = Planted(
        tmp_path,
        lambda _, values, __: 20 + 5 * ("casual" in values["prompts.en-ja"]),
        vary={"prompts.en-ja": prompts},
        formats=["en-ja"],
    )
    assert f"chooses {prompts[1]}, " in study.found.answers[0].sentence
    labels = study.blocks(sweep_section, Figure)[0].figure.axes[0].get_yticklabels()
    assert [label.get_text().split()[1] for label in labels] == ["polite", "casual"]


def test_a_verdict_says_what_it_rests_on_and_what_would_settle_it(tmp_path):
    def score(name, values, is_dev):
        return BASE[name] if name != "mix" else 28

    once = Planted(tmp_path / "once", score, seed=7)
    assert "Every other system is worse" in once.text(findings_section)
    assert "set translation.seed: [7, 0, 1]" in once.text(findings_section)
    assert all(each.claim.endswith("(for these runs only)") for each in once.found.findings if each.verdict)

    thrice = Planted(tmp_path / "thrice", score, spread=1.0)
    assert "these runs" not in thrice.text(findings_section) + str(thrice.found.findings)
    rival = thrice.found.recommendations["en-ja"].rivals[0]
    assert (rival.system, rival.worse) == ("mix.full", False)
    assert f"for mix.full would take {rival.to_settle}" in thrice.text(findings_section)
    assert "more seeds" in rival.to_settle
    assert thrice.found.findings[0].verdict == "inconclusive"
    assert "that would take about" in thrice.found.findings[0].sentence


@pytest.mark.parametrize(("rate", "verdict"), [(0.04, "contradicted"), (0.58, None)])
def test_no_verdict_rests_on_a_control_that_runs_on(tmp_path, rate, verdict):
    study = Planted(
        tmp_path, lambda name, *_: 10 if name == "original" else 20, truncated={"original.full": rate}
    )
    unpaired = study.found.findings[0]
    assert unpaired.verdict == verdict
    assert ("58% of original.full's from en to ja were cut off" in unpaired.sentence) == (not verdict)
    assert ("give SFT more epochs" in study.text(findings_section)) == (not verdict)
    [scores] = (each for each in study.blocks(score_section, Table) if each.name == "scores.bleu.en-ja")
    assert any("original.full on news" in note for note in scores.notes) == (not verdict)


def test_a_sound_tuning_carries_the_verdict_alone(tmp_path):
    tunings = STUDY["finetune"] | {"tunings": ["full", "lora"]}
    study = Planted(
        tmp_path, lambda name, *_: BASE[name], truncated={"original.lora": 0.5}, finetune=tunings, seed=0
    )
    assert study.found.findings[0].verdict == "supported"
    assert "original.lora from en to ja (50%)" in study.text(findings_section)
