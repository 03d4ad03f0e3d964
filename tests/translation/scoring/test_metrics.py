import subprocess
import sys
from itertools import zip_longest

import numpy as np
import pytest
import sacrebleu
from hypothesis import example, given, settings
from hypothesis import strategies as st

from taiyaku.config.errors import UserError
from taiyaku.translation.scoring.metrics.ngrams import check_bleu_tokenizer
from taiyaku.translation.scoring.metrics.table import METRICS, Scorer


def scores(measurement):
    return {
        metric: METRICS[metric].formula(np.sum(statistics, axis=0, keepdims=True))[0]
        for metric, statistics in measurement.statistics.items()
    }


sentences = st.lists(st.sampled_from(["a", "b", "c", "de", "猫"]), max_size=7).map(" ".join)


@settings(max_examples=300)
@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=3))
@example([("", "a b c d")])
@example([("a b c", "a b c")])
@example([("a c b de", "a b c de a")])
def test_the_formulas_equal_sacrebleus_even_without_matches_or_words(segments):
    hypotheses, references = zip(*segments, strict=True)
    ours = scores(Scorer(references, references, "ja-en", ["bleu", "chrf"]).measure(hypotheses))
    assert ours["bleu"] == pytest.approx(sacrebleu.corpus_bleu(hypotheses, [references]).score, abs=1e-9)
    assert ours["chrf"] == pytest.approx(sacrebleu.corpus_chrf(hypotheses, [references]).score, abs=1e-9)


pieces = st.sampled_from([*"ab 猫𠮷.,1-\n\0\u3000", "ab ", " .", "1 ", "&amp;", "<skipped>"])
texts = st.lists(pieces, max_size=14).map("".join)


@settings(max_examples=150, deadline=None)
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4), st.sampled_from(["13a", "char", "none"]))
@example([("abcdefg", "")], "char")
@example([("a a a a a", "a a"), ("a b", "a a a b"), ("\ud800", "\ud800")], "13a")
def test_each_segments_counts_and_the_signatures_are_sacrebleus(segments, tokenizer):
    hypotheses, references = zip(*segments, strict=True)
    counters = {"bleu": sacrebleu.BLEU(tokenize=tokenizer), "chrf": sacrebleu.CHRF()}
    ours = Scorer(references, references, "en-qaa", list(counters), tokenizer).measure(hypotheses)
    for name, theirs in counters.items():
        assert ours.statistics[name] == theirs._extract_corpus_statistics(hypotheses, [references])
        assert ours.signatures[name] == str(theirs.get_signature())


@pytest.mark.parametrize(("output", "warned"), [("a cat .", True), ("a cat.", False)])
def test_tokenised_outputs_get_a_warning(capsys, output, warned):
    Scorer(["x"] * 100, ["a cat."] * 100, "ja-en", ["bleu"]).measure([output] * 100)
    assert ("detokenised" in capsys.readouterr().err) == warned


def test_every_segment_is_scored_against_its_own_reference():
    references = ["the cat sat on the mat", "a dog ran in the park", "we like green tea a lot"]
    scorer = Scorer(["x"] * 3, references, "ja-en", ["bleu"])
    assert scores(scorer.measure(references))["bleu"] == pytest.approx(100)
    assert scores(scorer.measure([references[0], references[2], references[1]]))["bleu"] < 50
    assert "nrefs:1|" in scorer.measure(references).signatures["bleu"]


@pytest.mark.parametrize("count", [1, 3])
def test_unequal_counts_are_refused(count):
    with pytest.raises(ValueError, match=f"{count} hypotheses for 2 references"):
        Scorer(["a", "b"], ["c", "d"], "ja-en", ["bleu"]).measure(["c"] * count)


