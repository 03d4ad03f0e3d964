import json

import pytest
import transformers

from taiyaku.models.files.portable_tokenizer import make_portable
from taiyaku.models.files.tokenizer import Tokenizer
from tiny import TEXT, save_sentencepiece

TEXTS = [
    *TEXT[:3],
    "",
    " ",
    "  the  cat     sees ",
    "\n",
    "a\r\ndog\n\nthe\tcat\u3000猫",
    "鬱蒼とした森 🐈 é",
    "ｶﾞｷﾞ Ａ\u0301 か\u3099 ①",
    "the </s> cat<s><unk> <0x41>",
    "a<sep>dog <sep>",
    "▁the ▁",
]
NORMALISED = {"normalization_rule_name": "nmt_nfkc", "remove_extra_whitespaces": True}
KINDS = {
    "rinna": {},
    "prefix": {"add_dummy_prefix": True},
    "suffix": {"add_dummy_prefix": True, "treat_whitespace_as_suffix": True},
    "t5": NORMALISED | {"add_dummy_prefix": True, "byte_fallback": False},
    "lower case": {"normalization_rule_name": "nfkc_cf"},
    "symbols": NORMALISED | {"user_defined_symbols": ["\n", "<sep>"], "add_dummy_prefix": True},
}


def declare(folder, **settings):
    path = folder / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def assert_same_ids_once_portable(folder, architecture):
    transformers.AutoConfig.for_model(architecture, eos_token_id=3).save_pretrained(folder)
    trained = Tokenizer(folder)
    expected = trained.encode(TEXTS)
    make_portable(folder)
    plain, ours = transformers.AutoTokenizer.from_pretrained(folder), Tokenizer(folder)
    assert plain(TEXTS)["input_ids"] == ours.encode(TEXTS) == expected
    assert (plain.eos_token_id, ours.stops) == (trained.eos, trained.stops)
    known = [ids for ids in expected if 0 not in ids]
    assert [text.strip() for text in plain.batch_decode(known, skip_special_tokens=True)] == [
        trained.decode(ids).strip() for ids in known
    ]
    return plain


@pytest.mark.parametrize("model_type", ["unigram", "bpe", "char"])
@pytest.mark.parametrize("kind", KINDS)
def test_transformers_gives_the_ids_of_sentencepiece(tmp_path, kind, model_type):
    pieces = save_sentencepiece(tmp_path, model_type=model_type, **KINDS[kind])
    assert len(assert_same_ids_once_portable(tmp_path, "gpt_neox")) == len(pieces)


@pytest.mark.parametrize("architecture", ["llama", "mistral", "gemma2", "gpt2", "phi3"])
def test_the_start_token_comes_once_under_any_architecture(tmp_path, architecture):
    save_sentencepiece(tmp_path, "tokenizer", model_type="bpe", add_dummy_prefix=True)
    declare(tmp_path, tokenizer_class="LlamaTokenizer", add_bos_token=True, pad_token="[PAD]")
    assert assert_same_ids_once_portable(tmp_path, architecture)("a")["input_ids"].count(2) == 1


def test_a_converted_tokenizer_is_not_rebuilt_by_its_class(tmp_path):
    save_sentencepiece(tmp_path, model_type="bpe", add_dummy_prefix=True)
    make_portable(tmp_path)
    (tmp_path / "spiece.model").rename(tmp_path / "tokenizer.model")
    declare(tmp_path, tokenizer_class="LlamaTokenizer", add_bos_token=True)
    assert_same_ids_once_portable(tmp_path, "llama")


def test_a_chat_template_keeps_its_tokens(tmp_path):
    pieces = save_sentencepiece(tmp_path)
    added = {len(pieces): {"content": "<|user|>"}, 3: {"content": "</s>"}}
    declare(tmp_path, added_tokens_decoder=added, chat_template="<|user|>{{ messages[0].content }}</s>")
    make_portable(tmp_path)
    plain = transformers.AutoTokenizer.from_pretrained(tmp_path)
    turn = plain.apply_chat_template([{"role": "user", "content": "a dog"}])["input_ids"]
    assert turn == [len(pieces), *pieces.encode("a dog"), 3]
