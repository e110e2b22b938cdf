"""Checking `-p NAME VALUE` against a notebook's own parameters cell."""

import ast
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from nbformat import NotebookNode

from labproof.errors import LabproofError, unknown

_TYPES: dict[str, type] = {kind.__name__: kind for kind in (str, bool, int, float, list, dict)}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_DESCRIPTIONS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a JSON list, such as [1, 2]",
    dict: 'a JSON object, such as {"a": 1}',
}
_CHARACTERS_SHOWN = 80


@dataclass(frozen=True)
class Parameter:
    """One `-p NAME VALUE`, as it was typed."""

    name: str
    text: str


def declared_types(notebook: NotebookNode) -> dict[str, type]:
    """Return each parameter's type: its annotation's, or else its default's, or else str."""
    types: dict[str, type] = {}
    for statement in _parameter_statements(notebook):
        if isinstance(statement, ast.Assign):
            targets = statement.targets
            kind = _type_of_default(statement.value)
        elif isinstance(statement, ast.AnnAssign):
            targets = [statement.target]
            kind = _annotated_type(statement.annotation) or _type_of_default(statement.value)
        else:
            continue
        for target in targets:
            if isinstance(target, ast.Name):
                types[target.id] = kind
    return types


def typed_values(types: Mapping[str, type], parameters: Iterable[Parameter]) -> dict[str, object]:
    """Return each parameter's value in its declared type. Raise for one that does not fit."""
    values = {}
    for parameter in parameters:
        if parameter.name not in types:
            raise unknown("parameter", parameter.name, types)
        kind = types[parameter.name]
        try:
            values[parameter.name] = _convert(parameter.text, kind)
        except (KeyError, ValueError, RecursionError) as error:
            shown = parameter.text[:_CHARACTERS_SHOWN]
            raise LabproofError(
                f"Parameter {parameter.name} takes {_DESCRIPTIONS[kind]}, not {shown!r}."
            ) from error
    return values


def _parameter_statements(notebook: NotebookNode) -> list[ast.stmt]:
    cells = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    if not cells:
        return []
    try:
        return ast.parse(str(cells[0].source)).body
    except SyntaxError as error:
        raise LabproofError(
            f"Line {error.lineno} of the parameters cell is not plain Python. "
            "Keep only assignments in that cell."
        ) from error


def _annotated_type(annotation: ast.expr) -> type | None:
    """Return the first type that we know in an annotation, such as int in `int | None`."""
    for part in ast.walk(annotation):
        if isinstance(part, ast.Name) and part.id in _TYPES:
            return _TYPES[part.id]
    return None


def _type_of_default(default: ast.expr | None) -> type:
    if default is None:
        return str
    if isinstance(default, ast.BinOp):  # arithmetic, such as 2**10, is a number too
        left_type = _type_of_default(default.left)
        if left_type is int and isinstance(default.op, ast.Div):
            return float
        return left_type
    try:
        kind = type(ast.literal_eval(default))
    except (ValueError, TypeError):
        return str
    if kind is tuple:
        return list
    return _TYPES.get(kind.__name__, str)


def _convert(text: str, kind: type) -> object:
    if kind is bool:
        return _BOOLEANS[text.strip().lower()]
    if kind not in (list, dict):
        return kind(text)
    value = json.loads(text)
    if not isinstance(value, kind):
        raise ValueError(f"not a {kind.__name__}")
    return value
