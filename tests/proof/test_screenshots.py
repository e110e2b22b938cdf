import base64
import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from labproof.proof.block import render
from labproof.proof.pictures import ocr
from labproof.proof.pictures.mending import mend
from support import groq_logs as logs
from support import screens
from support.browser import chromium
from support.proofs import FIXTURES, check, inspect, parsed, setup_proof

STUDENT = "al10"  # which OCR easily misreads
PROOF = setup_proof(STUDENT)


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    """The bytes of each screenshot, by name."""
    folder = tmp_path_factory.mktemp("shots")
    table = logs.table(2003.81)
    with screens.xterm(folder) as shoot:
        pictures = {
            "block.png": shoot(PROOF),
            "block.jpg": shoot(PROOF, size=10, theme="light"),
            "altered.png": shoot(PROOF.replace("cpu fp32", "cuda fp32")),
            "wrapped-table.png": shoot(table, columns=80),
            "odd-table.png": shoot(table.replace("2003.81", "8003.81"), columns=140),
            "typed.png": shoot("Spearman Correlation\ngroq 0.50 2000.00"),
            "cut.png": shoot(PROOF[:150]),
        }
    with screens.notebook(folder) as shoot:
        pictures["jupyterlab.png"] = shoot(PROOF, "Dark")
    pictures["blank.png"] = Image.new("RGB", (3, 900))
    return {
        name: screens.save(picture, folder / name).read_bytes()
        for name, picture in pictures.items()
    }


@pytest.mark.parametrize(
    ("name", "lab", "outcome"),
    [
        ("block.png", "setup", "verified"),
        ("block.jpg", "setup", "verified"),
        ("jupyterlab.png", "setup", "verified"),
        ("wrapped-table.png", "minilm", "evidenced"),
        ("altered.png", "setup", "review"),
        ("cut.png", "setup", "review"),
        ("blank.png", "setup", "review"),
    ],
)
def test_screenshots(shots, name, lab, outcome):
    assert check(shots[name], lab=lab, student=STUDENT).verdict == outcome


def test_a_picture_of_figures_without_their_table_is_for_review(shots):
    result = check(shots["typed.png"], lab="minilm")
    assert result.verdict == "review"
    assert "without the rest of their table" in result.text


def test_a_doubtful_figure_is_for_review(shots):
    assert check(shots["odd-table.png"], lab="minilm").verdict == "review"


@pytest.mark.parametrize(("name", "ips"), [("odd-table.png", []), ("wrapped-table.png", [2003.81])])
def test_inspect_gives_only_a_sure_figure(shots, name, ips):
    assert inspect(shots[name])["groq_ips"] == ips


def test_a_notebooks_attachment(shots):
    attachments = {"shot.png": {"image/png": base64.b64encode(shots["block.png"]).decode()}}
    notebook = json.dumps({"cells": [{"attachments": attachments}]})
    assert check(notebook, student=STUDENT).verdict == "verified"


def test_pdfs_printed_by_a_browser(shots):
    picture = base64.b64encode(shots["block.png"]).decode()
    bodies = {
        "text": f"<pre>{PROOF}</pre>",
        "picture": f"<img src='data:image/png;base64,{picture}'>",
    }
    with chromium() as page:
        for kind, body in bodies.items():
            page.set_content(body)
            assert check(page.pdf(), student=STUDENT).verdict == "verified", kind


def mended(text, persist=True):
    lines_between_markers = text.split("\n")[1:-1]
    return mend([[line] for line in lines_between_markers], persist=persist)


@pytest.mark.parametrize(
    ("printed", "read"), [("al10", "a110"), ("al10", "a11O"), ('"default"', '"default')]
)
def test_a_slip_of_ocr_is_mended(printed, read):
    misread = PROOF.replace(printed, read)
    assert mended(misread, persist=False) is None
    assert mended(misread) == parsed(PROOF)


def test_a_block_of_format_1_is_mended_too():
    printed = render(parsed((FIXTURES / "setup-format-1.txt").read_text()))
    assert printed.startswith("BEGIN LABPROOF 1")
    assert mended(printed.replace('"007"', '"O07"')) == parsed(printed)


def test_an_edit_is_not_mended():
    assert mended(PROOF.replace("al10", "al19")) is None


def test_rapidocr_still_has_the_undocumented_method_that_reads_one_strip():
    strip = Image.new("RGB", (160, 48), "white")
    ImageDraw.Draw(strip).text((10, 5), "proof", fill="black", font_size=32)
    result = ocr.engine().recognize_txt([np.asarray(strip)])
    assert [text.strip() for text in result.txts] == ["proof"]
    assert 0.5 < result.scores[0] <= 1
