import numpy as np
import pytest
import torch

from taiyaku.config.decoding import Decode
from taiyaku.models.decoder import decode
from tiny import ARCHITECTURES, random_model

PROMPTS = [
    np.random.default_rng(size).integers(2, 320, size).tolist() for size in (3, 17, 1, 9, 9, 30, 5, 12)
]
STOPS = list(range(0, 320, 16))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_batches_give_what_generate_gives_one_prompt_at_a_time(architecture):
    model = random_model(architecture, tie_word_embeddings=False)
    expected = []
    for prompt in PROMPTS:
        tokens = torch.tensor([prompt])
        written = model.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            do_sample=False,
            max_new_tokens=12,
            eos_token_id=STOPS,
        )[0, len(prompt) :].tolist()
        expected.append((written[:-1], False) if written[-1] in STOPS else (written, True))
    assert {truncated for _, truncated in expected} == {True, False}
    for batch_size in (1, 8, None):
        assert decode(model, PROMPTS, STOPS, Decode(max_new_tokens=12), batch_size) == expected


def test_a_checkpoints_sampling_and_penalties_are_ignored():
    model = random_model()
    plain = decode(model, PROMPTS, [0], Decode(max_new_tokens=12))
    model.generation_config.update(do_sample=True, temperature=5.0, repetition_penalty=9.0, max_new_tokens=2)
    assert decode(model, PROMPTS, [0], Decode(max_new_tokens=12)) == plain


def test_the_repetition_penalty_is_that_of_generate_and_spares_the_padding():
    model, settings = random_model("llama"), Decode(max_new_tokens=12)
    # Token 0 pads the batch, and is made likely enough for a wrong penalty on it to show.
    model.lm_head.bias = torch.nn.Parameter(torch.eye(320)[0] * 3)
    options = {"do_sample": False, "max_new_tokens": 12, "eos_token_id": 999, "repetition_penalty": 1.5}
    expected = [
        model.generate(torch.tensor([row]), attention_mask=torch.ones(1, len(row)), **options)[0, len(row) :]
        for row in PROMPTS
    ]
    outputs = decode(model, PROMPTS, [], settings, 8, repetition_penalty=1.5)
    assert [output.tokens for output in outputs] == [row.tolist() for row in expected]
    assert outputs != decode(model, PROMPTS, [], settings, 8)


def test_the_context_cuts_outputs_and_never_prompts():
    model = random_model("gpt2", max_position_embeddings=16)
    outputs = decode(model, [[5] * 16, [5] * 13, [5] * 2], [], Decode(max_new_tokens=8), 3)
    assert [(len(output.tokens), output.truncated) for output in outputs] == [(0, True), (3, True), (8, True)]


def test_samples_depend_on_the_seed_and_not_on_the_batch():
    model, settings = random_model(), Decode(max_new_tokens=10, temperature=0.8, top_p=0.9)
    together = decode(model, PROMPTS, STOPS, settings, 8)
    assert decode(model, PROMPTS[::-1], STOPS, settings, 1)[::-1] == together
    assert decode(model, PROMPTS, STOPS, settings.model_copy(update={"seed": 1}), 8) != together


def test_samples_follow_the_models_distribution():
    model, draws = random_model(), 3000
    settings = Decode(max_new_tokens=1, temperature=0.5, top_k=4)
    outputs = decode(model, [[7, 8]] * draws, [], settings, seeds=range(draws))
    logits, tokens = model(torch.tensor([[7, 8]])).logits[0, -1].topk(4)
    counts = np.bincount([output.tokens[0] for output in outputs], minlength=320)[tokens]
    assert counts.sum() == draws
    assert counts / draws == pytest.approx((logits / 0.5).softmax(0).tolist(), abs=0.03)
