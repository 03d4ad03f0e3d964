"""The models and published files that a run needs, each fetched once for all its studies."""

from collections.abc import Sequence

from taiyaku.data.digests import digest_file
from taiyaku.data.download import RemoteFile, supplied_copy
from taiyaku.models.fetch import model_source
from taiyaku.pipeline.commands import as_json, folder_name


def _with_supplied_digest(file: RemoteFile) -> RemoteFile:
    """Pin a file that the user supplied and no checksum covers, so that replacing it reruns what follows."""
    if file.checksum or not (path := supplied_copy(file)):
        return file
    return file.model_copy(update={"sha256": digest_file(path)})


class Fetches:
    """Asking for something here checks it, and gives the folder that a rule will put it in."""

    def __init__(self, results: str) -> None:
        self._results = results
        self.models: dict[str, str] = {}
        """The settings of `fetch_model`, by wildcard."""
        self.downloads: dict[str, str] = {}
        """The settings of `download`, by wildcard."""
        self.keys: dict[str, str] = {}
        """Where the config first names each model."""

    def model(self, model: str, key: str) -> str:
        name = folder_name(model, model)
        if name not in self.models:
            self.models[name] = as_json(model_source(model, key))
            self.keys[model] = key
        return f"{self._results}/models/{name}"

    def files(self, files: Sequence[RemoteFile]) -> list[str]:
        """Return the receipts to wait for. The files themselves stay in the cache, or in TAIYAKU_DATA."""
        names = {folder_name(file.name, file): _with_supplied_digest(file) for file in files}
        self.downloads |= {name: as_json(files=[file]) for name, file in names.items()}
        return [f"{self._results}/downloads/{name}" for name in names]
