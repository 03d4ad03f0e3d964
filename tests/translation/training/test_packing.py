"""Formats, judged by the tokens that training reads."""

import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taiyaku.config.errors import UserError
from taiyaku.config.pretraining import Share, built_in_formats
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.training.examples import read_blocks
from taiyaku.translation.training.pack import StageSettings, assign_shares, pack_corpora, shuffle_apart
from tiny import LANGUAGES, save_tokenizer, store_pairs

PAIRS = [(f"cat{number}", f"猫{number}") for number in range(300)]
FORMATS = built_in_formats(LANGUAGES)


def pack(folder, shares, pairs=PAIRS, bos=False, block_size=16, seed=0):
    tokenizer = Tokenizer(save_tokenizer(folder / "model", bos=bos))
    corpus = store_pairs(folder / "corpus", pairs)
    settings = StageSettings(languages=LANGUAGES, documents=shares, block_size=block_size, seed=seed)
    facts = pack_corpora([corpus], settings, tokenizer, folder / "packed")
    blocks = read_blocks(folder / "packed")
    *documents, rest = np.split(blocks.tokens, np.flatnonzero(blocks.tokens == tokenizer.eos) + 1)
    assert not rest.size
    assert facts["tokens"] == len(blocks.tokens)
    return [tokenizer.decode(document.tolist()) for document in documents], documents, blocks


@pytest.mark.parametrize(
    ("name", "forward"), [("en-ja", 300), ("ja-en", 0), ("mix", 150), ("en-ja2mix", 3), ("ja-en2mix", 297)]
)
def test_each_pair_is_written_once_in_its_shares_order(tmp_path, name, forward):
    texts, _, _ = pack(tmp_path, FORMATS[name].documents)
    as_forward = [pair for pair in PAIRS if f"{pair[0]} {pair[1]}" in texts]
    as_backward = [pair for pair in PAIRS if f"{pair[1]} {pair[0]}" in texts]
    assert (len(texts), len(as_forward)) == (300, forward)
    assert sorted(as_forward + as_backward) == sorted(PAIRS)
    numbers = [int(text.split()[0].lstrip("cat猫")) for text in texts]
    assert abs(np.corrcoef(numbers, range(300))[0, 1]) < 0.3
    if name == "mix":
        assert 50 < sum(pair in PAIRS[:150] for pair in as_forward) < 100


@pytest.mark.parametrize("seed", range(5))
def test_monolingual_has_every_sentence_alone_and_none_beside_its_translation(tmp_path, seed):
    texts, _, _ = pack(tmp_path, FORMATS["monolingual"].documents, seed=seed)
    assert sorted(texts) == sorted(side for pair in PAIRS for side in pair)
    assert not any((one, other) in PAIRS or (other, one) in PAIRS for one, other in pairwise(texts))


@given(
    pairs=st.lists(st.tuples(st.text(min_size=1), st.text(min_size=1)), min_size=3, max_size=20),
    size=st.integers(2, 9),
    seed=st.integers(0, 9),
)
def test_blocks_lose_and_repeat_nothing_but_the_last_partial_one(tmp_path_factory, pairs, size, seed):
    shares = FORMATS["en-ja"].documents
    texts, documents, blocks = pack(
        tmp_path_factory.mktemp("case"), shares, pairs, block_size=size, seed=seed
    )
    assert sorted(texts) == sorted(map(" ".join, pairs))
    stream = np.concatenate(documents)
    assert {len(blocks[index]) for index in range(len(blocks))} == {size}
    assert np.concatenate([blocks[index] for index in range(len(blocks))]).tolist() == list(
        stream[: len(stream) // size * size]
    )


def test_a_users_template_may_be_json_and_braces_in_a_sentence_stay_text(tmp_path):
    pairs = [("say {ja}", "{en} と {0}"), ("b", "c")]
    texts, _, _ = pack(tmp_path, [Share(templates='{"en": "{en}", "ja": "{ja}"}')], pairs)
    assert sorted(tuple(json.loads(text).values()) for text in texts) == sorted(pairs)


@pytest.mark.parametrize("template", ["{en} {ja}", "<s>{en} {ja}"])
def test_a_model_that_uses_bos_gets_one_in_each_document(tmp_path, template):
    texts, documents, _ = pack(tmp_path, [Share(templates=template)], bos=True)
    assert all(np.flatnonzero(document == 1).tolist() == [0] for document in documents)
    assert "cat7 猫7" in texts


def test_less_than_a_block_is_an_error(tmp_path):
    with pytest.raises(UserError, match="lower block_size"):
        pack(tmp_path, FORMATS["mix"].documents, PAIRS[:2], block_size=2048)


@given(st.integers(0, 500), st.lists(st.integers(1, 100), min_size=1, max_size=5), st.integers(0, 9))
def test_shares_are_complete_and_in_proportion(pairs, weights, seed):
    shares = np.array(weights) / sum(weights)
    counts = np.bincount(assign_shares(pairs, shares, np.random.default_rng(seed)), minlength=len(shares))
    assert counts.sum() == pairs
    assert np.abs(counts - shares * pairs).max() <= 1


@given(st.integers(2, 200), st.integers(0, 1000))
def test_shuffling_apart_is_a_permutation_without_meetings(pairs, seed):
    owners = np.repeat(np.arange(pairs), 2)
    order = shuffle_apart(owners, np.random.default_rng(seed))
    assert sorted(order) == list(range(2 * pairs))
    assert np.diff(owners[order]).all()
