"""Run the real Snakemake, in a folder of the test's own."""

import re
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]


def snakemake(folder, config, *arguments, check=True):
    """`config` is a mapping, or None for the demo."""
    words = [
        sys.executable,
        "-m",
        "snakemake",
        *arguments,
        "-s",
        ROOT / "Snakefile",
        "-d",
        folder,
        "--cores",
        "2",
    ]
    if config is not None:
        (folder / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
        words += ["--configfile", folder / "study.yaml"]
    result = subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert (result.returncode == 0) == check, result.stdout[-5000:]
    return result.stdout


def planned(folder, config, *arguments):
    """The number of jobs of each rule that a dry run lists."""
    output = snakemake(folder, config, *arguments, "--dry-run", "--quiet", "rules")
    counts = {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)}
    assert counts or "Nothing to be done" in output, output
    return {rule: count for rule, count in counts.items() if rule not in ("all", "total")}


def taiyaku(*arguments, stdin=""):
    words = [sys.executable, "-m", "taiyaku", *map(str, arguments)]
    return subprocess.run(words, input=stdin, capture_output=True, encoding="utf-8")
