import base64
import gzip
import io
import json
import stat
import tarfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from labproof.labs import setup
from labproof.proof.evidence import read_path
from labproof.proof.judge import judge
from labproof.proof.pictures.mending import mend
from support import groq_logs as logs
from support import screens
from support.archives import tarred, zipped
from support.browser import chromium
from support.commands import labproof
from support.proofs import parsed, setup_proof

PROOF = setup_proof("al10")
STATE = """build_status: {}
config:
  build_name: minilmv2
expected_input_shapes:
  input_ids: !!python/object/apply:os.mkdir [loaded]
info:
  measured_throughput: {}
"""


def verdict(content, name="handed-in", lab="setup", student="al10"):
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    result = json.loads(
        labproof("check", name, "--assignment", lab, "--student", student, "--json").stdout
    )
    return result["verdict"], " ".join(result["reasons"])


@pytest.mark.parametrize(
    "content",
    [
        f"# My run\n\n```text\n{PROOF}\n```\n",
        zipped({"a/proof.txt": PROOF, "__MACOSX/._x": b"\0", "model.onnx": b"\0"}),
        tarred({"./out.zip": zipped({"proof.txt": PROOF})}),
        gzip.compress(PROOF.encode()),
        zipped(
            {
                "word/document.xml": "".join(
                    f"<w:p><w:t>{line}</w:t></w:p>" for line in PROOF.split("\n")
                )
            }
        ),
    ],
    ids=["markdown", "zip", "zip in tar.gz", "gz", "docx"],
)
def test_finds_the_block(content):
    assert verdict(content)[0] == "verified"


def link_out():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        link = tarfile.TarInfo("logs/mine")
        link.type, link.linkname = tarfile.SYMTYPE, "../../source"
        archive.addfile(link)
    return out.getvalue()


def zip_link_out():
    link = zipfile.ZipInfo("mine")
    link.external_attr = stat.S_IFLNK << 16
    return zipped({link: "/somewhere/else"})


def claims_2_gib():
    data = bytearray(zipped({"big": "x"}))
    size = data.rindex(b"PK\x01\x02") + 24
    data[size : size + 4] = (2**31).to_bytes(4, "little")
    return bytes(data)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (zipped({"proof.txt": PROOF, "../../evil": "x"}), "'../../evil' leads out"),
        (zipped({"..\\evil": "x"}), "leads out"),
        (tarred({"/abs/evil": "x"}), "'/abs/evil' leads out"),
        (link_out(), "'logs/mine' leads out"),
        (zip_link_out(), "'mine' leads out"),
        (claims_2_gib(), "over 1024 MiB"),
        (zipped({str(n): "" for n in range(20_001)}), "over 20,000 files"),
        (zipped({"a": zipped({"b": zipped({"c": zipped({"d": PROOF})})})}), "nested over 3"),
        (zipped({"proof.txt": PROOF})[:-30], "damaged archive"),
        (b"%PDF-1.4 and no more", "PDF that is damaged"),
        (b"\x89PNG\r\n\x1a\n and no more", "damaged picture"),
    ],
    ids=range(11),
)
def test_refuses_by_name(content, says):
    outcome, reasons = verdict(content)
    assert outcome == "review"
    assert says in reasons
    assert "handed-in" in reasons


@pytest.mark.parametrize(
    ("status", "throughput", "outcome"),
    [
        ("successful_build", "2003.8123", "evidenced"),
        ("successful_build", "null", "rejected"),
        ("failed_build", "null", "rejected"),
    ],
)
def test_a_cache_folder_is_read_without_loading_anything(status, throughput, outcome):
    files = {"minilmv2_state.yaml": STATE.format(status, throughput), "inputs.npy": "\0cos\nmkdir"}
    Path("cache").mkdir()
    for name, text in files.items():
        Path("cache", name).write_text(text)
    assert verdict(None, "cache", "minilm")[0] == verdict(tarred(files), lab="minilm")[0] == outcome
    assert not Path("loaded").exists()


