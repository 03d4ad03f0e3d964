import random
import tarfile
from functools import partial

import pytest

from archives import tar_of, zip_of
from taiyaku.config.errors import UserError
from taiyaku.data.formats import lines
from taiyaku.data.formats.lines import extract_members

NOISE = random.Random(0).randbytes(200_000)
MEMBERS = {"../outside": "x", "./set/a.txt": "あ\n", "set/weights": NOISE, "set/unwanted": "x"}
KINDS = {"a.tar.gz": tar_of, "a.tgz": tar_of, "a.tar": partial(tar_of, compression=False), "a.zip": zip_of}


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", KINDS)
def test_only_the_named_members_are_written(saved, tmp_path, name):
    targets = {"set/weights": tmp_path / "out/w", "set/a.txt": tmp_path / "out/deep/a"}
    extract_members(saved(name, KINDS[name](MEMBERS)), targets)
    assert [target.read_bytes() for target in targets.values()] == [NOISE, "あ\n".encode()]
    assert files_in(tmp_path) == {name, "out/w", "out/deep/a"}


def flipped(packed):
    middle = len(packed) // 2
    return packed[:middle] + bytes([packed[middle] ^ 1]) + packed[middle + 1 :]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tgz", tar_of({"set/a.txt": "a"}), "holds no set/weights"),
        ("a.zip", zip_of({"set/a.txt": "a"}), "holds no set/weights"),
        ("a.tgz", tar_of(MEMBERS)[:100_000], "cut short"),
        ("a.tgz", flipped(tar_of(MEMBERS)), "damaged"),
        ("a.tar", tar_of(MEMBERS, False)[:100_000], "not a whole tar or zip archive"),
        ("a.zip", zip_of(MEMBERS)[:100_000], "not a whole tar or zip archive"),
        ("a.zip", flipped(zip_of(MEMBERS)), "not a whole tar or zip archive"),
        ("a.tgz", b"<html>Not found</html>", "not a whole tar or zip archive"),
        ("a.tgz", b"", "not a whole tar or zip archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_archive_writes_nothing(saved, tmp_path, name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        extract_members(saved(name, content), {"set/a.txt": tmp_path / "a", "set/weights": tmp_path / "w"})
    assert files_in(tmp_path) == {name}


def test_a_link_is_not_followed(saved, tmp_path):
    link = tarfile.TarInfo("a")
    link.type, link.linkname = tarfile.SYMTYPE, str(saved("private", "text"))
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(link)
    with pytest.raises(UserError, match="a is a folder or a link"):
        extract_members(tmp_path / "a.tar", {"a": tmp_path / "out"})


@pytest.mark.parametrize(("pack", "big"), [(tar_of, "a"), (zip_of, "a"), (tar_of, "skipped")])
def test_an_archive_that_unpacks_out_of_proportion_is_refused(saved, tmp_path, pack, big):
    archive = saved("archive", pack({big: bytes(34 << 20)}))
    with pytest.raises(UserError, match="unpacks to over 300 times"):
        extract_members(archive, {"a": tmp_path / "out"})


def test_an_archive_of_too_many_members_is_refused(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_MEMBERS", 3)
    with pytest.raises(UserError, match="limit of 3 members"):
        extract_members(saved("a.tgz", tar_of(MEMBERS)), {"set/a.txt": tmp_path / "out"})
