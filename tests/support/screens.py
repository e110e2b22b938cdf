"""Screenshots of text in a real terminal and in JupyterLab."""

import io
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook, new_output
from PIL import Image, ImageGrab

from support.browser import chromium, jupyterlab
from support.commands import program, wait_until

# xterm's options for the background and foreground.
THEMES = {
    "dark": ["-bg", "#1e1e1e", "-fg", "#d4d4d4"],
    "light": ["-bg", "white", "-fg", "black"],
    "green": ["-bg", "black", "-fg", "#33ff33"],
    "solarized": ["-bg", "#fdf6e3", "-fg", "#586e75"],
    "aubergine": ["-bg", "#300a24", "-fg", "white"],
}
# Shows the file $0, then makes the file $1. It asks the terminal where its cursor is, because the
# answer comes only once all the text has been drawn.
_SHOW_AND_WAIT = 'cat "$0"; read -rs -d R -p $\'\\e[6n\'; sleep 0.3; touch "$1"; sleep 60'
_MARGIN = 8


@contextmanager
def _virtual_display():
    """Start an X server, and yield the name of its display."""
    options = ["-displayfd", "1", "-screen", "0", "2600x1500x24", "-nolisten", "tcp"]
    command = [program("Xvfb"), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


@contextmanager
def xterm(scratch):
    """Yield a function from text, font, size in points and theme to a picture."""
    terminal = program("xterm")
    shown = scratch / "shown.txt"
    done = scratch / "done"

    def shoot(text, font="DejaVu Sans Mono", size=11, theme="dark", columns=90):
        shown.write_text(text + "\n")
        done.unlink(missing_ok=True)
        rows = sum(len(line) // columns + 1 for line in text.split("\n")) + 2
        command = [terminal, "-fa", font, "-fs", str(size), *THEMES[theme]]
        command += ["-bw", "0", "-geometry", f"{columns}x{rows}+0+0"]
        command += ["-e", "bash", "-c", _SHOW_AND_WAIT, shown, done]
        environment = os.environ | {"DISPLAY": display, "LC_ALL": "C.UTF-8"}
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as window:
            wait_until(done.exists)
            screen = ImageGrab.grab(xdisplay=display)
            window.terminate()
        _, _, right, bottom = screen.getbbox()
        return screen.crop((0, 0, right + _MARGIN, bottom + _MARGIN))

    with _virtual_display() as display:
        yield shoot


@contextmanager
def notebook(scratch, scale=1):
    """Yield a function from a cell's printed text and a theme to a picture of the whole window."""
    work = scratch / "work"

    def shoot(text, theme="Light"):
        earlier_notebooks = list(work.glob("*.ipynb"))
        name = f"shot{len(earlier_notebooks)}.ipynb"
        cell = new_code_cell("form.print_live(proof)", outputs=[new_output("stream", text=text)])
        nbformat.write(new_notebook(cells=[cell]), work / name)
        page.evaluate("jupyterapp.shell.currentWidget?.dispose()")
        _change_theme(page, f"JupyterLab {theme}")
        _open_without_kernel(page, name)
        return Image.open(io.BytesIO(page.screenshot()))

    with (
        chromium(device_scale_factor=scale, viewport={"width": 1400, "height": 760}) as page,
        jupyterlab(work, scratch) as address,
    ):
        page.goto(address("lab"))
        page.wait_for_function("window.jupyterapp?.commands.hasCommand('docmanager:open')")
        page.evaluate("jupyterapp.restored")
        yield shoot


def _run_command(page, command, **arguments):
    page.evaluate(
        "async ([command, args]) => { await jupyterapp.commands.execute(command, args) }",
        [command, arguments],
    )


def _change_theme(page, theme):
    _run_command(page, "apputils:change-theme", theme=theme)
    page.wait_for_selector(f"body[data-jp-theme-name='{theme}']", state="attached")
    page.wait_for_selector("#jupyterlab-splash", state="detached")


def _open_without_kernel(page, name):
    no_kernel = {"shouldStart": False, "canStart": False}
    _run_command(page, "docmanager:open", path=name, kernelPreference=no_kernel)
    page.locator(".jp-OutputArea-output pre").wait_for()
    page.wait_for_selector(".jp-Spinner", state="detached")


def save(picture, path):
    """Save a picture as the PNG or JPEG that its name says, and return the path."""
    picture.convert("RGB").save(path, quality=70)  # the quality applies to JPEG only
    return Path(path)
