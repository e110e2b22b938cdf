"""A student's history as text, and as JSON."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, timedelta

from labproof.course.audit.events import CellChange, Event, History
from labproof.course.audit.tally import CellTally, Tally
from labproof.course.grades.scores import points_text
from labproof.course.grades.standings import Standing
from labproof.deadlines import local_time_text
from labproof.system.terminal import printable

_ONE_SITTING = timedelta(minutes=5)


def as_objects(history: History) -> list[dict[str, object]]:
    """Return one object for each event, the oldest first."""
    return [
        {
            "student": history.student,
            "assignment": event.assignment or None,
            "time": event.time.replace(tzinfo=UTC).isoformat(),
            "author": event.author,
            "action": event.action,
            "reason": event.reason,
            "detail": event.detail,
            "noticed": event.noticed,
            "changes": [
                {"cell": each.cell, "before": _score(each.before), "after": _score(each.after)}
                for each in event.changes
            ],
            "late_penalty": event.after.late_penalty if event.after else None,
            "points": event.after.points if event.after else None,
        }
        for event in history.events
    ]


def as_text(history: History) -> str:
    lines = [f"{history.student} (dropped)" if history.is_dropped else history.student]
    if of_the_course := [event for event in history.events if not event.assignment]:
        lines += ["", "The whole course"]
        for event in of_the_course:
            lines += _event_lines(event, history.zone)
    for standing in history.standings:
        lines += ["", f"{standing.assignment}: {_today(standing)}"]
        own = [event for event in history.events if event.assignment == standing.assignment]
        for event in _with_keys_joined(own):
            lines += _event_lines(event, history.zone)
    return "\n".join(map(printable, lines))


def _with_keys_joined(events: list[Event]) -> list[Event]:
    """The page saves at each key. Show a run of keys on one answer as the mark that it ended in."""
    joined: list[Event] = []
    for event in events:
        if joined and _goes_on_from(joined[-1], event):
            first = joined.pop()
            change = replace(event.changes[0], before=first.changes[0].before)
            event = replace(event, changes=[change], before=first.before)
        joined.append(event)
    return joined


def _goes_on_from(earlier: Event, later: Event) -> bool:
    pair = (earlier, later)
    if not all(
        each.action == "marked" and not each.noticed and len(each.changes) == 1 for each in pair
    ):
        return False
    is_the_same_cell = earlier.changes[0].cell == later.changes[0].cell
    is_soon_after = later.time - earlier.time < _ONE_SITTING
    return is_the_same_cell and is_soon_after and earlier.author == later.author


def _today(standing: Standing) -> str:
    if standing.score is not None:
        return f"{standing.score:g} of {standing.max_score:g}"
    if standing.excused:
        return "excused"
    if standing.status.has_cell_scores:
        return "no score yet, since part of it waits for a person"
    return f"no score. {standing.reasons[0]}"


def _event_lines(event: Event, zone: str) -> Iterator[str]:
    when = local_time_text(event.time, zone)
    if event.noticed:
        yield f"  {when} or earlier: {event.action} ({event.author}). {event.reason}"
    else:
        yield f"  {when}: {event.action} by {event.author}. {event.reason}"
    if event.detail:
        yield f"      {event.detail}"
    for change in event.changes:
        yield f"      {_change_text(change)}"
    if event.before and event.after:
        if event.after.due and event.before.due not in (None, event.after.due):
            yield f"      now due {local_time_text(event.after.due, zone)}"
        if event.before.late_penalty != event.after.late_penalty:
            yield f"      late penalty: {_penalty(event.before)} -> {_penalty(event.after)}"
        yield f"      total: {event.after.points:g}{' so far' if event.after.waits else ''}"


def _change_text(change: CellChange) -> str:
    if change.before is None:
        return f"{change.cell}: {_cell_text(change.after)}"
    return f"{change.cell}: {_cell_text(change.before)} -> {_cell_text(change.after)}"


def _cell_text(cell: CellTally | None) -> str:
    if cell is None:
        return "no result"
    if cell.is_void:
        return "voided"
    details = [cell.verdict] if cell.verdict else []
    if cell.by_hand.points is not None or cell.by_hand.accepted is not None:
        details.append("by hand")
    if cell.by_hand.extra_credit:
        details.append(f"{cell.by_hand.extra_credit:g} of it extra credit")
    return points_text(cell.score) + (f" ({', '.join(details)})" if details else "")


def _penalty(tally: Tally) -> str:
    return "unknown" if tally.late_penalty is None else f"{tally.late_penalty:g}"


def _score(cell: CellTally | None) -> float | None:
    return cell.score if cell else None
