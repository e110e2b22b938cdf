"""Archives from {name: content}."""

import io
import tarfile
import zipfile


def zipped(files, date=(2027, 1, 30, 12, 0, 0)):
    """Return a zip's bytes. A name may be a `ZipInfo`, to make a special entry."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, date) if isinstance(name, str) else name
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def tarred(files, mode="w:gz"):
    """Return a tar's bytes, compressed as `mode` says."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as archive:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()
