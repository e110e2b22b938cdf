"""Which modules a notebook failed to import when it ran."""

import re

from nbformat import NotebookNode

from labproof.autograde.notebook.read import all_outputs

# Python's own words. They are looked for in printed text too, since a test may catch the error.
_NO_MODULE = re.compile(r"No module named '(\w{1,100})[.']")


def missing_modules(notebook: NotebookNode) -> list[str]:
    """Return their top-level names, in the order in which they failed."""
    names = []
    for output in all_outputs(notebook):
        names += _NO_MODULE.findall(output.get("evalue") or output.get("text", ""))
    return list(dict.fromkeys(names))
