import copy
import os

import pytest
import torch
import transformers
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import finetune, flops, gpu, pretrain, trainers
from benchmarks.__main__ import main
from benchmarks.harness import Comparison, Disagreement, Setup, Timed, in_turns, measure
from taiyaku.config.training import Lora
from taiyaku.stats.tables import read_table


def test_the_ratio_is_the_peers_time_over_ours_and_the_sides_take_turns():
    order = []

    def side(name, seconds):
        return lambda: order.append(name) or Timed(None, seconds.pop(), 1)

    peers = {"peer": side("peer", [6, 8, 20])}
    [row] = measure("stage", Comparison("work", side("ours", [2, 2, 2]), peers, lambda *_: "same"), 3)
    assert (row.ratio, row.lowest, row.highest) == (4, 3, 10)
    assert order == ["ours", "peer", "peer", "ours", "ours", "peer"]


def test_the_command_writes_the_fixed_columns_with_the_peers_defaults_first(tmp_path, monkeypatch):
    # The command sets its process's environment.
    monkeypatch.setattr("os.environ", os.environ.copy())
    out = tmp_path / "out.tsv"
    assert main(["--tiny", "--stages", "finetune", "--repeats", "1", "--out", str(out)]) == 0
    rows = read_table(out)
    assert list(rows[0])[:3] == ["stage", "peer", "ratio"]
    peers = list(finetune.peers(tiny=True))
    assert [(row["stage"], row["peer"]) for row in rows] == [("finetune", peer) for peer in peers + peers[1:]]
    assert all(0 < float(row["share_of_peak"]) < 1 for row in rows)
    assert rows[0]["peer"].endswith("defaults")


@pytest.mark.parametrize("how", [{}, {"precision": "bfloat16", "lora": Lora(dropout=0)}])
def test_a_peer_that_trains_on_other_labels_gets_no_ratio(how, tmp_path):
    ours, theirs = (
        trainers.Work(trainers.TINY, trainers.random_examples([12] * 4, 320, share), tmp_path, 2, **how)
        for share in (0.0, 0.7)
    )

    def second_step(*run):
        with in_turns(*run) as step:
            return step().result

    check, result = trainers.same_training(ours), second_step(trainers.run_ours, ours)
    assert "losses within" in check(result, second_step(trainers.run_trainer, ours, {}))
    with pytest.raises(Disagreement):
        check(result, second_step(trainers.run_trainer, theirs, {}))


@pytest.mark.slow
def test_pretraining_is_measured_in_processes_of_its_own(tmp_path):
    comparisons = pretrain.comparisons(Setup(tmp_path, tiny=True))
    rows = [row for comparison in comparisons for row in measure("pretrain", comparison, 1, tiny=True)]
    assert [bool(row.our_peak_mb and row.peer_peak_mb) for row in rows] == [True, True]


def test_the_gpu_benchmark_runs_at_a_tiny_size_without_a_network(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    out = tmp_path / "gpu.tsv"
    assert gpu.main(["--tiny", "--peak-tflops", "1", "--repeats", "1", "--out", str(out)]) == 0
    assert [row["stage"] for row in read_table(out)] == ["pretrain", *["finetune"] * 3, *["decode"] * 7]


def test_the_gpu_benchmarks_shape_has_the_papers_parameters():
    assert flops.forward(gpu.PAPERS_SHAPE, [1], 1) / 2 + 65536 * 2816 == pytest.approx(3.8e9, rel=0.01)


def test_the_gpu_benchmark_counts_the_flops_that_torch_counts():
    shape, size = copy.deepcopy(trainers.TINY), 64
    model = transformers.AutoModelForCausalLM.from_config(shape, attn_implementation="eager")
    with FlopCounterMode(display=False) as counter:
        model(torch.zeros(1, size, dtype=torch.long)).logits.sum().backward()
    assert flops.training(shape, [size], size) == pytest.approx(counter.get_total_flops(), rel=0.001)
