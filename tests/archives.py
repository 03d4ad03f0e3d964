"""Archives with given members, as bytes that hold no time stamp."""

import gzip
import io
import tarfile
import zipfile


def _bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def tar_of(members, compression=True):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(_bytes(content))
            tar.addfile(info, io.BytesIO(_bytes(content)))
    return gzip.compress(buffer.getvalue(), 6, mtime=0) if compression else buffer.getvalue()


def zip_of(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name, content in members.items():
            zipped.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
