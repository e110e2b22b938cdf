"""A Canvas on loopback, with one course, written from Canvas's API documentation and source.

Files lie on a second server, as they do with a real one, so a test can see where the token goes.
"""

import itertools
import json
import math
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from threading import Lock, Thread
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = "7~TokenOfTheLoopbackCanvas"
COURSE_ID = 1234
ASSIGNMENT_ID = 5678
_TEACHER_ID = 1
_CATEGORY_ID = 77
_COURSE = f"/api/v1/courses/{COURSE_ID}"
_ASSIGNMENT = f"{_COURSE}/assignments/{ASSIGNMENT_ID}"


@dataclass
class Request:
    host: str  # "canvas" or "files"
    method: str
    path: str
    fields: dict  # of the query and the form, each with a list of values
    headers: object
    body: bytes

    def field(self, name, default=None):
        return self.fields.get(name, [default])[-1]


@dataclass
class Answer:
    status: int = 200
    body: object = b""  # bytes, or what is sent as JSON
    headers: dict = field(default_factory=dict)


THROTTLED = Answer(403, b"403 Forbidden (Rate Limit Exceeded)\n")
TOO_MANY = Answer(429, b"429 Too Many Requests (Rate Limit Exceeded)\n")
BROKEN = Answer(500, {"errors": [{"message": "An error occurred."}]})
EXPIRED = Answer(
    401,
    {"errors": [{"message": "Expired access token."}]},
    {"WWW-Authenticate": 'Bearer realm="canvas-lms"'},
)
UNAUTHORIZED = Answer(401, {"status": "unauthorized", "errors": [{"message": "not authorized"}]})
NOT_FOUND = Answer(404, {"errors": [{"message": "The specified resource does not exist."}]})
HANG_UP = Answer(0)


@dataclass
class Fault:
    method: str
    pattern: str
    answer: Answer
    times: float
    skip: int
    after_doing_it: bool


@dataclass
class Comment:
    id: int
    author_id: int
    text: str
    attempt: int | None = None
    files: dict = field(default_factory=dict)  # content by name


@dataclass
class Student:
    id: int
    login: str
    name: str  # as "Last, First"
    own_due: datetime | None = None
    attempt: int | None = None
    submitted_at: datetime | None = None
    file_ids: list = field(default_factory=list)
    text: str | None = None
    used_names: set = field(default_factory=set)
    entered_score: float | None = None
    grader_id: int | None = None
    graded_attempt: int | None = None
    excused: bool = False
    comments: list = field(default_factory=list)


