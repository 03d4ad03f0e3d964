import json
import random
from itertools import combinations

import numpy as np
import pytest

from taiyaku.config.datasets import Split
from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Band
from taiyaku.config.stage import Job
from taiyaku.data.corpus import Corpus, Pair, write_corpus
from taiyaku.data.languages.scripts import wording_key
from taiyaku.translation.corpus import select_pairs, split

EN_JA = ("en", "ja")
SIZES = {"test": 30, "dev": 20, "finetune": 60}


def tangled_pairs():
    """Each sentence has several translations, and comes in two spellings."""
    draw = random.Random(0)
    return [
        Pair(
            draw.choice(["Sentence {}", "SENTENCE  {}!"]).format(draw.randrange(200)),
            draw.choice(["文A{}", "文Ａ{}。"]).format(draw.randrange(200)),
            planted="misaligned" if number % 3 == 0 else None,
        )
        for number in range(1500)
    ]


@pytest.fixture
def held_out(tmp_path_factory):
    def draw(part, pairs=None, languages=EN_JA, **changes):
        corpus, out = tmp_path_factory.mktemp("corpus"), tmp_path_factory.mktemp("part")
        write_corpus(pairs or tangled_pairs(), corpus, EN_JA)
        settings = split.StageSettings(languages=languages, split=Split(**SIZES | changes), part=part)
        split.run(settings, Job(out=out, work=out, inputs={"corpus": [corpus]}))
        return list(Corpus(out).pairs(EN_JA))

    return draw


def sentences(pairs):
    return [wording_key(side) for pair in pairs for side in pair[:2]]


def test_parts_have_their_sizes_and_share_no_sentence(held_out):
    parts = {part: held_out(part) for part in SIZES}
    assert {part: len(pairs) for part, pairs in parts.items()} == SIZES
    evaluated = sentences(parts["test"] + parts["dev"])
    assert len(set(evaluated)) == len(evaluated)
    assert set(evaluated).isdisjoint(sentences(parts["finetune"]))
    sound = {pair for pair in tangled_pairs() if not pair.planted}
    assert all(set(pairs) <= sound for pairs in parts.values())


def test_a_part_depends_on_the_seed_and_on_no_later_size(held_out):
    assert held_out("test") == held_out("test", dev=0, finetune=500) != held_out("test", seed=1)
    assert held_out("dev") == held_out("dev", finetune=1)


def test_the_order_of_the_corpus_or_the_languages_changes_nothing(held_out):
    assert held_out("dev") == held_out("dev", pairs=tangled_pairs()[::-1], languages=("ja", "en"))


def test_rare_sentences_are_found_among_many_repeats(held_out):
    pairs = [Pair("Yes.", f"はい{n}") for n in range(2000)] + [
        Pair(f"No {n}", f"いいえ{n}") for n in range(9)
    ]
    assert len(set(sentences(held_out("test", pairs, test=10)))) == 20
    with pytest.raises(UserError, match=r"split\.test asks for 11 pairs, but the corpus of 2009 has only 10"):
        held_out("dev", pairs, test=11)


def test_a_part_of_no_size_is_an_error(held_out):
    with pytest.raises(UserError, match=r"split\.dev is 0"):
        held_out("dev", dev=0)


def test_the_corpus_that_remains_shares_no_sentence_with_any_part(tmp_path):
    def run(stage, name, inputs, **settings):
        (out := tmp_path / name).mkdir()
        stage.run(stage.StageSettings(languages=EN_JA, **settings), Job(out, out, inputs))
        return out

    write_corpus(tangled_pairs(), tmp_path, EN_JA)
    record = {"format_version": 1, "facts": {"dropped": {}, "planted": {}}}
    (tmp_path / "record.json").write_text(json.dumps(record))
    parts = [run(split, part, {"corpus": [tmp_path]}, split=Split(**SIZES), part=part) for part in SIZES]
    rest = run(select_pairs, "rest", {"corpus": [tmp_path], "held-out": parts}, band=None)
    keys = [set(sentences(Corpus(folder).pairs(EN_JA))) for folder in (*parts, rest)]
    assert all(one.isdisjoint(other) for one, other in combinations(keys, 2))
    held_out = set.union(*keys[:3])
    untouched = [pair for pair in tangled_pairs() if held_out.isdisjoint(sentences([pair]))]
    assert list(Corpus(rest).pairs(EN_JA)) == untouched


def test_only_the_sft_pairs_are_drawn_from_the_band(tmp_path, held_out):
    pairs = [Pair(f"Sentence {number}", f"文{number}") for number in range(400)]
    for name in ("corpus", "scores", "out"):
        (tmp_path / name).mkdir()
    write_corpus(pairs, tmp_path / "corpus", EN_JA)
    np.save(tmp_path / "scores/similarity.npy", np.tile([0.1, 0.8], 200))
    settings = split.StageSettings(
        languages=EN_JA, split=Split(**SIZES), part="finetune", band=Band(min=0.5, max=0.9)
    )
    inputs = {"corpus": [tmp_path / "corpus"], "similarities": [tmp_path / "scores"]}
    split.run(settings, Job(out=tmp_path / "out", work=tmp_path, inputs=inputs))
    drawn, test, dev = (
        set(Corpus(tmp_path / "out").pairs(EN_JA)),
        *(held_out(part, pairs) for part in ("test", "dev")),
    )
    assert len(drawn) == SIZES["finetune"]
    assert drawn <= set(pairs[1::2])
    assert drawn.isdisjoint(test + dev)
    assert set(test) & set(pairs[::2])
