import os
import re
import subprocess
import sys
from pathlib import Path

import openai
import pytest
import yaml

from scripted_server import completion, scripted_server
from taiyaku.cli.draft import draft_command
from taiyaku.config.endpoints import Endpoint
from taiyaku.config.errors import UserError
from taiyaku.config.instructions import Task
from taiyaku.instructions.tasks import whole_task
from taiyaku.models.endpoints.client import Client

LAUNCH = "import typer, taiyaku.cli.draft as cli; typer.run(cli.draft_command)"
KEY = "sk-made-up-for-this-test"
ENGLISH = "Read the review. Say `{label_positive}` or `{label_negative}`.\n\nReview: {text}\n\nAnswer:"
DUTCH = "Lees de recensie. Zeg `{label_positive}` of `{label_negative}`.\n\nRecensie: {text}\n\nAntwoord:"
JAPANESE = "`{label_positive}` か `{label_negative}` で答えて。\n\nレビュー: {text}\n\n回答："


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with scripted_server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.address)
        yield server


@pytest.fixture
def out(tmp_path):
    return tmp_path / "texts.yaml"


@pytest.fixture
def draft(server, out):
    def run(
        *script, task="rc", languages="nl", attempts=3, endpoint=server.address, wordings=1, key=None, out=out
    ):
        server.script += script
        draft_command(task, languages, endpoint, "scribe", out, attempts, wordings, key)
        assert not server.script
        return read(out)["prompts"]

    return run


def read(path):
    return yaml.safe_load(path.read_bytes())


def test_a_draft_that_differs_is_drafted_again_and_the_result_serves_the_study(draft, server, out):
    vague = DUTCH.replace("Lees", "Bekijk")
    objection = "DIFFERENT\nThe second does not ask to read."
    texts = draft(
        ENGLISH,
        "SAME",
        vague,
        objection,
        DUTCH,
        "**Same.**",
        f"```\n{JAPANESE}\n```",
        "SAME",
        languages="nl,ja,en",
    )

    assert list(texts) == ["en", "nl", "ja"]
    assert texts["nl"] == {
        "wordings": [DUTCH + " "],
        "written_by": "scribe",
        "revised_by": None,
        "history": [
            {"attempt": 1, "draft": vague + " ", "accepted": False, "verdict": objection},
            {"attempt": 2, "draft": DUTCH + " ", "accepted": True, "verdict": "**Same.**"},
        ],
    }
    first_draft, verification, second_draft = server.requests[2:5]
    assert "Dutch" in first_draft
    assert read(out)["content"] in first_draft
    assert ENGLISH not in first_draft + second_draft
    assert ENGLISH in verification and vague in verification
    assert objection in second_draft
    assert set(server.seen) == {("/v1/chat/completions", f"Bearer {KEY}", "scribe")}

    prompts = whole_task("rc", Task(prompt_file=str(out))).prompts
    assert prompts["en"].wordings == [ENGLISH + " "]
    assert prompts["ja"].wordings == [JAPANESE.replace("：", ": ")]


def test_a_new_language_is_checked_against_the_english_text_that_is_there(draft, server):
    built_in = whole_task("rc", Task()).prompts
    texts = draft(f"<think>Dutch, then.</think>\n{DUTCH}", "SAME")
    assert built_in["en"].wordings[0] in server.requests[1]
    assert {code: text["wordings"] for code, text in texts.items()} == {
        **{code: text.wordings for code, text in built_in.items()},
        "nl": [DUTCH + " "],
    }


def test_a_task_of_ones_own_needs_only_its_content(draft, tmp_path, out):
    (definition := tmp_path / "title.yaml").write_text(
        "content: Ask for a {language} title for an {article}."
    )
    english = "Give the article a title.\n\nArticle: {article}\n\nTitle:"
    named = english.replace("a title", "a {language} title")
    dutch = "Geef het artikel een Nederlandse titel.\n\nArtikel: {article}\n\nTitel:"
    texts = draft(english, named, "SAME", dutch, "SAME", task=str(definition))
    assert texts["en"]["history"][0]["problem"] == "it lacks {language}"
    task = whole_task("title", Task(kind="generate", data={"nl": "articles.tsv"}, prompt_file=str(out)))
    assert (task.fields, task.prompts["nl"].wordings) == (["article"], [dutch + " "])


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (DUTCH.replace("{text}", "{tekst}"), "it lacks {text}"),
        (DUTCH.replace("`{label_negative}`", "slecht"), "it lacks {label_negative}"),
        ("{label} " + DUTCH, "it has {label}, which nothing fills in"),
        ("{text} " + DUTCH, "it must have {text} once each, in that order"),
        (DUTCH.replace("{text}", "{{text}}"), "it doubles the braces of a placeholder"),
        (DUTCH + "\n\nIk hoop dat dit helpt!", "its last line must ask for the answer, and end in a colon"),
        (ENGLISH, "it is in English"),
        (completion(DUTCH, "length"), "it was cut off"),
        (completion(None), "it lacks {label_positive}, {label_negative}, {text}"),
    ],
)
def test_an_unusable_draft_goes_back_without_being_verified(draft, server, reply, problem):
    history = draft(reply, DUTCH, "SAME")["nl"]["history"]
    assert [attempt.get("problem") for attempt in history] == [problem, None]
    assert server.requests[1].endswith(problem)


