import subprocess
import sys

import pytest

from workflows import ROOT


@pytest.mark.slow
def test_every_step_is_measured_at_each_size_and_the_projection_is_marked():
    words = [sys.executable, "-m", "benchmarks.scale", "--pairs", "200", "400"]
    printed = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in printed.splitlines()[2:]]
    assert [row[:2] for row in rows] == [
        [step, size]
        for step in ("import", "select", "pack monolingual", "pack mix")
        for size in ("200", "400", "25,000,000 (projected)")
    ]
