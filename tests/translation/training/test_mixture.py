"""Formats over many languages, and mixtures, judged by the tokens that training reads."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taiyaku.config.errors import UserError
from taiyaku.config.pretraining import Share, built_in_formats
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.training.examples import read_blocks
from taiyaku.translation.training import pack, pretrain
from taiyaku.translation.training.mixture import Stratum, draw_copies, wanted_tokens
from tiny import new_job, save_model, save_tokenizer, store_rows

THREE = ("en", "de", "fr")
FORMATS = built_in_formats(THREE)


def rows_of(languages, count):
    return languages, [[f"{code}{number}" for code in languages] for number in range(count)]


def packed(folder, documents, *corpora, **settings):
    """Return the documents in their order, and the number of tokens of each."""
    tokenizer = Tokenizer(save_tokenizer(folder / "model"))
    inputs = [store_rows(folder / str(number), *corpus) for number, corpus in enumerate(corpora)]
    settings = {"shares": [None] * len(corpora), "block_size": 4, "seed": 0} | settings
    job = new_job(folder, {"corpus": inputs, "model": folder / "model"})
    facts = pack.run(pack.StageSettings(languages=THREE, documents=documents, **settings), job)
    tokens = read_blocks(job.out / "train").tokens
    *parts, _ = np.split(tokens, np.flatnonzero(tokens == tokenizer.eos) + 1)
    return [tokenizer.decode(part.tolist()) for part in parts], list(map(len, parts)), facts


SMALL = [(THREE, [("E", "D", "F"), ("e", None, "f")]), (("de", "fr"), [("d", "g")]), (("en",), [("A\nB",)])]


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        (FORMATS["en-xx"].documents, ["E D", "E F", "e f", "d g"]),
        (FORMATS["xx-en"].documents, ["D E", "F E", "f e", "g d"]),
        (FORMATS["monolingual"].documents, list("EDFefdg")),
        (
            [FORMATS["tagged"].documents[1].model_copy(update={"share": 1})],
            ["<2en> D E", "<2en> F E", "<2en> f e", "<2de> g d"],
        ),
        (
            [Share(templates="{source_language}={source} {target_code}={target}", direction="en-xx")],
            ["English=E de=D", "English=E fr=F", "English=e fr=f", "German=d fr=g"],
        ),
        (
            [Share(templates="{code}:{text}", join="|", direction="xx-en")],
            ["fr:F|de:D|en:E", "fr:f|en:e", "fr:g|de:d"],
        ),
        ([Share(templates=["{fr} {de}", "{en}!"])], ["F D", "E!", "e!", "g d"]),
    ],
)
def test_a_format_writes_every_pair_and_leaves_monolingual_text_alone(tmp_path, documents, expected):
    texts, _, _ = packed(tmp_path, documents, *SMALL)
    assert sorted(texts) == sorted([*expected, "A\nB"])


def test_rows_that_no_template_fits_are_counted(tmp_path):
    texts, _, facts = packed(tmp_path, [Share(templates="{en} {de} {fr}")], SMALL[0])
    assert (texts, facts["train"]["unwritten"], len(facts["warnings"])) == (["E D F"], 1, 1)


@pytest.mark.parametrize("documents", [FORMATS["mix"].documents, [Share(templates="{source} {target}")]])
def test_without_a_direction_each_pair_goes_once_either_way(tmp_path, documents):
    texts, _, _ = packed(tmp_path, documents, rows_of(THREE, 300))
    assert len({frozenset(text.split()) for text in texts}) == len(texts) == 600
    ways = Counter(tuple(word[:2] for word in text.split()) for text in texts)
    assert len(ways) == 4
    assert all(120 < count < 180 for count in ways.values())


def test_a_whole_row_is_one_document_in_any_order(tmp_path):
    texts, _, _ = packed(tmp_path, FORMATS["multiway"].documents, rows_of(THREE, 100))
    assert sorted(sorted(text.split()) for text in texts) == sorted(map(sorted, rows_of(THREE, 100)[1]))
    assert len({tuple(word[:2] for word in text.split()) for text in texts}) == 6


@pytest.mark.parametrize("name", ["en-xx", "monolingual", "tagged"])
@pytest.mark.parametrize(("texts", "repeats"), [(2000, {1}), (50, None)])
def test_replay_has_its_share_of_the_tokens_in_every_format(tmp_path, name, texts, repeats):
    web = ("en",), [(f"web{number}",) for number in range(texts)]
    found, lengths, facts = packed(
        tmp_path, FORMATS[name].documents, rows_of(THREE, 400), web, shares=[None, 0.2]
    )
    replayed = [text.startswith("web") for text in found]
    assert np.average(replayed, weights=lengths) == pytest.approx(0.2, abs=0.001)
    counts = Counter(text for text in found if text.startswith("web")).values()
    mixture = facts["train"]["mixture"]
    passes = mixture["wanted"][1] / mixture["held"][1]
    assert set(counts) == (repeats or {int(passes), int(passes) + 1})
    assert max(Counter(text for text in found if not text.startswith("web")).values()) == 1


STRATA = [Stratum(0, ("en", "de"), 900), Stratum(1, ("en", "fr"), 100), Stratum(2, ("en",), 10**6)]


@pytest.mark.parametrize(
    ("shares", "temperature", "expected"),
    [
        ([None, None, None], 1, [900, 100, 10**6]),
        ([None, None, 0.2], 1, [900, 100, 250]),
        ([None, None, 0.2], 2, [750, 250, 250]),
        ([None, 0.5, 0.2], 1, [900, 1500, 600]),
        ([0.4, 0.4, 0.2], 1, [500, 500, 250]),
        ([0.4, 0.4, None], 5, [500, 500, 250]),
    ],
)
def test_the_tokens_that_shares_and_a_temperature_ask_for(shares, temperature, expected):
    assert wanted_tokens(STRATA, shares, temperature, "en") == pytest.approx(expected)


def test_a_temperature_evens_out_the_languages_within_one_corpus(tmp_path):
    rows = [(f"e{n:03}", f"d{n:03}", None) for n in range(900)] + [
        (f"e{n:03}", None, f"f{n:03}") for n in range(100)
    ]
    texts, _, _ = packed(tmp_path, FORMATS["en-xx"].documents, (THREE, rows), temperature=2)
    assert Counter(text[5] for text in texts) == {"d": 750, "f": 250}


@given(st.lists(st.integers(1, 50), min_size=1, max_size=40), st.integers(0, 3000), st.integers(0, 9))
def test_a_draw_comes_within_half_a_row_and_repeats_evenly(lengths, wanted, seed):
    copies = draw_copies(np.array(lengths), wanted, np.random.default_rng(seed)).astype(int)
    assert abs(copies @ lengths - wanted) <= max(lengths) / 2
    assert copies.max() - copies.min() <= 1


@pytest.mark.parametrize("max_tokens", [None, 256])
def test_pre_training_counts_the_tokens_that_it_saw_of_each_corpus(tmp_path, max_tokens):
    web = ("en",), [("zzz",)] * 50
    packed(tmp_path, FORMATS["en-xx"].documents, rows_of(THREE, 40), web, shares=[None, 0.3], block_size=16)
    model = save_model(tmp_path / "base")
    job = new_job(tmp_path / "training", {"model": model, "packed": tmp_path / "out"})
    settings = pretrain.StageSettings(training={"batch_size": 8, "epochs": 2}, seed=0, max_tokens=max_tokens)
    facts = pretrain.run(settings, job)
    blocks, [letter] = read_blocks(tmp_path / "out/train"), Tokenizer(model).encode(["z"])[0]
    # Only the replayed text has that letter, and an end of text belongs to the token before it.
    is_replay = blocks.tokens == letter
    is_replay[1:] |= is_replay[:-1].copy()
    order = np.concatenate([np.random.default_rng([0, epoch]).permutation(len(blocks)) for epoch in (0, 1)])
    replayed = sum(
        is_replay[16 * block : 16 * block + 16].sum() for block in order[: facts["tokens_seen"] // 16]
    )
    assert facts["mixture"]["trained"] == [facts["tokens_seen"] - replayed, replayed]


def test_monolingual_text_does_not_make_a_languages_pairs_look_plentiful():
    strata = [*STRATA[:2], Stratum(2, ("fr",), 10**6)]
    assert wanted_tokens(strata, [None] * 3, 2, "en") == pytest.approx([750, 250, 10**6])


def test_a_share_that_is_less_than_a_document_is_an_error(tmp_path):
    books = ("en",), [("word " * 2000,)] * 2
    with pytest.raises(UserError, match="whole documents come to is 0"):
        packed(tmp_path, FORMATS["en-xx"].documents, rows_of(THREE, 50), books, shares=[None, 0.02])


def test_a_lone_side_among_many_languages_is_written_once(tmp_path):
    texts, _, _ = packed(
        tmp_path, FORMATS["en-xx"].documents, (THREE, [("alone", None, None), ("E", "D", None)])
    )
    assert sorted(texts) == ["E D", "alone"]
