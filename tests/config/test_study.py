import json
import re

import pytest
import yaml

from taiyaku.config.errors import UserError
from taiyaku.plan.run import Run

SHORTEST = """
languages: [en, ja]
corpus: tatoeba
finetune: {train: [bsd/dev], dev: synthetic/dev}
test_sets: {bsd: bsd}
"""
SFT = "finetune: {train: [bsd/dev], dev: synthetic/dev, %s}"


def jobs(changes="{}"):
    return Run(
        {"name": "test", "translation": yaml.safe_load(SHORTEST) | yaml.safe_load(changes)}
    ).translation


def job(study, folder):
    return study.grid.jobs[f"{study.folder}/{folder}"]


def test_the_defaults_are_the_papers():
    study = jobs()
    assert study.config.compared_formats == ["original", "monolingual", "en-ja", "ja-en", "mix", "en-ja2mix"]
    assert json.loads(job(study, "filtered").settings)["band"] == {"min": 0.4, "max": 0.95}
    assert json.loads(job(study, "packed/mix").settings)["block_size"] == 2048
    keys = [
        "epochs",
        "batch_size",
        "learning_rate",
        "schedule",
        "betas",
        "keep",
        "warmup",
        "weight_decay",
        "clip",
    ]
    expected = {
        job(study, "pretrained/mix").settings: [1, 256, 1.5e-4, "cosine", [0.9, 0.95], "last"],
        job(study, "models/mix.full").settings: [5, 64, 3e-5, "inverse_sqrt", [0.9, 0.999], "best"],
        job(study, "models/mix.lora").settings: [5, 64, 2e-4, "inverse_sqrt", [0.9, 0.999], "best"],
    }
    for settings, values in expected.items():
        assert [json.loads(settings)["training"][key] for key in keys] == [*values, 0.01, 0.1, 1.0]
    assert json.loads(job(study, "models/mix.lora").settings)["adapter"] == {
        "lora": {"rank": 16, "alpha": 32, "dropout": 0.05, "targets": None},
        "base": "../../pretrained/mix",
    }


def test_a_rate_that_yaml_reads_as_text_reaches_the_stage_as_a_number():
    assert yaml.safe_load("1e-5") == "1e-5"
    study = jobs("pretrain: {learning_rate: 1e-5}\n" + SFT % "tunings: [{name: lora, learning_rate: 1e-5}]")
    for settings in (job(study, "pretrained/mix").settings, job(study, "models/mix.lora").settings):
        assert json.loads(settings)["training"]["learning_rate"] == 1e-5


@pytest.mark.parametrize(
    ("tunings", "rates"),
    [("[lora, qlora]", [1e-5, 1e-5]), ("[full, {name: lora, learning_rate: 1e-3}]", [1e-5, 1e-3])],
)
def test_a_shared_rate_may_serve_one_kind_of_tuning(tunings, rates):
    study = jobs(SFT % f"learning_rate: 1e-5, tunings: {tunings}")
    assert [sft.learning_rate for sft in study.combinations[0].data.tunings.values()] == rates


def test_a_tuning_overrides_only_what_it_names_and_only_for_itself():
    own = "{name: big, method: lora, lora: {rank: 64}, directions: [ja-en], train: [tatoeba]}"
    study = jobs(SFT % f"epochs: 2, lora: {{alpha: 8}}, tunings: [full, {own}]")
    big = json.loads(job(study, "models/mix.big").settings)
    assert (big["training"]["epochs"], big["adapter"]["lora"]["rank"], big["adapter"]["lora"]["alpha"]) == (
        2,
        64,
        8,
    )
    assert list(big["prompts"]) == ["ja-en"]
    assert list(json.loads(job(study, "outputs/mix.big").settings)["parts"]) == [
        "bsd.ja-en",
        "finetune.dev.ja-en",
    ]
    assert job(study, "sft/big").inputs["train"] != job(study, "sft/full").inputs["train"]
    assert job(study, "models/mix.full").settings == job(jobs(SFT % "epochs: 2"), "models/mix.full").settings


def test_a_format_continues_from_its_parent_even_if_that_is_not_compared():
    study = jobs(
        "formats: [en-ja2mix, {name: tagged, parent: mix, documents: [{templates: '<2ja> {en} {ja}'}]}]"
    )
    assert job(study, "pretrained/en-ja2mix").inputs["model"] == [job(study, "pretrained/en-ja").folder]
    assert job(study, "pretrained/tagged").inputs["model"] == [job(study, "pretrained/mix").folder]
    assert job(study, "pretrained/mix").inputs["model"] == [study.combinations[0].base]


def test_the_method_and_budget_of_pretraining_reach_the_stage_only_where_they_are_set():
    assert json.loads(job(jobs(), "pretrained/mix").settings).keys() == {"training", "seed", "continues"}
    assert json.loads(job(jobs(), "models/mix.lora").settings)["adapter"].keys() == {"lora", "base"}
    study = jobs(
        "{pretrain: {method: qlora, max_tokens: 2e8, lora: {rank: 8}}, " + SFT % "tunings: [qlora]" + "}"
    )
    settings = json.loads(job(study, "pretrained/en-ja2mix").settings)
    lora = {"rank": 8, "alpha": 128, "dropout": 0, "targets": ["all"]}
    assert settings["adapter"] == {"lora": lora, "base": "../en-ja", "quantised": True}
    assert settings["max_tokens"] == 200_000_000
    assert json.loads(job(study, "models/mix.qlora").settings)["adapter"]["quantised"]


