from collections import Counter

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch.fx.experimental.proxy_tensor import make_fx

from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.models.generation import decoder, open_batch, replay
from taiyaku.models.generation.decoder import decode
from taiyaku.models.generation.search import LineEnds
from taiyaku.plan.commands import as_json
from tiny import ARCHITECTURES, random_model

PROMPTS = [
    np.random.default_rng(size).integers(2, 320, size).tolist() for size in (3, 17, 1, 9, 9, 30, 5, 12)
]
STOPS = list(range(0, 320, 16))


def generated(model, prompts, stops, limit, **options):
    outputs = []
    for prompt in prompts:
        tokens = torch.tensor([prompt])
        written = model.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            do_sample=False,
            max_new_tokens=limit,
            eos_token_id=stops,
            **options,
        )[0, len(prompt) :].tolist()
        outputs.append((written[:-1], False) if written[-1] in stops else (written, True))
    return outputs


def untied_model(architecture, **keys):
    # The usual tiny cap flattens the best logits until they tie, and rounding then ranks the beams.
    cap = {"final_logit_softcapping": 3.0} if architecture == "gemma2" else {}
    return random_model(architecture, tie_word_embeddings=False, **cap, **keys)


@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_batches_give_what_generate_gives_one_prompt_at_a_time(architecture, beams):
    model = untied_model(architecture)
    expected = generated(model, PROMPTS, STOPS, 12, num_beams=beams)
    assert {truncated for _, truncated in expected} == {True, False}
    for batch_size in (1, 8, None):
        assert decode(model, PROMPTS, STOPS, Decode(max_new_tokens=12, beams=beams), batch_size) == expected


@pytest.mark.parametrize("beams", [1, 3])
def test_a_line_end_ends_an_output_as_a_stop_does_but_stays_in_it(beams):
    model, settings = random_model("llama"), Decode(max_new_tokens=12, beams=beams)
    stopped, closed = (
        decode(model, PROMPTS, STOPS, settings),
        decode(model, PROMPTS, [], settings, line_ends=LineEnds(STOPS)),
    )
    assert not all(output.truncated for output in stopped)
    for (tokens, truncated), output in zip(stopped, closed, strict=True):
        assert output == (tokens + ([] if truncated else output.tokens[-1:]), truncated)
        assert len(output.tokens) == len(tokens) + (not truncated)
        assert truncated or output.tokens[-1] in STOPS


@pytest.mark.parametrize(("beams", "penalty"), [(2, 1.0), (5, 1.0), (4, 1.5)])
def test_beam_search_stops_early_and_penalises_as_generate_does(beams, penalty):
    model, stops = random_model("llama"), list(range(0, 320, 5))
    expected = generated(model, PROMPTS, stops, 40, num_beams=beams, repetition_penalty=penalty)
    settings = Decode(max_new_tokens=40, beams=beams)
    assert decode(model, PROMPTS, stops, settings, repetition_penalty=penalty) == expected
    assert expected != decode(model, PROMPTS, stops, Decode(max_new_tokens=40), repetition_penalty=penalty)


def test_beams_exclude_sampling_and_one_beam_leaves_a_stages_settings_alone():
    with pytest.raises(ValidationError, match="beam search does not sample"):
        Decode(beams=2, temperature=0.5)
    assert "beams" not in as_json(decode=Decode(beams=1))
    assert '"beams": 2' in as_json(decode=Decode(beams=2))


def watch(model):
    """Return a list that gets the shape of each pass: its rows, its new tokens and all its tokens."""
    passes = []
    model.register_forward_pre_hook(
        lambda _, __, inputs: passes.append((*inputs["input_ids"].shape, inputs["attention_mask"].shape[1])),
        with_kwargs=True,
    )
    return passes


@pytest.mark.parametrize("options", [{}, {"beams": 2}, {"temperature": 0.8}])
def test_rows_that_outgrow_their_batch_go_on_later_within_the_memory_bound(monkeypatch, options):
    model, settings = random_model(), Decode(max_new_tokens=70, **options)
    expected = decode(model, PROMPTS, [], settings, 8)
    monkeypatch.setattr(decoder, "_TOKENS_PER_CPU_BATCH", 400)
    passes = watch(model)
    assert decode(model, PROMPTS, [], settings) == expected
    assert max(rows * width for rows, _, width in passes) <= 400
    assert max(new for _, new, _ in passes) > max(map(len, PROMPTS))


def test_the_stragglers_of_several_batches_go_on_together():
    model, settings, stops = random_model(), Decode(max_new_tokens=60), range(0, 320, 4)
    prompts = np.random.default_rng(0).integers(2, 320, (64, 5)).tolist()
    expected = decode(model, prompts, stops, settings, 64)
    passes = watch(model)
    assert decode(model, prompts, stops, settings, 16) == expected
    lengths = np.reshape([len(output.tokens) for output in expected], (4, 16))
    assert len(passes) < lengths.max(axis=1).sum()


