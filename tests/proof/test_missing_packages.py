"""Pictures and PDFs where the packages that read them are missing, as in the light grader."""

import base64
import io
import json
import sys
from contextlib import contextmanager

import pytest
from PIL import Image

from labproof.proof.masking import mask
from labproof.system.packages import KIT_ONLY, missing_package
from support import groq_logs as logs
from support.archives import zipped
from support.commands import labproof, shell
from support.proofs import check, inspect, setup_proof, write_file

READERS = ("rapidocr", "onnxruntime", "PIL", "pypdfium2")
COMMAND_END = (
    "-m pip install 'rapidocr>=3.10,<3.11' 'onnxruntime>=1.22' 'pypdfium2>=5.0' 'pillow>=11.0'"
)


def blank_picture(kind):
    out = io.BytesIO()
    Image.new("RGB", (40, 20), "white").save(out, kind)
    return out.getvalue()


def notebook_that_shows(picture):
    output = {"data": {"image/png": base64.b64encode(picture).decode()}}
    return json.dumps({"cells": [{"outputs": [output]}]})


PNG = blank_picture("PNG")
PDF = blank_picture("PDF")


@contextmanager
def without(*modules):
    with pytest.MonkeyPatch.context() as patch:
        for module in modules:
            patch.setitem(sys.modules, module, None)
        yield


def assert_waits_for_the_readers(result):
    assert result.verdict == "review"
    assert result.reasons[0].startswith("This needs ")
    assert result.reasons[0].endswith(COMMAND_END)
    assert "damaged" not in result.text


@pytest.mark.parametrize(
    ("content", "with_the_readers"),
    [
        pytest.param(PNG, "review", id="picture"),
        pytest.param(PDF, "rejected", id="PDF"),
        pytest.param(zipped({"report.pdf": PDF}), "rejected", id="PDF in a zip"),
        pytest.param(notebook_that_shows(PNG), "rejected", id="picture that a cell showed"),
        pytest.param(
            zipped({"a.log": logs.build(), "b.pdf": PDF}),
            "rejected",
            id="PDF beside a rejected log",
        ),
        pytest.param(
            zipped({"a.log": logs.build(), "b.png": PNG}),
            "review",
            id="picture beside a rejected log",
        ),
        pytest.param(
            zipped({"a.txt": setup_proof("ada")[:200], "b.png": PNG}),
            "review",
            id="picture beside a damaged block",
        ),
        # The picture may hold a block, which can earn more than the log does.
        pytest.param(
            zipped({"a.log": logs.run(2003.81), "b.png": PNG}),
            "evidenced",
            id="picture beside a good log",
        ),
    ],
)
def test_what_could_be_the_proof_waits_for_review(content, with_the_readers):
    with without(*READERS):
        assert_waits_for_the_readers(check(content, lab="minilm"))

    control = check(content, lab="minilm")
    assert control.verdict == with_the_readers
    assert "pip install" not in control.text


@pytest.mark.parametrize(
    ("module", "content"),
    [("rapidocr", PNG), ("onnxruntime", PNG), ("PIL", PNG), ("PIL", PDF), ("pypdfium2", PDF)],
    ids=["rapidocr", "onnxruntime", "PIL for a picture", "PIL for a PDF", "pypdfium2"],
)
def test_one_missing_package_is_named(module, content):
    with without(module):
        result = check(content)
        assert result.verdict == "review"
        assert result.reasons[0] == str(missing_package(module))


def test_the_reviewer_is_told_what_the_other_files_earn():
    with without(*READERS):
        result = check(zipped({"a.log": logs.run(2003.81), "b.png": PNG}), "hw.zip", lab="minilm")
    assert "Found in hw.zip/b.png" in result.text
    assert "without it, hw.zip/a.log gives evidenced" in result.text


@pytest.mark.parametrize("unread", [PNG, PDF], ids=["picture", "PDF"])
def test_a_verified_block_beside_it_stays_verified(unread):
    files = zipped({"a": unread, "proof.txt": setup_proof("ada")})
    with without(*READERS):
        assert check(files, student="ada").verdict == "verified"
        assert_waits_for_the_readers(check(files, student="bob"))


def test_a_plot_holds_up_no_verdict():
    from matplotlib.figure import Figure

    plot = io.BytesIO()
    Figure(figsize=(1, 1)).savefig(plot, format="png")
    with without(*READERS):
        assert check(notebook_that_shows(plot.getvalue())).verdict == "rejected"


@pytest.mark.parametrize("content", [PNG, PDF], ids=["picture", "PDF"])
def test_inspect_refuses_in_one_line(content):
    path = write_file("handed-in", content)
    with without(*READERS):
        result = labproof("inspect", path)
    assert result.exit_code == 2
    (line,) = result.stderr.splitlines()
    assert line.endswith(COMMAND_END)
    assert labproof("inspect", path).exit_code == 0


def test_inspect_shows_the_rest_and_gives_the_command_once():
    files = zipped({"a.log": logs.run(2003.81), "b.png": PNG, "c.png": PNG})
    with without(*READERS):
        report = inspect(files, "hw.zip")
    assert report["groq_ips"] == [2003.81]
    first_picture, second_picture, command = report["problems"]
    assert "hw.zip/b.png" in first_picture
    assert "hw.zip/c.png" in second_picture
    assert command.endswith(COMMAND_END)
    assert inspect(files, "hw.zip")["problems"] == []


def test_masking_leaves_the_command_whole(monkeypatch):
    python = "/home/ada@uni.edu/bin/python"
    monkeypatch.setattr(sys, "executable", python)
    with without(*READERS):
        assert check(PNG).reasons[0].endswith(f"{python} {COMMAND_END}")
    assert "(e-mail hidden)" in mask(f"{python} --version")


def test_a_process_that_never_had_the_kits_packages():
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({list(KIT_ONLY)}))\n"
        "from labproof.cli import main; main()"
    )
    path = write_file("hw.zip", zipped({"a.png": PNG, "b.pdf": PDF, "c.html": "<p>My run</p>"}))
    printed = shell(sys.executable, "-c", program, "inspect", path).stdout
    assert printed.strip().endswith(COMMAND_END)
