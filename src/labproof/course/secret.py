"""The course's secret, from which each student's generated cases are seeded."""

import hmac
import secrets
from pathlib import Path

from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.files import read_toml, write_atomically
from labproof.proof.identity import fold

_FORMAT = 1
_TEXT = """\
# This seeds each student's generated cases, so that a regrade repeats them. Keep it from students.
format = {format}
secret = "{secret}"
"""


def ensure_secret(layout: Layout) -> None:
    """Make the secret if there is none. The caller holds the course's lock."""
    path = secret_file(layout)
    if not path.exists():
        write_atomically(path, _TEXT.format(format=_FORMAT, secret=secrets.token_hex(32)))
        path.chmod(0o640)  # others who grade this course are in its group


def read_secret(layout: Layout) -> str:
    return read_toml(secret_file(layout), _FORMAT, _secret_in)


def seed_for(secret: str, student: str, attempt: str = "") -> str:
    whose = f"{fold(student)}\n{attempt}" if attempt else fold(student)
    return hmac.new(secret.encode(), whose.encode(errors="replace"), "sha256").hexdigest()


def secret_file(layout: Layout) -> Path:
    return layout.own_folder / "secret.toml"


def _secret_in(table: dict[str, object]) -> str:
    secret = table.get("secret")
    if not isinstance(secret, str) or not secret:
        raise LabproofError("it has no secret. Restore it, or delete it to get a new one.")
    return secret