@pytest.mark.parametrize(
    "verdict", ["Not the same.", "SAME, except for the rule", "SAME\nBut one is vague.", ""]
)
def test_only_a_plain_agreement_accepts_and_the_limit_ends_the_loop(draft, server, out, verdict):
    with pytest.raises(UserError, match=r"no new text for nl; .*texts\.rejected\.yaml"):
        draft(DUTCH, verdict, DUTCH, verdict, JAPANESE, "SAME", languages="nl,ja", attempts=2)
    assert len(server.requests) == 6
    assert "nl" not in read(out)["prompts"]
    assert read(out)["prompts"]["ja"]["written_by"] == "scribe"
    assert [each["verdict"] for each in read(out.with_suffix(".rejected.yaml"))["nl"]] == [verdict] * 2


def test_without_an_english_text_nothing_else_is_drafted(draft, server, out):
    with pytest.raises(UserError, match="no new text for en, nl"):
        draft(ENGLISH, "DIFFERENT", languages="en,nl", attempts=1)
    assert len(server.requests) == 2
    assert not out.exists()


def test_a_passing_fault_is_retried_and_a_lasting_one_keeps_what_was_accepted(draft, out):
    with pytest.raises(UserError, match=r"answered with status 400: .*no such model"):
        draft((503, "{}"), DUTCH, "SAME", (400, '{"error": "no such model"}'), languages="nl,ja")
    assert read(out)["prompts"]["nl"]["wordings"] == [DUTCH + " "]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ((200, "<html>Welcome</html>"), "sent no chat completion"),
        ((200, '{"choices": []}'), "sent no chat completion"),
        ((200, "{"), "sent no chat completion"),
        ((307, "{}"), "answered with status 307"),
        ((401, "{}"), "refused the key .*; set OPENAI_API_KEY"),
    ],
)
def test_a_reply_that_is_no_completion_is_one_line(draft, server, monkeypatch, step, message):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(UserError, match=message):
        draft(step)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "last", [(401, f'{{"error": "bad key {KEY[:12]}***"}}'), (400, f'{{"error": "you sent {KEY}"}}')]
)
def test_the_key_shows_nowhere_even_if_the_server_repeats_it(server, tmp_path, out, last):
    server.script += [f"Your key is {KEY}", DUTCH, "SAME", JAPANESE, f"DIFFERENT {KEY}", last]
    words = ["rc", "--languages", "nl,ja", "--endpoint", server.address, "--model", "scribe", "--out", out]
    result = subprocess.run(
        [sys.executable, "-c", LAUNCH, *words, "--wordings", "1"],
        env=os.environ | {"OPENAI_LOG": "debug"},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, server.script) == (1, []), result.stderr
    assert f"status {last[0]}" in result.stderr.split("UserError")[-1]
    written = [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()]
    assert ["[key]" in text for text in written] == [True, True]
    assert KEY[:12] not in "".join([result.stdout, result.stderr, *written])


@pytest.fixture
def ambient(monkeypatch):
    """All that the client takes from the environment, but for the key and the address."""
    for name in ("ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET"):
        monkeypatch.setenv(f"OPENAI_{name}", f"private-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: private-gateway-word\nauthorization: private-login")
    monkeypatch.setenv("MY_KEY", "my-own-key")


