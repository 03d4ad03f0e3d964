"""A whole translation study on a user's files and model folders, whose jobs do little but start."""

import copy
import random
import string

import torch
import transformers

from tiny import save_model

STUDY = {
    "name": "mine",
    "translation": {
        "languages": ["en", "de"],
        "model": "my model",
        "corpus": "crawl {1}.tsv",
        "split": {"test": 10, "dev": 5},
        "filter": {"encoder": "encoder", "pooling": "mean", "min": -1, "max": 0.99},
        "formats": ["original", "en-de"],
        "pretrain": {"block_size": 16, "batch_size": 4, "epochs": 3, "dev": {"split": "dev"}},
        "finetune": {"train": ["it's $clean.tsv"], "dev": {"split": "dev"}, "epochs": 2, "batch_size": 8},
        "decode": {"max_new_tokens": 4},
        "test_sets": {"held": {"split": "test"}},
        "metrics": ["chrf"],
    },
    "statistics": {"resamples": 200},
    "resources": {"threads": 1},
}


def changed(base=STUDY, **sections):
    """The config with keys of `translation` replaced, or merged where both are mappings."""
    config = copy.deepcopy(base)
    for name, value in sections.items():
        old = config["translation"].get(name)
        config["translation"][name] = old | value if isinstance(old, dict) else value
    return config


ONE_SYSTEM = changed(formats=["en-de"], finetune={"tunings": ["full"]})


def pair_lines(count, seed):
    draw = random.Random(seed)
    return [
        "\t".join(" ".join(draw.choices(string.ascii_lowercase, k=6)) for _ in range(2)) + "\n"
        for _ in range(count)
    ]


def write_inputs(folder):
    (folder / "crawl {1}.tsv").write_text("".join(pair_lines(200, 0)))
    (folder / "it's $clean.tsv").write_text("".join(pair_lines(20, 1)))
    save_model(folder / "my model", hidden_dropout=0.1)
    # Snakemake treats files of over 1 MB differently, and digests are remembered from 8 MB.
    (folder / "my model/notes.txt").write_bytes(b"x" * (9 << 20))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(words), initializer_range=0.5, **shape)
    transformers.BertModel(config).save_pretrained(folder / "encoder")
    tokenizer = transformers.BertTokenizer(vocab={word: number for number, word in enumerate(words)})
    tokenizer.save_pretrained(folder / "encoder")
