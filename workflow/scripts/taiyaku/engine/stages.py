"""The package's stages, and what stands for a stage's code in a key: its version.

`stages.lock` pairs each version with the fingerprint of the code that was released as it. Other code, such
as a user's edit, adds its fingerprint. `python -m taiyaku.engine.stages` renews the lock.
"""

import argparse
import json
import re
import sys
from collections.abc import Collection, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import taiyaku
from taiyaku.config.errors import UserError
from taiyaku.engine.fingerprint import fingerprint, source_of

LOCK = Path(__file__).with_name("stages.lock")

# Importing the module would import torch.
_DECLARATION = re.compile(r'^VERSION = (\d+)\n(?:"""(.*?)""")?', re.MULTILINE | re.DOTALL)

_LIBRARIES = (
    "numpy",
    "torch",
    "transformers",
    "tokenizers",
    "peft",
    "bitsandbytes",
    "sentence_transformers",
    "sacrebleu",
    "ctranslate2",
)


class Stage(NamedTuple):
    module: str
    stored: bool = False
    """Its work is dear, so it is kept in the store."""
    trains: bool = False
    """It trains or embeds, so that a run asks before it does stored work again."""
    translates: bool = False
    """It writes a system's segments."""


STAGES = {
    "fetch_model": Stage("taiyaku.models.files.fetch"),
    "download": Stage("taiyaku.data.download"),
    "import_pairs": Stage("taiyaku.translation.corpus.import_pairs"),
    "split": Stage("taiyaku.translation.corpus.split"),
    "embed": Stage("taiyaku.translation.corpus.embed", stored=True, trains=True),
    "select_pairs": Stage("taiyaku.translation.corpus.select_pairs"),
    "filter_page": Stage("taiyaku.report.translation.filter_page"),
    "small_model": Stage("taiyaku.translation.training.small_model", stored=True, trains=True),
    "tokenise": Stage("taiyaku.translation.tokenise"),
    "pack": Stage("taiyaku.translation.training.pack"),
    "pretrain": Stage("taiyaku.translation.training.pretrain", stored=True, trains=True),
    "sft_pairs": Stage("taiyaku.translation.corpus.sft_pairs"),
    "dev_pairs": Stage("taiyaku.translation.corpus.dev_pairs"),
    "finetune": Stage("taiyaku.translation.training.finetune", stored=True, trains=True),
    "translate": Stage("taiyaku.translation.systems.translate", stored=True, translates=True),
    "translate_untuned": Stage("taiyaku.translation.systems.translate_untuned", stored=True, translates=True),
    "convert_baseline": Stage("taiyaku.translation.systems.jparacrawl"),
    "translate_baseline": Stage(
        "taiyaku.translation.systems.translate_baseline", stored=True, translates=True
    ),
    "read_baseline": Stage("taiyaku.translation.systems.read_baseline", translates=True),
    "environment": Stage("taiyaku.models.environment"),
    "fetch_comet": Stage("taiyaku.translation.scoring.fetch_comet"),
    "comet": Stage("taiyaku.translation.scoring.comet", stored=True),
    "measure": Stage("taiyaku.translation.scoring.measure"),
    "find_seen": Stage("taiyaku.translation.corpus.find_seen"),
    "overlap": Stage("taiyaku.translation.corpus.overlap"),
    "compare": Stage("taiyaku.translation.scoring.compare"),
    "translation_table": Stage("taiyaku.report.translation.table"),
    "model_cards": Stage("taiyaku.report.translation.model_cards"),
    "instances": Stage("taiyaku.instructions.instances"),
    "translate_instructions": Stage("taiyaku.instructions.translate_texts", stored=True),
    "prompts": Stage("taiyaku.instructions.prompts"),
    "answer": Stage("taiyaku.instructions.answer", stored=True),
    "compare_instructions": Stage("taiyaku.instructions.compare"),
    "instruction_tables": Stage("taiyaku.report.instructions.tables"),
    "language_text": Stage("taiyaku.neurons.language_text"),
    "count_neurons": Stage("taiyaku.neurons.count", stored=True),
    "identify_neurons": Stage("taiyaku.neurons.identify"),
    "ablate_neurons": Stage("taiyaku.neurons.ablate", stored=True),
    "dump_neurons": Stage("taiyaku.neurons.dump", stored=True),
    "analyse_neurons": Stage("taiyaku.neurons.analyse"),
    "neuron_figures": Stage("taiyaku.report.neurons.section"),
    "report": Stage("taiyaku.report.whole_report"),
}


class Version(NamedTuple):
    number: int
    change: str
    """The docstring of `VERSION`, which tells users how this version's results differ."""


@cache
def version_of(stage: str) -> Version:
    declared = _DECLARATION.search(source_of(STAGES[stage].module))
    if not declared:
        raise ValueError(f"{STAGES[stage].module} declares no VERSION")
    return Version(int(declared[1]), " ".join((declared[2] or "").split()))


def present_code(stage: str) -> str:
    return f"{version_of(stage).number}+{fingerprint(STAGES[stage].module)}"


@cache
def read_lock() -> dict[str, str]:
    return dict(json.loads(LOCK.read_bytes()))


@cache
def code(stage: str) -> str:
    present = present_code(stage)
    return str(number_in(present)) if read_lock().get(stage) == present else present


def number_in(code: str) -> int:
    return int(code.partition("+")[0])


def renewed(lock: Mapping[str, str], same_results: Collection[str]) -> dict[str, str]:
    """Return the lock for the present code. A changed stage has a higher version, or is in `same_results`."""
    present = {stage: present_code(stage) for stage in STAGES}
    undeclared = [
        stage
        for stage, locked in lock.items()
        if present.get(stage, locked) != locked
        and number_in(present[stage]) <= number_in(locked)
        and stage not in same_results
    ]
    if undeclared:
        raise UserError(
            "the code of these stages has changed. Raise the VERSION of each whose results can differ, and "
            f"name the others: python -m {__spec__.name} --same-results {' '.join(undeclared)}"
        )
    return present


def main() -> None:
    parser = argparse.ArgumentParser(description="Renew the lock of the stages' versions.")
    parser.add_argument("--same-results", nargs="+", choices=STAGES, default=[], metavar="STAGE")
    try:
        lock = renewed(read_lock(), parser.parse_args().same_results)
    except UserError as error:
        sys.exit(f"Error: {error}")
    LOCK.write_text(json.dumps(lock, indent=1) + "\n")


if __name__ == "__main__":
    main()


def library_versions() -> dict[str, str]:
    """Return those of the libraries that this process imported. Taiyaku itself need not be installed."""
    return {"taiyaku": taiyaku.__version__} | {
        name: version(name) for name in _LIBRARIES if name in sys.modules
    }
