"""Note the commit in what is built, for `taiyaku --version` and the reports."""

import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommitHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root, self._scratch = Path(self.root), tempfile.TemporaryDirectory()
        # A wheel may be built from a source archive, which has the note in place of git.
        if not (note := root / "COMMIT").exists():
            sys.path.insert(0, str(root / "workflow/scripts"))
            commit = runpy.run_path(str(root / "workflow/scripts/taiyaku/engine/version.py"))["commit_of"](
                root
            )
            (note := Path(self._scratch.name, "COMMIT")).write_text(commit or "")
        if version != "editable":
            build_data["force_include"][str(note)] = (
                "taiyaku/workflow/COMMIT" if self.target_name == "wheel" else "COMMIT"
            )
