"""The lock pairs each version with its code, and recorded runs check that its results stay the same."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file

from recordings import FIRST_RELEASE, unpack
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Stage
from taiyaku.data.digests import digest_members, digest_path
from taiyaku.engine.request import Request
from taiyaku.engine.runner import run_stage
from taiyaku.engine.stages import STAGES, code, declaration, present_code, read_lock, renewed
from taiyaku.engine.store.outputs import outputs_in
from taiyaku.engine.store.retraining import is_older

# Pages and figures are made again from the tables in seconds, and no stored work rests on them.
REPLAYED = {name for name, stage in STAGES.items() if not stage.module.startswith("taiyaku.report.")}
NOT_RECORDED = {"download", "environment", "fetch_comet", "comet", "find_seen", "translate_instructions"}
NOT_RECORDED |= {"convert_baseline", "read_baseline", "fetch_dataset", "note_endpoint"}


def test_the_lock_holds_the_present_code():
    assert renewed(read_lock(), []) == read_lock(), "run python -m taiyaku.engine.stages"
    assert {stage: code(stage) for stage in STAGES} == {stage: str(STAGES[stage].version) for stage in STAGES}


@pytest.mark.parametrize(
    "source",
    [
        'STAGE = Stage("a", other_rules=("b",))  # why (really)',
        'import torch\nSTAGE=Stage(\n    name="a",\n    other_rules=("b",)\n)\nx = f()',
    ],
)
def test_a_declaration_is_read_however_it_is_laid_out(source):
    assert declaration(source) == Stage("a", other_rules=("b",))


def test_a_raised_version_says_what_changed():
    assert [stage for stage in STAGES if STAGES[stage].version > 1 and not STAGES[stage].change] == []


def test_changed_code_enters_the_lock_only_with_a_higher_version_or_a_statement():
    lock = {stage: present_code(stage) for stage in STAGES}
    changed = lock | {"pretrain": f"{STAGES['pretrain'].version}+earlier", "pack": "0+earlier"}
    with pytest.raises(UserError, match=r"--same-results pretrain$"):
        renewed(changed, [])
    assert renewed(changed, ["pretrain"]) == lock


def assert_close(made, recorded):
    """Another CPU rounds differently."""
    if isinstance(recorded, dict):
        assert made.keys() == recorded.keys()
        made, recorded = [made[key] for key in recorded], list(recorded.values())
    if isinstance(recorded, list):
        for each in zip(made, recorded, strict=True):
            assert_close(*each)
    elif isinstance(recorded, np.ndarray) and recorded.dtype == np.int64:
        # Counts of activations above zero, of which one may lie within rounding of it.
        np.testing.assert_allclose(made, recorded, rtol=0, atol=1)
    elif isinstance(recorded, np.ndarray | float):
        np.testing.assert_allclose(made, recorded, rtol=1e-3, atol=2e-4)
    else:
        assert made == recorded


def tensors(path):
    # A key's bias has no gradient, so Adam moves it by rounding noise alone.
    return {name: values for name, values in load_file(path).items() if "key_value.bias" not in name}


def cell(text):
    try:
        return float(text)
    except ValueError:
        return text


READERS = {
    ".safetensors": tensors,
    ".npy": np.load,
    ".npz": lambda path: dict(np.load(path)),
    ".parquet": lambda path: pq.read_table(path).to_pylist(),
    ".json": lambda path: json.loads(path.read_bytes()) | {"transformers_version": None},
    ".jsonl": lambda path: list(map(json.loads, path.read_bytes().splitlines())),
    ".tsv": lambda path: [list(map(cell, line.split("\t"))) for line in path.read_text().splitlines()],
}


def replay(output, by_digest):
    """Run the job again, on its recorded inputs, beside its recorded output."""
    stamp = output.stamp
    inputs = {flag: [by_digest[digest] for digest in digests] for flag, digests in stamp["inputs"].items()}
    again = output.folder.with_name(f"{output.folder.name}-again")
    run_stage(Request(stamp["stage"], stamp["settings"], again, inputs))
    assert digest_members(again).keys() == digest_members(output.folder).keys(), output.folder
    for name in map(Path, digest_members(again)):
        read = READERS.get(name.suffix, Path.read_bytes)
        try:
            assert_close(read(again / name), read(output.folder / name))
        except AssertionError as error:
            pytest.fail(f"{output.folder / name} differs; raise the version of {stamp['stage']}\n{error}")


def test_each_version_gives_the_results_that_were_recorded_for_it(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    checked = set()
    for archive in (FIRST_RELEASE, FIRST_RELEASE.with_name("latest.tar.xz")):
        monkeypatch.chdir(unpack(archive, tmp_path / archive.name))
        outputs = [output for store in sorted(Path().glob("results/*/store")) for output in outputs_in(store)]
        by_digest = {
            digest_path(part): part
            for output in outputs
            for part in (output.folder, *output.parts(), *output.published())
        }
        present = [
            each for each in outputs if each.stamp["stage"] in REPLAYED - checked and not is_older(each.stamp)
        ]
        for output in present:
            replay(output, by_digest)
        checked |= {output.stamp["stage"] for output in present}
    assert checked == REPLAYED - NOT_RECORDED, "record latest.tar.xz again with tests/recorded/make.py"
