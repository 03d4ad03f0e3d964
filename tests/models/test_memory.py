import pytest
import torch

from peak_memory import CASES, PYTHIA, Case, measure
from taiyaku.models.files.fetch import locate_model
from tiny import save_model


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.mark.parametrize(
    ("architecture", "case"),
    [
        ("gpt_neox", Case("full", 128, 4, 1)),
        ("gpt_neox", Case("lora", 128, 4, 1, as_in_sft=True)),
        ("llama", Case("full", 128, 2, 2, precision="bfloat16")),
        ("llama", Case("lora", 128, 2, 1, precision="bfloat16")),
        ("llama", Case("qlora", 128, 4, 1, checkpointing=True, precision="bfloat16")),
    ],
)
def test_the_estimate_is_near_the_peak_of_a_tiny_model(tmp_path, architecture, case):
    sizes = {"hidden_size": 128, "intermediate_size": 448, "num_hidden_layers": 4, "vocab_size": 1000}
    heads = {"num_attention_heads": 8} | ({"num_key_value_heads": 2} if architecture == "llama" else {})
    estimate, peak = measure(save_model(tmp_path / "model", architecture, **sizes, **heads), case, tmp_path)
    print(f"{architecture} {case}: {estimate / peak - 1:+.1%}")
    assert estimate == pytest.approx(peak, rel=0.25)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_estimate_is_within_a_quarter_of_a_real_models_peak(tmp_path, case):
    estimate, peak = measure(locate_model(PYTHIA)[0], case, tmp_path)
    assert estimate == pytest.approx(peak, rel=0.25)
