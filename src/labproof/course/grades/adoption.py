"""Results that do not say what they were made from: the first release's, and stock nbgrader's.

A finished one counts as made from what is there now. Whatever is about to change a course first
writes that down, with `labproof.course.upkeep.adopt_earlier_results`.
"""

from datetime import datetime

from labproof.course.grades.rows import (
    NO_SUBMISSION,
    PROOF_PREFIX,
    AssignmentRows,
    NotebookRows,
    SubmittedNotebookRows,
)
from labproof.course.records import (
    STAMP_KEY,
    Failure,
    Format1Record,
    MadeFrom,
    Record,
    Result,
    WrittenRow,
)
from labproof.course.submissions import Submissions
from labproof.errors import LabproofError


def adopted(
    earlier: Format1Record | None,
    student: str,
    *,
    rows: AssignmentRows,
    submissions: Submissions,
    made_from: MadeFrom,
    keep_penalty: bool,
) -> Record:
    """Return the record that stands for `earlier`, or for the gradebook's rows alone.

    `keep_penalty` is for a course whose files have no late policy from which to work it out.
    """
    submission = rows.submissions.get(student, NO_SUBMISSION)
    if student in submissions:
        if earlier and earlier.state == "error":
            return Record(failure=Failure(made_from, " ".join(earlier.notes)))
        is_finished = earlier.state == "graded" if earlier else submission.has_score
        if not is_finished or _has_newer_work(submissions, student, submission.timestamp):
            return Record()
        if _has_lost_its_record(submissions, student):
            return Record()

    results = {}
    for name, stored in submission.notebooks.items():
        notebook = rows.notebooks[name]
        if student in submissions and _was_never_run(notebook, stored):
            continue
        verdicts = earlier.verdicts if earlier else {}
        results[name] = Result(
            made_from=made_from,
            rows={cell: WrittenRow(row.id, row.auto_score) for cell, row in stored.grades.items()},
            handed_in=submission.timestamp,
            notes=earlier.notes if earlier else (),
            verdicts={lab: v for lab, v in verdicts.items() if PROOF_PREFIX + lab in stored.grades},
            given_penalty=stored.late_penalty if keep_penalty else None,
        )
    return Record(results=results)


def _has_newer_work(submissions: Submissions, student: str, graded_at: datetime | None) -> bool:
    if submissions.names[student] != [student]:
        return True  # those graders knew a folder only by the student's exact id
    try:
        handed_in = submissions.layout.submitted_at(student, submissions.assignment)
    except LabproofError:
        return True  # grading it again reports the cause
    return handed_in is not None and graded_at is not None and handed_in > graded_at


def _has_lost_its_record(submissions: Submissions, student: str) -> bool:
    """Whether it was graded with hashes after all, as when a copy left out `.labproof/`."""
    autograded = submissions.layout.folder("autograded", student, submissions.assignment)
    return any(
        f'"{STAMP_KEY}"'.encode() in path.read_bytes() for path in autograded.glob("*.ipynb")
    )


def _was_never_run(notebook: NotebookRows, stored: SubmittedNotebookRows) -> bool:
    return any(cell.is_test for cell in notebook.graded.values()) and not stored.has_score
