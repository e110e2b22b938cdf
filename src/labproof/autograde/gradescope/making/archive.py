"""Putting the autograder's zip together."""

import io
import json
import stat
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

from labproof import kit
from labproof.autograde.gradescope.making import advice
from labproof.autograde.gradescope.making.assignment import Assignment
from labproof.autograde.gradescope.making.config_file import GradingConfig
from labproof.autograde.gradescope.making.packages import REQUIREMENTS_FILE, Packages
from labproof.autograde.gradescope.making.rendering import render
from labproof.autograde.gradescope.making.small_course import write_course
from labproof.autograde.gradescope.manifest import COURSE_FOLDER, MANIFEST_FILE, Manifest
from labproof.autograde.gradescope.running.results import without_a_score
from labproof.course.layout import Layout
from labproof.course.roster import Student
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.proof.identity import fold
from labproof.sites.kit_wheel import build_light_wheel, kit_files

_SCRIPTS = ("setup.sh", "run_autograder")
_UNIX = 3  # as a zip file numbers the systems
_STEPS_THAT_STUDENTS_GET = ("source", "release", "feedback", "solution")
_UNFINISHED = "The autograder stopped before it had finished, perhaps for lack of memory."


def make_autograder(layout: Layout, name: str, out: Path, minutes: int) -> str:
    """Write the zip, and return what its README says to the instructor."""
    _check_destination(layout, name, out)
    assignment = Assignment.read(layout, name)
    config = GradingConfig.of(assignment)
    packages = Packages.of(assignment, config)
    manifest = Manifest(
        assignment=name,
        minutes=minutes,
        id_decides=assignment.id_decides,
        ids_by_email=_ids_by_email(assignment.students.values()),
    )
    warnings = [
        *_about_the_roster(assignment, manifest),
        *advice.warnings(assignment, config, packages),
    ]
    readme = render(
        "README.txt.j2",
        assignment=name,
        to_set=list(advice.what_to_set(assignment, packages, minutes)),
        limits=list(advice.limits(assignment)),
        warnings=warnings,
    )
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_course(assignment, config, folder / COURSE_FOLDER)
        _write_installation(packages, folder)
        (folder / MANIFEST_FILE).write_bytes(manifest.model_dump_json(indent=2).encode())
        (folder / "unfinished.json").write_text(json.dumps(without_a_score([_UNFINISHED])))
        (folder / "README.txt").write_bytes(readme.encode())
        write_atomically(out, _zipped(folder))
    out.chmod(stat.S_IRUSR | stat.S_IWUSR)  # it holds the solutions
    return readme


def _check_destination(layout: Layout, name: str, out: Path) -> None:
    if not out.parent.is_dir():
        raise LabproofError(f"There is no folder {out.parent}. Make it, or give another --out.")
    folders = [layout.root / layout.steps[step] for step in _STEPS_THAT_STUDENTS_GET]
    folders += [layout.source(name), layout.folder("release", ".", name)]
    for folder in folders:
        if out.resolve().is_relative_to(folder.resolve()):
            raise LabproofError(
                f"The zip holds the solutions, and students could get a file in {folder}. "
                "Give --out a place outside that folder."
            )


def _ids_by_email(students: Iterable[Student]) -> dict[str, str]:
    """An id may be an address itself. An address that two students share tells neither."""
    owners = defaultdict(set)
    for student in students:
        for address in (student.email or "", student.id):
            if "@" in address:
                owners[fold(address)].add(student.id)
    return {address: min(ids) for address, ids in sorted(owners.items()) if len(ids) == 1}


def _about_the_roster(assignment: Assignment, manifest: Manifest) -> list[str]:
    if not manifest.id_decides:
        return []
    if not manifest.ids_by_email:
        raise LabproofError(
            f"{assignment.name} is drawn for each student's id, and Gradescope gives only an "
            "e-mail address. Put the addresses that Gradescope knows in a CSV file with the "
            "columns id and email, run `nbgrader db student import FILE`, and try again."
        )
    unknown = sorted(assignment.students.keys() - manifest.ids_by_email.values())
    return [advice.unknown_students(unknown)] if unknown else []


def _write_installation(packages: Packages, folder: Path) -> None:
    wheel = build_light_wheel(kit_files(), distribution("labproof"))
    (folder / wheel.file_name).write_bytes(wheel.content)
    texts = {
        "setup.sh": render("setup.sh.j2", wheel=wheel.file_name, torch=packages.has_kits_torch),
        "run_autograder": render("run_autograder.j2"),
        "tools.sh": (kit.ENV / "tools.sh").read_text(encoding="utf-8"),
        REQUIREMENTS_FILE: "".join(f"{line}\n" for line in packages.requirements),
        "constraints.txt": "".join(f"{line}\n" for line in packages.constraints),
    }
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())  # with Unix's line ends, on Windows too


def _zipped(folder: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            entry = zipfile.ZipInfo.from_file(path, path.relative_to(folder))
            is_program = entry.filename in _SCRIPTS or path.stat().st_mode & stat.S_IXUSR
            # Set by hand, since Windows has no such permissions to copy.
            entry.create_system = _UNIX
            entry.external_attr = (stat.S_IFREG | (0o755 if is_program else 0o644)) << 16
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return content.getvalue()
