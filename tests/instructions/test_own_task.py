"""The configs of docs/how-to/own-task.md, taken from the page and given to the commands as a user would."""

import json
import re
import unicodedata

import pytest
import yaml

from taiyaku.instructions.examples import read_examples
from taiyaku.instructions.records import INSTANCES, SHOTS, read_records
from taiyaku.stats.tables import read_table
from tiny import save_model
from workflows import ROOT, taiyaku

PAGE = (ROOT / "docs/how-to/own-task.md").read_text(encoding="utf-8")
CONFIGS = {yaml.safe_load(text)["name"]: text for text in re.findall(r"```yaml\n(name:.*?)```", PAGE, re.S)}
LINES = (ROOT / "docs/examples/tickets.csv").read_text(encoding="utf-8").splitlines(keepends=True)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "tickets.yaml").write_text(CONFIGS["tickets"], encoding="utf-8")
    return tmp_path


def run(folder, config):
    result = taiyaku("run", "--configfile", config, "--cores", "1", folder=folder)
    assert result.returncode == 0, result.stderr[-5000:]


def test_plan_names_the_row_of_a_label_that_is_not_listed(folder):
    (folder / "data/tickets.csv").write_text("".join([*LINES, "환불해 주세요,refund\n"]), encoding="utf-8")
    result = taiyaku("plan", "--configfile", "tickets.yaml", folder=folder)
    (message,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert message.removeprefix("Error: ") in " ".join(PAGE.split())
    assert "data/tickets.csv, line 32: the label 'refund' is none of billing, delivery, quality" in message
    assert not (folder / "results").exists()


@pytest.mark.slow
def test_the_first_config_runs_as_printed_on_the_real_model(folder):
    (folder / "data/tickets.csv").write_text("".join(LINES[:4]), encoding="utf-8")
    run(folder, "tickets.yaml")
    scores = read_table(folder / "results/tickets/instructions/scores.tsv")
    assert [
        (row["instruction"], row["labels"], row["versus"], row["n"], bool(row["p_value"]))
        for row in scores
        if row["metric"] == "macro_f1"
    ] == [
        ("en", "en", "", "3", False),
        ("tgt", "en", "en", "3", True),
        ("en", "tgt", "", "3", False),
        ("tgt", "tgt", "en", "3", True),
    ]
    accuracy = {
        (row["labels"], row["instruction"]): row["score"] for row in scores if row["metric"] == "accuracy"
    }
    for found in read_examples(folder / "results/tickets"):
        for instruction in ("en", "tgt"):
            right = sum(example.answers[instruction][0].correct for example in found.examples)
            assert float(accuracy.pop((found.labels, instruction))) == pytest.approx(100 * right / 3)
    assert not accuracy


@pytest.mark.slow
def test_a_generate_task_runs_with_wordings_examples_and_neurons(folder):
    model = save_model(folder / "model", "llama", max_position_embeddings=1024)
    (model / "chat_template.jinja").write_text(
        "{% for m in messages %}{{ m.content }}</s>{% endfor %}answer:"
    )
    rows = "".join(f"{number} 더하기 1은 얼마인가요?,{number + 1}\n" for number in range(6))
    content = unicodedata.normalize("NFD", f"question,answer\n{rows}")
    (folder / "data/questions.csv").write_text(content, encoding="utf-8")
    (folder / "ko.txt").write_text("".join(LINES[1:]), encoding="utf-8")
    (folder / "en.txt").write_text("".join(f"The dog sees {n} cats today.\n" for n in range(30)))
    config = yaml.safe_load(CONFIGS["questions"])
    config["instructions"] |= {"models": ["model"], "decode": {"max_new_tokens": 3}}
    config["neurons"] = {
        "models": ["model"],
        "languages": ["en", "ko"],
        "text": {"en": "en.txt", "ko": "ko.txt"},
        "held_out": 0,
        "task": "faq",
    }
    (folder / "questions.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    run(folder, "questions.yaml")

    results = folder / "results/questions"
    english, korean = (
        row for row in read_table(results / "instructions/scores.tsv") if row["metric"] == "accuracy"
    )
    assert (english["wordings"], korean["wordings"], korean["versus"], korean["n"]) == ("2", "2", "en", "4")
    shown = read_records(results / "instructions/prompts/faq.ko.tgt" / SHOTS)
    assert [(each["wording"], int(each["answer"]) - each["id"]) for each in shown] == [(1, 0)] * 2 + [
        (2, 0)
    ] * 2
    assert all("더하기" in each["prompt"] for each in shown)
    scored = [each["id"] for each in read_records(results / "instructions/instances/faq.ko" / INSTANCES)]
    (index,) = results.glob("neurons/dumps/*/ko/tgt/index.json")
    assert [each["id"] for each in json.loads(index.read_bytes())["prompts"]] == scored