def test_a_path_is_followed_only_inside_the_submission():
    Path("mine").mkdir()
    Path("outside.log").write_text(PROOF)
    Path("mine/link.log").symlink_to("../outside.log")
    for path in ("../outside.log", Path("outside.log").absolute(), "link.log"):
        assert verdict(f"See {path}", "mine/note.txt")[0] == "review"
    Path("mine/run.log").write_text(PROOF)
    assert verdict("See /home/al10/run.log", "mine/note.txt")[0] == "verified"


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shots")
    table = logs.table(2003.81)
    with screens.xterm(folder) as shoot:
        pictures = {
            "block.png": shoot(PROOF),
            "block.jpg": shoot(PROOF, size=10, theme="light"),
            "altered.png": shoot(PROOF.replace("cpu fp32", "cuda fp32")),
            "wrapped-table.png": shoot(table, columns=80),
            "odd-table.png": shoot(table.replace("2003.81", "8003.81"), columns=140),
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
    assert verdict(shots[name], lab=lab)[0] == outcome


def test_a_doubtful_figure_is_withheld(shots):
    assert verdict(shots["odd-table.png"], lab="minilm")[0] == "review"
    assert json.loads(labproof("inspect", "handed-in", "--json").stdout)["groq_ips"] == []


def test_a_notebooks_attachment(shots):
    attachments = {"shot.png": {"image/png": base64.b64encode(shots["block.png"]).decode()}}
    assert verdict(json.dumps({"cells": [{"attachments": attachments}]}))[0] == "verified"


def test_pdfs_printed_by_a_browser(shots):
    picture = base64.b64encode(shots["block.png"]).decode()
    with chromium() as page:
        for body in (f"<pre>{PROOF}</pre>", f"<img src='data:image/png;base64,{picture}'>"):
            page.set_content(body)
            assert verdict(page.pdf())[0] == "verified"


@pytest.mark.parametrize(
    ("slip", "recovered"),
    [
        (("al10", "a110"), True),
        (("al10", "a11O"), True),
        (('"default"', '"default'), True),
        (("al10", "al19"), False),
    ],
)
def test_only_slips_of_ocr_are_mended(slip, recovered):
    lines = PROOF.replace(*slip).split("\n")[1:-1]
    assert mend([[line] for line in lines], persist=True) == (parsed(PROOF) if recovered else None)


def tiny_picture(kind):
    out = io.BytesIO()
    Image.new("RGB", (40, 20), "white").save(out, kind)
    return out.getvalue()


def never_accepted(data):
    Path("fuzz").write_bytes(data)
    assert not judge(read_path(Path("fuzz")), setup.LAB.expected_of("someone else")).accepted
    assert labproof("inspect", "fuzz").exit_code in (0, 2)


@st.composite
def damaged(draw, originals):
    data = bytearray(draw(st.sampled_from(originals)))
    for _ in range(draw(st.integers(1, 6))):
        place = draw(st.integers(0, len(data)))
        data[place : place + draw(st.integers(0, 4))] = draw(st.binary(max_size=4))
    return bytes(data)


TEXT = (
    PROOF + logs.run(2003.81) + logs.ERROR + "srun: job 1\neval time = 1.0 tokens per second"
).encode()
NOTEBOOK = json.dumps(
    {"cells": [{"source": PROOF, "attachments": {"a": {"image/png": "AAAA"}}}]}
).encode()


@settings(max_examples=400)
@given(
    st.binary()
    | damaged([TEXT, NOTEBOOK, zipped({"a": TEXT}), tarred({"a": TEXT}), tarred({"a": TEXT}, "w")])
)
def test_no_bytes_crash_a_reader(data):
    never_accepted(data)


@settings(max_examples=25)
@given(damaged([tiny_picture(kind) for kind in ("PNG", "JPEG", "PDF")]))
def test_no_bytes_crash_a_picture_reader(data):
    never_accepted(data)


@pytest.mark.parametrize(
    "piece",
    [
        "B ",
        "groq ",
        "| groq | 1.1\n",
        "1.",
        "a@",
        "/a",
        "\x1b[",
        "<",
        "srun: ",
        "eval time =",
        "END LABPROOF",
        'Building "x"\n',
        "Traceback (most recent\n",
        "\u0301\u0323",
    ],
)
def test_no_repetition_hangs_a_reader(piece):
    never_accepted((logs.build() + piece * 50_000).encode())
