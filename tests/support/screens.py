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

THEMES = {
    "dark": ("#1e1e1e", "#d4d4d4"),
    "light": ("white", "black"),
    "green": ("black", "#33ff33"),
    "solarized": ("#fdf6e3", "#586e75"),
    "aubergine": ("#300a24", "white"),
}


@contextmanager
def xterm(scratch):
    """Yields a function from text, font, size in points and theme to a picture."""
    command = [
        program("Xvfb"),
        "-displayfd",
        "1",
        "-screen",
        "0",
        "2600x1500x24",
        "-nolisten",
        "tcp",
    ]
    terminal = program("xterm")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        display = f":{int(server.stdout.readline())}"

        def shoot(text, font="DejaVu Sans Mono", size=11, theme="dark", columns=90):
            shown, done = scratch / "shown.txt", scratch / "done"
            shown.write_text(text + "\n")
            done.unlink(missing_ok=True)
            background, foreground = THEMES[theme]
            rows = sum(len(line) // columns + 1 for line in text.split("\n")) + 2
            look = ["-fa", font, "-fs", str(size), "-bg", background, "-fg", foreground, "-bw", "0"]
            # The terminal answers the question about its cursor once it has taken all the text.
            script = 'cat "$0"; read -rs -d R -p $\'\\e[6n\'; sleep 0.3; touch "$1"; sleep 60'
            with subprocess.Popen(
                [
                    terminal,
                    *look,
                    "-geometry",
                    f"{columns}x{rows}+0+0",
                    "-e",
                    "bash",
                    "-c",
                    script,
                    shown,
                    done,
                ],
                env=os.environ | {"DISPLAY": display, "LC_ALL": "C.UTF-8"},
                stderr=subprocess.DEVNULL,
            ) as window:
                wait_until(done.exists)
                screen = ImageGrab.grab(xdisplay=display)
                window.terminate()
            _, _, right, bottom = screen.getbbox()
            return screen.crop((0, 0, right + 8, bottom + 8))

        try:
            yield shoot
        finally:
            server.terminate()


@contextmanager
def notebook(scratch, scale=1):
    """Yields a function from a cell's printed text and a theme to a picture of the whole window."""
    window = {"device_scale_factor": scale, "viewport": {"width": 1400, "height": 760}}
    with chromium(**window) as page, jupyterlab(scratch / "work", scratch) as address:
        page.goto(address("lab"))
        page.wait_for_function("window.jupyterapp?.commands.hasCommand('docmanager:open')")
        page.evaluate("jupyterapp.restored")

        def run(command, **arguments):
            page.evaluate(
                "async ([c, a]) => { await jupyterapp.commands.execute(c, a) }",
                [command, arguments],
            )

        def shoot(text, theme="Light"):
            name = f"shot{len(list(scratch.glob('work/*.ipynb')))}.ipynb"
            cell = new_code_cell(
                "form.print_live(proof)", outputs=[new_output("stream", text=text)]
            )
            nbformat.write(new_notebook(cells=[cell]), scratch / "work" / name)
            page.evaluate("jupyterapp.shell.currentWidget?.dispose()")
            run("apputils:change-theme", theme=f"JupyterLab {theme}")
            page.wait_for_selector(
                f"body[data-jp-theme-name='JupyterLab {theme}']", state="attached"
            )
            page.wait_for_selector("#jupyterlab-splash", state="detached")
            run(
                "docmanager:open",
                path=name,
                kernelPreference={"shouldStart": False, "canStart": False},
            )
            page.locator(".jp-OutputArea-output pre").wait_for()
            page.wait_for_selector(".jp-Spinner", state="detached")
            return Image.open(io.BytesIO(page.screenshot()))

        yield shoot


def save(picture, path):
    picture.convert("RGB").save(path, quality=70)  # the quality applies to JPEG only
    return Path(path)
