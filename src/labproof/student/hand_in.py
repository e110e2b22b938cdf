"""Getting a homework ready: its proof beside it, the verdict on that, and one file to upload."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.notebook_cells import read_cells
from labproof.course.own_labs import lab_from
from labproof.course.roster import is_word_character
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.labs import all_labs
from labproof.lesson.lab import PrivateRecompute
from labproof.lesson.own_lab import own_lab_file
from labproof.proof.evidence import read_path
from labproof.proof.judge import Expected, judge
from labproof.proof.verdict import Verdict
from labproof.settings import find_course, whoami
from labproof.system.listing import list_files

_COPIED_PROOF = "proof-from-the-lab.txt"
_LEFT_OUT = [".ipynb_checkpoints", "__pycache__", "feedback"]


@dataclass(frozen=True)
class Packed:
    """The file to upload, and what can be said of its proof."""

    file: Path
    report: str
    would_fail: bool = False

    def __str__(self) -> str:
        return f"{self.report}\nSubmit it in the Assignment List, or upload {self.file}."


def homework_folder(start: Path, name: str) -> Path | None:
    """Return the homework's folder. One fetched from the course comes before the kit's copy."""
    places = [start] if start.absolute().name == name else [start / name, start / "homework" / name]
    for place in places:
        if any(place.glob("*.ipynb")):
            return place
    return None


def pack_homework(start: Path, name: str, student: str = "") -> Packed:
    """Judge a homework's proof, taking it from the lab if need be, and zip the homework."""
    folder = homework_folder(start, name) or homework_folder(start / "labproof-work", name)
    if folder is None:
        raise LabproofError(
            f"There is no homework {name!r} in {start}. Fetch it, or go to its folder."
        )
    folder = folder.absolute()
    student = whoami(student).student
    lab = _lab_of(folder)
    if not lab:
        return Packed(_zip(folder, name, student), f"Packed for {student}. It needs no proof.")
    try:
        verdict = _verdict(folder, lab, student)
    except PrivateRecompute:
        report = f"The proof is for {student}. Only the course's grader can check its numbers."
        return Packed(_zip(folder, name, student), report)
    report = "\n  ".join([f"The proof, for {student}: {verdict.outcome}", *verdict.reasons])
    return Packed(_zip(folder, name, student), report, would_fail=not verdict.accepted)


def hand_in(name: str, student: str = "") -> None:
    """Pack the homework `name` and print its verdict. The start page calls this."""
    if name:
        print(pack_homework(Path.cwd(), name, student))
    else:
        print("Name a homework above.")


def _lab_of(folder: Path) -> str:
    """Return the lab whose proof the homework asks for, or "". A student may have cut its cell."""
    is_the_kits = any(folder.name in (lab.name, lab.homework) for lab in all_labs().values())
    if is_the_kits or (folder / own_lab_file(folder.name)).is_file():
        return folder.name
    cells = [cell for path in sorted(folder.glob("*.ipynb")) for cell in read_cells(path)]
    names = [cell.metadata.nbgrader.grade_id for cell in cells]
    return next(
        (each.removeprefix(PROOF_PREFIX) for each in names if each.startswith(PROOF_PREFIX)), ""
    )


def _verdict(folder: Path, name: str, student: str) -> Verdict:
    expected = lab_from(folder, name).expected_of(student, find_course(folder))
    verdict = judge(read_path(folder), expected)
    if better_proof := _better_proof_in_the_lab(folder, verdict, expected):
        write_atomically(folder / _COPIED_PROOF, better_proof + "\n")
        return judge(read_path(folder), expected)
    return verdict


def _better_proof_in_the_lab(folder: Path, verdict: Verdict, expected: Expected) -> str:
    """Return the proof in the lab's saved notebook if it improves on `verdict`, or else nothing.

    Even one that fails improves on no proof, because its verdict says what to mend.
    """
    workspace = folder.parent.parent if folder.parent.name == "homework" else folder.parent
    notebook = workspace / "labs" / f"{expected.lab}.ipynb"
    if verdict.accepted or not notebook.is_file():
        return ""
    from_lab = judge(read_path(notebook), expected)
    return from_lab.lines if from_lab.accepted or not verdict.lines else ""


def _zip(folder: Path, name: str, student: str) -> Path:
    """Write the folder's archive beside it, under a name that `labproof collect` can match."""
    safe_id = "".join(
        each if is_word_character(each) or each in "._@+" else "-" for each in student
    )
    file = folder.parent / f"{safe_id}_{name}.zip"
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for member in list_files(folder, _LEFT_OUT).sizes:
            archive.write(folder / member, f"{name}/{member}")
    return file
