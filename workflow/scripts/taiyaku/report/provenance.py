"""When and by what a result was made, and from which files. The report and the model cards share this."""

from collections.abc import Iterable, Mapping
from typing import Any

from taiyaku.engine.store.inputs import checksums_in
from taiyaku.engine.version import described
from taiyaku.report.blocks import Table


def made_by(record: Mapping[str, Any]) -> str:
    """The first release noted neither the date nor its commit."""
    date = f"on {record['finished'][:10]} " if "finished" in record else ""
    return f"{date}by {described(record['versions']['taiyaku'], record.get('commit'))}"


def checksum_table(records: Iterable[Mapping[str, Any]], others: Mapping[str, str]) -> Table | None:
    found = {
        name: each
        for record in records
        for name, each in checksums_in(record["stage"], record["settings"]).items()
    }
    rows = [[name, checksum] for name, checksum in sorted((found | dict(others)).items())]
    notes = ["That of a folder or a pattern covers the names and the checksums of its files."]
    return (
        Table("inputs", "Input files, with their checksums.", ["File", "SHA-256"], rows, notes, 2)
        if rows
        else None
    )
