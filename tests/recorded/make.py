"""Record tiny runs, as the tests of upgrades and of stage versions read them.

    PYTHONPATH=CHECKOUT/workflow/scripts:tests python tests/recorded/make.py CHECKOUT ARCHIVE [--for-upgrades]

`--for-upgrades` adds a training that was killed halfway, and a study with a leak that only punctuation hides.
Without it, the start of a study with several corpora is added.
"""

import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import yaml

from tiny import save_model
from tiny_study import MIXTURE, pair_lines, write_inputs, write_mixture
from workflows import snakemake, snakemake_words, wait_for

SHAPE = {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2, "max_position_embeddings": 512}
TUNINGS = [{"name": "full"}, {"name": "lora", "lora": {"rank": 2}}]
LONG = {"name": "long", "method": "lora", "lora": {"rank": 2}, "epochs": 20}
TRANSLATION = {
    "languages": ["en", "de"],
    "corpus": "crawl {1}.tsv",
    "formats": ["en-de"],
    "pretrain": {"block_size": 16, "batch_size": 16, "epochs": 1, "learning_rate": 0.01},
    "finetune": {"train": ["it's $clean.tsv"], "dev": {"split": "dev"}, "epochs": 1, "batch_size": 8},
    "decode": {"max_new_tokens": 4},
    "metrics": ["chrf"],
}
COMMON = {"statistics": {"resamples": 200}, "resources": {"threads": 1}}


def whole_study(tunings):
    translation = TRANSLATION | {
        "model": "my model",
        "split": {"test": 6, "dev": 4},
        "filter": {"encoder": "encoder", "pooling": "mean", "min": -1, "max": 0.99},
        "finetune": TRANSLATION["finetune"] | {"tunings": tunings},
        "test_sets": {"held": {"split": "test"}},
        "untuned": {"shots": 0},
    }
    instructions = {"models": ["my model"], "tasks": {"rc": {"data": {"de": "demo/rc-de"}}}}
    lape = {"share": 0.3, "activity_quantile": 0.5, "language_quantile": 0.6}
    neurons = {"models": ["my model"], "languages": ["en", "de"], "text": "demo", "held_out": 4, "lape": lape}
    return COMMON | {
        "name": "mine",
        "translation": translation,
        "instructions": instructions,
        "neurons": neurons,
    }


LEAKY = COMMON | {
    "name": "leaky",
    "translation": TRANSLATION
    | {
        "small_model": {"layers": 1, "width": 32, "vocabulary": 300, "block_size": 16, "epochs": 1},
        "split": {"dev": 4},
        "filter": {"encoder": None},
        "finetune": TRANSLATION["finetune"] | {"tunings": TUNINGS[1:]},
        "test_sets": {"leak": "leak.tsv"},
    },
}


def record(folder, name, config, checkout, *targets):
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    snakemake(folder, config, *targets, root=checkout)


def kill_halfway(folder, checkout):
    """Leave a checkpoint, and beside it the weights that going on from there gives."""
    config = whole_study([*TUNINGS, LONG])
    (folder / "longer.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    target = "results/mine/translation/models/en-de.long"
    eager = config | {"resources": {"threads": 1, "checkpoint_minutes": 0}}
    run = subprocess.Popen(snakemake_words(folder, eager, target, root=checkout), start_new_session=True)
    wait_for(lambda: any(folder.glob("results/mine/store/*/work/state-[1-9]?")), run, 900, 0.001)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    with tempfile.TemporaryDirectory() as scratch:
        ended = shutil.copytree(folder, Path(scratch) / "ended")
        snakemake(ended, config, target, root=checkout)
        shutil.copyfile(ended / target / "adapter_model.safetensors", folder / "long.safetensors")


def without_traces(member):
    """Logs name the machine and its folders."""
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    name = Path(member.name)
    if name.name in (".snakemake", "benchmarks", "study.yaml", "report.html") or "tfevents" in name.name:
        return None
    if name.suffix == ".log":
        member.size = 0
    return None if name.parent.name in ("report", "figures") and name.suffix != ".json" else member


def main(checkout, archive, *options):
    with tempfile.TemporaryDirectory() as scratch:
        folder, checkout = Path(scratch), Path(checkout).resolve()
        write_inputs(folder)
        shutil.rmtree(folder / "my model")
        save_model(folder / "my model", **SHAPE)
        record(folder, "mine", whole_study(TUNINGS), checkout)
        if "--for-upgrades" not in options:
            write_mixture(folder)
            record(folder, "mixed", MIXTURE, checkout, "results/mixed/translation/losses.tsv")
        else:
            leak = pair_lines(200, 0)[100].partition("\t")[0]
            (folder / "leak.tsv").write_text("".join([f"{leak}!\tz z z\n", *pair_lines(3, 2)]))
            record(folder, "leaky", LEAKY, checkout, "translation")
            kill_halfway(folder, checkout)
        with tarfile.open(archive, "w:xz") as file:
            file.add(folder, ".", filter=without_traces)


if __name__ == "__main__":
    main(*sys.argv[1:])
