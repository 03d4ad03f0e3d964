"""A model laid out as rinna's keeps sentencepiece's own ids through every stage."""

import json

import pytest
import sentencepiece

from taiyaku.config.decoding import Decode
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.generation import causal
from taiyaku.models.training.examples import read_blocks
from taiyaku.translation.systems import translate
from taiyaku.translation.training import finetune, pack, pretrain
from taiyaku.translation.training.finetune import build_examples
from tiny import LANGUAGES, new_job, random_model, save_sentencepiece, save_tokenizer, store_pairs

PAIRS = [("the  cat 🙂", "猫　ｘ  🙂"), ("a </s> dog", "犬"), ("ünï", "ｙｅｓ")]
PROMPTS = {"en-ja": "E:\t{source}\nJ: {target}"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("sentencepiece")
    # A converted tokenizer.json with other ids may lie beside the sentencepiece file.
    pieces = save_sentencepiece(save_tokenizer(root / "base"))
    random_model(bos_token_id=2, eos_token_id=3).save_pretrained(root / "base")
    for part in ("train", "dev"):
        store_pairs(root / "pairs" / part, PAIRS)
    documents = [{"share": 1, "templates": ["{en}\n {ja}"]}]
    packing = new_job(root / "packed", {"model": root / "base", "corpus": root / "pairs/train"})
    pack.run(pack.StageSettings(languages=LANGUAGES, documents=documents, block_size=8, seed=0), packing)
    pretraining = new_job(root / "pretrained", {"model": root / "base", "packed": packing.out})
    pretrain.run(pretrain.StageSettings(training={}, seed=0), pretraining)
    training = {"epochs": 80, "learning_rate": 1e-2}
    finetune.run(
        finetune.StageSettings(training=training, prompts=PROMPTS, max_length=99, seed=0),
        new_job(root / "tuned", {"model": pretraining.out, "pairs": root / "pairs"}),
    )
    return root, pieces


def test_packed_documents(study):
    root, pieces = study
    documents = [[]]
    for token in read_blocks(root / "packed/out/train").tokens.tolist():
        documents.append([]) if token == pieces.eos_id() else documents[-1].append(token)
    assert sorted(documents[:-1]) == sorted(pieces.encode([f"{en}\n {ja}" for en, ja in PAIRS]))
    assert any(pieces.is_byte(token) for document in documents for token in document)


def test_sft_examples(study):
    root, pieces = study
    examples, _ = build_examples(root / "pairs/train", PROMPTS, Tokenizer(root / "pretrained/out"), 99)
    for index, (en, ja) in enumerate(PAIRS):
        assert examples[index].tolist() == [*pieces.encode(f"E:\t{en}\nJ: {ja}"), pieces.eos_id()]
        assert examples.unlabelled[index] == len(pieces.encode(f"E:\t{en}\nJ:"))


def test_decoding_and_the_saved_model(study, tmp_path, monkeypatch):
    root, pieces = study
    decode, prompts = causal.decode, []

    def watched(model, rows, *others, **keys):
        prompts.extend(rows)
        return decode(model, rows, *others, **keys)

    monkeypatch.setattr(causal, "decode", watched)
    job = new_job(tmp_path, {"model": root / "tuned/out", "set": root / "pairs/dev"})
    translate.run(translate.StageSettings(direction="en-ja", decode=Decode()), job)
    assert prompts == pieces.encode([f"E:\t{en}\nJ:" for en, _ in PAIRS])
    segments = map(json.loads, (job.out / "segments.jsonl").read_text().splitlines())
    assert [segment["raw"] for segment in segments] == [f" {ja}" for _, ja in PAIRS]
    saved = sentencepiece.SentencePieceProcessor(str(root / "tuned/out/spiece.model"))
    assert saved.serialized_model_proto() == pieces.serialized_model_proto()
