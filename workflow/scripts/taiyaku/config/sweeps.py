"""`translation.vary`: from keys with several values to a whole section for each combination of them."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import combinations, product
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from taiyaku.config.base import Name, describe, problems, without_secrets
from taiyaku.config.datasets import DataSet
from taiyaku.config.files import merged
from taiyaku.config.tunings import Finetune

BUDGET = "pretrain.max_tokens"
"""Varying it makes a pilot."""

MOST_SYSTEMS = 200
"""The recommendation tests every pair of them."""
MOST_RUNS = 1000
"""Systems times seeds."""

Section = Mapping[str, Any]
"""The `translation` section as it was written."""

_TEST_DATA = "it changes the test data, and systems can be compared only on the same segments"
_SCORING = "it changes how systems are scored, and they can be compared only by the same scores"
_NOT_VARIED = {
    **dict.fromkeys(("languages", "test_sets", "split.test", "split.seed", "split.corpora"), _TEST_DATA),
    **dict.fromkeys(("metrics", "bleu_tokenizer", "comet"), _SCORING),
    **dict.fromkeys(("finetune.dev", "split.dev"), "all systems are ranked on the same dev data"),
    "seed": "list the seeds in translation.seed, as in [0, 1, 2]",
    "formats": "each entry of `formats` is a system already",
    "untuned": "each entry of `untuned.shots` is a system already",
    "baseline": "every system is tested against the same baseline",
    "others": "each entry of `others` is a system already",
    **dict.fromkeys(("filter.shards", "max_unknown"), "it changes no result"),
    "vary": "list each key that varies in the one `vary`",
}
_TUNINGS = "finetune.tunings"
_DATA_SETS = ("corpus", "dev")
_ORIGINS = {"name", "path", "hub", "split"}


class Level(NamedTuple):
    """One value of a varied key."""

    label: str
    """Its name, or else the value as it was typed."""
    number: float | None
    own: bool
    """The config has this value outside `vary` too, or by default."""


def largest_first(budgets: Sequence[Level]) -> list[Level]:
    return sorted(budgets, key=lambda level: -(level.number or math.inf))


def _holds(outer: str, inner: str) -> bool:
    return f"{inner}.".startswith(f"{outer}.")


def _tunings(section: Section) -> list[dict[str, Any]]:
    finetune = section.get("finetune")
    written = finetune.get("tunings") if isinstance(finetune, dict) else None
    listed = written if isinstance(written, list) else Finetune.model_fields["tunings"].default
    return [each if isinstance(each, dict) else {"name": each} for each in listed]


def _data_set(written: Any, change: Mapping[str, Any]) -> dict[str, Any]:
    """Write a short form out, so that keys can join it. A set has one origin, which another replaces."""
    keys = (
        written
        if isinstance(written, dict)
        else DataSet.model_validate(written).model_dump(exclude_unset=True)
    )
    return {key: each for key, each in keys.items() if not (key in _ORIGINS and change.keys() & _ORIGINS)}


def _with_value(holder: Any, path: Sequence[str], value: Any) -> Any:
    if not path:
        return merged(holder, value)
    if holder is not None and not isinstance(holder, dict):
        raise ValueError(f"{holder!r:.60} has no key {path[0]}")
    holder, (key, *rest) = holder or {}, path
    inner = holder.get(key)
    if key == "tunings" and rest:
        name, *rest = rest
        tunings = _tunings({"finetune": holder})
        return holder | {
            key: [
                _with_value(each, rest, value) if str(each.get("name")) == name else each for each in tunings
            ]
        }
    if key in _DATA_SETS and inner and (rest or isinstance(value, dict)):
        inner = _data_set(inner, {rest[0]: value} if rest else value)
    if key == "corpora" and isinstance(inner, dict):
        changes = reduce(lambda inside, name: {name: inside}, rest[::-1], value)
        for name, change in changes.items() if isinstance(changes, dict) else []:
            if name in inner and isinstance(change, dict):
                inner = inner | {name: _data_set(inner[name], change)}
    return holder | {key: _with_value(inner, rest, value)}


def _value_at(holder: Any, key: str) -> Any:
    for part in key.split("."):
        holder = {each.name: each for each in holder} if isinstance(holder, list) else holder
        holder = dict(holder or {}).get(part)
    return holder


def _check_key(key: str, section: Section, known: Sequence[str]) -> None:
    first = key.partition(".")[0]
    if first not in known:
        hint = "; leave out `translation.`" if first == "translation" else ""
        raise ValueError(f"unknown key{hint}")
    for refused, reason in _NOT_VARIED.items():
        if _holds(refused, key):
            raise ValueError(f"this cannot be varied: {reason}")
    if re.fullmatch(r"corpora\.[^.]+\.(filter|translate)\.shards", key):
        raise ValueError(f"this cannot be varied: {_NOT_VARIED['filter.shards']}")
    if re.search(r"\.train[.\[]", key):
        raise ValueError("vary the whole list, as in finetune.train: [[{path: a.tsv, sample: 100}], [a.tsv]]")
    names = [str(each.get("name")) for each in _tunings(section)]
    corpora, inside = section.get("corpora"), re.match(r"corpora\.([^.]+)\.", key)
    if inside and isinstance(corpora, dict) and inside[1] not in corpora:
        raise ValueError(f"{inside[1]} is none of the corpora ({', '.join(corpora)})")
    if key.startswith(_TUNINGS) and not any(key.startswith(f"{_TUNINGS}.{name}.") for name in names):
        raise ValueError(
            "each tuning is a system already; vary a key of one by its name, as in"
            f" {_TUNINGS}.{names[0]}.epochs"
        )


def _labelled(key: str, values: object) -> list[tuple[str, Any]]:
    if not isinstance(values, list | dict) or len(values) < 2:
        nested = next(iter(values), None) if isinstance(values, dict) else None
        raise ValueError(
            "give two or more values, as a list or by name"
            + (f". To vary a key inside this one, write {key}.{nested}" if nested else "")
        )
    if isinstance(values, dict):
        try:
            return [(TypeAdapter(Name).validate_python(name), value) for name, value in values.items()]
        except ValidationError as error:
            raise ValueError(describe(error)) from None
    return [
        (shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False), value)
        for shown, value in zip(without_secrets(values), values, strict=True)
    ]


class Sweep:
    """Making one checks every combination. `parse` makes the typed settings of a section without `vary`."""

    def __init__(self, section: Section, parse: Callable[[Section], Any], known: Sequence[str]) -> None:
        self.written = section
        self._parse = parse
        self._values = dict(self._read(section["vary"], known))
        if (count := math.prod(map(len, self._values.values()))) > MOST_SYSTEMS:
            raise ValueError(
                f"vary: these values make {count:,} combinations, and a study may have {MOST_SYSTEMS} systems"
            )
        self.combinations = {
            labels: self._checked(dict(zip(self._values, labels, strict=True)))
            for labels in product(*self._values.values())
        }
        """The settings of each, by its labels in the order of the keys."""
        self.levels = {key: list(self._levels(key)) for key in self._values}

    def _read(self, vary: Mapping[str, object], known: Sequence[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        for one, other in combinations(sorted(vary), 2):
            if _holds(one, other):
                raise ValueError(f"vary.{other}: this lies inside {one}, which varies too")
        for key, values in vary.items():
            try:
                _check_key(key, self.written, known)
                labelled = _labelled(key, values)
                # Labels become folders, and some file systems ignore case.
                if len({label.lower() for label, _ in labelled}) < len(labelled):
                    raise ValueError("a value is listed twice; if the two differ, give each a name")
            except ValueError as error:
                raise ValueError(f"vary.{key}: {error}") from None
            yield key, dict(labelled)

    def _settings(self, labels: Mapping[str, str]) -> Any:
        section = {key: value for key, value in self.written.items() if key != "vary"}
        for key, label in labels.items():
            try:
                section = _with_value(section, key.split("."), self._values[key][label])
            except ValueError as error:
                raise ValueError(f"vary.{key}: {error}") from None
        return self._parse(section)

    def _checked(self, labels: Mapping[str, str]) -> Any:
        try:
            return self._settings(labels)
        except ValidationError as error:
            problem, *others = problems(error)
        place = problem.partition(": ")[0]
        chosen = {key: label for key, label in labels.items() if _holds(key, place) or _holds(place, key)}
        for key, label in chosen.items():
            if _holds(place, key) and problem.startswith(f"{place}: unknown key"):
                raise ValueError(f"vary.{key}: unknown key")
            if place == key and "valid dictionary" in problem and isinstance(self._values[key][label], list):
                problem += f". To vary a key inside this one, write {key}.{label}"
            if place == key and "valid list" in problem:
                problem += ". Each value is a list here, as in [[a], [a, b]]"
        words = " and ".join(f"{key} at {label:.60}" for key, label in (chosen or labels).items())
        raise ValueError("\n".join([f"{problem} (where `vary` has {words})", *others]))

    def _levels(self, key: str) -> Iterator[Level]:
        others = {each: next(iter(values)) for each, values in self._values.items() if each != key}
        own = None
        # A key that varies needs no value of its own, even if it is required.
        with suppress(ValueError):
            own = self._settings(others).model_dump()
        first = next(iter(self.combinations.values()))
        seen: dict[str, object] = {}
        for label in self._values[key]:
            settings = self.combinations[tuple((others | {key: label})[each] for each in self._values)]
            if twin := next(
                (name for name, earlier in seen.items() if earlier == settings.model_dump()), None
            ):
                raise ValueError(f"vary.{key}: {twin:.60} and {label:.60} are the same value")
            seen[label] = settings.model_dump()
            # A mapping can hold keys that could not be named.
            for refused, reason in _NOT_VARIED.items():
                if to_jsonable_python(_value_at(settings, refused)) != to_jsonable_python(
                    _value_at(first, refused)
                ):
                    raise ValueError(f"vary.{key}: {refused} cannot be varied: {reason}")
            if settings.systems != first.systems:
                raise ValueError(f"vary.{key}: every value needs the same tunings, for the same formats")
            value = _value_at(settings, key)
            yield Level(label, value if type(value) in (int, float) else None, seen[label] == own)
