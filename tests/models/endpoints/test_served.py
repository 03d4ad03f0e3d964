import json
import math
import subprocess
import sys
import threading
import time

import pytest

from scripted_server import completion, scripted_server
from taiyaku.config.decoding import Decode
from taiyaku.config.endpoints import Endpoint
from taiyaku.config.errors import UserError
from taiyaku.data.digests import digest_path
from taiyaku.models.endpoints.folder import write_endpoint
from taiyaku.models.endpoints.labels import label_log_probabilities, matched_label
from taiyaku.models.endpoints.served import Served
from taiyaku.models.generation.generator import Answering, Generated, Manner, Shot
from workflows import wait_for

TEXTS = [f"text {number}" for number in range(12)]


def asked(body):
    return body["messages"][-1]["content"]


@pytest.fixture
def server():
    with scripted_server(lambda body: asked(body).upper()) as server:
        yield server


@pytest.fixture
def served(server, tmp_path):
    def open_served(decode=None, **keys):
        write_endpoint(Endpoint(endpoint=server.address, name="m", **keys), tmp_path)
        return Served(tmp_path, Answering(True), Manner(decode or Decode(max_new_tokens=9), replies=tmp_path))

    return open_served


def test_requests_are_open_together_up_to_the_limit_also_over_two_jobs(server, served):
    opened, together = [], threading.Barrier(3, timeout=60)
    most = []

    def answer(body):
        opened.append(None)
        most.append(len(opened))
        # Only three requests at once get past this. Each job's first goes alone.
        if not asked(body).endswith("first"):
            together.wait()
        opened.pop()
        return asked(body).upper()

    server.answer, outputs = answer, {}
    jobs = {name: served(concurrency=3) for name in "ab"}
    texts = {name: [f"{name} first", *(f"{name} {text}" for text in TEXTS)] for name in jobs}
    threads = [
        threading.Thread(target=lambda name=name: outputs.update({name: jobs[name].generate(texts[name])}))
        for name in jobs
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert max(most) == 3
    assert outputs == {name: [Generated(text.upper(), False) for text in own] for name, own in texts.items()}


def test_a_request_carries_the_examples_the_decoding_and_the_options(server, served):
    decode = Decode(max_new_tokens=9, temperature=0.5, top_p=0.9)
    generator = served(decode, options={"top_p": None, "reasoning_effort": "low"}, reasoning_tokens=100)
    generator.generate(["a", "a", "a"], [Shot("q", "r")], seeds=[1, 2, 1])
    first, second = server.bodies
    assert first.pop("seed") != second.pop("seed")
    turns = [
        {"role": role, "content": text}
        for role, text in zip(["user", "assistant", "user"], "qra", strict=True)
    ]
    assert first == {
        "model": "m",
        "messages": turns,
        "temperature": 0.5,
        "max_tokens": 109,
        "reasoning_effort": "low",
    }


def test_a_retry_waits_as_long_as_the_server_says(server, served):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return (429, "{}", ("Retry-After", "1.5")) if len(times) == 1 else "ok"

    server.answer = answer
    assert served().generate(["a"]) == [Generated("ok", False)]
    assert times[1] - times[0] >= 1.5


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((503, "busy"), "status 503"),
        ((429, "{}", ("Retry-After", "86400")), "retry after 86400"),
        (completion("half", "error"), "broke a reply off"),
        ((200, '{"choices": [{"finish_reason": "stop"}]}'), "no chat completion"),
        ((400, "Model names are case-sensitive"), "case-sensitive"),
        ((400, "temperature is not supported"), "options: {temperature: null}"),
    ],
)
def test_a_lasting_fault_fails_the_job_and_the_next_attempt_asks_only_for_the_rest(
    server, served, fault, message
):
    server.answer = lambda body: fault if asked(body) == TEXTS[7] else "ok"
    with pytest.raises(UserError, match=message):
        served(retries=1, concurrency=2).generate(TEXTS)
    answered = set(server.requests) - {TEXTS[7]}
    server.answer, server.requests[:] = lambda _: "ok", []
    generator = served()
    assert generator.generate(TEXTS) == [Generated("ok", False)] * 12
    assert sorted(server.requests) == sorted(set(TEXTS) - answered)
    assert generator.facts["usage"]["requests"] == 12


