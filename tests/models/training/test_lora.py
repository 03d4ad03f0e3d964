import pytest
import torch
import transformers

from taiyaku.config.errors import UserError
from taiyaku.config.training import Lora
from taiyaku.models.training.adapters import add_adapter
from tiny import random_model


def trainable(model):
    return {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}


@pytest.mark.parametrize(
    ("architecture", "layers"),
    [
        ("gpt_neox", {"query_key_value"}),
        ("llama", {"q_proj", "k_proj", "v_proj"}),
        ("gemma2", {"q_proj", "k_proj", "v_proj"}),
        ("gpt2", {"c_attn"}),
        ("phi3", {"qkv_proj"}),
    ],
)
def test_query_key_and_value_are_found(architecture, layers):
    model = add_adapter(random_model(architecture, pad_token_id=0), Lora())
    assert {name.split(".")[-4] for name in trainable(model)} == layers


def test_the_papers_model_has_the_papers_parameter_count():
    shape = {"hidden_size": 2816, "num_hidden_layers": 36, "num_attention_heads": 22, "vocab_size": 65536}
    with torch.device("meta"):
        model = add_adapter(transformers.GPTNeoXForCausalLM(transformers.GPTNeoXConfig(**shape)), Lora())
    assert sum(parameter.numel() for parameter in trainable(model).values()) == 6_488_064


def test_one_target_that_matches_nothing_is_named():
    with pytest.raises(UserError, match=r"no layer is called v_porj; .* v_proj"):
        add_adapter(random_model("llama"), Lora(targets=["q_proj", "v_porj"]))
