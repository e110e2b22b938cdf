"""Checking `-p NAME VALUE` against a notebook's own parameters cell."""

import ast
import json
from collections.abc import Iterable
from typing import Any

from labproof.errors import LabproofError, unknown

_TYPES: dict[str, type] = {kind.__name__: kind for kind in (str, bool, int, float, list, dict)}
_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_WANTED = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a JSON list, such as [1, 2]",
    dict: 'a JSON object, such as {"a": 1}',
}


def declared_types(notebook: Any) -> dict[str, type]:
    """Each parameter's type, from its annotation or else its default. Text if neither tells."""
    cells = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    try:
        statements = ast.parse(cells[0].source).body if cells else []
    except SyntaxError as error:
        raise LabproofError(
            f"Line {error.lineno} of the parameters cell is not plain Python. "
            "Keep only assignments in that cell."
        ) from error
    types: dict[str, type] = {}
    for node in statements:
        if isinstance(node, ast.Assign):
            targets, kind = node.targets, _type_of(node.value)
        elif isinstance(node, ast.AnnAssign):
            names = (part.id for part in ast.walk(node.annotation) if isinstance(part, ast.Name))
            annotated = next((_TYPES[name] for name in names if name in _TYPES), None)
            targets, kind = [node.target], annotated or _type_of(node.value)
        else:
            continue
        types |= {target.id: kind for target in targets if isinstance(target, ast.Name)}
    return types


def typed_values(types: dict[str, type], given: Iterable[tuple[str, str]]) -> dict[str, Any]:
    values = {}
    for name, text in given:
        if name not in types:
            raise unknown("parameter", name, types)
        values[name] = _convert(name, text, types[name])
    return values


def _type_of(default: ast.expr | None) -> type:
    # Arithmetic such as 2**10 is a number too.
    while isinstance(default, ast.BinOp):
        if isinstance(default.op, ast.Div) and _type_of(default.left) is int:
            return float
        default = default.left
    try:
        kind = type(ast.literal_eval(default)) if default else str
    except (ValueError, TypeError):
        return str
    return list if kind is tuple else _TYPES.get(kind.__name__, str)


def _convert(name: str, text: str, kind: type) -> Any:
    try:
        if kind is bool:
            return _WORDS[text.strip().lower()]
        value = json.loads(text) if kind in (list, dict) else kind(text)
        if isinstance(value, kind):
            return value
    except (KeyError, ValueError, RecursionError):
        pass
    raise LabproofError(f"Parameter {name} takes {_WANTED[kind]}, not {text[:80]!r}.")
