import shutil

import pytest

from taiyaku.config.stage import FORMAT_VERSION, RECORD
from taiyaku.engine.store.entries import entry_of, finish, is_usable
from taiyaku.engine.store.recipes import key_of, read_json, write_json
from taiyaku.engine.store.sharing import borrow

RECIPE = {"stage": "pretrain", "settings": {}, "code": "1", "inputs": {}}


def finished_in(store, **record):
    def make(out, work):
        (out / "weights").write_text("trained")
        write_json(out / RECORD, RECIPE | {"format_version": FORMAT_VERSION, "key": key_of(RECIPE)} | record)

    finish(store / key_of(RECIPE), RECIPE, make)
    return store / key_of(RECIPE) / "done"


def test_borrowed_work_outlives_the_study_that_lent_it(tmp_path):
    done, store = finished_in(tmp_path / "results/a/store"), tmp_path / "results/b/store"
    assert borrow(store, RECIPE | {"settings": {"seed": 1}}) is None
    assert borrow(store, RECIPE) == tmp_path / "results/a"
    assert (entry_of(store, RECIPE) / "done/weights").samefile(done / "weights")
    assert borrow(store, RECIPE) is None
    shutil.rmtree(tmp_path / "results/a")
    assert is_usable(entry_of(store, RECIPE))


@pytest.mark.parametrize(
    "record", [{"adopted_from": [{"code": "0"}]}, {"format_version": FORMAT_VERSION + 1}]
)
def test_adopted_and_newer_work_is_not_lent(tmp_path, record):
    finished_in(tmp_path / "results/a/store", **record)
    assert borrow(tmp_path / "results/b/store", RECIPE) is None


@pytest.mark.parametrize(
    ("noted", "expected"), [("../../pretrained/a+seed-1", "../../pretrained/a"), ("../../base",) * 2]
)
def test_an_adapter_follows_its_base_to_another_name(tmp_path, noted, expected):
    """The second lies on top of another adapter, and names the base of both."""
    store, files = tmp_path / "results/a/store", ("taiyaku.json", "adapter_config.json")
    old, new = (
        RECIPE
        | {"settings": {"adapter": {"base": f"../../pretrained/{name}"}}, "inputs": {"model": ["digest"]}}
        for name in ("a+seed-1", "a")
    )

    def make(out, work):
        for name in files:
            write_json(out / name, {"path": noted})
        write_json(out / RECORD, old | {"format_version": FORMAT_VERSION, "key": key_of(old)})

    finish(store / key_of(old), old, make)
    assert borrow(store, new | {"inputs": {"model": ["another"]}}) is None
    assert borrow(store, new)
    assert [read_json(entry_of(store, new) / "done" / name)["path"] for name in files] == [expected] * 2
    assert read_json(entry_of(store, new) / "done" / RECORD)["key"] == key_of(new)
    assert is_usable(entry_of(store, old)) and is_usable(entry_of(store, new))


def test_damaged_work_is_passed_over_for_a_whole_copy(tmp_path):
    weights = finished_in(tmp_path / "results/a/store") / "weights"
    weights.chmod(0o644)
    weights.write_text("edited!")
    finished_in(tmp_path / "results/c/store")
    assert borrow(tmp_path / "results/b/store", RECIPE) == tmp_path / "results/c"
