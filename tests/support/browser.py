"""A real JupyterLab on loopback, and a real Chromium."""

import json
import os
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from labproof.system.ports import listens
from support.commands import kill_tree, program, wait_until

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Each of these gets a scratch folder, so that a developer's own Jupyter settings play no part.
PRIVATE_FOLDERS = (
    "JUPYTER_CONFIG_DIR",
    "JUPYTERLAB_WORKSPACES_DIR",
    "JUPYTERLAB_SETTINGS_DIR",
    "JUPYTER_DATA_DIR",
)
SERVER_OPTIONS = (
    "--no-browser",
    "--log-level=ERROR",
    "--allow-root",
    "--ip=127.0.0.1",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.news_url=",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
)


@contextmanager
def chromium(**page_options):
    """Start Chromium, and yield a page in it."""
    path = program("chromium")
    page_options.setdefault("viewport", {"width": 1280, "height": 1000})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        page = browser.new_page(**page_options)
        page.set_default_timeout(60_000)
        yield page
        browser.close()


@contextmanager
def jupyterlab(folder, scratch, *more, command="labproof"):
    """Start `labproof lab`, and yield a function from a path to its address."""
    runtime = scratch / "runtime"
    env = os.environ | {name: str(scratch / name) for name in PRIVATE_FOLDERS}
    env["JUPYTER_RUNTIME_DIR"] = str(runtime)
    server = subprocess.Popen([command, "lab", folder, *more, *SERVER_OPTIONS], env=env)
    try:
        wait_until(lambda: list(runtime.glob("jpserver-*-open.html")))
        info = json.loads(next(runtime.glob("jpserver-*.json")).read_text())
        wait_until(lambda: listens(info["port"]))  # it writes those files first
        yield lambda path: f"{info['url']}{path}?token={info['token']}"
    finally:
        kill_tree(server.pid)
        server.wait()
