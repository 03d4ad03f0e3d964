"""A job that a warm process forks behaves as one that started afresh."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

import taiyaku
from workflows import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has warm processes")

STAGE = """
import os, time
from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Stage

STAGE = Stage("probe")
IMPORTED_BY, WORD = os.getpid(), "old"

class StageSettings(Settings):
    do: str

def run(settings, job):
    (job.out / "draft").write_text(f"{os.getpid()} {IMPORTED_BY} {WORD} {os.environ['MARK']}")
    (job.out / "draft").rename(job.out / "seen")
    if settings.do == "fail":
        raise UserError("as asked")
    time.sleep(300 * (settings.do == "wait"))
    return {}
"""
RUN = """
import os, sys
from pathlib import Path
from taiyaku.engine.request import Request
from taiyaku.engine.warm import warm_up
warm_up([Request("probe", {}, Path(), threads=1)] * 3, {})
print(os.environ["TAIYAKU_WARM"], flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    root = tmp_path_factory.mktemp("package")
    shutil.copytree(Path(taiyaku.__file__).parent, root / "taiyaku")
    (root / "taiyaku/models/probe.py").write_text(STAGE)
    return root


@contextmanager
def running(package, folder):
    """Yield the run's process, and a function that starts a job and returns what that saw."""
    variables = os.environ | {"PYTHONPATH": str(package)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", RUN], env=variables, **pipes) as run:
        variables["TAIYAKU_WARM"] = run.stdout.readline().strip()

        def start(name, do):
            words = ["stage", "probe", "--settings", f'{{"do": "{do}"}}', "--out", name, "--threads", "1"]
            job = subprocess.Popen(
                [sys.executable, "-m", "taiyaku", *words],
                cwd=folder,
                env=variables | {"MARK": name},
                stderr=subprocess.PIPE,
                text=True,
            )
            if do != "wait":
                job.wait()
            wait_for((folder / name / "seen").exists, job)
            worker, importer, *others = (folder / name / "seen").read_text().split()
            return job, int(worker), int(importer), others

        yield run, start


def test_a_fork_has_its_jobs_folder_variables_streams_and_status(package, tmp_path):
    with running(package, tmp_path) as (_, start):
        done, worker, importer, seen = start("first", "end")
        assert (done.returncode, seen) == (0, ["old", "first"])
        assert len({done.pid, worker, importer}) == 3
        failed, _, same_importer, seen = start("second", "fail")
        assert (failed.returncode, same_importer, seen[1]) == (1, importer, "second")
        assert failed.stderr.read() == "Error: probe second: as asked\n"
    assert not psutil.pid_exists(importer)


@pytest.mark.parametrize(
    ("target", "number", "status"),
    [
        ("job", signal.SIGINT, 130),
        ("job", signal.SIGTERM, -15),
        ("job", signal.SIGKILL, -9),
        ("worker", signal.SIGKILL, -9),
    ],
)
def test_a_job_and_its_fork_end_together(package, tmp_path, target, number, status):
    with running(package, tmp_path) as (run, start):
        job, worker, _, _ = start("job", "wait")
        os.kill(job.pid if target == "job" else worker, number)
        assert job.wait(30) == status
        wait_for(lambda: not psutil.pid_exists(worker), run, 30)
        assert start("next", "end")[0].returncode == 0


def test_a_job_does_its_own_work_after_an_edit_or_once_the_warm_process_is_gone(package, tmp_path):
    with running(package, tmp_path) as (_, start):
        importer = start("first", "end")[2]
        (package / "taiyaku/models/probe.py").write_text(STAGE.replace('"old"', '"edited"'))
        try:
            job, worker, _, seen = start("second", "end")
        finally:
            (package / "taiyaku/models/probe.py").write_text(STAGE)
        assert (worker, seen[0]) == (job.pid, "edited")
        os.kill(importer, signal.SIGKILL)
        job, worker, _, _ = start("third", "end")
        assert (job.returncode, worker) == (0, job.pid)
