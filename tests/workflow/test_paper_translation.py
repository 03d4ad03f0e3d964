"""configs/paper-translation.yaml, against the paper and on small stand-ins."""

import copy
import json
from collections import Counter

import numpy as np
import pytest
import torch
import transformers
import yaml

from file_server import serving
from published_sets import StandIns
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.config.stage import read_record
from taiyaku.config.study import parse_study
from taiyaku.config.training import Lora
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.sources import resolve
from taiyaku.models.training.adapters import add_adapter
from taiyaku.plan.run import Run
from taiyaku.stats.tables import read_table
from tiny import save_model
from tiny_baseline import jparacrawl_baseline
from tiny_comet import save_comet
from workflows import ROOT, planned, snakemake

PRESET = yaml.safe_load((ROOT / "configs/paper-translation.yaml").read_bytes())
EN_JA = ("en", "ja")
DIRECTIONS = ("en-ja", "ja-en")
FORMATS = ("original", "monolingual", "en-ja", "ja-en", "mix", "en-ja2mix")
SYSTEMS = {f"{name}.{tuning}": DIRECTIONS for name in FORMATS for tuning in ("full", "lora")}
SYSTEMS |= {f"original.direct-{way}": (way,) for way in DIRECTIONS}
TABLE_4 = {
    "aspec": (1812, 1812),
    "jesc": (2000, 2000),
    "kftt": (1160, 1160),
    "ted": (1194, 1194),
    "bsd": (2120, 2120),
    "wmt19-robust-enja": (1392, 1392),
    "wmt19-robust-jaen": (1111, 1111),
    "wmt20-robust1-enja": (1100, 1100),
    "wmt20-robust2-enja": (1376, 1376),
    "wmt20-robust2-jaen": (997, 997),
    "iwslt21": (1442, 1442),
    "wmt22": (2037, 2008),
}
MANUAL = {"aspec/test.txt", "ted/en-ja.tgz", "iwslt21/dev.en", "iwslt21/dev.ja"}
ADAMW = {"epsilon": 1e-8, "weight_decay": 0.1, "clip": 1.0, "warmup": 0.01}


@pytest.fixture(autouse=True)
def no_data(monkeypatch):
    monkeypatch.delenv("TAIYAKU_DATA", raising=False)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture
def config():
    return parse_study(PRESET).translation


@pytest.fixture
def jobs():
    """What each job is given, by its folder."""
    grid = Run(PRESET).translation.grid
    return {
        folder.removeprefix(f"{grid.folder}/"): job._replace(settings=json.loads(job.settings))
        for folder, job in grid.jobs.items()
    }


def tuning_of(config, name):
    return config.finetune.for_tuning(next(each for each in config.finetune.tunings if each.name == name))


def sizes(*data_sets):
    """The pairs that serve en-ja, and those that serve ja-en."""
    sources = [resolve(data, EN_JA, "") for data in data_sets]
    parts = [(part.direction, source.sample or part.size) for source in sources for part in source.parts]
    return tuple(sum(size for only, size in parts if only in (None, way)) for way in DIRECTIONS)


def assert_has(settings, expected):
    assert {key: settings[key] for key in expected} == expected


