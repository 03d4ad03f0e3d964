from pathlib import Path

import numpy as np
import pytest

from planted import instruction_rows, measurements, write_instructions, write_translation
from report_blocks import blocks, tables, texts
from taiyaku.config.files import read_config
from taiyaku.config.study import parse_study
from taiyaku.report import score_section
from taiyaku.report.blocks import Bullets
from taiyaku.report.published.beside import read_paper
from taiyaku.stats.tables import write_table

CONFIGS = Path(__file__).parents[2] / "configs"


def preset(name, **keys):
    config = read_config(CONFIGS / f"paper-{name}.yaml")
    for path, value in keys.items():
        *parents, key = path.split("__")
        holder = config[name]
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[key] = value
    return config


@pytest.fixture(scope="module")
def paper_sized(tmp_path_factory):
    results, random = tmp_path_factory.mktemp("results"), np.random.default_rng(0)
    systems = ["baseline", "original.full", "mix.full", "original.lora", "mix.lora", "original.direct-en-ja"]
    scores = {system: {"bleu": 30, "comet": 70} for system in systems}
    write_translation(
        results,
        {f"{name}.en-ja": measurements(random, scores, 5, True) for name in ("bsd", "wmt22")},
        {"bsd.en-ja": []},
    )

    sizes, models = {"es": 40, "ja": 40}, preset("instructions")["instructions"]["models"]
    own = {"en": 50, "tgt": 75, "tgt-mt": 25}
    metrics = {
        "mrc": {("accuracy", None): own, ("off_target", None): own, ("not_found", None): own},
        "rc": {("macro_f1", "en"): own, ("macro_f1", "tgt"): own},
    }
    rows = [
        instruction_rows(random, model, task, sizes, each)
        for model in models
        for task, each in metrics.items()
    ]
    write_instructions(results, rows, [(("mrc", "es", "tgt"), "were written by <a_ `model`>")])
    (results / "neurons").mkdir()
    share = {
        "model": models[1],
        "instruction": "tgt",
        "language": "ja",
        "neuron_language": "ja",
        "share": 0.5,
    }
    write_table(results / "neurons/language_activation.tsv", list(share), [share])
    return results


def published(results, config):
    """Return the settings that differ, and what each published row is called, by table."""
    found = tables(blocks(score_section, results, parse_study(config)))
    differing = [
        row[0] for name, each in found.items() if name.endswith("differences") for row in texts(each)
    ]
    sources = {
        name.removeprefix("published."): [row[each.text_columns - 1] for row in texts(each)[1::2]]
        for name, each in found.items()
        if "Source of numbers" in each.header
    }
    return differing, sources, found


def test_the_translation_preset_stands_beside_the_published_numbers(paper_sized):
    differing, sources, found = published(paper_sized, preset("translation") | {"name": "any"})
    assert (differing, sources) == (
        [],
        {f"scores.{metric}.en-ja": ["published"] * 5 for metric in ("bleu", "comet")},
    )
    bleu = found["published.scores.bleu.en-ja"]
    assert texts(bleu)[:2] == [
        ["bsd", "full", "measured", "30.0", "30.0", "", "", "", "30.0", ""],
        ["bsd", "full", "published", "12.6", "7.6", "7.5", "14.4", "8.6", "14.1", "13.6"],
    ]
    assert texts(bleu)[-1][:5] == ["wmt22", "direct-en-ja", "published", "21.8", "17.2"]
    assert "Kondo" in bleu.notes[0]


def test_every_set_of_the_presets_is_the_one_that_its_published_numbers_belong_to():
    paper, config = read_paper("kondo"), parse_study(preset("translation")).translation
    assert config.test_sets == paper.setup.translation.test_sets
    assert all(
        list(sets) == list(config.test_sets) for way in paper.numbers.values() for sets in way.values()
    )
    tasks = parse_study(preset("instructions")).instructions.tasks
    assert tasks["ls"].data == read_paper("enomoto").setup.instructions.tasks["ls"].data


