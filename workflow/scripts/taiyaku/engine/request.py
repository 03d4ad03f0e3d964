"""One call of a stage, as its command line gives it."""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from taiyaku.config.errors import UserError
from taiyaku.engine.stages import STAGES

_EACH = "each-"


@dataclass(frozen=True)
class Request:
    stage: str
    settings: Mapping[str, Any]
    """The stage's settings. A key `parts` maps subfolders of `out` to the further settings of each."""
    out: Path
    inputs: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    """Paths by flag. A flag `each-x` gives each part, in order of name, one path as `x`."""
    bfloat16_on_cpu: bool = False
    """`precision: auto` may come to it there too. The recipe holds what that came to."""

    # Nothing from here on changes a result.
    publish: Sequence[Path] = ()
    store: Path | None = None
    log: Path | None = None
    threads: int | None = None
    micro_batch: int | None = None
    checkpoint_seconds: float = 600.0
    devices: int = 1
    nodes: int = 1
    shard: bool = False
    activation_checkpointing: bool = False
    offload: bool = False
    retrain: bool = False
    served: bool = False

    @property
    def needs_device(self) -> bool:
        return STAGES[self.stage].stored and not self.served

    def parts(self) -> Iterator["Request"]:
        """Split the job into pieces that are stored apart, so that a new piece does not repeat the others."""
        common = dict(self.settings)
        parts = common.pop("parts", None)
        if parts is None:
            yield self
            return
        for flag, paths in self.inputs.items():
            if flag.startswith(_EACH) and len(paths) != len(parts):
                raise UserError(f"--{flag} has {len(paths)} paths for {len(parts)} parts")
        for number, name in enumerate(sorted(parts)):
            inputs = {
                flag.removeprefix(_EACH): [paths[number]] if flag.startswith(_EACH) else paths
                for flag, paths in self.inputs.items()
            }
            yield replace(self, settings=common | parts[name], inputs=inputs, out=self.out / name)


@cache
def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="taiyaku stage",
        description="What the rules call. It is internal, and may change in any release.",
        epilog="Any other --flag names input paths.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("stage", choices=STAGES)
    add("--settings", type=json.loads, default="{}", help="the stage's settings, as JSON")
    add("--out", type=Path, required=True, help="the folder to fill")
    add("--bfloat16-on-cpu", action="store_true")
    add("--publish", type=Path, nargs="*", default=(), help="copy the outputs of these names here")
    add("--store", type=Path)
    add("--log", type=Path)
    add("--threads", type=int)
    add("--micro-batch", type=int)
    add("--checkpoint-seconds", type=float, default=600)
    add("--devices", type=int, default=1, help="processes on each node; 0 is one for each visible GPU")
    add("--nodes", type=int, default=1)
    add("--shard", action="store_true")
    add("--activation-checkpointing", action="store_true")
    add("--offload", action="store_true")
    add("--retrain", action="store_true")
    add("--served", action="store_true", help="the model is an endpoint")
    return parser


def parse_request(words: Sequence[str]) -> Request:
    options, others = _parser().parse_known_args(words)
    inputs = argparse.ArgumentParser(prog="taiyaku stage", allow_abbrev=False)
    for flag in {word for word in others if word.startswith("--")}:
        inputs.add_argument(flag, dest=flag.removeprefix("--"), type=Path, nargs="*")
    return Request(**vars(options), inputs=vars(inputs.parse_args(others)))
