"""Finding what a source notebook imports, so that it can be imported ahead."""

import ast
import re
from collections.abc import Iterable

from IPython.core.inputtransformer2 import TransformerManager

from labproof.autograde.kernels.messages import Import, without_packages

_CHANGES_IMPORTS = re.compile(r"\benviron\b|\bputenv\b|%(set_)?env\b|\bsys\.path\b")
# These hook into the running shell as they are imported, and the nursery has no shell.
_NEEDS_SHELL = ("__main__", "__mp_main__", "matplotlib_inline", "ipykernel_launcher")

# transformers imports these with its first model. Done ahead, their 2 s are not spent twice: in the
# trial's kernel, and then in the nursery.
_BEHIND_EVERY_MODEL = [
    ["transformers.modeling_layers"],
    ["transformers.masking_utils"],
    ["transformers.models.auto.modeling_auto"],
    ["transformers.models.auto.tokenization_auto"],
]

# A last cell for the trial run, which also sees what libraries import only on first use. It prints
# every loaded module but those in the homework's folder. Its own names start with an underscore so
# that they hide none of the notebook's.
LIST_MODULES = """
import os as _os, sys as _sys

_files = {
    _name: str(getattr(_module, "__dict__", {}).get("__file__"))
    for _name, _module in list(_sys.modules.items())
}
print(" ".join(_name for _name, _file in _files.items() if not _file.startswith(_os.getcwd())))
"""


def changes_imports(source: str) -> bool:
    """Whether a cell touches the variables or the path, and so may change how later imports go."""
    return _CHANGES_IMPORTS.search(source) is not None


def written_imports(sources: Iterable[str]) -> list[Import]:
    """List the imports in these cells, up to the first cell that could change how they go."""
    found: list[Import] = []
    for source in sources:
        if changes_imports(source):
            break
        found += _imports_in(source)
        if "from_pretrained" in source and any(module == "transformers" for module, *_ in found):
            found += _BEHIND_EVERY_MODEL
    return without_packages(found, _NEEDS_SHELL)


def listed_imports(printed: str) -> list[Import]:
    """List an import for each module that the cell `LIST_MODULES` printed."""
    return without_packages([[module] for module in printed.split()], _NEEDS_SHELL)


def _imports_in(source: str) -> list[Import]:
    """List one cell's absolute imports. A cell with a syntax error has none."""
    try:
        python = TransformerManager().transform_cell(source)  # turns magics into calls
        tree = ast.parse(python)
    except SyntaxError:
        return []
    found: list[Import] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [[alias.name] for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and node.level == 0:
            names = [alias.name for alias in node.names]
            found.append([node.module, *names])
    return found
