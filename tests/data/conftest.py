import pytest

from taiyaku.config.datasets import DataSet
from taiyaku.data.reading import read_source
from taiyaku.data.sources import resolve


@pytest.fixture(scope="session")
def read():
    """Read the user's files as the import stage does, and return the sides."""

    def sides(*paths, languages=("en", "ja"), complete=True, warn=pytest.fail, **keys):
        dataset = DataSet(path=[str(path) for path in paths], **keys)
        source = resolve(dataset, languages, "corpus")
        return [pair[:2] for pair in read_source(source, languages, complete=complete, warn=warn)]

    return sides


@pytest.fixture
def saved(tmp_path):
    def save(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save
