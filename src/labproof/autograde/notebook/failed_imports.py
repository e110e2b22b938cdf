"""The imports that failed when a notebook ran. A kernel passes on only an error's name and text."""

import re
from dataclasses import dataclass

from nbformat import NotebookNode

from labproof.autograde.notebook.read import all_outputs

# Python's own words. They are looked for in printed text too, since a test may catch the error.
_NO_MODULE = re.compile(r"No module named '(?P<module>\w{1,100})[\w.]{0,200}'")
_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError")
_LONGEST_MESSAGE = 300


@dataclass(frozen=True)
class FailedImport:
    """Either the top-level module that Python did not find, or a library's own words for that."""

    module: str = ""
    message: str = ""  # such as pandas's "matplotlib is required for plotting"


def failed_imports(notebook: NotebookNode) -> list[FailedImport]:
    """Return each different one, in the order in which they failed."""
    failed = []
    for output in all_outputs(notebook):
        text = output.get("evalue") or output.get("text", "")
        if modules := _NO_MODULE.findall(text):
            failed += [FailedImport(module=module) for module in modules]
        elif output.get("ename") in _IMPORT_ERRORS and not text.startswith("cannot import name"):
            failed.append(FailedImport(message=" ".join(text.split())[:_LONGEST_MESSAGE]))
    return list(dict.fromkeys(failed))