OTHER_KINDS = {
    "bloom": {},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 32, "init_std": 0.2},
    "lfm2": {"num_key_value_heads": 1, "layer_types": ["conv", "full_attention"]},
}


@pytest.mark.parametrize("architecture", [*ARCHITECTURES, *OTHER_KINDS])
def test_a_common_start_is_read_once_where_every_layer_keeps_every_token(architecture):
    model = untied_model(architecture, **OTHER_KINDS.get(architecture, {}))
    prompts = [PROMPTS[1], *(PROMPTS[1] + row for row in PROMPTS)]
    expected = generated(model, prompts, STOPS, 6, num_beams=2)
    passes = watch(model)
    assert decode(model, prompts, STOPS, Decode(max_new_tokens=6, beams=2)) == expected
    assert (9, 47 if architecture in ("gemma2", "lfm2") else 31, 47) in passes


@pytest.mark.parametrize("options", [{}, {"beams": 2}, {"temperature": 0.8}])
def test_one_logit_that_is_no_number_stops_the_decoder(options):
    model = random_model(tie_word_embeddings=False)
    model.lm_head.weight.data[200] = torch.nan
    with pytest.raises(UserError, match="not a number"):
        decode(model, PROMPTS, STOPS, Decode(**options))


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


@pytest.mark.parametrize("beams", [1, 2])
def test_the_context_cuts_outputs_and_never_prompts(beams):
    model = random_model("gpt2", max_position_embeddings=16)
    outputs = decode(model, [[5] * 16, [5] * 13, [5] * 2], [], Decode(max_new_tokens=8, beams=beams), 3)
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


LONG = [np.random.default_rng(size).integers(2, 320, size).tolist() for size in (40, 3, 22, 9, 57, 30, 1)]


@pytest.mark.parametrize("start", [[], PROMPTS[1]])
@pytest.mark.parametrize("architecture", [*ARCHITECTURES, *OTHER_KINDS])
def test_prompts_that_are_read_in_groups_go_on_as_one_batch(architecture, start, monkeypatch):
    monkeypatch.setitem(open_batch._TOKENS_READ_AT_ONCE, "cpu", 64)
    model, prompts = (
        untied_model(architecture, **OTHER_KINDS.get(architecture, {})),
        [start + row for row in LONG],
    )
    expected = generated(model, prompts, STOPS, 8, num_beams=3)
    passes = watch(model)
    assert decode(model, prompts, STOPS, Decode(max_new_tokens=8, beams=3)) == expected
    read = sum(rows * new for rows, new, _ in passes if new > 1)
    assert (read < 1.25 * sum(map(len, prompts))) == (architecture not in ("gemma2", "lfm2", "bloom"))


@pytest.fixture
def graphs(monkeypatch):
    """A trace stands in for a CUDA graph: it too repeats operations on the same tensors, without Python."""
    counts = Counter()

    def record(step):
        counts["recorded"] += 1
        graph = make_fx(lambda: step())()

        def again():
            counts["replayed"] += 1
            return graph()

        return again

    monkeypatch.setattr(replay, "_has_graphs", lambda _: True)
    monkeypatch.setattr(replay, "_record", record)
    return counts


@pytest.mark.parametrize(
    ("architecture", "beams"), [("gpt_neox", 1), ("llama", 1), ("llama", 3), ("qwen3", 1)]
)
def test_replayed_steps_give_what_generate_gives(architecture, beams, graphs):
    keys = ARCHITECTURES["llama"] if architecture == "qwen3" else {}
    model, stops = untied_model(architecture, **keys), list(range(0, 320, 40))
    expected = generated(model, PROMPTS, stops, 45, num_beams=beams)
    assert decode(model, PROMPTS, stops, Decode(max_new_tokens=45, beams=beams)) == expected
    assert 2 <= graphs["recorded"] < graphs["replayed"] / 4


def test_a_graph_that_freezes_a_value_is_found_out_and_left(graphs, monkeypatch, capsys):
    monkeypatch.setattr(replay, "_record", lambda step: step().clone)
    model = random_model("llama")
    assert decode(model, PROMPTS, [], Decode(max_new_tokens=9)) == generated(model, PROMPTS, [999], 9)
    assert capsys.readouterr().err.count("Going on without CUDA graphs") == 1


def test_graphs_can_be_turned_off(graphs, monkeypatch):
    monkeypatch.setenv("TAIYAKU_COMPILE", "0")
    decode(random_model("llama"), PROMPTS, [], Decode(max_new_tokens=9))
    assert not graphs
