"""Which of the course's students each of Canvas's is. An id that is in use never changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from labproof.course.canvas.tables import User
from labproof.course.collect.download_names import letters
from labproof.course.roster import Student
from labproof.proof.identity import fold, is_usable_id


@dataclass(frozen=True)
class Enrolments:
    students: Mapping[int, Student]  # by Canvas's id, with the details that Canvas adds
    notes: Sequence[str]


@dataclass(frozen=True)
class _Clue:
    """One way to tell that a user of Canvas and a student of ours are the same person."""

    in_canvas: Callable[[User], str]
    here: Callable[[Student], str | None]


def _name_unless_linked(student: Student) -> str:
    """A student whose Canvas id is known, and is another, is only a namesake."""
    name = letters(f"{student.last_name or ''}{student.first_name or ''}")
    return "" if student.lms_user_id else name


_BY_NAME = _Clue(lambda user: letters(user.sortable_name), _name_unless_linked)
# Best first. A roster's column ID, which is taken for Canvas's, may hold other numbers.
_CLUES = (
    _Clue(lambda user: user.login_id, lambda student: student.id),
    _Clue(lambda user: str(user.id), lambda student: student.lms_user_id),
    _Clue(lambda user: user.sis_user_id, lambda student: student.id),
    _Clue(lambda user: user.email, lambda student: student.email or student.id),
    _Clue(lambda user: user.login_id, lambda student: student.email),
    _BY_NAME,
)


def match_students(users: Iterable[User], enrolled: Iterable[Student]) -> Enrolments:
    """Pair the two lists. Whoever is only in Canvas's gets their login there as an id."""
    waiting = {user.id: user for user in users}
    free = {student.id: student for student in enrolled}
    taken = set(map(fold, free))
    students = {}
    notes = []
    for clue in _CLUES:
        for user, student in _pairs(clue, waiting.values(), free.values()):
            students[user.id] = _with_details(free.pop(student.id), waiting.pop(user.id))
            if clue is _BY_NAME:
                notes.append(f"{student.id} is taken to be Canvas's {user.sortable_name}, by name.")

    unpaired_names = set(filter(None, map(_name_unless_linked, free.values())))
    for user in waiting.values():
        new_id = (user.login_id or user.sis_user_id).strip()
        # A second id for one person would draw them another problem.
        is_in_doubt = fold(new_id) in taken or letters(user.sortable_name) in unpaired_names
        if is_usable_id(new_id) and not is_in_doubt:
            taken.add(fold(new_id))
            students[user.id] = _with_details(Student(new_id), user)
        else:
            notes.append(
                f"{user.sortable_name} is left out, since Canvas does not show which id is theirs. "
                f"Run `nbgrader db student add THEIR_ID --lms-user-id {user.id}`, and pull again."
            )
    return Enrolments(students, notes)


def _pairs(
    clue: _Clue, users: Iterable[User], students: Iterable[Student]
) -> list[tuple[User, Student]]:
    """Return those for whom the clue fits one user and one student."""
    users_by_key = defaultdict(list)
    for user in users:
        users_by_key[fold(clue.in_canvas(user))].append(user)
    students_by_key = defaultdict(list)
    for student in students:
        students_by_key[fold(clue.here(student) or "")].append(student)
    return [
        (fitting[0], students_by_key[key][0])
        for key, fitting in users_by_key.items()
        if key and len(fitting) == len(students_by_key[key]) == 1
    ]


def _with_details(student: Student, user: User) -> Student:
    """Fill in what the gradebook lacks."""
    first_name, last_name = student.first_name, student.last_name
    if not first_name and not last_name:
        last_name, _, first_name = (part.strip() for part in user.sortable_name.partition(","))
    return Student(
        id=student.id,
        first_name=first_name or None,
        last_name=last_name or None,
        email=student.email or user.email or None,
        lms_user_id=str(user.id),
    )
