import json
import re
import subprocess
import sys
from difflib import SequenceMatcher
from itertools import combinations

import pytest
import yaml
from pydantic import ValidationError

from taiyaku.config.base import describe, fill, placeholders
from taiyaku.config.errors import UserError
from taiyaku.config.files import load_yaml
from taiyaku.config.instructions import Instructions, Task
from taiyaku.data.languages.identification import identify
from taiyaku.instructions.tasks import built_in_tasks, read_text_file, whole_task
from taiyaku.report.instructions import tables
from taiyaku.report.instructions.scores import instruction_notes


def notes(made):
    settings = tables.StageSettings.model_validate_json(made.tables())
    return instruction_notes({"sets": [], "models": {}}, settings.remarks, [])


def test_the_defaults_are_the_papers_tasks_with_both_instructions_in_every_language(jobs):
    made = jobs()
    expected = {"ls": "de es fr ja zh", "mrc": "de es fr id ja ko zh", "rc": "de es fr id ja ko zh"}
    assert set(made.conditions) == {
        f"{task}.{language}.{instruction}{labels}"
        for task, languages in expected.items()
        for language in languages.split()
        for instruction in ("en", "tgt")
        for labels in ((".en", ".tgt") if task == "rc" else ("",))
    }


@pytest.mark.parametrize("name", built_in_tasks())
def test_a_built_in_task_has_three_different_wordings_in_every_language(name):
    task = whole_task(name, Task())
    assert set(task.prompts) == {"en", *task.data}
    for language, text in task.prompts.items():
        assert len(text.wordings) >= 3
        assert (text.written_by, text.revised_by) == ("a language model", None)
        for wording, english in zip(text.wordings, task.prompts["en"].wordings, strict=True):
            assert wording.endswith(": ")
            assert wording.count("\n") == english.count("\n")
            kept = [each for each in placeholders(english) if each != "language" or language == "en"]
            assert placeholders(wording) == kept
        prose = [fill(wording, dict.fromkeys(placeholders(wording), "")) for wording in text.wordings]
        assert {found for found, _ in identify(prose)} == {language}
        for first, second in combinations(prose, 2):
            assert SequenceMatcher(None, first, second, autojunk=False).ratio() < 0.6


