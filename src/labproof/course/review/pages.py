"""The pages that a browser opens, and the two files that are made for them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from typing import Any

from tornado.web import HTTPError, RequestHandler

from labproof.course.formulas import drawing_script
from labproof.course.review.answer_view import AnswerView
from labproof.course.review.handler import Handler
from labproof.course.review.open_course import Chore, OpenHomework
from labproof.course.review.overview import TAGS, class_rows, counts_of
from labproof.course.review.proof_cases import masked_picture
from labproof.course.review.rendering import Renderer
from labproof.course.review.templating import TEMPLATES
from labproof.deadlines import local_time_text
from labproof.errors import LabproofError

STUDENTS_ON_A_PAGE = 200

_ONE_PICTURE_AT_A_TIME = ThreadPoolExecutor(max_workers=1)


class Page(Handler):
    """A page that is shown before all is known says so, and its script asks for it again."""

    def prepare(self) -> None:
        super().prepare()
        self._is_asked_again = bool(self.get_query_argument("again", ""))
        self._chores: list[Chore] = []

    async def catch_up(self, homework: OpenHomework) -> None:
        if homework.is_quick_to_read and not self._is_asked_again:
            await asyncio.shield(homework.reading.start())
        else:
            self.leave_for_later(homework.reading)

    def leave_for_later(self, chore: Chore) -> None:
        self._chores.append(chore)

    def page(self, template: str, **values: Any) -> bytes:
        is_pending = any(chore.is_running or not self._is_asked_again for chore in self._chores)
        html = TEMPLATES.get_template(template).render(
            marker=self.marker,
            key=self.key,
            address=self.address,
            has_index=not self.course.only,
            is_pending=is_pending,
            **values,
        )
        return html.encode(errors="replace")  # a file's name can hold what UTF-8 cannot

    def send(self, page: bytes) -> None:
        self.finish(page)
        if not self._is_asked_again:
            for chore in self._chores:
                chore.start()


class ClassPage(Page):
    """The class in one homework. With none named, the list of all homework."""

    async def get(self) -> None:
        if not self.course.only and not self.get_query_argument("homework", ""):
            await self._list_homework()
            return
        homework = await self.homework()
        await self.catch_up(homework)
        self.leave_for_later(homework.comparing)
        self.send(await self.course.run(partial(self._class, homework)))

    def _class(self, homework: OpenHomework) -> bytes:
        board = homework.review.board
        rows = class_rows(board, homework.alike.students)
        tag, search = self.get_query_argument("show", ""), self.get_query_argument("find", "")
        chosen = [
            row
            for row in rows
            if not tag or tag in row.tags
            if search.casefold() in f"{row.id} {row.name}".casefold()
        ]
        start, due = self.number("start"), board.snapshot.lateness.due
        return self.page(
            "class.html",
            homework=homework,
            due=due and local_time_text(due, board.snapshot.course.timezone),
            max_score=board.snapshot.max_score,
            voided=board.snapshot.rules.voided,
            piles=[pile for pile in board.piles.values() if pile.entries],
            students=len(rows),
            counts=counts_of(rows),
            tag=tag,
            search=search,
            rows=chosen[start : start + STUDENTS_ON_A_PAGE],
            start=start,
            step=STUDENTS_ON_A_PAGE,
            total=len(chosen),
        )

    async def _list_homework(self) -> None:
        counts: dict[str, dict[str, int]] = {}
        troubles = {}
        names = await self.course.run(self.course.names)
        for name in names:
            try:
                homework = await self.course.homework(name)
            except LabproofError as error:
                troubles[name] = str(error)
                continue
            await self.catch_up(homework)
            rows = await self.course.run(partial(class_rows, homework.review.board))
            counts[name], troubles[name] = counts_of(rows), homework.trouble
        tags = [tag for tag in TAGS if tag != "alike"]  # that would compare all the term's work
        self.send(self.page("index.html", names=names, counts=counts, troubles=troubles, tags=tags))


class AlikePage(Page):
    async def get(self) -> None:
        homework = await self.homework()
        self.leave_for_later(homework.comparing)
        student = self.get_query_argument("student", "")
        while True:
            matches = homework.alike.matches
            alike = await asyncio.to_thread(homework.alike.page, self.number("start"), student)
            # If a comparison has ended meanwhile, the old list would be shown as the final one.
            if homework.alike.matches is matches:
                break
        self.send(self.page("alike.html", homework=homework, alike=alike, student=student))


class MarkingPage(Page):
    """All that is the same for each answer to one question. Its script asks for the answers."""

    async def get(self) -> None:
        homework = await self.homework()
        if homework.is_quick_to_read:
            await self.catch_up(homework)
        self.send(await self.course.run(partial(self._screen, homework)))

    def _screen(self, homework: OpenHomework) -> bytes:
        review, question = homework.review, self.question
        pile = review.pile(question)
        notes = review.marking.rubric(question).notes
        cells = review.board.handouts[question.notebook].question(question.cell)
        render = Renderer(files=review.board.handouts[question.notebook].pictures)
        return self.page(
            "marking.html",
            homework=homework,
            pile=pile,
            question=render.cells(cells),
            notes=render.markdown(notes) if notes else "",
        )


class ProofPicture(Handler):
    async def get(self) -> None:
        review = (await self.homework()).review
        question, row, side = self.question, self.get_query_argument("row"), self.number("side")
        entries = await self.course.run(lambda: review.entries(question, [row]))
        view = AnswerView(review.board, review.pile(question), entries, shows_names=False)
        case = await self.course.run(lambda: view.case)
        students = [case.student, *(twin.student for twin in case.twins)] if case else []
        picture = None
        if case and side < len(students):
            masking = partial(masked_picture, review.board.snapshot, students[side], case.lab)
            picture = await asyncio.wrap_future(_ONE_PICTURE_AT_A_TIME.submit(masking))
        if picture is None:
            raise HTTPError(HTTPStatus.NOT_FOUND)
        self.set_header("Content-Type", "image/png")
        self.finish(picture)


class FormulaScript(RequestHandler):
    def get(self) -> None:
        self.set_header("Content-Type", "text/javascript; charset=utf-8")
        self.finish(drawing_script())
