import os
import threading

import pyarrow.parquet as pq
import pytest

from taiyaku.data.digests import digest_path
from taiyaku.engine.store.entries import damage, obtain
from taiyaku.engine.store.recipes import key_of
from tiny import store_pairs

RECIPE = {"stage": "pretrain", "settings": {}, "code": "1", "inputs": {}}


def test_failed_work_is_not_finished_but_keeps_its_checkpoints(tmp_path):
    def fail(out, work):
        (out / "half").touch()
        (work / "checkpoint").write_text("step 5")
        raise OSError

    with pytest.raises(OSError):
        obtain(tmp_path / "store" / key_of(RECIPE), RECIPE, fail, tmp_path / "first")
    assert not (tmp_path / "first").exists()

    def finish(out, work):
        (out / "model").write_text((work / "checkpoint").read_text())

    assert not obtain(tmp_path / "store" / key_of(RECIPE), RECIPE, finish, tmp_path / "second")
    assert obtain(tmp_path / "store" / key_of(RECIPE), RECIPE, fail, tmp_path / "third")
    assert [(path.name, path.read_text()) for path in (tmp_path / "third").iterdir()] == [("model", "step 5")]
    assert (tmp_path / "third/model").samefile(tmp_path / "second/model")
    assert {path.name for path in (tmp_path / "store" / key_of(RECIPE)).iterdir()} == {
        "done",
        "lock",
        "manifest.json",
        "recipe.json",
    }


def test_a_second_request_waits_for_the_first(tmp_path):
    found = []
    second = threading.Thread(
        target=lambda: found.append(obtain(tmp_path / "entry", RECIPE, None, tmp_path / "second"))
    )

    def make(out, work):
        second.start()
        second.join(0.3)
        (out / "model").touch()

    obtain(tmp_path / "entry", RECIPE, make, tmp_path / "first")
    second.join()
    assert found == [True]


@pytest.mark.parametrize("size", [10, 9 << 20])
def test_a_digest_follows_content_and_not_times_or_places(tmp_path, size):
    (tmp_path / "a").mkdir()
    file = tmp_path / "a/weights"
    file.write_bytes(b"x" * size)
    before = digest_path(tmp_path / "a")
    os.utime(file, (5, 5))
    (tmp_path / "a/.snakemake_timestamp").touch()
    assert digest_path((tmp_path / "a").rename(tmp_path / "b")) == before
    (tmp_path / "b/weights").write_bytes(b"y" * size)
    os.utime(tmp_path / "b/weights", (5, 5))
    assert digest_path(tmp_path / "b") != before


def test_a_digest_of_pairs_follows_the_rows_and_not_how_pyarrow_wrote_them(tmp_path):
    folder = store_pairs(tmp_path / "a/train", [("a", "b")])
    before = digest_path(folder.parent)
    shard = folder / "pairs-00000.parquet"
    pq.write_table(pq.read_table(shard), shard, compression="none")
    assert digest_path(folder.parent) == before
    assert digest_path(store_pairs(tmp_path / "b/train", [("a", "c")]).parent) != before


def store_weights(tmp_path, size=2 << 20):
    def make(out, work):
        (out / "weights").write_bytes(b"x" * size)
        (out / "weights").chmod(0o600)

    obtain(tmp_path / "entry", RECIPE, make, tmp_path / "out")
    return tmp_path / "entry/done/weights"


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o444), (0o027, 0o440), (0o077, 0o400)])
def test_stored_files_are_read_only_within_the_umask(tmp_path, umask, mode):
    before = os.umask(umask)
    try:
        assert store_weights(tmp_path).stat().st_mode & 0o777 == mode
    finally:
        os.umask(before)


def test_large_files_are_read_only_when_their_time_has_changed(tmp_path, monkeypatch):
    weights = store_weights(tmp_path)
    with monkeypatch.context() as patch:
        patch.delattr("taiyaku.engine.store.recipes.digest_file")
        assert damage(tmp_path / "entry") == []
    os.utime(weights, (5, 5))
    assert damage(tmp_path / "entry") == []
    weights.chmod(0o644)
    weights.write_bytes(b"y" * (2 << 20))
    assert damage(tmp_path / "entry") == [weights]


def test_a_damaged_entry_is_made_again_and_not_linked_back(tmp_path):
    store_weights(tmp_path, 10).unlink()
    assert not obtain(tmp_path / "entry", RECIPE, lambda out, _: (out / "new").touch(), tmp_path / "again")
    assert [path.name for path in (tmp_path / "again").iterdir()] == ["new"]
