"""The versions of what made a result."""

import sys
from importlib.metadata import version

import taiyaku

_LIBRARIES = (
    "numpy",
    "torch",
    "transformers",
    "tokenizers",
    "peft",
    "bitsandbytes",
    "sentence_transformers",
    "sacrebleu",
    "ctranslate2",
)


def library_versions() -> dict[str, str]:
    """Return those of the libraries that this process imported. Taiyaku itself need not be installed."""
    return {"taiyaku": taiyaku.__version__} | {
        name: version(name) for name in _LIBRARIES if name in sys.modules
    }
