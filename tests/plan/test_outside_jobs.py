import json
import re

import pytest
import yaml

from taiyaku.config.errors import UserError
from taiyaku.config.systems import System
from taiyaku.plan.requests import planned_requests
from taiyaku.plan.run import Run
from taiyaku.translation.scoring.compare import choose_versus, other_pairs

SERVED = "{endpoint: 'http://127.0.0.1:1/v1', name: m}"
MODELS = {
    "t5": {"is_encoder_decoder": True, "task_specific_params": {"translation_en_to_de": {"prefix": "x"}}},
    "llama": {"architectures": ["LlamaForCausalLM"], "model_type": "llama"},
    "bert": {"architectures": ["BertModel"], "model_type": "bert"},
}
SFT = "finetune: {train: [a.tsv], dev: a.tsv}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, config in MODELS.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.json").write_text(json.dumps(config))
    (tmp_path / "a.tsv").write_text("one two\teins zwei\nthree four five\tdrei vier fünf\nsix\tsechs\n")


def run(*keys, **sections):
    translation = {"languages": ["en", "de"], "test_sets": {"a": "a.tsv"}} | yaml.safe_load("\n".join(keys))
    return Run({"name": "test", "translation": translation} | sections)


def settings(*keys):
    return {name: json.loads(jobs.settings)["parts"] for name, jobs in run(*keys).translation.outside.items()}


def test_each_kind_has_its_rule_its_directions_and_only_the_settings_that_it_takes():
    others = f"others: {{t5: t5, llama: llama, served: {SERVED}}}"
    study = run(others, "baseline: {model: llama, directions: [de-en]}")
    assert {name: (jobs.rule, list(jobs.parts)) for name, jobs in study.translation.outside.items()} == {
        "baseline": ("translate_other", ["a.de-en"]),
        "t5": ("translate_other", ["a.en-de"]),
        "llama": ("translate_other", ["a.de-en", "a.en-de"]),
        "served": ("translate_served", ["a.de-en", "a.en-de"]),
    }
    assert len(study.fetches.models) == 2
    plain = settings(others)
    for change, affected in {"beams: 4": {"llama"}, "max_new_tokens: 9": {"llama", "served"}}.items():
        assert {
            name for name, own in settings(others, f"decode: {{{change}}}").items() if own != plain[name]
        } == affected


def test_each_of_ours_is_tested_once_against_each_outside_system():
    for keys in ([SFT], [SFT, "baseline: llama"], [SFT, "corpus: a.tsv"], []):
        systems = run(*keys, "others: {x: llama, y: llama, z: llama}").systems
        versus = choose_versus(systems)
        pairs = [*versus.items(), *(each[1:] for each in other_pairs(systems, versus))]
        for outside in (each.name for each in systems if each.outside):
            opponents = [name for pair in pairs if outside in pair for name in pair if name != outside]
            assert sorted(opponents) == sorted(each.name for each in systems if each.name != outside)


