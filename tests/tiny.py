"""Real models and stored data, small enough to make in a test."""

import json

import numpy as np
import sentencepiece
import tokenizers
import torch
import transformers

from taiyaku.config.stage import Job
from taiyaku.data.corpus import Pair, Row, write_corpus
from taiyaku.models.training.examples import LAYOUT, TOKEN_TYPE, TOKENS, Examples

LANGUAGES = ("en", "ja")
TEXT = [
    "Translate: the cat sees the dog.",
    "English: a dog\nJapanese: 猫は犬を見る。",
    "answer:yes answer:yes",
] * 3
_SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
_GROUPED = _SHAPE | {"num_key_value_heads": 1, "head_dim": 16}
ARCHITECTURES = {
    "gpt_neox": _SHAPE,
    "llama": _GROUPED,
    "gemma2": _GROUPED | {"final_logit_softcapping": 0.5, "sliding_window": 6},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2, "resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0},
}


def save_tokenizer(folder, bos=False, split_words=True):
    """A byte-level BPE in which token 0 is EOS, and also the padding."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(
        add_prefix_space=False, use_regex=split_words
    )
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=320, special_tokens=["</s>", "<s>"], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(TEXT, trainer)
    if bos:
        tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
            "<s> $A", special_tokens=[("<s>", 1)]
        )
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    declared = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "</s>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(declared))
    return folder


def save_sentencepiece(folder, name="spiece", **overrides):
    """As rinna's: byte fallback, whitespace kept, no leading space, and declared as T5's."""
    folder.mkdir(parents=True, exist_ok=True)
    keys = {"vocab_size": 320, "hard_vocab_limit": False, "byte_fallback": True, "minloglevel": 2}
    keys |= {
        "add_dummy_prefix": False,
        "remove_extra_whitespaces": False,
        "normalization_rule_name": "identity",
    }
    keys |= {"unk_id": 0, "pad_id": 1, "bos_id": 2, "eos_id": 3} | overrides
    with (folder / f"{name}.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(TEXT), model_writer=file, **keys)
    declared = {"tokenizer_class": "T5Tokenizer", "bos_token": "<s>", "eos_token": "</s>", "extra_ids": 0}
    (folder / "tokenizer_config.json").write_text(json.dumps(declared))
    return sentencepiece.SentencePieceProcessor(str(folder / f"{name}.model"))


def random_model(architecture="gpt_neox", **overrides):
    keys = {"vocab_size": 320, "bos_token_id": 1, "eos_token_id": 0, "max_position_embeddings": 128}
    keys |= {"initializer_range": 0.2} | ARCHITECTURES.get(architecture, _SHAPE) | overrides
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(architecture, **keys)
    ).eval()


def save_model(folder, architecture="gpt_neox", **overrides):
    random_model(architecture, **overrides).save_pretrained(folder)
    return save_tokenizer(folder)


def random_examples(count, seed=0):
    """Uneven lengths, a prompt of two tokens, and an EOS at the end."""
    rng = np.random.default_rng(seed)
    rows = [[*rng.integers(2, 320, size=rng.integers(3, 20)), 0] for _ in range(count)]
    return Examples(np.concatenate(rows), np.cumsum([0, *map(len, rows)]), np.full(count, 2))


def store_pairs(folder, rows):
    folder.mkdir(parents=True)
    write_corpus((Pair(*row) for row in rows), folder, LANGUAGES)
    return folder


def store_rows(folder, languages, rows, **facts):
    """As an import leaves them. A row is its sides, with None for one that it lacks."""
    folder.mkdir(parents=True)
    read = write_corpus((Row(tuple(row)) for row in rows), folder, languages)
    facts = {"read": read, "dropped": {}, "planted": {}} | facts
    (folder / "record.json").write_text(json.dumps({"format_version": 1, "facts": facts}))
    return folder


def store_blocks(folder, count, seed=0, size=8):
    """Random tokens, as the stage `pack` stores them."""
    folder.mkdir(parents=True)
    np.random.default_rng(seed).integers(2, 320, size=count * size).astype(TOKEN_TYPE).tofile(folder / TOKENS)
    (folder / LAYOUT).write_text(json.dumps({"block_size": size}))
    return folder


def new_job(folder, inputs=None, **resources):
    for name in ("out", "work"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    paths = {flag: each if isinstance(each, list) else [each] for flag, each in (inputs or {}).items()}
    return Job(folder / "out", folder / "work", paths, **resources)
