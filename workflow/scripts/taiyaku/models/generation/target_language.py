"""How each family of encoder-decoders is told what to translate into."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import langcodes

from taiyaku.config.errors import UserError

# The distance that langcodes gives to regional variants, and to a language and its macrolanguage.
_SAME_LANGUAGE = 10

_CODE = r"([a-z]{2,3}(?:_[A-Za-z]{2,4})?)"
# Multilingual Marian and MADLAD-400 read the target from the start of the input.
_PREFIX_TOKENS = (rf">>{_CODE}<<", rf"<2{_CODE}>")
# M2M-100, NLLB and mBART-50 mark the input's language, and start the output with the target.
_START_TOKENS = (rf"__{_CODE}__", r"([a-z]{3}_[A-Z][a-z]{3})", r"([a-z]{2}_[A-Z]{2})")


class Target(NamedTuple):
    prefix: str = ""
    source_code: str | None = None
    first_token: str | None = None


def _match(language: str, names: Mapping[str, str]) -> str | None:
    """Return the name whose code is that language's."""
    tags = {code.removesuffix("_XX").replace("_", "-"): name for code, name in names.items()}
    return tags.get(langcodes.closest_match(language, list(tags), max_distance=_SAME_LANGUAGE)[0])


def _choose(language: str, names: Mapping[str, str], side: str) -> str:
    if name := _match(language, names):
        return name
    known = ", ".join(sorted(names)[:12]) + (", ..." if len(names) > 12 else "")
    raise UserError(f"this model translates {side} {known} only")


def _by_code(patterns: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    pattern = re.compile("|".join(patterns))
    return {match[match.lastindex or 0]: name for name in names if (match := pattern.fullmatch(name))}


def _declared(tokenizer: Mapping[str, Any], key: str) -> dict[str, str]:
    """Return a language that Marian's tokenizer names, which at times has no valid code."""
    code = tokenizer.get(key)
    return {code: code} if isinstance(code, str) and langcodes.tag_is_valid(code) else {}


def _task_prefix(tasks: Mapping[str, Any], source: str, target: str) -> str | None:
    """Return the prefix that a T5 model lists for the direction, or None if it lists no translation."""
    if not (sources := _by_code([rf"translation_{_CODE}_to_\w+"], tasks)):
        return None
    code = _choose(source, {code: code for code in sources}, "from")
    names = _by_code([rf"translation_{code}_to_{_CODE}"], tasks)
    prefix: str = tasks[_choose(target, names, "into")]["prefix"]
    return prefix


def check_direction(
    tokenizer: Mapping[str, Any], tasks: Mapping[str, Any], source: str, target: str, prefix: str | None
) -> None:
    """Raise if the settings of a model and of its tokenizer show that it translates another way.

    A `prefix` vouches for a model that was tuned to other languages than its files name, and an empty one
    for anything but the reverse.
    """
    if prefix:
        listed = {
            name: task for name, task in tasks.items() if task.get("prefix", "").strip() == prefix.strip()
        }
        _task_prefix(listed, source, target)
        return
    sources, targets = _declared(tokenizer, "source_lang"), _declared(tokenizer, "target_lang")
    if _match(target, sources) and not _match(source, sources):
        raise UserError(f"this model translates from {target}, not into it")
    if _match(source, targets) and not _match(target, targets):
        raise UserError(f"this model translates into {source}, not from it")
    if prefix is None:
        _task_prefix(tasks, source, target)
        for language, declared, side in ((target, targets, "into"), (source, sources, "from")):
            # A longer code may stand for a whole family, as Serbo-Croatian's does.
            if any(len(code) == 2 and code != "sh" for code in declared):
                _choose(language.partition("_")[0], declared, side)


def choose_target(
    tokenizer: Any, tasks: Mapping[str, Any], source: str, target: str, prefix: str | None
) -> Target | None:
    """Return None for a model that cannot be told, and so translates one way only.

    `tasks` is the `task_specific_params` of the model's config, where T5 lists its prefixes.
    """
    # M2M-100 may keep its codes apart from its vocabulary.
    vocabulary = sorted({*tokenizer.get_vocab(), *getattr(tokenizer, "lang_token_to_id", ())})
    if hasattr(tokenizer, "src_lang"):
        tokens = _by_code(_START_TOKENS, vocabulary)
        source_code = _choose(source, tokens, "from").strip("_")
        return Target(prefix or "", source_code, _choose(target, tokens, "into"))
    check_direction(tokenizer.init_kwargs, tasks, source, target, prefix)
    if prefix is not None:
        return Target(prefix)
    if tokens := _by_code(_PREFIX_TOKENS, vocabulary):
        return Target(prefix=_choose(target, tokens, "into") + " ")
    if listed := _task_prefix(tasks, source, target):
        return Target(prefix=listed)
    if declared := _declared(tokenizer.init_kwargs, "target_lang"):
        _choose(target, declared, "into")
    return None
