import json
import re

import pytest
import yaml

from taiyaku.config.errors import UserError
from taiyaku.plan.run import Run
from workflows import planned

STUDY = yaml.safe_load("""
languages: [en, ja]
corpus: synthetic/corpus
formats: [original, mix]
finetune: {train: [synthetic/finetune], dev: synthetic/dev, tunings: [full]}
test_sets: {b: synthetic/test, a: synthetic/dev}
""")


def jobs(changes):
    return Run({"name": "test", "translation": STUDY | yaml.safe_load(changes)}).translation


def test_the_papers_baseline_and_comet_are_planned_without_a_network(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("UV_OFFLINE", "1")
    changes = {"metrics": ["bleu", "comet"], "baseline": "jparacrawl/big"}
    expected = {"download": 3, "convert_baseline": 2, "translate_baseline": 1, "measure": 3}
    expected |= {"comet_environment": 1, "fetch_comet": 1, "comet": 3}
    assert expected.items() <= planned(tmp_path, {"name": "test", "translation": STUDY | changes}).items()


def test_each_part_gets_its_own_directions_model_and_its_own_set():
    study = jobs("baseline: {model: {ja-en: org/back, en-ja: jparacrawl/base}}")
    assert list(json.loads(study.outside["baseline"].settings)["parts"]) == [
        "a.en-ja",
        "a.ja-en",
        "b.en-ja",
        "b.ja-en",
    ]
    assert ["back" in folder for folder in study.outside["baseline"].models] == [False, True, False, True]
    assert study.outside["baseline"].test_sets == [study.tests[name] for name in "aabb"]
    weights = json.loads(study.outside["baseline"].convert("en-ja"))["weights"]
    assert weights["url"].endswith("/release/3.0/pretrained_models/en-ja/base.tar.gz")
    assert weights["sha256"].startswith("5c92d6d8")


def test_one_model_serves_only_the_directions_that_are_tuned():
    one_way = "finetune: {train: [synthetic/finetune], dev: synthetic/dev, directions: [ja-en]}\n"
    for changes, expected in {one_way: {"ja-en": False}, "": {"en-ja": True, "ja-en": True}}.items():
        parts = json.loads(jobs(changes + "baseline: org/model").outside["baseline"].settings)[
            "parts"
        ].values()
        assert {part["direction"]: part["outside"]["both_ways"] for part in parts} == expected


T5 = {"task_specific_params": {"translation_en_to_ja": {"prefix": "into Japanese: "}, "summary": {}}}


def with_model(folder, direction, config, declared, **keys):
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer = dict(zip(("source_lang", "target_lang"), declared.split(), strict=False))
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer))
    prefix = {name: {direction: value} for name, value in keys.items()}
    return jobs(json.dumps({"baseline": {"model": {direction: str(folder)}} | prefix}))


@pytest.mark.parametrize(
    ("config", "declared", "keys", "message"),
    [
        ({}, "en ja", {}, "from en, not into it"),
        ({}, "eng mul", {"prefix": ""}, "from en, not into it"),
        ({}, "mul jpn", {}, "into ja, not from it"),
        ({}, "de en", {}, "from de only"),
        ({}, "ja de", {}, "into de only"),
        (T5, "", {}, "from en only"),
        (T5, "", {"prefix": "into Japanese:"}, "from en only"),
    ],
)
def test_a_model_whose_files_name_another_direction_is_refused_before_any_job(
    tmp_path, config, declared, keys, message
):
    with pytest.raises(UserError, match=f"cannot serve ja-en: this model translates {message}"):
        with_model(tmp_path, "ja-en", config, declared, **keys)


@pytest.mark.parametrize(
    ("config", "declared", "keys"),
    [
        ({}, "en ja", {}),
        ({}, "gmw mul", {}),
        ({}, "", {}),
        ({}, "de ja", {"prefix": ""}),
        ({}, "ja en", {"prefix": "<ja> "}),
        (T5, "", {}),
    ],
)
def test_a_model_whose_files_allow_the_direction_is_taken(tmp_path, config, declared, keys):
    assert list(with_model(tmp_path, "en-ja", config, declared, **keys).outside["baseline"].parts) == [
        "a.en-ja",
        "b.en-ja",
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("baseline: {}", "baseline: give exactly one of `model`, `endpoint` and `outputs`"),
        ("baseline: {model: a, outputs: {a: {en-ja: b}}}", "baseline: give exactly one"),
        ("baseline: {model: [a, b]}", "baseline.model: give one model, or a mapping"),
        ("baseline: {model: {en-de: a}}", "baseline.model: en-de is neither en-ja nor ja-en"),
        ("baseline: {en-ja: a}", "baseline.en-ja: unknown key"),
        ("baseline: ./gone", "baseline.model: ./gone is neither a folder nor a hub id"),
        ("baseline: jparacrawl/huge", "baseline.model: jparacrawl/huge is neither jparacrawl/big nor"),
        ("baseline: {model: {en-ja: a}, prefix: {ja-en: b}}", "baseline.prefix: there is no model for ja-en"),
        ("baseline: {model: jparacrawl/big, urls: {big: 'http://a'}}", "baseline.urls: big is not among its"),
        ("baseline: {model: jparacrawl/big, checksums: {big: a}}", "baseline.checksums.big: String should"),
        ("baseline: {outputs: {c: {en-ja: b}}}", "baseline.outputs: c is not one of the test_sets"),
        ("baseline: {outputs: {a: {en: b}}}", "baseline.outputs.a: en is neither en-ja nor ja-en"),
        ("baseline: {outputs: {a: {en-ja: gone}}}", "baseline.outputs.a.en-ja: gone does not exist"),
        ("baseline: {outputs: {a: {en-ja: b}}, beam_size: 2}", "baseline: `beam_size` describes a model"),
        ("{metrics: [comet], comet: {model: ./gone}}", "comet.model: ./gone is neither a folder nor"),
        ("{metrics: [comet], comet: {model: .}}", "comet.model: . is no COMET model: it has no hparams.yaml"),
    ],
)
def test_a_mistake_is_one_line_that_starts_with_its_key(changes, message):
    with pytest.raises(UserError, match="^" + re.escape(f"translation.{message}") + r"[^\n]*$"):
        jobs(changes)
