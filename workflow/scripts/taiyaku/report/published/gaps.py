"""The ways in which a run's settings depart from a paper's."""

import json
from collections.abc import Collection, Mapping
from typing import NamedTuple

from pydantic import BaseModel

from taiyaku.config.datasets import DataSet

# Luck, rounding, and how the work is split or fetched.
_IMMATERIAL = {"seed", "shots_seed", "precision", "evaluations", "shards", "urls"}


class Gap(NamedTuple):
    setting: str
    here: str
    there: str


def _plain(value: object) -> object:
    if isinstance(value, DataSet):
        # A set's own `decontaminate` acts only through the study's, which is compared.
        keys = value.model_dump(mode="json", exclude_defaults=True, exclude=_IMMATERIAL | {"decontaminate"})
        return ", ".join(
            str(each) if key == "name" else f"{key}: {_text(each)}" for key, each in keys.items()
        )
    if isinstance(value, BaseModel):
        return {key: _plain(each) for key, each in value if key not in _IMMATERIAL}
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _text(value: object) -> str:
    if value is None:
        return "none"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def gaps(setting: str, here: object, there: object, ignore: Collection[str] = ()) -> list[Gap]:
    """Compare key by key, so that a key which is added to the config is compared too."""
    ours, theirs = _plain(here), _plain(there)
    if isinstance(ours, dict) and isinstance(theirs, dict):
        keys = [key for key in ours | theirs if key not in ignore]
        return [gap for key in keys for gap in gaps(f"{setting}.{key}", ours.get(key), theirs.get(key))]
    return [] if ours == theirs else [Gap(setting, _text(ours), _text(theirs))]
