"""Read YAML as people mean it, and refuse a config that would be misread or would fill the memory.

YAML 1.1 reads 2024_01 as 202401, 016 as 14, 1:30 as 90, 1.10 as 1.1 and `no` as false. Here a value stays
text unless it would be written back as it was typed, and the typed settings make a number or a truth value
of the text where they need one.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from taiyaku.config.errors import UserError

_TEXT, _NULL, _MERGE = (f"tag:yaml.org,2002:{kind}" for kind in ("str", "null", "merge"))
_PADDED = "!padded"

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000
MAX_DEPTH = 30

# What word processors, web pages and input methods put in place of a space or a colon.
_LOOKALIKE = re.compile(r" *(?:[A-Za-z0-9_-]+:?)?([\t\u00a0\u3000：])")


class PaddedNumber(str):
    """Digits after a zero, without quotes. It tells the column number 01 from the header "01"."""


def _is_written_back(text: str) -> bool:
    with suppress(ValueError):
        return json.dumps(json.loads(text)) == text
    return False


class _Loader(yaml.SafeLoader):
    def resolve(self, kind: Any, value: str, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)
        if (
            kind is not yaml.ScalarNode
            or not implicit[0]
            or tag in (_NULL, _MERGE)
            or _is_written_back(value)
        ):
            return tag
        return _PADDED if re.fullmatch("0[0-9]+", value) else _TEXT

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for place, (key, value) in enumerate(node.value):
            line = key.start_mark.line + 1
            if isinstance(key.value, str) and key.tag != _MERGE:
                # YAML readers keep the last, so a whole section could vanish unseen.
                if key.value in lines:
                    raise UserError(
                        f"the key {key.value} stands twice, on lines {lines[key.value]} and {line}"
                    )
                lines[key.value] = line
                # As values, 1, 1.0 and true would be one key.
                node.value[place] = yaml.ScalarNode(_TEXT, key.value, key.start_mark), value
        return node

    def construct_text(self, node: yaml.Node) -> str:
        # JSON escapes a character beyond 16 bits as two halves.
        return self.construct_yaml_str(node).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


_Loader.add_constructor(_TEXT, _Loader.construct_text)
_Loader.add_constructor(_PADDED, lambda _, node: PaddedNumber(node.value))


def load_yaml(text: str | bytes) -> Any:
    """Read a user's YAML. Raises `yaml.YAMLError`, or `UserError` for a key that stands twice."""
    return yaml.load(text, _Loader)


def check_size(config: object) -> None:
    """Count the values as aliases would repeat them."""
    waiting, count = [(config, 0)], 1
    while waiting:
        value, depth = waiting.pop()
        inside = (
            list(value.values()) if isinstance(value, Mapping) else value if isinstance(value, list) else []
        )
        count += len(inside)
        if depth > MAX_DEPTH or count > MAX_VALUES:
            raise UserError(f"a config may hold {MAX_VALUES:,} values, nested up to {MAX_DEPTH} deep")
        waiting += [(each, depth + 1) for each in inside]


def _lookalike(text: str) -> str | None:
    """Name the likeliest cause of a syntax error, which YAML may notice only lines later."""
    for number, line in enumerate(text.split("\n"), start=1):
        if match := _LOOKALIKE.match(line):
            name = unicodedata.name(match[1], "tab").lower()
            return f"line {number} has the character '{name}'; YAML needs plain spaces and colons"
    return None


def _check_snakemake_can_read(text: str) -> None:
    """Snakemake reads the file first, as YAML 1.1, and fails on what only looks like a date or a number."""
    for token in yaml.scan(text):
        if isinstance(token, yaml.ScalarToken) and token.plain and re.fullmatch(r"[\w:.+-]+", token.value):
            try:
                yaml.safe_load(f"- {token.value}")
            except ValueError as error:
                raise UserError(
                    f"put {token.value} on line {token.start_mark.line + 1} in quotes, or Snakemake takes it "
                    f"for a date or a number ({error})"
                ) from None


def read_config(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than a config may be ({MAX_BYTES >> 20} MiB)")
    try:
        text = path.read_text(encoding="utf-8")
        config = load_yaml(text)
        check_size(config)
        _check_snakemake_can_read(text)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from None
    except RecursionError:
        raise UserError(f"{path}: a config may be nested up to {MAX_DEPTH} deep") from None
    except yaml.MarkedYAMLError as error:
        place = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = f" ({cause})" if (cause := _lookalike(text)) else ""
        raise UserError(f"{path}{place}: {error.problem}{hint}") from None
    except (yaml.YAMLError, UserError, ValueError) as error:
        raise UserError(f"{path}: {str(error).splitlines()[0]}") from None
    if not isinstance(config, dict):
        raise UserError(f"{path} holds no keys; a config starts with `name:`")
    return config


def read_overrides(arguments: Iterable[str]) -> list[dict[str, Any]]:
    """Read the words after `--config`, each a `key=value` whose value is YAML."""
    overrides = []
    for argument in arguments:
        key, _, value = argument.partition("=")
        try:
            overrides.append({key: load_yaml(value)})
            check_size(overrides[-1])
        except (yaml.YAMLError, UserError, ValueError) as error:
            raise UserError(f"--config {key}: {getattr(error, 'problem', error)}") from None
    return overrides


def merged(earlier: Any, later: Any) -> Any:
    """Lay one config over another, as Snakemake does: mappings key by key, and anything else whole."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: merged(earlier.get(key), value) for key, value in later.items()}
    return later
