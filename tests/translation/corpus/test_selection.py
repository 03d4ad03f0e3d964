import json

import numpy as np
import pytest

from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Band
from taiyaku.data.corpus import Corpus, Pair
from taiyaku.data.digests import digest_path
from taiyaku.translation.corpus import select_pairs, sft_pairs
from tiny import LANGUAGES, new_job, store_pairs


def english(folder):
    return [pair.first for pair in Corpus(folder).pairs(LANGUAGES)]


def test_the_band_includes_its_lower_end_only():
    inside, outside = select_pairs.select_band(np.array([0.39, 0.4, 0.9499, 0.95, 1]), Band(), [])
    assert inside.tolist() == [False, True, True, False, False]
    assert outside == {"below_band": 1, "above_band": 2}


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_similarity_that_is_not_finite_names_its_pair(value):
    with pytest.raises(UserError, match=f"the pair 'b' / 'B' has similarity {value}"):
        select_pairs.select_band(np.array([0.5, value, 0.5]), Band(), [Pair(x, x.upper()) for x in "abc"])


def test_every_dropped_pair_is_counted_by_its_reason(tmp_path):
    rows = [("low", "低", None, None, "misaligned"), ("missed", "逃", None, None, "misaligned")]
    rows += [("good", "良"), ("The  TEST!", "別"), ("other", "試験１"), ("high", "high")]
    corpus = store_pairs(tmp_path / "corpus", rows)
    facts = {"read": 7, "dropped": {"duplicate": 1}, "planted": {"misaligned": 2, "duplicate": 1}}
    (corpus / "record.json").write_text(json.dumps({"format_version": 1, "facts": facts}))
    shards = [tmp_path / "0", tmp_path / "1"]
    for shard, scores in zip(shards, ([0.1, 0.5], [0.5, 0.5, 0.5, 1]), strict=True):
        shard.mkdir()
        np.save(shard / "similarity.npy", scores)
    test = store_pairs(tmp_path / "test", [("the test", "試験1")])
    job = new_job(tmp_path, {"corpus": corpus, "similarities": shards, "held-out": test})

    facts = select_pairs.run(select_pairs.StageSettings(languages=LANGUAGES, band=Band()), job)
    assert english(job.out) == ["missed", "good"]
    assert facts["dropped"] == {"duplicate": 1, "below_band": 1, "above_band": 1, "held_out": 2}
    assert facts["planted_kept"] == {"misaligned": 1, "duplicate": 0}


def select(folder, scores, **band):
    corpus = store_pairs(folder / "corpus", [(f"en{n}", f"ja{n}") for n in range(len(scores))])
    facts = {"read": len(scores), "dropped": {}, "planted": {}}
    (corpus / "record.json").write_text(json.dumps({"format_version": 1, "facts": facts}))
    np.save(folder / "similarity.npy", np.array(scores, np.float32))
    job = new_job(folder, {"corpus": corpus, "similarities": folder})
    facts = select_pairs.run(select_pairs.StageSettings(languages=LANGUAGES, band=Band(**band)), job)
    return facts, json.loads((job.out / "similarities.json").read_text()), digest_path(job.out)


def test_the_histogram_and_the_samples_agree_with_the_selection(tmp_path):
    scores = [*np.random.default_rng(0).uniform(-0.3, 1, 500), 0.35, 0.95, 1.0000001]
    facts, described, _ = select(tmp_path, scores, min=0.35)
    edges, counts = described["edges"], described["counts"]
    assert (edges[0], edges[-1], len(edges), described["band"]) == (-0.3, 1, len(counts) + 1, [0.35, 0.95])
    assert sum(counts[: edges.index(0.35)]) == facts["dropped"]["below_band"]
    assert sum(counts[edges.index(0.95) :]) == facts["dropped"]["above_band"]
    assert sum(counts) == len(scores)
    ends = {"below": (-0.3, 0.35), "inside": (0.35, 0.95), "above": (0.95, 1)}
    for zone, samples in described["samples"].items():
        values = [sample["similarity"] for sample in samples]
        assert values == sorted(values)
        assert (values[0], values[-1]) == pytest.approx(ends[zone], abs=0.02)
        assert values == pytest.approx([scores[int(sample["first"][2:])] for sample in samples])


def test_another_band_that_keeps_the_same_pairs_gives_the_same_content(tmp_path):
    _, wide, wide_digest = select(tmp_path / "wide", [0.1, 0.6], min=0.2)
    _, narrow, narrow_digest = select(tmp_path / "narrow", [0.1, 0.6], min=0.5)
    assert wide != narrow
    assert wide["samples"]["above"] == []
    assert wide_digest == narrow_digest


def test_a_band_that_misses_every_pair_says_where_they_are(tmp_path):
    with pytest.raises(UserError, match=r"run from 0\.960 to 0\.990, median 0\.970"):
        select(tmp_path, [0.96, 0.97, 0.99])


def gather(folder, train, decontaminate):
    dev = store_pairs(folder / "dev", [("dev", "開発"), ("test", "別訳")])
    tests = store_pairs(folder / "test", [("test", "試験")])
    inputs = {"train": store_pairs(folder / "train", train), "dev": dev, "guarded-dev": dev, "tests": tests}
    job = new_job(folder, inputs)
    return sft_pairs.run(
        sft_pairs.StageSettings(languages=LANGUAGES, decontaminate=decontaminate), job
    ), job.out


@pytest.mark.parametrize(
    ("decontaminate", "kept"), [(True, ["clean"]), (False, ["Test", "exam", "clean", "dev"])]
)
def test_sft_pairs_that_overlap_are_counted_and_dropped_unless_kept(tmp_path, decontaminate, kept):
    train = [("Test", "テスト"), ("exam", "「試験」"), ("clean", "綺麗"), ("dev", "デブ")]
    facts, out = gather(tmp_path, train, decontaminate)
    assert english(out / "train") == kept
    assert facts["overlaps"] == {"test": 2, "dev": 1}
    assert english(out / "dev") == ["dev"]
    assert (facts["dev"], facts["dev_dropped"]) == (1, {"tested": 1})


def test_sft_data_that_is_the_test_set_is_an_error(tmp_path):
    with pytest.raises(UserError, match=r"every pair shares a side .* finetune\.decontaminate: false"):
        gather(tmp_path, [("test", "試験")], True)
