import random

import pytest

from taiyaku.config.stage import Job
from taiyaku.data.corpus import Pair, write_corpus
from taiyaku.stats.tables import read_table
from taiyaku.translation.corpus import overlap as count_overlap
from taiyaku.translation.corpus.overlap import RunIndex, run_length

EN_JA = ("en", "ja")
ENGLISH = "the committee will publish its findings at the end of next month"
JAPANESE = "委員会は来月末に調査結果を公表する予定であると述べた"


def overlap(folder, sets, corpus, sft):
    def store(name, rows):
        (folder / name).mkdir(parents=True)
        write_corpus((Pair(*row) for row in rows), folder / name, EN_JA)
        return folder / name

    inputs = {
        "sets": [store(name, rows) for name, rows in sets.items()],
        "corpus": [store("corpus", corpus)],
        "sft": [store(f"{name}/train", rows).parent for name, rows in sft.items()],
    }
    settings = count_overlap.StageSettings(languages=EN_JA, sets=list(sets), tunings=list(sft))
    count_overlap.run(settings, Job(folder, folder, inputs))
    return [" ".join(row.values()) for row in read_table(folder / "overlap.tsv")]


def test_each_set_and_language_is_counted_against_each_training_set(tmp_path):
    sets = {
        "news": [(f"Today, {ENGLISH}.", f"今日、{JAPANESE}。"), ("", "空")],
        "chat": [("Thank you.", "どうも")],
    }
    filler = [(f"filler {n}", f"埋め草{n}") for n in range(300)]
    corpus = [*filler, ("THANK  YOU.", "ありがとう"), ("Something else.", f"昨日も{JAPANESE}そうだ"), *filler]
    # The two halves of the English are in neighbouring texts, and neither is long enough.
    sft = {"full": [(ENGLISH[:32], ENGLISH[32:])], "lora": [(f"He said {ENGLISH.upper()}", "どうも")]}
    assert overlap(tmp_path, sets, corpus, sft) == [
        *("news en pretrain 2 0 0", "news en finetune.full 2 0 0", "news en finetune.lora 2 0 1"),
        *("news ja pretrain 2 0 1", "news ja finetune.full 2 0 0", "news ja finetune.lora 2 0 0"),
        *("chat en pretrain 1 1 1", "chat en finetune.full 1 0 0", "chat en finetune.lora 1 0 0"),
        *("chat ja pretrain 1 0 0", "chat ja finetune.full 1 0 0", "chat ja finetune.lora 1 1 1"),
    ]


@pytest.mark.parametrize(
    ("tested", "trained", "counts"),
    [
        (("I don't know.", "知らない。"), ("I don\u2019t know!", "「知らない」"), "1 1"),
        (
            ("Tom went to Boston last week.", "トムは先週東京へ行った"),
            ("Mary went to Boston last week.", "彼も先週東京へ行った"),
            "0 1",
        ),
        (("I like cats.", "猫が好き。"), ("I like cats a lot.", "私は猫が好きです。"), "0 1"),
        (
            ("Tom went to Boston last week.", "トムは先週東京へ行った"),
            ("We went to Paris.", "パリへ行った"),
            "0 0",
        ),
        (("Yes.", "はい"), ("Her eyes.", "彼はいない"), "0 0"),
    ],
)
def test_a_short_segment_is_a_near_copy_if_most_of_it_is_shared(tmp_path, tested, trained, counts):
    rows = overlap(tmp_path, {"chat": [tested]}, [trained], {})
    assert rows == [f"chat {language} pretrain 1 {counts}" for language in EN_JA]


def test_a_set_of_tiny_segments_has_exact_overlap_only(tmp_path):
    rows = overlap(tmp_path, {"chat": [("Yes.", "はい")]}, [("yes.", "ええ"), (ENGLISH, JAPANESE)], {})
    assert rows == ["chat en pretrain 1 1 1", "chat ja pretrain 1 0 0"]


@pytest.mark.parametrize("alphabet", ["ab", "aก", "aの猫"])
def test_hashed_runs_agree_with_a_search_for_substrings(alphabet):
    draw = random.Random(0)

    def spelt_out(text):
        return text.replace("の", "の" * 2).replace("猫", "猫" * 3)

    training = ["".join(draw.choices(alphabet, k=80)) for _ in range(20)]
    keys = [
        "x" * draw.randrange(25) + draw.choice(training)[draw.randrange(30) :][: draw.randrange(4, 50)] + "x"
        for _ in range(300)
    ]
    whole = spelt_out("\n".join(training))
    expected = [
        any(key[start : start + run] in whole for start in range(len(key) - run + 1))
        for key in map(spelt_out, keys)
        for run in [run_length(len(key))]
    ]
    index = RunIndex(keys)
    found = index.nothing_found()
    index.mark(training, found)
    assert index.segments(found).tolist() == expected
    assert 30 < sum(expected) < 270
