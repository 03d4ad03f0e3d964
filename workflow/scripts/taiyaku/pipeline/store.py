"""The store: finished work under a key that hashes all that made it.

An entry is `<key>/`, with `lock`, then `work/` and `partial/` while its stage runs, and `done/` afterwards.
"""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from taiyaku.data.links import link_files


def fresh_folder(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def obtain(store: Path, key: str, make: Callable[[Path, Path], None], out: Path) -> bool:
    """Link the entry's files into `out`, calling `make(folder, work)` first unless it is finished.

    Return whether it was finished already.
    """
    entry = store / key
    entry.mkdir(parents=True, exist_ok=True)
    done, work = entry / "done", entry / "work"
    # The system frees this lock when its process dies, so a crash leaves nothing to clean up.
    with FileLock(entry / "lock"):
        found = done.exists()
        if not found:
            work.mkdir(exist_ok=True)
            partial = fresh_folder(entry / "partial")
            make(partial, work)
            # Outputs are hard links, so an edit to one of them would change the entry under its key.
            for path in partial.rglob("*"):
                if path.is_file():
                    path.chmod(0o444)
            partial.rename(done)
        shutil.rmtree(work, ignore_errors=True)
        link_files(done, (path.relative_to(done) for path in done.rglob("*") if path.is_file()), out)
    return found
