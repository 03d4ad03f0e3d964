"""Sentences tokenised once must pack to the very bytes that tokenising each document gives."""

import json
import random

import pytest
import sentencepiece
import tokenizers
from tokenizers import normalizers, pre_tokenizers

from taiyaku.config.errors import UserError
from taiyaku.config.pretraining import Share, built_in_formats
from taiyaku.config.stage import Job
from taiyaku.data.corpus import Pair, write_pairs
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.translation import joining, sentence_tokens, tokenise
from taiyaku.translation.training import pack

EN_JA = ("en", "ja")
FORMATS = {name: each.documents for name, each in built_in_formats(EN_JA).items() if each.documents} | {
    "uneven": [
        Share(templates=["{ja}", "{en} {ja}", "{en}"], share=0.4),
        Share(templates="{ja} {en}", share=0.6),
    ],
    "tagged": [Share(templates="<2ja> {en} {ja}")],
}
BITS = [" "] * 12 + [
    "the",
    "cat",
    "at",
    "a",
    "'s",
    "'",
    "0",
    "000",
    ".",
    "...",
    "猫",
    "は",
    "。",
    "é",
    "e",
    "\u0301",
]
BITS += [
    "\n",
    "\r",
    "\t",
    "\u3000",
    "\xa0",
    "\u200b",
    "\x1f",
    "\x85",
    "\0",
    "▁",
    "Ġ",
    "¨",
    "</s>",
    "<x>",
    "😀",
    "{en}",
]


def texts(count, seed):
    draw = random.Random(seed)
    return ["".join(draw.choices(BITS, k=draw.randrange(1, 9))) for _ in range(count)]