@pytest.mark.parametrize(
    ("languages", "tokenizer"),
    [
        ("ja jpn jpn_Jpan ja_JP", "ja-mecab"),
        ("ko kor_Hang", "ko-mecab"),
        ("zh zh_TW zho_Hans cmn yue", "zh"),
        ("th km lo my bo tha_Thai", "char"),
        ("en pt_BR ru hi ja_Latn xx de_formal_v2", "13a"),
    ],
)
def test_the_tokenizer_follows_the_target_language(languages, tokenizer):
    assert {check_bleu_tokenizer(None, language) for language in languages.split()} == {tokenizer}


@pytest.mark.parametrize(
    ("language", "hypothesis", "reference", "signature"),
    [
        ("ja", "先生は昨日赤いかばんを買いました。", "先生は昨日赤い帽子を買いました。", "tok:ja-mecab"),
        ("zh", "老师昨天买了红色的书包。", "老师昨天买了红色的帽子。", "tok:zh"),
        ("ko", "선생님은 어제 가방을 샀습니다.", "선생님은 어제 모자를 샀습니다.", "tok:ko-mecab"),
        ("th", "เมื่อวานครูซื้อกระเป๋าสีแดง", "เมื่อวานครูซื้อหมวกสีแดง", "tok:char"),
    ],
)
def test_a_near_miss_scores_well_and_the_signature_says_how(language, hypothesis, reference, signature):
    chosen, overridden = (
        Scorer(["x"], [reference], f"qaa-{language}", ["bleu"], name).measure([hypothesis])
        for name in (None, "13a")
    )
    assert signature in chosen.signatures["bleu"]
    assert "tok:13a" in overridden.signatures["bleu"]
    assert scores(chosen)["bleu"] > 40 > scores(overridden)["bleu"]


def test_a_tokenizer_that_is_missing_or_unknown_fails_clearly(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "ipadic", None)
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_spm.SACREBLEU_DIR", str(tmp_path))
    with pytest.raises(UserError, match=r"ja-mecab is not installed; install 'sacrebleu\[ja\]'"):
        Scorer(["a"], ["猫"], "en-ja", ["bleu"])
    assert "chrf" in Scorer(["a"], ["猫"], "en-ja", ["chrf"]).measure(["猫"]).statistics
    with pytest.raises(UserError, match=r"flores200 needs .*fetch it once"):
        check_bleu_tokenizer("flores200", "th")
    with pytest.raises(UserError, match="'mecab' is not a BLEU tokenizer"):
        check_bleu_tokenizer("mecab", "ja")


@settings(max_examples=150, deadline=None)
@given(
    st.lists(
        st.tuples(sentences, st.lists(sentences.filter(bool), min_size=1, max_size=3)), min_size=1, max_size=4
    )
)
def test_counts_against_several_references_are_sacrebleus(segments):
    hypotheses, references = zip(*segments, strict=True)
    ours = Scorer(hypotheses, references, "ja-en", ["bleu", "chrf"]).measure(hypotheses)
    for name, theirs in {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF()}.items():
        assert ours.statistics[name] == theirs._extract_corpus_statistics(
            hypotheses, list(zip_longest(*references))
        )
        assert ours.signatures[name] == str(theirs.get_signature())


def test_the_rates_are_reported_though_not_listed():
    source, reference = "The teacher bought a red bag yesterday.", "先生は昨日赤いかばんを買いました。"
    hypotheses = [reference, " \u3000", source.lower() + " ", "Der Lehrer hat gestern eine Tasche gekauft."]
    scorer = Scorer([source] * 4, [reference] * 4, "en-ja", [])
    assert scores(scorer.measure(hypotheses, truncated=[True, True, True, False])) == {
        "empty": 25,
        "copy": 25,
        "off_target": 50,
        "normalisation": 0,
        "changed_placeholders": 0,
        "changed_numbers": 0,
        "repeats": 0,
        "truncated": 75,
    }


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("measure", {"torch"}),
        ("compare", {"torch", "sacrebleu", "fasttext"}),
        ("findings", {"torch", "sacrebleu", "fasttext"}),
    ],
)
def test_stages_import_only_what_they_need(module, unwanted):
    program = f"import sys, taiyaku.translation.scoring.{module}; print(*sys.modules)"
    assert not unwanted & set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
