import re

import pytest
import yaml

from taiyaku.cli.init import init_command
from taiyaku.cli.workflow import snakemake_words
from taiyaku.config.errors import UserError
from taiyaku.config.study import parse_study
from tiny_study import pair_lines
from workflows import ROOT, taiyaku


def test_the_config_and_profile_that_it_writes_run_once_the_corpus_is_there(tmp_path):
    printed = taiyaku("init", folder=tmp_path).stdout
    _, *words = printed.splitlines()[-1].split()
    assert "data/crawl.tsv does not exist" in taiyaku(*words, folder=tmp_path).stderr
    (tmp_path / "data").mkdir()
    (tmp_path / "data/crawl.tsv").write_text("".join(pair_lines(10, 0)))
    result = taiyaku(*words, "--dry-run", folder=tmp_path)
    assert re.search(r"^finetune +8$", result.stdout + result.stderr, re.MULTILINE)


def test_the_slurm_profile_plans_the_demo_without_a_python_warning(tmp_path):
    result = taiyaku("run", "--profile", "slurm", "--dry-run", "--quiet", "rules", folder=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "RuntimeWarning" not in result.stderr


def test_the_section_that_is_commented_out_is_valid():
    text = (ROOT / "configs/mine.yaml").read_text(encoding="utf-8")
    assert parse_study(yaml.safe_load(re.sub(r"(?m)^# (?=instructions:|  )", "", text))).instructions


def test_edits_are_kept_and_an_edited_profile_is_the_one_used(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert snakemake_words(["--profile", "slurm"])[-1] == str(ROOT / "profiles/slurm")
    init_command(["small"])
    for name in ("small.yaml", "profiles/slurm/config.yaml"):
        (tmp_path / name).write_text("edited")
    init_command(["small"])
    assert {(tmp_path / name).read_text() for name in ("small.yaml", "profiles/slurm/config.yaml")} == {
        "edited"
    }
    assert snakemake_words(["--profile", "slurm"])[-1] == "profiles/slurm"


def test_an_unknown_preset_lists_the_others():
    with pytest.raises(UserError, match=r"choose from .*paper-translation"):
        init_command(["../config"])
