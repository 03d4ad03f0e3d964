"""Files in the shape of the authors' src/prompt_template.py, with wordings that are written here."""

import json

import pytest

from authors_file import authors_file
from taiyaku.config.base import fill
from taiyaku.config.errors import UserError
from taiyaku.instructions.tasks import read_authors_templates

GERMAN = {name: {"data": {"de": f"demo/{name}-de"}} for name in ("ls", "mrc", "rc")}


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "prompt_template.py"
    path.write_text(authors_file(), encoding="utf-8")
    return path


def test_each_condition_gets_the_prompt_that_its_function_returns(jobs, path):
    functions = {}
    exec(path.read_text(encoding="utf-8"), functions)
    made = jobs(tasks=GERMAN, authors_templates=str(path))
    fields = {"sentence": "S {word}", "word": "W", "question": "Q", "passage": "P", "text": "T"}
    labels = {"en": ["bad", "good"], "tgt": ["schlecht", "gut"], None: None}
    assert len(made.conditions) == 3 + 3 + 6
    for name, (task, _, instruction, label_set) in made.conditions.items():
        arguments = {"ls": ["S {word}", "W"], "mrc": ["Q", "P"], "rc": ["T", labels[label_set]]}[task]
        arguments += ["German"] if name == "ls.de.en" else []
        suffix = {"en": "en", "tgt": "de", "tgt-mt": "de_translate"}[instruction]
        settings = json.loads(made.prompts(name))
        (wording,) = settings["wordings"]
        assert fill(wording, settings["values"] | fields) == functions[f"prompt_{task}_{suffix}"](*arguments)
    assert {remark for _, remark in json.loads(made.tables())["remarks"]} == {f"read from {path}"}


def test_only_the_41_zero_shot_functions_are_read_and_nothing_runs(path, tmp_path):
    expected = read_authors_templates(path)
    assert sum(map(len, expected.values())) == 41
    source = f"\ufeff{authors_file()}\nopen({str(tmp_path / 'ran')!r}, 'w')\n"
    path.write_bytes(source.replace("\n", "\r\n").encode())
    assert read_authors_templates(path) == expected
    assert not (tmp_path / "ran").exists()


def test_no_built_in_text_fills_a_gap_and_the_configs_own_texts_win(jobs, path):
    path.write_text(authors_file().replace("def prompt_ls_de(", "def unused("), encoding="utf-8")
    task = GERMAN["ls"] | {"prompts": {"de-mt": "{sentence} {word} eigen"}}
    made = jobs(tasks={"ls": task}, authors_templates=str(path))
    assert list(made.conditions) == ["ls.de.en", "ls.de.tgt-mt"]
    assert "eigen" in made.prompts("ls.de.tgt-mt")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("prompt = f'{sentence}'; prompt += '!'; return prompt", "must assign one f-string"),
        ("prompt = f'{sentence}'; return sentence", "must assign one f-string"),
        ("prompt = f'{sentence.upper()}'; return prompt", "may fill in only sentence, word, lang"),
        ("prompt = f'{sentence!r}'; return prompt", "may fill in only"),
        ("prompt = f'{sentence:.9}'; return prompt", "may fill in only"),
        ("prompt = f'{sentence} {{word}}'; return prompt", "has {word} as plain text"),
    ],
)
def test_a_function_of_another_shape_is_refused_by_its_line(jobs, path, body, message):
    path.write_text(f"\ndef prompt_ls_de(sentence, word): {body}\n{authors_file()}", encoding="utf-8")
    with pytest.raises(UserError) as error:
        jobs(tasks=GERMAN, authors_templates=str(path))
    assert str(error.value).startswith(
        f"instructions.authors_templates: {path}, line 2: prompt_ls_de {message}"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        (b"import json\n", "has no prompt_ls_en"),
        (b"\n<html>\n", "line 2: not valid Python"),
        (b"a\0", "not valid Python"),
        (b"\xff", "is not utf-8 text"),
        (b"-" * 100_000 + b"1", "nested too deeply"),
        (b"#" * 1_000_001, "over the limit"),
    ],
    ids=range(7),
)
def test_another_file_is_refused_in_one_line(tmp_path, content, message):
    if content:
        (tmp_path / "a.py").write_bytes(content)
    with pytest.raises(UserError, match=rf"^[^\n]*{message}[^\n]*$"):
        read_authors_templates(tmp_path / "a.py")
