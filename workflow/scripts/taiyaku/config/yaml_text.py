"""YAML as people mean it: names are text as typed, and numbers are decimal.

YAML 1.1 reads 2024_01 as 202401, 016 as 14, 1:30 as 90, 1.10 as 1.1 and `no` as false. Here a value stays
text unless it would be written back as it was typed, and the typed settings make a number or a truth value
of the text where they need one.
"""

import json
import re
from contextlib import suppress
from typing import Any

import yaml

from taiyaku.config.errors import UserError

_TEXT, _NULL, _MERGE = (f"tag:yaml.org,2002:{kind}" for kind in ("str", "null", "merge"))
_PADDED = "!padded"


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
