import os
import stat
from pathlib import Path

import pytest

from taiyaku.config.errors import UserError
from taiyaku.data.destinations import Destination, Kind

NOTE = Kind("a note", lambda path: path.read_text().startswith("note"))


@pytest.fixture(autouse=True)
def in_a_folder_with_umask_027(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o027)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("earlier", ["note 1", ""])
def test_a_file_of_the_same_kind_is_replaced_through_its_link_and_keeps_its_mode(earlier):
    Path("real").write_text(earlier)
    Path("real").chmod(0o600)
    Path("link").symlink_to("real")
    Path("stored").hardlink_to("real")
    Destination(Path("link"), NOTE).write_text("note 2")
    assert Path("link").is_symlink()
    assert (Path("real").read_text(), mode("real"), Path("stored").read_text()) == ("note 2", 0o600, earlier)
    assert names() == ["link", "real", "stored"]


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("other", NOTE, "is not a note"),
        ("binary", NOTE, "is not a note"),
        ("link", NOTE, "is not a note"),
        ("note", None, "exists already"),
        ("sealed", NOTE, "read-only"),
        ("alias", NOTE, "also an input"),
        ("model", NOTE, "is a folder"),
        ("model/new", NOTE, "is inside model"),
        ("other/new", NOTE, "is not a folder"),
        ("loop", NOTE, "cannot write"),
        ("/dev/fd/987", NOTE, "cannot write"),
    ],
)
def test_what_is_refused_before_any_work(name, kind, message):
    for each, content in {"other": b"x", "binary": b"\xff", "note": b"note", "sealed": b"note"}.items():
        Path(each).write_bytes(content)
    Path("sealed").chmod(0o444)
    Path("input").write_text("note")
    Path("alias").hardlink_to("input")
    Path("link").symlink_to("other")
    Path("loop").symlink_to("loop")
    Path("model").mkdir()
    with pytest.raises(UserError, match=message):
        Destination(Path(name), kind, [Path("input"), Path("model"), Path("missing")])


@pytest.mark.parametrize(
    ("mishap", "raised"), [(OSError(28, "No space"), UserError), (KeyboardInterrupt, KeyboardInterrupt)]
)
@pytest.mark.parametrize("name", ["note", "new"])
def test_a_failed_write_leaves_things_as_they_were(name, mishap, raised):
    def write():
        with Destination(Path(name), NOTE).writing() as path:
            path.write_text("no")
            raise mishap

    Path("note").write_text("note 1")
    with pytest.raises(raised):
        write()
    assert (names(), Path("note").read_text()) == (["note"], "note 1")


def test_a_file_that_appears_during_the_work_stays():
    destination = Destination(Path("out"), NOTE)
    Path("out").write_text("mine")
    with pytest.raises(UserError, match="is not a note"):
        destination.write_text("note")
    assert Path("out").read_text() == "mine"


def test_new_files_and_folders_follow_the_umask():
    destination = Destination(Path("new/file"))
    assert not names()
    destination.write_text("note")
    with Destination(Path("new/folder"), folder=True).writing() as folder:
        (folder / "weights").touch(0o600)
    assert [mode(f"new/{name}") for name in ("file", "folder", "folder/weights")] == [0o640, 0o750, 0o640]


def test_a_pipe_is_written_to_and_stays_a_pipe():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        Destination(Path("pipe"), NOTE).write_text("note")
        assert reader.read() == "note"
    assert Path("pipe").is_fifo()


def test_redirected_standard_output_is_added_to(capfd):
    os.write(1, b"before, ")
    Destination(Path("/dev/stdout"), NOTE).write_text("note")
    os.write(1, b", after")
    assert capfd.readouterr().out == "before, note, after"
