"""The works that a text cites. Its references.bib holds those, and so nothing that the run did not use."""

import re
from collections.abc import Collection
from functools import cache
from importlib.resources import files

import yaml

import taiyaku
from taiyaku.engine.version import commit
from taiyaku.report.latex import escape

Entry = dict[str, object]

_NOT_FIELDS = ("type", "credited", "language")


@cache
def known_works() -> dict[str, Entry]:
    works = yaml.safe_load((files("taiyaku.report.paper") / "references.yaml").read_bytes())
    works["taiyaku"]["note"] = f"Version {taiyaku.__version__}" + f", commit {commit()}" * bool(commit())
    return dict(works)


def _field(name: str, value: object) -> str:
    # The second braces keep a style from lowering the capitals of a name such as BLEU.
    return f"  {name} = {{{{{value}}}}}" if name == "title" else f"  {name} = {{{value}}}"


class References:
    def __init__(self) -> None:
        self._cited: dict[str, Entry] = {}

    def cite(self, *keys: str) -> str:
        """Return Pandoc's citation of known works, with the space before it."""
        for key in keys:
            if key not in self._cited:
                self._cited[key] = known_works()[key]
        return f" [{'; '.join(f'@{key}' for key in keys)}]" if keys else ""

    def credit(self, credit: str, languages: Collection[str] = ()) -> str:
        """Cite the works that a catalogue set's credit names. One may belong to a language of the set."""
        works = {
            key: work for key, work in known_works().items() if str(work.get("credited", "\0")) in credit
        }
        return self.cite(*(key for key, work in works.items() if work.get("language") in (None, *languages)))

    def on_the_hub(self, name: str, revision: str, *, data: bool = False) -> str:
        key = "hf-" + re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-").lower()
        self._cited[key] = {
            "type": "misc",
            "author": f"{{{escape(name.partition('/')[0])}}}",
            "title": escape(name),
            "howpublished": f"{'Data set' if data else 'Model'} on the Hugging Face hub",
            "note": f"Revision {revision}",
        }
        return self.cite(key)

    def bibtex(self) -> str:
        entries = []
        for key, work in self._cited.items():
            fields = (_field(name, value) for name, value in work.items() if name not in _NOT_FIELDS)
            entries.append(",\n".join([f"@{work.get('type', 'inproceedings')}{{{key}", *fields]) + "\n}\n")
        return "\n".join(entries)
