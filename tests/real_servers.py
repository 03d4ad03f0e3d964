"""Real OpenAI-compatible servers on this machine, started by a test."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests

from workflows import wait_for


@contextmanager
def _serving(words, log):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def is_up():
        with suppress(requests.ConnectionError), requests.Session() as session:
            session.trust_env = False
            return session.get(f"http://127.0.0.1:{port}/health", timeout=60).ok

    with log.open("w") as file:
        words = [*map(str, words), "--host", "127.0.0.1", "--port", str(port)]
        process = subprocess.Popen(words, stdout=file, stderr=file, start_new_session=True)
    try:
        wait_for(is_up, process, pause=0.3)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def transformers_serve(model, log):
    """It takes the model's path as its name, and gives no log-probabilities."""
    return _serving([Path(sys.executable).with_name("transformers"), "serve", model, "--device", "cpu"], log)


def llama_server(model, log):
    """`model` is the folder of a Llama with a byte-level tokenizer, such as SmolLM2."""
    if not shutil.which("llama-server"):
        pytest.skip("needs llama.cpp's llama-server on the PATH")
    return _serving(["llama-server", "-m", write_gguf(model, log.with_suffix(".gguf")), "-c", "4096"], log)


def write_gguf(model, path):
    import json

    import gguf
    from safetensors.torch import load_file

    config, tokenizer, declared = (
        json.loads((model / f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    pieces = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {each["content"] for each in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(pieces)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in pieces]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(declared["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in load_file(model / "model.safetensors").items():
        # llama.cpp rotates neighbouring values of a head, and Transformers its two halves.
        if count := heads.get(name.split(".")[-2]):
            weights = weights.view(count, 2, -1, weights.shape[1]).transpose(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights.float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
