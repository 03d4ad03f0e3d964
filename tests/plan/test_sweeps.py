"""What `vary` and several seeds make of a config, before any job."""

import json
from collections import Counter
from itertools import pairwise

import pytest
import yaml

from taiyaku.config.errors import UserError
from taiyaku.config.files import load_yaml
from taiyaku.config.study import Study
from taiyaku.plan.estimates import Estimates
from taiyaku.plan.run import Run, report_settings
from taiyaku.report.plan_text import plan_text
from taiyaku.report.settings_section import settings_table
from tiny_study import STUDY, changed, write_inputs

BEFORE_SFT = ("import_pairs", "embed", "select_pairs", "pack", "pretrain")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_inputs(folder)
    return folder


@pytest.fixture(autouse=True)
def among_them(inputs, monkeypatch):
    monkeypatch.chdir(inputs)


def run_of(vary="{}", **sections):
    return Run(changed(vary=load_yaml(vary), **sections))


def counts(run, *rules):
    found = Counter(job.rule for job in run.translation.grid.jobs.values())
    return [found[rule] for rule in rules]


def declared(run):
    return {folder: (job.settings, job.inputs) for folder, job in run.translation.grid.jobs.items()}


@pytest.mark.parametrize(
    ("vary", "embed", "pack", "pretrain", "finetune", "translate"),
    [
        ("{}", 1, 1, 1, 4, 4),
        ("decode.beams: [1, 2, 4]", 1, 1, 1, 4, 12),
        ("filter.min: [-1, 0.2, 0.4]", 1, 3, 3, 8, 8),
        ("filter: {loose: {min: -0.5}, strict: {min: 0.5}}", 1, 2, 2, 6, 6),
        ("filter.pooling: [mean, cls]", 2, 2, 2, 6, 6),
        ("pretrain.learning_rate: [1e-4, 3e-4]", 1, 1, 2, 6, 6),
        ("finetune.lora.rank: [2, 4]", 1, 1, 1, 6, 6),
        ("finetune.tunings.full.epochs: [1, 3]", 1, 1, 1, 6, 6),
        ("prompts.en-de: ['A {source} {target}', 'B {source} {target}']", 1, 1, 1, 8, 8),
        ("model: [my model, EleutherAI/pythia-70m]", 1, 2, 2, 8, 8),
        ("{pretrain.max_tokens: [64, null], decode.beams: [1, 2]}", 1, 1, 2, 6, 12),
    ],
)
def test_work_that_combinations_share_is_one_job(vary, embed, pack, pretrain, finetune, translate):
    run = run_of(vary)
    assert counts(run, "embed", "pack", "pretrain", "finetune") == [embed, pack, pretrain, finetune]
    assert counts(run, "translate") == [translate] == [len(run.translation.systems)]


def test_every_system_is_what_a_study_of_its_values_alone_would_train():
    def recipe(run, folder):
        job = run.translation.grid.jobs.get(folder)
        if not job:
            return folder
        settings = json.loads(job.settings)
        (settings.get("adapter") or {}).pop("base", None)
        return settings, {flag: [recipe(run, each) for each in paths] for flag, paths in job.inputs.items()}

    vary = "{filter: {a: {min: 0.1}, b: {max: 0.9}}, pretrain.epochs: [3, 1], decode.beams: [2, 1]}"
    sweep, bands = run_of(vary, seed=[4, 7]), {"a": {"min": 0.1}, "b": {"max": 0.9}}
    for system, runs in sweep.translation.runs.items():
        values = {"filter": "a", "pretrain.epochs": "1"} | dict(system.values)
        for seed, each in zip(system.seeds, runs, strict=True):
            alone = run_of(
                seed=seed,
                filter=bands[values["filter"]],
                pretrain={"epochs": int(values["pretrain.epochs"])},
                decode={"beams": int(values["decode.beams"])},
            )
            plain = f"{alone.translation.folder}/outputs/{system.kind.name}"
            assert recipe(sweep, each.outputs) == recipe(alone, plain)


