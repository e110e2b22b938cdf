"""Getting a homework ready: its proof beside it, the verdict on that, and one file to upload."""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from labproof.course.own_labs import lab_from
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.proof.evidence import read_path
from labproof.proof.judge import judge
from labproof.proof.verdict import Verdict
from labproof.settings import find_course, whoami
from labproof.system.listing import list_files

_COPIED_PROOF = "proof-from-the-lab.txt"
_LEFT_OUT = [".ipynb_checkpoints", "__pycache__", "feedback"]


@dataclass(frozen=True)
class Packed:
    student: str
    verdict: Verdict
    file: Path

    def __str__(self) -> str:
        reasons = "\n  ".join(self.verdict.reasons)
        return (
            f"The proof, for {self.student}: {self.verdict.outcome}\n  {reasons}\n"
            f"Submit it in the Assignment List, or upload {self.file}."
        )


def homework_folder(start: Path, name: str) -> Path | None:
    """One that was fetched from the course comes before the kit's copy."""
    places = [start] if start.absolute().name == name else [start / name, start / "homework" / name]
    return next((place for place in places if any(place.glob("*.ipynb"))), None)


def pack_homework(start: Path, name: str, student: str = "") -> Packed:
    if not (
        folder := homework_folder(start, name) or homework_folder(start / "labproof-work", name)
    ):
        raise LabproofError(
            f"There is no homework {name!r} in {start}. Fetch it, or go to its folder."
        )
    folder, student = folder.absolute(), whoami(student).student
    lab = lab_from(folder, name)
    expected = lab.expected_of(student, find_course(folder))
    verdict = judge(read_path(folder), expected)
    top = folder.parents[1] if folder.parent.name == "homework" else folder.parent
    lesson = top / "labs" / f"{lab.name}.ipynb"
    if not verdict.accepted and lesson.is_file():
        from_lab = judge(read_path(lesson), expected)
        if from_lab.accepted or (from_lab.lines and not verdict.lines):
            write_atomically(folder / _COPIED_PROOF, from_lab.lines + "\n")
            verdict = judge(read_path(folder), expected)

    file = folder.parent / f"{re.sub(r'[^0-9A-Za-z._@-]', '-', student)}_{name}.zip"
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for each in list_files(folder, _LEFT_OUT).sizes:
            archive.write(folder / each, f"{name}/{each}")
    return Packed(student, verdict, file)


def hand_in(name: str, student: str = "") -> None:
    """For the start page."""
    print(pack_homework(Path.cwd(), name, student) if name else "Name a homework above.")
