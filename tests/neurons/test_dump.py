import json
from collections import Counter

import numpy as np
import pytest

from taiyaku.config.errors import UserError
from taiyaku.config.stage import Job
from taiyaku.models.files.loading import load_for_inference
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.neurons import dump
from taiyaku.neurons.activations import last_token_bits
from taiyaku.neurons.dump import draw_evenly
from taiyaku.neurons.files import read_dump

REVIEWS = {3: "gut", 5: "x" * 30, 8: "sehr schlecht", 9: "na ja"}


@pytest.fixture(scope="module")
def model(tiny_folder, tmp_path_factory):
    folder = tiny_folder(tmp_path_factory.mktemp("gpt2"), "gpt2", context=40)
    (folder / "chat_template.jinja").write_text("[{{ messages[0].content }}]")
    return folder


def run_dump(model, folder, english, target, chat_template=False):
    records = {"instances/instances": [{"id": number} for number in REVIEWS]}
    for flag, template in (("en", english), ("tgt", target)):
        records[f"{flag}/prompts"] = [
            {"wording": wording, "id": number, "prompt": template.format(text) * wording}
            for wording in (1, 2)
            for number, text in REVIEWS.items()
        ]
    inputs = {"model": [model]}
    for name, rows in records.items():
        (path := folder / f"{name}.jsonl").parent.mkdir()
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        inputs[path.parent.name] = [path.parent]
    (folder / "out").mkdir()
    settings = dump.StageSettings(
        language="de", instances=10, chat_template=chat_template, precision="float32"
    )
    return dump.run(settings, Job(folder / "out", folder, inputs))


def test_a_prompt_too_long_under_one_instruction_leaves_both_and_the_rest_keep_their_rows(model, tmp_path):
    templates = {"en": "Say {}: ", "tgt": "Bewerte bitte {}: "}
    facts = run_dump(model, tmp_path, *templates.values())
    assert (facts["instances"], facts["too_long"]) == (3, 1)
    for instruction, template in templates.items():
        stored = read_dump(tmp_path / "out" / instruction)
        assert [prompt["id"] for prompt in stored.prompts] == [3, 8, 9]
        for row, prompt in enumerate(stored.prompts):
            tokens = Tokenizer(model).encode([template.format(REVIEWS[prompt["id"]])])
            alone, _ = last_token_bits(load_for_inference(model, "float32"), tokens, 1)
            np.testing.assert_array_equal(stored.bits[row], alone[0])


def test_prompts_that_end_in_different_tokens_are_refused(model, tmp_path):
    with pytest.raises(
        UserError, match=r"de: .* instance 3 must end in the same token, but `en` ends in ' ' "
    ):
        run_dump(model, tmp_path, "Say {}: ", "Sag {}")


def test_a_chat_template_supplies_the_last_token(model, tmp_path):
    assert run_dump(model, tmp_path, "Say {}: ", "Sag {}", chat_template=True)["chat_template"]
    prompts = read_dump(tmp_path / "out/tgt").prompts
    assert {Tokenizer(model).decode([prompt["last_token"]]) for prompt in prompts} == {"]"}


def test_no_fitting_prompt_is_an_error(model, tmp_path):
    with pytest.raises(UserError, match="no pair of prompts fits the model's context of 40 tokens"):
        run_dump(model, tmp_path, "Say {}: ", "Sag" * 20 + "{}: ")


def test_instances_are_drawn_evenly_from_their_labels_as_far_as_those_last():
    labels = dict(enumerate("1" * 200 + "2" * 30 + "4" * 25 + "5" * 400, start=1))
    assert Counter(labels[each] for each in draw_evenly(labels, 100)) == dict.fromkeys("1245", 25)
    assert Counter(labels[each] for each in draw_evenly(labels, 155)) == {"1": 50, "2": 30, "4": 25, "5": 50}
    assert draw_evenly(labels, 1000) == list(labels)
    assert draw_evenly(dict.fromkeys(labels), 10) != list(labels)[:10]
