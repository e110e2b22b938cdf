"""Which of a student's files in a download are their latest attempt, and when it was handed in."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from statistics import median_low

from labproof.course.collect.download_names import MatchedName, first_version
from labproof.proof.files import archives
from labproof.proof.files.archives import Member

# A class takes longer than this to hand in, and a learning system is quicker to make a download.
_LEAST_SPAN_OF_A_CLASS = timedelta(hours=1)
_LEAST_USUAL_GAP = timedelta(seconds=10)
_GRADE_ID = re.compile(rb'"grade_id":\s*"([^"]*)"')
_MAX_NOTEBOOK_BYTES = 64 * 2**20


@dataclass(frozen=True)
class StudentFile:
    name: MatchedName
    member: Member


def latest_attempt(files: Sequence[StudentFile], notebooks: Collection[str]) -> list[StudentFile]:
    """Return the files of the latest attempt, without the notebooks that have a later version.

    `notebooks` are the file names of the assignment's. Other files all stay, since shot-1.png and
    shot-2.png may both be meant. Files whose names give no time count as the first attempt.
    """
    last = max((file.name.attempt for file in files if file.name.attempt), default=None)
    attempt = [file for file in files if file.name.attempt == last]
    repeats = [file for file in attempt if file.name.version and file.name.file not in notebooks]
    return [
        file
        for file in attempt
        if not any(_is_later_version(repeat, file, notebooks) for repeat in repeats)
    ]


def renamed_modules(files: Sequence[StudentFile]) -> dict[str, StudentFile]:
    """Return each Python file that Canvas numbered, as in helper-1.py, by the name that it had."""
    names = {file.name.file for file in files}
    return {
        first_version(file.name.file): file
        for file in sorted(files, key=lambda file: file.name.version)
        if file.name.file.endswith(".py") and file.name.version
        if first_version(file.name.file) not in names
    }


def date_of(files: Iterable[StudentFile], zone: tzinfo | None) -> datetime:
    """Return the latest time in the files' names or else on them, in UTC. None is this zone."""
    dates = []
    for file in files:
        date = file.name.attempt or file.member.modified or datetime.now(UTC)
        if date.tzinfo is None:
            date = date.replace(tzinfo=zone)
        dates.append(date.astimezone(UTC).replace(tzinfo=None))
    return max(dates)


def are_spread_like_hand_ins(dates: Iterable[datetime]) -> bool:
    """Whether a class's dates, one for each student, lie too far apart to be a download's."""
    gaps = [later - earlier for earlier, later in pairwise(sorted(dates))]
    return sum(gaps, timedelta()) > _LEAST_SPAN_OF_A_CLASS and median_low(gaps) > _LEAST_USUAL_GAP


def _is_later_version(repeat: StudentFile, file: StudentFile, notebooks: Collection[str]) -> bool:
    """Whether the number in the name of `repeat` is Canvas's, for handing in `file` again."""
    original = first_version(repeat.name.file)
    # Among several notebooks, part-1 and part-2 may be the student's names for two of them.
    can_be_only_one = original in notebooks or len(notebooks) == 1
    if not original.endswith(".ipynb") or not can_be_only_one:
        return False
    is_earlier_repeat = (
        file.name.file not in notebooks
        and first_version(file.name.file) == original
        and file.name.version < repeat.name.version
    )
    if file.name.file != original and not is_earlier_repeat:
        return False
    try:
        return _graded_cells(repeat.member) == _graded_cells(file.member)
    except archives.DAMAGE:
        return False  # which is reported when the file is copied


def _graded_cells(notebook: Member) -> set[bytes]:
    with notebook.open() as file:
        return set(_GRADE_ID.findall(file.read(_MAX_NOTEBOOK_BYTES)))
