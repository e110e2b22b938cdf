"""nbgrader's Submit, with the lab's proof in it and under the student's id."""

from pathlib import Path

from nbgrader.exchange.default import ExchangeSubmit
from nbgrader.utils import get_username

from labproof.errors import LabproofError
from labproof.proof.identity import fold
from labproof.student.doubts import raise_any_doubt
from labproof.student.exchange import name_in_the_exchange
from labproof.student.homework import Homework
from labproof.student.parcel import LEFT_OUT
from labproof.student.proofs import COPIED_PROOF, gather_proof, proofs_in


class SubmitUnderTheId(ExchangeSubmit):  # type: ignore[misc]
    def init_src(self) -> None:
        super().init_src()
        homework = Homework(self.coursedir.assignment_id, Path(self.src_path))
        self.coursedir.ignore = [*self.coursedir.ignore, *LEFT_OUT]
        try:
            raise_any_doubt(homework)
            gather_proof(homework)
            if self.coursedir.student_id == "*":  # no --student was given
                self.coursedir.student_id = name_in_the_exchange(_id_for(homework))
        except LabproofError as error:
            refusal = f"Nothing was submitted. {error}"
        else:
            return
        self.fail(refusal)  # outside the `except`, or the Assignment List shows two tracebacks


def _id_for(homework: Homework) -> str:
    """With no id given it is the login, unless the student's own proofs say otherwise."""
    if homework.student:
        return homework.student
    login: str = get_username()
    files = [*homework.notebooks, homework.folder / COPIED_PROOF, homework.folder / "proof.txt"]
    ids = [proof.who.student for path in files for proof in proofs_in(path, homework.lab)]
    if ids and fold(login) not in map(fold, ids):
        raise LabproofError(
            f"You have given no id, so this would go in under your login name, {login}. But your "
            f"proof is for {ids[-1]}. Type your id on the start page, and submit again."
        )
    return login
