"""A whole translation study on a user's files and model folders, whose jobs do little but start."""

import copy
import json
import random
import string

import torch
import transformers

from taiyaku.models.files.tokenizer import Tokenizer
from tiny import random_model, save_model, save_tokenizer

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

MIXTURE = STUDY | {
    "name": "mixed",
    "translation": {
        "languages": ["en", "de", "fr"],
        "model": "my model",
        "corpora": {
            "three": "three.tsv",
            "crawl": {"path": "crawl {1}.tsv", "languages": ["en", "de"], "filter": {"encoder": None}},
            "web": {"path": {"en": "web.jsonl"}, "share": 0.2},
            "made": {
                "path": {"fr": "web.txt"},
                "translate": {"into": "en", "model": "translator", "decode": {"max_new_tokens": 8}},
                "filter": {"encoder": None},
                "trust": ["languages"],
            },
        },
        "split": {"dev": 4},
        "filter": STUDY["translation"]["filter"],
        "formats": ["original", "tagged"],
        "pretrain": {"block_size": 16, "batch_size": 32},
        "finetune": {"train": ["clean.tsv"], "dev": {"split": "dev"}, "epochs": 1, "tunings": ["full"]},
        "decode": {"max_new_tokens": 4},
        "test_sets": {"held": {"path": "test.tsv", "directions": ["en-xx", "xx-en", "de-fr"]}},
        "metrics": ["chrf"],
    },
}


def pair_lines(count, seed, sides=2):
    draw = random.Random(seed)
    return [
        "\t".join(" ".join(draw.choices(string.ascii_lowercase, k=6)) for _ in range(sides)) + "\n"
        for _ in range(count)
    ]


def write_mixture(folder):
    """What `MIXTURE` reads, beside the files of `write_inputs`."""
    for seed, (name, count) in enumerate({"three": 60, "clean": 12, "test": 12}.items(), start=10):
        (folder / f"{name}.tsv").write_text("".join(["en\tde\tfr\n", *pair_lines(count, seed, 3)]))
    documents = (json.dumps({"text": line.strip().replace("\t", "\n")}) for line in pair_lines(30, 20))
    (folder / "web.jsonl").write_text("\n".join(documents))
    (folder / "web.txt").write_text("".join(pair_lines(20, 21, 1)))
    save_translator(folder / "translator")


def save_translator(folder):
    """A causal model that writes `a b` after any prompt, and ends there."""
    tokenizer = Tokenizer(save_tokenizer(folder))
    model = random_model(hidden_size=8, intermediate_size=8, num_hidden_layers=1, max_position_embeddings=256)
    line = [*tokenizer.encode(["a b"])[0], tokenizer.eos]
    with torch.no_grad():
        # With its layers silent, each token decides the next alone.
        for name, weights in model.named_parameters():
            weights.fill_("final_layer_norm.weight" in name)
        before, after = model.get_input_embeddings().weight, model.get_output_embeddings().weight
        before[:, 0] = 1
        for place, token in enumerate(line):
            after[token, place] = 1
            before[token] = torch.eye(8)[place + 1]
    model.save_pretrained(folder)
    return folder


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
