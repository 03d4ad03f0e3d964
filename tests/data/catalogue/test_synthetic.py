import os
import re
import subprocess
import sys
from collections import Counter
from itertools import combinations
from random import Random

from taiyaku.data.catalogue.synthetic import draw_sentence, synthetic_pairs
from taiyaku.data.corpus import sentence_key

PARTS = {part: synthetic_pairs(part) for part in ("corpus", "finetune", "dev", "test")}


def words(pairs):
    return Counter(
        word for pair in pairs if not pair.planted for word in re.findall("[a-z]+", pair.first.lower())
    )


def test_sizes_and_planted_faults():
    assert {part: Counter(pair.planted for pair in pairs) for part, pairs in PARTS.items()} == {
        "corpus": {None: 5640, "misaligned": 120, "copied": 120, "duplicate": 120},
        "finetune": {None: 200},
        "dev": {None: 100},
        "test": {None: 200},
    }


def test_no_sentence_is_in_two_parts():
    keys = [{sentence_key(side) for pair in pairs for side in pair[:2]} for pairs in PARTS.values()]
    assert not any(first & second for first, second in combinations(keys, 2))


def test_exactly_the_planted_pairs_are_copies_or_later_duplicates():
    seen = set()
    for pair in PARTS["corpus"]:
        assert (pair.first == pair.second) == (pair.planted == "copied")
        assert (pair[:2] in seen) == (pair.planted == "duplicate")
        seen.add(pair[:2])


def test_misaligned_sides_do_not_match():
    def agree_on_being_a_question(pair):
        return pair.first.endswith("?") == pair.second.endswith("か。")

    assert all(agree_on_being_a_question(pair) for pair in PARTS["corpus"] if not pair.planted)
    assert not all(
        agree_on_being_a_question(pair) for pair in PARTS["corpus"] if pair.planted == "misaligned"
    )


def test_every_sentence_has_one_translation_and_six_to_ten_words():
    random = Random(1)
    sentences = {draw_sentence(random) for _ in range(30_000)}
    assert len({en for en, _ in sentences}) == len({ja for _, ja in sentences}) == len(sentences)
    assert {len(en.split()) for en, _ in sentences} == set(range(6, 11))


def test_the_corpus_teaches_the_lexicon_and_the_sft_pairs_alone_do_not():
    tested, in_corpus, in_sft = (words(PARTS[part]) for part in ("test", "corpus", "finetune"))
    assert min(in_corpus[word] for word in tested) >= 10
    assert sum(in_sft[word] < 5 for word in tested) > len(tested) / 2


def test_another_process_gets_the_same_pairs():
    program = "from taiyaku.data.catalogue.synthetic import *; print(ascii(synthetic_pairs('corpus')))"
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, env=environment)
    assert printed.strip() == ascii(PARTS["corpus"])
