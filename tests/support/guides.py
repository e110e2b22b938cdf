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
_FILE_TO_SAVE = re.compile(r"Save .* as `(.*)`:")


def blocks(page):
    """Each fenced block's language and text, and the line that leads up to it."""
    return [
        (language, text, lead)
        for lead, language, text in _BLOCK.findall((kit.ROOT / page).read_text())
    ]


def as_in_a_checkout():
    for name in ("scripts", ".venv"):
        Path(name).symlink_to(kit.ROOT / name)


def follow(page, before=lambda line: line, in_the_browser=lambda line, address: ""):
    """Return what each command printed.

    `before` does what the reader does between commands. `in_the_browser` does what they do while a
    command serves a page, and returns what they read there.
    """
    printed = {}
    for language, text, lead in blocks(page):
        if language == "sh":
            for line in (re.sub(r" +#.*", "", line) for line in text.splitlines()):
                printed[line] = _type(before(line) or line, in_the_browser)
        elif language == "toml":
            Path("labproof.toml").write_text(text)
        elif language == "python":
            _replace(text, *re.findall("`(.*?)`", lead))
        elif saved := _FILE_TO_SAVE.match(lead):
            Path(saved[1]).write_text(text)
    return printed


def shown_but_not_printed(page, printed):
    """List the lines that the page gives as output, and that are not in the text `printed`."""
    shown = [
        line.strip()
        for language, text, lead in blocks(page)
        if language == "text" and not _FILE_TO_SAVE.match(lead)
        for line in text.splitlines()
    ]
    assert shown
    return [line for line in shown if not re.search(_with_gaps(line), printed)]


def _with_gaps(line):
    """Return the pattern for a line in which `...` stands for any text."""
    return ".*".join(re.escape(part) for part in line.split("..."))


def _type(line, in_the_browser):
    if line.startswith("cd "):
        os.chdir(line.removeprefix("cd "))
        return ""
    if not _SERVERS.search(line):
        result = shell("bash", "-c", line)
        return result.stderr if line.startswith("nbgrader") else result.stdout
    env = os.environ | {"BROWSER": "true", "JUPYTER_RUNTIME_DIR": str(Path("runtime").absolute())}
    command = f"{line} --allow-root" if "labproof lab" in line else line
    with subprocess.Popen(
        ["bash", "-c", command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=env,
    ) as server:
        try:
            announcement = next(said for said in server.stdout if "http://" in said and "=" in said)
            return announcement + in_the_browser(line, announcement.split()[-1])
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
