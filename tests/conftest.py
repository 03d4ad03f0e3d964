import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests' downloads and digests out of the user's cache."""
    os.environ["TAIYAKU_CACHE"] = str(tmp_path_factory.mktemp("cache"))


def pytest_configure():
    # Tests change directory, and so do the workflows that they start.
    if os.environ.get("TAIYAKU_DATA"):
        os.environ["TAIYAKU_DATA"] = str(Path(os.environ["TAIYAKU_DATA"]).resolve())
    # Small models gain nothing from threads, and lose much when the cores are shared.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With `-n`, keep tests that share a fixture in one process, so that it is built once."""
    # These take longest, and started late they would leave the other processes idle.
    items.sort(key=lambda item: ("finished" not in item.fixturenames, item.path.stem != "test_slurm"))
    for item in items:
        item.add_marker(
            pytest.mark.xdist_group("finished" if "finished" in item.fixturenames else item.path.stem)
        )


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("TAIYAKU_DATA"):
        pytest.skip("needs TAIYAKU_DATA, a folder of the real data sets (see docs/reference/data.md)")
    folder = Path(os.environ["TAIYAKU_DATA"])
    # Most users set it for the few sets that need a licence. Tests read these two directly.
    if missing := [name for name in ("language-samples", "wmt22/systems") if not (folder / name).exists()]:
        pytest.skip(f"TAIYAKU_DATA lacks {', '.join(missing)}")
    return folder
