"""What `agrees_with_solution` needs of the judge: the solution's own function, and a seed."""

import builtins
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from typing import Any

from labproof.autograde.crossing.names import MAIN
from labproof.autograde.crossing.stand_ins import is_stand_in, ticket_of
from labproof.autograde.judge.link import Link
from labproof.autograde.judge.outputs import Outputs


class Solution:
    """The solution has variables of its own, apart from the test's and the student's."""

    def __init__(self, statements: list[str], seed: str, link: Link, outputs: Outputs) -> None:
        self.seed = seed
        self._not_run = statements
        self._link = link
        self._outputs = outputs
        own_builtins = vars(builtins) | {"display": outputs.display}
        self._variables: dict[str, Any] = {"__name__": MAIN, "__builtins__": own_builtins}

    def name_of(self, answer: Any) -> str:
        names = ticket_of(answer).variables if is_stand_in(answer) else set()
        if len(names) > 1:
            raise self.refuse(f"finds one function under the names {' and '.join(sorted(names))}")
        return min(names, default="")

    def solution(self, name: str) -> Any:
        statements, self._not_run = self._not_run, []
        for statement in statements:
            _quietly(exec)(compile(statement, "<solution>", "exec"), self._variables)
        function = self._variables.get(name)
        return _quietly(function) if callable(function) else None

    def show(self, text: str) -> None:
        self._outputs.add_for_student(text)

    def refuse(self, reason: str) -> BaseException:
        return self._link.refuse(reason)


def _quietly(function: Any) -> Any:
    """What the solution prints must not reach the student's feedback."""

    def call(*arguments: Any) -> Any:
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            return function(*arguments)

    return call
