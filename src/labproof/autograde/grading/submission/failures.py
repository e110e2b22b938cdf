"""Whatever goes wrong with one submission is its own failure, and no one else's."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.exc import DatabaseError, IntegrityError

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.submission.values import Failed, OpenFailure
from labproof.errors import LabproofError
from labproof.system.packages import missing_package

Result = TypeVar("Result")


def attempt(homework: Homework, student: str, step: Callable[[], Result]) -> Result | Failed:
    """Return what `step` returns, or a `Failed` with the cause if it raises."""
    try:
        return step()
    except IntegrityError as error:
        return Failed(student, _cause(error))
    except DatabaseError:
        raise  # the gradebook is out of order, for everyone
    except Exception as error:
        homework.options.log.debug("While grading %s", student, exc_info=True)
        return Failed(student, _cause(error), is_open=isinstance(error, OpenFailure))


def _cause(error: Exception) -> str:
    if isinstance(error, LabproofError):
        return str(error)
    if isinstance(error, ModuleNotFoundError) and (missing := missing_package(error.name)):
        return str(missing)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check it and its folder, and grade again."
    first_line = str(error).partition("\n")[0][:300]
    return f"{type(error).__name__}: {first_line}. Run with --debug for the traceback."
