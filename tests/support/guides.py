"""Doing what a page of the manual says."""

import os
import re
import subprocess
from pathlib import Path

import nbformat

from labproof import kit
from support.commands import kill_tree, shell

_BLOCK = re.compile(r"(?s)([^\n]*)\n\n```(\w+)\n(.*?)```")
_SERVERS = re.compile(r"labproof (lab|review)\b")


def blocks(page):
    """Each fenced block's language and text, and the line that leads up to it."""
    return [
        (language, text, lead)
        for lead, language, text in _BLOCK.findall((kit.ROOT / page).read_text())
    ]


def as_in_a_checkout():
    for name in ("scripts", ".venv"):
        Path(name).symlink_to(kit.ROOT / name)


def follow(page, before=lambda line: line):
    """Returns what each command printed. `before` does what the reader does between commands."""
    printed = {}
    for language, text, lead in blocks(page):
        if language == "sh":
            for line in (re.sub(r" +#.*", "", line) for line in text.splitlines()):
                printed[line] = _type(before(line) or line)
        elif language == "toml":
            Path("labproof.toml").write_text(text)
        elif language == "python":
            _replace(text, *re.findall("`(.*?)`", lead))
    return printed


def _type(line):
    if line.startswith("cd "):
        os.chdir(line.removeprefix("cd "))
        return ""
    if not _SERVERS.search(line):
        return shell("bash", "-c", line).stdout
    env = os.environ | {"BROWSER": "true", "JUPYTER_RUNTIME_DIR": str(Path("runtime").absolute())}
    if "labproof lab" in line:
        line += " --allow-root"
    with subprocess.Popen(
        ["bash", "-c", line], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env
    ) as server:
        try:
            return next(said for said in server.stdout if "token=" in said)
        finally:
            kill_tree(server.pid)


def _replace(text, file, cell_with=None):
    if not cell_with:
        Path(file).write_text(text)
        return
    notebook = nbformat.read(file, as_version=4)
    (cell,) = (cell for cell in notebook.cells if cell_with in cell.source)
    cell.source = text
    nbformat.write(notebook, file)
