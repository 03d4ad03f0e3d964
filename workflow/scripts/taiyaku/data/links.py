"""Give files a second name without taking more space."""

import shutil
from collections.abc import Iterable
from pathlib import Path


def link_files(source: Path, names: Iterable[Path], target: Path) -> None:
    """Hard-link the named files of one folder into another, or copy them where links cannot be made."""
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            (target / name).hardlink_to((source / name).resolve())
        except OSError:
            shutil.copyfile(source / name, target / name)
