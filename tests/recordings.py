"""Tiny runs that earlier code made; recorded/make.py says how."""

import tarfile
from pathlib import Path

FIRST_RELEASE = Path(__file__).with_name("recorded") / "4b304be.tar.xz"


def unpack(archive, folder):
    with tarfile.open(archive) as file:
        file.extractall(folder, filter="tar")
    return folder
