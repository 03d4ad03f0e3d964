"""Stage: train a tokenizer and a small base model on single sentences, so that a laptop can run the study."""

import json
from collections.abc import Iterable
from pathlib import Path

import tokenizers
import torch
from transformers import GPTNeoXConfig, GPTNeoXForCausalLM

from taiyaku.config.base import Settings
from taiyaku.config.pretraining import ALONE
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.config.training import SmallModel
from taiyaku.data.corpus import Corpus
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.files.weights import best_device
from taiyaku.models.training.examples import read_blocks
from taiyaku.models.training.loop import train
from taiyaku.translation.training import pack

STAGE = Stage("small_model", version=1, stored=True, trains=True)

_END = "<|endoftext|>"
# In text without spaces, a change of script is the best sign of a word's end. Pieces that ran across it
# would give one word many spellings, which a small model has too little data to learn.
_WORD = (
    r" ?(?:\p{Han}+|\p{Hiragana}+|[\p{Katakana}ー]+"
    r"|[\p{L}\p{M}&&[^\p{Han}\p{Hiragana}\p{Katakana}]]+|\S)|\s"
)


class StageSettings(Settings):
    languages: tuple[str, ...]
    model: SmallModel
    seed: int


def train_tokenizer(sentences: Iterable[str], vocabulary: int, folder: Path) -> int:
    """Save a byte-level BPE tokenizer whose token 0 ends a text, and return its size."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    # With a space before every text, a sentence has the same tokens alone, in a pair and in a prompt.
    tokenizer.normalizer = tokenizers.normalizers.Prepend(" ")
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Sequence(
        [
            tokenizers.pre_tokenizers.Split(tokenizers.Regex(_WORD), "isolated"),
            tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=vocabulary,
        min_frequency=2,
        special_tokens=[_END],
        initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(sentences, trainer)
    tokenizer.save(str(folder / "tokenizer.json"))
    declared = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": _END, "pad_token": _END}
    (folder / "tokenizer_config.json").write_text(json.dumps(declared, indent=2))
    return tokenizer.get_vocab_size()


def run(settings: StageSettings, job: Job) -> Facts:
    corpora, shape = job.inputs["corpus"], settings.model
    sentences = (text for corpus in corpora for row in Corpus(corpus).rows() for text in row.texts)
    vocabulary = train_tokenizer(sentences, shape.vocabulary, job.out)
    alone = pack.StageSettings(
        languages=settings.languages, documents=ALONE, block_size=shape.block_size, seed=settings.seed
    )
    pack.pack_corpora(corpora, alone, Tokenizer(job.out), job.work / "packed")

    config = GPTNeoXConfig(
        vocab_size=vocabulary,
        hidden_size=shape.width,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.width // 32,
        intermediate_size=4 * shape.width,
        tie_word_embeddings=True,
        bos_token_id=None,
        eos_token_id=0,
    )
    torch.manual_seed(settings.seed)
    model = GPTNeoXForCausalLM(config).to(best_device())
    facts = train(model, read_blocks(job.work / "packed"), None, shape, settings.seed, job)
    model.save_pretrained(job.out)
    # `tokens_seen` is kept for what the formats add to this model.
    facts["base_tokens"] = facts.pop("tokens_seen")
    return facts | {"vocabulary": vocabulary}
