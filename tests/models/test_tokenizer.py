import json

import pytest
import sentencepiece
import transformers

from taiyaku.config.errors import UserError
from taiyaku.models.fetch import locate_model
from taiyaku.models.tokenizer import Tokenizer, copy_tokenizer
from tiny import TEXT, save_tokenizer

AWKWARD = ["Hello,  world!\n\tNext", " 猫は　犬を見る。", "🙂 ünï"]


@pytest.mark.parametrize("model", ["EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_ids_are_those_of_transformers(model):
    folder, _ = locate_model(model)
    ours, theirs = Tokenizer(folder), transformers.AutoTokenizer.from_pretrained(folder)
    assert ours.encode(AWKWARD) == theirs(AWKWARD)["input_ids"]
    assert ours.eos == theirs.eos_token_id


def test_a_special_token_in_a_sentence_is_text(tmp_path):
    tokenizer = Tokenizer(save_tokenizer(tmp_path))
    [ids] = tokenizer.encode(["a </s> b"])
    assert tokenizer.eos not in ids
    assert tokenizer.decode(ids) == "a </s> b"


def test_a_sentencepiece_file_gives_exactly_its_own_ids_also_once_saved(tmp_path):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXT),
        model_prefix=tmp_path / "spiece",
        vocab_size=300,
        hard_vocab_limit=False,
        byte_fallback=True,
        add_dummy_prefix=False,
        remove_extra_whitespaces=False,
        normalization_rule_name="identity",
        minloglevel=2,
    )
    (tmp_path / "tokenizer_config.json").write_text(
        json.dumps({"tokenizer_class": "T5Tokenizer", "eos_token": "</s>"})
    )
    (tmp_path / "saved").mkdir()
    copy_tokenizer(tmp_path, tmp_path / "saved")
    expected = sentencepiece.SentencePieceProcessor(str(tmp_path / "spiece.model"))
    tokenizer = Tokenizer(tmp_path / "saved")
    assert tokenizer.encode(AWKWARD) == expected.encode(AWKWARD)
    assert [tokenizer.decode(ids) for ids in tokenizer.encode(AWKWARD)] == AWKWARD
    assert tokenizer.eos == expected.eos_id()


def test_a_folder_without_a_tokenizer_is_refused(tmp_path):
    with pytest.raises(UserError, match="has no tokenizer"):
        Tokenizer(tmp_path)
