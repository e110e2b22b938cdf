"""Handing in: gather the proof, check exactly what will be sent, and send it or make its zip."""

import getpass
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from labproof.deadlines import utc_now
from labproof.errors import LabproofError
from labproof.settings import given_id
from labproof.student.doubts import raise_any_doubt
from labproof.student.exchange import Exchange, name_in_the_exchange
from labproof.student.fresh_process import in_a_fresh_process
from labproof.student.homework import Homework, find_homework
from labproof.student.parcel import parcel_of, write_zip, zip_file_of
from labproof.student.preview import Preview
from labproof.student.proofs import gather_proof
from labproof.student.workspace import DEFAULT_FOLDER
from labproof.student_id import checked_id

# So near to the due time the work is sent first, and the checks cannot make it late.
_LAST_MINUTES = timedelta(minutes=30)


@dataclass(frozen=True)
class HandedIn:
    homework: Homework
    student: str
    preview: Preview
    file: Path | None  # to upload; there is none if it went to the exchange

    @property
    def whose(self) -> str:
        text = f"{self.student} in {self.homework.course}"
        given = given_id(self.homework.folder)
        if given not in ("", self.student) and self.student == self.homework.id_in_the_notebook:
            text += f" (as the top of the notebook says, and not {given})"
        return text


def send(homework: Homework, exchange: Exchange | None, student: str = "") -> HandedIn:
    """Submit the homework whatever the checks say, or make its zip file if there is no exchange."""
    if not student and homework.id_in_the_notebook:
        checked_id(homework.id_in_the_notebook)
    student = student or homework.student
    if not student:
        raise LabproofError(
            "You have given no id. Type it at the top of the start page, or set `student` at the "
            "top of the homework and save it. Then hand in again."
        )
    if exchange:
        name_in_the_exchange(student)  # it may refuse, and should before the checks' long wait
    gather_proof(homework)
    with parcel_of(homework) as parcel:
        is_urgent = _is_nearly_due(homework)
        if exchange and is_urgent:
            exchange.submit(parcel, student)
        preview = _preview(homework, parcel, student)
        if exchange is None:
            file = zip_file_of(homework, student)
            write_zip(parcel, file)
            return HandedIn(homework, student, preview, file)
        if not is_urgent:
            exchange.submit(parcel, student)
    return HandedIn(homework, student, preview, file=None)


def pack_homework(start: Path, name: str, student: str = "") -> HandedIn:
    """Check the homework `name` and make its zip file. With no id given, it is the login name's."""
    homework = find_homework(start, name) or find_homework(start / DEFAULT_FOLDER, name)
    if homework is None:
        raise LabproofError(
            f"There is no homework {name!r} in {start}. Fetch it, or go to its folder."
        )
    raise_any_doubt(homework)
    login_if_no_other = "" if homework.student else getpass.getuser()
    return send(homework, None, str(student).strip() or login_if_no_other)


def packing_report(packed: HandedIn) -> str:
    has_exchange = Exchange.find(packed.homework.folder) is not None
    next_step = "Press Hand in on the start page, or upload" if has_exchange else "Upload"
    return "\n".join(
        [
            packed.preview.headline,
            packed.preview.details,
            f"Packed for {packed.whose}. It is not handed in yet.",
            f"{next_step} {packed.file}.",
        ]
    )


def hand_in(name: str, student: str = "") -> None:
    """Pack the homework `name` and print the result. The first release's start page calls this."""
    if name:
        print(packing_report(pack_homework(Path.cwd(), name, student)))
    else:
        print("Name a homework above.")


def _preview(homework: Homework, parcel: Path, student: str) -> Preview:
    try:
        return in_a_fresh_process(_check, homework, parcel, student)
    except LabproofError as error:  # which must not keep the work from going out
        return Preview(failure=str(error), proof_would_fail=True)


def _check(homework: Homework, parcel: Path, student: str) -> Preview:
    from labproof.student.visible_checks import check_parcel  # it takes seconds to import

    return check_parcel(homework, parcel, student)


def _is_nearly_due(homework: Homework) -> bool:
    due = (homework.course.homework or {}).get(homework.name)
    return due is not None and utc_now() > due - _LAST_MINUTES
