"""What many corpora and languages make of a config, before any job."""

import json
import re
from collections import Counter

import pytest

from taiyaku.config.errors import UserError
from taiyaku.config.files import load_yaml, merged
from taiyaku.plan.estimates import Estimates
from taiyaku.plan.run import Run
from taiyaku.plan.scoring_jobs import design_of
from tiny_study import MIXTURE, STUDY, pair_lines, write_inputs, write_mixture
from workflows import ROOT


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_inputs(folder)
    write_mixture(folder)
    for code, count in {"en": 20, "de": 20, "fr": 19}.items():
        (folder / f"a.{code}").write_text("".join(pair_lines(count, ord(code[0]), 1)))
    return folder


@pytest.fixture(autouse=True)
def among_them(inputs, monkeypatch):
    monkeypatch.chdir(inputs)


def run_of(changes="{}", base=MIXTURE):
    return Run(merged(base, {"translation": load_yaml(changes)}))


def jobs_of(run, *rules):
    jobs = run.translation.grid.jobs.items()
    return {
        folder.split("/", 3)[3]: (job.settings, job.inputs)
        for folder, job in jobs
        if not rules or job.rule in rules
    }


def parts(run, system):
    return json.loads(jobs_of(run)[f"outputs/{system}"][0])["parts"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            "{languages: [en, de, fr, es], corpora: {three: {path: three.tsv, languages: [en, de, fr]}}}",
            "no corpus holds es",
        ),
        ("{corpora: {crawl: {share: 0.9}}}", "shares add up to 1.1"),
        ("{corpora: {crawl: {share: 0.8}}}", "leaves nothing for three"),
        (
            "{corpora: {crawl: {share: 0.1}, made: {share: 0}, three: {path: three.tsv, share: 0.1}}}",
            "add up to 0.4; make that 1",
        ),
        (
            "{corpora: {crawl: {share: 0}, made: {share: 0}, web: {share: 1},"
            " three: {path: three.tsv, share: 0}}}",
            "no parallel or synthetic corpus is left",
        ),
        ("{corpora: {new: [a.en, a.de, a.fr]}}", "corpora.new: a.en has 20 lines and a.fr has 19"),
        ("{test_sets: {new: {path: {en: a.en, de: a.de, fr: a.fr}}}}", "test_sets.new: a.en has 20 lines"),
        ("{corpora: {new: [three.tsv, test.tsv]}}", "Say in `languages` which"),
        ("{corpora: {new: {path: {es: a.en}}}}", "corpora.new: es is none of translation.languages"),
        ("{corpus: three.tsv}", "give either this or `corpora`"),
        ("{corpora: {crawl: {filter: {encoder: my model}}}}", "corpora.crawl.filter.min: give the band"),
        ("{corpora: {crawl: {filter: {mini: 1}}}}", "corpora.crawl.filter.mini: unknown key"),
        ("{corpora: {crawl: {filter: {check_languages: [fr]}}}}", "fr is neither en nor de"),
        ("{corpora: {web: {filter: {min: 0.5}}}}", "web.filter.min: this needs pairs"),
        ("{corpora: {crawl: {held_out: 5}}}", "this is for monolingual text"),
        ("{corpora: {crawl: {translate: {into: fr, model: translator}}}}", "takes text in one language"),
        ("{corpora: {made: {translate: {into: es}}}}", "es is not in `languages`"),
        ("{split: {corpora: [made]}}", "made is no parallel corpus, or is synthetic"),
        (
            "{test_sets: {held: {translate: {into: de, model: translator}}}}",
            "test_sets.held.translate: unknown key",
        ),
        ("{test_sets: {new: {path: {en: a.en}}}}", "needs two languages or more"),
        (
            "{test_sets: {new: {path: test.tsv, languages: [de, fr]}}}",
            r"give it `directions`, such as \[de-fr\]",
        ),
        ("{test_sets: {new: {path: [a.en, a.de], directions: [en-fr]}}}", "the set has no pairs for en-fr"),
        (
            "{finetune: {train: [[a.en, a.de]], directions: [en-fr]}}",
            "SFT data of full has no pairs for en-fr",
        ),
        ("{finetune: {train: [clean.tsv, {path: clean.tsv, languages: [de, fr]}]}}", "would go unused"),
        (
            "{finetune: {directions: [en-fr], dev: {split: null, path: [a.en, a.de]}}}",
            "holds none of the directions",
        ),
        (
            "{formats: [{name: mine, documents: [{templates: ['{en} {fr}', '{de} {fr}']}]}]}",
            "cannot write translation.corpora.crawl",
        ),
        ("{formats: [{name: mine, documents: [{templates: '{source} {fr}'}]}]}", "no other name in braces"),
        (
            "{formats: [{name: mine, documents: [{templates: '{source}', direction: de-en}]}]}",
            "neither en-xx nor xx-en",
        ),
        ("{finetune: {dev: {split: null, path: [a.en, a.de]}}}", "it has no pairs for en-fr"),
        ("{formats: [{name: mine, documents: [{templates: '{en}'}]}]}", "would leave out the de of"),
        ("{vary: {corpora.made.translate.shards: [1, 2]}}", "changes no result"),
        (
            "{temperature: 2, corpora: {three: {path: three.tsv, share: 0}, made: {share: 0.1}}}",
            "no languages to even out",
        ),
        ("{vary: {corpora.wep.share: [0, 0.1]}}", "wep is none of the corpora"),
        ("{vary: {corpora.web.share: [0.1, 1]}}", r"leaves nothing.*corpora.web.share at 1"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(changes, message):
    with pytest.raises(UserError, match=message):
        run_of(changes)


def test_one_named_corpus_is_the_short_form():
    named = run_of("{corpus: null, corpora: {crawl: 'crawl {1}.tsv'}}", STUDY)
    assert jobs_of(named) == jobs_of(run_of(base=STUDY))
    assert not named.mixture.tables


@pytest.mark.parametrize(
    ("before", "after", "anew"),
    [
        ("{}", "{corpora: {new: [a.en, a.de]}}", {"data/corpus.new", "similarities/0.new"}),
        ("{}", "{corpora: {three: {path: three.tsv, filter: {min_length: 3}}}}", {"data/corpus"}),
        ("{}", "{corpora: {web: {share: 0.1}, three: {path: three.tsv, filter: {min: 0}}}}", set()),
    ],
)
def test_a_change_to_one_corpus_imports_and_embeds_no_other(before, after, anew):
    old, new = (jobs_of(run_of(each), "import_pairs", "embed", "synthesise") for each in (before, after))
    assert {folder for folder, job in new.items() if old.get(folder) != job} == anew


def test_a_second_corpus_leaves_the_first_ones_import_and_embedding():
    two = run_of("{corpus: null, corpora: {crawl: 'crawl {1}.tsv', new: [a.en, a.de]}}", STUDY)
    assert jobs_of(run_of(base=STUDY), "import_pairs", "embed").items() <= jobs_of(two).items()


def test_nothing_is_held_out_of_synthetic_pairs_and_human_ones_keep_a_duplicate():
    jobs = jobs_of(run_of("{corpora: {later: {path: three.tsv, languages: [en, fr]}}}"))
    assert [name for name in jobs if name.startswith("split/dev")] == [
        "split/dev",
        "split/dev.crawl",
        "split/dev.later",
    ]
    earlier = [folder.rpartition("/")[2] for folder in jobs["filtered.made"][1]["earlier"]]
    assert earlier == ["filtered", "filtered.later"]


def test_every_corpus_is_kept_apart_from_every_dev_and_test_set():
    dev = "[{path: [a.en, a.de]}, {path: clean.tsv, languages: [en, fr]}]"
    run = run_of(f"{{finetune: {{dev: {dev}}}}}")
    sets = {
        folder
        for folder in run.translation.grid.folders("import_pairs")
        if "corpus" not in folder and "text" not in folder
    }
    sets -= set(jobs_of(run)["sft/full"][1]["train"])
    assert len(sets) == 3
    for _, inputs in jobs_of(run, "select_pairs").values():
        assert sets < set(inputs["held_out"])


def test_directions_are_those_with_sft_data_and_others_are_zero_shot():
    run = run_of(
        "{finetune: {train: [[a.en, a.de]]}, untuned: {shots: [0, 1]}, test_sets: {plain: clean.tsv}}"
    )
    assert list(json.loads(jobs_of(run)["models/tagged.full"][0])["prompts"]) == ["de-en", "en-de"]
    tuned = parts(run, "tagged.full")
    assert [name for name, part in tuned.items() if "zero_shot" in part] == [
        "held.de-fr",
        "held.en-fr",
        "held.fr-en",
    ]
    assert [name for name in tuned if name.startswith("plain")] == ["plain.de-en", "plain.en-de"]
    assert parts(run, "untuned.0-shot").keys() == tuned.keys()
    assert "held.de-fr" not in parts(run, "untuned.1-shot")
    assert run.translation.sets.means == {"en-xx": ["en-de"], "xx-en": ["de-en"]}


def test_asking_for_a_zero_shot_direction_trains_nothing_again():
    fewer = run_of("{test_sets: {held: {directions: null}}}")
    changed = {folder for folder, job in jobs_of(run_of()).items() if jobs_of(fewer)[folder] != job}
    assert changed == {"outputs/original.full", "outputs/tagged.full"}


@pytest.mark.parametrize(
    "vary",
    [
        "corpora.web.share: [0, 0.05]",
        "corpora.made.share: [0, null]",
        "corpora.three.share: [0.3, 0.5]",
        "temperature: [1, 5]",
    ],
)
def test_one_line_varies_the_mixture_and_repeats_no_import(vary):
    run = run_of(f"{{vary: {{{vary}}}}}")
    counts = Counter(job.rule for job in run.translation.grid.jobs.values())
    assert [counts[rule] for rule in ("embed", "synthesise", "pretrain", "finetune")] == [1, 1, 2, 3]
    assert len({json.dumps(job[1]["sets"]) for job in jobs_of(run, "held_out_loss").values()}) == 1


def test_a_sweep_of_replay_starts_from_one_small_model():
    study = MIXTURE | {
        "translation": {key: each for key, each in MIXTURE["translation"].items() if key != "model"}
    }
    run = run_of(
        "{small_model: {}, vary: {corpora.web.share: [0, 0.05], corpora.made.share: [0, null]}}", study
    )
    [(_, inputs)] = jobs_of(run, "small_model").values()
    assert [folder.rpartition("/")[2] for folder in inputs["corpus"]] == [
        "filtered",
        "filtered.crawl",
        "filtered.web",
    ]


def test_a_users_format_is_judged_by_the_way_in_which_it_joins():
    documents = {
        "turned": "{templates: '{target} {source}', direction: en-xx}",
        "any": "{templates: '{source} {target}'}",
        "row": "{templates: '{text}', join: ' ', direction: en-xx}",
        "alone": "{templates: '{language}: {text}'}",
        "tagged": "{templates: ['{en} {de}', '{en} {fr}']}",
    }
    formats = ", ".join(f"{{name: {name}, documents: [{each}]}}" for name, each in documents.items())
    run = run_of(f"{{formats: [{formats}]}}")
    assert dict(design_of(run.study.translation, run.translation.sets).formats) == {
        "turned": ["xx-en"],
        "any": ["en-xx", "xx-en"],
        "row": ["en-xx"],
        "alone": [],
        "tagged": ["en-xx"],
    }


def test_the_plan_says_how_often_a_share_repeats_a_corpus():
    rows = Estimates(run_of("{corpora: {web: {share: 0.8}}}")).rows
    assert rows[0].work.startswith("corpus, with web about ")


def test_more_languages_add_no_job_to_a_multi_way_study():
    def count(languages):
        sets = (
            "corpus: flores200/dev, test_sets: {held: flores200}, split: {test: 0}, "
            "finetune: {train: [flores200/dev]}"
        )
        return len(jobs_of(run_of(f"{{languages: {languages}, formats: [original, en-xx], {sets}}}", STUDY)))

    assert count("[en, de, fr]") == count(
        "[en, de, fr, es, it, nl, pl, cs, ru, uk, ja, ko, zh, ar, hi, tr, fi, sv, el, he]"
    )


def test_a_corpus_that_is_left_out_changes_no_small_model_through_its_duplicates():
    study = MIXTURE | {
        "translation": {key: each for key, each in MIXTURE["translation"].items() if key != "model"}
    }
    for name in ("three", "crawl"):
        run = run_of(f"{{small_model: {{}}, vary: {{corpora.{name}.share: [0, 0.2]}}}}", study)
        assert len(jobs_of(run, "small_model")) == 1


def test_a_value_that_adds_a_corpus_to_split_the_test_set_from_is_refused():
    changes = """{corpus: null, corpora: {a: 'crawl {1}.tsv'}, pretrain: {dev: null}, split: {dev: 0},
        finetune: {dev: {split: null, path: [a.en, a.de]}}, test_sets: {held: {decontaminate: false}},
        vary: {corpora: {one: {}, two: {b: "it's $clean.tsv"}}}}"""
    with pytest.raises(UserError, match=r"changes the corpus that test_sets.held is split from"):
        run_of(changes, STUDY)


def test_few_shot_systems_translate_only_what_their_examples_hold():
    tunings = "[{name: de, method: full, train: [[a.en, a.de]]}, full]"
    run = run_of(f"{{untuned: {{shots: [1]}}, finetune: {{tunings: {tunings}}}}}")
    assert {part["direction"] for part in parts(run, "untuned.1-shot").values()} == {"en-de", "de-en"}


def test_the_guides_config_and_each_of_its_questions_can_be_planned(tmp_path, monkeypatch):
    guide = (ROOT / "docs/how-to/mixtures.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for path in re.findall(r"data/[\w.-]+", guide):
        (tmp_path / path).write_text(f"{path}\n")
    config = load_yaml(re.findall(r"```yaml(.*?)```", guide, re.DOTALL)[0])
    runs = [run_of(line, config) for line in re.findall("`(vary: .*?)`", guide)]
    assert [len(run.systems) for run in runs] == [7, 7, 10]
