"""One HTTP download, which goes on from where a dropped connection or a killed run left it."""

import re
import shutil
import time
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

RETRIES = 5
TIMEOUT_SECONDS = 60
_LONGEST_WAIT_SECONDS = 600
_BUSY = (408, 429, 500, 502, 503, 504)


def _size(draft: Path) -> int:
    return draft.stat().st_size if draft.exists() else 0


def _version_note(draft: Path) -> Path:
    return draft.with_name(f"{draft.name}.version")


def _version(response: requests.Response) -> str:
    """Return what the server knows this version of the file by. A weak ETag does not vouch for bytes."""
    tag = response.headers.get("ETag", "")
    return tag if tag.startswith('"') else response.headers.get("Last-Modified", "")


def _attempt(session: requests.Session, url: str, draft: Path, checked_later: bool) -> str:
    note = _version_note(draft)
    version = note.read_text() if note.exists() else ""
    # Without a version or a checksum, nothing would show that two pieces come from different files.
    start = _size(draft) if version or checked_later else 0
    headers = {"Accept-Encoding": "identity"}
    if start:
        headers |= {"Range": f"bytes={start}-"} | ({"If-Range": version} if version else {})
    with session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        piece = re.fullmatch(rf"bytes {start}-\d+/(\d+)", response.headers.get("Content-Range", ""))
        resumed = response.status_code == 206
        # A server may leave the version out of a partial answer.
        changed = version and _version(response) not in ("", version)
        if response.status_code == 416 or (resumed and (changed or not piece)):
            draft.unlink(missing_ok=True)
            raise HTTPError("the server did not send the rest of the same file")
        response.raise_for_status()
        with draft.open("ab" if resumed else "wb") as file:
            note.write_text(version if resumed else _version(response))
            # Raw, because some servers call a .tgz gzip-encoded, and decoding it would change its checksum.
            shutil.copyfileobj(response.raw, file)
        if resumed and piece and _size(draft) < int(piece[1]):
            raise HTTPError("the server sent only a part of the file")
        return response.headers.get("Content-Type", "")


def transfer(url: str, draft: Path, *, checked_later: bool) -> str:
    """Complete `draft` from the address, and return its media type. Any failure is an OSError.

    `checked_later` says that the caller will compare the result with a checksum.
    """
    retry = Retry(
        RETRIES,
        connect=2,
        backoff_factor=1,
        status_forcelist=_BUSY,
        raise_on_status=False,
        retry_after_max=_LONGEST_WAIT_SECONDS,
    )
    furthest, setbacks = _size(draft), 0
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        while True:
            try:
                media_type = _attempt(session, url, draft, checked_later)
            except (HTTPError, requests.ConnectionError) as error:
                # A host that has sent nothing yet is likelier to be out of reach than briefly away.
                if isinstance(error, requests.ConnectionError) and not furthest:
                    raise
                # A long download may break any number of times, as long as it gets further.
                setbacks = 0 if _size(draft) > furthest else setbacks + 1
                furthest = max(furthest, _size(draft))
                if setbacks > RETRIES:
                    raise ConnectionError(f"the connection keeps breaking: {error}") from None
                time.sleep(2**setbacks - 1)
            else:
                _version_note(draft).unlink()
                return media_type
