"""Each student's own due date in Canvas, kept as an extension, which may be a negative one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from labproof.course.audit.recording import record_changes
from labproof.course.gradebook import AssignmentGradebook
from labproof.course.grades.rows import NO_SUBMISSION
from labproof.course.grades.snapshot import Snapshot
from labproof.course.stored import read_stored, write_stored
from labproof.course.upkeep import catch_up, copy_due_date
from labproof.deadlines import local_time_text
from labproof.settings import COURSE_FILE
from labproof.system.accounts import default_author


@dataclass(frozen=True)
class _Extensions:
    """What tells a pull's extensions from a person's, by student and in seconds."""

    # While the gradebook is being written, both the old and the new one are a pull's.
    pulled: dict[str, list[float]] = field(default_factory=dict)
    by_hand: dict[str, float] = field(default_factory=dict)


def follow_due_dates(
    snapshot: Snapshot,
    gradebook: AssignmentGradebook,
    common: datetime | None,
    own: Mapping[str, datetime | None],
) -> list[str]:
    """Make lateness follow Canvas's dates: everyone's, and each student's. Return what to say."""
    in_the_file = (snapshot.course.homework or {}).get(snapshot.rows.name)
    earliest = min(filter(None, own.values()), default=None)
    due = in_the_file or common or snapshot.lateness.due or earliest
    if due is None:
        return []
    with gradebook.transaction() as connection:
        record_changes(snapshot, connection)
    if due != snapshot.lateness.due:
        gradebook.set_due_date(due)
    notes = [copy_due_date(snapshot, gradebook), _about_the_dates(snapshot, due, common, own)]
    spans = {student: (date - due).total_seconds() if date else 0 for student, date in own.items()}
    notes += _extend(snapshot, gradebook, spans)
    after = Snapshot.read(snapshot.layout, snapshot.rows.name)
    if after.rows != snapshot.rows:
        catch_up(after, gradebook, default_author())
    return list(filter(None, notes))


def _extend(
    snapshot: Snapshot, gradebook: AssignmentGradebook, spans: Mapping[str, float]
) -> list[str]:
    path = snapshot.layout.own_folder / "canvas" / snapshot.rows.name / "extensions.json"
    before = read_stored(path, _Extensions) or _Extensions()
    pulled, by_hand = dict(before.pulled), dict(before.by_hand)
    changes = {}
    for student, span in spans.items():
        extension = snapshot.rows.submissions.get(student, NO_SUBMISSION).extension
        stored = extension.total_seconds() if extension is not None else 0.0
        if extension is not None and stored not in pulled.get(student, []):
            by_hand[student] = stored
            pulled.pop(student, None)
        wanted = max(span, by_hand.get(student, span))
        if wanted != stored:
            changes[student] = wanted
            pulled[student] = [stored, wanted]

    if changes:
        write_stored(path, _Extensions(pulled, by_hand))
    for student, wanted in changes.items():
        gradebook.extend(student, timedelta(seconds=wanted))
        pulled[student] = [wanted]
    gradebook.commit()
    if _Extensions(pulled, by_hand) != before:
        write_stored(path, _Extensions(pulled, by_hand))

    notes = [f"Own due dates taken from Canvas: {len(changes)}."] if changes else []
    if longer := sorted(each for each in spans if by_hand.get(each, spans[each]) > spans[each]):
        notes.append(f"Extensions that go past Canvas's date are kept: {', '.join(longer)}.")
    if both := sorted(each for each in snapshot.rules.accommodations if spans.get(each, 0) > 0):
        notes.append(
            f"An accommodation is not added to a later date in Canvas: {', '.join(both)}. If that "
            "is only their section's date, give them one of their own there."
        )
    return notes


def _about_the_dates(
    snapshot: Snapshot, due: datetime, common: datetime | None, own: Mapping[str, datetime | None]
) -> str:
    zone = snapshot.course.timezone
    ours = local_time_text(due, zone)
    sentences = []
    if due != snapshot.lateness.due:
        sentences.append(f"{COURSE_FILE} gives no due date, so Canvas's is used: {ours}.")
    elif common and local_time_text(common, zone) != ours:
        sentences.append(
            f"It is due {local_time_text(common, zone)} in Canvas, and {ours} here. Lateness "
            f"follows Canvas. Correct the date in {COURSE_FILE}, and pull again."
        )
    if undated := sorted(student for student, date in own.items() if date is None):
        who = "anyone" if len(undated) == len(own) else ", ".join(undated)
        sentences.append(f"Canvas has no due date for {who}, so {ours} applies.")
    return " ".join(sentences)
