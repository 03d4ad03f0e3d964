import json

import pytest

from taiyaku.config.errors import UserError
from taiyaku.config.translation import Translation
from taiyaku.data.corpus import Corpus, Pair, write_corpus
from taiyaku.data.digests import digest_path
from taiyaku.plan.commands import Fetches
from taiyaku.plan.translation_jobs import TranslationJobs
from taiyaku.translation.corpus import dev_pairs, find_seen
from tiny import LANGUAGES, new_job, store_pairs

DEV = [Pair("It's late.", "遅い", "chat", "en-ja"), Pair("Good.", "良い"), Pair("Fine.", "元気です")]


def untested(folder, tested, languages=LANGUAGES):
    (folder / "dev").mkdir()
    sides = slice(None, None, 1 if languages == LANGUAGES else -1)
    write_corpus((Pair(*pair[:2][sides], *pair[2:]) for pair in DEV), folder / "dev", languages)
    job = new_job(folder, {"dev": folder / "dev", "tests": store_pairs(folder / "test", tested)})
    return dev_pairs.run(dev_pairs.StageSettings(key="finetune.dev"), job), job.out


def test_tested_pairs_leave_the_dev_set_and_are_counted(tmp_path):
    facts, out = untested(tmp_path, [("It\u2019s late", "別"), ("Other", "元気です。")])
    assert list(Corpus(out).pairs(LANGUAGES)) == [DEV[1]]
    assert (facts["read"], facts["kept"], facts["dropped"]) == (3, 1, {"tested": 2})


@pytest.mark.parametrize("languages", [LANGUAGES, LANGUAGES[::-1]])
def test_a_dev_set_that_loses_nothing_keeps_its_digest(tmp_path, languages):
    facts, out = untested(tmp_path, [("Other", "別")], languages)
    assert digest_path(out) == digest_path(tmp_path / "dev")
    assert facts["warnings"] == []


def test_a_dev_set_that_is_all_tested_is_an_error(tmp_path):
    with pytest.raises(UserError, match=r"finetune\.dev: each of its 3 pairs .* give other dev data"):
        untested(tmp_path, DEV)


def test_what_an_unguarded_test_set_shares_with_dev_data_counts_as_seen(tmp_path):
    for part, rows in {"train": [("a", "あ")], "dev": [("b!", "別")]}.items():
        store_pairs(tmp_path / "sft" / part, rows)
    inputs = {
        "sets": store_pairs(tmp_path / "test", [("b", "い"), ("c", "う"), ("d", "え")]),
        "corpus": store_pairs(tmp_path / "corpus", [("e", "お")]),
        "sft": tmp_path / "sft",
        "dev": store_pairs(tmp_path / "ranking", [("other", "え。")]),
    }
    job = new_job(tmp_path, inputs)
    find_seen.run(find_seen.StageSettings(directions=["en-ja"], sets=["new"]), job)
    assert json.loads((job.out / find_seen.SEEN).read_text())["new.en-ja"] == [0, 2]


def jobs_for(**changes):
    config = {
        "languages": LANGUAGES,
        "corpus": "synthetic/corpus",
        "split": {"test": 5, "dev": 5, "finetune": 5},
        "finetune": {"train": [{"split": "finetune"}], "dev": {"split": "dev"}},
        "test_sets": {"old": {"split": "test"}, "new": {"name": "synthetic/test", "decontaminate": False}},
    }
    return TranslationJobs(Translation(**config | changes), "r", Fetches("r"))


@pytest.mark.parametrize(("keep", "packed"), [("best", "dev/pretrain"), ("last", "split/dev")])
def test_each_dev_set_that_chooses_is_kept_apart_from_the_guarded_test_sets(keep, packed):
    jobs = jobs_for(pretrain={"dev": {"split": "dev"}, "keep": keep})
    declared = {folder.removeprefix("r/translation/"): job.inputs for folder, job in jobs.grid.jobs.items()}
    assert declared["packed/mix"]["dev"] == [f"r/translation/{packed}"]
    assert declared["outputs/mix.full"]["sets"][:2] == ["r/translation/dev/finetune"] * 2
    assert declared["dev/finetune"] == {
        "dev": ["r/translation/split/dev"],
        "tests": ["r/translation/split/test"],
    }


@pytest.mark.parametrize(
    ("changes", "band"),
    [
        ({}, {"min": 0.4, "max": 0.95}),
        ({"filter": {"encoder": None}}, None),
        ({"split": {"test": 5, "dev": 5, "finetune": 5, "finetune_from_band": False}}, None),
    ],
)
def test_sft_pairs_are_split_from_inside_the_band_by_default(changes, band):
    jobs = jobs_for(**changes).grid.jobs
    sft, test = (jobs[f"r/translation/split/{part}"] for part in ("finetune", "test"))
    assert json.loads(sft.settings).get("band") == band
    assert bool(sft.inputs["scores"]) == bool(band)
    assert "band" not in json.loads(test.settings)
