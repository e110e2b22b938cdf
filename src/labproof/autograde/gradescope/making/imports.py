"""Finding what code imports, without running it."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager


def imports_in(code: str) -> set[str]:
    """Return the dotted names that a module or a cell imports, even inside a function.

    `from a import b` gives both a and a.b, since b may be a module.
    """
    try:
        tree = ast.parse(TransformerManager().transform_cell(code))  # which knows magics
    except (SyntaxError, ValueError):
        return set()
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and node.level == 0:
            names.add(node.module)
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
    return names


def imports_of_files(paths: Iterable[Path]) -> set[str]:
    texts = (path.read_text(encoding="utf-8-sig", errors="replace") for path in paths)
    return {name for text in texts for name in imports_in(text)}


def files_reached(names: Iterable[str], folder: Path, within: str = "") -> set[Path]:
    """Return the modules in `folder` that importing these names loads, directly or not.

    Only names that start with `within` are followed.
    """
    reached: set[Path] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name.startswith(within):
            new = set(_files_of(name, folder)) - reached
            reached |= new
            waiting += imports_of_files(new)
    return reached


def _files_of(name: str, folder: Path) -> Iterator[Path]:
    for part in name.split("."):
        folder = folder / part
        for path in (folder / "__init__.py", folder.with_name(f"{part}.py")):
            if path.is_file():
                yield path
