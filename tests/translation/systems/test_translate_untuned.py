import pytest
import torch

from planted import system_of
from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.translation.corpus.repeats import HeldOut
from taiyaku.translation.scoring.compare import choose_versus, other_pairs
from taiyaku.translation.scoring.measurement import read_json_lines
from taiyaku.translation.systems.translate import StageSettings, draw_shots, run
from tiny import new_job, random_model, save_tokenizer, store_pairs

TEMPLATE = "E: {source}\nJ: {target}"
# The answer depends on whether an example came first, and the text never ends.
TEXTS = ["E: cat\nJ: 犬\n\nE: dog", "E: book\nJ: 本\n\nE: cat\nJ: 猫\n\nE: dog"]
LATE = "E: dog\nJ: \n\n犬\nE: cat"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = save_tokenizer(tmp_path_factory.mktemp("untuned") / "model")
    tokenizer, network = Tokenizer(folder), random_model()
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-2)
    for row in tokenizer.encode([*TEXTS, LATE]) * 100:
        network(torch.tensor([row]), labels=torch.tensor([row])).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    network.save_pretrained(folder)
    return folder


def translated(folder, model, shots, offered, source="cat"):
    (folder / "sft").mkdir()
    store_pairs(folder / "sft/train", offered)
    test_set = store_pairs(folder / "set", [(source, "猫"), ("", "")])
    job = new_job(folder, {"model": model, "set": test_set, "pairs": folder / "sft"})
    settings = StageSettings(direction="en-ja", prompted={"prompt": TEMPLATE, "shots": shots, "seed": 0})
    run(settings, job)
    return [(each["raw"].strip(), each["truncated"]) for each in read_json_lines(job.out / "segments.jsonl")]


@pytest.mark.parametrize(("shots", "answer"), [(0, "犬"), (1, "猫")])
def test_examples_come_before_the_source_and_a_line_break_ends_the_answer(tmp_path, model, shots, answer):
    offered = [("CAT", "ねこ")] * 9 + [("book", "本")]
    assert translated(tmp_path, model, shots, offered) == [(answer, False), ("", False)]


def test_line_breaks_before_the_answer_do_not_end_it(tmp_path, model):
    assert translated(tmp_path, model, 0, [("book", "本")], "dog")[0] == ("犬", False)


@pytest.mark.parametrize(
    ("offered", "message"), [([("cat", "x")], "too few pairs"), ([("book " * 999, "本")], "ask for fewer")]
)
def test_examples_that_cannot_be_given_are_an_error(tmp_path, model, offered, message):
    with pytest.raises(UserError, match=message):
        translated(tmp_path, model, 1, offered)


def test_fewer_shots_are_the_start_of_more_and_follow_the_seed():
    pairs, nothing = [Pair(str(number), "x") for number in range(100)], HeldOut([])
    assert draw_shots(pairs, nothing, 5, 0)[:2] == draw_shots(pairs, nothing, 2, 0)
    assert draw_shots(pairs, nothing, 5, 0) != draw_shots(pairs, nothing, 5, 1)


def test_every_system_is_tested_against_the_untuned_ones_and_keeps_its_own_opponent():
    systems = ["untuned.0-shot", "untuned.5-shot", "original.full", "mix.full"]
    records = list(map(system_of, systems))
    versus = choose_versus(records)
    assert versus == {"mix.full": "original.full"}
    assert other_pairs(records, versus) == [
        ("untuned", later, earlier)
        for number, earlier in enumerate(systems[:2])
        for later in systems[number + 1 :]
    ]
