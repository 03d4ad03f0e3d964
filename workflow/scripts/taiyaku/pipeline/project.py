"""Where the Snakefile, the rules, the profiles and the side environments are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_SHIPPED = _PACKAGE / "workflow"

ROOT = _SHIPPED if _SHIPPED.is_dir() else _PACKAGE.parents[2]
"""The copy that a wheel carries, or else the checkout."""
