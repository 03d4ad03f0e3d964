"""Which formats are monolingual, one-way or mixed, judged by their templates and not by their names."""

from itertools import pairwise

from taiyaku.config.base import placeholders
from taiyaku.config.formats import ORIGINAL, built_in_formats
from taiyaku.config.translation import Translation


def joined_directions(config: Translation, name: str) -> set[str]:
    """Return the directions in which a format, or one that it continues from, joins the two sides."""
    known = config.known_formats[name]
    own = {
        f"{first}-{second}"
        for share in known.documents
        for template in share.templates
        for first, second in pairwise(placeholders(template))
        if first != second
    }
    return own | joined_directions(config, known.parent) if known.parent else own


def formats_joining(config: Translation, *directions: str) -> list[str]:
    """Return the compared formats that join just these directions: built-in ones first, then as listed."""
    built_in = built_in_formats(config.languages)
    names = [
        name
        for name in config.compared_formats
        if name != ORIGINAL and joined_directions(config, name) == set(directions)
    ]
    return sorted(names, key=lambda name: name not in built_in)