def test_the_whole_dag_builds_without_data_or_network(tmp_path, monkeypatch):
    monkeypatch.setenv("TAIYAKU_CACHE", str(tmp_path / "cache"))
    for name in ("HF_HUB_OFFLINE", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with serving({}) as proxy:
        for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        counts = planned(tmp_path, PRESET)
    assert proxy.requests == []
    tuned = len(SYSTEMS)
    assert_has(counts, {"embed": 16, "pack": 5, "pretrain": 5, "finetune": tuned, "translate": tuned})
    assert_has(counts, {"convert_baseline": 2, "comet": tuned + 1, "measure": tuned + 1, "compare": 1})


def test_the_corpus_is_filtered_as_in_the_paper_and_in_no_other_way(config, jobs):
    imported = jobs["data/corpus"].settings
    [[archive]] = [part["files"] for part in imported["source"]["parts"]]
    assert archive["url"].endswith("/jparacrawl/release/3.0/bitext/en-ja.tar.gz")
    assert (imported["deduplicate"], imported["source"]["sample"]) == (False, None)
    assert not jobs["filtered"].inputs["held_out"]
    assert (config.filter.encoder, jobs["similarities/0"].settings["pooling"]) == (
        "setu4993/LEALLA-large",
        "pooler",
    )
    assert jobs["filtered"].settings["band"] == {"min": 0.4, "max": 0.95}


JOINED = ["{source} {target}"]


@pytest.mark.parametrize(
    ("name", "parent", "documents"),
    [
        ("monolingual", "original", [(["{text}"], None, 1)]),
        ("en-ja", "original", [(JOINED, "en-xx", 1)]),
        ("ja-en", "original", [(JOINED, "xx-en", 1)]),
        ("mix", "original", [(JOINED, "en-xx", 0.5), (JOINED, "xx-en", 0.5)]),
        ("en-ja2mix", "en-ja", [(JOINED, "xx-en", 0.99), (JOINED, "en-xx", 0.01)]),
    ],
)
def test_pretraining_is_the_papers(config, jobs, name, parent, documents):
    packing = jobs[f"packed/{name}"].settings
    assert [
        (entry["templates"], entry.get("direction"), entry["share"]) for entry in packing["documents"]
    ] == documents
    assert (config.model, packing["block_size"]) == ("rinna/bilingual-gpt-neox-4b", 2048)
    assert jobs[f"pretrained/{name}"].inputs["model"] == jobs[f"models/{parent}.full"].inputs["model"]
    paper = {
        "epochs": 1,
        "batch_size": 256,
        "learning_rate": 1.5e-4,
        "schedule": "cosine",
        "betas": [0.9, 0.95],
    }
    assert_has(jobs[f"pretrained/{name}"].settings["training"], ADAMW | paper)
    assert sizes(config.pretrain.dev) == (1998 + 1000 + 1000, 1998 + 993 + 1005)


@pytest.mark.parametrize(("tuning", "rate"), [("full", 3e-5), ("lora", 2e-4)])
def test_fine_tuning_is_the_papers(config, jobs, tuning, rate):
    sft, settings = tuning_of(config, tuning), jobs[f"models/en-ja.{tuning}"].settings
    assert [(data.name, data.sample) for data in sft.train] == [
        *((name, None) for name in ("sacrebleu/wmt20/dev", "sacrebleu/wmt20", "flores200/dev", "flores200")),
        ("kftt/train", 10_000),
    ]
    assert (sizes(*sft.train), sft.dev.name) == ((15_007, 15_000), "sacrebleu/wmt21")
    assert jobs[f"sft/{tuning}"].settings["decontaminate"] is False
    paper = {"epochs": 5, "batch_size": 64, "schedule": "inverse_sqrt", "betas": [0.9, 0.999], "keep": "best"}
    assert_has(settings["training"], ADAMW | paper | {"learning_rate": rate})
    assert settings["prompts"] == {
        "en-ja": "Translate this from English to Japanese:\nEnglish: {source}\nJapanese: {target}",
        "ja-en": "これを日本語から英語に翻訳してください:\n日本語: {source}\n英語: {target}",
    }
    adapter = {"rank": 16, "alpha": 32, "dropout": 0.05, "targets": None}
    assert (settings["adapter"] and settings["adapter"]["lora"]) == (adapter if tuning == "lora" else None)


def trainable_parameters(jobs, tuning):
    lora = Lora(**jobs[f"models/original.{tuning}"].settings["adapter"]["lora"])
    shape = {"hidden_size": 2816, "intermediate_size": 11264, "num_hidden_layers": 36, "vocab_size": 65536}
    with torch.device("meta"):
        base = transformers.GPTNeoXForCausalLM(transformers.GPTNeoXConfig(num_attention_heads=22, **shape))
        return add_adapter(base, lora).get_nb_trainable_parameters()


def test_lora_trains_the_papers_share_of_the_papers_model(jobs):
    trainable, total = trainable_parameters(jobs, "lora")
    assert (trainable, f"{trainable / total:.2%}") == (6_488_064, "0.17%")


@pytest.mark.parametrize("way", DIRECTIONS)
def test_appendix_a_is_the_papers(config, jobs, way):
    tuning = f"direct-{way}"
    [train], settings = jobs[f"sft/{tuning}"].inputs["train"], jobs[f"models/original.{tuning}"].settings
    assert jobs["bands/" + train.rpartition("/")[2]].settings["band"] == {"min": 0.76, "max": 0.95}
    assert (list(settings["prompts"]), tuning_of(config, tuning).dev.name) == ([way], "sacrebleu/wmt20+wmt21")
    assert_has(settings["training"], {"epochs": 1, "keep": "best", "learning_rate": 2e-4})
    assert trainable_parameters(jobs, tuning)[0] == pytest.approx(16.8e6, rel=0.011)


@pytest.mark.parametrize(
    ("keys", "encoder", "message"),
    [
        ({"formats": ["mixed"]}, "a/b", r"tunings\[0\]\.formats: mixed is none of"),
        ({"formats": ["mix"]}, "a/b", "no tuning lists en-ja"),
        ({"corpus_band": {}}, None, "need filter.encoder"),
        ({"corpus_band": {}, "train": ["bsd"]}, "a/b", "either this or `train`"),
    ],
)
def test_a_tuning_that_cannot_work_is_refused(keys, encoder, message):
    config = copy.deepcopy(PRESET)
    config["translation"]["filter"]["encoder"] = encoder
    config["translation"]["finetune"]["tunings"] = [{"name": "lora", **keys}]
    with pytest.raises(UserError, match=message):
        parse_study(config)


def test_evaluation_is_the_papers(config, jobs):
    assert {name: sizes(data) for name, data in config.test_sets.items()} == TABLE_4
    assert {job.system.name for job in jobs.values() if job.rule == "translate"} == set(SYSTEMS)
    for system, directions in SYSTEMS.items():
        decoding = jobs[f"outputs/{system}"].settings
        assert set(decoding["parts"]) == {
            f"{name}.{way}" for name in (*TABLE_4, "finetune.dev") for way in directions
        }
        assert decoding["decode"]["temperature"] == 0
    assert (config.metrics, config.comet.model) == (["bleu", "comet"], "Unbabel/wmt22-comet-da")
    assert (config.baseline.model, len(Run(PRESET).translation.outside["baseline"].parts)) == (
        "jparacrawl/big",
        24,
    )
    assert json.loads(Run(PRESET).scoring.compare())["statistics"]["unit"] == "segment"


def test_only_three_sets_need_a_person(config):
    sources = [resolve(data, EN_JA, "") for _, data in config.data_sets() if data.name]
    assert {file.name for source in sources for file in source.remote_files if not file.url} == MANUAL


def save_encoder(folder, texts):
    """LEALLA's architecture, with random weights whose similarities fall on all sides of the band."""
    words = sorted({word for text in texts for word in [*text.lower().split(), *text.lower()]})
    vocabulary = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    tokenizer = transformers.BertTokenizer(vocab={word: number for number, word in enumerate(vocabulary)})
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    torch.manual_seed(0)
    model = transformers.BertModel(
        transformers.BertConfig(vocab_size=len(vocabulary), initializer_range=0.5, **shape)
    )
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def shrink(folder, server):
    """Make small models and data, serve the data, and return the preset with only those and sizes swapped."""
    pairs = [pair[:2] for pair in synthetic_pairs("corpus") if not pair.planted][:400]
    stand_ins = StandIns(pairs, size=4, corpus=200)
    for name, content in stand_ins.files.items():
        if name in MANUAL:
            (folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "data" / name).write_bytes(content)
        else:
            server.files[name] = content

    def small(data):
        data = DataSet.model_validate(data)
        files = resolve(data, EN_JA, "").remote_files
        keys = stand_ins.keys(data.name, [file for file in files if file.url], server.url)
        return keys | {"sample": data.sample and 5}

    config = copy.deepcopy(PRESET) | {"resources": {"threads": 1}}
    study = config["translation"]
    study["model"] = str(save_model(folder / "model", max_position_embeddings=512))
    encoder = save_encoder(folder / "LEALLA-tiny", [side for pair in pairs for side in pair])
    study["filter"] |= {"encoder": encoder, "shards": 2}
    study["comet"] = {"model": str(save_comet(folder / "comet"))}
    study["baseline"] = jparacrawl_baseline(folder / "archives", server.url)
    server.files |= {path.name: path.read_bytes() for path in (folder / "archives").iterdir()}

    study["corpus"] = small(study["corpus"])
    study["pretrain"] |= {"dev": small(study["pretrain"]["dev"]), "block_size": 64, "batch_size": 16}
    sft = study["finetune"]
    sft |= {"train": list(map(small, sft["train"])), "dev": small(sft["dev"])}
    for tuning in sft["tunings"]:
        if "dev" in tuning:
            tuning["dev"] = small(tuning["dev"])
    study["test_sets"] = {name: small(data) for name, data in study["test_sets"].items()}
    study["decode"] = {"max_new_tokens": 4}
    return config, stand_ins


def check_results(results, stand_ins):
    scores = [row for row in read_table(results / "scores.tsv") if row["metric"] in ("bleu", "comet")]
    scores = [row for row in scores if not row["test_set"].endswith(".unseen")]
    assert Counter((row["system"], row["direction"], row["test_set"], row["metric"]) for row in scores) == {
        (system, way, name, metric): 1
        for system, directions in (SYSTEMS | {"baseline": DIRECTIONS}).items()
        for way in directions
        for name in TABLE_4
        for metric in ("bleu", "comet")
    }
    for row in scores:
        assert float(row["ci_low"]) <= float(row["ci_high"])
        if row["system"] != "baseline":
            assert (row["versus"], 0 < float(row["p_value"]) <= 1) == ("baseline", True)

    filtered = read_record(results / "filtered")["facts"]
    assert {reason for reason, count in filtered["dropped"].items() if count} == {"below_band", "above_band"}
    assert filtered["kept"] + sum(filtered["dropped"].values()) == len(stand_ins.sets["jparacrawl"])
    assert read_record(results / "sft/full")["facts"]["kept"] == 4 + 8 + 4 + 4 + 5
    similarities = np.concatenate([np.load(path) for path in results.glob("similarities/*/similarity.npy")])
    in_band = ((similarities >= 0.76) & (similarities < 0.95)).sum()
    assert read_record(results / "sft/direct-en-ja")["facts"]["kept"] == in_band < filtered["kept"]
    table = " ".join((results / "table.md").read_text().split())
    assert "aspec has 4 pairs, not the published 1,812" in table
    assert "sacrebleu/wmt22 may not be the published set" in table
    assert "published, not comparable" in (results.parent / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_it_runs_to_the_end_on_small_models_and_data(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving({}) as server:
        config, stand_ins = shrink(tmp_path, server)
        monkeypatch.setenv("TAIYAKU_DATA", str(tmp_path / "data"))
        snakemake(tmp_path, config)
    assert Counter(name for name, _ in server.requests) == dict.fromkeys(server.files, 1)
    check_results(tmp_path / "results/paper-translation/translation", stand_ins)
    assert planned(tmp_path, config) == {}