def test_a_set_marked_decontaminate_false_never_changes_the_training_data():
    plain, more = jobs(), jobs("test_sets: {bsd: bsd, extra: {name: wmt22, decontaminate: false}}")
    assert (job(more, "filtered").inputs["held_out"], job(more, "sft/full").inputs) == (
        job(plain, "filtered").inputs["held_out"],
        job(plain, "sft/full").inputs,
    )
    assert (
        len(job(jobs("test_sets: {bsd: bsd, extra: wmt22}"), "filtered").inputs["held_out"])
        == len(job(plain, "filtered").inputs["held_out"]) + 1
    )


def test_pairs_that_were_split_off_always_leave_the_corpus():
    study = jobs("split: {test: 5, finetune: 5}\nfilter: {decontaminate: false}")
    assert [folder.rpartition("translation/")[2] for folder in job(study, "filtered").inputs["held_out"]] == [
        "split/finetune",
        "split/test",
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("languages: [en, pt-BR]", "languages[1]: 'pt-BR' is not a language code"),
        ("languages: [en, en]", "languages: give two different codes"),
        ("pretrain: {learning_rat: 1}", "pretrain.learning_rat: unknown key"),
        ("epochs: 3", "epochs: unknown key"),
        ("pretrain: {epochs: 0}", "pretrain.epochs: Input should be greater than or equal to 1"),
        ("pretrain: {epochs: yes}", "pretrain.epochs: YAML read this as True"),
        ("pretrain: {learning_rate: .nan}", "pretrain.learning_rate: Input should be a finite number"),
        ("pretrain: {keep: best}", "pretrain.keep: `best` needs pretrain.dev"),
        ("filter: {min: 0.9, max: 0.5}", "filter: min (0.9) must be below max (0.5)"),
        ("filter: {encoder: a/LaBSE}", "filter.min: give the band for a/LaBSE"),
        ("filter: {encoder: a/LaBSE, max: 0.9}", "filter.min: give the band for a/LaBSE"),
        (
            SFT % "learning_rate: 1e-5, tunings: [full, {name: big, method: qlora}]",
            "finetune.learning_rate: one rate would serve both full tuning and an adapter, which needs a "
            "higher one. Give it in each tuning: `learning_rate: 1e-05` in full, "
            "`learning_rate: 0.0002` in big",
        ),
        (SFT % "learning_rate: 1e-5", "finetune.learning_rate: one rate would serve both"),
        ("corpus: data/gone.tsv", "corpus: data/gone.tsv does not exist"),
        ("test_sets: {a: {split: test}}", "test_sets.a: say how many pairs to hold out, in split.test"),
        ("test_sets: {a.b: bsd}", "test_sets.a.b: 'a.b' is not a usable name"),
        ("model: ./gone", "model: ./gone is neither a folder nor a hub id"),
        ("{model: gpt2, small_model: {}}", "model: give either this or small_model"),
        ("formats: [mix, mix]", "formats: mix is listed twice"),
        ("formats: [en-de]", "formats[0]: en-de needs `documents`"),
        (
            "formats: [{name: x, documents: [{templates: '{en} {de}'}]}]",
            "formats[0].documents: '{en} {de}' must",
        ),
        ("formats: [{name: x, documents: [{templates: '{en}', share: 0.5}]}]", "formats[0]: the shares"),
        ("formats: [{name: x, parent: x, documents: [{templates: '{en}'}]}]", "formats[0].parent: x would"),
        ("prompts: {en-ja: '{target} {source}'}", "prompts.en-ja: write {source} once"),
        ("bleu_tokenizer: {ja: mecab}", "bleu_tokenizer.ja: 'mecab' is not a BLEU tokenizer"),
        ("bleu_tokenizer: char", "bleu_tokenizer: say which target language it is for, as in {ja: char}"),
        ("bleu_tokenizer: {jp: char}", "bleu_tokenizer: jp is neither en nor ja"),
        (SFT % "tunings: [dora]", "finetune.tunings[0].method: this key is required"),
        ("pretrain: {lora: {rank: 8}}", "pretrain.lora: the method is `full`"),
        ("pretrain: {max_tokens: 1e5}", "pretrain.max_tokens: one step takes 524288 tokens"),
        ("pretrain: {max_tokens: lots}", "pretrain.max_tokens: Input should be a valid integer"),
        ("pretrain: {max_tokens: yes}", "pretrain.max_tokens: YAML read this as True"),
        (SFT % "tunings: [{name: lora, rank: 4}]", "finetune.tunings[0].rank: unknown key"),
        (SFT % "tunings: [{name: lora, epochs: 0}]", "finetune.tunings[0].epochs: Input should be greater"),
        (SFT % "directions: [en-de]", "finetune.directions: en-de is neither en-ja nor ja-en"),
    ],
)
def test_a_mistake_is_one_line_that_starts_with_its_key(changes, message):
    with pytest.raises(UserError, match="^" + re.escape(f"translation.{message}") + r"[^\n]*$"):
        jobs(changes)