def test_a_killed_process_has_lost_only_the_request_that_was_open(server, served, tmp_path):
    released = threading.Event()
    server.answer = lambda body: (asked(body) != TEXTS[5] or released.wait(120)) and "ok"
    served(concurrency=1)
    code = (
        "from pathlib import Path; from taiyaku.models.endpoints.served import *; import sys\n"
        "from taiyaku.config.decoding import Decode; here = Path(sys.argv[1])\n"
        "Served(here, None, Manner(Decode(max_new_tokens=9), replies=here)).generate(sys.argv[2:])"
    )
    process = subprocess.Popen([sys.executable, "-c", code, tmp_path, *TEXTS])
    wait_for(lambda: TEXTS[5] in server.requests, process)
    process.kill()
    process.wait()
    released.set()
    served().generate(TEXTS[::-1])
    served().generate(TEXTS[:3])
    assert sorted(server.requests) == sorted([*TEXTS, TEXTS[5]])


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (completion(None, refusal="I cannot."), Generated("", False, False, "were refused")),
        (completion("Half a", "content_filter"), Generated("", False, False, "were filtered")),
        ((400, '{"error": {"code": "content_filter"}}'), Generated("", False, False, "were filtered")),
        ((400, '{"error": {"code": "context_length_exceeded"}}'), Generated("", False, True)),
        (completion(None), Generated("", False, False, "came back without an answer")),
        (completion("", reasoning_content="Ja."), Generated("", False, False, "came back without an answer")),
        (completion("Half a", "length"), Generated("Half a", True)),
        (completion("<think>So", "length"), Generated("", False, False, "ran out of tokens while reasoning")),
        (
            completion("", "length", reasoning_content="So"),
            Generated("", False, False, "ran out of tokens while reasoning"),
        ),
        (completion("Ja.", reasoning="So"), Generated("Ja.", False)),
        (completion("<think>So\nwell</think>\n\nJa."), Generated("Ja.", False)),
        (completion("So, well.</think>Ja."), Generated("Ja.", False)),
        (
            completion("<|channel|>analysis<|message|>So<|end|><|channel|>final<|message|>Ja."),
            Generated("Ja.", False),
        ),
        (completion([{"type": "thinking"}, {"type": "text", "text": "Ja."}]), Generated("Ja.", False)),
    ],
)
def test_what_is_no_answer_never_passes_for_one(server, served, reply, expected):
    server.answer = lambda _: reply
    assert served().generate(["Yes."]) == [expected]


def test_a_source_that_speaks_of_the_tag_keeps_it(server, served):
    server.answer = asked
    assert served().generate(["End with </think> now"])[0].text == "End with </think> now"


def test_a_server_that_answers_little_is_not_asked_for_the_rest(server, served):
    server.answer = lambda _: completion("<think>", "length")
    with pytest.raises(UserError, match=r"40 of 40 requests .* while reasoning; set `reasoning_tokens`"):
        served(concurrency=1).generate(list(map(str, range(500))))
    assert len(server.requests) == 40


def test_fields_that_a_server_refuses_are_renamed_or_dropped_and_one_that_it_ignores_is_named(server, served):
    def answer(body):
        if "max_tokens" in body:
            return 400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        if "logprobs" in body:
            return 400, "logprobs are not supported"
        return completion("It is bad.", usage={"prompt_tokens": 5, "completion_tokens": 70})

    server.answer, generator = answer, served()
    judged = generator.score(TEXTS, ["good", "bad"], "whole")
    assert {(tuple(each.scores), each.matched) for each in judged} == {((None, 0), True)}
    assert len(server.requests) == 14
    assert generator.facts["usage"] == {"requests": 12, "tokens_read": 60, "tokens_written": 840}
    assert "ignored the limit of 32 tokens" in generator.facts["warnings"][0]


def places(*steps):
    return [
        [
            (
                text.encode().decode("latin-1") if isinstance(text, str) else text.decode("latin-1"),
                math.log(share),
            )
            for text, share in step.items()
        ]
        for step in steps
    ]


