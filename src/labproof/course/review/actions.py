"""What the marking screen asks for. Each action takes JSON, and answers with the screen's state."""

from dataclasses import asdict, replace
from http import HTTPStatus
from typing import Annotated, Any

from pydantic import BaseModel, Field
from tornado.web import HTTPError

from labproof.course.marking import CellKey, Item, Mark
from labproof.course.review.answer_view import AnswerView
from labproof.course.review.board import Entry
from labproof.course.review.claims import Tab
from labproof.course.review.handler import Handler
from labproof.course.review.homework import HomeworkReview, Move, Seen
from labproof.course.review.open_course import OpenHomework
from labproof.course.review.rendering import instructors_markdown

Json = dict[str, Any]


class Request(BaseModel):
    """Each action reads the fields that it needs."""

    tab: Annotated[str, Field(min_length=1, max_length=64)]
    rows: tuple[str, ...] = ()  # of the answers on the screen
    version: str = ""  # of their mark
    names: bool = False
    move: Move = Move.TO
    mark: Mark | None = None
    accept: bool | None = None
    comment: str = ""
    old: Item | None = None
    new: Item | None = None
    as_graded: bool = False

    @property
    def row(self) -> str:
        return self.rows[0] if self.rows else ""

    @property
    def seen(self) -> Seen:
        return Seen(self.rows, self.version)


class Actions(Handler):
    async def post(self, name: str) -> None:
        actions = {
            "open": self._open,
            "give": self._give,
            "decide": self._decide,
            "item": self._change_item,
            "undo": self._undo,
            "notebook": self._notebook,
            "keep": self._keep,
            "leave": self._leave,
        }
        if name not in actions:
            raise HTTPError(HTTPStatus.NOT_FOUND)
        self._asked = Request.model_validate_json(self.request.body)
        self._tab = Tab(self.marker, self._asked.tab)
        self._homework: OpenHomework = await self.homework()
        self._review: HomeworkReview = self._homework.review
        reply = await self.course.run(actions[name])
        if name == "open" and reply["answer"] is None:
            # Before saying that nothing is left, look for work that has been graded since.
            await self._homework.reading.start()
            reply = await self.course.run(self._open)
        self.finish(reply)
        self._homework.read_if_due()

    def _open(self) -> Json:
        asked = self._asked
        entries = self._review.hand_out(self.question, self._tab, asked.move, asked.row)
        if not entries:
            return {**self._state(), "answer": None, "onward": self._onward()}
        view = self._view(entries)
        pile, first = view.pile, entries[0]

        def picture_address(side: int) -> str:
            return self._address_of("picture", pile.question, row=first.row, side=side)

        answer = {
            "rows": [entry.row for entry in entries],
            "place": list(pile.by_row()).index(first.row) + 1,
            "isProof": view.case is not None,
            "ifAccepted": view.case and view.case.points_if_accepted,
            "who": view.who(),
            "html": view.answer(picture_address),
            "tasks": view.tasks(),
        }
        return {**self._state(), "answer": answer, "saved": self._saved(entries)}

    def _give(self) -> Json:
        self._review.give(self.question, self._tab, self._asked.seen, self._asked.mark)
        return self._after_a_change()

    def _decide(self) -> Json:
        asked = self._asked
        self._review.decide(self.question, self._tab, asked.seen, asked.accept, asked.comment)
        return self._after_a_change()

    def _change_item(self) -> Json:
        old, new = self._asked.old, self._asked.new
        if new:
            new = replace(new, id=old.id) if old else Item.new(new.text, new.points)
        self._review.change_item(self.question, self._tab, self._asked.row, old, new)
        return self._state()

    def _undo(self) -> Json:
        action = self._review.undo(self.marker)
        question = action.step.question
        return {
            "row": action.row,
            "wasRubric": action.step.rubrics is not None,
            "elsewhere": question != self.question and self._address_of("mark", question),
        }

    def _notebook(self) -> Json:
        entries = self._review.entries(self.question, self._asked.rows)
        return {"html": self._view(entries).notebook(self._asked.as_graded)}

    def _keep(self) -> Json:
        self._review.claims.take(self._asked.rows, self._tab)
        return {}

    def _leave(self) -> Json:
        self._review.claims.release(self._tab)
        return {}

    def _after_a_change(self) -> Json:
        by_row = self._review.pile(self.question).by_row()
        entries = [by_row[row] for row in self._asked.rows if row in by_row]
        return {**self._state(), "saved": self._saved(entries) if entries else None}

    def _state(self) -> Json:
        pile = self._review.pile(self.question)
        items = self._review.marking.rubric(self.question).items
        held = self._review.claims.of_others(self._tab)
        waiting = [entry for entry in pile.entries.values() if entry.waits]
        return {
            "items": [
                {"item": asdict(item), "html": instructors_markdown(item.text)} for item in items
            ],
            "total": len(pile.entries),
            "waiting": len(waiting),
            "withOthers": sum(entry.row in held for entry in waiting),
            "trouble": self._homework.trouble,
        }

    def _saved(self, entries: list[Entry]) -> Json:
        entry = entries[0]
        mark = self._review.marking.mark_of(self.question, entry.student)
        proof = entry.cell.proof
        ruling = proof.ruling if proof and proof.points_by_hand is None else None
        comment = self._review.marking.comment_on(self.question, entry.student)
        if proof:
            comment = proof.ruling.comment if proof.ruling else ""
        return {
            "version": self._review.version(self.question, entry),
            "score": entry.cell.points,
            "extraCredit": entry.cell.extra_credit,
            "mark": mark and {"items": mark.items, "points": mark.points},
            "accept": ruling and ruling.accept,
            "comment": comment,
            "remarks": self._view(entries).remarks(),
        }

    def _onward(self) -> Json:
        """Return where to go once this question is done."""
        for pile in self._review.board.piles.values():
            if pile.waiting and pile.question != self.question:
                return {"title": pile.title, "address": self._address_of("mark", pile.question)}
        return {"title": "the class", "address": self.address("", homework=self._homework.name)}

    def _view(self, entries: list[Entry]) -> AnswerView:
        pile = self._review.pile(self.question)
        return AnswerView(self._review.board, pile, entries, self._asked.names)

    def _address_of(self, page: str, question: CellKey, **more: object) -> str:
        return self.address(page, homework=self._homework.name, **asdict(question), **more)
