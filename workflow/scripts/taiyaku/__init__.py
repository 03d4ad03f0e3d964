"""Score translations, open a study's results, and translate with its models. See docs/reference/python.md."""

__version__ = "0.1.0"

# Each is imported on first use, as every job imports this module. `__init__.pyi` tells type checkers of them.
_HOMES = {
    "score": "api.scoring",
    "load": "api.results",
    "Study": "api.results",
    "Translator": "api.translating",
    "DataWarning": "api.manners",
    "UserError": "config.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module 'taiyaku' has no attribute {name!r}")
    return getattr(import_module(f"taiyaku.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