@pytest.mark.parametrize(
    ("labels", "steps", "expected"),
    [
        (["good", "bad"], [{"Good": 0.3, "bad": 0.25, " Bad": 0.2, "The": 0.1}, {".": 1}], [0.3, 0.45]),
        (["good", "bad"], [{"The": 0.9, "go": 0.02}, {" good": 1}], [0.02, None]),
        (["good", "bad"], [{"b": 0.9, "good": 0.1}, {"ut": 0.8, "ad": 0.2}], [0.1, 0.18]),
        (["good", "bad"], [{"**": 0.5, "bad": 0.1}, {"good": 0.8, "bad": 0.2}], [0.4, 0.2]),
        (["no", "yes"], [{"no": 0.6, "yes": 0.3}, {"thing": 0.9, ".": 0.1}], [0.06, 0.3]),
        (["very", "very good"], [{"very": 1}, {" good": 0.7, "<|end|>": 0.3}], [0.3, 0.7]),
        (["1", "10"], [{"1": 1}, {"0": 0.6, "\n": 0.4}], [0.4, 0.6]),
        (
            ["良い", "悪い"],
            [{b"\xe8\x89": 0.6, b"\xe6": 0.3}, {b"\xaf": 1}, {"い": 1}, {"です": 1}],
            [0.6, 0.3],
        ),
        (["good", "bad"], [], [None, None]),
    ],
)
def test_a_labels_probability_is_that_of_all_the_tokens_that_lead_to_it(labels, steps, expected):
    found = label_log_probabilities(places(*steps), labels)
    assert [each and math.exp(each) for each in found] == [each and pytest.approx(each) for each in expected]


def test_the_servers_probabilities_are_read_by_their_bytes(server, served):
    def token(spelt, share):
        return {"token": "?", "bytes": list(spelt), "logprob": math.log(share)}

    first = token("悪い".encode(), 0.5)
    reply = completion("悪い", logprobs=[first | {"top_logprobs": [first, token(b"\xe8", 0.25)]}])
    server.answer = lambda _: reply
    [judged] = served().score(["a"], ["良い", "悪い"], "whole")
    assert (judged.scores, judged.matched) == (pytest.approx([math.log(0.25), math.log(0.5)]), False)


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("**Good**, not bad", 0),
        ("It is very good.", 2),
        ("good or bad?", 0),
        ("Either good or bad", None),
        ("goodness", None),
        ("これは悪いです", 3),
        ("", None),
    ],
)
def test_a_reply_is_matched_to_the_label_that_it_starts_with_or_alone_names(reply, label):
    assert matched_label(reply, ["good", "bad", "very good", "悪い"]) == label


def test_the_key_goes_to_a_local_server_past_any_proxy_and_into_no_file(
    server, served, tmp_path, monkeypatch
):
    monkeypatch.setenv("MY_KEY", key := "made-up-secret")
    server.answer = lambda _: f"you sent {key}"
    with scripted_server(lambda _: "") as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.address.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        generator = served(key="MY_KEY")
        assert generator.generate(["a"])[0].text == "you sent [key]"
    assert (server.seen[0][1], proxy.seen) == (f"Bearer {key}", [])
    assert key not in json.dumps(generator.facts) + "".join(
        path.read_text("latin-1") for path in tmp_path.iterdir()
    )


def test_how_an_endpoint_is_reached_is_no_part_of_what_it_is(tmp_path):
    def digest(**keys):
        return digest_path(
            write_endpoint(Endpoint(**{"endpoint": "http://127.0.0.1/v1", "name": "m"} | keys), tmp_path)
        )

    assert digest() == digest(key="K", concurrency=1, retries=0, endpoint="http://127.0.0.1/v1/")
    assert (
        len({digest(), digest(name="n"), digest(options={"a": 1}), digest(endpoint="http://127.0.0.1:1/v1")})
        == 4
    )


def test_requests_that_were_turned_away_are_sent_again_and_the_server_is_quoted(server, served):
    texts, server.answer = list(map(str, range(100))), lambda _: (400, "maximum context length is 512")
    with pytest.raises(UserError, match=r"40 of 40 requests .* too long .* context length is 512"):
        served(concurrency=1).generate(texts)
    server.answer = lambda _: "ok"
    assert served().generate(texts) == [Generated("ok", False)] * 100


def test_a_key_that_is_a_word_stays_in_a_translation(server, served, monkeypatch):
    monkeypatch.setenv("MY_KEY", "secret")
    server.answer = lambda _: "Le secret"
    assert served(key="MY_KEY").generate(["The secret"])[0].text == "Le secret"


@pytest.mark.parametrize(
    ("reply", "other", "scores"),
    [("The review is good", "B", [0, None]), ("The end", "B", [None, None]), ("The end", "Bad", [None, -19])],
)
def test_an_unlikely_token_that_starts_like_a_label_does_not_overrule_the_reply(
    server, served, reply, other, scores
):
    first = {"token": "The", "logprob": -0.1, "top_logprobs": [{"token": other, "logprob": -19}]}
    server.answer = lambda _: completion(reply, logprobs=[first])
    assert served().score(["a"], ["good", "bad"], "whole")[0].scores == pytest.approx(scores)