def test_original_is_multiplied_only_by_what_reaches_it():
    def originals(run):
        return [dict(each.values) for each in run.translation.runs if each.kind.name == "original.full"]

    vary = "{filter.min: [-1, 0.5], pretrain.epochs: [1, 2]}"
    assert originals(run_of(vary)) == [{}]
    from_band = {"split": {"finetune": 10}, "finetune": {"train": [{"split": "finetune"}]}}
    assert originals(run_of(vary, **from_band)) == [{"filter.min": "-1"}, {"filter.min": "0.5"}]
    sizes = run_of("split.finetune: [5, 10]", **from_band)
    assert len(originals(sizes)) == 2
    assert counts(sizes, "split", "dev_pairs") == [4, 1]


def test_more_seeds_keys_and_values_leave_the_jobs_that_there_were():
    steps = [
        run_of(),
        run_of(seed=[0, 1]),
        run_of("pretrain.epochs: [1, 3]", seed=[0, 1]),
        run_of("{decode.beams: [2, 1], pretrain.epochs: [2, 1, 3]}", seed=[0, 5, 1]),
    ]
    for earlier, later in pairwise(steps):
        assert declared(earlier).items() <= declared(later).items()
    assert counts(steps[1], *BEFORE_SFT, "finetune") == [2, 1, 1, 2, 2, 8]
    system = steps[2].translation.systems["en-de.lora+pretrain.epochs-1"]
    assert system.runs == [system.name, "en-de.lora+pretrain.epochs-1+seed-1"]
    job = steps[2].translation.grid.jobs[f"results/mine/translation/models/{system.runs[1]}"]
    assert json.loads(job.settings)["adapter"]["base"] == "../../pretrained/en-de+pretrain.epochs-1+seed-1"


def test_all_values_of_a_format_are_paired_by_seed_with_it_and_its_children():
    run = run_of("pretrain.epochs: [1, 3]", seed=[0, 1], formats=["original", "en-de", "en-de2mix", "mix"])
    lineages = {(system.format, system.lineage) for system in run.translation.runs}
    assert len(lineages) == 4
    assert len(set(dict(lineages).values())) == 3
    assert dict(lineages)["en-de2mix"] == dict(lineages)["en-de"]


def test_seeds_share_the_starting_model_and_leave_untuned_systems_alone():
    config = changed(seed=[3, 4], small_model={"width": 32}, untuned={"shots": [2]})
    del config["translation"]["model"]
    run = Run(config)
    assert counts(run, "small_model", "split", "translate_untuned", "translate") == [1, 2, 1, 8]
    assert json.loads(run.translation.grid.jobs["results/mine/translation/small_model"].settings)["seed"] == 3
    assert run.translation.systems["untuned.2-shot"].seeds == ()


