"""Which Taiyaku this is. The version's number stays the same over many commits."""

import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

import taiyaku

_PACKAGE = Path(__file__).parents[1]
_CODE = ("workflow", "rules", "Snakefile")


def commit_of(checkout: Path) -> str | None:
    """Return a clone's commit, with `-modified` if its code has been edited. Its configs may differ."""

    def git(*words: str) -> str:
        return subprocess.check_output(
            ["git", "--no-optional-locks", "-C", checkout, *words], text=True, stderr=subprocess.DEVNULL
        ).strip()

    with suppress(OSError, subprocess.CalledProcessError):
        # Otherwise git would answer for a repository that this folder merely lies in.
        if (checkout / ".git").exists():
            return git("rev-parse", "HEAD")[:12] + "-modified" * bool(
                git("status", "--porcelain", "--", *_CODE)
            )
    return None


@cache
def commit() -> str | None:
    """A wheel carries that of the clone which it was built from."""
    if (_PACKAGE / "workflow").is_dir():
        noted = _PACKAGE / "workflow" / "COMMIT"
        return noted.read_text().strip() if noted.exists() else None
    return commit_of(_PACKAGE.parents[2])


def described(version: str, its_commit: str | None) -> str:
    return f"Taiyaku {version} (commit {its_commit or 'not recorded'})"


def described_version() -> str:
    return described(taiyaku.__version__, commit())
