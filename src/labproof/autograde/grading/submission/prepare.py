"""The first step: copy a submission to its stage, and find and repair its notebooks."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from nbformat import NotebookNode

from labproof.autograde.grading.homework import Homework, write_without_hidden_tests
from labproof.autograde.grading.preprocessors import preprocess
from labproof.autograde.grading.submission.proofs import ProofFiles, holds_evidence
from labproof.autograde.grading.submission.shown_tasks import notes_on_shown_tasks
from labproof.autograde.grading.submission.values import OpenFailure, Prepared
from labproof.autograde.notebook.matching import (
    NOTEBOOK_NAME,
    Match,
    could_be_homework,
    find_homework,
    refuse_another_version,
)
from labproof.autograde.notebook.repair import repair
from labproof.autograde.notebook.template import Template
from labproof.course.layout import RECEIPTS, stamp_in
from labproof.course.records import Record, Records
from labproof.course.uncollected import refuse_if_uncollected
from labproof.errors import LabproofError
from labproof.system.listing import Listing, copy_files, list_files


def prepare(homework: Homework, student: str, stage: Path) -> Prepared:
    try:
        return _prepared(homework, student, stage)
    except LabproofError as error:  # none of the student's code has run yet
        raise OpenFailure(str(error)) from error


def _prepared(homework: Homework, student: str, stage: Path) -> Prepared:
    submitted = homework.submitted_folder(student)
    listing = _checked_listing(homework, submitted)
    refuse_if_uncollected(submitted)
    notes = []
    if listing.skipped:
        names = ", ".join(listing.skipped[:10])
        notes.append(f"Left out, as links to elsewhere or not plain files: {names}.")
    timestamp = stamp_in(submitted)

    _fill_stage(homework, submitted, list(listing.sizes), stage)

    files = [name for name in listing.sizes if name not in RECEIPTS]
    matches = _match_notebooks(homework, submitted, files)
    notebooks = {}
    for template in homework.wanted:
        match = matches.get(template.name)
        if match is None:
            if not template.is_lesson:
                notes.append(f"{template.file_name} was not handed in.")
            continue
        if match.file_name != template.file_name:
            notes.append(f"{match.file_name} was graded as {template.file_name}.")
        refuse_another_version(match, template)
        repaired = repair(match.notebook, template)
        notes += repaired.notes
        notes += notes_on_shown_tasks(homework, student, match.notebook)
        notebooks[template.name] = staged(homework, repaired.notebook, template, student, stage)

    proof_files = None
    partners_files = []
    if any(template.proof_cells for template in homework.wanted):
        proof_files = ProofFiles.of(homework, submitted, files)
        partners_files = _partners_files(homework, student, submitted)
    record = Records(homework.layout, homework.name).read(student)
    return Prepared(
        student=student,
        stage=stage,
        timestamp=timestamp,
        receipts=tuple(name for name in RECEIPTS if name in listing.sizes),
        notebooks=notebooks,
        file_names={name: match.file_name for name, match in matches.items()},
        proof_files=proof_files,
        notes=tuple(notes),
        attempt=(record if isinstance(record, Record) else Record()).attempt_at(timestamp),
        partners_files=partners_files,
    )


def staged(
    homework: Homework, repaired: NotebookNode, template: Template, student: str, stage: Path
) -> NotebookNode:
    """Return the notebook after the course's first preprocessors, and put a copy on the stage."""
    resources = homework.resources(template, student, stage)
    notebook = preprocess(homework.preprocessors.before_run, repaired, resources)
    write_without_hidden_tests(notebook, template, stage)
    return notebook


def _checked_listing(homework: Homework, submitted: Path) -> Listing:
    """List the submission. Raise if it is too large, or what counts in it is a link to outside."""
    all_sources = homework.layout.root / homework.layout.steps["source"]
    if submitted.resolve().is_relative_to(all_sources.resolve()):
        raise LabproofError("The submission is a link into the source folder. Remove the link.")
    listing = list_files(submitted, homework.ignore)
    limit_mb = homework.options.submission_mb
    if sum(listing.sizes.values()) > limit_mb * 2**20:
        raise LabproofError(
            f"The submission is over {limit_mb} MB. Remove what is not homework, or raise "
            "c.LabProof.submission_mb."
        )
    for name in listing.skipped:
        is_top_notebook = NOTEBOOK_NAME.search(name) and "/" not in name
        if is_top_notebook or name in RECEIPTS:
            raise LabproofError(f"{name} is a link to outside the submission. Ask for the file.")
    return listing


def _partners_files(homework: Homework, student: str, graded: Path) -> list[ProofFiles]:
    found = []
    for folder in homework.submissions.all_folders(student):
        if folder != graded:
            with suppress(LabproofError):  # what cannot be read there must not stop this hand-in
                files = _checked_listing(homework, folder).sizes.keys() - set(RECEIPTS)
                found.append(ProofFiles.of(homework, folder, list(files)))
    return found


def _fill_stage(homework: Homework, submitted: Path, files: Sequence[str], stage: Path) -> None:
    """Copy the student's files, and then the instructor's over them, as nbgrader does."""
    stage.mkdir()
    copy_files(submitted, [name for name in files if not name.endswith(".ipynb")], stage)
    homework.copy_source_files(homework.instructors_files, stage)


def _match_notebooks(homework: Homework, submitted: Path, files: Sequence[str]) -> dict[str, Match]:
    """Return the file for each notebook that was handed in, by its template's name."""
    matches = {}
    for template in homework.wanted:
        if match := find_homework(submitted, files, template, homework.templates):
            matches[template.name] = match
    _refuse_if_unsure(homework, submitted, files, matches)
    return matches


def _refuse_if_unsure(
    homework: Homework, submitted: Path, files: Sequence[str], matches: Mapping[str, Match]
) -> None:
    """A missing notebook is a zero only when nothing handed in could be that notebook."""
    missing = [
        template
        for template in homework.wanted
        if template.name not in matches and not template.is_lesson
    ]
    if not missing:
        return
    accounted_for = {match.file_name for match in matches.values()}
    accounted_for |= {template.file_name for template in homework.templates}
    has_unknown_notebook = any(
        name not in accounted_for
        and could_be_homework(submitted, name)
        and not holds_evidence(submitted, name)
        for name in files
    )
    could_be_a_proof_alone = any(template.proof_cells for template in missing)
    nothing_to_grade = not matches and homework.wants_every_notebook and not could_be_a_proof_alone
    if has_unknown_notebook or nothing_to_grade:
        raise LabproofError(
            f"{missing[0].file_name} was not found among: {', '.join(files[:10]) or 'nothing'}. "
            "Give the homework that name, or ask for it again."
        )
