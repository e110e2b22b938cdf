"""course/shared-server.md on a real JupyterHub. Its accounts exist only in a private view of /etc."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from labproof import kit
from labproof.system.ports import free_port, listens
from support.browser import chromium
from support.commands import kill_tree, program, wait_until
from support.guides import blocks
from support.homework import in_course, solution_of
from support.proofs import connect_proof
from support.small_homework import save_in_the_lab
from support.student_page import StudentPage

PRIVATE_VIEW = """
set -e
cp -a /etc etc && mount --bind etc /etc
for folder in /home /srv /var/log /var/mail; do mount -t tmpfs -o mode=755 tmpfs $folder; done
# Others must reach this Python, even if it lies in root's home.
if [[ {python} == /root/* ]]; then
    mkdir python && mount --bind {python} python
    mount -t tmpfs -o mode=755 tmpfs /root && mkdir -p {python} && mount --bind python {python}
fi
"""
JSMITHS_ID = "0071234"


def _settings_for_the_test():
    """Let the test type answers, as it does without a hub."""
    path = Path("jupyter_server_config.json")
    path.write_text(json.dumps({"LabApp": {"expose_app_in_browser": True, "news_url": None}}))
    return path


def test_two_students_and_an_instructor(tmp_path):
    program("configurable-http-proxy")
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("needs root, to make accounts")
    *setup, start = (text for _, text, _ in blocks("course/shared-server.md"))
    port, hub, proxy = free_port(), free_port(), free_port()
    script = [
        PRIVATE_VIEW.format(python=sys.base_prefix),
        *setup,
        *(line.replace("ab12", "jsmith") for line in setup[-1].splitlines() if "ab12" in line),
        "useradd --create-home outsider",
        f"install -D {_settings_for_the_test()} /etc/jupyter/jupyter_server_config.json",
        "for name in teacher ab12 jsmith outsider; do echo $name:secret-$name; done | chpasswd",
        f"exec {start.splitlines()[-1]} --JupyterHub.bind_url=http://127.0.0.1:{port} --JupyterHub.hub_port={hub} "
        f"--ConfigurableHTTPProxy.api_url=http://127.0.0.1:{proxy}",
    ]
    Path("env").symlink_to(kit.ENV)
    env = {"PATH": f"{os.environ['PATH']}:/usr/sbin", "NODE_PATH": "/usr/share/nodejs"}
    with (
        Path("hub.log").open("w") as log,
        subprocess.Popen(
            ["unshare", "--mount", "bash", "-c", "\n".join(script)], env=env, stdout=log, stderr=log
        ) as server,
    ):
        try:
            wait_until(
                lambda: server.poll() is not None or "now running" in Path("hub.log").read_text()
            )
            assert listens(port), Path("hub.log").read_text()
            with chromium() as page:
                _teach(
                    page.context.browser,
                    f"http://127.0.0.1:{port}",
                    Path(f"/proc/{server.pid}/root"),
                )
        finally:
            kill_tree(server.pid)


def _teach(browser, url, root):
    def log_in(name, lands_on):
        page = browser.new_page()
        page.set_default_timeout(180_000)
        page.goto(f"{url}/hub/login")
        page.fill("[name=username]", name)
        page.fill("[name=password]", f"secret-{name}")
        page.press("[name=password]", "Enter")
        page.get_by_text(lands_on).first.wait_for()

        def call(method, path, of=name, **options):
            token = next(
                c["value"]
                for c in page.context.cookies()
                if c["name"] == "_xsrf" and name in c["path"]
            )
            return page.request.fetch(
                f"{url}/user/{of}/{path}",
                method=method,
                headers={"X-XSRFToken": token},
                timeout=180_000,
                max_redirects=0,
                **options,
            )

        return page, call

    log_in("outsider", "Invalid username or password")
    _, teacher = log_in("teacher", "gradebook.db")
    assert teacher("POST", "formgrader/api/assignment/jobs/release").json()["success"]
    right = solution_of(in_course(root / "home/teacher/labproof-work", "jobs"))
    logged_in = {name: log_in(name, "Type the id") for name in ("ab12", "jsmith")}
    pages = {name: StudentPage(page) for name, (page, _) in logged_in.items()}
    for name, student in pages.items():
        student.give_id("ab12")  # for jsmith that is a slip
        student.press("Fetch jobs")
        student.wait_for("0 of 3 answered")
        if name == "jsmith":
            student.press("Hand in jobs")
            assert "ab12 is someone else's account" in student.message("Not handed in")
            student.give_id(JSMITHS_ID)
            student.open_link("jobs", "Homework: job scripts")
            student.answer(right)
            student.go_to("start.ipynb")
        # Both have jsmith's proof.
        lab = root / f"home/{name}/labproof-work/labs/connect.ipynb"
        save_in_the_lab(lab, connect_proof(JSMITHS_ID))
        student.press("Hand in jobs")
    assert pages["ab12"].message("Handed in jobs as ab12").startswith("0 of 11 points")
    assert pages["jsmith"].message(f"Handed in jobs as {JSMITHS_ID}").startswith("11 of 11 points")

    _, call_as_jsmith = logged_in["jsmith"]
    assert not call_as_jsmith("GET", "api/contents", of="teacher").ok
    nosy = (root / "home/jsmith").stat()
    for path in (
        "home/teacher/labproof-work/source",
        "home/ab12",
        "srv/labproof/exchange/labproof/inbound",
    ):
        looked = subprocess.run(
            ["ls", path],
            cwd=root,
            user=nosy.st_uid,
            group=nosy.st_gid,
            extra_groups=[],
            capture_output=True,
        )
        assert b"Permission denied" in looked.stderr

    collected = teacher("POST", "formgrader/api/assignment/jobs/collect").json()
    assert collected["success"] and f"{JSMITHS_ID} (account jsmith)" in collected["log"]
    for student in ("ab12", JSMITHS_ID):
        graded = teacher("POST", f"formgrader/api/submission/jobs/{student}/autograde").json()
        assert graded["success"] and "NOT isolated" not in graded["log"], graded
    for step in ("generate_feedback", "release_feedback"):
        assert teacher("POST", f"formgrader/api/assignment/jobs/{step}").json()["success"]
    for name, score in (("ab12", 0), ("jsmith", 44)):
        student = pages[name]
        student.press("Refresh")
        student.front.get_by_role("link", name=f"{score} of 50", exact=True).click()
        feedback = student.page.frame_locator(".jp-HTMLViewer iframe")
        feedback.get_by_text(f"(Score: {score}.0 / 50.0)").wait_for()
