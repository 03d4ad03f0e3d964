import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.models.files.loading import load_model
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.prompts import extract_answer, prompt_template, render_prompt
from taiyaku.translation.systems import translate
from taiyaku.translation.training import finetune
from taiyaku.translation.training.finetune import build_examples
from tiny import new_job, save_model, save_tokenizer, store_pairs

PAIRS = [("the cat", "猫"), ("a {target} dog", "犬"), ("yes", "はい")]
PROMPTS = {"en-ja": "E: {source}\nJ: {target}", "ja-en": "J: {source}\nE: {target}"}


def test_default_prompts_are_the_papers_in_the_source_language():
    assert (
        prompt_template("en", "ja", {})
        == "Translate this from English to Japanese:\nEnglish: {source}\nJapanese: {target}"
    )
    assert (
        prompt_template("ja", "en", {})
        == "これを日本語から英語に翻訳してください:\n日本語: {source}\n英語: {target}"
    )
    assert prompt_template("de", "uk", {}).startswith("Translate this from German to Ukrainian:")
    assert "Portuguese (Brazil): {target}" in prompt_template("en", "pt_BR", {})


@pytest.mark.parametrize("bos", [False, True])
@pytest.mark.parametrize(
    ("template", "answer"), [("{source} answer:{target}", "yes"), ("{source}: {target}", " yes")]
)
def test_labels_are_exactly_the_answer_and_eos_after_the_prompt_that_decoding_uses(
    tmp_path, bos, template, answer
):
    tokenizer = Tokenizer(save_tokenizer(tmp_path, bos=bos, split_words=False))
    head, whole = tokenizer.encode(["q answer:", "q answer:yes"])
    assert whole[: len(head)] != head  # so this tokenizer does merge across the boundary

    pairs = store_pairs(tmp_path / "train", [("q", "yes")])
    examples, _ = build_examples(pairs, {"en-ja": "<s>" * bos + template}, tokenizer, 99)
    tokens, start = examples[0].tolist(), examples.unlabelled[0]
    assert [tokens[:start]] == tokenizer.encode([render_prompt(template, "q")])
    assert (tokenizer.decode(tokens[start:-1]), tokens[-1]) == (answer, tokenizer.eos)
    assert tokens.count(1) == bos


def test_long_examples_are_dropped_and_counted_and_none_left_is_an_error(tmp_path):
    tokenizer = Tokenizer(save_tokenizer(tmp_path))
    pairs = store_pairs(tmp_path / "train", [("a", "b"), ("x" * 50, "y"), ("c", "d", None, "ja-en")])
    examples, too_long = build_examples(pairs, PROMPTS, tokenizer, 20)
    assert [tokenizer.decode(examples[index].tolist()) for index in range(len(examples))] == [
        "E: a\nJ: b",
        "J: b\nE: a",
        "J: d\nE: c",
    ]
    assert too_long == 2
    with pytest.raises(UserError, match="no train example is left; 5 are longer than 4 tokens"):
        build_examples(pairs, PROMPTS, tokenizer, 4)


@pytest.mark.parametrize(("part", "kind"), [("train", "examples"), ("dev", "dev examples")])
def test_dropped_examples_give_a_warning(tmp_path, part, kind):
    for name in ("train", "dev"):
        store_pairs(tmp_path / "pairs" / name, PAIRS + [("x" * 99, "y")] * (name == part))
    job = new_job(tmp_path, {"model": save_model(tmp_path / "base"), "pairs": tmp_path / "pairs"})
    facts = finetune.run(finetune.StageSettings(training={}, prompts=PROMPTS, max_length=99, seed=0), job)
    assert facts["warnings"] == [f"2 SFT {kind} over 99 tokens (finetune.max_length) were dropped"]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    inputs = {"model": save_model(folder / "base"), "pairs": folder / "pairs"}
    for part in ("train", "dev"):
        store_pairs(folder / "pairs" / part, PAIRS)
    for name, adapter in {"full": None, "lora": {"lora": {}, "base": "../../base"}}.items():
        training = {"epochs": 80, "learning_rate": 1e-2}
        settings = finetune.StageSettings(
            training=training, prompts=PROMPTS, max_length=99, seed=0, adapter=adapter
        )
        facts = finetune.run(settings, new_job(folder / name, inputs))
        (folder / name / "facts.json").write_text(json.dumps(facts))
    return folder


def test_a_tuned_model_gives_back_what_it_learnt_one_record_for_each_input(tuned, tmp_path):
    test_set = store_pairs(tmp_path / "set", [PAIRS[1], ("", "空"), PAIRS[0]])
    job = new_job(tmp_path, {"model": tuned / "full/out", "set": test_set})
    translate.run(translate.StageSettings(direction="en-ja", decode=Decode()), job)
    segments = [json.loads(line) for line in (job.out / "segments.jsonl").read_text().splitlines()]
    assert [(each["raw"], each["hypothesis"], each["reference"]) for each in segments] == [
        (" 犬", "犬", "犬"),
        ("", "", "空"),
        (" 猫", "猫", "猫"),
    ]


def test_outputs_at_the_limit_are_flagged_and_counted(tuned, tmp_path):
    job = new_job(tmp_path, {"model": tuned / "full/out", "set": store_pairs(tmp_path / "set", PAIRS[2:])})
    facts = translate.run(translate.StageSettings(direction="en-ja", decode=Decode(max_new_tokens=2)), job)
    assert facts["truncated"] == 1
    assert json.loads((job.out / "segments.jsonl").read_text())["truncated"] is True


def test_the_answer_is_the_first_line_with_text():
    assert extract_answer("\n \n 猫です。 \r\nEnglish: more") == "猫です。"
    assert extract_answer(" \n") == ""


def test_a_trained_adapter_changes_the_logits_after_a_move(tuned, tmp_path):
    moved = shutil.copytree(tuned, tmp_path / "moved")
    tokens = torch.tensor([[5, 6, 7]])
    base, adapted = (load_model(moved / name, torch.float32)(tokens).logits for name in ("base", "lora/out"))
    assert (base - adapted).abs().max() > 0.1
    assert json.loads((moved / "lora/facts.json").read_text())["trainable_parameters"] == 2 * 16 * (32 + 96)
    assert (
        json.loads((moved / "lora/out/adapter_config.json").read_text())["base_model_name_or_path"]
        == "../../base"
    )


@pytest.mark.filterwarnings("ignore:Found missing adapter keys")
@pytest.mark.parametrize(
    ("damaged", "loaded", "message"),
    [
        ("lora/out/adapter_model.safetensors", "lora/out", "adapter .* lacks 1 weights"),
        ("base/model.safetensors", "lora/out", "is not the model that the adapter"),
        ("base/model.safetensors", "base", "lacks 1 weights"),
    ],
)
def test_missing_weights_and_another_base_are_errors(tuned, tmp_path, damaged, loaded, message):
    copy = shutil.copytree(tuned, tmp_path / "copy")
    save_file(dict(list(load_file(tuned / damaged).items())[:-1]), copy / damaged)
    with pytest.raises(UserError, match=message):
        load_model(copy / loaded, torch.float32)
