import json

import pytest

END = "<|endoftext|>"
START = "<s>"


def _tiny_model(model_type, seed=0, context=512):
    import torch
    import transformers

    # The width is no multiple of 8, so that packed bits have a partly filled last byte.
    sizes = {
        "gpt2": {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_inner": 44, "n_positions": context},
    }.get(
        model_type,
        {
            "hidden_size": 16,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "num_key_value_heads": 2,
            "head_dim": 8,
            "intermediate_size": 44,
            "max_position_embeddings": context,
        },
    )
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=258,
        bos_token_id=1,
        eos_token_id=0,
        pad_token_id=0,
        initializer_range=0.3,
        **sizes,
    )
    torch.manual_seed(seed)
    return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32).eval()


def _save_byte_tokenizer(folder):
    import tokenizers

    pieces = [END, START, *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({piece: n for n, piece in enumerate(pieces)}, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens([END, START])
    tokenizer.save(str(folder / "tokenizer.json"))
    declared = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "eos_token": END,
        "bos_token": START,
        "add_bos_token": True,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(declared))


@pytest.fixture(scope="session")
def tiny_model():
    """Make a random model of two layers of 44 neurons."""
    return _tiny_model


@pytest.fixture(scope="session")
def tiny_folder():
    """Save such a model, with a tokenizer that gives a BOS and then a token for each byte."""

    def save(folder, model_type="llama", **options):
        _tiny_model(model_type, **options).save_pretrained(folder)
        _save_byte_tokenizer(folder)
        return folder

    return save
