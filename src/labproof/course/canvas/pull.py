"""`labproof pull`: the class and its latest hand-ins, from Canvas to the course."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from labproof.course.canvas.hand_ins import CanvasHandIn
from labproof.course.canvas.homework import CanvasHomework
from labproof.course.canvas.transport import CanvasUnavailable
from labproof.course.collect.collected import Collected
from labproof.course.layout import Layout
from labproof.course.uncollected import NOTICE_FILE
from labproof.errors import LabproofError
from labproof.system.terminal import printable


@dataclass(frozen=True)
class PullReport:
    homework: str
    collected: Collected

    @property
    def has_failures(self) -> bool:
        return bool(self.collected.failed)

    def lines(self) -> list[str]:
        result = self.collected
        lines = list(result.notes)
        lines += [f"Not pulled: {student}: {cause}." for student, cause in result.failed.items()]
        lines.append(f"{len(result.new)} pulled, {len(result.unchanged)} unchanged.")
        if result.failed:
            lines.append(
                f"Each who was not pulled has a {NOTICE_FILE} in submitted/, and gets no grade. "
                "Pull again."
            )
        if result.new or result.retimed:
            lines.append(f"Run `nbgrader autograde {self.homework}`.")
        return [printable(line) for line in lines]


def pull_homework(layout: Layout, name: str) -> PullReport:
    homework = CanvasHomework(layout, name)
    result = homework.intake.new_result()
    result.notes += homework.store_class()
    hand_ins = homework.hand_ins()
    result.unchanged += [each.student for each in hand_ins if each.is_collected]
    waiting = [each for each in hand_ins if not each.is_collected]
    while waiting:
        try:
            _pull_one(homework, waiting[0], result)
        except CanvasUnavailable as error:
            _refuse(homework, waiting, "Canvas stopped answering", result)
            result.notes.append(str(error))
            break
        except (LabproofError, OSError) as error:
            _refuse(homework, waiting[:1], str(error), result)
        del waiting[0]
    return PullReport(name, result)


def _pull_one(homework: CanvasHomework, hand_in: CanvasHandIn, result: Collected) -> None:
    with tempfile.TemporaryDirectory(dir=homework.layout.own_folder) as scratch:
        downloaded = homework.intake.download(hand_in, Path(scratch))
        with homework.layout.lock():
            homework.intake.place(downloaded, result)


def _refuse(
    homework: CanvasHomework, hand_ins: list[CanvasHandIn], cause: str, result: Collected
) -> None:
    with homework.layout.lock():
        for hand_in in hand_ins:
            homework.intake.refuse(hand_in, cause, result)
