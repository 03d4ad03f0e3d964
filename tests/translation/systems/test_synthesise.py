import pytest

from scripted_server import completion, scripted_server
from sentences import ENGLISH
from taiyaku.config.endpoints import Endpoint
from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Corpus
from taiyaku.models.endpoints.folder import write_endpoint
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.generation.translator import Translator
from taiyaku.translation.systems import synthesise
from tiny import new_job, store_rows
from tiny_study import save_translator

LINES = [f"line {number}" for number in range(10)]


def run(folder, model, texts, **settings):
    text = folder / "text"
    if not text.exists():
        store_rows(text, ("en",), [(each,) for each in texts])
    settings = {"direction": "en-de", "prompt": "{source} ={target}", "shard": 0, "shards": 1} | settings
    job = new_job(folder, {"text": text, "model": model})
    facts = synthesise.run(synthesise.StageSettings(**settings), job)
    return [pair.sides for pair in Corpus(job.out).pairs(("en", "de"))], facts


@pytest.fixture(scope="module")
def causal(tmp_path_factory):
    return save_translator(tmp_path_factory.mktemp("model"))


def test_shards_together_translate_each_line_of_each_document_once(tmp_path, causal):
    texts = ["\n\n".join(LINES[:4]), *LINES[4:]]
    shards = [run(tmp_path / str(shard), causal, texts, shard=shard, shards=3)[0] for shard in range(3)]
    assert [pair for pairs in shards for pair in pairs] == [(line, "a b") for line in LINES]


def test_a_model_whose_outputs_are_mostly_cut_off_is_stopped(tmp_path, causal):
    with pytest.raises(UserError, match="10 of its first 10 outputs were cut off"):
        run(tmp_path, causal, LINES, decode={"max_new_tokens": 1})


def test_a_stopped_job_goes_on_where_it_was(tmp_path, causal, monkeypatch):
    monkeypatch.setattr(synthesise, "LINES_PER_CHECKPOINT", 3)
    translate, asked = Translator.__call__, []

    def stopping(translator, sources):
        asked.append(sources[0])
        if len(asked) == 3:
            raise KeyboardInterrupt
        return translate(translator, sources)

    monkeypatch.setattr(Translator, "__call__", stopping)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, causal, LINES)
    pairs, facts = run(tmp_path, causal, LINES)
    assert asked == ["line 0", "line 3", "line 6", "line 6", "line 9"]
    assert (pairs, facts["resumed"]) == ([(line, "a b") for line in LINES], 6)


def test_t5_translates_and_is_stopped_when_it_writes_another_language(tmp_path):
    model = locate_model("google-t5/t5-small")[0]
    pairs, facts = run(
        tmp_path / "right", model, [*ENGLISH, " ".join(ENGLISH)], decode={"max_new_tokens": 40}
    )
    assert ([source for source, _ in pairs], facts["truncated"]) == (ENGLISH, 1)
    assert "Zug" in pairs[1][1]
    with pytest.raises(UserError, match="its output for en-de looks like English, not German"):
        run(tmp_path / "wrong", model, ENGLISH, prefix="summarize: ", decode={"max_new_tokens": 80})


def test_an_endpoint_makes_pairs_and_a_stopped_job_asks_for_no_line_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(synthesise, "LINES_PER_CHECKPOINT", 4)
    text = store_rows(tmp_path / "text", ["en"], [[f"line {number}"] for number in range(10)])
    settings = synthesise.StageSettings(direction="en-de", prompt="{source}{target}", shard=0, shards=1)
    faults = {"line 2": completion(None, refusal="No."), "line 6": (400, "out of credit")}
    with scripted_server(
        lambda body: faults.get(asked := body["messages"][0]["content"], asked.upper())
    ) as server:
        endpoint = Endpoint(endpoint=server.address, name="m", concurrency=1)
        job = new_job(tmp_path, {"text": text, "model": write_endpoint(endpoint, tmp_path)}, replies=tmp_path)
        with pytest.raises(UserError, match="out of credit"):
            synthesise.run(settings, job)
        del faults["line 6"]
        facts = synthesise.run(settings, job)
    assert (len(server.requests), facts["usage"]["requests"], facts["unanswered"]) == (11, 10, 1)
    assert [row.sides[1] for row in Corpus(job.out).rows()] == [f"LINE {n}" for n in range(10) if n != 2]
