import subprocess
import sys

import pytest

from taiyaku.config.errors import UserError
from taiyaku.config.neurons import Neurons
from taiyaku.plan.run import Run

RC = {"data": {"de": "demo/rc-de", "fr": "demo/rc-fr"}}


def start(rc=None, **neurons):
    config = {"name": "test", "neurons": {"languages": ["en", "de"], "text": "demo"} | neurons}
    return Run(config | ({"instructions": {"tasks": {"rc": rc}}} if rc else {})).neurons


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "en.txt").write_text("It rains.\n")
    (tmp_path / "latin.txt").write_bytes("Es ist schön.\n".encode("latin-1"))
    (tmp_path / "experts").mkdir()
    (tmp_path / "experts/config.json").write_text('{"model_type": "phimoe"}')


def test_the_defaults_are_the_papers():
    assert Neurons().model_dump(exclude={"text"}) == {
        "models": ["Qwen/Qwen2-7B-Instruct"],
        "languages": ["en", "de", "es", "fr", "zh", "ja"],
        "held_out": 0,
        "ablation_sentences": 100,
        "lape": {"share": 0.01, "activity_quantile": 0.95, "language_quantile": 0.95},
        "task": "rc",
        "instances": 100,
        "chat_template": False,
        "precision": "float32",
    }
    run = Run({"name": "test", "neurons": {}})
    assert len(run.fetches.downloads) == 6
    assert "/assets/Language/sense/ja.json" in run.neurons.language_text("ja")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"models": ["experts"]}, "neurons.models[0]: cannot find the neurons in a model of type phimoe"),
        ({"models": ["translation:mix"]}, "neurons.models[0]: translation:mix needs a `translation` section"),
        ({"models": [{"translation": "mix"}]}, "neurons.models: write translation:NAME with no space"),
        ({"text": "translation:bsd"}, "neurons.text: translation:bsd needs a `translation` section"),
        ({"languages": ["en"]}, "neurons.languages: List should have at least 2"),
        ({"languages": ["en", "de", "en"]}, "neurons.languages: en is listed twice"),
        ({"languages": ["en", "ko"]}, "neurons.text: the set demo has no ko"),
        ({"text": "language-sample"}, "neurons.text: 'language-sample' is neither"),
        ({"text": "en.txt"}, "neurons.text: name each file's language"),
        ({"text": ["en.txt", "latin.txt"]}, "neurons.text: name each file's language"),
        ({"text": {"name": "demo", "sampel": 3}}, "neurons.text.sampel: unknown key"),
        ({"text": {"name": "demo", "sample": 17}}, "neurons.text: demo: it has 16 sentences"),
        ({"text": {"name": "demo", "urls": {"x": "y"}}}, "neurons.text: `urls` names x"),
        ({"text": {"en": "demo"}}, "neurons.text: it is given for en, but `languages` lists en, de"),
        ({"text": {"en": "demo", False: "demo"}}, "neurons.text"),
        ({"text": {"en": "demo", "de": "de.txt"}}, "neurons.text.de: de.txt does not exist"),
        ({"text": {"en": "demo", "de": "de.csv"}}, "neurons.text.de: language text is plain text"),
        (
            {"text": {"en": "demo", "de": "latin.txt"}},
            "neurons.text.de: latin.txt, line 1: this is not utf-8",
        ),
        ({"text": {"en": "en.txt", "de": "en.txt"}}, "neurons.text.de: en.txt is already the text of en"),
        ({"text": {"en": "demo", "de": {"split": "dev"}}}, "neurons.text.de: `split` does not apply"),
        ({"text": {"name": "lang-neuron", "size": 3}}, "neurons.text: `columns`, `size`"),
        ({"held_out": 16}, "neurons.text: demo: it has 0 sentences left after 16 are held out"),
        ({"lape": {"share": 5}}, "neurons.lape.share: Input should be less than or equal to 1"),
        ({"rc": RC, "task": "mrc"}, "neurons.task: mrc is none of instructions.tasks (rc)"),
        (
            {"rc": RC | {"prompts": {"de": "{text} Gut?"}}},
            "neurons.task: the en and de prompts of rc must end in",
        ),
    ],
)
def test_a_mistake_is_one_line_that_starts_with_its_key(keys, message):
    with pytest.raises(UserError) as error:
        start(**keys)
    assert str(error.value).startswith(message)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("keys", "dumped", "note"),
    [
        ({}, False, "it needs the task rc in an instructions section"),
        ({"rc": RC, "task": None}, False, "neurons.task is null"),
        ({"rc": RC}, True, "for fr: it is not in neurons.languages"),
        ({"rc": RC}, True, "The held-out check and the ablation: neurons.held_out is 0"),
        ({"held_out": 2, "ablation_sentences": 0}, False, "The ablation: neurons.ablation_sentences is 0"),
    ],
)
def test_what_cannot_run_is_named(keys, dumped, note):
    jobs = start(**keys)
    assert bool(jobs.dumps()) == dumped
    assert note in jobs.figures()
    assert not jobs.losses()


def test_text_with_a_replaced_checksum_is_not_called_the_published_set(monkeypatch):
    monkeypatch.delenv("TAIYAKU_DATA", raising=False)
    jobs = start(text={"name": "language-samples", "checksums": {"deu.devtest": "a" * 64}})
    assert "a" * 64 in jobs.language_text("de")
    assert "en: language-samples." in jobs.figures()
    assert "de: another version of language-samples" in jobs.figures()


def test_an_edit_to_a_users_file_changes_only_its_languages_settings(tmp_path):
    text = {"en": "en.txt", "de": "demo"}
    before = start(text=text)
    (tmp_path / "en.txt").write_text("It snows.\n")
    after = start(text=text)
    assert [before.language_text(code) == after.language_text(code) for code in text] == [False, True]


def test_planning_and_the_stages_without_a_model_leave_torch_alone():
    modules = ["plan.neuron_jobs", "neurons.identify", "neurons.analyse", "report.neurons.section"]
    program = (
        f"import sys, {', '.join(f'taiyaku.{name}' for name in modules)}; sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
