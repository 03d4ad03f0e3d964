"""What commit 4b304be stored is taken over, and a run asks before an upgrade trains anything again."""

import json
import re
import shutil

import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file

from recordings import FIRST_RELEASE, unpack
from taiyaku.config.errors import UserError
from taiyaku.config.stage import read_record
from taiyaku.data.corpus import Corpus, write_corpus
from taiyaku.data.digests import digest_path
from taiyaku.engine.request import Request
from taiyaku.engine.runner import run_stage
from taiyaku.engine.stages import STAGES, stage_of
from taiyaku.engine.store.entries import damage, entries, entry_of, is_usable
from taiyaku.engine.store.outputs import output_at, outputs_in, salvage, shelve
from taiyaku.engine.store.recipes import key_of, with_precision, write_json
from taiyaku.engine.store.retraining import Lineage, refuse_repeat
from taiyaku.engine.store.upkeep import adopt, choose, list_entries
from workflows import planned, snakemake, taiyaku


@pytest.fixture
def old(tmp_path):
    return unpack(FIRST_RELEASE, tmp_path)


def config(folder, name):
    return yaml.safe_load((folder / f"{name}.yaml").read_text())


def trainings(store):
    """The record of each finished training, which names its time and so differs if it is done again."""
    return {
        entry.name: read_record(entry / "done")
        for entry, recipe in entries(store)
        if stage_of(recipe).trains and (entry / "done").exists()
    }


def first(store, stage, finished=True):
    return next(
        (entry, recipe)
        for entry, recipe in entries(store)
        if recipe["stage"] == stage and (entry / "done").exists() == finished
    )


def test_results_and_a_checkpoint_are_taken_over_without_a_command(old):
    results, study = old / "results/mine", config(old, "longer")
    before, (halfway, _) = trainings(results / "store"), first(results / "store", "finetune", finished=False)
    decoded = read_record(results / "translation/outputs/en-de.full/held.en-de")
    snakemake(old, study)

    after = trainings(results / "store")
    resumed = after.pop(halfway.name)["facts"]
    assert after == before
    assert 0 < resumed["resumed_from"] < resumed["steps"]
    weights = load_file(results / "translation/models/en-de.long/adapter_model.safetensors")
    for name, expected in load_file(old / "long.safetensors").items():
        np.testing.assert_allclose(weights[name], expected, atol=1e-4)
    assert read_record(results / "translation/outputs/en-de.full/held.en-de") == decoded
    assert (results / "translation/outputs/en-de.full/held.en-de/hypotheses.txt").read_text().count("\n") == 6
    assert not (results / "translation/tokenised").exists()  # Its stage is gone, so it waits to be freed.
    assert "en-de.long" in (results / "report.html").read_text()
    assert planned(old, study) == {}


def test_a_fix_that_changes_the_data_stops_and_asks_and_the_old_data_can_be_kept(old):
    results, study = old / "results/leaky", config(old, "leaky")
    before = trainings(results / "store")
    output = snakemake(old, study, "translation", check=False)
    assert re.search(
        r"version 2 of select_pairs\. .*punctuation.*1 of finetune, 1 of pretrain, 1 of small_model"
        r", which took.*`taiyaku store adopt results/leaky`.*retrain=true",
        output,
    )
    assert not (results / "translation/table.md").exists()
    assert taiyaku("store", "free", results, "--yes").returncode == 0
    assert trainings(results / "store") == before

    again = shutil.copytree(old, old.with_name(f"{old.name}-again"))
    snakemake(again, study, "results/leaky/translation/filtered", "--config", "retrain=true")
    dropped = read_record(again / "results/leaky/translation/filtered")["facts"]["dropped"]["held_out"]

    assert "1 of select_pairs" in taiyaku("store", "adopt", results).stdout
    snakemake(old, study, "translation")
    assert trainings(results / "store") == before
    assert read_record(results / "translation/filtered")["facts"]["dropped"]["held_out"] == dropped - 1
    assert "the data of an older version" in (results / "translation/table.md").read_text()


def rekey(entry, fingerprint):
    """File an entry as the release would have with that fingerprint."""
    recipe = json.loads((entry / "recipe.json").read_bytes()) | {"code": fingerprint}
    (entry / "recipe.json").write_text(json.dumps(recipe))
    return entry.rename(entry.with_name(key_of(recipe)))


def test_what_python_3_12_stored_is_found_too(old):
    entry, recipe = first(old / "results/mine/store", "pretrain")
    entry = rekey(entry, "015ed9425dbd59af")
    assert entry_of(entry.parent, recipe) == entry


