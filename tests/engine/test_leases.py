"""GPUs are leased by name, so the tests need none."""

import os
import select
import subprocess
import sys

import pytest

from taiyaku.config.errors import UserError
from taiyaku.config.study import parse_study
from taiyaku.engine.locks import lease_gpus
from taiyaku.models.devices import visible_gpus
from taiyaku.plan.commands import model_threads

JOB = """
import sys
from taiyaku.engine.locks import lease_gpus
with lease_gpus(int(sys.argv[1])):
    sys.stdin.read()
"""


@pytest.fixture
def start(tmp_path):
    jobs = []

    def start_job(count, **variables):
        env = os.environ | {"CUDA_VISIBLE_DEVICES": "5,2,7", "TAIYAKU_CACHE": str(tmp_path)} | variables
        words = [sys.executable, "-u", "-c", JOB, str(count)]
        jobs.append(
            subprocess.Popen(words, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )
        return jobs[-1]

    yield start_job
    for job in jobs:
        job.kill()
        job.wait()


def leased(job):
    return job.stdout.readline().strip().removeprefix("CUDA_VISIBLE_DEVICES=").split(",")


def test_parallel_jobs_get_their_own_gpus_and_a_dead_jobs_are_freed(start):
    pair, single = start(2), start(1)
    held = leased(pair)
    assert sorted(held + leased(single)) == ["2", "5", "7"]
    waiting = start(2)
    assert not select.select([waiting.stdout], [], [], 1.5)[0]
    pair.kill()
    assert sorted(leased(waiting)) == sorted(held)


def test_slurm_jobs_keep_the_schedulers_list_though_their_numbers_are_the_same(start):
    jobs = [start(2, CUDA_VISIBLE_DEVICES="0,1", SLURM_JOB_ID=number) for number in "12"]
    assert [leased(job) for job in jobs] == [["0", "1"]] * 2


def test_a_job_that_could_never_get_its_gpus_says_so(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    with pytest.raises(UserError, match=r"resources\.devices is 2, but this job can see 1"), lease_gpus(2):
        pass


@pytest.mark.parametrize(("listed", "gpus"), [("", []), ("-1", []), ("1, GPU-a,-1,3", ["1", "GPU-a"])])
def test_the_visible_gpus_are_those_that_cuda_would_see(monkeypatch, listed, gpus):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    assert visible_gpus() == gpus


@pytest.mark.parametrize(
    ("listed", "devices", "threads"), [("", 1, 16), ("0,1,2,3", 1, 4), ("0,1,2,3", 2, 8)]
)
def test_cores_are_shared_out_by_gpu(monkeypatch, listed, devices, threads):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    assert model_threads(parse_study({"name": "a", "neurons": {}}), 16, devices) == threads
