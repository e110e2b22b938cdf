"""A person's decision on a doubtful proof."""

from dataclasses import dataclass

from labproof.course.grades.verdicts import Ruling


@dataclass(frozen=True)
class Decision:
    student: str
    lab: str
    fingerprint: str  # the id of the gradebook's row, which stands for the proof that was shown
    accept: bool | None  # None takes an earlier decision back
    comment: str

    @property
    def ruling(self) -> Ruling | None:
        return None if self.accept is None else Ruling(self.accept, self.comment.strip())
