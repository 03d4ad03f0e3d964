import json

from markdown_it import MarkdownIt

from taiyaku.config.stage import Job
from taiyaku.data.corpus import write_corpus
from taiyaku.report.translation import filter_page

FACTS = {"label": "crawl.tsv", "read": 111, "kept": 95, "dropped": {"wrong_language": 10, "below_band": 6}}


def page(folder):
    (folder / "record.json").write_text(json.dumps({"format_version": 1, "facts": FACTS}))
    write_corpus([], folder, ("de", "uk"))
    filter_page.run(filter_page.StageSettings(), Job(folder, folder, {"corpus": [folder]}))
    return (folder / "filter.md").read_text()


def test_the_page_shows_the_band_on_the_histogram_and_samples_as_text(tmp_path):
    sample = {"first": "<img src=x> *a*\n\n# b\x1b[2J", "second": "я" * 300, "similarity": 0.29996}
    described = {"edges": [-0.25, 0, 0.25, 0.5, 0.75, 1], "counts": [0, 1, 20, 50, 29], "band": [0.3, 0.75]}
    described["samples"] = {"below": [sample], "inside": [], "above": []}
    (tmp_path / "similarities.json").write_text(json.dumps(described))
    text = page(tmp_path)
    assert [line.split() for line in text.split("```")[1].splitlines()[2:]] == [
        ["0.000", "0.0%", "1", "."],
        ["0.250", "1.0%", "20", "+" * 20],
        ["0.500", "21.0%", "50", "#" * 50],
        ["0.750", "71.0%", "29", "." * 29],
    ]
    html = MarkdownIt().render(text)
    assert "<li>0.299\n" in html
    assert "<li>de: &lt;img src=x&gt; *a* # b\ufffd[2J</li>" in html
    assert f"<li>uk: {'я' * 200}...</li>" in html


def test_without_an_encoder_the_page_has_the_counts_alone(tmp_path):
    assert page(tmp_path).endswith("- Dropped: 10 wrong language, 6 below band.\n")
