"""A study as a config again, with its defaults written out, which a later release may change."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from taiyaku.config.base import without_secrets
from taiyaku.config.corpora import Synthesis
from taiyaku.config.datasets import DataSet
from taiyaku.config.instructions import Task
from taiyaku.config.outside import Outside
from taiyaku.config.pretraining import Format
from taiyaku.config.study import Study
from taiyaku.config.translation import OF_A_CORPUS, Translation
from taiyaku.config.tunings import NamedTuning

SPARSE = (DataSet, Format, NamedTuning, Outside, Task)
"""In these, a key that is left out has no value of its own, or does not apply."""

Config = dict[str, Any]

# `vary` reaches into these by their short forms and their names.
_KEPT_WHOLE = ("corpus", "corpora", "tunings", "dev")
_PRECISION_KEYS = {
    "small_model": "translation.small_model",
    "pretrain": "translation.pretrain",
    "finetune": "translation.finetune",
    "translate": "translation.decode",
    "answer": "instructions.decode",
    "count_neurons": "neurons",
}


def _written_out(value: object, sparse: bool = False) -> Any:
    if isinstance(value, BaseModel):
        sparse = isinstance(value, SPARSE) or (sparse and not isinstance(value, Synthesis))
        keys = {name: each for name, each in value if not sparse or name in value.model_fields_set}
        if isinstance(value, Format) and len(keys) == 1:
            return value.name
        return {name: _written_out(each, sparse) for name, each in keys.items()}
    if isinstance(value, Mapping):
        return {name: _written_out(each, sparse) for name, each in value.items()}
    return [_written_out(each, sparse) for each in value] if isinstance(value, list | tuple) else value


def _restore(section: Config, written: Any, path: Sequence[str]) -> None:
    """Give a varied key the value that it had beside `vary`, or none. The claims are judged at that value."""
    key, *rest = path
    written = written if isinstance(written, Mapping) else {}
    if rest and key not in _KEPT_WHOLE and isinstance(section.get(key), dict):
        _restore(section[key], written.get(key), rest)
    elif key in written:
        section[key] = to_jsonable_python(written[key])
    else:
        section.pop(key, None)


def _translation(config: Translation) -> Config:
    """Some keys are an error where they would go unused, and those stay out."""
    section: Config = _written_out(config)
    unused = [*OF_A_CORPUS] * (not config.named_corpora) + ["model"] * bool(
        config.small_model or not config.uses_model
    )
    for key in unused:
        del section[key]
    if "split" in section and "finetune_from_band" not in config.split.model_fields_set:
        del section["split"]["finetune_from_band"]
    if config.untuned_shots:
        section["untuned"] = {"shots": config.untuned_shots}
    if config.named_corpora and not config.formats:
        section["formats"] = config.compared_formats
    if not any(key.startswith("finetune") for key in config.vary):
        for number, tuning in enumerate(config.tunings):
            section["finetune"]["tunings"][number]["learning_rate"] = config.sft(tuning).learning_rate
    for key in config.vary:
        _restore(section, config.model_dump(), key.split("."))
    return section


def _without_passwords(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: without_secrets(each) if "urls" in key.split(".") else _without_passwords(each)
            for key, each in value.items()
        }
    return list(map(_without_passwords, value)) if isinstance(value, list) else value


def _pin_precision(holder: Any, precision: str) -> None:
    if isinstance(holder, dict) and holder.get("precision") == "auto":
        holder["precision"] = precision


def resolved_config(study: Study, precisions: Mapping[str, str]) -> Config:
    """`precisions` says what `auto` came to, by stage, where that is known."""
    config: Config = _written_out(study.model_copy(update={"translation": None}))
    config["translation"] = study.translation and _translation(study.translation)
    if (neurons := study.neurons) and "task" not in neurons.model_fields_set:
        del config["neurons"]["task"]
    for stage, precision in precisions.items():
        holder: Any = config
        for key in _PRECISION_KEYS[stage].split(".") if stage in _PRECISION_KEYS else ():
            holder = (holder or {}).get(key)
        _pin_precision(holder, precision)
    for corpus in (
        ((config["translation"] or {}).get("corpora") or {}).values() if "synthesise" in precisions else ()
    ):
        if isinstance(corpus, dict):
            _pin_precision((corpus.get("translate") or {}).get("decode"), precisions["synthesise"])
    kept = {
        key: each for key, each in config.items() if each is not None and key not in ("retrain", "pinned")
    }
    return dict(_without_passwords(kept))