NONE = "published, not comparable"
TRAINED = "original, monolingual, en-ja, ja-en, mix, en-ja2mix"
PRETRAINED = f"{NONE} for {TRAINED.removeprefix('original, ')}"


@pytest.mark.parametrize(
    ("change", "setting", "first_row", "last_row"),
    [
        ({"model": "EleutherAI/pythia-70m"}, "model", f"{NONE} for {TRAINED}", f"{NONE} for original"),
        ({"corpus": {"name": "jparacrawl", "sample": 9}}, "corpus", PRETRAINED, f"{NONE} for original"),
        ({"pretrain__epochs": 2}, "pretrain.epochs", PRETRAINED, "published"),
        ({"finetune__epochs": 2}, "finetune.epochs", f"{NONE} for {TRAINED}", "published"),
        ({"baseline": "jparacrawl/base"}, "baseline.model", f"{NONE} for baseline", f"{NONE} for baseline"),
        ({"test_sets__bsd": "mine.tsv"}, "test_sets.bsd", NONE, "published"),
        ({"bleu_tokenizer": {"ja": "char"}}, "bleu_tokenizer.ja", NONE, NONE),
        (
            {"seed": 3, "filter__shards": 2, "bleu_tokenizer": {"ja": "ja-mecab"}},
            None,
            "published",
            "published",
        ),
    ],
)
def test_a_difference_marks_just_the_numbers_that_it_bears_on(
    paper_sized, change, setting, first_row, last_row
):
    differing, sources, _ = published(paper_sized, preset("translation", **change))
    assert differing == ([f"translation.{setting}"] if setting else [])
    assert (sources["scores.bleu.en-ja"][0], sources["scores.bleu.en-ja"][-1]) == (first_row, last_row)


def test_the_instruction_preset_is_comparable_only_with_the_authors_texts(paper_sized):
    differing, sources, _ = published(paper_sized, preset("instructions"))
    assert differing[0] == "instructions.authors_templates"
    assert {source for each in sources.values() for source in each} == {NONE}

    differing, sources, found = published(paper_sized, preset("instructions", authors_templates="theirs.py"))
    assert differing == ["answers which say that the passage has none"]
    assert sources == {
        "instructions.scores": ["published"] * 9,
        "instructions.off-target": ["published"] * 2,
        "instructions.not-found": [NONE] * 4,
        "neurons.activation": ["published"],
    }
    assert texts(found["published.instructions.scores"])[-3] == [
        "rc",
        "tgt",
        "tgt",
        "published",
        "70.14",
        "89.46",
        "65.47",
    ]
    assert [row[4] for row in texts(found["published.neurons.activation"])] == ["50.00", "59.97"]

    config = preset(
        "instructions", authors_templates="theirs.py", tasks__mrc__data={"es": "sqac", "ja": "jsquad"}
    )
    differing, sources, _ = published(paper_sized, config)
    assert {"instructions.tasks.mrc.data.ja", "instructions.tasks.mrc.data.zh"} < set(differing)
    assert sources["instructions.scores"] == [NONE] * 3 + ["published"] * 6


def test_the_instruction_tables_follow_the_papers_layout_and_marks(paper_sized):
    section = blocks(score_section, paper_sized, parse_study(preset("instructions")))
    assert Bullets(["tgt texts were written by <a_ `model`>: mrc (es)."]) in section
    found = tables(section)
    assert [
        (row[2].text, row[3].text, row[3].bold, row[3].underline, row[3].star)
        for row in found["instructions.scores"].cells()[:3]
    ] == [
        ("en", "50.00", False, False, False),
        ("tgt", "75.00", True, True, True),
        ("tgt-mt", "25.00", False, False, True),
    ]
    assert texts(found["instructions.not-found"])[1] == ["mrc", "es", "tgt", "30", "30", "30"]
