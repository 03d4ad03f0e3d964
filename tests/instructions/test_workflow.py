"""The instruction study through Snakemake, on tiny random models."""

import re

import pytest

from taiyaku.instructions.records import PROMPTS, read_records
from taiyaku.stats.tables import read_table
from tiny import save_model
from workflows import planned, snakemake


def newly_answered(results):
    """Return, by model, the conditions that its last job did not find in the store."""
    return {
        log.stem.split("-")[0]: set(re.findall(r"/(\S+): added to the store", log.read_text()))
        for log in (results / "logs/answer").glob("*.log")
    }


@pytest.mark.slow
def test_a_users_task_runs_and_a_new_language_or_model_runs_only_the_new_work(tmp_path, topic):
    save_model(tmp_path / "first", max_position_embeddings=512)
    save_model(tmp_path / "second", "llama", max_position_embeddings=512)
    data = {"de": "demo/ls-de"}
    section = {
        "models": ["first"],
        "tasks": {"topic": topic, "ls": {"data": data}},
        "decode": {"max_new_tokens": 3},
    }
    config, results = {"name": "tickets", "instructions": section}, tmp_path / "results/tickets"

    printed = snakemake(tmp_path, config)
    assert "no instruction is shown to be best" in " ".join(printed.split())
    table = (results / "instructions/table.md").read_text(encoding="utf-8")
    assert "Not run in topic (ko), ls (de): `tgt-mt`" in table
    prompt = read_records(results / "instructions/prompts/topic.ko.en.tgt" / PROMPTS)[1]["prompt"]
    assert prompt == "Classify the message as one of 결제, 배송, 품질.\nMessage: 택배가, 안 와요\nClass:"
    before, conditions = read_table(results / "instructions/scores.tsv"), newly_answered(results)["first"]
    assert len(conditions) == 6
    assert planned(tmp_path, config) == {}

    section["clean_gold"] = False
    assert set(planned(tmp_path, config)) == {
        "compare_instructions",
        "instruction_tables",
        "instruction_findings",
        "report",
    }
    del section["clean_gold"]

    section["models"].append("second")
    expected = {"fetch_model": 1, "answer": 1, "compare_instructions": 1, "instruction_tables": 1}
    assert planned(tmp_path, config) == expected | {"instruction_findings": 1, "report": 1}

    data["fr"] = "demo/ls-fr"
    snakemake(tmp_path, config)
    french = {"ls.fr.en", "ls.fr.tgt"}
    assert newly_answered(results) == {"first": french, "second": conditions | french}
    after = read_table(results / "instructions/scores.tsv")
    assert all(row in after for row in before if row["task"] == "topic")
    assert {row["model"] for row in after} == {"first", "second"}
