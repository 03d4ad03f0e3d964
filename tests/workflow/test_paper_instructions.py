"""configs/paper-instructions.yaml: its settings, its jobs, and a run with only models and sizes swapped."""

import hashlib
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from authors_file import authors_file
from file_server import serving
from taiyaku.data.catalogue.sets import catalogue
from taiyaku.instructions.records import PROMPTS, read_records
from taiyaku.plan.run import Run
from taiyaku.stats.tables import read_table
from workflows import ROOT, planned, snakemake

# The set and the number of instances that the authors' code reads. Japanese TyDiQA has no known count.
SETS = {
    "ls.de": ("multils/de", 570),
    "ls.es": ("multils/es", 593),
    "ls.fr": ("multils/fr", 569),
    "ls.ja": ("multils/ja", 570),
    "ls.zh": ("chinese-ls/paper", 457),
    "mrc.de": ("germanquad", 2204),
    "mrc.es": ("sqac", 1910),
    "mrc.fr": ("fquad", 3188),
    "mrc.id": ("tydiqa/id", 565),
    "mrc.ja": ("tydiqa/ja", None),
    "mrc.ko": ("tydiqa/ko", 276),
    "mrc.zh": ("drcd", 3493),
    **{f"rc.{code}": (f"marc/{code}", 4000) for code in ("de", "es", "fr", "ja", "zh")},
    "rc.id": ("prdect-id/paper", 4010),
    "rc.ko": ("nsmc/paper", 4000),
}
LABELS = {
    "en": ["bad", "good"],
    "de": ["schlecht", "gut"],
    "es": ["malo", "bueno"],
    "fr": ["mauvais", "bon"],
    "id": ["buruk", "baik"],
    "ja": ["悪い", "良い"],
    "ko": ["나쁨", "좋음"],
    "zh": ["差", "好"],
}
NO_NETWORK = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("used the network:", arguments, flush=True)
        os._exit(1)
sys.addaudithook(watch)
"""


@pytest.fixture
def preset(tmp_path, monkeypatch):
    """The preset, on a machine that has none of its data."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TAIYAKU_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("TAIYAKU_CACHE", str(tmp_path / "cache"))
    (tmp_path / "prompt_template.py").write_text(authors_file(), encoding="utf-8")
    return yaml.safe_load((ROOT / "configs/paper-instructions.yaml").read_bytes())


def test_the_settings_are_the_papers(preset):
    preset["instructions"]["authors_templates"] = "prompt_template.py"
    run = Run(preset)
    jobs, neurons = run.instructions, run.neurons
    sources = {name: json.loads(jobs.instances(name))["source"] for name in jobs.downloads}
    assert {name: (each["name"], each["size"]) for name, each in sources.items()} == SETS
    assert not any(each["sample"] for each in sources.values())

    sampling = {"max_new_tokens": 30, "temperature": 0.6, "top_p": 0.9, "top_k": None}
    generation = {"decode": sampling | {"seed": 0, "precision": "float32"}, "model_defaults": True}
    parts = {}
    for name in SETS:
        for instruction in ("en", "tgt", "tgt-mt"):
            if name.startswith("rc"):
                for labels, code in ("en", "en"), ("tgt", name[-2:]):
                    parts[f"{name}.{instruction}.{labels}"] = {
                        "labels": LABELS[code],
                        "scoring": "first_token",
                    }
            else:
                parts[f"{name}.{instruction}"] = generation
    assert json.loads(jobs.answer("local")) == {
        "chat_template": False,
        "precision": "float32",
        "parts": parts,
    }

    compared = json.loads(jobs.compare())
    assert compared["models"] == [
        "lightblue/suzume-llama-3-8B-multilingual",
        "Qwen/Qwen2-7B-Instruct",
        "mistralai/Mistral-Nemo-Instruct-2407",
    ]
    assert (compared["clean_gold"], compared["statistics"]["unit"]) == (False, "segment")

    assert json.loads(neurons.identify()) == {
        "languages": ["en", "de", "es", "fr", "zh", "ja"],
        "lape": {"share": 0.01, "activity_quantile": 0.95, "language_quantile": 0.95},
    }
    text = json.loads(neurons.language_text("ja"))
    assert (text["source"]["label"], text["sample"], text["held_out"]) == ("lang-neuron", None, 0)
    dump = json.loads(neurons.dump())
    assert (dump["instances"], dump["chat_template"], dump["precision"]) == (100, False, "float32")
    assert json.loads(neurons.analyse()) == {
        "models": ["Qwen/Qwen2-7B-Instruct"],
        "prompt_languages": ["de", "es", "fr", "zh", "ja"],
        "statistics": compared["statistics"],
    }
    assert neurons.dump_inputs("tgt")[0].endswith("rc.de.tgt.en")


