"""A visible GPU is either usable or refused. The GPUs here are faked."""

import subprocess
import sys

import pytest

from fake_gpus import fake_gpus
from taiyaku.config.errors import UserError
from taiyaku.models.devices import ask_driver, auto_precision, check_devices, check_environment


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Fake GPUs, and return a function that says how often torch has been asked about them."""
    monkeypatch.setenv("TAIYAKU_CACHE", str(tmp_path / "cache"))

    def install_gpus(**machine):
        for name, value in fake_gpus(tmp_path, **machine).items():
            monkeypatch.setenv(name, value)
        ask_driver.cache_clear()
        return lambda: len((tmp_path / "asked").read_text().split()) if (tmp_path / "asked").exists() else 0

    yield install_gpus
    ask_driver.cache_clear()


@pytest.mark.parametrize(
    ("capability", "precision"), [((7, 5), "float32"), ((8, 6), "bfloat16"), ((13, 0), "bfloat16")]
)
def test_auto_is_bfloat16_where_the_gpu_computes_in_it(install, capability, precision):
    install(capability=capability)
    assert auto_precision() == precision


def test_with_the_gpus_hidden_torch_is_not_asked(install, monkeypatch):
    asked = install(usable=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    check_devices()
    assert (auto_precision(), asked()) == ("float32", 0)


@pytest.mark.parametrize(
    ("machine", "message"),
    [
        ({"driver": "550.54.15", "usable": False}, r"CUDA 13\.0, can use none.*cu126 build.*550\.54\.15"),
        ({"driver": "575.57", "capability": (10, 0), "usable": False}, "--torch-backend cu128"),
        ({"driver": "470.82", "usable": False}, "too old for any supported torch"),
        ({"cuda": None, "usable": False}, "built without CUDA.*--torch-backend cu130"),
        ({"capability": (7, 0)}, r"no kernels for compute capability 7\.0.*--torch-backend cu126"),
        ({"usable": False}, "is new enough for it"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_refused_with_the_build_that_fits(install, machine, message):
    install(**machine)
    with pytest.raises(UserError, match=f"{message}.*on the CPU on purpose"):
        check_devices()


def test_a_name_that_is_no_gpu_is_refused(install, monkeypatch):
    install(count=1)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    with pytest.raises(UserError, match="2 GPUs are visible, but torch finds only 1"):
        check_devices()


def test_only_a_good_answer_is_remembered_and_only_for_its_driver(install):
    install(usable=False)
    with pytest.raises(UserError):
        check_devices()
    asked = install()
    check_devices()
    assert (auto_precision(), asked()) == ("bfloat16", 2)
    install(driver="550.54.15", usable=False)
    with pytest.raises(UserError, match="cu126"):
        check_devices()


def test_the_real_torch_is_asked_without_being_imported(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-00000000")
    program = """
import sys
from taiyaku.models.devices import check_devices
try:
    check_devices()
finally:
    print("torch" in sys.modules)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ended.stdout == "False\n"
    assert "1 GPU is visible, but torch" in ended.stderr


def test_a_side_environments_torch_is_checked_too_and_the_remedy_names_it(install, tmp_path):
    install(driver="535.104.05", usable=False)
    python = tmp_path / "python"
    python.symlink_to(sys.executable)
    with pytest.raises(UserError, match=rf"uv pip install --python {python} .*cu126"):
        check_environment(python)


@pytest.mark.parametrize(
    ("variables", "device"),
    [({}, "mps"), ({"CUDA_VISIBLE_DEVICES": ""}, "cpu"), ({"WORLD_SIZE": "2"}, "cpu")],
)
def test_mps_serves_one_process_unless_the_cpu_is_asked_for(monkeypatch, variables, device):
    from taiyaku.models.files.weights import best_device

    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert best_device().type == device
