"""Nothing but fetching uses the network. The hub here is a server on loopback, and CUDA is faked."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import transformers
from packaging.version import Version

from combinations import Study
from file_server import serving
from offline import network_refused
from taiyaku.config.errors import UserError
from taiyaku.config.stage import go_offline
from taiyaku.models.environment import python_of
from taiyaku.plan.commands import ROOT

# The commands and `import taiyaku` have no stage's variables to keep them offline.
WORK = """
import io, sys
from pathlib import Path
from combinations import Study
from taiyaku.cli.main import main

def command(*words):
    sys.argv, sys.stdin = ["taiyaku", *map(str, words)], io.TextIOWrapper(io.BytesIO(b"the cat\\n"))
    try:
        main()
    except SystemExit as end:
        assert not end.code, end.code

def use(method):
    start = study.pretrain(method, method, epochs=1)
    tuned = study.finetune(f"{method}.tuned", method, start, epochs=1)
    command("translate", tuned, "--pair", "en-ja", "--max-new-tokens", 2)
    command("export", tuned, "--out", f"{method}.export")
    return tuned

study = Study(Path.cwd(), "llama")
use("full"), use("lora")
assert "bitsandbytes" not in sys.modules

# Only on a CPU with AVX512-BF16 does bitsandbytes ask the hub, while it is imported.
from importlib.machinery import SourceFileLoader
def as_on_such_a_cpu(loader, module, execute=SourceFileLoader.exec_module):
    execute(loader, module)
    if module.__name__ == "bitsandbytes.functional":
        own, first = module.has_avx512bf16, iter([True])
        module.has_avx512bf16 = lambda: next(first, False) or own()
SourceFileLoader.exec_module = as_on_such_a_cpu

from taiyaku.models.files.loading import load_model
layers = {type(layer).__module__ for layer in load_model(use("qlora"), None).modules()}
assert "peft.tuners.lora.bnb" in layers
assert hasattr(sys.modules["bitsandbytes.backends.cpu.ops"], "gemm_4bit_forward_kernel")
"""


@pytest.fixture
def python(tmp_path):
    """Return a function that runs Python under the guard, and returns what the hub was asked for."""
    with serving({}) as hub, network_refused(tmp_path) as guard:
        guard["PYTHONPATH"] += os.pathsep + str(Path(__file__).parents[1])
        variables = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hub"), "CUDA_VISIBLE_DEVICES": ""}
        environment = {name: value for name, value in os.environ.items() if "OFFLINE" not in name}
        # A Translator in an earlier test has set it.
        environment.pop("USE_HUB_KERNELS", None)

        def run(*words):
            words = [sys.executable, *map(str, words)]
            env = environment | guard | variables
            ended = subprocess.run(words, env=env, cwd=tmp_path, capture_output=True, text=True)
            assert ended.returncode == 0, ended.stderr[-3000:]
            return hub.requests

        yield run


def test_training_translating_and_exporting_ask_for_nothing_and_only_qlora_needs_bitsandbytes(python):
    assert python("-c", WORK) == []


@pytest.mark.skipif(
    Version(transformers.__version__) < Version("5.27"), reason="it may fetch nothing unasked"
)
@pytest.mark.parametrize("stage", ["pretrain", "fetch_model"])
def test_a_stage_that_does_not_fetch_is_offline_even_where_a_library_would_fetch(python, tmp_path, stage):
    program = """
import sys
from contextlib import suppress
from taiyaku.cli.stage import stage_command
from taiyaku.engine import runner

def careless_stage(request, note):
    import transformers
    with suppress(Exception):
        transformers.AutoModelForCausalLM.from_pretrained(sys.argv[2]).train()

runner.run_stage = careless_stage
stage_command([sys.argv[1], "--out", "out", "--settings", "{}"])
"""
    asked = python("-c", program, stage, Study(tmp_path, "llama").base)
    assert any("kernels" in path for path, _ in asked) == (stage == "fetch_model"), json.dumps(asked)


def test_the_guard_refuses_and_reports(tmp_path):
    # It raises the event that a connection would, and opens no socket.
    program = "import sys; sys.audit('socket.connect', None, ('host.invalid', 443))"
    with pytest.raises(AssertionError, match=r"connect host\.invalid"), network_refused(tmp_path) as guard:
        ended = subprocess.run([sys.executable, "-c", program], env=os.environ | guard, capture_output=True)
    assert b"the tests refuse the network" in ended.stderr


def test_an_offline_job_builds_no_environment(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | {"TAIYAKU_CACHE": str(tmp_path)})
    go_offline()
    with pytest.raises(UserError, match="--forcerun comet_environment"):
        python_of(ROOT / "envs/comet")