def test_a_manual_file_of_the_wrong_size_is_refused_before_any_job(jobs, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TAIYAKU_DATA", str(tmp_path))
    paragraph = {"context": "Il habite à Lyon.", "qas": [{"question": "Où ?", "answers": [{"text": "Lyon"}]}]}
    (tmp_path / "fquad").mkdir()
    (tmp_path / "fquad/valid.json").write_text(json.dumps({"data": [{"paragraphs": [paragraph]}]}))
    with pytest.raises(UserError, match=r"mrc.data.fr: fquad has 1 instances, not the expected 3,188"):
        jobs(tasks={"mrc": {"data": {"fr": "fquad"}}})
    jobs(tasks={"mrc": {"data": {"fr": {"name": "fquad", "size": 1}}}})
    assert capsys.readouterr().err == "Warning: fquad: it has 1 instances, not the expected 3,188\n"


def test_a_condition_without_a_text_is_not_run(jobs, topic):
    del topic["prompts"]["ko"]
    topic["labels"] = {label: {"en": words["en"]} for label, words in topic["labels"].items()}
    made = jobs(tasks={"topic": topic})
    assert list(made.conditions) == ["topic.ko.en.en"]
    assert len(json.loads(made.tables())["not_run"]) == 5


def test_english_data_has_one_condition(jobs, topic):
    made = jobs(tasks={"topic": topic | {"data": {"en": "data/tickets.csv"}, "check_language": False}})
    assert (list(made.conditions), json.loads(made.tables())["not_run"]) == (["topic.en.en.en"], [])


def test_own_texts_win_over_built_in_and_machine_translated_ones(jobs, tmp_path):
    file = tmp_path / "ls.yaml"
    revised = {"wordings": ["{sentence} {word} auf {language}"], "revised_by": "N. N."}
    file.write_text(yaml.safe_dump({"prompts": {"de": revised, "de-mt": "{sentence} {word} Datei"}}))
    task = {
        "data": {"de": "demo/ls-de", "fr": "demo/ls-fr"},
        "prompt_file": str(file),
        "prompts": {"de-mt": "{sentence} {word} Konfiguration"},
    }
    made = jobs(tasks={"ls": task}, translators={"de": "some/model", "fr": "some/model"})
    assert json.loads(made.prompts("ls.de.tgt")) == {
        "wordings": revised["wordings"],
        "values": {"language": "Deutsch"},
    }
    assert json.loads(made.prompts("ls.de.en"))["values"] == {"language": "German"}
    assert "Konfiguration" in made.prompts("ls.de.tgt-mt")
    (part,) = json.loads(made.translate_instructions(*made.translators))["parts"].values()
    assert "one French synonym" in part["wordings"][0]
    assert "revised by N. N." in made.tables()


def test_a_prompt_file_keeps_names_as_typed_and_loses_no_language(tmp_path):
    (file := tmp_path / "texts.yaml").write_text(
        "prompts:\n  no: {wordings: ['{text}'], written_by: 2024_01}\n"
    )
    assert read_text_file(file).prompts["no"].written_by == "2024_01"
    file.write_text("prompts:\n  de: '{text}'\n  de: '{text}?'\n")
    with pytest.raises(UserError, match=r"texts\.yaml: the key de stands twice"):
        read_text_file(file)


def test_label_words_are_text_as_typed():
    labels = Task.model_validate(load_yaml("labels: {yes: {en: true, no: ja}, 01: {en: no, no: nei}}")).labels
    assert labels == {"yes": {"en": "true", "no": "ja"}, "01": {"en": "no", "no": "nei"}}


def test_a_revised_text_is_not_also_called_unrevised(jobs):
    revised = {"wordings": ["{sentence} {word}"], "written_by": "a language model", "revised_by": "N. N."}
    made = jobs(tasks={"ls": {"data": {"de": "demo/ls-de", "fr": "demo/ls-fr"}, "prompts": {"de": revised}}})
    assert notes(made) == [
        "`en` texts written by a language model, and not revised by a native speaker: ls (de, fr).",
        "`tgt` texts written by a language model, and revised by N. N.: ls (de).",
        "`tgt` texts written by a language model, and not revised by a native speaker: ls (fr).",
    ]


@pytest.mark.parametrize(
    ("replaced", "places"),
    [([], None), (["en"], "de, fr"), (["en", "de"], "fr"), (["de"], "de"), (["en", "de", "fr"], None)],
)
def test_replacing_one_of_two_built_in_texts_is_noted(jobs, replaced, places):
    prompts = dict.fromkeys(replaced, "{sentence} {word}")
    made = jobs(tasks={"ls": {"data": {"de": "demo/ls-de", "fr": "demo/ls-fr"}, "prompts": prompts}})
    found = [note for note in notes(made) if note.startswith("`en` and `tgt` texts that may say different")]
    assert [note.rsplit(": ")[-1] for note in found] == ([f"ls ({places})."] if places else [])


def test_a_prompt_may_name_no_label_and_the_table_says_so(jobs, topic):
    topic["prompts"]["en"] = "Is it about rebilling, delivery or quality? {text}\nTopic:"
    made = jobs(tasks={"topic": topic}, translators={"ko": "some/model"})
    assert len(made.conditions) == 6
    (note,) = [note for note in notes(made) if "not offered" in note]
    assert note.startswith("`en` and `tgt-mt` texts with no placeholder for the labels")


def test_a_label_added_to_a_built_in_task_must_be_offered_in_the_languages_that_run(jobs):
    labels = {name: {"en": name} for name in ("negative", "neutral", "positive")}
    task = {"data": {"de": "demo/rc-de"}, "labels": labels, "prompts": {}}
    for language in ("en", "de"):
        with pytest.raises(
            UserError, match=rf"rc.prompts.{language}\[0\]: it never offers the label neutral"
        ):
            jobs(tasks={"rc": task})
        task["prompts"][language] = "{labels}? {text}"
    assert list(jobs(tasks={"rc": task}).conditions) == ["rc.de.en.en", "rc.de.tgt.en"]


def test_each_setting_reaches_only_the_conditions_that_use_it(jobs, topic):
    def parts(**keys):
        return json.loads(
            jobs(tasks={"topic": topic, "ls": {"data": {"de": "demo/ls-de"}}}, **keys).answer("local")
        )["parts"]

    def changed(**keys):
        return {name.split(".")[0] for name, part in parts(**keys).items() if part != parts()[name]}

    assert parts()["ls.de.en"]["decode"]["max_new_tokens"] == 30
    assert changed(decode={"temperature": 0.6}) == {"ls"}
    assert changed(decode={"model_defaults": True}) == {"ls"}
    assert changed(label_scoring="first_token") == {"topic"}
    assert changed(clean_gold=False) == set()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": None}, "kind: this key is required"),
        ({"kind": "generate"}, "labels: only a task of the kind `classify`"),
        ({"data": {"ko": "data/none.csv"}}, "data.ko: data/none.csv does not exist"),
        ({"data": {"ko": "nsmk"}}, "data.ko: .* did you mean nsmc"),
        ({"data": {"ko": "marc/ja"}}, "data.ko: the set marc/ja is in ja"),
        ({"data": {"ko": "nsmc"}}, "data.ko: .* has the label negative"),
        ({"data": {"ko": "tydiqa/ko"}}, "data.ko: .* this task needs text, label"),
        (
            {"data": {"ko": {"path": "data/tickets.csv", "columns": {"txt": 1}}}},
            "data.ko: `columns` names txt",
        ),
        ({"labels": {"billing": {"en": "a"}, "quality": {"en": "b"}}}, "data.ko: data/tickets.csv, line 3: "),
        ({"labels": {"a": {"en": "a", "ko": "가"}, "b": {"en": "b"}}}, "labels.b: it has no word in ko"),
        ({"labels": {"a": {"en": "a"}, "b": {"en": "a"}}}, "labels: two of them have the same word"),
        ({"prompts": {"ko": "{text}"}}, "prompts.en: this key is required"),
        ({"prompts": {"en": "{text}", "ko": ["{text}", "{txt}"]}}, r"prompts.ko\[1\]: it shows txt"),
        ({"prompts": {"en": "{text} {label}"}}, r"prompts.en\[0\]: .* the right answer"),
        ({"prompts": {"en": "{text} {label_spam}"}}, r"prompts.en\[0\]: {label_spam} names no label"),
        ({"prompts": {"en": "Classify."}}, r"prompts.en\[0\]: it shows no column"),
        ({"prompts": {"en": "Billing, `delivery` or quality? {text}"}}, r"prompts.en\[0\]: it spells out"),
        (
            {"prompts": {"en": "{labels} {text}", "ko-mt": "결제나 배송이나 품질로 답하세요. {text}"}},
            r"prompts.ko-mt\[0\]: it spells out 결제, 배송, 품질, .* {label_billing}",
        ),
        (
            {"prompts": {"en": "{label_billing}, {label_delivery} or quality? {text}"}},
            r"prompts.en\[0\]: it never offers the label quality",
        ),
        ({"prompt_file": "none.yaml"}, "prompt_file: cannot read none.yaml"),
    ],
)
def test_a_faulty_task_is_refused_in_one_line_that_names_the_key(jobs, topic, change, message):
    with pytest.raises(UserError, match=rf"^instructions\.tasks\.topic\.{message}[^\n]*$"):
        jobs(tasks={"topic": topic | change})


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("tasks: {t: {not_found: {de: ['(']}}}", r"tasks.t.not_found.de\[0\]: .* not a regular expression"),
        ("tasks: {t: {data: {de: [a.txt, b.txt]}}}", "tasks.t.data.de: give a catalogue name or one file"),
        ("decode: {top_k: 5, model_defaults: true}", "top_k: `model_defaults` takes it from the model"),
        ("models: [a/b, a/b]", "models: a/b is listed twice"),
    ],
)
def test_faulty_settings(section, message):
    with pytest.raises(ValidationError) as caught:
        Instructions.model_validate(load_yaml(section))
    assert re.search(message, describe(caught.value))


def test_planning_and_the_stages_without_a_model_do_not_import_torch():
    modules = [
        "plan.instruction_jobs",
        "instructions.prompts",
        "instructions.compare",
        "report.instructions.tables",
    ]
    code = f"import sys, {', '.join(f'taiyaku.{name}' for name in modules)}; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
