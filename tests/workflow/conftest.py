import shutil

import pytest

from tiny_study import STUDY, write_inputs
from workflows import snakemake


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The folder of a finished run of the tiny study, which no test may change."""
    folder = tmp_path_factory.mktemp("a run's $folder")
    write_inputs(folder)
    snakemake(folder, STUDY)
    return folder


@pytest.fixture
def moved(finished, tmp_path):
    """A copy of it in another place."""
    return shutil.copytree(finished, tmp_path / "moved")