class Canvas:
    """Students go by their login here, and times are in UTC with no zone."""

    def __init__(self):
        self.url = self.files_url = ""
        self.lock = Lock()
        self.reset()

    def reset(self, students=(), points=10, due=None):
        self._ids = itertools.count(4101)
        self.students = {}
        self.groups = {}  # logins by name; any makes it a group assignment
        self.assignment = {"points_possible": points}  # more of its fields, as Canvas names them
        self.due = due
        self.late_percent_a_day = None  # None if the course has never had a late policy
        self.shows_logins = True
        self.page_size = 100
        self.uploads_end_with = 302  # or 201
        self.files = {}  # name and content by id
        self.requests = []
        self._tickets = {}
        self._faults = []
        for login in students:
            self.enrol(login)

    # What people do in Canvas.

    def enrol(self, login, name=None):
        self.students[login] = Student(next(self._ids), login, name or f"{login.title()}son, Sam")
        return self.students[login]

    def hand_in(self, login, files, time, text=None):
        """`files` has text or bytes by name. A group's hand-in is copied to every member."""
        with self.lock:
            file_ids = []
            for name, content in files.items():
                file_ids.append(next(self._ids))
                data = content.encode() if isinstance(content, str) else content
                self.files[file_ids[-1]] = (_unused_name(self.students[login], name), data)
            for member in self._group_of(self.students[login]):
                member.attempt = (member.attempt or 0) + 1
                member.submitted_at, member.file_ids, member.text = time, file_ids, text

    def grade(self, login, score):
        """Type a score, or None to clear it, for this student alone."""
        self._store_score(self.students[login], score)

    def excuse(self, login):
        self.grade(login, None)
        self.students[login].excused = True

    def comment_as(self, login, text):
        student = self.students[login]
        student.comments.append(Comment(next(self._ids), student.id, text))

    def fail(self, method, pattern, answer=BROKEN, times=math.inf, skip=0, after_doing_it=False):
        """Give `answer` to requests whose path holds `pattern`, after `skip` of them."""
        self._faults.append(Fault(method, pattern, answer, times, skip, after_doing_it))

    def mend(self):
        self._faults.clear()

    # What a test reads.

    def course_file(self):
        """Return the section for labproof.toml. The homework needs `canvas = ASSIGNMENT_ID`."""
        return f'[canvas]\nurl = "{self.url}"\ncourse = {COURSE_ID}\n'

    def scores(self):
        """Return what the gradebook shows, after Canvas's late policy, for all who have a score."""
        graded = [each for each in self.students.values() if each.entered_score is not None]
        return {each.login: each.entered_score - self._deducted(each) for each in graded}

    def comments(self, login):
        return self.students[login].comments

    def writes(self):
        return [each for each in self.requests if each.method != "GET"]

    # The server.

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            fault = self._fault_for(request)
            if fault is None:
                return self._route(request)
            if fault.after_doing_it:
                self._route(request)
            return fault.answer

    def _fault_for(self, request):
        for fault in self._faults:
            if fault.method == request.method and re.search(fault.pattern, request.path):
                fault.skip -= 1
                if -fault.times <= fault.skip < 0:
                    return fault
        return None

    def _route(self, request):
        if request.host == "files":
            routes = {r"GET /stored/(\d+)": self._stored_file, "POST /upload": self._take_upload}
        elif request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return EXPIRED
        else:
            routes = {
                f"GET {_ASSIGNMENT}": self._show_assignment,
                f"GET {_COURSE}/late_policy": self._show_late_policy,
                f"GET {_COURSE}/users": self._list_users,
                f"GET /api/v1/group_categories/{_CATEGORY_ID}/groups": self._list_groups,
                r"GET /api/v1/groups/(\d+)/users": self._list_members,
                f"GET {_ASSIGNMENT}/submissions": self._list_submissions,
                f"GET {_COURSE}/students/submissions": self._list_submissions,
                rf"GET {_ASSIGNMENT}/submissions/(\d+)": self._show_submission,
                rf"PUT {_ASSIGNMENT}/submissions/(\d+)": self._update_submission,
                rf"POST {_ASSIGNMENT}/submissions/(\d+)/comments/files": self._start_upload,
                r"GET /api/v1/files/(\d+)/create_success": self._finish_upload,
                r"GET /files/(\d+)/download": self._download,
            }
        for pattern, handle in routes.items():
            if match := re.fullmatch(pattern, f"{request.method} {request.path}"):
                return handle(request, *map(int, match.groups()))
        return NOT_FOUND

    def _show_assignment(self, request):
        return Answer(
            body={
                "id": ASSIGNMENT_ID,
                "name": "Homework",
                "grading_type": "points",
                "due_at": _iso(self.due),
                "group_category_id": _CATEGORY_ID if self.groups else None,
                "grade_group_students_individually": False,
                **self.assignment,
            }
        )

    def _show_late_policy(self, request):
        if self.late_percent_a_day is None:
            return NOT_FOUND
        policy = {"late_submission_deduction_enabled": self.late_percent_a_day > 0}
        return Answer(body={"late_policy": policy})

    def _list_users(self, request):
        return self._page(request, [self._user_json(each) for each in self.students.values()])

    def _list_groups(self, request):
        groups = [{"id": number, "name": name} for number, name in enumerate(self.groups, 1)]
        return self._page(request, groups)

    def _list_members(self, request, number):
        logins = list(self.groups.values())[number - 1]
        return self._page(request, [self._user_json(self.students[each]) for each in logins])

    def _list_submissions(self, request):
        rows = [self._submission_json(each, request) for each in self.students.values()]
        if state := request.field("workflow_state"):
            rows = [row for row in rows if row["workflow_state"] == state]
        return self._page(request, rows)

    def _show_submission(self, request, user_id):
        return Answer(body=self._submission_json(self._student(user_id), request))

    def _update_submission(self, request, user_id):
        student = self._student(user_id)
        if (grade := request.field("submission[posted_grade]")) is not None:
            if self.assignment.get("moderated_grading"):
                return UNAUTHORIZED
            if self.assignment.get("in_closed_grading_period"):
                return Answer(400, {"error": "Cannot grade this submission at this time"})
            alone = self.assignment.get("grade_group_students_individually")
            for member in [student] if alone else self._group_of(student):
                if member is student or not member.excused:
                    self._store_score(member, float(grade))
        if text := request.field("comment[text_comment]"):
            file_ids = [int(each) for each in request.fields.get("comment[file_ids][]", [])]
            if not self.files.keys() >= set(file_ids):
                return UNAUTHORIZED  # though the grade has been saved
            attempt = int(request.field("comment[attempt]", 0)) or None
            files = dict(self.files[each] for each in file_ids)
            to_all = request.field("comment[group_comment]") == "true"
            for member in self._group_of(student) if to_all else [student]:
                member.comments.append(Comment(next(self._ids), _TEACHER_ID, text, attempt, files))
        return Answer(body=self._submission_json(student, request))

    def _start_upload(self, request, user_id):
        file_id = next(self._ids)
        self._tickets[file_id] = (request.field("name"), None)
        params = {"key": str(file_id), "filename": request.field("name")}
        return Answer(body={"upload_url": f"{self.files_url}/upload", "upload_params": params})

    def _take_upload(self, request):
        head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
        parts = {
            part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True)
            for part in BytesParser().parsebytes(head + request.body).get_payload()
        }
        if list(parts) != ["key", "filename", "file"]:
            return Answer(400, b"The parameters must be as given, with the file last.")
        file_id = int(parts["key"])
        self._tickets[file_id] = (self._tickets[file_id][0], parts["file"])
        location = f"{self.url}/api/v1/files/{file_id}/create_success"
        return Answer(self.uploads_end_with, headers={"Location": location})

    def _finish_upload(self, request, file_id):
        self.files[file_id] = self._tickets[file_id]
        return Answer(body=self._file_json(file_id))

    def _download(self, request, file_id):
        return Answer(302, headers={"Location": f"{self.files_url}/stored/{file_id}?key=signed"})

    def _stored_file(self, request, file_id):
        return Answer(body=self.files[file_id][1])

    def _page(self, request, items):
        size = min(int(request.field("per_page", 10)), self.page_size)
        page = int(request.field("page", 1))
        pages = {"current": page, "first": 1}
        if page * size < len(items):
            pages["next"] = page + 1
        links = [
            f'<{self.url}{request.path}?{urlencode(request.fields | {"page": number}, doseq=True)}>; rel="{name}"'
            for name, number in pages.items()
        ]
        return Answer(
            body=items[(page - 1) * size : page * size], headers={"Link": ",".join(links)}
        )

    def _user_json(self, student):
        user = {"id": student.id, "sortable_name": student.name, "sis_user_id": None}
        return user | {"login_id": student.login} if self.shows_logins else user

    def _file_json(self, file_id):
        name, content = self.files[file_id]
        url = f"{self.url}/files/{file_id}/download?download_frd=1&verifier=signed"
        return {"id": file_id, "display_name": name, "size": len(content), "url": url}

    def _submission_json(self, student, request):
        is_current = student.grader_id is None or student.graded_attempt == student.attempt
        state = "submitted" if student.attempt else "unsubmitted"
        if student.entered_score is not None and student.graded_attempt == student.attempt:
            state = "graded"
        kind = "online_upload" if student.text is None else "online_text_entry"
        row = {
            "user_id": student.id,
            "attempt": student.attempt,
            "submitted_at": _iso(student.submitted_at),
            "cached_due_date": _iso(student.own_due or self.due),
            "late": self._days_late(student) > 0,
            "submission_type": kind if student.attempt else None,
            "body": student.text,
            "url": None,
            "workflow_state": state,
            "entered_score": student.entered_score,
            "score": self.scores().get(student.login),
            "points_deducted": self._deducted(student) or None,
            "excused": student.excused or None,
            "grader_id": student.grader_id,
            "grade_matches_current_submission": is_current,
        }
        if student.file_ids:
            row["attachments"] = [self._file_json(each) for each in student.file_ids]
        if request.method == "PUT" or "submission_comments" in request.fields.get("include[]", []):
            row["submission_comments"] = [
                {"id": each.id, "author_id": each.author_id, "comment": each.text}
                for each in student.comments
            ]
        return row

    def _student(self, user_id):
        return next(each for each in self.students.values() if each.id == user_id)

    def _group_of(self, student):
        logins = next((each for each in self.groups.values() if student.login in each), None)
        return [self.students[each] for each in logins] if logins else [student]

    def _store_score(self, student, score):
        student.entered_score, student.excused = score, False
        student.grader_id, student.graded_attempt = _TEACHER_ID, student.attempt

    def _days_late(self, student):
        due = student.own_due or self.due
        if not due or not student.submitted_at:
            return 0
        return max(math.ceil((student.submitted_at - due).total_seconds() / 86400), 0)

    def _deducted(self, student):
        share = self._days_late(student) * (self.late_percent_a_day or 0) / 100
        return min(share * self.assignment["points_possible"], student.entered_score or 0)


def _unused_name(student, name):
    """Canvas numbers a name that this student has handed in before."""
    path = PurePosixPath(name)
    numbered = (f"{path.stem}-{number}{path.suffix}" for number in itertools.count(1))
    name = next(
        each for each in itertools.chain([name], numbered) if each not in student.used_names
    )
    student.used_names.add(name)
    return name


def _iso(time):
    return time and f"{time:%Y-%m-%dT%H:%M:%SZ}"


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fields = parse_qs(address.query)
        if self.headers.get_content_type() == "application/x-www-form-urlencoded":
            fields |= parse_qs(body.decode())
        request = Request(self.server.host, self.command, address.path, fields, self.headers, body)
        answer = self.server.canvas.answer(request)
        if answer is HANG_UP:
            return
        sent = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(sent), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(sent)

    do_GET = do_POST = do_PUT = _serve

    def log_message(self, *arguments):
        pass


@contextmanager
def _serving(canvas, host):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.canvas, server.host = canvas, host
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def running_canvas():
    """Start it once, and call `reset` for each test. Put `TOKEN` in CANVAS_TOKEN."""
    canvas = Canvas()
    with _serving(canvas, "canvas") as canvas.url, _serving(canvas, "files") as canvas.files_url:
        yield canvas
