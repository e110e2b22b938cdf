"""Running one notebook's sealed tests, each after its setup."""

import ast
import builtins
import inspect
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from IPython.core.displayhook import DisplayHook

from labproof.autograde.crossing.names import MAIN, name_of
from labproof.autograde.crossing.stand_ins import is_stand_in
from labproof.autograde.crossing.wire import Hangup, Uncrossable
from labproof.autograde.judge import link as link_module
from labproof.autograde.judge.code import TYPE_OF, InstructorsCode, compiled
from labproof.autograde.judge.given_data import GivenData
from labproof.autograde.judge.guard import Guard
from labproof.autograde.judge.handover import Handover, KernelsCode
from labproof.autograde.judge.imports import Importer
from labproof.autograde.judge.link import Exchange, Link
from labproof.autograde.judge.mirror import Mirror
from labproof.autograde.judge.namespace import Namespace, as_main_module
from labproof.autograde.judge.outputs import Output, Outputs
from labproof.autograde.judge.plan import Findings, Plan, SealedTest, Step
from labproof.autograde.judge.preloaded import LOAD, Loader, LoadingAhead
from labproof.autograde.judge.private_files import PrivateFiles
from labproof.autograde.judge.solution import Solution
from labproof.autograde.judge.statements import Statement, as_python, statements_in
from labproof.autograde.witness.authors import INSTRUCTOR, STUDENT, Authors
from labproof.autograde.witness.result import NOTHING, OTHER, describe
from labproof.autograde.witness.stderr import StderrRecord
from labproof.system import judge_hook


@dataclass(frozen=True)
class Request:
    """One test to run."""

    name: str
    source: str
    execution_count: int
    output_bytes: int  # what is left of the notebook's limit
    kernels_code: KernelsCode


@dataclass(frozen=True)
class Judgement:
    outputs: list[Output]
    report: dict[str, Any]  # as `witness` makes for a test that is not sealed
    findings: Findings
    output_bytes: int  # what is left now


