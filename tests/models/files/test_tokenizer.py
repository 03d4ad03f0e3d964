import json

import pytest
import transformers

from taiyaku.config.errors import UserError
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.files.tokenizer import Tokenizer, copy_tokenizer
from tiny import save_sentencepiece, save_tokenizer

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
    expected = save_sentencepiece(tmp_path)
    (tmp_path / "saved").mkdir()
    copy_tokenizer(tmp_path, tmp_path / "saved")
    tokenizer = Tokenizer(tmp_path / "saved")
    assert tokenizer.encode(AWKWARD) == expected.encode(AWKWARD)
    assert [tokenizer.decode(ids) for ids in tokenizer.encode(AWKWARD)] == AWKWARD
    assert tokenizer.eos == expected.eos_id()


def declare(folder, **keys):
    path = folder / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


@pytest.mark.parametrize(
    ("built_in", "add_bos_token", "start"),
    [(False, False, []), (False, True, [1]), (True, False, [1]), (True, True, [1])],
)
def test_one_bos_starts_a_text_whether_the_tokenizer_or_its_config_asks(
    tmp_path, built_in, add_bos_token, start
):
    [plain] = Tokenizer(save_tokenizer(tmp_path / "plain")).encode(["a dog"])
    declare(save_tokenizer(tmp_path, bos=built_in), add_bos_token=add_bos_token)
    tokenizer = Tokenizer(tmp_path)
    assert tokenizer.encode(["a dog"]) == [start + plain]
    assert tokenizer.without_bos("<s>{source}") == ("{source}" if start else "<s>{source}")


@pytest.mark.parametrize("name", ["spiece", "tokenizer"])
@pytest.mark.parametrize(
    ("trained", "declared", "start"),
    [
        ({}, {}, []),
        ({}, {"add_bos_token": True}, ["<s>"]),
        ({}, {"add_bos_token": True, "bos_token": None}, ["<s>"]),
        ({"bos_id": -1}, {"add_bos_token": True}, []),
        (
            {"bos_id": -1, "control_symbols": ["[BOS]"]},
            {"add_bos_token": True, "bos_token": "[BOS]"},
            ["[BOS]"],
        ),
    ],
)
def test_a_sentencepiece_text_starts_with_the_bos_that_its_config_asks_for(
    tmp_path, name, trained, declared, start
):
    pieces = save_sentencepiece(tmp_path, name, **trained)
    declare(tmp_path, **declared)
    assert Tokenizer(tmp_path).encode(["a dog"]) == [
        [*map(pieces.piece_to_id, start), *pieces.encode("a dog")]
    ]


def test_a_folder_without_a_tokenizer_is_refused(tmp_path):
    with pytest.raises(UserError, match="has no tokenizer"):
        Tokenizer(tmp_path)
