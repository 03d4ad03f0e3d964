"""What came into a study from outside, as its jobs' settings and records name it."""

from collections.abc import Iterator, Mapping
from typing import Any

from taiyaku.config.datasets import HubSet

_MODEL_STAGES = ("fetch_model", "fetch_comet")


def _files(value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        name = value.get("path") or value.get("shipped")
        if name and isinstance(value.get("digest"), str):
            yield name, value["digest"]
        elif "url" in value and value.get("sha256"):
            yield value["name"], value["sha256"]
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _files(each)


def checksums_in(stage: str, settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the SHA-256 of each file, by the path that was typed or by its name in the catalogue.

    That of a folder or a pattern covers the names and the checksums of its files.
    """
    if stage in _MODEL_STAGES:
        return {settings["model"]: settings["digest"]} if settings.get("digest") else {}
    return dict(_files(settings))


def revisions_in(record: Mapping[str, Any]) -> dict[str, str]:
    """Return the commit of each model or data set that a job took from the hub."""
    facts, found = record["facts"], {}
    if record["stage"] in _MODEL_STAGES:
        found = {facts.get("encoder"): facts.get("encoder_revision"), facts["model"]: facts.get("revision")}
    elif record["stage"] == "fetch_dataset":
        found = {str(HubSet.model_validate(record["settings"])): facts["revision"]}
    return {name: revision for name, revision in found.items() if revision}
