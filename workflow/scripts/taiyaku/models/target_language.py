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


def _declared(tokenizer: Any, attribute: str) -> dict[str, str]:
    """Return a language that Marian's tokenizer names, which at times has no valid code."""
    code = getattr(tokenizer, attribute, None)
    return {code: code} if code and langcodes.tag_is_valid(code) else {}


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
    if prefix is not None:
        return Target(prefix)
    if tokens := _by_code(_PREFIX_TOKENS, vocabulary):
        return Target(prefix=_choose(target, tokens, "into") + " ")
    if sources := _by_code([rf"translation_{_CODE}_to_\w+"], tasks):
        code = _choose(source, {code: code for code in sources}, "from")
        names = _by_code([rf"translation_{code}_to_{_CODE}"], tasks)
        return Target(prefix=tasks[_choose(target, names, "into")]["prefix"])
    if declared := _declared(tokenizer, "target_lang"):
        _choose(target, declared, "into")
    # A source may be declared as a whole family, so only the reverse direction is surely wrong.
    if _match(target, _declared(tokenizer, "source_lang")):
        raise UserError(f"this model translates from {target}, not into it")
    return None