class Session:
    """This takes over the process: its `__main__`, its streams and its imports."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._code = InstructorsCode()
        self._link = Link(self._code)
        self._outputs = Outputs()
        self._loader = Loader()
        self._private = PrivateFiles(plan.private_data)
        self._guard = Guard(plan, self._link, self._code)
        self._importer = Importer(
            plan.modules, self._link, self._code, self._guard.kernel_can_write
        )
        self._namespace = Namespace(self._link, self._code, self._own_builtins())
        self._given = GivenData(self._link, self._namespace)
        # What the link writes to stderr is what the student's code wrote.
        authors = dict.fromkeys(plan.modules, INSTRUCTOR) | {link_module.__file__: STUDENT}
        self._authors = Authors(self._namespace, authors)
        self._authors.start_cell(INSTRUCTOR, "")
        self._not_set_up = list(plan.tests)
        self._failed_steps: list[int] = []
        self._setup_problem = ""
        self._cell_names: dict[str, str] = {}
        self._is_interruptible = False

        sys.stdout, sys.stderr = self._outputs.stdout, self._outputs.stderr
        sys.modules[MAIN] = as_main_module(self._namespace)
        self._stderr = StderrRecord(self._authors)
        self._mirror = Mirror(self._namespace)
        self._handover = Handover(self._link, self._namespace)
        self._link.more_notes = self._mirror.notes
        self._link.private += [self._namespace, self._namespace["__builtins__"], sys.modules[MAIN]]
        inspect.getsourcelines = self._in_kernel_too(inspect.getsourcelines)
        self._importer.install()
        self._guard.install()

    def judge(self, request: Request, connection: socket.socket) -> Judgement:
        self._guard.may_write = True
        self._private.lay_out()
        try:
            return self._judge(request, connection)
        finally:
            self._private.clear_away()

    def _judge(self, request: Request, connection: socket.socket) -> Judgement:
        test = self._plan.tests[request.name]
        self._link.connection = connection
        self._link.exchange = Exchange()
        self._set_up_for(request.name)
        exchange = self._link.exchange = Exchange(
            is_trial=self._plan.is_trial,
            sends_at=set(test.sends_at),
            objects_at=set(test.objects_at),
            keeps_objects=test.keeps_objects,
            refusal=self._setup_problem,
        )
        self._given.keep(test)
        self._start(test, request)
        with self._stderr.watching():
            result, error = self._run(request, test)

        if self._private.were_disturbed():
            self._link.refuse("has private files, and the notebook's code has changed their folder")
        changed: list[str] = []
        with suppress(Hangup, Uncrossable, Exception):
            self._guard.check_files(request.source)
            # This is also the message that takes the test's last changes to the kernel.
            changed = self._given.changed_in_kernel(test)
            if changed and not self._plan.is_trial:
                was_unanswered = isinstance(error, NameError | NotImplementedError)
                self._given.explain(changed, test, was_unanswered)
        self._explain_missing_names(test)
        if exchange.was_cut_off and error is None:  # the test swallowed that
            self._outputs.add_error(_kernel_stopped(), {})
        self._namespace.is_testing = False
        self._link.twins.forget_all()
        changed_here = self._given.undo_changes(test, self._plan.is_trial)
        self._outputs.add_figures()

        findings = Findings(
            exchange.refusal, exchange.final_doubt(), exchange.remark, exchange.calls
        )
        if self._plan.is_trial:
            findings = self._for_the_trial(findings, test, changed, changed_here)
        report = {"result": result, **self._stderr.report()}
        return Judgement(self._outputs.taken(), report, findings, self._outputs.bytes_left)

    def _for_the_trial(
        self, findings: Findings, test: SealedTest, changed: list[str], changed_here: list[str]
    ) -> Findings:
        exchange, fetched = self._link.exchange, self._namespace.fetched
        return replace(
            findings,
            sends_at=sorted(exchange.sends_at),
            objects_at=sorted(exchange.objects_at),
            failed_steps=self._failed_steps,
            changed=changed,
            changed_here=changed_here,
            changed_files=self._guard.written_files(),
            has_copied_objects=exchange.has_copied_objects,
            uncompared=self._given.objects(test),
            fetched=sorted(fetched),
            fetched_objects=[name for name, is_object in fetched.items() if is_object],
            models=self._loader.calls,
        )

    def _explain_missing_names(self, test: SealedTest) -> None:
        """A function that reads a test's variable, in place of its own argument, works unsealed."""
        exchange = self._link.exchange
        for name in sorted(exchange.missing_names):
            if name in test.hidden_names:
                exchange.remark = f"does not show its variable {name} to the answer"
            elif name in test.never_fetched and self._namespace.owns(name):
                exchange.doubt = f"has a variable {name} that the answer needs"

    def interrupt(self, *_: object) -> None:
        """Stop the instructor's code, if any is running. The test fails even if it catches that."""
        if self._is_interruptible:
            self._link.exchange.was_cut_off = True
            raise KeyboardInterrupt

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        self._is_interruptible = True
        try:
            yield
        finally:
            self._is_interruptible = False

    def _own_builtins(self) -> dict[str, Any]:
        def names_in(*values: Any) -> list[str]:
            if values:
                return dir(*values)
            caller = sys._getframe(1)
            is_top_level = caller.f_locals is self._namespace
            return sorted(self._namespace.names_for(caller) if is_top_level else caller.f_locals)

        def set_and_mirror(owner: Any, name: str, value: Any) -> None:
            self._mirror.watch(owner, name)
            setattr(owner, name, value)

        return {
            "__import__": self._importer.import_module,
            "dir": names_in,
            "display": self._outputs.display,
            "issubclass": self._in_kernel_too(builtins.issubclass),
            "setattr": set_and_mirror,
            TYPE_OF: self._link.type_of,
            LOAD: self._loader,
        }

    def _in_kernel_too(self, function: Callable[..., Any]) -> Any:
        """Let a function that needs the real object run where its first argument is."""

        def run_where_it_is(value: Any, *more: Any) -> Any:
            if is_stand_in(value):
                return self._link.ask("apply", name_of(function), value, *more, plain=True)
            return function(value, *more)

        return run_where_it_is

    def _set_up_for(self, name: str) -> None:
        """Go by the source notebook's order, whatever the student's is."""
        self._outputs.start(bytes_left=0)
        self._guard.may_write = False
        while name in self._not_set_up:
            for step in self._plan.tests[self._not_set_up.pop(0)].setup:
                self._take(step)
        self._outputs.add_figures()

    def _take(self, step: Step) -> None:
        namespace = self._namespace
        for name in step.binds:
            self._given.forget(name)
            self._link.given.discard(f"{MAIN}:{name}")
        try:
            for statement in statements_in(step.code):
                file_name = self._add_code(f"<given {step.number}>", step.code)
                self._mirror.prepare_for(statement)
                tree = LoadingAhead().visit(ast.Module([statement.node], []))
                code = compiled(ast.fix_missing_locations(tree), statement.text, file_name)
                with self._interruptible():
                    exec(code, namespace)
        except BaseException as error:
            if not step.only_libraries:
                self._failed_steps.append(step.number)
                cause = self._link.exchange.refusal or f"meets a {type(error).__name__}"
                self._setup_problem = f"relies on a cell of the homework that {cause}"

        for name in step.binds:
            value = namespace.own(name)
            is_library = not is_stand_in(value) and isinstance(value, ModuleType | type)
            if not step.code or (step.only_libraries and not is_library):
                namespace.forget(name)
            elif not is_stand_in(value) and name_of(value) == f"{MAIN}:{name}":
                self._link.given.add(name_of(value))  # a class or a function of the homework's

    def _add_code(self, file_name: str, python: str) -> str:
        self._code.add(file_name, python)
        self._authors.note_file(file_name)
        return file_name

    def _start(self, test: SealedTest, request: Request) -> None:
        namespace = self._namespace
        namespace.is_testing = True
        namespace.fetched = {}
        namespace.read_by_answers = test.read_by_answers
        namespace.set_by_answers = test.set_by_answers
        namespace.never_fetched = test.never_fetched
        namespace.uses_kernels_figures = test.uses_kernels_figures
        self._link.turns += 1  # the kernel has run other cells since
        self._guard.may_write = True
        self._mirror.start_test()
        self._outputs.start(request.output_bytes)

    def _run(
        self, request: Request, test: SealedTest
    ) -> tuple[dict[str, Any], BaseException | None]:
        """Return the description of the test's result, and the error that it raised, if any."""
        file_name = self._add_code(f"<test {request.name}>", as_python(request.source))
        self._cell_names[file_name] = f"Cell In[{request.execution_count}]"
        seed = f"{self._plan.seed} {request.name}"
        judge_hook.judge = Solution(test.solution, seed, self._link, self._outputs)
        handover = self._handover
        handover.start_test(test.released, request.kernels_code)

        result = {"kind": NOTHING}
        error: BaseException | None = None
        try:
            statements = statements_in(request.source)
            shows_result = not _ends_in_a_semicolon(request.source)
            for statement in statements:
                handover.before(statement)
                is_result = shows_result and statement is statements[-1]
                with self._interruptible():
                    value = self._evaluate(statement, file_name)
                handover.after(statement)
                if is_result and value is not None:
                    result = _described(value)
                    self._outputs.add_result(value, request.execution_count)
        except Hangup as hangup:
            error = _kernel_stopped().with_traceback(hangup.__traceback__)
        except BaseException as raised:
            error = raised
        if error is not None:
            self._outputs.add_error(error, self._cell_names)
        with suppress(Hangup):
            handover.finish()
        return result, error

    def _evaluate(self, statement: Statement, file_name: str) -> Any:
        """Run a statement, and return its value if it is an expression."""
        self._mirror.prepare_for(statement)
        node, text = statement.node, statement.text
        if isinstance(node, ast.Expr):
            return eval(compiled(ast.Expression(node.value), text, file_name), self._namespace)
        exec(compiled(ast.Module([node], []), text, file_name), self._namespace)
        return None


def _ends_in_a_semicolon(source: str) -> bool:
    # The first check spares most tests 2 ms of tokenizing.
    return ";" in source and bool(DisplayHook.semicolon_at_end_of_expression(source))


def _kernel_stopped() -> RuntimeError:
    return RuntimeError("The student's code was interrupted, or stopped answering the test.")


def _described(value: Any) -> dict[str, Any]:
    try:
        return describe(value)
    except Exception:  # it only looked like a number or an array
        return {"kind": OTHER}
