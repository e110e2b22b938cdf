"""Handing a forked kernel the models that the nursery holds, which saves 100 ms for MiniLM.

This is only for the instructor's opening cells. No code of the student's has run by then, so a
load goes as it did in the trial. The trial loads for real and notes what it gets, and a held model
is handed out only if it is just that. All of this is undone before the next cell.
"""

import ast
import builtins
import sys
from typing import Any

from labproof.autograde.judge import preloaded
from labproof.autograde.kernels.messages import OpeningLoads

# The source of the payload in which the trial's kernel tells what it has loaded.
KEY = "labproof-models"


def install(shell: Any, loads: OpeningLoads) -> None:
    def load(owner: Any, /, *arguments: Any, **options: Any) -> Any:
        call = preloaded.described(owner, arguments, options)
        if call and loads.is_trial:
            random_state = _random_state()
            model = owner.from_pretrained(*arguments, **options)
            # A load that draws numbers must be done, or a seeded notebook would go on differently.
            if _random_state() == random_state:
                report = {"source": KEY, "call": call, "fingerprint": preloaded.fingerprint(model)}
                shell.payload_manager.write_payload(report, single=False)
            return model
        if preloaded.holds(call, loads.fingerprints.get(call, "")):
            return preloaded.take(call)
        return owner.from_pretrained(*arguments, **options)

    def leave_after_the_last_cell(result: Any) -> None:
        if result is None or result.info.raw_cell == loads.cells[-1]:
            delattr(builtins, preloaded.LOAD)
            shell.ast_transformers.remove(transformer)
            shell.events.unregister("post_run_cell", leave_after_the_last_cell)

    transformer = _LoadingAtOnce()
    setattr(builtins, preloaded.LOAD, load)
    shell.ast_transformers.append(transformer)
    shell.events.register("post_run_cell", leave_after_the_last_cell)


class _LoadingAtOnce(preloaded.LoadingAhead):
    """Leaves alone the code that can run later, when the student's has."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.GeneratorExp):
            return node
        return super().visit(node)


def _random_state() -> bytes:
    torch = sys.modules.get("torch")
    return bytes(torch.get_rng_state().tolist()) if torch else b""