def test_sft_alone_implies_the_untuned_model_unless_that_is_turned_off():
    assert System(shots=0) in [each.kind for each in run(SFT).systems]
    assert [each.name for each in run(SFT, "untuned: null").systems] == ["original.full", "original.lora"]
    assert [each.name for each in run("model: llama", "untuned: {}").systems] == ["untuned.0-shot"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["metrics: [bleu]"], "translation: there is no system to test"),
        (["model: llama"], "translation.model: add `finetune` to tune it, or list it under `others`"),
        (["corpus: a.tsv"], "translation.finetune: this key is required"),
        ([SFT, "formats: [mix]"], "translation.corpus: this key is required, or `corpora`, since `formats`"),
        (
            [SFT, "filter: {min: 0.5}"],
            "translation.corpus: this key is required, or `corpora`, since `filter`",
        ),
        (["untuned: {shots: 2}"], "translation.untuned.shots: examples come from finetune.train"),
        ([SFT, "model: t5"], "translation.model: t5 is an encoder-decoder, and this takes a causal"),
        (["others: {b: bert}"], "translation.others.b.model: bert is no model that writes text (BertModel)"),
        (["others: {Baseline: t5}"], "translation.others: baseline is the name of translation.baseline"),
        (["baseline: t5"], "translation.baseline.model: t5 cannot serve de-en"),
        (
            ["others: {t: {model: t5, prompt: '{source}'}}"],
            "translation.others.t.prompt: an encoder-decoder does not",
        ),
        (
            ["others: {l: {model: llama, beam_size: 2}}"],
            "translation.others.l.beam_size: a causal language model does",
        ),
        (
            ["others: {l: {model: llama, prompt: '{src}'}}"],
            "translation.others.l.prompt: write {source} once",
        ),
        (["others: {l: {model: llama, prompt: {source}}}"], "translation.others.l.prompt: put it in quotes"),
        (["others: {l: {model: llama, decode: {beam: 2}}}"], "translation.others.l.decode.beam: unknown key"),
        (
            [f"others: {{s: {SERVED[:-1]}, decode: {{beams: 2}}}}}}"],
            "translation.others.s.decode.beams: the OpenAI",
        ),
        (
            [f"others: {{s: {SERVED[:-1]}, key: sk-secret}}}}"],
            "translation.others.s.key: give the name of an env",
        ),
        (
            [f"others: {{s: {SERVED[:-1]}, api_key: sk-secret}}}}"],
            "translation.others.s.api_key: unknown key",
        ),
        (
            ["others: {s: {endpoint: 'http://a/v1', model: m}}"],
            "translation.others.s: beside `endpoint`, the model's",
        ),
        (["others: {s: {endpoint: 'http://a/v1'}}"], "translation.others.s.name: this key is required"),
    ],
)
def test_a_mistake_is_refused_before_any_job(keys, message):
    with pytest.raises(UserError, match=f"^{re.escape(message)}[^\n]*$") as error:
        run(*keys)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("section", ["instructions", "neurons"])
def test_the_other_studies_refuse_a_model_of_the_wrong_kind(section):
    with pytest.raises(UserError, match=rf"{section}\.models\[0\]: t5 is an encoder-decoder"):
        Run({"name": "test", section: {"models": ["t5"]}})


@pytest.mark.parametrize(
    ("keys", "places"),
    [
        ([SFT, "decod: {}", "seed: x", "max_unknown: 2"], ["decod", "max_unknown", "seed"]),
        (
            [SFT, "seed: [1, 1]", "prompts: {en-fr: x}", "bleu_tokenizer: {fr: char}"],
            ["seed", "bleu_tokenizer", "prompts"],
        ),
        (["finetune: {train: [b.tsv], dev: c.tsv}"], ["finetune.train[0]", "finetune.dev"]),
        ([f"others: {{s: {SERVED[:-1]}, retries: -1, promt: x}}}}"], ["others.s.promt", "others.s.retries"]),
        (["others: {b: bert, c: ./gone}"], ["others.b.model", "others.c.model"]),
    ],
)
def test_all_of_a_configs_errors_are_shown(keys, places):
    with pytest.raises(UserError) as error:
        run(*keys)
    assert [line.partition(": ")[0] for line in str(error.value).splitlines()] == [
        f"translation.{each}" for each in places
    ]


def test_plan_counts_requests_and_tokens(tmp_path):
    (tmp_path / "web.txt").write_text("a b\nc d\ne f\ng h\n")
    corpora = (
        f"corpora: {{own: a.tsv, made: {{path: {{en: web.txt}}, translate: {{into: de, model: {SERVED}}}}}}}"
    )
    others = (
        f"others: {{s: {SERVED[:-1]}, prompt: 'Say {{source}}', directions: [en-de], reasoning_tokens: 90}}}}"
    )
    tested, made = planned_requests(run(SFT, corpora, others, "decode: {max_new_tokens: 10}"))
    assert (tested.number, tested.most_written, made.number) == (3, 300, 4)
    assert tested.tokens_read == pytest.approx(len("Say one twoSay three four fiveSay six") / 4)
