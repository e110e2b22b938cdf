import gzip
import io
import stat
import tarfile
import zipfile
from pathlib import Path

import pytest

from support.archives import tarred, zipped
from support.proofs import check, check_path, setup_proof, write_file

PROOF = setup_proof("ada")
STATE = """build_status: {status}
config:
  build_name: minilmv2
expected_input_shapes:
  input_ids: !!python/object/apply:os.mkdir [loaded]
info:
  measured_throughput: {throughput}
"""


def tar_with_link(target):
    """Return a tar of the proof and a symbolic link."""
    out = io.BytesIO(tarred({"proof.txt": PROOF}, mode="w"))
    with tarfile.open(fileobj=out, mode="a") as archive:
        link = tarfile.TarInfo("logs/mine")
        link.type = tarfile.SYMTYPE
        link.linkname = target
        archive.addfile(link)
    return out.getvalue()


def zip_with_link(target):
    """Return a zip of the proof and a symbolic link."""
    link = zipfile.ZipInfo("mine")
    link.external_attr = stat.S_IFLNK << 16
    return zipped({"proof.txt": PROOF, link: target})


def zip_that_claims_2_gib():
    data = bytearray(zipped({"big": "x"}))
    directory_entry = data.rindex(b"PK\x01\x02")
    size_field = directory_entry + 24
    data[size_field : size_field + 4] = (2**31).to_bytes(4, "little")
    return bytes(data)


def zip_of_many_files(count):
    """Return a zip of the proof and as many arrays, which are not opened, as make `count`."""
    return zipped({"proof.txt": PROOF} | {f"{number}.npy": "" for number in range(count - 1)})


def nested_zips(depth):
    content = PROOF
    for _ in range(depth):
        content = zipped({"inner": content})
    return content


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(f"# My run\n\n```text\n{PROOF}\n```\n", id="markdown"),
        pytest.param(
            zipped({"a/proof.txt": PROOF, "__MACOSX/._x": b"\0", "model.onnx": b"\0"}), id="zip"
        ),
        pytest.param(tarred({"./out.zip": zipped({"proof.txt": PROOF})}), id="zip in tar.gz"),
        pytest.param(tarred({"proof.txt": PROOF}, mode="w:bz2"), id="tar.bz2"),
        pytest.param(tarred({"proof.txt": PROOF}, mode="w:xz"), id="tar.xz"),
        pytest.param(gzip.compress(PROOF.encode()), id="gz"),
        # Each of these is just on the right side of a refusal in the next test.
        pytest.param(zipped({"proof.txt": PROOF, "..harmless": "x"}), id="name with dots"),
        pytest.param(tar_with_link("../proof.txt"), id="tar link stays inside"),
        pytest.param(zip_with_link("proof.txt"), id="zip link stays inside"),
        pytest.param(zip_of_many_files(20_000), id="most files"),
        pytest.param(nested_zips(3), id="deepest nesting"),
    ],
)
def test_finds_the_block(content):
    assert check(content).verdict == "verified"


@pytest.mark.parametrize(
    ("content", "says"),
    [
        pytest.param(
            zipped({"proof.txt": PROOF, "../../evil": "x"}),
            "'../../evil' leads out",
            id="name leads up",
        ),
        pytest.param(zipped({"..\\evil": "x"}), "leads out", id="Windows name leads up"),
        pytest.param(tarred({"/abs/evil": "x"}), "'/abs/evil' leads out", id="absolute name"),
        pytest.param(tar_with_link("../../source"), "'logs/mine' leads out", id="tar link"),
        pytest.param(zip_with_link("/somewhere/else"), "'mine' leads out", id="zip link"),
        pytest.param(zip_that_claims_2_gib(), "over 1024 MiB", id="too large"),
        pytest.param(zip_of_many_files(20_001), "over 20,000 files", id="too many files"),
        pytest.param(nested_zips(4), "nested over 3", id="too deep"),
        pytest.param(zipped({"proof.txt": PROOF})[:-30], "damaged archive", id="cut off"),
        pytest.param(b"%PDF-1.4 and no more", "PDF that is damaged", id="damaged PDF"),
        pytest.param(b"\x89PNG\r\n\x1a\n and no more", "damaged picture", id="damaged picture"),
    ],
)
def test_refuses_by_name(content, says):
    result = check(content, name="handed-in")
    assert result.verdict == "review"
    assert says in result.text
    assert "handed-in" in result.text


@pytest.mark.parametrize(
    ("status", "throughput", "outcome"),
    [
        ("successful_build", "2003.8123", "evidenced"),
        ("successful_build", "null", "rejected"),
        ("failed_build", "null", "rejected"),
    ],
)
def test_a_cache_folder_is_read_without_loading_anything(status, throughput, outcome):
    files = {
        "minilmv2_state.yaml": STATE.format(status=status, throughput=throughput),
        "inputs.npy": "\0cos\nmkdir",
    }
    for name, text in files.items():
        write_file(f"cache/{name}", text)
    assert check_path("cache", lab="minilm").verdict == outcome
    assert check(tarred(files), lab="minilm").verdict == outcome
    assert not Path("loaded").exists()


@pytest.mark.parametrize("path", ["../outside.log", "{folder}/outside.log", "link.log"])
def test_a_path_is_not_followed_out_of_the_submission(path):
    write_file("outside.log", PROOF)
    note = write_file("mine/note.txt", "See " + path.format(folder=Path.cwd()))
    Path("mine/link.log").symlink_to("../outside.log")
    assert check_path(note).verdict == "review"


@pytest.mark.parametrize("path", ["/home/ada/run.log", "link.log"])
def test_a_path_is_followed_inside_the_submission(path):
    write_file("mine/run.log", PROOF)
    Path("mine/link.log").symlink_to("run.log")
    assert check(f"See {path}", name="mine/note.txt").verdict == "verified"
