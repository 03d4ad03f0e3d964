import gzip
import hashlib
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from file_server import serving
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Job
from taiyaku.data import download
from taiyaku.data.download import RemoteFile, fetch, locate
from taiyaku.data.transfer import RETRIES

CONTENT = random.Random(0).randbytes(1000)
NEWER = CONTENT[::-1]
SHA256 = hashlib.sha256(CONTENT).hexdigest()
CHECKSUMS = {"sha256": {"sha256": SHA256}, "md5": {"md5": hashlib.md5(CONTENT).hexdigest()}, "none": {}}
PAGE = b"\n<!DOCTYPE html>\n<html><body>Sign in to download</body></html>"


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("TAIYAKU_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TAIYAKU_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving({"a": CONTENT}) as server:
        server.waits = []
        monkeypatch.setattr("time.sleep", server.waits.append)
        yield server


def remote(server, checksum="sha256", **keys):
    return RemoteFile(name="set/a.tsv", url=f"{server.url}/a", **CHECKSUMS[checksum], **keys)


def ranges(server):
    return [asked for _, asked in server.requests]


@pytest.mark.parametrize("checksum", ["sha256", "md5"])
def test_a_file_is_downloaded_once_and_again_when_damaged(server, checksum):
    file = remote(server, checksum)
    assert locate(file) is None
    path = fetch(file)
    assert (path.read_bytes(), fetch(file), locate(file), len(server.requests)) == (CONTENT, path, path, 1)
    path.write_bytes(b"damaged")
    assert locate(file) is None
    assert fetch(file).read_bytes() == CONTENT


def test_two_runs_share_one_download(server):
    with ThreadPoolExecutor(4) as pool:
        assert {path.read_bytes() for path in pool.map(fetch, [remote(server)] * 4)} == {CONTENT}
    assert len(server.requests) == 1


def test_a_busy_server_is_asked_again_when_it_says(server):
    server.faults = [{"status": 429, "headers": {"Retry-After": "17"}}, {"status": 503}]
    assert fetch(remote(server)).read_bytes() == CONTENT
    assert (len(server.requests), server.waits[0]) == (3, 17)


@pytest.mark.parametrize(("checksum", "versions"), [("sha256", True), ("none", True), ("md5", False)])
def test_a_download_goes_on_however_often_the_connection_drops(server, checksum, versions):
    server.faults, server.versions = [{"drop_after": 100}] * 9, versions
    assert fetch(remote(server, checksum)).read_bytes() == CONTENT
    assert ranges(server) == [None, *(f"bytes={start}-" for start in range(100, 1000, 100))]


def test_a_begun_download_outlasts_an_outage(server):
    server.faults = [{"drop_after": 600}] + [{"hang_up": True}] * (2 * RETRIES)
    assert (fetch(remote(server)).read_bytes(), ranges(server)[-1]) == (CONTENT, "bytes=600-")


def test_a_partial_answer_need_not_repeat_the_version(server):
    server.faults = [{"drop_after": 600}, {"drop_after": 100, "headers": {"ETag": ""}}]
    assert fetch(remote(server, "none")).read_bytes() == CONTENT
    assert ranges(server) == [None, "bytes=600-", "bytes=700-"]


def test_a_later_run_goes_on_where_a_failed_one_stopped(server):
    server.faults = [{"drop_after": 600}] + [{"drop_after": 0}] * (RETRIES + 1)
    with pytest.raises(UserError, match=r"could not download set/a\.tsv .*keeps breaking.*try again"):
        fetch(remote(server, "none"))
    assert locate(remote(server, "none")) is None
    assert (fetch(remote(server, "none")).read_bytes(), ranges(server)[-1]) == (CONTENT, "bytes=600-")


@pytest.mark.parametrize(
    ("lacks", "faults", "result"),
    [
        ("ranges", [], CONTENT),
        ("versions", [{"body": NEWER}], NEWER),
        ("nothing", [{"body": NEWER}], NEWER),
        ("nothing", [{"body": NEWER, "ignore_if_range": True}, {"body": NEWER}], NEWER),
        ("nothing", [{"status": 416}], CONTENT),
        ("nothing", [{"headers": {"Content-Range": "bytes 0-399/1000"}}], CONTENT),
        ("nothing", [{"at_most": 100}], CONTENT),
    ],
    ids=["no ranges", "no versions", "changed", "If-Range ignored", "refused", "other range", "short range"],
)
def test_pieces_that_do_not_fit_are_never_joined(server, lacks, faults, result):
    server.ranges, server.versions = lacks != "ranges", lacks != "versions"
    server.faults = [{"drop_after": 600}, *faults]
    assert fetch(remote(server, "none")).read_bytes() == result


def test_a_wrong_checksum_gets_a_second_try_from_the_start(server):
    server.faults, server.versions = [{"drop_after": 600, "body": NEWER}], False
    assert fetch(remote(server)).read_bytes() == CONTENT
    assert ranges(server) == [None, "bytes=600-", None]


def test_an_archive_that_the_server_calls_gzip_encoded_stays_packed(server):
    packed = gzip.compress(CONTENT)
    server.faults = [{"body": packed, "headers": {"Content-Encoding": "x-gzip"}}]
    assert fetch(remote(server, "none")).read_bytes() == packed


@pytest.mark.parametrize(
    ("checksum", "fault", "requests", "message"),
    [
        ("sha256", {"status": 503}, RETRIES + 1, "could not download.*503"),
        ("sha256", {"hang_up": True}, RETRIES + 1, "could not download"),
        ("sha256", {"status": 404}, 1, "could not download.*404"),
        ("sha256", {"body": NEWER}, 2, f"did not send.*should be {SHA256}"),
        ("md5", {"body": NEWER}, 2, "did not send.*its MD5 is"),
        ("sha256", {"body": PAGE}, 2, "it is a web page"),
        ("none", {"body": PAGE}, 2, "it is a web page"),
        ("none", {"body": b'<?xml version="1.0"?><!-- proxy --><HTML lang="en">'}, 2, "it is a web page"),
        ("none", {"body": b"Denied", "headers": {"Content-Type": "text/html"}}, 2, "it is a web page"),
        ("none", {"body": b""}, 2, "it is empty"),
    ],
)
def test_a_lasting_fault_leaves_nothing_and_says_what_to_do(
    server, tmp_path, checksum, fault, requests, message
):
    server.faults = [fault] * 20
    with pytest.raises(UserError, match=f"{message}.*`urls`.*TAIYAKU_DATA"):
        fetch(remote(server, checksum))
    assert len(server.requests) == requests
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file() and path.stat().st_size]


