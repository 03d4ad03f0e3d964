import json

import pytest
import torch

from taiyaku.config.decoding import Decode
from taiyaku.engine.runner import Request, run_stage
from taiyaku.instructions import answer
from taiyaku.instructions.records import ANSWERS, PROMPTS, SHOTS, read_records, write_records
from taiyaku.models.files import loading
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.generation.decoder import decode
from tiny import new_job, save_model

TEXTS = dict(
    enumerate(["the cat", "猫は犬を見る。 the dog sees ", "a dog", "a dog", "answer: " * 9], start=1)
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = save_model(tmp_path_factory.mktemp("model"), "llama")
    (folder / "chat_template.jinja").write_text("<s>{{ messages[0].content }}</s>answer:")
    return folder


@pytest.fixture
def ask(model, tmp_path_factory):
    def run(texts, micro_batch=None, chat_template=True, **settings):
        folder = tmp_path_factory.mktemp("job")
        write_records(
            folder / PROMPTS, ({"wording": 1, "id": key, "prompt": text} for key, text in texts.items())
        )
        job = new_job(folder, {"model": model, "prompts": folder}, micro_batch=micro_batch)
        answer.run(answer.StageSettings(chat_template=chat_template, precision="float32", **settings), job)
        return {record["id"]: record for record in read_records(job.out / ANSWERS)}

    return run


@pytest.mark.parametrize("chat_template", [False, True])
@pytest.mark.parametrize("temperature", [0, 0.6])
def test_batched_answers_equal_those_to_one_prompt_at_a_time(ask, chat_template, temperature):
    settings = {"chat_template": chat_template, "decode": {"max_new_tokens": 8, "temperature": temperature}}
    together = ask(TEXTS, **settings)
    assert together == {key: ask({key: text}, **settings)[key] for key, text in TEXTS.items()}
    # Two instances with one prompt are sampled apart.
    assert (together[3]["raw"] == together[4]["raw"]) == (temperature == 0)
    assert len({record["raw"] for record in together.values()}) >= 4


def test_the_chat_template_changes_what_the_model_reads(ask):
    assert ask(TEXTS, labels=["cat", "dog"]) != ask(TEXTS, labels=["cat", "dog"], chat_template=False)


@pytest.mark.parametrize("settings", [{"decode": {"max_new_tokens": 4}}, {"labels": ["z", "qqqq"]}])
def test_a_prompt_is_too_long_once_it_leaves_no_room_for_the_whole_answer(ask, model, settings):
    texts = {size: "#" * size for size in (124, 125, 500)}
    assert [len(row) for row in Tokenizer(model).encode(list(texts.values()))] == list(texts)
    answers = ask(texts, chat_template=False, **settings)
    assert [record["too_long"] for record in answers.values()] == [False, True, True]
    assert set(answers[125]) == {"wording", "id", "too_long"}


def test_first_token_scoring_reads_the_next_token_after_the_prompt(ask, model):
    labels, tokenizer = ["zq", "qzz"], Tokenizer(model)
    firsts = [row[0] for row in tokenizer.encode(labels)]
    first = ask(TEXTS, chat_template=False, labels=labels, scoring="first_token")
    whole = ask(TEXTS, chat_template=False, labels=labels)
    network = loading.load_model(model, torch.float32)
    for key, text in TEXTS.items():
        expected = network(torch.tensor(tokenizer.encode([text]))).logits[0, -1].log_softmax(-1)[firsts]
        assert first[key]["scores"] == pytest.approx(expected.tolist(), abs=1e-4)
        assert first[key]["scores"] != pytest.approx(whole[key]["scores"], abs=0.1)


def test_a_model_is_loaded_once_for_all_conditions(tmp_path, monkeypatch):
    folder, loads, load = save_model(tmp_path / "model"), [], loading.load_weights
    monkeypatch.setattr(
        loading, "load_weights", lambda *args, **keys: loads.append(args) or load(*args, **keys)
    )
    write_records(folder / PROMPTS, [{"wording": 1, "id": 1, "prompt": "the cat"}])
    parts = {"a": {"labels": ["x", "y"]}, "b": {"labels": ["y", "z"]}, "c": {"decode": {"max_new_tokens": 2}}}
    settings = {"chat_template": False, "precision": "float32", "parts": parts}
    inputs = {"model": [folder], "each-prompts": [folder] * 3}
    run_stage(Request("answer", settings, tmp_path / "out", inputs, store=tmp_path / "store"))
    assert [len(read_records(tmp_path / "out" / name / ANSWERS)) for name in parts] == [1, 1, 1]
    assert len(loads) == 1


@pytest.mark.parametrize(
    ("own", "model_defaults", "top_k", "penalty"),
    [
        ({"top_k": 3, "repetition_penalty": 2}, True, 3, 2),
        ({"top_k": 3, "repetition_penalty": 2}, False, None, 1),
        ({}, True, 50, 1),
        ({"top_k": 0}, True, None, 1),
    ],
)
def test_model_defaults_take_top_k_and_the_penalty_and_record_them(
    tmp_path, own, model_defaults, top_k, penalty
):
    folder = save_model(tmp_path / "model")
    generation = {"do_sample": True, "temperature": 9.0, "top_p": 0.1} | own
    (folder / "generation_config.json").write_text(json.dumps(generation))
    write_records(tmp_path / PROMPTS, [{"wording": 1, "id": 7, "prompt": "the cat"}])
    keys = {"max_new_tokens": 40, "temperature": 0.6, "top_p": 0.9, "seed": 0}
    settings = answer.StageSettings(
        chat_template=False, precision="float32", decode=keys, model_defaults=model_defaults
    )
    job = new_job(tmp_path, {"model": folder, "prompts": tmp_path})
    assert answer.run(settings, job)["decode"] == keys | {"top_k": top_k, "repetition_penalty": penalty}
    tokenizer = Tokenizer(folder)
    (expected,) = decode(
        loading.load_for_inference(folder, "float32"),
        tokenizer.encode(["the cat"]),
        [0, 1],
        Decode(**keys, top_k=top_k),
        seeds=[7],
        repetition_penalty=penalty,
    )
    assert read_records(job.out / ANSWERS)[0]["raw"] == tokenizer.decode(expected.tokens)


@pytest.mark.parametrize("settings", [{"decode": {"max_new_tokens": 6}}, {"labels": ["cat", "a dog"]}])
def test_each_wording_is_answered_after_its_own_examples(ask, model, tmp_path, settings):
    wordings = {1: "{} answer:", 2: "English: {}\n"}
    prompts = [{"wording": n, "id": 1, "prompt": text.format("the dog")} for n, text in wordings.items()]
    shots = [
        {"wording": n, "prompt": text.format(shown), "answer": solution}
        for n, text in wordings.items()
        for shown, solution in [("猫", "cat"), ("犬", "a dog")]
    ]
    write_records(tmp_path / PROMPTS, prompts)
    write_records(tmp_path / SHOTS, shots)
    job = new_job(tmp_path, {"model": model, "prompts": tmp_path})
    answer.run(answer.StageSettings(chat_template=False, precision="float32", **settings), job)
    spelt_out = [
        "猫 answer: cat\n\n犬 answer: a dog\n\nthe dog answer:",
        "English: 猫\ncat\n\nEnglish: 犬\na dog\n\nEnglish: the dog\n",
    ]
    assert read_records(job.out / ANSWERS) == [
        ask({1: text}, chat_template=False, **settings)[1] | {"wording": number}
        for number, text in enumerate(spelt_out, start=1)
    ]