@pytest.mark.parametrize("key", [None, "MY_KEY"])
@pytest.mark.parametrize(
    "configured",
    [None, "", "https://127.0.0.1:PORT/v1", "http://127.0.0.1/v1", "http://127.0.0.1:PORT/v1/a", "http://["],
)
def test_another_address_gets_the_named_key_and_nothing_else(
    draft, server, ambient, monkeypatch, configured, key
):
    monkeypatch.delenv("OPENAI_BASE_URL")
    if configured is not None:
        monkeypatch.setenv("OPENAI_BASE_URL", configured.replace("PORT", str(server.server_port)))
    draft(DUTCH, "SAME", key=key)
    assert {sent for _, sent, _ in server.seen} == {"Bearer my-own-key" if key else "Bearer none"}
    assert not re.search(f"{KEY}|private", "".join(server.headers))
    assert os.environ["OPENAI_API_KEY"] == KEY


def test_the_clients_own_address_gets_its_headers_and_a_named_key_wins(draft, server, ambient, out):
    address = server.address.replace("http", "HTTP") + "/"
    draft("private-gateway-word my-own-key", DUTCH, "SAME", key="MY_KEY", endpoint=address)
    sent = server.headers[0]
    assert set(re.findall(r"private-\S+", sent)) == {
        "private-ORG_ID",
        "private-PROJECT_ID",
        "private-gateway-word",
    }
    assert server.seen[0][1] == "Bearer my-own-key"
    assert read(out)["prompts"]["nl"]["history"][0]["draft"] == "[key] [key] "


def test_without_a_base_url_the_key_is_for_the_clients_default_address(monkeypatch):
    """No request is made."""
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    default = str(openai.OpenAI().base_url)
    keys = [
        Client(Endpoint(endpoint=each, name="m"))._client.api_key
        for each in (default, default.replace("https", "http"))
    ]
    assert keys == [KEY, "none"]


def test_an_address_that_wants_a_key_points_to_the_option(draft, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(UserError, match=r"wants a key .* --key"):
        draft((401, "{}"))


def test_later_wordings_must_differ_and_one_that_fails_keeps_the_earlier(draft, server):
    other = "Is dit lof (`{label_positive}`) of kritiek (`{label_negative}`)?\n\nTekst: {text}\n\nOordeel:"
    alike = DUTCH.replace("Lees", "Bekijk")
    text = draft(DUTCH, "SAME", alike, other, "SAME", DUTCH, other, wordings=3, attempts=2)["nl"]
    assert text["wordings"] == [DUTCH + " ", other + " "]
    assert [each["accepted"] for each in text["history"]] == [True, False, True, False, False]
    assert DUTCH in server.requests[2]


def test_only_rejected_drafts_are_replaced_by_rejected_drafts(draft, server, out):
    (beside := out.with_suffix(".rejected.yaml")).write_text("mine")
    with pytest.raises(UserError, match="is not a file of rejected drafts"):
        draft()
    assert (server.requests, beside.read_text()) == ([], "mine")
    beside.unlink()
    for verdict in ("No.", "Never."):
        with pytest.raises(UserError, match="no new text"):
            draft(DUTCH, verdict, attempts=1)
        assert read(beside)["nl"][0]["verdict"] == verdict


def test_mistakes_show_before_anything_is_sent(draft, server, tmp_path, out, monkeypatch):
    (tmp_path / "vague.yaml").write_text("content: Ask for a title.")
    (tmp_path / "empty.yaml").write_text("")
    for options, message in [
        ({"task": "rcc"}, "neither a file nor one of the tasks ls, mrc, rc"),
        ({"task": str(tmp_path / "vague.yaml")}, "content: it names no column"),
        ({"task": str(tmp_path / "empty.yaml")}, "content: this key is required"),
        ({"languages": "pt-BR"}, "--languages: 'pt-BR' is not a language code"),
        ({"languages": "nl,jp"}, "--languages: not all of nl, jp are known"),
        ({"key": KEY}, "--key: give the name of an environment variable"),
        ({"key": "NO_SUCH_KEY"}, "the environment variable .* is not set"),
        ({"out": Path("/dev/stdout")}, "--out: name a new file"),
        ({"endpoint": ""}, "--endpoint: give a whole http"),
        ({"endpoint": server.address.removeprefix("http://")}, "--endpoint: give a whole http"),
        (
            {"endpoint": server.address.replace("//", f"//me:{KEY}@")},
            "--endpoint: give it without a password",
        ),
    ]:
        with pytest.raises(UserError, match=message) as error:
            draft(**options)
        assert KEY not in str(error.value)
    out.write_text("revised")
    with pytest.raises(UserError, match="exists already"):
        draft()
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nmore")
    with pytest.raises(UserError, match=r"^OPENAI_API_KEY holds a space or a character that no key has$"):
        draft()
    assert (server.requests, out.read_text()) == ([], "revised")
