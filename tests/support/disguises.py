"""What a student might do to a copy, without changing what it computes."""

import ast
import re

_COMMENTS = ["# main step", "# TODO tidy this up", "# handle the edge case", "# as in the lecture"]
_DEAD_CODE = ["{} = 0", "{} = []", "{} = None", "{} = len(str(0))", "if False:\n    print('{}')"]
_READ_ONLY_CALLS = {"len", "max", "min", "sum", "sorted", "list", "dict", "range"}


def disguised(rng, source):
    """Rename, reorder, add dead code, lay it out anew, and comment it."""
    tree = ast.parse(source)
    _rename(rng, tree)
    blocks = [node.body for node in ast.walk(tree) if isinstance(getattr(node, "body", 0), list)]
    for block in blocks:
        _reorder(rng, block)
    if rng.random() < 0.5:
        block = rng.choice(blocks[1:] or blocks)
        dead = rng.choice(_DEAD_CODE).format(f"unused_{rng.randrange(100)}")
        block.insert(rng.randrange(len(block)), ast.parse(dead).body[0])
    return _laid_out(rng, ast.unparse(tree))


def _rename(rng, tree):
    """Rename every parameter, variable and inner function. The tests call the outer ones."""
    own = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            own.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            own.add(node.id)
        elif isinstance(node, ast.FunctionDef) and node not in tree.body:
            own.add(node.name)
    stem = rng.choice(["var", "my_value", "z", "thing"])
    numbers = rng.sample(range(100), len(own))
    new = {name: f"{stem}{number}" for name, number in zip(sorted(own), numbers, strict=True)}
    for node in ast.walk(tree):
        for kind, field in ((ast.arg, "arg"), (ast.Name, "id"), (ast.FunctionDef, "name")):
            if isinstance(node, kind):
                setattr(node, field, new.get(getattr(node, field), getattr(node, field)))


def _reorder(rng, block):
    for place in range(len(block) - 1):
        if _are_independent(block[place], block[place + 1]) and rng.random() < 0.8:
            block[place], block[place + 1] = block[place + 1], block[place]


def _are_independent(first, second):
    if isinstance(first, ast.FunctionDef) and isinstance(second, ast.FunctionDef):
        return True
    if not all(isinstance(each, ast.Assign | ast.AugAssign | ast.Expr) for each in (first, second)):
        return False
    return not (_changed(first) & _names(second) or _changed(second) & _names(first))


def _changed(statement):
    """Return the names that it may change."""
    changed = set()
    for node in ast.walk(statement):
        if isinstance(getattr(node, "ctx", None), ast.Store):
            changed |= _names(node)
        elif isinstance(node, ast.Call):
            changed |= _names(node.func) - _READ_ONLY_CALLS
    return changed


def _names(tree):
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _laid_out(rng, source):
    step = " " * rng.choice([2, 3, 4])
    lines = []
    for line in source.split("\n"):
        text = line.lstrip()
        indent = step * ((len(line) - len(text)) // 4)
        if rng.random() < 0.3:
            text = text.replace(" = ", "=").replace(", ", ",").replace(" + ", "+")
        if rng.random() < 0.3:
            text = re.sub(r"^return (.*)", rf"return (\n{indent}{step}\1\n{indent})", text)
        if rng.random() < 0.2:
            lines.append(indent + rng.choice(_COMMENTS))
        if rng.random() < 0.1:
            text += "  " + rng.choice(_COMMENTS)
        lines.append(indent + text)
        if text.startswith("def ") and rng.random() < 0.3:
            lines.append(f'{indent}{step}"""My own solution to this part."""')
        if rng.random() < 0.1:
            lines.append("")
    return "\n".join(lines)