def test_a_key_that_varies_needs_no_value_of_its_own_and_short_forms_take_keys():
    sets = {"test_sets": {"held": "synthetic/test"}, "split": {}}
    config = {"name": "x", "translation": STUDY["translation"] | sets | {"languages": ["en", "ja"]}}
    config = changed(config, formats=["mix"], pretrain={"dev": None}, finetune={"dev": "synthetic/dev"})
    amounts = Run(changed(config, vary={"corpus.sample": [50, 100]})).study.translation
    assert [(each.corpus.path, each.corpus.sample) for each in amounts.combinations.values()] == [
        ("crawl {1}.tsv", 50),
        ("crawl {1}.tsv", 100),
    ]
    del config["translation"]["corpus"]
    run = Run(changed(config, vary={"corpus": {"own": "crawl {1}.tsv", "made": "synthetic/corpus"}}))
    assert list(run.translation.systems)[:2] == ["mix.full+corpus-own", "mix.full+corpus-made"]


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ("pretrain.learning_rat: [1e-4, 3e-4]", r"translation\.vary\.pretrain\.learning_rat: unknown key"),
        ("pretrian.epochs: [1, 2]", r"vary\.pretrian\.epochs: unknown key"),
        ("translation.pretrain.epochs: [1, 2]", "leave out `translation.`"),
        ("filter: {a: {mni: 0.1}, b: {min: 0.2}}", r"filter\.mni: unknown key .*filter at a"),
        ("pretrain.epochs: [1, many]", r"pretrain\.epochs: .*integer.*pretrain\.epochs at many"),
        ("pretrain.epochs: [1, true]", "a number is needed"),
        ("filter.min: [0.1, 0.995]", "must be below max.*filter.min at 0.995"),
        ("pretrain.epochs: 3", "two or more values"),
        ("pretrain.epochs: []", "two or more values"),
        ("decode: {beams: [1, 2]}", r"write decode\.beams"),
        ("decode: {beams: [1, 2], top_k: [3, 4]}", r"write decode\.beams"),
        ("pretrain.epochs: [1, 1]", "listed twice"),
        ("pretrain.learning_rate: [1e-4, 0.0001]", "are the same value"),
        ("{filter: [{min: 0}, {min: 0.1}], filter.max: [0.9, 1]}", "lies inside filter"),
        ("finetune.train.0.sample: [1, 2]", "vary the whole list"),
        ("finetune.train: [a.tsv, b.tsv]", "Each value is a list here"),
        ("model.size: [1, 2]", "has no key size"),
        (
            "{filter.encoder: [encoder, null], filter.min: [0, 0.5]}",
            "filter.min: .* en-de.full where filter.encoder is null",
        ),
        ("finetune.tunings.quick.epochs: [1, 2]", r"as in finetune\.tunings\.full\.epochs"),
        ("finetune: [{tunings: [full]}, {tunings: [lora]}]", "the same tunings"),
        ("split.test: [5, 10]", "changes the test data"),
        ("split: [{seed: 1}, {seed: 2}]", "split.seed cannot be varied: it changes the test data"),
        ("test_sets.held.seed: [1, 2]", "changes the test data"),
        ("corpus.sample: [100, 150]", "changes the corpus that test_sets.held is split from"),
        ("filter.max_length: [50, 60]", "changes the corpus that test_sets.held is split from"),
        ("finetune.dev: [a.tsv, b.tsv]", "same dev data"),
        ("metrics: [[bleu], [chrf]]", "how systems are scored"),
        ("seed: [1, 2]", r"translation\.seed"),
        ("pretrain.block_size: [16, 100000]", "the model takes at most"),
        ("model: [my model, ./missing]", "missing"),
        ("finetune.tunings.full.lora.rank: [2, 4]", "changes no system"),
        (f"pretrain.epochs: {list(range(1, 101))}", "202 systems.* may have 200"),
        (
            str({f"pretrain.{key}": list(range(1, 1000)) for key in ("epochs", "clip")}),
            "998,001 combinations",
        ),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_is_refused_with_its_cause(vary, message):
    with pytest.raises(UserError, match=message):
        run_of(vary)


@pytest.mark.parametrize(
    ("seed", "message"),
    [("[1, 1]", "listed twice"), ("[]", "at least 1"), ("0, 1", "in brackets"), ("[0, true]", "a number is")],
)
def test_seeds_are_distinct_whole_numbers(seed, message):
    with pytest.raises(UserError, match=message):
        run_of(seed=load_yaml(seed))


def test_the_report_gets_the_same_combinations_and_no_password():
    address = "https://me:secret@example.org/a.zip?token=secret"
    sets = [{"name": "bsd/dev", "sample": size, "urls": {"dev.json": address}} for size in (5, 6)]
    vary = {"filter": {"a": {"min": 0.1}, "b": {"max": 0.9}}, "pretrain.dev": sets}
    config = changed(languages=["en", "ja"], formats=["mix"], vary=vary)
    run = Run(load_yaml(yaml.safe_dump(config)))
    settings = json.loads(report_settings(run.study, [], run.systems))
    again = Study.model_validate_json(settings["config"])
    assert again.translation.combinations == run.study.translation.combinations
    assert "secret" not in str([settings["systems"], settings_table(again)])


def test_the_plan_lists_the_systems_and_counts_shared_work_once():
    def tokens(run):
        rows = Estimates(run).rows
        return [
            sum(row.tokens for row in rows if work in row.work)
            for work in ("pretrain", "finetune", "translate")
        ]

    one, many = run_of(), run_of("decode.beams: [1, 2]", seed=[0, 1, 2])
    assert tokens(many) == pytest.approx(
        [factor * each for factor, each in zip((3, 3, 6), tokens(one), strict=True)]
    )
    text = " ".join(plan_text([], [], Estimates(many), None, systems=list(many.translation.runs)).split())
    assert "| en-de.lora+decode.beams-2 | 2 | 0, 1, 2 |" in text
    assert "Systems: 8. Runs, one for each seed: 24." in text
