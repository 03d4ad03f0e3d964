"""Tiny random copies of today's architectures, each wrapped and laid out as its published models are."""

import torch
import transformers

from tiny import save_tokenizer

_TEXT = {
    "vocab_size": 320,
    "hidden_size": 32,
    "intermediate_size": 40,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "max_position_embeddings": 256,
    "initializer_range": 0.2,
    "bos_token_id": 1,
    "eos_token_id": 0,
    "pad_token_id": 0,
}
_VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
_EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
_LOCAL_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
_SHARED = _EXPERTS | {"shared_expert_intermediate_size": 24}
_LINEAR = {f"linear_{side}_head_dim": 8 for side in ("key", "value")}
_LINEAR |= {f"linear_num_{side}_heads": 2 for side in ("key", "value")}
_QWEN_VISION = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32}
_GEMMA4 = _TEXT | {
    "global_head_dim": 16,
    "sliding_window": 6,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "vocab_size_per_layer_input": 320,
    "hidden_size_per_layer_input": 8,
}
_GEMMA4_VISION = _VISION | {"num_key_value_heads": 2, "head_dim": 8}

MODERN = {
    "gemma3": {
        "text_config": _TEXT | {"sliding_window": 6},
        "vision_config": _VISION | {"image_size": 16, "patch_size": 8},
        "mm_tokens_per_image": 4,
    },
    "gemma4": {
        "text_config": _GEMMA4 | {"num_kv_shared_layers": 2, "use_double_wide_mlp": True},
        "vision_config": _GEMMA4_VISION,
    },
    "gemma4 with experts": {
        "text_config": _GEMMA4
        | {"enable_moe_block": True, "num_experts": 4, "top_k_experts": 2, "moe_intermediate_size": 16},
        "vision_config": _GEMMA4_VISION,
    },
    "mistral3": {
        "text_config": _TEXT | {"model_type": "mistral"},
        "vision_config": _VISION
        | {"model_type": "pixtral", "image_size": 16, "patch_size": 8, "head_dim": 8},
    },
    "qwen3_5": {"text_config": _TEXT | _LINEAR, "vision_config": _QWEN_VISION},
    "qwen3_5_moe": {"text_config": _TEXT | _LINEAR | _SHARED, "vision_config": _QWEN_VISION},
    "qwen3_next": _TEXT | _LINEAR | _SHARED,
    "qwen3_moe": _TEXT | _EXPERTS | {"mlp_only_layers": [0]},
    "qwen2_moe": _TEXT | _SHARED,
    "mixtral": _TEXT | _LOCAL_EXPERTS,
    "olmoe": _TEXT | {"num_experts": 4, "num_experts_per_tok": 2},
    "gpt_oss": _TEXT | _LOCAL_EXPERTS | {"sliding_window": 6},
    "ministral": _TEXT | {"sliding_window": 6},
}


def save_modern(folder, name):
    config = transformers.AutoConfig.for_model(name.split()[0], **MODERN[name])
    wrapped = "text_config" in MODERN[name]
    auto_class = transformers.AutoModelForImageTextToText if wrapped else transformers.AutoModelForCausalLM
    torch.manual_seed(0)
    auto_class.from_config(config, dtype=torch.float32).save_pretrained(folder)
    return save_tokenizer(folder, bos=True)
