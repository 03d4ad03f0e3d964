import pytest
import torch

from benchmarks import compare, decode, decoders, embed, int8, neurons, startup, study
from benchmarks.harness import Disagreement, Setup, measure
from tiny import random_model


@pytest.mark.parametrize(
    ("stage", "first_peer"),
    [
        (decode, "file order"),
        (embed, "defaults"),
        (int8, "float32"),
        (neurons, "label scoring"),
        pytest.param(compare, "sacrebleu", marks=pytest.mark.slow),
    ],
)
def test_each_stage_agrees_with_its_peers_at_a_tiny_size(tmp_path, stage, first_peer):
    comparisons = stage.comparisons(Setup(tmp_path, tiny=True))
    rows = [row for comparison in comparisons for row in measure("stage", comparison, 1, tiny=True)]
    assert len(rows) >= 2
    assert first_peer in rows[0].peer
    assert stage in (compare, int8) or all(0 < row.share_of_peak < 1 for row in rows)
    assert stage is not decode or sum("CTranslate2" in row.peer for row in rows) == 4


@pytest.mark.slow
def test_a_study_is_run_by_todays_code_and_by_the_first_releases(tmp_path):
    (comparison,) = study.comparisons(Setup(tmp_path, tiny=True))
    assert measure("study", comparison, 1)[0].agreement.startswith("the same 2 models")


def test_trying_ctranslate2s_settings_leaves_our_side_its_threads(tmp_path):
    folder, work = decode.llama_work(Setup(tmp_path, tiny=True))
    before = torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        decoders.ctranslate2_peer(folder, tmp_path / "converted", work)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)


def test_the_significance_benchmark_takes_the_seven_submitted_systems(tmp_path, real_data):
    (comparison,) = compare.comparisons(Setup(tmp_path))
    assert comparison.work.startswith("7 systems")


def test_a_peer_that_decodes_something_else_gets_no_ratio():
    work = decoders.Work("tiny", random_model(), [[5, 6, 7], [8], [9, 10]], [0], max_new_tokens=8)
    peers = {"beams": lambda work: decoders.generate(work.model, work, 3, num_beams=4)}
    with pytest.raises(Disagreement, match="of 3 outputs equal"):
        measure("decode", decoders.against(work, peers), 1)


@pytest.mark.slow
def test_a_rerun_is_timed_only_where_the_run_has_finished(tmp_path):
    (tmp_path / "results").mkdir()
    with pytest.raises(SystemExit, match="has jobs left"):
        startup.main(["--finished", str(tmp_path)])