def test_without_the_authors_file_only_tgt_mt_is_not_run(preset):
    jobs = Run(preset).instructions
    assert len(jobs.conditions) == 52
    assert {condition[2] for condition, _ in json.loads(jobs.tables())["not_run"]} == {"tgt-mt"}


def forbid_network(tmp_path, monkeypatch):
    (tmp_path / "hook").mkdir()
    (tmp_path / "hook/sitecustomize.py").write_text(NO_NETWORK)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "hook"), prepend=":")


def test_a_dry_run_builds_every_job_without_the_network(preset, tmp_path, monkeypatch):
    forbid_network(tmp_path, monkeypatch)
    assert planned(tmp_path, preset, "--config", "instructions={authors_templates: prompt_template.py}") == {
        "fetch_model": 3,
        "download": 19 + 6,
        "instances": 19,
        "prompts": 78,
        "answer": 3,
        "compare_instructions": 1,
        "instruction_tables": 1,
        "language_text": 6,
        "count_neurons": 1,
        "identify_neurons": 1,
        "dump_neurons": 1,
        "analyse_neurons": 1,
        "neuron_figures": 1,
        "instruction_findings": 1,
        "report": 1,
    }


def test_missing_manual_sets_stop_a_real_run_before_any_job(preset, tmp_path, monkeypatch):
    forbid_network(tmp_path, monkeypatch)
    printed = snakemake(tmp_path, preset, check=False)
    assert all(text in printed for text in ("https://fquad.illuin.tech/", "multils_test_japanese_ls_labels"))
    assert not list(tmp_path.glob("results/*/logs"))


def lines(rows):
    return "".join(f"{row}\n" for row in rows).encode()


def small_file(name, sentences):
    """Return a file in that set's published layout, and the number of instances that it gives."""
    four, family = sentences[:4], name.split("/")[0]
    answers = [[{"text": each[:3], "answer_start": 0}] for each in four]
    if family == "multils":
        header = ["id", "language", "context", "target", *(f"substitution_{n}" for n in range(1, 31))]
        rows = [[str(n), "x", each, each[:3], "a", "b", *[""] * 28] for n, each in enumerate(four)]
        return lines(map("\t".join, [header, *rows])), 4
    if family == "chinese-ls":
        return lines(f"{each}\t{each[:2]}\tn\t0\t甲 乙" for each in sentences[:10]), 9
    if family == "germanquad":
        rows = [
            {"id": n, "context": each, "question": "?", "answers": {"text": [each[:3]], "answer_start": [0]}}
            for n, each in enumerate(four)
        ]
        pq.write_table(pa.Table.from_pylist(rows), parquet := io.BytesIO())
        return parquet.getvalue(), 4
    if family == "tydiqa":
        rows = [
            {"question_text": "?", "passage_text": each, "answers": gold}
            for each, gold in zip(four, answers, strict=True)
        ]
        return lines(map(json.dumps, rows)), 4
    if family == "marc":
        return lines(json.dumps({"id": "x", "text": sentences[n], "label": n}) for n in range(5)), 4
    if family == "nsmc":
        return lines(["id\tdocument\tlabel", *(f"{n}\t{each}\t{n % 2}" for n, each in enumerate(four))]), 4
    if family == "prdect-id":
        rows = [f'Toys,{n + 1},"{sentences[n]}"' for n in range(5)]
        return lines(["Category,Customer Rating,Customer Review", *rows]), 4
    paragraphs = [
        {"context": each, "qas": [{"id": "x", "question": "?", "answers": gold}]}
        for each, gold in zip(four, answers, strict=True)
    ]
    return json.dumps({"version": "1", "data": [{"title": "x", "paragraphs": paragraphs}]}).encode(), 4


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serve a file on loopback, and return the keys that send a set there. A manual one is put in place."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving({}) as server:

        def put(file, content):
            if file.manual:
                path = tmp_path / "data" / file.name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                return {}
            server.files[file.name] = content
            checksums = {file.name: hashlib.sha256(content).hexdigest()} if file.sha256 else {}
            return {"urls": {file.name: f"{server.url}/{file.name}"}, "checksums": checksums}

        yield put


