import json
import shutil

import pytest
import sentencepiece
import transformers
from ctranslate2.converters import TransformersConverter

from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair, write_corpus
from taiyaku.data.download import RemoteFile
from taiyaku.data.own_files import local_file
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.generation.back_ends import open_generator
from taiyaku.models.generation.generator import Manner, Translating
from taiyaku.translation.scoring.measurement import read_json_lines
from taiyaku.translation.systems import jparacrawl, read_baseline, translate
from tiny import new_job, store_pairs
from tiny_baseline import MODELS, write_archives

PREFIX = "translate English to German: "
GERMAN = {
    "Thank you.": "Vielen Dank.",
    "": "",
    "The house is wonderful and\nthe garden is small.": "Das Haus ist wunderbar und der Garten ist klein.",
    "The dog is old.": "Der Hund ist alt.",
}


def translated(folder, model, sources, direction="en-de", **settings):
    (folder / "set").mkdir(parents=True)
    write_corpus([Pair(source, "reference") for source in sources], folder / "set", direction.split("-"))
    job = new_job(folder, {"model": model, "set": folder / "set"})
    translate.run(translate.StageSettings(direction=direction, outside={"beam_size": 6, **settings}), job)
    return [each["hypothesis"] for each in read_json_lines(job.out / "segments.jsonl")]


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    folder, _ = locate_model("google-t5/t5-small")
    converted = tmp_path_factory.mktemp("t5") / "converted"
    TransformersConverter(str(folder), copy_files=["tokenizer.json", "tokenizer_config.json"]).convert(
        str(converted)
    )
    return {"direct": folder, "ctranslate2": converted}


@pytest.mark.parametrize(("kind", "prefix"), [("direct", None), ("ctranslate2", PREFIX)])
def test_t5_translates_english_to_german_in_order(t5, tmp_path, kind, prefix):
    assert translated(tmp_path, t5[kind], GERMAN, prefix=prefix) == list(GERMAN.values())


@pytest.mark.parametrize("kind", ["direct", "ctranslate2"])
def test_a_cut_output_or_source_is_flagged(t5, kind):
    translator = open_generator(t5[kind], Translating("en", "de", PREFIX), Manner(Decode(max_new_tokens=14)))
    # Only the output of the second is over the limit, and only the source of the third.
    sources = ["Thank you.", "Speed limits, safety regulations, insurance", "Thank you." + " ." * 9]
    assert [each.truncated for each in translator.generate(sources)] == [False, True, True]


def test_a_checkpoints_own_decoding_settings_are_ignored(t5, tmp_path):
    shutil.copytree(t5["direct"], tmp_path / "model")
    shipped = transformers.GenerationConfig.from_pretrained(tmp_path / "model")
    shipped.update(min_length=30, repetition_penalty=0.1, _from_model_config=False)
    shipped.save_pretrained(tmp_path / "model")
    assert translated(tmp_path, tmp_path / "model", ["Thank you."]) == ["Vielen Dank."]


@pytest.mark.parametrize(
    ("kind", "direction", "message"),
    [
        ("direct", "de-en", "de-en: this model translates from en only; give `model` by direction"),
        ("direct", "en-ja", "translates into de, fr, ro only"),
        ("ctranslate2", "en-de", "does not list its prefixes"),
    ],
)
def test_a_direction_that_the_model_cannot_be_told_is_refused(t5, tmp_path, kind, direction, message):
    with pytest.raises(UserError, match=message):
        translated(tmp_path, t5[kind], ["a"], direction, both_ways=True)


@pytest.mark.parametrize("lost", ["tokenizer.json", "tokenizer_config.json"])
def test_a_converted_model_without_its_tokenizer_is_refused(t5, tmp_path, lost):
    for path in t5["ctranslate2"].iterdir():
        if path.name != lost:
            (tmp_path / path.name).symlink_to(path)
    with pytest.raises(UserError, match="tokenizer"):
        open_generator(tmp_path, Translating("en", "de", PREFIX), Manner())


@pytest.mark.parametrize("direction", ["en-ja", "ja-en"])
def test_jparacrawls_archives_become_a_model_that_translates_as_fairseq_does(
    tmp_path, monkeypatch, direction
):
    checksums = write_archives(tmp_path / "jparacrawl")
    monkeypatch.setenv("TAIYAKU_DATA", str(tmp_path))
    weights, subwords = (
        RemoteFile(name=f"jparacrawl/{name}", sha256=checksums[name])
        for name in (f"{direction}_big.tar.gz", "en-ja_spm.tar.gz")
    )
    job = new_job(tmp_path / "model")
    settings = jparacrawl.StageSettings(size="big", direction=direction, weights=weights, subwords=subwords)
    assert "is not the published file" in jparacrawl.run(settings, job)["warnings"][0]

    expected = read_json_lines(MODELS / direction / "outputs.jsonl")
    target = sentencepiece.SentencePieceProcessor(str(MODELS / f"spm.{direction[3:]}.nopretok.model"))
    assert translated(tmp_path / "a", job.out, [each["source"] for each in expected], direction) == [
        target.decode(each["pieces"].split()) for each in expected
    ]
    with pytest.raises(UserError, match="translates one way only"):
        translated(tmp_path / "b", job.out, ["a"], direction, both_ways=True)


def test_a_model_that_names_no_direction_is_refused_by_its_outputs(t5, tmp_path):
    sources = [
        "Das Haus ist sehr alt.",
        "Der Hund schläft im Garten.",
        "Wir fahren morgen nach Berlin.",
        "Ich habe heute keine Zeit.",
    ]
    with pytest.raises(UserError, match="de-en translates another way: 4 of its 4 outputs are in de"):
        translated(tmp_path, t5["ctranslate2"], sources, "de-en", prefix=PREFIX)


def from_file(folder, content):
    (folder / "outputs.ja").write_bytes(content.encode())
    test_set = store_pairs(
        folder / "set", [("a", "あ"), ("x", "ん", None, "ja-en"), ("b", "い"), ("c", "う")]
    )
    job = new_job(folder, {"set": test_set})
    file = local_file(str(folder / "outputs.ja"))
    read_baseline.run(read_baseline.StageSettings(direction="en-ja", file=file), job)
    return [json.loads(line) for line in (job.out / "segments.jsonl").read_bytes().splitlines()]


def test_a_file_gives_a_line_to_each_segment_of_its_direction(tmp_path):
    segments = from_file(tmp_path, "\ufeffア\u2028ア \r\n\r\nウ")
    assert [(each["source"], each["hypothesis"], each["truncated"]) for each in segments] == [
        ("a", "ア\u2028ア", None),
        ("b", "", None),
        ("c", "ウ", None),
    ]


@pytest.mark.parametrize("count", [0, 2, 4])
def test_a_file_of_another_length_is_refused(tmp_path, count):
    with pytest.raises(UserError, match=rf"outputs\.ja has {count} lines, but its test set has 3;"):
        from_file(tmp_path, "ア\n" * count)
