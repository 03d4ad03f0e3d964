import json

import numpy as np
import pytest

from taiyaku.config.scoring import Statistics
from taiyaku.config.stage import FORMAT_VERSION, RECORD, Job
from taiyaku.config.study import parse_study
from taiyaku.neurons import analyse
from taiyaku.neurons.files import Losses, write_losses, write_neurons
from taiyaku.report.blocks import Figure, Table
from taiyaku.report.figures import figure_style
from taiyaku.report.neurons.section import sections
from taiyaku.report.records import FinishedRun
from taiyaku.stats.tables import read_table

# Each language's neurons, numbered through 4 layers of 5.
NEURONS = {
    "translation:mix": {"en": [0, 1, 10, 19], "ja": []},
    "translation:original": {"en": [1, 2, 19], "ja": [7]},
    "org/other": {"en": [], "ja": []},
}
# What switching off a language's neurons multiplies each text's perplexity by, about.
FACTORS = {("en", "en"): 50, ("en", "ja"): 1.25, ("ja", "en"): 2, ("ja", "ja"): 3}
TOKENS = np.full(12, 10)


def record(folder, **fields):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / RECORD).write_text(json.dumps({"format_version": FORMAT_VERSION} | fields))


def write_model(folder, numbers):
    lape = {"layers": 4, "width": 5, "ranked": 9, "selected": 4, "tokens": dict.fromkeys(numbers, 1)}
    lape |= {"activity_threshold": 0.5, "language_threshold": 0.5}
    record(folder, facts=lape | {"neurons": {language: len(each) for language, each in numbers.items()}})
    masks = {language: np.isin(np.arange(20), each).reshape(4, 5) for language, each in numbers.items()}
    write_neurons(folder, masks)
    for text, perplexity in {"en": 20, "ja": 30}.items():
        intact, ablated = TOKENS * np.log(perplexity), {}
        for owner in (language for language in numbers if numbers[language]):
            ablated["specific", owner] = intact + TOKENS * np.log(FACTORS[owner, text]) + [-1, 1] * 6
            ablated["random", owner] = intact + TOKENS * np.log(1.25)
        (folder / text).mkdir()
        write_losses(folder / text, Losses(TOKENS, intact, ablated))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    results = tmp_path_factory.mktemp("results")
    folders = [results / str(number) for number in range(len(NEURONS))]
    for folder, numbers in zip(folders, NEURONS.values(), strict=True):
        write_model(folder, numbers)
    analysed = results / "neurons/analysed"
    analysed.mkdir(parents=True)
    settings = analyse.StageSettings(
        models=list(NEURONS), prompt_languages=[], statistics=Statistics(resamples=999)
    )
    job = Job(analysed, results, dict.fromkeys(["counts", "neurons", "losses"], folders))
    record(analysed, facts=analyse.run(settings, job))
    stems = dict(zip(NEURONS, ["mix", "original", "other"], strict=True))
    record(results / "neurons/figures", settings={"stems": stems, "texts": [], "not_run": []})
    return results


@pytest.fixture(scope="module")
def blocks(results):
    with figure_style():
        (section,) = sections(FinishedRun(results, parse_study({"name": "a", "neurons": {}})))
    return {(type(block), block.name): block for block in section.walk() if isinstance(block, Table | Figure)}


def lines(table):
    def text(cell):
        return "!" * cell.bold + cell.text + "*" * cell.star

    return [" | ".join(table.header), *(" | ".join(map(text, row)) for row in table.cells())]


def test_only_the_translation_studys_models_are_compared_with_its_start(results, blocks):
    assert [list(row.values()) for row in read_table(results / "neurons/analysed/overlap.tsv")] == [
        ["translation:mix", "translation:original", "en", "4", "3", "2", "0.4"],
        ["translation:mix", "translation:original", "ja", "0", "1", "0", "0.0"],
    ]
    assert lines(blocks[Table, "neurons.translation_models"]) == [
        "Language | Model | Neurons | Layers 0-1 | Layer 2 | Layer 3 | Shared | Overlap",
        "en | translation:mix | 4 | 2 | 1 | 1 | 2 | 40.0",
        "en | translation:original | 3 | 2 | 0 | 1 | - | -",
        "ja | translation:mix | 0 | 0 | 0 | 0 | 0 | 0.0",
        "ja | translation:original | 1 | 1 | 0 | 0 | - | -",
    ]


def test_the_ablation_has_sets_as_rows_and_stars_what_differs_from_the_random_set(blocks):
    assert lines(blocks[Table, "neurons.original.ablation"]) == [
        "Switched off | Neurons | en | ja",
        "en | 3 | !50.00* | 1.25",
        "random, as many as en | 3 | 1.25 | 1.25",
        "ja | 1 | 2.00* | !3.00*",
        "random, as many as ja | 1 | 1.25 | 1.25",
    ]
    assert lines(blocks[Table, "neurons.translation_models.ablation"])[3:] == [
        "ja | translation:mix | 12 | 30.0 | - | - | - | -",
        "ja | translation:original | 12 | 30.0 | 3.00* | 2.81 to 3.20 | 1.25 | 1.25 to 1.25",
    ]
    assert (Figure, "neurons.other.ablation") not in blocks


def test_the_figures_draw_the_tables_numbers(blocks):
    def points(axes, coordinate):
        return [pytest.approx(line.get_data()[coordinate]) for line in axes.get_lines()[1:]]

    english, japanese = blocks[Figure, "neurons.original.ablation"].figure.axes
    assert points(english, 1) == [[50, 1.25], [1.25, 1.25]]
    assert points(japanese, 1) == [[2, 3], [1.25, 1.25]]
    assert [english.get_yscale(), japanese.get_yscale()] == ["log", "log"]

    panels = {axes.get_title(): axes for axes in blocks[Figure, "neurons.translation_models"].figure.axes}
    assert [label.get_text() for label in panels["en: neurons"].get_yticklabels()] == ["mix", "original"]
    assert panels["en: neurons"].images[0].get_array().tolist() == [[2, 0, 1, 1], [2, 0, 0, 1]]
    assert [bar.get_width() for bar in panels["en: overlap with original"].patches] == [40]
    assert points(panels["ja: neurons off"], 0) == [[3], [1.25]]
    assert points(panels["ja: neurons off"], 1) == [[0.86], [1.14]]


def test_a_run_without_the_study_has_no_section(results):
    assert sections(FinishedRun(results, parse_study({"name": "a", "instructions": {}}))) == []