def save_tiny_models(folder):
    import tokenizers

    from tiny import save_model

    for name in ("llama", "qwen2", "mistral"):
        save_model(folder / name, name, num_key_value_heads=1, max_position_embeddings=1024, vocab_size=400)
        # As in the real tokenizers, no two labels start with the same token.
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / name / "tokenizer.json"))
        tokenizer.add_tokens([word for words in LABELS.values() for word in words])
        tokenizer.save(str(folder / name / "tokenizer.json"))
    own = {"do_sample": True, "top_k": 20, "repetition_penalty": 1.05}
    (folder / "qwen2/generation_config.json").write_text(json.dumps(own))
    return ["llama", "qwen2", "mistral"]


@pytest.mark.slow
def test_it_runs_to_the_end_with_only_models_and_sizes_swapped(preset, publish, tmp_path):
    sentences = catalogue().texts["demo"].sentences | {
        "id": [f"Barang nomor {n} ini sudah sampai di rumah saya." for n in range(5)],
        "ko": [f"{n}번째 영화를 어제 보았다." for n in range(5)],
    }
    study, neurons, sizes = preset["instructions"], preset["neurons"], {}
    study["models"], neurons["models"] = save_tiny_models(tmp_path), ["qwen2"]
    study["authors_templates"] = "prompt_template.py"
    for task, settings in study["tasks"].items():
        for code, name in settings["data"].items():
            content, sizes[task, code] = small_file(name, sentences[code])
            keys = publish(catalogue().files[catalogue().instances[name].file], content)
            settings["data"][code] = keys | {"name": name, "size": sizes[task, code]}
    urls = {}
    for code, name in catalogue().texts[neurons["text"]].files.items():
        concept = {"sentences": {"positive": sentences[code], "negative": ["?"]}}
        urls |= publish(catalogue().files[name], json.dumps(concept).encode())["urls"]
    neurons["text"] = {"name": neurons["text"], "urls": urls}

    snakemake(tmp_path, preset | {"resources": {"threads": 1}})

    results = tmp_path / "results/paper-instructions"
    scores = [row for row in read_table(results / "instructions/scores.tsv") if row["metric"] == "accuracy"]
    by_language = [row for row in scores if row["language"] != "mean"]
    assert (len(by_language), len(scores)) == (3 * 78, 3 * (78 + 12))
    assert {(row["task"], row["language"], int(row["n"])) for row in by_language} == {
        (*key, size) for key, size in sizes.items()
    }
    prompt = read_records(results / "instructions/prompts/rc.ja.tgt-mt.tgt" / PROMPTS)[0]["prompt"]
    assert prompt == f"\n(ja_translate) `良い`か`悪い`か。\n\nR: {sentences['ja'][0]}\n\nA: "
    page = " ".join((results / "instructions/table.md").read_text(encoding="utf-8").split())
    assert page.count("temperature 0.6, top-p 0.9, top-k 50 and repetition penalty 1.") == 2
    assert page.count("top-k 20 and repetition penalty 1.05.") == 1
    assert "fquad: it has 4 instances, not the expected 3,188" in page
    assert "drcd: it may not be the published set" in page
    assert "not run" not in page.lower()
    assert len(read_table(results / "neurons/language_activation.tsv")) == 2 * 5 * 6
    assert len(list(results.glob("neurons/figures/*.wide.pdf"))) == 2
    assert "published, not comparable" in (results / "report.html").read_text(encoding="utf-8")
