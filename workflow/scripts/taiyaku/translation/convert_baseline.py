"""Stage: turn one of JParaCrawl's published Transformers into a CTranslate2 model."""

from taiyaku.config.base import Settings, language_pair
from taiyaku.config.job import Facts, Job
from taiyaku.data.archives import extract_members
from taiyaku.data.download import RemoteFile, fetch
from taiyaku.translation.jparacrawl import archives

VERSION = 1


class StageSettings(Settings):
    size: str
    direction: str
    weights: RemoteFile
    subwords: RemoteFile


def run(settings: StageSettings, job: Job) -> Facts:
    from taiyaku.models.fairseq import convert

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
