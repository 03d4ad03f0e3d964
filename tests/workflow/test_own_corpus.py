"""configs/workstation-7b.yaml from start to export, shrunk to a small real model and German-Spanish."""

import pytest
import torch
import transformers
import yaml

from combinations import load_without_taiyaku
from taiyaku.config.stage import read_record
from taiyaku.data.corpus import Corpus
from taiyaku.stats.tables import read_table
from taiyaku.translation.scoring.measurement import read_json_lines
from workflows import ROOT, snakemake, taiyaku

pytestmark = pytest.mark.slow


def shrunk_preset():
    config = yaml.safe_load((ROOT / "configs/workstation-7b.yaml").read_text(encoding="utf-8"))
    study = config["translation"]
    study |= {"languages": ["de", "es"], "model": "EleutherAI/pythia-70m", "untuned": {"shots": [0, 2]}}
    study["split"] |= {"test": 20, "dev": 8, "finetune": 32}
    study["filter"]["check_languages"] = ["de", "es"]
    study["pretrain"] |= {"max_tokens": 8192, "block_size": 128, "batch_size": 8}
    study["finetune"] |= {"dev": {"split": "dev"}, "batch_size": 8, "evaluations": 2}
    study["decode"] = {"beams": 2, "max_new_tokens": 16}
    # The corpus is FLORES-200's test set, and its dev set is not at hand in these languages.
    del study["test_sets"]["flores"]
    return config


@pytest.fixture(scope="module")
def texts(real_data):
    folder = real_data / "language-samples"
    return {path.stem: path.read_text(encoding="utf-8").splitlines() for path in folder.glob("*.devtest")}


@pytest.fixture(scope="module")
def planted(texts):
    """True translations, but with one side in another language."""
    sides = [("deu", "fra"), ("deu", "eng"), ("eng", "spa"), ("deu", "ind"), ("fra", "spa")]
    return [
        (texts[first][line], texts[second][line])
        for line, (first, second) in enumerate(sides * 12, start=400)
    ]


@pytest.fixture(scope="module")
def results(tmp_path_factory, texts, planted):
    folder = tmp_path_factory.mktemp("own corpus")
    (folder / "data").mkdir()
    pairs = [*zip(texts["deu"][:400], texts["spa"], strict=False), *planted]
    (folder / "data/crawl.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs), encoding="utf-8")
    snakemake(folder, shrunk_preset(), "filter")
    assert not (folder / "results/workstation-7b/translation/pretrained").exists()
    snakemake(folder, shrunk_preset())
    return folder / "results/workstation-7b/translation"


def test_the_planted_lines_are_caught_by_their_language(results, planted):
    dropped = read_record(results / "filtered")["facts"]["dropped"]
    print(dropped)
    assert dropped["wrong_language"] == len(planted)
    kept = {pair[:2] for pair in Corpus(results / "filtered").pairs(("de", "es"))}
    assert len(kept) > 300
    assert kept.isdisjoint(planted)


def test_every_system_is_trained_within_the_budget_and_scored(results):
    facts = read_record(results / "pretrained/mix")["facts"]
    assert (facts["tokens_seen"], facts["processes"]) == (8192, 2)
    systems = {row["system"] for row in read_table(results / "scores.tsv")}
    assert systems == {"original.qlora", "mix.qlora", "untuned.0-shot", "untuned.2-shot"}
    assert "mix.qlora" in (results.parent / "report.html").read_text(encoding="utf-8")


def test_the_export_gives_the_outputs_of_base_plus_adapter(results, tmp_path, texts):
    adapter, out = results / "models/mix.qlora", tmp_path / "my-translator"
    assert taiyaku("export", adapter, "--out", out).returncode == 0
    merged = transformers.AutoModelForCausalLM.from_pretrained(out)
    tokens = transformers.AutoTokenizer.from_pretrained(out)(" ".join(texts["deu"][:3]), return_tensors="pt")
    with torch.no_grad():
        ours, theirs = (
            model(**tokens).logits.log_softmax(-1) for model in (merged, load_without_taiyaku(adapter))
        )
    print(f"log-probabilities differ by up to {(ours - theirs).abs().max():.2g}")
    # Pythia's logits are in the thousands, where float32 has three decimals.
    torch.testing.assert_close(ours, theirs, atol=2e-2, rtol=0)

    segments = read_json_lines(results / "outputs/mix.qlora/crawl.de-es/segments.jsonl")
    sources = "".join(f"{each['source']}\n" for each in segments)
    first, second = (
        taiyaku("translate", model, "--pair", "de-es", "--max-new-tokens", 16, stdin=sources).stdout
        for model in (out, adapter)
    )
    assert first == second
    assert len(first.splitlines()) == len(segments)
    assert first.strip()
