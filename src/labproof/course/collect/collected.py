"""What one `labproof collect` did, in the words that it prints."""

from dataclasses import dataclass, field
from pathlib import Path

from labproof.course.hand_in_times import HOW_TO_GIVE_TIMES
from labproof.course.uncollected import NEXT_STEP
from labproof.system.terminal import printable


@dataclass
class Collected:
    """Filled in as the collection goes."""

    aside: Path  # where unmatched files and earlier attempts are kept
    new: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    retimed: list[str] = field(default_factory=list)  # the same work, with another time
    maybe_late: list[str] = field(default_factory=list)  # by a time that is only an upper bound
    failed: dict[str, str] = field(default_factory=dict)  # the cause, by student
    unmatched: dict[str, str] = field(default_factory=dict)  # the reason, by file
    notes: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        lines = list(self.notes)
        lines += [f"Not matched: {file}: {reason}." for file, reason in self.unmatched.items()]
        lines += [f"Not collected: {student}: {cause}." for student, cause in self.failed.items()]
        lines.append(
            f"{len(self.new)} collected, {len(self.unchanged)} unchanged, "
            f"{len(self.unmatched)} files not matched."
        )
        if self.unmatched:
            lines.append(
                f"Those are kept in {self.aside / 'unmatched'}. Add their owners with --roster, or "
                "put each in a folder named by its student's id, and collect again."
            )
        if self.retimed:
            lines.append(f"New times for {', '.join(self.retimed)}. Run `nbgrader autograde`.")
        if self.maybe_late:
            lines.append(
                f"The time of handing in is unknown for {', '.join(self.maybe_late)}: their files' "
                "dates are after the due date, but may be the download's. Where lateness would "
                f"cost points, they get no score yet. {HOW_TO_GIVE_TIMES}"
            )
        if self.failed:
            lines.append(
                f"What is in submitted/ is not the latest work of {', '.join(self.failed)}. "
                f"{NEXT_STEP}"
            )
        return [printable(line) for line in lines]
