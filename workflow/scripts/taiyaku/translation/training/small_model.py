"""Stage: train a tokenizer and a small base model on single sentences, so that a laptop can run the study."""

import json
from collections.abc import Iterable
from pathlib import Path

import tokenizers
import torch
from transformers import GPTNeoXConfig, GPTNeoXForCausalLM

from taiyaku.config.base import Settings
from taiyaku.config.pretraining import built_in_formats
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.config.training import SmallModel
from taiyaku.data.corpus import Corpus
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.files.weights import best_device
from taiyaku.models.training.examples import read_blocks
from taiyaku.models.training.loop import train
from taiyaku.translation.training.pack import pack_pairs

STAGE = Stage("small_model", version=1, stored=True, trains=True)

_END = "<|endoftext|>"
# In text without spaces, a change of script is the best sign of a word's end. Pieces that ran across it
# would give one word many spellings, which a small model has too little data to learn.
_WORD = (
    r" ?(?:\p{Han}+|\p{Hiragana}+|[\p{Katakana}ー]+"
    r"|[\p{L}\p{M}&&[^\p{Han}\p{Hiragana}\p{Katakana}]]+|\S)|\s"
)


class StageSettings(Settings):
    languages: tuple[str, str]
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
    corpus, languages, shape = job.input("corpus"), settings.languages, settings.model
    sentences = (side for pair in Corpus(corpus).pairs(languages) for side in (pair.first, pair.second))
    vocabulary = train_tokenizer(sentences, shape.vocabulary, job.out)
    alone = built_in_formats(languages)["monolingual"].documents
    pack_pairs(
        corpus, languages, alone, Tokenizer(job.out), shape.block_size, settings.seed, job.work / "packed"
    )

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
