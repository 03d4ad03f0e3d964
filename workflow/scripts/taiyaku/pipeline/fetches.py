"""The models and published files that a run needs, each fetched once for all its studies."""

from collections.abc import Sequence

from taiyaku.data.download import RemoteFile
from taiyaku.models.fetch import model_source
from taiyaku.pipeline.commands import as_json, folder_name


class Fetches:
    """Asking for something here checks it, and gives the folder that a rule will put it in."""

    def __init__(self, results: str) -> None:
        self._results = results
        self.models: dict[str, str] = {}
        """The settings of `fetch_model`, by wildcard."""
        self.downloads: dict[str, str] = {}
        """The settings of `download`, by wildcard."""

    def model(self, model: str, key: str) -> str:
        name = folder_name(model, model)
        if name not in self.models:
            self.models[name] = as_json(model_source(model, key))
        return f"{self._results}/models/{name}"

    def files(self, files: Sequence[RemoteFile]) -> list[str]:
        """Return the receipts to wait for. The files themselves stay in the cache, or in TAIYAKU_DATA."""
        names = {folder_name(file.name, file.name): file for file in files}
        self.downloads |= {name: as_json(files=[file]) for name, file in names.items()}
        return [f"{self._results}/downloads/{name}" for name in names]
