"""LaTeX in a page that loads nothing from the network: feedback, and the review page.

JupyterLab's own files hold KaTeX, which turns LaTeX into MathML, and browsers draw that without
fonts or styles from elsewhere. A page with a formula gets a copy of it.
"""

from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from nbconvert.filters.markdown_mistune import IPythonRenderer

FORMULA_CLASS = "labproof-formula"
_ONLY_IN_KATEX = b"KaTeX parse error"


class FormulaRenderer(IPythonRenderer):
    """Marks what Markdown takes for a formula, so that no other dollar sign is taken for one."""

    def inline_math(self, body: str) -> str:
        return _marked(super().inline_math(body))

    def block_math(self, body: str) -> str:
        return _marked(super().block_math(body))

    def latex_environment(self, name: str, body: str) -> str:
        return _marked(super().latex_environment(name, body))


def _marked(formula: str) -> str:
    return f'<span class="{FORMULA_CLASS}">{formula}</span>'


@cache
def drawing_script() -> str:
    """Return the script that draws the marked formulas. Without KaTeX, they stay as typed.

    It draws those in the page, and later those in an element that sends `labproof-formulas`.
    """
    script = files(__package__).joinpath("formulas.js").read_text(encoding="utf-8")
    jupyterlab = find_spec("jupyterlab")  # which saves the 0.3 s of importing it
    assert jupyterlab and jupyterlab.origin, "nbgrader needs JupyterLab"
    for file in Path(jupyterlab.origin).with_name("static").iterdir():
        if file.name.endswith(".js") and _ONLY_IN_KATEX in file.read_bytes():
            return script.replace("/* KATEX */", file.read_text(encoding="utf-8"))
    return ""
