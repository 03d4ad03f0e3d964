import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from taiyaku.config.stage import read_record
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.stats.tables import read_table
from tiny import save_model
from tiny_baseline import jparacrawl_baseline
from tiny_comet import save_comet
from workflows import planned, snakemake

STUDY = """
languages: [en, ja]
model: model
corpus: {name: synthetic/corpus, sample: 50}
filter: {encoder: null}
formats: [original]
prompts: {en-ja: "{source} J:{target}", ja-en: "{source} E:{target}"}
finetune: {train: [{name: synthetic/finetune, sample: 40}], dev: synthetic/dev, tunings: [full], epochs: 1}
decode: {max_new_tokens: 4}
test_sets: {first: {name: synthetic/test, sample: 12}}
metrics: [bleu]
"""


@pytest.fixture
def address(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
def test_a_metric_a_test_set_or_another_baseline_adds_only_its_own_work(tmp_path, address):
    save_model(tmp_path / "model", max_position_embeddings=512)
    study = yaml.safe_load(STUDY) | {"baseline": jparacrawl_baseline(tmp_path / "served", address)}
    config = {"name": "test", "translation": study, "statistics": {"resamples": 200}}
    results = tmp_path / "results/test/translation"

    def rows(**cells):
        return [row for row in read_table(results / "scores.tsv") if cells.items() <= row.items()]

    def table_after_a_run():
        snakemake(tmp_path, config)
        return (results / "table.md").read_text(encoding="utf-8")

    assert "checksum was replaced" in table_after_a_run()
    assert [float(row["score"]) > 50 for row in rows(system="baseline", metric="bleu")] == [True, True]

    save_comet(tmp_path / "comet")
    study |= {"metrics": ["bleu", "comet"], "comet": {"model": "comet"}}
    scoring = {"comet", "measure", "compare", "translation_table", "model_cards", "report"}
    scoring.add("translation_findings")
    assert planned(tmp_path, config).keys() == scoring | {"comet_environment", "fetch_comet"}
    assert "## COMET, ja to en (comet)" in table_after_a_run()
    assert [row["versus"] for row in rows(system="original.full", metric="comet")] == ["baseline"] * 2
    assert planned(tmp_path, config) == {}

    before = read_record(results / "comet/original.full/first.en-ja")
    pairs = list(synthetic_pairs("dev"))[:10]
    (tmp_path / "second.tsv").write_text("".join(f"{pair.first}\t{pair.second}\n" for pair in pairs), "utf-8")
    (tmp_path / "given.ja").write_text("".join(f"{pair.second}\n" for pair in pairs), "utf-8")
    study["test_sets"]["second"] = {"path": "second.tsv", "decontaminate": False}
    study["baseline"] = {"outputs": {"second": {"en-ja": "given.ja"}}}
    assert table_after_a_run().count("No baseline for first") == 4
    assert read_record(results / "comet/original.full/first.en-ja") == before
    log = (tmp_path / "results/test/logs/comet/original.full.log").read_text()
    # Both directions of the dev set and of the first test set were there.
    assert (log.count("taken from the store"), log.count("added to the store")) == (4, 2)
    assert [float(row["score"]) for row in rows(system="baseline", metric="bleu")] == [pytest.approx(100)]
    assert planned(tmp_path, config) == {}
