"""The requests that labproof makes of Canvas, for one assignment. Each raises `LabproofError`."""

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from http import HTTPStatus
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import requests
from canvasapi import exceptions
from canvasapi.paginated_list import PaginatedList
from canvasapi.requester import Requester
from canvasapi.util import combine_kwargs

from labproof.course.canvas import tables
from labproof.course.canvas.transport import CanvasUnavailable, has_origin, open_session
from labproof.errors import LabproofError
from labproof.settings import COURSE_FILE, CanvasCourse

MAX_LISTED = 20_000
MAX_SECONDS_FOR_A_FILE = 600
_CHUNK_BYTES = 2**16
Item = TypeVar("Item", bound=tables.Table)


class Client:
    """Uses canvasapi's requests and paging, but not its objects, which are slow to make."""

    def __init__(self, canvas: CanvasCourse, assignment_id: int) -> None:
        self._url = canvas.url
        self._assignment_id = assignment_id
        self._course = f"courses/{canvas.course}"
        self._assignment = f"{self._course}/assignments/{assignment_id}"
        # By user: the time of a hand-in that is to be taken for none. See `TeamHistory`.
        self.left_behind: Mapping[int, datetime] = {}
        self._session = open_session(canvas.url)
        # canvasapi would log the token's end, and has no other way to be given a session.
        self._requester = Requester(canvas.url, access_token="")
        self._requester._session = self._session

    def assignment(self) -> tables.Assignment:
        with self._asking_for(self._assignment):
            table = self._call("GET", self._assignment, override_assignment_dates=False)
            return tables.Assignment.model_validate(table)

    def deducts_for_lateness(self) -> bool:
        # A course that never had a late policy has none to show.
        with self._asking_for("the late policy"), suppress(exceptions.ResourceDoesNotExist):
            table = self._call("GET", f"{self._course}/late_policy")["late_policy"]
            return tables.LatePolicy.model_validate(table).late_submission_deduction_enabled
        return False

    def students(self) -> list[tables.User]:
        path = f"{self._course}/users"
        return self._list(tables.User, path, enrollment_type=["student"], include=["email"])

    def groups(self, category_id: int) -> list[tables.Group]:
        return self._list(tables.Group, f"group_categories/{category_id}/groups")

    def members(self, group: tables.Group) -> list[tables.User]:
        return self._list(tables.User, f"groups/{group.id}/users")

    def submissions(self, with_comments: bool = False) -> list[tables.Submission]:
        include = ["submission_comments"] if with_comments else []
        rows = self._list(tables.Submission, f"{self._assignment}/submissions", include=include)
        return [self.as_their_own(row) for row in rows]

    def ungraded_submissions(self) -> list[tables.Submission]:
        """List the hand-ins that have had no grade since they came."""
        rows = self._list(
            tables.Submission,
            f"{self._course}/students/submissions",
            student_ids=["all"],
            assignment_ids=[self._assignment_id],
            workflow_state="submitted",
        )
        return [self.as_their_own(row) for row in rows]

    def submission(self, user_id: int) -> tables.Submission:
        path = f"{self._assignment}/submissions/{user_id}"
        with self._asking_for("the submission"):
            table = self._call("GET", path, include=["submission_comments"])
            return self.as_their_own(tables.Submission.model_validate(table))

    def post(
        self, user_id: int, attempt: int, score: float | None, text: str, file_ids: Sequence[int]
    ) -> tables.Submission:
        """Post the score unless it is None, and the comment unless its text is empty."""
        fields: dict[str, Any] = {}
        if score is not None:
            fields.update(submission={"posted_grade": str(score)}, prefer_points_over_scheme=True)
        if text:
            fields["comment"] = {"text_comment": text, "file_ids": list(file_ids)}
            if attempt:
                fields["comment"]["attempt"] = attempt
        with self._asking_for("the grade or comment"):
            table = self._call("PUT", f"{self._assignment}/submissions/{user_id}", **fields)
            return tables.Submission.model_validate(table)

    def upload(self, user_id: int, name: str, content: bytes) -> int:
        """Store a file for a comment to this student, in Canvas's three steps. Return its id."""
        path = f"{self._assignment}/submissions/{user_id}/comments/files"
        with self._asking_for(f"the upload of {name}"):
            table = self._call("POST", path, name=name, size=len(content))
            ticket = tables.UploadTicket.model_validate(table)
            with _at_the_file_host(f"{name} could not be uploaded"):
                stored = self._session.post(
                    ticket.upload_url,
                    data=ticket.upload_params,
                    files={"file": (name, content)},
                    allow_redirects=False,
                )
                stored.raise_for_status()
            location = stored.headers.get("Location", "")
            if has_origin(location, self._url):
                stored = self._requester.request("GET", _url=location)
            elif stored.status_code != HTTPStatus.CREATED:
                raise LabproofError(f"The upload of {name} did not lead back to Canvas. Try again.")
            return tables.Attachment.model_validate(stored.json()).id

    def download(self, attachment: tables.Attachment, path: Path, most_bytes: int) -> None:
        failed = f"{attachment.display_name} could not be fetched"
        deadline = time.monotonic() + MAX_SECONDS_FOR_A_FILE
        with (
            _at_the_file_host(failed),
            self._session.get(attachment.url, stream=True) as response,
            path.open("wb") as file,
        ):
            response.raise_for_status()
            for chunk in response.iter_content(_CHUNK_BYTES):
                file.write(chunk)
                if file.tell() > most_bytes or time.monotonic() > deadline:
                    raise LabproofError(f"{failed} (it is too large, or came too slowly).")
            # A page that asks for a login can come in its place.
            if attachment.size not in (None, file.tell()):
                raise LabproofError(f"{failed} ({file.tell()} bytes came of {attachment.size}).")

    def as_their_own(self, row: tables.Submission) -> tables.Submission:
        if row.submitted_at and row.submitted_at == self.left_behind.get(row.user_id):
            return row.model_copy(update={"submitted_at": None})
        return row

    def _call(self, method: str, path: str, **fields: Any) -> Any:
        return self._requester.request(method, path, _kwargs=combine_kwargs(**fields)).json()

    def _list(self, kind: type[Item], path: str, **fields: Any) -> list[Item]:
        def item(_requester: Requester, table: object) -> Item:
            return kind.model_validate(table)

        pages = PaginatedList(item, self._requester, "GET", path, _kwargs=combine_kwargs(**fields))
        with self._asking_for(path):
            items = list(islice(pages, MAX_LISTED + 1))
        if len(items) > MAX_LISTED:
            raise LabproofError(f"Canvas lists over {MAX_LISTED:,} at {path}. Split the course.")
        return items

    @contextmanager
    def _asking_for(self, what: str) -> Iterator[None]:
        try:
            yield
        except exceptions.ResourceDoesNotExist:
            raise LabproofError(
                f"{self._url} did not find {what}. Check Canvas's numbers in {COURSE_FILE}."
            ) from None
        except (exceptions.Unauthorized, exceptions.Forbidden):
            raise LabproofError(
                f"Canvas did not allow {what}. The token must be that of someone who may grade "
                "this course, and the assignment must be published and open to grading."
            ) from None
        except exceptions.CanvasException as error:
            raise LabproofError(
                f"Canvas refused {what} ({_words_of(error)}). Mend that there, or try again later."
            ) from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise LabproofError(
                f"The answer about {what} is not one that Canvas gives. Check the url in "
                f"{COURSE_FILE}, and that the assignment is not graded anonymously."
            ) from None
        except requests.RequestException as error:
            raise CanvasUnavailable(
                f"{self._url} gave no answer ({type(error).__name__}). Check the network and the "
                f"url in {COURSE_FILE}, and try again."
            ) from None


@contextmanager
def _at_the_file_host(failed: str) -> Iterator[None]:
    """Report a failure without its address, which holds a key to the file."""
    try:
        yield
    except (requests.RequestException, ValueError) as error:
        cause = type(error).__name__
        if isinstance(error, requests.HTTPError) and error.response is not None:
            cause = f"status {error.response.status_code}"
        raise LabproofError(f"{failed} ({cause}).") from None


def _words_of(error: Exception) -> str:
    """Return Canvas's own reason, which its answer holds as JSON."""
    text = str(error)
    with suppress(ValueError, KeyError, TypeError):
        text = str(json.loads(text)["error"])
    return re.sub(r"\s+", " ", text)[:200]
