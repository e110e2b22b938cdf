"""Getting a group's feedback from the exchange, when it is a partner who has handed in."""

import getpass
import glob
import hashlib
import secrets
import shutil
from pathlib import Path

from labproof.course.feedback_address import REQUEST, page_in_the_exchange
from labproof.course.layout import SECRET_FILE, TIMESTAMP_FILE
from labproof.deadlines import timestamp_text, utc_now
from labproof.files import write_atomically
from labproof.lesson.groups import GROUPS_FILE
from labproof.proof.identity import fold
from labproof.student.exchange import Exchange, name_in_the_exchange
from labproof.student.homework import Homework

GROUPS_FOLDER = "group"  # in the homework's `feedback/`, beside one for each hand-in
_ALL_READ = 0o644
_ALL_MAY_DELETE = 0o777  # as nbgrader leaves a hand-in, which its random name hides


def request_pages(exchange: Exchange, homework: Homework) -> dict[str, Path]:
    """Return where each notebook's page will come. A student who works alone has none."""
    released = exchange.released().get(homework.name)
    if released is None:
        return {}
    _renew_group_list(homework, released)
    student = homework.student or getpass.getuser()
    if homework.groups.id_for(student) == student:
        return {}
    if not _secret_file(homework, student).is_file():
        _request(exchange, homework, student)
    secret = _secret_file(homework, student).read_text(encoding="utf-8")
    notebooks = [path.stem for path in sorted(released.glob("*.ipynb"))]
    return {name: page_in_the_exchange(exchange.course_folder, secret, name) for name in notebooks}


def keep_page(homework: Homework, notebook: str, page: Path) -> None:
    folder = homework.folder / "feedback" / GROUPS_FOLDER
    folder.mkdir(exist_ok=True)
    # A new page gets a new name, or JupyterLab would bring up the tab that shows the old one.
    content = page.read_bytes()
    copy = folder / f"{notebook}.{hashlib.sha256(content).hexdigest()[:8]}.html"
    for earlier in folder.glob(f"{glob.escape(notebook)}.????????.html"):
        if earlier != copy:
            earlier.unlink()
    shutil.copy2(page, copy)  # with its time


def _renew_group_list(homework: Homework, released: Path) -> None:
    """Groups may be formed, or changed, after a homework was fetched."""
    name = GROUPS_FILE.format(homework.name)
    if (released / name).is_file():
        write_atomically(homework.folder / name, (released / name).read_bytes())


def _secret_file(homework: Homework, student: str) -> Path:
    return homework.folder / "feedback" / f".secret-of-{fold(student)}"


def _request(exchange: Exchange, homework: Homework, student: str) -> None:
    name_in_the_exchange(student)  # which refuses someone else's login
    stamp = timestamp_text(utc_now())
    name = "+".join([student, REQUEST.format(homework.name), stamp, secrets.token_hex(9)])
    folder = exchange.course_folder / "inbound" / name
    folder.mkdir()
    secret = secrets.token_hex(64)
    for file, text in {TIMESTAMP_FILE: stamp, SECRET_FILE: secret}.items():
        (folder / file).write_text(text, encoding="utf-8")
        (folder / file).chmod(_ALL_READ)
    folder.chmod(_ALL_MAY_DELETE)
    _secret_file(homework, student).parent.mkdir(exist_ok=True)
    write_atomically(_secret_file(homework, student), secret)
