import json

import numpy as np

from taiyaku.config.stage import FORMAT_VERSION, RECORD, Job
from taiyaku.neurons import analyse
from taiyaku.neurons.files import HELD_OUT, IDENTIFY, Counts, write_counts, write_neurons
from taiyaku.report.neurons import section
from taiyaku.report.neurons.plots import language_neurons_figure
from taiyaku.report.neurons.section import read_analysed
from taiyaku.stats.tables import read_table

MODEL = "models/$a_b^$"


def record(folder, facts):
    (folder / RECORD).write_text(json.dumps({"format_version": FORMAT_VERSION, "facts": facts}))


def test_the_held_out_table_reads_held_out_text_and_keeps_a_language_without_neurons(tmp_path):
    folders = {name: tmp_path / name for name in ("counts/en", "counts/de", "neurons", "analysed", "figures")}
    for folder in folders.values():
        folder.mkdir(parents=True)
    for language, counts in {
        "en": Counts(np.array([[1, 9], [9, 3]]), 10),
        "de": Counts(np.array([[4, 0], [0, 2]]), 4),
    }.items():
        write_counts(folders[f"counts/{language}"], HELD_OUT, counts)
        write_counts(folders[f"counts/{language}"], IDENTIFY, Counts(np.zeros((2, 2), dtype=int), 1))
    write_neurons(folders["neurons"], {"en": np.zeros((2, 2), dtype=bool), "de": np.eye(2, dtype=bool)})
    sizes = {
        "layers": 2,
        "width": 2,
        "ranked": 3,
        "selected": 2,
        "activity_threshold": 0.5,
        "language_threshold": 0.6,
    }
    record(folders["neurons"], sizes | {"neurons": {"en": 0, "de": 2}, "tokens": {"en": 1, "de": 1}})

    inputs = {"counts": [tmp_path / "counts"], "neurons": [folders["neurons"]]}
    settings = analyse.StageSettings(models=[MODEL], prompt_languages=[])
    record(folders["analysed"], analyse.run(settings, Job(folders["analysed"], tmp_path, inputs)))
    rows = read_table(folders["analysed"] / "held_out.tsv")
    assert [(row["language"], row["neuron_language"], row["share"]) for row in rows] == [
        ("en", "en", ""),
        ("en", "de", "0.2"),
        ("de", "en", ""),
        ("de", "de", "0.75"),
    ]

    page = section.StageSettings(stems={MODEL: "model"}, texts=["own"], not_run=[])
    section.run(page, Job(folders["figures"], tmp_path, {"analysed": [folders["analysed"]]}))
    table = (folders["figures"] / "table.md").read_text()
    assert "| de   |   - | **75.0** |" in table
    assert "No neuron belongs to en" in table

    figure = language_neurons_figure(*read_analysed(folders["analysed"], page.stems))
    drawn = {axes.get_title(): [bar.get_height() for bar in axes.patches] for axes in figure.axes}
    assert drawn == {"en (0 in all)": [0, 0], "de (2 in all)": [1, 1]}
