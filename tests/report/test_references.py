from latex_runs import compiled
from taiyaku.data.catalogue.sets import catalogue
from taiyaku.report.paper.references import References, known_works
from taiyaku.translation.scoring.metrics.table import METRICS


def test_every_published_set_and_metric_has_its_works_and_every_credited_work_a_set():
    known = catalogue()
    credits = {each.credit for sets in (known.pairs, known.instances, known.texts) for each in sets.values()}
    references = References()
    assert all("Taiyaku" in each or "demo" in each for each in credits if not references.credit(each, ["fr"]))
    assert all(
        f"{{{key}," in references.bibtex() for key, work in known_works().items() if "credited" in work
    )
    assert {key for metric in METRICS.values() for key in metric.citations} <= known_works().keys()
    assert References().credit(known.pairs["multi30k"].credit, ["en", "de"]) == " [@elliott2016]"


def test_bibtex_takes_every_entry(tmp_path):
    references = References()
    references.cite(*known_works())
    references.on_the_hub("some_one/model_1.5", "abc123")
    (tmp_path / "references.bib").write_text(references.bibtex(), encoding="utf-8")
    text = compiled(
        tmp_path, r"\nocite{*}\bibliographystyle{plain}\bibliography{references}", bibliography=True
    )
    assert f"[{len(known_works()) + 1}]" in text and "BLEU" in text
