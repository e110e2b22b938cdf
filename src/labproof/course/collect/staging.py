"""Writing one student's latest attempt to a folder, as it will lie in `submitted/`."""

from collections.abc import Collection, Sequence
from pathlib import Path

from labproof.course.collect.attempts import StudentFile, latest_attempt, renamed_modules
from labproof.course.collect.submitted_folder import SubmittedFolder
from labproof.course.collect.unpacking import (
    unpack_if_it_holds_a_notebook,
    without_reserved_name,
    write_member,
)
from labproof.course.layout import RECEIPTS
from labproof.errors import LabproofError
from labproof.proof.files.archives import Member


def stage_latest_attempt(
    folder: SubmittedFolder, files: Sequence[StudentFile], notebooks: Collection[str], staged: Path
) -> list[StudentFile]:
    """Write the latest attempt's files to the new folder `staged`, and return them.

    The other files are set aside. Nothing in `submitted/` changes. Raise if a file cannot be read.
    """
    latest = latest_attempt(files, notebooks)
    used = set(latest)
    for file in files:
        if file not in used:
            _keep_earlier(folder, file.member)
    _stage(folder, latest, staged)
    return latest


def _keep_earlier(folder: SubmittedFolder, member: Member) -> None:
    try:
        kept = folder.earlier / write_member(member, folder.earlier, member.name)
        folder.note(f"a file of an earlier attempt was set aside as {kept}.")
    except LabproofError as error:
        folder.note(f"of an earlier attempt, {error}.")


def _stage(folder: SubmittedFolder, files: list[StudentFile], staged: Path) -> None:
    staged.mkdir()
    written = []
    errors = []
    for file in files:
        name = file.name.file
        if file.name.from_system or name not in RECEIPTS:
            name = without_reserved_name(name)
        try:
            written.append(write_member(file.member, staged, name))
            _note_new_name(folder, file.name.file, written[-1])
        except LabproofError as error:
            errors.append(str(error))
    if errors:
        folder.keep_incomplete(staged)
        raise LabproofError("; ".join(errors))
    for name, file in renamed_modules(files).items():
        write_member(file.member, staged, name)
        folder.note(f"{file.name.file} was also collected as {name}, for its import.")
    # Last, so that a file in an archive never takes the name of one that was handed in as such.
    for name in written:
        try:
            for old, new in unpack_if_it_holds_a_notebook(staged / name).items():
                _note_new_name(folder, old, new)
        except LabproofError as error:
            folder.note(f"{name} was left packed: {error}.")


def _note_new_name(folder: SubmittedFolder, old: str, new: str) -> None:
    if new != old:
        folder.note(f"{old} was collected as {new}, since its name is too long or taken.")
