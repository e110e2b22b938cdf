"""One answer as a marker sees it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markupsafe import Markup

from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.review.anonymity import Names
from labproof.course.review.board import Board, Entry, Pile
from labproof.course.review.notebooks import Cell
from labproof.course.review.proof_cases import Case, case_of, picture_problem
from labproof.course.review.rendering import Renderer, instructors_markdown
from labproof.course.review.templating import TEMPLATES
from labproof.course.review.work import Work

_MOST_NAMED = 10


@dataclass(frozen=True)
class AnswerView:
    board: Board
    pile: Pile
    entries: list[Entry]  # identical ones, of which the first is shown
    shows_names: bool

    def who(self) -> str:
        if not self.shows_names:
            return ""
        members_of = self.board.snapshot.submissions.members_of
        ids = [member for entry in self.entries for member in members_of(entry.student)]
        named = [f"{each} {self.board.student(each).full_name}".strip() for each in ids]
        return ", ".join(named[:_MOST_NAMED]) + (" and others" if len(ids) > _MOST_NAMED else "")

    def remarks(self) -> list[str]:
        """Return what is said of a lapsed or adjusted mark, and why a test got no score."""
        entry, question = self.entries[0], self.pile.question
        notes = self.board.snapshot.record(entry.student).results[question.notebook].notes
        on_the_test = [note for note in notes if note.startswith(f"Test {question.cell} ")]
        remarks = filter(None, [entry.cell.remark, entry.cell.note, *on_the_test])
        return [self._renderer({}).clean(remark) for remark in remarks]

    def answer(self, picture_address: Callable[[int], str]) -> str:
        """`picture_address` gives that of a proof's picture, for 0, or else of a twin's."""
        if case := self.case:
            return TEMPLATES.get_template("proof.html").render(
                case=case,
                clean=self._renderer({}).clean,
                shows_names=self.shows_names,
                picture_address=picture_address,
                picture_problem=picture_problem(),
            )
        try:
            return self._written_answer()
        except OSError as error:  # one unreadable file must not stop the way to the next answer
            return Markup('<p class="problem">{}</p>').format(
                f"A file of this answer cannot be read in autograded/: {error.strerror}."
            )

    def tasks(self) -> str:
        """Return the text of each task that was drawn for this student."""
        texts = self._work.handout.tasks
        drawn = {} if self.case else self._work.variants
        return TEMPLATES.get_template("tasks.html").render(
            tasks=[(task, variant, texts[task][variant]) for task, variant in drawn.items()],
            markdown=instructors_markdown,
        )

    def notebook(self, as_graded: bool) -> Markup:
        cells = self._work.graded if as_graded else self._work.saved
        render = self._renderer(self._work.files)
        if not cells:
            return Markup('<p class="note">This copy of the notebook cannot be read.</p>')
        return render.cells(_without_proof_pictures(cells)) + render.other_files()

    @cached_property
    def case(self) -> Case | None:
        entry, question = self.entries[0], self.pile.question
        if entry.cell.proof is None:
            return None
        return case_of(self.board.snapshot, entry.student, question, entry.cell.proof)

    @cached_property
    def _work(self) -> Work:
        return self.board.work(self.pile, self.entries[0].student)

    def _written_answer(self) -> str:
        answer = self._work.answer_to(self.pile.question.cell)
        return TEMPLATES.get_template("answer.html").render(
            answer=answer,
            cells=_without_proof_pictures(answer.cells),
            is_readable=bool(self._work.graded),
            assignment=self.board.snapshot.rows.name,
            render=self._renderer(answer.files),
        )

    def _renderer(self, files: Mapping[str, Path]) -> Renderer:
        """A proof's picture is left out, since only the proof's own screen masks it."""
        verdicts = self.board.snapshot.record(self._work.student).verdicts.values()
        proofs = {verdict.source for verdict in verdicts if verdict.in_picture}
        return Renderer(
            files={name: path for name, path in files.items() if name not in proofs},
            names=None if self.shows_names else self._names,
            # Only where people paste their terminals: elsewhere an address may be the answer.
            masks_secrets=any(name.startswith(PROOF_PREFIX) for name in self._work.handout.known),
        )

    @cached_property
    def _names(self) -> Names:
        submissions = self.board.snapshot.submissions
        holders = [entry.student for entry in self.entries]
        if case := self.case:  # a doubtful proof is often somebody else's
            shown = [case.proof.alone, *(twin.verdict for twin in case.twins)]
            text = " ".join(f"{each.source} {each.lines} {each.found}" for each in shown).lower()
            holders += [twin.student for twin in case.twins]
            holders += [student for student in self.board.roster if student.lower() in text]
        ids = {each for holder in holders for each in submissions.members_of(holder)}
        ids.update(map(submissions.drawn_for, holders))
        return Names.of(map(self.board.student, ids))


def _without_proof_pictures(cells: Iterable[Cell]) -> list[Cell]:
    return [
        cell.model_copy(update={"attachments": None})
        if cell.name.startswith(PROOF_PREFIX)
        else cell
        for cell in cells
    ]
