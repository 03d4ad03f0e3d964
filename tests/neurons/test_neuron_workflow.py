import json
import re

import numpy as np
import pytest

from taiyaku.stats.tables import read_table
from workflows import ROOT, planned, snakemake

RESULTS = "results/test/neurons"


def study(models, languages, lape=None):
    neurons = {"models": models, "languages": languages, "text": "demo", "held_out": 4}
    return {
        "name": "test",
        "instructions": {
            "models": models,
            "tasks": {"rc": {"data": {"ja": "demo/rc-ja", "de": "demo/rc-de"}}},
        },
        "neurons": neurons
        | {"lape": lape or {"share": 0.3, "activity_quantile": 0.5, "language_quantile": 0.6}},
        "resources": {"threads": 1},
    }


def stored(folder):
    """Return the keys of the store's entries for each stage."""
    keys = {}
    for path in folder.glob("results/test/store/*/done/record.json"):
        keys.setdefault(json.loads(path.read_bytes())["stage"], set()).add(path.parents[1].name)
    return keys


@pytest.fixture(scope="module")
def runs(tiny_folder, tmp_path_factory):
    """A run without instructions, and then one with them, a further model and a further language."""
    folder = tmp_path_factory.mktemp("workflow")
    tiny_folder(folder / "llama")
    tiny_folder(folder / "neox", "gpt_neox")
    alone = study(["llama"], ["ja", "en"])
    del alone["instructions"]
    first = {"output": snakemake(folder, alone), "store": stored(folder)}
    first["activation"] = (folder / RESULTS / "language_activation.tsv").read_text()
    snakemake(folder, study(["neox", "llama"], ["ja", "en", "de"]), "neurons")
    return folder, first


def test_without_instructions_it_does_what_it_can_and_says_so(runs):
    _, first = runs
    assert "### Held-out text" in first["output"]
    assert re.search(r"## Not run\s+- The last-token analysis", first["output"])
    assert first["activation"] == "model\tinstruction\tlanguage\tneuron_language\tshare\n"


def test_a_new_language_or_model_is_the_only_new_work(runs):
    folder, first = runs
    assert {stage: len(keys) for stage, keys in first["store"].items()} == {
        "count_neurons": 2,
        "ablate_neurons": 2,
    }
    assert {stage: len(keys) for stage, keys in stored(folder).items()} == {
        "count_neurons": 6,
        "ablate_neurons": 2 + 6,
        "dump_neurons": 4,
    }
    (log,) = folder.glob("results/test/logs/count_neurons/llama-*.log")
    assert re.findall(r"/(\w+): (taken|added)", log.read_text()) == [
        ("de", "added"),
        ("en", "taken"),
        ("ja", "taken"),
    ]

    models, languages = ["neox", "llama"], ["ja", "en", "de"]
    ending = {"analyse_neurons": 1, "neuron_figures": 1, "neurons": 1}
    assert planned(folder, study(models, languages), "neurons") == {}
    assert planned(folder, study(models, languages, {"share": 0.1}), "neurons") == ending | {
        "identify_neurons": 2,
        "ablate_neurons": 2,
    }
    assert planned(folder, study([*models, "org/third"], languages), "neurons") == ending | dict.fromkeys(
        ["fetch_model", "count_neurons", "identify_neurons", "ablate_neurons", "dump_neurons"], 1
    )


def test_the_tables_follow_from_the_dumps_as_the_manual_loads_them(runs, monkeypatch):
    folder, _ = runs
    manual = (ROOT / "docs/reference/neurons.md").read_text(encoding="utf-8")
    (snippet,) = re.findall(r"```python\n(.*?)```", manual, flags=re.DOTALL)
    monkeypatch.chdir(folder)
    loaded = {}
    exec(snippet.replace("results/demo", "results/test").replace("SmolLM2", "llama"), loaded)
    assert loaded["active"].shape == (4, 2, 44)

    def rows(name, **wanted):
        found = read_table(folder / RESULTS / name)
        return [row for row in found if (wanted | {"model": "llama"}).items() <= row.items()]

    (row,) = rows("language_activation.tsv", instruction="tgt", language="de", neuron_language="de")
    assert 0 < float(row["share"]) == pytest.approx(loaded["share"])
    patterns = {
        name: np.array([float(row["neurons"]) for row in rows("patterns.tsv", language="de", pattern=name)])
        for name in ("both_act", "both_nonact", "only_en_act", "only_tgt_act")
    }
    np.testing.assert_allclose(
        patterns["both_act"] + patterns["only_tgt_act"], loaded["active"].sum(2).mean(0)
    )
    np.testing.assert_allclose(sum(patterns.values()), 44)
    assert len(rows("language_activation.tsv")) == 2 * 2 * 3
    assert len(rows("held_out.tsv")) == 3 * 3
    assert len(rows("ablation.tsv")) == 3 * (1 + 3 * 3)

    (english,) = rows("language_activation.tsv", instruction="en", language="de", neuron_language="de")
    (test,) = rows("comparisons.tsv", language="de", neuron_language="de")
    assert float(test["delta"]) == pytest.approx(loaded["share"] - float(english["share"]))


def test_each_model_has_its_figures_in_every_format(runs):
    folder, _ = runs
    for suffix, start in (("pdf", b"%PDF"), ("wide.pdf", b"%PDF"), ("png", b"\x89PNG")):
        paths = sorted((folder / RESULTS / "figures").glob(f"*.{suffix}"))
        paths = [path for path in paths if path.name.split(".", 2)[2] == suffix]
        names = [re.sub(r"-\w+", "", path.name.removesuffix(f".{suffix}")) for path in paths]
        assert names == [
            f"{model}.{name}"
            for model in ("llama", "neox")
            for name in ("ablation", "language_neurons", "patterns")
        ]
        assert all(path.read_bytes().startswith(start) for path in paths)