def fast(folder, splitter=None, normaliser=None, added=(), unsplit=False):
    """Train a BPE. With `unsplit`, as SentencePiece does: on words, but to be used on whole texts."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>", fuse_unk=True))
    tokenizer.normalizer = normaliser
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace() if unsplit else splitter
    special = ["</s>", "<s>", "<unk>"]
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=600, special_tokens=special, show_progress=False)
    tokenizer.train_from_iterator([text.replace("😀", "") for text in texts(2000, 0)], trainer)
    tokenizer.pre_tokenizer = splitter
    tokenizer.add_tokens(list(added))
    tokenizer.save(str(folder / "tokenizer.json"))


def pieces(folder, **keys):
    keys = {"model_type": "bpe", "normalization_rule_name": "identity", "byte_fallback": True} | keys
    with (folder / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(text.replace("😀", "").replace("\0", "") for text in texts(2000, 0)),
            model_writer=file,
            vocab_size=600,
            hard_vocab_limit=False,
            minloglevel=2,
            num_threads=1,
            **keys,
        )


def byte_level(**keys):
    return pre_tokenizers.ByteLevel(**{"add_prefix_space": False} | keys)


def split_by(pattern):
    words = pre_tokenizers.Split(tokenizers.Regex(pattern), "isolated")
    return pre_tokenizers.Sequence([words, byte_level(use_regex=False)])


MARKING = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
JOINING = {
    "gpt2": (fast, {"splitter": byte_level()}),
    "prefix_space": (fast, {"splitter": byte_level(add_prefix_space=True), "added": ["<x>"]}),
    "neox": (fast, {"splitter": byte_level(), "normaliser": normalizers.NFC(), "added": ["  ", "   "]}),
    "digits": (fast, {"splitter": pre_tokenizers.Sequence([pre_tokenizers.Digits(True), byte_level()])}),
    "llama3": (fast, {"splitter": split_by(joining._WORD_PATTERNS[0])}),
    "qwen": (fast, {"splitter": split_by(joining._WORD_PATTERNS[1]), "added": ["<x>"]}),
    "llama2": (fast, {"normaliser": MARKING, "unsplit": True}),
    "mistral": (fast, {"splitter": pre_tokenizers.Metaspace("▁", "first", False), "unsplit": True}),
    "pieces": (pieces, {"remove_extra_whitespaces": False}),
    "pieces_squeezing": (pieces, {"byte_fallback": False}),
    "pieces_without_prefix": (pieces, {"add_dummy_prefix": False, "remove_extra_whitespaces": False}),
}
# With each of these, the shortcut would give other ids.
NOT_JOINING = {
    "no_words": (fast, {"splitter": byte_level(use_regex=False)}),
    "trailing_spaces": (fast, {"splitter": split_by(r"\S+ ?|\s")}),
    "added_phrase": (fast, {"splitter": byte_level(), "added": ["t a"]}),
    "added_stripping": (
        fast,
        {"splitter": byte_level(), "added": [tokenizers.AddedToken("<x>", rstrip=True)]},
    ),
    "added_then_marked": (
        fast,
        {"normaliser": MARKING, "unsplit": True, "added": [tokenizers.AddedToken("<x>", normalized=False)]},
    ),
    "marked_phrases": (fast, {"normaliser": MARKING}),
    "pieces_of_phrases": (pieces, {"split_by_whitespace": False}),
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    write_pairs(map(Pair, texts(1500, 1), texts(1500, 2)), folder, EN_JA)
    return folder


@pytest.fixture(autouse=True)
def several_batches(monkeypatch):
    monkeypatch.setattr(sentence_tokens, "ROWS_PER_BATCH", 700)


def new_model(folder, make, keys):
    make(folder, **keys)
    declared = {"eos_token": "</s>", "bos_token": "<s>", "add_bos_token": "unsplit" in keys or make is pieces}
    (folder / "tokenizer_config.json").write_text(json.dumps(declared))
    return folder


def run(stage, out, inputs, **settings):
    out.mkdir()
    job = Job(out, out, {flag: [path] for flag, path in inputs.items()})
    return stage.run(stage.StageSettings(languages=EN_JA, **settings), job)


def differing_formats(folder, corpus, model, formats=FORMATS):
    """Return whether the sentences were tokenised once, and the formats that this changed."""
    inputs = {"corpus": corpus, "model": model}
    shared = run(tokenise, folder / "once", inputs)["shared_by_formats"]

    def packed(name, way, **more):
        out = folder / f"{name}.{way}"
        facts = run(pack, out, inputs | more, documents=FORMATS[name], block_size=8, seed=0)
        return facts, (out / "train/tokens.bin").read_bytes()

    once = folder / "once"
    return shared, [
        name for name in formats if packed(name, "whole") != packed(name, "joined", sentences=once)
    ]


@pytest.mark.parametrize("kind", JOINING)
def test_tokenising_once_gives_the_same_bytes(tmp_path, corpus, kind):
    model = new_model(tmp_path, *JOINING[kind])
    formats = FORMATS if kind in ("gpt2", "pieces") else ["en-ja", "ja-en", "uneven"]
    assert differing_formats(tmp_path, corpus, model, formats) == (True, [])


@pytest.mark.parametrize("name", ["EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M-Instruct"])
@pytest.mark.slow
def test_published_tokenizers_give_the_same_bytes(tmp_path, corpus, name):
    assert differing_formats(tmp_path, corpus, locate_model(name)[0]) == (True, [])


@pytest.mark.parametrize("kind", NOT_JOINING)
def test_the_shortcut_is_not_taken_where_it_would_change_ids(tmp_path, corpus, kind, monkeypatch):
    model = new_model(tmp_path, *NOT_JOINING[kind])
    assert differing_formats(tmp_path, corpus, model, ["mix"]) == (False, [])
    monkeypatch.setattr(tokenise, "joins_at_spaces", lambda _: True)
    (forced := tmp_path / "forced").mkdir()
    assert differing_formats(forced, corpus, model, ["en-ja", "ja-en"])[1]


@pytest.mark.parametrize(
    "keys",
    [
        {"model_type": "unigram"},
        {"treat_whitespace_as_suffix": True},
        {"normalization_rule_name": "nmt_nfkc"},
    ],
)
def test_the_shortcut_is_not_taken_where_it_is_in_doubt(tmp_path, keys):
    assert not joining.joins_at_spaces(new_model(tmp_path, pieces, keys))


def test_packing_from_stored_sentences_tokenises_nothing(tmp_path, monkeypatch):
    write_pairs([Pair(f"cat {n}", f"猫{n}") for n in range(50)], tmp_path, EN_JA)
    inputs = {"corpus": tmp_path, "model": new_model(tmp_path, *JOINING["gpt2"])}
    run(tokenise, tmp_path / "once", inputs)
    monkeypatch.delattr(Tokenizer, "encode")
    inputs["sentences"] = tmp_path / "once"
    facts = run(pack, tmp_path / "mix", inputs, documents=FORMATS["mix"], block_size=8, seed=0)
    assert facts["train"]["documents"] == 50


def test_another_corpuss_stored_sentences_are_refused(tmp_path, corpus):
    write_pairs([Pair("cat", "猫")] * 50, tmp_path, EN_JA)
    model = new_model(tmp_path, *JOINING["gpt2"])
    run(tokenise, tmp_path / "once", {"corpus": tmp_path, "model": model})
    inputs = {"corpus": corpus, "model": model, "sentences": tmp_path / "once"}
    with pytest.raises(UserError, match="give 50 documents, not 1500"):
        run(pack, tmp_path / "mix", inputs, documents=FORMATS["mix"], block_size=8, seed=0)
