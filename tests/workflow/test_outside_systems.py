"""Studies with systems from elsewhere, through real Snakemake and a real server."""

import json
import shutil

import pytest

from real_servers import transformers_serve
from scripted_server import completion, scripted_server
from taiyaku.stats.tables import read_table
from tiny_study import STUDY, pair_lines, save_translator
from workflows import planned, snakemake, taiyaku

COMMON = {key: STUDY[key] for key in ("statistics", "resources")}
SOURCES, REFERENCES = zip(*(line.strip().split("\t") for line in pair_lines(24, 5)), strict=True)


def hypotheses(results, system, part):
    return (results / "translation/outputs" / system / part / "hypotheses.txt").read_text().splitlines()


def chrf(results, name):
    return [row for row in read_table(results / f"translation/{name}.tsv") if row["metric"] == "chrf"]


def test_an_export_served_by_transformers_gives_its_scored_outputs_as_one_of_the_others(finished, tmp_path):
    moved = shutil.copytree(finished, tmp_path / "moved")
    results, export = moved / "results/mine", tmp_path / "export"
    assert not taiyaku("export", results / "translation/models/original.lora", "--out", export).returncode
    with transformers_serve(export, tmp_path / "server.log") as address:
        others = {"served": {"endpoint": address, "name": str(export)}}
        config = STUDY | {"translation": STUDY["translation"] | {"others": others}}
        assert planned(moved, config).keys().isdisjoint({"pretrain", "finetune", "translate"})
        snakemake(moved, config, "results/mine/translation/table.md")
        source = json.loads(
            (results / "translation/outputs/served/held.en-de/segments.jsonl").open().readline()
        )
        options = ["--endpoint", address, "--prompt", "{source}", "--max-new-tokens", "4"]
        bare = taiyaku("translate", export, "--pair", "en-de", *options, stdin=source["source"])
    for part in ("held.en-de", "held.de-en"):
        scored = hypotheses(results, "original.lora", part)
        assert hypotheses(results, "served", part) == scored
        assert len(set(scored)) > 1
    assert bare.stdout.splitlines() == hypotheses(results, "original.lora", "held.en-de")[:1]
    tests = {
        row["system"]: row for row in chrf(results, "comparisons") if row["family"] == "others:chrf:en-de"
    }
    assert list(tests) == ["original.full", "en-de.full", "original.lora", "en-de.lora"]
    assert float(tests["original.lora"]["delta"]) == 0
    assert "minus served" in (results / "translation/table.md").read_text()


