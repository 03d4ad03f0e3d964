"""Stage: turn one of the Transformers that NTT published with JParaCrawl v3.0 into a CTranslate2 model."""

from taiyaku.config.base import Settings, language_pair
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.download import RemoteFile, fetch
from taiyaku.data.formats.lines import extract_members

STAGE = Stage("convert_baseline", version=1)

SIZES = {"jparacrawl/big": "big", "jparacrawl/base": "base"}
DIRECTIONS = ("en-ja", "ja-en")

_RELEASE = "https://www.kecl.ntt.co.jp/icl/lirg/jparacrawl/release/3.0"
_SUBWORDS = "en-ja_spm.tar.gz"
_SHA256 = {
    _SUBWORDS: "12ee719799022b9ef102ce828209e53876112b52b4363dc277caca682b1b1d2e",
    "en-ja_big.tar.gz": "520cd7c2b4b84c3fbb5a7a948e5183b7bca4dc551f91268f0e2dbeb98cb8b77d",
    "ja-en_big.tar.gz": "7517753b6feb8594d3c86ad7742dbc49203115add21e8a6c7542aa2ac0df1c6a",
    "en-ja_base.tar.gz": "5c92d6d8776a7c6e5ca1162cfa1dd179c1edb410ce49aa6e97b2bddeef60ab6e",
    "ja-en_base.tar.gz": "73e09a50d07e1f443135178b67d1cc9710753c169cae44688e5e15a10950686a",
}


def archives(size: str, direction: str) -> dict[str, RemoteFile]:
    """Return the archive of the weights, then that of the subword models, by file name."""
    # NTT gives both directions' archives the same name.
    places = {
        f"{direction}_{size}.tar.gz": f"pretrained_models/{direction}/{size}.tar.gz",
        _SUBWORDS: f"spm_models/{_SUBWORDS}",
    }
    return {
        name: RemoteFile(name=f"jparacrawl/{name}", url=f"{_RELEASE}/{place}", sha256=_SHA256[name])
        for name, place in places.items()
    }


class StageSettings(Settings):
    size: str
    direction: str
    weights: RemoteFile
    subwords: RemoteFile


def run(settings: StageSettings, job: Job) -> Facts:
    from taiyaku.models.files.fairseq import convert

    size, (source, target) = settings.size, language_pair(settings.direction)
    members = {
        f"{size}/{name}": job.work / name
        for name in (f"{size}.pretrain.pt", f"dict.{source}.txt", f"dict.{target}.txt")
    }
    extract_members(fetch(settings.weights), members)
    checkpoint, source_dictionary, target_dictionary = members.values()
    facts = convert(checkpoint, source_dictionary, target_dictionary, job.out)
    extract_members(
        fetch(settings.subwords),
        {
            f"enja_spm_models/spm.{source}.nopretok.model": job.out / "source.spm",
            f"enja_spm_models/spm.{target}.nopretok.model": job.out / "target.spm",
        },
    )
    given, published = (settings.weights, settings.subwords), archives(size, settings.direction).values()
    warnings = [
        f"baseline: {file.name} is not the published file, as its checksum was replaced"
        for file, original in zip(given, published, strict=True)
        if file.sha256 != original.sha256
    ]
    return facts | {"warnings": warnings}
