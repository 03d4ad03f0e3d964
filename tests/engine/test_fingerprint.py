import subprocess
import sys
from pathlib import Path

import pytest

import taiyaku
from taiyaku.engine.fingerprint import closure, fingerprint
from taiyaku.engine.stages import STAGES


@pytest.mark.parametrize("stage", [name for name, stage in STAGES.items() if stage.trains])
def test_an_edit_to_planning_scoring_or_the_report_never_causes_training_again(stage):
    apart = ("cli.", "report.", "plan.", "engine.", "stats.", "config.study", "config.translation")
    apart += ("translation.scoring.", "translation.documents.")
    # Synthetic pairs are made by decoding.
    apart += ("translation.systems.", "models.generation.") * (stage != "synthesise")
    assert [
        name for name in closure(STAGES[stage].module) if name.removeprefix("taiyaku.").startswith(apart)
    ] == []


def test_an_edit_to_training_never_embeds_a_corpus_again():
    assert [name for name in closure(STAGES["embed"].module) if ".training" in name] == []


def test_package_files_are_empty_since_fingerprints_pass_over_them():
    assert {path.read_text() for path in Path(taiyaku.__file__).parent.glob("*/**/__init__.py")} == {""}


def test_a_real_edit_changes_the_fingerprint_and_a_comment_does_not(tmp_path_factory):
    def of(helper, other="y = 1"):
        root = tmp_path_factory.mktemp("source")
        (root / "taiyaku").mkdir()
        for name, text in {
            "stage": "def run():\n from taiyaku import helper",
            "helper": helper,
            "other": other,
        }.items():
            (root / "taiyaku" / f"{name}.py").write_text(text)
        return fingerprint("taiyaku.stage", root)

    plain = of("class A:\n x = 1")
    assert of('"""Module."""\nclass A:\n    """Class."""\n    x = (1)  # why\n    """Field."""') == plain
    assert of("class A:\n x = 1", other="y = 2") == plain
    assert of("\ufeffclass A:\r\n x = 1") == plain
    assert of("class A:\n x = 2") != plain


def test_a_fingerprint_is_the_same_under_every_python(tmp_path):
    # Python 3.12 parses f-strings anew and adds `type_params`; 3.13 prints trees without empty fields.
    source = """
class A:
    def f(self, x=0, *, y=None):
        return f"a{x!r:>{y}}" "b" f'{x["k"]:{y}.{y}f}{x=}\\N{DEGREE SIGN}{{\\U0001fae8' + f"" + u"\\U00031350"
"""
    (tmp_path / "taiyaku").mkdir()
    (tmp_path / "taiyaku/sample.py").write_text(source)
    assert fingerprint("taiyaku.sample", tmp_path) == "c7f81b19517588fc"


def test_the_cache_of_parsed_code_never_changes_a_fingerprint(tmp_path, monkeypatch):
    cache, module = tmp_path / "cache", STAGES["pretrain"].module

    def afresh(name):
        root = tmp_path / name  # A new root passes by what the process remembers.
        root.symlink_to(Path(taiyaku.__file__).parents[1])
        return fingerprint(module, root)

    monkeypatch.setenv("TAIYAKU_CACHE", str(cache))
    cache.touch()
    unusable = afresh("unusable")
    cache.unlink()
    assert afresh("empty") == unusable
    with monkeypatch.context() as patch:
        patch.delattr("taiyaku.engine.fingerprint._parse")
        assert afresh("filled") == unusable
    notes = list((cache / "code").iterdir())
    assert len(notes) == len(closure(module))
    for note in notes:
        note.write_bytes(note.read_bytes()[:-1])
    assert afresh("cut") == unusable
    monkeypatch.setattr("taiyaku.engine.fingerprint._PARSER", ["another release"])
    monkeypatch.setattr("taiyaku.engine.fingerprint._parse", lambda *_: ("pass", []))
    assert afresh("upgraded") != unusable


def test_planning_and_stages_without_a_model_do_not_import_torch():
    modules = ["taiyaku.plan.run", "taiyaku.engine.runner", "taiyaku.engine.launch"]
    modules += [stage.module for stage in STAGES.values() if not stage.stored]
    subprocess.run(
        [sys.executable, "-c", f"import sys, {', '.join(modules)}; sys.exit('torch' in sys.modules)"],
        check=True,
    )
