"""Finding what a source notebook imports, so that it can be imported ahead."""

import ast
import re
from collections.abc import Iterable

from IPython.core.inputtransformer2 import TransformerManager

# After one of these, an import may behave otherwise than it would in the nursery.
_CHANGES_IMPORTS = re.compile(r"\benviron\b|\bputenv\b|%(set_)?env\b|\bsys\.path\b")
# These hook into the running shell as they are imported.
_NEEDS_SHELL = ("__main__", "__mp_main__", "matplotlib_inline", "ipykernel_launcher")

# A last cell for the trial run, which also sees what libraries import only on first use.
LIST_MODULES = """
import os as _os, sys as _sys
print(*(
    _name for _name, _module in list(_sys.modules.items())
    if not str(getattr(_module, "__dict__", {}).get("__file__")).startswith(_os.getcwd())
))
"""


def changes_imports(source: str) -> bool:
    return bool(_CHANGES_IMPORTS.search(source))


def written_imports(sources: Iterable[str]) -> list[list[str]]:
    """Each import as [module, *names], up to the first cell that could change how they go."""
    found: list[list[str]] = []
    for source in sources:
        if changes_imports(source):
            break
        try:
            tree = ast.parse(TransformerManager().transform_cell(source))
        except SyntaxError:
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                found += [[alias.name] for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                found.append([node.module, *(alias.name for alias in node.names)])
    return _safe_ahead(found)


def listed_imports(printed: str) -> list[list[str]]:
    return _safe_ahead([[name] for name in printed.split()])


def _safe_ahead(imports: list[list[str]]) -> list[list[str]]:
    return [each for each in imports if each[0].partition(".")[0] not in _NEEDS_SHELL]