def test_the_right_file_under_a_wrong_media_type_is_taken(server):
    server.faults = [{"headers": {"Content-Type": "text/html"}}]
    assert fetch(remote(server, "md5")).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("checksum", "wrong"), [("sha256", NEWER), ("md5", NEWER), ("none", PAGE)], ids=list(CHECKSUMS)
)
def test_the_data_folder_comes_first_and_is_verified(server, tmp_path, checksum, wrong):
    supplied = tmp_path / "data/set/a.tsv"
    supplied.parent.mkdir(parents=True)
    supplied.write_bytes(CONTENT)
    assert (fetch(remote(server, checksum)), server.requests) == (supplied, [])
    supplied.write_bytes(wrong)
    with pytest.raises(UserError, match="is not the published file"):
        fetch(remote(server, checksum))


def test_a_manual_file_is_asked_for_and_never_requested(server):
    with pytest.raises(UserError, match=r"Sign the form; save it as set/a\.tsv .*TAIYAKU_DATA"):
        fetch(remote(server, manual="Sign the form."))
    assert server.requests == []


def test_the_stage_leaves_only_a_receipt(server, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    download.run(download.StageSettings(files=[remote(server)]), Job(out=out, work=tmp_path))
    assert [json.loads(path.read_text()) for path in out.iterdir()] == [{"set/a.tsv": SHA256}]
    assert locate(remote(server)).read_bytes() == CONTENT


def test_a_job_that_does_not_fetch_names_a_lost_file_and_asks_no_server(server, monkeypatch):
    monkeypatch.setenv("TAIYAKU_OFFLINE", "1")
    with pytest.raises(UserError, match="--forcerun download"):
        fetch(remote(server))
    assert server.requests == []


@pytest.mark.parametrize(
    ("name", "content"),
    [("set/a.en", CONTENT), ("set/a.gz", gzip.compress(CONTENT, mtime=0))],
    ids=["text", "packed"],
)
def test_a_file_that_is_published_packed_is_kept_as_its_name_says(server, name, content):
    with serving({"a.gz": gzip.compress(CONTENT, mtime=0)}) as packed:
        file = RemoteFile(name=name, url=f"{packed.url}/a.gz", sha256=hashlib.sha256(content).hexdigest())
        assert fetch(file).read_bytes() == content
