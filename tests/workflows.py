"""Run the real Snakemake, in a folder of the test's own."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import yaml

from offline import network_refused

ROOT = Path(__file__).parents[1]


def snakemake_words(folder, config, *arguments, root=ROOT):
    """`config` is a mapping, or None for the demo."""
    words = [sys.executable, "-m", "snakemake", *arguments, "-s", root / "Snakefile", "-d", folder]
    words += [] if "--cores" in arguments else ["--cores", "2"]
    if config is not None:
        (folder / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
        words += ["--configfile", folder / "study.yaml"]
    return words


def snakemake(folder, config, *arguments, check=True, root=ROOT):
    words = snakemake_words(folder, config, *arguments, root=root)
    # So every stage that any test runs through the workflow shows that it needs no network.
    with network_refused(folder) as variables:
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        result = subprocess.run(words, cwd=folder, env=os.environ | variables, **options)
    assert (result.returncode == 0) == check, result.stdout[-5000:]
    return result.stdout


def planned(folder, config, *arguments, root=ROOT):
    """The number of jobs of each rule that a dry run lists."""
    output = snakemake(folder, config, *arguments, "--dry-run", "--quiet", "rules", root=root)
    counts = {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)}
    assert counts or "Nothing to be done" in output, output
    return {rule: count for rule, count in counts.items() if rule not in ("all", "total")}


def wait_for(condition, process, seconds=240, pause=0.05):
    """Return the condition's first true value, which must come while the process runs."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert process.poll() is None, "the process ended first"
        assert time.monotonic() < deadline
        time.sleep(pause)
    return value


def taiyaku(*arguments, stdin="", folder=None):
    words = [sys.executable, "-m", "taiyaku", *map(str, arguments)]
    return subprocess.run(words, input=stdin, capture_output=True, encoding="utf-8", cwd=folder)
