"""Where a page lies in the exchange, for the instructor who writes it and the student who reads it.

nbgrader names it by a secret that came with the hand-in. A member of a group who hands nothing in
has none, so their start page leaves a request that holds only a secret.
"""

import hashlib
from pathlib import Path

# In a request's name, where a hand-in has the assignment's id.
REQUEST = "{}.feedback"
# Opens each page that `labproof watch` writes, and is followed by the kind of reply.
REPLY_MARK = '<!DOCTYPE html>\n<meta name="labproof-reply" content="'


def page_in_the_exchange(course_folder: Path, secret: str, notebook: str) -> Path:
    """The same name as by nbgrader's `notebook_hash`, which takes seconds to import."""
    name = hashlib.md5((secret + notebook).encode(errors="replace"), usedforsecurity=False)
    return course_folder / "feedback" / f"{name.hexdigest()}.html"
