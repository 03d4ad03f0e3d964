"""Archives laid out as JParaCrawl's published models are, around tiny Transformers that real fairseq trained.

baseline = jparacrawl_baseline(served_folder, "http://127.0.0.1:8000")  # the value of translation.baseline
"""

import hashlib
import tarfile
from pathlib import Path

MODELS = Path(__file__).parent / "fairseq_models"


def write_archives(folder, size="big"):
    """Write the three archives into the folder, and return their checksums by file name."""
    subwords = [f"spm.{language}.nopretok.model" for language in ("en", "ja")]
    archives = {"en-ja_spm.tar.gz": {f"enja_spm_models/{name}": MODELS / name for name in subwords}}
    for direction in ("en-ja", "ja-en"):
        archives[f"{direction}_{size}.tar.gz"] = {
            f"{size}/{size}.pretrain.pt": MODELS / direction / "model.pt",
            **{f"{size}/{name}": MODELS / direction / name for name in ("dict.en.txt", "dict.ja.txt")},
        }
    folder.mkdir(parents=True, exist_ok=True)
    for name, members in archives.items():
        with tarfile.open(folder / name, "w:gz") as archive:
            for member, path in members.items():
                archive.add(path, member)
    return {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in archives}


def jparacrawl_baseline(folder, address, size="big"):
    """Write the archives into a folder served at the address, and return the config that uses them."""
    checksums = write_archives(folder, size)
    urls = {name: f"{address}/{name}" for name in checksums}
    return {"model": f"jparacrawl/{size}", "urls": urls, "checksums": checksums}