def test_a_study_of_outside_systems_alone_trains_nothing_and_ranks_them(tmp_path, monkeypatch):
    def answer(body):
        asked = body["messages"][-1]["content"]
        if asked.startswith("Review"):
            return completion(None, refusal="No.") if "r0 " in asked else "Hmm." if "r1 " in asked else "good"
        source = asked.removeprefix("Into German: ")
        if source == SOURCES[3]:
            return completion("", "content_filter")
        return f"Here it is:\n\n{REFERENCES[SOURCES.index(source)]}"

    (tmp_path / "test.tsv").write_text("".join(pair_lines(24, 5)))
    (tmp_path / "old.de").write_text("".join(f"{line[:5]}\n" for line in REFERENCES))
    reviews = (f"r{number} ist ein Buch,{('negative', 'positive')[number % 2]}\n" for number in range(8))
    (tmp_path / "reviews.csv").write_text("".join(["text,label\n", *reviews]))
    save_translator(tmp_path / "theirs")
    monkeypatch.setenv("MY_KEY", key := "made-up-secret")
    with scripted_server(answer) as server:
        endpoint = {"endpoint": server.address, "name": "big", "key": "MY_KEY"}
        translation = {
            "languages": ["en", "de"],
            "test_sets": {"news": {"path": "test.tsv", "directions": ["en-de"]}},
            "metrics": ["chrf"],
            "others": {
                "old": {"outputs": {"news": {"en-de": "old.de"}}},
                "theirs": {"model": "theirs", "prompt": "{source} =", "decode": {"max_new_tokens": 8}},
                "vendor": endpoint | {"prompt": "Into {target_language}: {source}"},
            },
        }
        task = {
            "kind": "classify",
            "data": {"de": "reviews.csv"},
            "labels": {"negative": {"en": "bad"}, "positive": {"en": "good"}},
            "prompts": {"en": "Review: {text} {labels}?", "de": "Review: {text} oder {labels}?"},
            "check_language": False,
        }
        instructions = {"models": [endpoint], "tasks": {"mine": task}}
        config = COMMON | {"name": "vendors", "translation": translation, "instructions": instructions}
        output = snakemake(tmp_path, config)
        assert len(server.requests) == 24 + 16
        results = tmp_path / "results/vendors"
        page, scores = (results / "report.html").read_text(), read_table(results / "translation/scores.tsv")
        methods = (results / "methods.md").read_text()
        assert "old (given outputs), theirs (theirs, by greedy search for up to 8 tokens)" in methods
        assert "AdamW" not in methods and "An endpoint was judged" in methods
        plan = taiyaku("plan", "--configfile", "study.yaml", folder=tmp_path).stdout
        assert (
            "40"
            in next(line for line in plan.splitlines() if line.startswith("| Sum ") and "big" in line).split()
        )

        translation["others"]["vendor"]["concurrency"] = 2
        snakemake(tmp_path, config, "results/vendors/translation/outputs/vendor")
        assert len(server.requests) == 40
        monkeypatch.delenv("MY_KEY")
        translation["others"]["vendor"]["name"] = "bigger"
        assert "is not set" in snakemake(tmp_path, config, check=False)
    assert [path.name.split("-")[0] for path in (results / "models").iterdir()] == ["theirs"]
    assert not any(key.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert key not in output
    assert hypotheses(results, "theirs", "news.en-de") == ["a b"] * 24
    assert hypotheses(results, "vendor", "news.en-de") == [*REFERENCES[:3], "", *REFERENCES[4:]]
    assert "vendor on news.en-de: 1 of 24 segments were filtered" in " ".join(
        output.replace("\\", "").split()
    )
    for said in (
        "2 were refused, so 1 of 8 instances are left out",
        "12 were matched in its text",
        "2 count as wrong",
    ):
        assert said in page

    assert "From en to de: vendor." in page and "Every other system is worse" in page
    assert "1 of 24 segments were filtered" in page
    assert not any(
        word in page for word in ("not tested", "Claim", "Tuning", "translation.pretrain", "dev set")
    )
    rates = {row["system"]: float(row["score"]) for row in scores if row["metric"] == "unanswered"}
    assert rates == {"vendor": pytest.approx(100 / 24)}


def test_sft_without_a_corpus_is_tested_against_the_untuned_model(finished, tmp_path):
    shutil.copytree(finished / "my model", tmp_path / "my model")
    for seed, name in enumerate(("train", "dev", "test")):
        (tmp_path / f"{name}.tsv").write_text("".join(pair_lines(20, seed)))
    finetune = {
        "train": ["train.tsv"],
        "dev": "dev.tsv",
        "tunings": ["full"],
        "directions": ["en-de"],
        "epochs": 1,
    }
    translation = {"languages": ["en", "de"], "model": "my model", "finetune": finetune, "metrics": ["chrf"]}
    translation |= {"test_sets": {"news": "test.tsv"}, "decode": {"max_new_tokens": 4}}
    snakemake(tmp_path, COMMON | {"name": "sft", "translation": translation})
    results = tmp_path / "results/sft"
    assert [(row["system"], row["versus"]) for row in chrf(results, "scores")] == [
        ("untuned.0-shot", ""),
        ("original.full", "untuned.0-shot"),
    ]
    for name in ("translation/table.md", "report.html"):
        assert "minus untuned.0-shot" in (text := (results / name).read_text())
        assert "not tested" not in text
    assert "also prompted as it is, with 0 examples" in (results / "methods.md").read_text()