@pytest.mark.parametrize("finished", [True, False])
def test_work_of_unknown_code_is_asked_about_and_can_be_adopted(old, finished):
    store = old / "results/mine/store"
    entry, asked = first(store, "finetune", finished)
    recipe = asked | {"settings": with_precision(asked["settings"], "float32")}
    entry = rekey(entry, "0123456789abcdef")
    with pytest.raises(UserError, match=r"code that no release had.*store adopt"):
        refuse_repeat(store, recipe, asked["settings"])
    (store / key_of(recipe) / "work").mkdir(parents=True)  # as a rerun that was interrupted leaves it
    assert adopt(store, []) == ["finetune"]
    refuse_repeat(store, recipe, asked["settings"])
    assert is_usable(entry_of(store, recipe)) if finished else entry_of(store, recipe) == entry


def test_a_raised_version_of_training_says_what_changed_and_what_it_costs(old, monkeypatch):
    store = old / "results/mine/store"
    _, recipe = first(store, "pretrain")
    monkeypatch.setitem(STAGES, "pretrain", STAGES["pretrain"]._replace(version=2, change="Decay is fixed."))
    with pytest.raises(
        UserError, match=r"Decay is fixed\. .*1 of pretrain, which took \d\d:\d\d of CPU time"
    ):
        refuse_repeat(store, recipe | {"code": "2"}, recipe["settings"])


def test_a_cpus_result_does_not_answer_for_a_gpu(old):
    store = old / "results/mine/store"
    entry, recipe = first(store, "pretrain")
    asked = read_record(entry / "done")["settings"]
    assert (asked["training"]["precision"], recipe["settings"]["training"]["precision"]) == (
        "auto",
        "float32",
    )
    on_gpu = recipe | {"settings": with_precision(asked, "bfloat16")}
    assert not is_usable(entry_of(store, on_gpu))
    with pytest.raises(UserError, match="set `precision: float32`"):
        refuse_repeat(store, on_gpu, asked)
    refuse_repeat(store, on_gpu, on_gpu["settings"])


@pytest.mark.parametrize(
    ("stage", "name", "named"),
    [("pretrain", "model.safetensors", True), ("translate", "segments.jsonl", False)],
)
def test_damage_is_noticed_although_the_release_kept_no_manifests(old, stage, name, named):
    store = old / "results/mine/store"
    assert [entry for entry, _ in entries(store) if damage(entry)] == []
    entry, _ = first(store, stage)
    file = entry / "done" / name
    file.chmod(0o644)
    file.write_bytes(file.read_bytes()[:200])
    assert damage(entry) == [file if named else file.parent]


def test_results_without_their_store_give_it_back_their_models(old):
    store = old / "results/mine/store"
    before, (_, recipe) = trainings(store), first(store, "pretrain")
    for name in ("store", "logs"):
        shutil.rmtree(store.with_name(name))
    for output in outputs_in(store, or_perhaps=True):
        salvage(output, store)
    assert trainings(store) == before
    assert {entry.state for entry in list_entries(store)} == {"in use"}
    corpus = output_at(store.parent / "translation/filtered", store)
    assert len(Lineage(store).trainings()[corpus.stamp["digest"]]) == 3
    assert is_usable(entry_of(store, recipe))


def test_a_users_copy_of_a_model_is_not_taken_for_an_output(old):
    results = old / "results/mine"
    stamped = {path.parent for path in results.rglob(".outcome.json")}
    for copy in ("translation/models/en-de.full-backup", "best"):
        shutil.copytree(results / "translation/models/en-de.full", results / copy)
    assert {output.folder for output in outputs_in(results / "store")} == stamped


def test_an_older_corpus_is_kept_for_the_models_that_reach_it_only_through_packed_tokens(old):
    store = old / "results/mine/store"
    shelf = shelve(output_at(store.parent / "translation/filtered", store), store)
    assert shelf.parent not in [entry.folder for entry in choose(list_entries(store), [])]
    assert adopt(store, []) == ["select_pairs"]


def test_cheap_work_that_nothing_can_vouch_for_is_done_again(old):
    store = old / "results/mine/store"
    shutil.rmtree(store / "outcomes")
    assert [is_usable(first(store, stage)[0]) for stage in ("translate", "pretrain")] == [False, True]


def test_a_dev_set_that_chose_a_checkpoint_and_overlaps_a_test_set_can_be_kept_whole(old):
    store, data = old / "results/mine/store", old / "results/mine/translation"
    entry, recipe = first(store, "pretrain")
    recipe["settings"]["training"]["keep"] = "best"
    write_json(entry / "recipe.json", recipe)
    inputs = {"dev": [data / "filtered"], "tests": [store_test_set(data)]}
    request = Request("dev_pairs", {"key": "pretrain.dev"}, data / "dev/pretrain", inputs, store=store)
    with pytest.raises(UserError, match=r"leave the dev set.*1 of pretrain.*store adopt"):
        run_stage(request)
    assert adopt(store, []) == ["dev_pairs"]
    shutil.rmtree(request.out)
    run_stage(request)
    assert digest_path(request.out) == digest_path(data / "filtered")


def store_test_set(data):
    (data / "overlapping").mkdir()
    write_corpus([next(Corpus(data / "filtered").pairs(("en", "de")))], data / "overlapping", ("en", "de"))
    return data / "overlapping"
